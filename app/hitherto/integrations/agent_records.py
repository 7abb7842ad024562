"""AgentMemory's ids, vectors and payloads, to and from records."""

import json
import operator
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from hitherto.wire.base import Json

Id = str | int


@dataclass(frozen=True)
class Hit:
    id: Id
    distance: float


@dataclass
class Record:
    id: Id
    payload: dict[str, Any] = field(default_factory=dict)
    branch: str = "main"


def name_of(item_id: Id) -> str:
    """The prefix keeps 7 and "7" apart."""
    if isinstance(item_id, str):
        return f"s:{item_id}"
    if isinstance(item_id, bool) or not hasattr(item_id, "__index__"):
        raise TypeError(f"an id is a str or an int, and not a {type(item_id).__name__}")
    return f"i:{operator.index(item_id)}"


def id_of(name: str) -> Id:
    return int(name[2:]) if name.startswith("i:") else name.removeprefix("s:")


def floats(vector: Iterable[float], dimensions: int) -> list[float]:
    values = [float(value) for value in vector]
    if len(values) != dimensions:
        raise ValueError(f"vector: must have {dimensions} numbers, and has {len(values)}")
    return values


def to_wire(item_id: Id, vector: list[float], payload: Json) -> Json:
    # As text, a payload keeps its key order. The server skips a write that changes nothing, which `write` prevents.
    metadata = {"payload": json.dumps(payload, default=_plain), "write": uuid.uuid4().hex}
    return {"id": name_of(item_id), "embedding": vector, "metadata": metadata}


def from_wire(stored: Json, branch: str) -> tuple[Hit, Record]:
    item_id = id_of(stored["id"])
    return Hit(item_id, stored["distance"]), Record(item_id, json.loads(stored["metadata"]["payload"]), branch)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy's arrays and scalars
        return value.tolist()
    raise TypeError(f"a payload is stored as JSON, which cannot hold a {type(value).__name__}")
