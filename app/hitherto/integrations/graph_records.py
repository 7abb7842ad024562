"""LangGraph's items as records, each with all of its vectors."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

from hitherto.integrations.graph_facts import facts_of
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
        """An item that version 0.1.0 stored has a copy for each further vector."""
        first = record_id(self.namespace, self.key)
        return [first, *(f"vector/{_digest(first, 32)}/{index}" for index in range(1, self.vectors))]

    def record(self, vectors: list[list[float]]) -> Json:
        prefixes = [below(self.namespace[:depth]) for depth in range(min(len(self.namespace), _DEPTH) + 1)]
        metadata = {"entry": json.dumps(self), "below": prefixes}  # as text, a value keeps its key order
        summary = {} if (facts := facts_of(self.value)) is None else {"facts": facts}
        embeddings = {"embedding": vectors[0], "more_embeddings": vectors[1:]} if vectors else {}
        return {"id": record_id(self.namespace, self.key), "metadata": metadata | summary, **embeddings}

    def fields(self) -> dict[str, Any]:
        created, updated = (datetime.fromtimestamp(time / 1e6, UTC) for time in (self.created, self.updated))
        named = {"namespace": self.namespace, "key": self.key, "value": self.value}
        return {**named, "created_at": created, "updated_at": updated}
