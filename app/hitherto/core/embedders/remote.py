"""Vectors from an endpoint, whose limits are found by trying.

Endpoints differ in how many texts they take and how long, and in the status and the words that they refuse with. So a
refusal is tested with one short word. If that passes, the input was at fault, and is halved until it passes too.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hitherto.infra.endpoints import Endpoints, ModelError
from hitherto.wire.spaces import Model

Parts = list[list[float]]  # a vector for each part of one text

_WINDOW_BYTES, _OVERLAP_BYTES = 1500, 200
_SMALLEST_BYTES = 120  # within any model's window, so a text this short is not refused for its length
_MAY_BLAME_INPUT = (200, 400, 413, 422, 500)  # llama.cpp says 500 of a long text
_CONFIRMATIONS = 3


@dataclass
class Learned:
    batch: int = 64
    # Many models refuse `dimensions`, so it is sent only to one whose own length has proved to differ.
    own_length: int | None = None


_learned = defaultdict[tuple[str, str, int | None], Learned](Learned)


def learned_of(model: Model) -> Learned:
    return _learned[model.provider, model.model, model.dimensions]


def _split(text: str) -> Iterator[str]:
    """Overlapping pieces, so that a sentence on a cut is whole in one of them."""
    encoded = text.encode()
    for start in range(0, max(len(encoded) - _OVERLAP_BYTES, 1), _WINDOW_BYTES - _OVERLAP_BYTES):
        yield encoded[start : start + _WINDOW_BYTES].decode(errors="ignore")


class Embedder:
    """For one call of `embed`."""

    def __init__(self, endpoints: Endpoints, model: Model) -> None:
        self.endpoints, self.model, self.learned = endpoints, model, learned_of(model)
        self.refused_alone = 0

    async def embed(self, texts: Sequence[str]) -> list[Parts]:
        pieces = [list(_split(text)) for text in texts]
        stream = iter(await self._in_batches([piece for some in pieces for piece in some]))
        return [[vector for _ in some for vector in next(stream)] for some in pieces]

    async def _in_batches(self, texts: list[str]) -> list[Parts]:
        found: list[Parts] = []
        while batch := texts[len(found) : len(found) + self.learned.batch]:
            try:
                found += [[vector] for vector in await self._ask(batch)]
            except ModelError as failure:
                await self._blame_input(failure)
                sure = failure.answered != 500
                found += await self._halve(batch, sure) if batch[1:] else [await self._cut(batch[0], sure)]
        return found

    async def _blame_input(self, failure: ModelError) -> None:
        """Raises if the fault is the model's."""
        if failure.answered not in _MAY_BLAME_INPUT:
            raise failure
        await self._ask(["hello"])

    async def _halve(self, batch: list[str], sure: bool) -> list[Parts]:
        half, before = (len(batch) + 1) // 2, self.refused_alone
        found = await self._in_batches(batch[:half]) + await self._in_batches(batch[half:])
        if sure and self.refused_alone == before:  # no text was at fault, so their number was
            self.learned.batch = min(self.learned.batch, half)
        return found

    async def _cut(self, text: str, sure: bool) -> Parts:
        self.refused_alone += 1
        if len(text.encode()) > _SMALLEST_BYTES:
            most = len(text) * 11 // 20  # a little over half, so that the two overlap
            first, second = await self._in_batches([text[:most], text[-most:]])
            return first + second
        for _ in range(0 if sure else _CONFIRMATIONS):  # a text is not given up for what may have been chance
            try:
                return await self._ask([text])
            except ModelError as failure:
                await self._blame_input(failure)
        return []

    async def _ask(self, texts: list[str]) -> Parts:
        wanted, own = self.model.dimensions, self.learned.own_length
        body = {"model": self.model.model, "input": texts, "dimensions": wanted if own else None}
        try:
            vectors = self._read(await self.endpoints.ask(self.model.provider, "embeddings", body), len(texts))
        except ModelError as failure:
            if own and failure.answered in (400, 422):
                failure.message += f"; it gives {own} dimensions, but models.embedder says {wanted}"
            raise
        if all(len(vector) == wanted for vector in vectors):
            return vectors
        if own:
            raise ModelError(f"the endpoint gives {len(vectors[0])} dimensions, but models.embedder says {wanted}")
        self.learned.own_length = len(vectors[0])
        return await self._ask(texts)

    def _read(self, answer: dict[str, list[dict[str, list[float]]]], count: int) -> Parts:
        try:
            entries = sorted(answer["data"], key=lambda entry: entry.get("index", 0))
            vectors = [[float(number) for number in entry["embedding"]] for entry in entries]
        except (KeyError, TypeError, ValueError, AttributeError):
            vectors = []
        if len(vectors) == count and all(any(vector) and all(map(math.isfinite, vector)) for vector in vectors):
            return vectors
        failure = ModelError(f"the endpoint {self.model.provider} did not answer with a vector for each text")
        failure.answered = 200 if vectors else None
        raise failure
