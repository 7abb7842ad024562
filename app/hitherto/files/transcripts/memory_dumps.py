"""What other memories hold: the graph of the MCP memory server, and mem0's items. These are facts already."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, convert, field

from hitherto.files.passages import Passage
from hitherto.files.transcripts.speech import Clock, name_of
from hitherto.wire.base import Json

MEM0_ID = "mem0_id"  # in a claim's metadata


class _Entity(Struct, rename="camel"):
    name: str
    entity_type: str = ""
    observations: list[str] = []


class _Relation(Struct, rename="camel"):
    from_: str = field(name="from")
    to: str
    relation_type: str


def _fact(statement: str, subject: str, predicate: str, value: str | None = None) -> Passage:
    claim = {"subject": name_of(subject) or "note", "predicate": name_of(predicate) or "related to"}
    return Passage(statement, key="graph", claim=claim | ({"value": value} if value else {}))


def entity(record: Json, _clock: Clock) -> Iterator[Passage]:
    found = convert(record, _Entity)
    if kind := name_of(found.entity_type):
        yield _fact(f"{found.name} is of the type {kind}.", found.name, "type", kind)
    yield from (_fact(f"{found.name}: {text}", found.name, "note") for text in found.observations if text.strip())


def relation(record: Json, _clock: Clock) -> Iterator[Passage]:
    found = convert(record, _Relation)
    statement = f"{found.from_} {found.relation_type.replace('_', ' ')} {found.to}."
    yield _fact(statement, found.from_, found.relation_type, name_of(found.to))


class _Item(Struct):
    memory: str
    metadata: Json | None = None
    created_at: Any = None
    updated_at: Any = None
    expiration_date: Any = None


def is_mem0(record: Json) -> bool:
    """A setting such as `"memory": "512Mi"` is no item."""
    marks = record.keys() & {"id", "hash", "user_id", "agent_id", "created_at", "updated_at"}
    return "memory" in record and "content" not in record and bool(marks)


def mem0(record: Json, clock: Clock) -> Iterator[Passage]:
    item, id = convert(record, _Item), name_of(record.get("id"))
    created, time = clock.read(item.created_at), clock.read(item.updated_at or item.created_at)
    kept = {name: record[name] for name in ("agent_id", "run_id", "categories") if record.get(name)}
    claim: Json = {"metadata": (item.metadata or {}) | kept | ({MEM0_ID: id} if id else {})}
    if end := clock.read(item.expiration_date):
        claim |= {"valid_to": end} if time is None or time < end else {"valid_to": end, "valid_from": None}
    yield Passage(
        item.memory,
        author=name_of(record.get("actor_id"), record.get("attributed_to"), record.get("role")),
        time=time,
        thread=name_of(record.get("run_id")),
        key=f"mem0 {id} {time}",
        user=name_of(record.get("user_id")),
        claim=claim,
        revises=bool(id) and time != created,
    )
