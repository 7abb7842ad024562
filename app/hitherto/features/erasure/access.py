"""The answer to an access request: what is held about a person, with none of the storage's internals."""

import textwrap
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from typing import Any

from msgspec.structs import asdict

from hitherto.core.call import Call
from hitherto.core.memory.bodies import body_of
from hitherto.core.memory.model import Item
from hitherto.core.memory.selectors import Matcher
from hitherto.core.reconcile.rules import FOREVER
from hitherto.features.claims.memories import LIFECYCLES
from hitherto.features.erasure.held import Held, covered_spaces, held_in, summary
from hitherto.wire.actions import Download
from hitherto.wire.base import Json
from hitherto.wire.claims import Observation
from hitherto.wire.codec import encode
from hitherto.wire.erasure import AccessRequest, Counts
from hitherto.wire.times import format_time

_TIME_FIELDS = {"valid_from", "valid_to", "event_time", "expires_at", "starts_at", "ends_at"}
_HEADINGS = {
    "assertion": "A statement",
    "evidence": "A text as it was seen",
    "record": "A record",
    "outcome": "How a task went",
    "correction": "A correction",
    "replacement": "That one statement replaced another",
    "entity": "A name",
    "alias": "How two names relate",
    "proposal": "A proposed correction",
    "mention": "That a text speaks of someone or something",
    "suppression": "That a name is hidden",
    "entity_proposal": "A proposal about a name",
    "relationship_proposal": "A proposed statement",
    "pin": "Why a statement was pinned",
    "staged": "Waiting to be stored",
}


async def access_request(call: Call, request: AccessRequest) -> Download:
    """Either form ends with the counts, so that a reader can tell that nothing is missing."""
    async with call.looking() as session:
        spaces = await covered_spaces(session, call, request)
    as_text = request.format == "text"

    async def lines() -> AsyncIterator[bytes]:
        counts = Counter[str]()
        if as_text:
            yield b"What is held about you\n\nTimes are in UTC.\n\n"
        async for held in held_in(call, spaces, Matcher(request), detailed=True):
            counts[held.counted] += 1
            yield _in_words(_entry(held)).encode() if as_text else encode(_entry(held)) + b"\n"
        in_all = f"That is all: {counts.total()} in total.".encode()
        yield (in_all if as_text else encode({"kind": "end", "counts": Counts(**counts)})) + b"\n"

    return Download(lines(), "text/plain" if as_text else None)


def _entry(held: Held) -> Json:
    item, entry = held.item, asdict(summary(held))
    if isinstance(item, Observation):
        parts = (*item.evidence, *item.assertions, *item.entities, *item.mentions)
        return entry | {"content": [_plain(body_of(part), entry["text"]) for part in parts]}
    assert held.details
    more: Json = {"pinned_because": [reason for reason in held.details["pins"] if reason]}
    if held.counted != "pin_reasons":  # else the claim itself is about someone else
        more |= {
            "content": _plain(item.body, entry["text"]),
            "refers_to": list(dict.fromkeys(link.name for link in item.links if link.name and not link.note)),
            "recorded_at": format_time(item.created_at),
            "recorded_by": item.owner,
            "history": _history(item, held.details["states"] or ()),
            "times_used": held.details["uses"],
            "embedding": held.details["embedding"],
        }
    return entry | {name: value for name, value in more.items() if value}


def _plain(body: Json, text: str) -> Json:
    """Without what only repeats the text, and with dates that can be read."""
    kept = {name: value for name, value in body.items() if value not in (text, "note")}
    return kept | {name: format_time(kept[name]) for name in kept.keys() & _TIME_FIELDS}


def _history(item: Item, states: Sequence[Any]) -> list[str]:
    """Nothing for an item that was only ever stored, on main."""
    told = [
        f"{format_time(recorded_at)}: {LIFECYCLES.get(lifecycle, 'removed')}"
        + (f" until {format_time(valid_to)}" if valid_to != FOREVER else "")
        + (f", on the branch {branch}" if branch else "")
        for branch, recorded_at, lifecycle, valid_to in states
    ]
    return [] if told == [f"{format_time(item.created_at)}: active"] else told


def _in_words(entry: Json) -> str:
    heading, text, content = _HEADINGS[entry.pop("kind")], entry.pop("text"), entry.pop("content", {})
    facts = [
        *(pair for part in (content if isinstance(content, list) else [content]) for pair in part.items()),
        *entry.items(),
    ]
    lines = [f"{name.replace('_', ' ')}: {_said(value)}" for name, value in facts if value != ""]
    # Indented, so that no stored text can pass for a heading.
    return f"{heading}\n" + textwrap.indent("\n".join([text, *lines]).strip(), "    ") + "\n\n"


def _said(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(map(_said, value))
    return value if isinstance(value, str) else encode(value).decode()
