"""Checking and storing vectors, and keeping track of the items that still need one."""

import math
from collections.abc import Mapping, Sequence

from hitherto.core.embedders import BUILTIN, EXTERNAL
from hitherto.core.memory.model import Embedding, Item
from hitherto.core.memory.postings import document
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.write import Write
from hitherto.wire.codec import encode
from hitherto.wire.errors import Code
from hitherto.wire.spaces import Config, Model


def embedder_of(config: Config) -> Model | None:
    return (config.models.embedder or BUILTIN) if config.features.semantic_recall else None


def embeds_on_server(embedding: Embedding) -> bool:
    return embedding.model is not None and embedding.model.provider != EXTERNAL


def check_vector(vector: Sequence[float], dimensions: int | None, path: str) -> None:
    if not vector or len(vector) != (dimensions or len(vector)):
        wanted = dimensions or "at least 1"
        raise Code.EMBEDDING_MISMATCH.at(path, f"has {len(vector)} dimensions, but the space's have {wanted}")
    if not any(vector):
        raise Code.EMBEDDING_MISMATCH.at(path, "is all zeros, and so has no direction to compare")


def check_offered(scope: Scope, vector: Sequence[float] | None, model: Model | None, at: str) -> None:
    """A vector that comes with a claim or a question must be from the space's embedder."""
    embedder = scope.space.vectors.active.model
    if vector is None and model is None:
        return
    if not embedder:
        raise Code.CAPABILITY_UNAVAILABLE.at(f"{at}embedding", "needs features.semantic_recall in the space")
    if model != embedder:
        problem = f"must equal the space's embedder, {encode(embedder).decode()}"
        raise Code.EMBEDDING_MISMATCH.at(f"{at}embedding_model", problem)
    if vector is not None:
        check_vector(vector, embedder.dimensions, f"{at}embedding")


def literal(vector: Sequence[float]) -> str:
    """Scaled to unit length, so that no number overflows half precision."""
    length = math.hypot(*vector)
    if not 1e-300 < length < math.inf:
        largest = max(map(abs, vector))
        return literal([number / largest for number in vector])
    return encode([number / length for number in vector]).decode()


async def insert_vectors(scope: Scope, generation: int, parts: Mapping[int, Sequence[Sequence[float]]]) -> None:
    rows = [(item_id, part, literal(vector)) for item_id, some in parts.items() for part, vector in enumerate(some)]
    if rows:
        ids, numbers, literals = zip(*rows, strict=True)
        await scope.fetch("insert_vectors", generation=generation, ids=ids, parts=numbers, vectors=literals)


async def store_vectors(write: Write, items: Sequence[Item], given: Mapping[int, Sequence[float]]) -> None:
    """Store the vectors that came with new items, and leave the others to a worker."""
    vectors = write.space.vectors
    await insert_vectors(write, vectors.active.generation, {item_id: [given[item_id]] for item_id in given})
    texts = [item for item in items if document(item)]
    if vectors.next:
        vectors.next.waiting += len(texts)
    if embeds_on_server(vectors.active) and (waiting := sum(item.item_id not in given for item in texts)):
        if not vectors.active.waiting:  # else the job is still at work: it ends only by setting this to 0
            vectors.active.done_to = min(item.item_id for item in texts) - 1
            await write.start_chore("embed", {"generation": vectors.active.generation}, listed=True)
        vectors.active.waiting += waiting
