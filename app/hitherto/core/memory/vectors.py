"""Checking and storing vectors."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pgvector import HalfVector

from hitherto.core.embedders import BUILTIN, EXTERNAL
from hitherto.core.embedders.builtin import in_full
from hitherto.core.memory.model import Embedding
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.write import Write
from hitherto.wire.codec import encode
from hitherto.wire.errors import Code
from hitherto.wire.spaces import Config, Model


def embedder_of(config: Config) -> Model | None:
    return in_full(config.models.embedder or BUILTIN) if config.features.semantic_recall else None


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
    if not model or in_full(model) != embedder:
        problem = f"must equal the space's embedder, {encode(embedder).decode()}"
        raise Code.EMBEDDING_MISMATCH.at(f"{at}embedding_model", problem)
    if vector is not None:
        check_vector(vector, embedder.dimensions, f"{at}embedding")


def unit(vector: Sequence[float]) -> HalfVector:
    """Scaled to length 1, so that no number overflows half precision."""
    length = math.hypot(*vector)
    if not 1e-300 < length < math.inf:
        largest = max(map(abs, vector))
        return unit([number / largest for number in vector])
    return HalfVector([number / length for number in vector])


async def insert_vectors(
    write: Write,
    generation: int,
    parts: Mapping[int, Sequence[Sequence[float]]],
    *,
    scale: Callable[[Any], HalfVector] = unit,
    within_quota: bool = True,
    first_part: int = 0,
) -> None:
    rows = [
        (item_id, part, scale(vector))
        for item_id, some in parts.items()
        for part, vector in enumerate(some, first_part)
    ]
    if rows:
        ids, numbers, vectors = zip(*rows, strict=True)
        sizes = await write.column("insert_vectors", generation=generation, ids=ids, parts=numbers, vectors=vectors)
        await write.charge(0, sum(sizes), within_quota=within_quota)
