"""A first pass over the vectors of a large space that has no index: a bit for each dimension, compared in the process.

A bit says on which side of the space's centre the vector lies. Some models put all their vectors on one side of zero.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pgvector import HalfVector

from hitherto.core.memory.scope import Scope
from hitherto.features.recall.kept import WEIGHT_A_BYTE, keep, kept, room

_LEAST_DIMENSIONS = 256  # fewer bits tell too little
_CENTRE_SAMPLE = 500
_SECOND_PASS = 8  # times the wanted number are compared with the question's numbers, and not only its bits
_PAGE = 100_000  # ids that are read in one statement


class Sketch(NamedTuple):
    centre: NDArray[np.float32]
    ids: NDArray[np.int64]  # in order; one with several parts is there for each
    words: NDArray[np.uint64]  # a row for each 64 dimensions, and a column for each vector

    def followed_by(self, ids: bytes | None, bits: bytes | None) -> "Sketch":
        if not ids or not bits:
            return self
        more = np.frombuffer(ids, ">i8")
        words = _as_words(np.frombuffer(bits, np.uint8).reshape(len(more), -1))
        return Sketch(self.centre, np.concatenate([self.ids, more]), np.concatenate([self.words, words.T], axis=1))

    def up_to(self, id: int) -> "Sketch":
        end = self.ids.searchsorted(id, side="right")
        return Sketch(self.centre, self.ids[:end], self.words[:, :end])

    def nearest(self, vector: Sequence[float], count: int) -> list[int]:
        """About the nearest, in no order."""
        asked = np.array(vector, np.float32) - self.centre
        near = np.arange(len(self.ids))
        if len(near) > count * _SECOND_PASS:
            differing = np.zeros(len(near), np.uint16)
            for row, word in zip(self.words, _as_words(np.packbits(asked > 0)[None])[0], strict=True):
                differing += np.bitwise_count(row ^ word)
            cut = np.partition(differing, count * _SECOND_PASS)[count * _SECOND_PASS]
            near = np.concatenate([np.flatnonzero(differing < cut), np.flatnonzero(differing == cut)[::-1]])
            near = near[: count * _SECOND_PASS]
        bits = np.unpackbits(np.ascontiguousarray(self.words[:, near].T).view(np.uint8), axis=1, count=len(asked))
        likeness = np.einsum("ij,j->i", bits.astype(np.float32), asked)  # which starts no threads, as `@` would
        return list(set(self.ids[near[np.argsort(-likeness)[:count]]].tolist()))


def _as_words(octets: NDArray[np.uint8]) -> NDArray[np.uint64]:
    padded = np.zeros((len(octets), -(-octets.shape[1] // 8) * 8), np.uint8)
    padded[:, : octets.shape[1]] = octets
    return padded.view(np.uint64)


async def sketch_of(scope: Scope) -> Sketch | None:
    """None if it would tell too little, or would not fit among what the process keeps."""
    space, embedding = scope.space, scope.space.vectors.active
    dimensions = embedding.dimensions or 0
    if dimensions < _LEAST_DIMENSIONS or space.usage.documents * (dimensions // 8 + 8) > room(scope) // 2:
        return None
    name, generation = ("sketch", embedding.generation), embedding.generation
    sketch: Sketch | None
    sketch, read_to = kept(scope, name, None)
    if sketch is None:
        if not (sample := await scope.column("newest_vectors", generation=generation, limit=_CENTRE_SAMPLE)):
            return None
        words = np.empty((-(-dimensions // 64), 0), np.uint64)
        centre = np.asarray(np.mean([one.to_numpy() for one in sample], axis=0, dtype=np.float32))
        sketch = Sketch(centre, np.empty(0, np.int64), words)
    for after in range(read_to, space.last_id, _PAGE):
        span = {"after": after, "until": min(after + _PAGE, space.last_id), "centre": HalfVector(sketch.centre)}
        [(ids, bits)] = await scope.fetch("vector_bits", generation=generation, **span)
        scope.weigh(int(len(bits or b"") * WEIGHT_A_BYTE))
        sketch = sketch.followed_by(ids, bits)
    whole_to = min(embedding.done_to, space.committed_id) if embedding.waiting else space.committed_id
    if whole_to > read_to:
        keep(scope, name, sketch.up_to(whole_to), whole_to, sketch.ids.nbytes + sketch.words.nbytes)
    return sketch
