"""LangGraph's items as records: one for the item and its first vector, and a copy for each further vector."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

from hitherto.wire.base import Json

Namespace = tuple[str, ...]
_DEPTH = 12  # labels beyond this would not fit in an id


def _digest(value: object, length: int) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:length]


def below(prefix: Namespace) -> str:
    """What the ids of the items under a prefix begin with. Labels are hashed, as they may be any text."""
    return "item/" + "".join(f"{_digest(label, 12)}/" for label in prefix[:_DEPTH])


def within(namespace: Namespace) -> str:
    return f"{below(namespace)}:{_digest(namespace, 32)}:"


def record_id(namespace: Namespace, key: str) -> str:
    return within(namespace) + _digest(key, 32)


class Entry(NamedTuple):
    namespace: Namespace
    key: str
    value: dict[str, Any]
    vectors: int
    opened: int  # when its namespace got its first item; all three times are in microseconds
    created: int
    updated: int

    @classmethod
    def of(cls, record: Json) -> Self:
        namespace, *rest = json.loads(record["metadata"]["entry"])
        return cls(tuple(namespace), *rest)

    def ids(self) -> list[str]:
        first = record_id(self.namespace, self.key)
        return [first, *(f"vector/{_digest(first, 32)}/{index}" for index in range(1, self.vectors))]

    def records(self, vectors: list[list[float]]) -> list[Json]:
        prefixes = [below(self.namespace[:depth]) for depth in range(min(len(self.namespace), _DEPTH) + 1)]
        metadata = {"entry": json.dumps(self), "below": prefixes}  # as text, a value keeps its key order
        embeddings = [{"embedding": vector} for vector in vectors] or [{}]
        return [{"id": id, "metadata": metadata, **more} for id, more in zip(self.ids(), embeddings, strict=True)]

    def fields(self) -> dict[str, Any]:
        created, updated = (datetime.fromtimestamp(time / 1e6, UTC) for time in (self.created, self.updated))
        named = {"namespace": self.namespace, "key": self.key, "value": self.value}
        return {**named, "created_at": created, "updated_at": updated}
