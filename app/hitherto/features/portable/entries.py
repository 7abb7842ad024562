"""A space's claims as the entries of a MEMORY.md file."""

import re
from collections.abc import AsyncIterator

from msgspec import Struct

from hitherto.core.memory.model import Item, State
from hitherto.core.memory.scope import Scope
from hitherto.features.claims.premises import find_stale
from hitherto.features.recall.listing import select_in_order
from hitherto.features.recall.selection import Selection
from hitherto.files.cues import first_words
from hitherto.files.markdown_text import tidy
from hitherto.files.memory_md import render
from hitherto.wire.actions import Download
from hitherto.wire.base import Json, Read
from hitherto.wire.codec import decode, encode
from hitherto.wire.errors import Code, HithertoError
from hitherto.wire.files import MAX_ENTRIES, Entry
from hitherto.wire.recall import Filters
from hitherto.wire.times import format_day
from hitherto_sql.names import Lifecycle

WRITTEN = "memory_md"  # the key in a claim's metadata that keeps its entry's date, topic and Replaces lines
SOURCE = "memory_md_source"
ORIGINS = "memory_md_origins"
DAY_GIVEN = "memory_md_undated"  # its file had no date for it
_MAX_CLAIMS = 4 * MAX_ENTRIES
_PAGE = 2000


class Held(Struct, eq=False):
    """A claim, and the entry that stands or stood for it."""

    item: Item
    state: State
    entry: Entry
    source: str | None  # the file that it came from
    shown: bool

    @property
    def metadata(self) -> Json:
        metadata: Json = self.item.body.get("metadata", {})
        return metadata

    @property
    def origins(self) -> set[str]:
        marks = self.metadata.get(ORIGINS)
        return set(map(str, marks)) if isinstance(marks, list) else set()


def one_line(text: str) -> str:
    return " ".join(text.split())


def key(entry: Entry) -> tuple[str, str, str]:
    return entry.date or "", entry.topic or "", entry.fact


def _as_written(item: Item) -> Entry | None:
    """Any caller can put anything in metadata, so it is checked again."""
    written = item.body.get("metadata", {}).get(WRITTEN)
    if not isinstance(written, dict):
        return None
    try:
        entry = decode(encode(written | {"fact": "-"}), Entry)
        entry.check()
    except HithertoError:
        return None
    return entry if entry.date and one_line(entry.topic or "") else None


def _entry(item: Item, state: State) -> tuple[Entry, str | None]:
    body, fact = item.body, tidy(item.body["statement"])
    if written := _as_written(item):
        replaces = list(filter(None, map(one_line, written.replaces)))
        entry = Entry(date=written.date, topic=one_line(written.topic or ""), fact=fact, replaces=replaces)
        return entry, str(body["metadata"].get(SOURCE))
    predicate = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", body["predicate"]).lower()
    named = [part for part in (body["subject"], predicate) if part != "note"]
    where = ", ".join(body[name] for name in ("scope", "environment", "task") if name in body)
    topic = one_line(f"{' '.join(named)} {where and f'({where})'}") or first_words(fact)
    return Entry(date=format_day(state.recorded_from), topic=topic, fact=fact), None


async def load(scope: Scope) -> list[Held]:
    """Every claim that the caller can read, current or not, oldest first."""
    selection, held, after = Selection(scope, Filters(include_history=True)), list[Held](), ""
    while states := await select_in_order(selection, after, _PAGE):
        if len(held) >= _MAX_CLAIMS:
            raise Code.WORK_LIMIT.error(f"a space of over {_MAX_CLAIMS} claims is too large for one file; export it")
        items = await scope.items(state.item_id for state in states)
        stale = await find_stale(scope, (state.item_id for state in states if state.dependent), scope.now)
        for state in states:
            item = items[state.item_id]
            doubted = (
                state.lifecycle == Lifecycle.DISPUTED or state.provisional or item.body.get("role") == "hypothesized"
            )
            holds = state.holds_at(scope.now) and state.item_id not in stale and "modality" not in item.body
            entry, source = _entry(item, state)
            held.append(Held(item, state, entry, source, holds and not doubted and bool(entry.fact)))
        after = states[-1].name
    return sorted(held, key=lambda one: one.item.item_id)


def current_entries(held: list[Held]) -> list[Entry]:
    """In an order that depends only on what the entries say."""
    facts: dict[object, Held] = {}
    for one in held:
        if one.shown:  # restatements are one entry, but two entries of a file stay two
            facts.setdefault(one.item.item_id if one.source else one.state.fact_key, one)
    entries = {key(one.entry): one for one in facts.values()}
    headings: dict[tuple[str, str], list[Held]] = {}
    for (date, topic, _), one in entries.items():
        headings.setdefault((date, topic.casefold().rstrip(".")), []).append(one)
    before = {one.state.successor_id: one.entry for one in held if not one.shown}
    for one in entries.values():
        # A Replaces line that could be taken to name an entry still in the file is left out.
        old = None if one.source else before.get(one.item.item_id)
        if old and headings.get((old.date or "", (old.topic or "").casefold().rstrip(".")), [one]) == [one]:
            one.entry.replaces = [f"{old.date} — {old.topic}"]
    return [entries[place].entry for place in sorted(entries, key=_in_order)]


def _in_order(place: tuple[str, str, str]) -> tuple[object, ...]:
    """Step 9 comes before step 10."""
    return place[0], *(re.sub(r"[0-9]+", lambda digits: digits[0].zfill(9), text) for text in place[1:]), place


async def export(scope: Scope, _request: Read) -> Download:
    entries = current_entries(await load(scope))
    if len(entries) > MAX_ENTRIES:
        raise Code.WORK_LIMIT.error(f"the space has over {MAX_ENTRIES} current facts, too many for one file")

    async def whole() -> AsyncIterator[bytes]:
        yield render(entries).encode()

    return Download(whole())
