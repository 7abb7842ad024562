"""Storing the entries of a MEMORY.md file, as one revision."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from hashlib import sha256

from msgspec.structs import replace

from hitherto.core.memory.model import Item
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.storing import store
from hitherto.core.memory.tombstones import statement_key
from hitherto.core.memory.write import Write
from hitherto.core.reconcile.rules import UNDATED
from hitherto.features.claims.writing import draft_correction
from hitherto.features.intake.admission import Intake
from hitherto.features.portable.entries import SOURCE, WRITTEN, Held, load, one_line
from hitherto.files.markdown_text import tidy
from hitherto.files.memory_md import first_words, names
from hitherto.wire.base import MAX_ID_BYTES, Json
from hitherto.wire.claims import Evidence, Observation, note
from hitherto.wire.codec import canonical
from hitherto.wire.errors import HithertoError, error
from hitherto.wire.files import CompareEntries, Entry, ImportEntries, Unknown
from hitherto.wire.times import format_day
from hitherto_sql.names import Rule

PREDICATE = "memory_entry"
_PRUNED = "It has left the file."
_SLOT_FIELDS = ("subject", "predicate", "scope", "environment", "task", "kind", "data_subjects")
_SIMILAR = 0.6
_MAX_RIVALS = 200  # with more absent entries under one heading, none is taken for an edit


def _topic(entry: Entry) -> str:
    return one_line(entry.topic or "") or first_words(entry.fact)


class _Matching:
    """Which of a file's entries the space holds already, or has erased."""

    def __init__(self, held: list[Held], entries: Sequence[Entry], erased: set[str]) -> None:
        by_text = defaultdict(list)
        for one in held:
            by_text[one.entry.topic, one.entry.fact].append(one)
        self.entries = [entry for entry in entries if entry.fact not in erased]
        # An entry with no date matches whichever day it was given, or importing tomorrow would add it again.
        self.same = [[h for h in by_text[_topic(e), e.fact] if e.date in (None, h.entry.date)] for e in self.entries]


async def _match(scope: Scope, entries: Sequence[Entry], user_id: str | None) -> tuple[list[Held], _Matching]:
    held, entries = await load(scope), [replace(entry, fact=tidy(entry.fact)) for entry in entries]
    keys = {statement_key(scope, entry.fact, user_id): entry.fact for entry in entries}
    erased = {keys[key] for key in await scope.column("find_tombstones", keys=list(keys))}
    return held, _Matching(held, entries, erased - {one.entry.fact for one in held})


async def compare(scope: Scope, request: CompareEntries) -> Unknown:
    _, matching = await _match(scope, request.entries, request.user_id)
    return Unknown([entry.line for entry, same in zip(matching.entries, matching.same, strict=True) if not same])


async def import_entries(write: Write, request: ImportEntries) -> None:
    entries = [write.screened(entry, f"line {entry.line}") for entry in request.entries]
    write.always_revises = False  # a file that is imported again and again should leave no trail
    user_key = write.call.user_key(request.user_id)
    held, matching = await _match(write.for_user(user_key), entries, request.user_id)
    held = [one for one in held if one.state.user_key == user_key]  # a user's file edits nothing that all share
    plan = _Import(write, request, held, matching)
    plan.counts["erased"] = len(entries) - len(matching.entries)
    await plan.apply()
    write.report.result = {
        name: plan.counts[name] for name in ("added", "edited", "retired", "restored", "unchanged", "erased")
    }


class _Import:
    def __init__(self, write: Write, request: ImportEntries, held: list[Held], matching: _Matching) -> None:
        self.write, self.request, self.held, self.matching = write, request, held, matching
        self.counts = Counter[str]()
        self.in_file = {one for same in matching.same for one in same}
        self.absent = {one for one in held if one.shown and one not in self.in_file}
        self.corrections: dict[Held, tuple[str, str]] = {}
        self.new: list[tuple[Entry, Held | None]] = []  # each with the claim that it supersedes

    async def apply(self) -> None:
        write = self.write
        self._find_edits(self._sort_entries(await write.items(one.state.correction_id for one in self.held)))
        left_out = self._follow_replaces()
        if self.request.prune:
            # A file that was renamed is known by the entries that it shares.
            sources = {self.request.source, *(one.source for one in self.in_file)} - {None}
            self.corrections |= {one: ("superseded", _PRUNED) for one in self.absent if one.source in sources}
        observations = [self._observation(entry, old) for entry, old in self.new]
        intake = Intake(write)
        await intake.load(observations)
        for (entry, _), observation in zip(self.new, observations, strict=True):
            try:
                intake.admit(observation)
            except HithertoError as invalid:
                raise error(invalid.code, f"line {entry.line}: {invalid.message}") from None
        drafts = {draft.item.name: draft for draft in intake.admitted if draft.state.slot is not None}
        items, edits = [], []
        changes = [(one.state, *what) for one, what in self.corrections.items()]
        changes += [
            (drafts[observations[i].assertions[0].id].state, "superseded", reason) for i, reason in left_out.items()
        ]
        for state, lifecycle, reason in changes:
            items.append(draft_correction(write, state, {"lifecycle": lifecycle, "reason": reason}))
            state.correction_id = items[-1].item_id
            edits += [state] if state.known_from else []
            self.counts["retired" if lifecycle == "superseded" else "restored"] += 1
        await write.insert_items(items)
        await store(write, intake.admitted, edits)

    def _sort_entries(self, corrections: dict[int, Item]) -> list[Entry]:
        """Returns those that need a new claim."""
        unknown: dict[tuple[object, ...], Entry] = {}
        present = {(one.entry.date, one.entry.topic) for one in self.absent if one.source}
        for entry, same in zip(self.matching.entries, self.matching.same, strict=True):
            own = [one for one in same if one.item.user_id == self.request.user_id]
            last = None if not own or any(one.shown for one in same) else own[-1]
            correction = corrections.get(last.state.correction_id or 0) if last else None
            edited_back = (
                last
                and last.source
                and last.state.rule == Rule.SUPERSEDES
                and (last.entry.date, last.entry.topic) in present
            )
            if not same or edited_back:
                unknown.setdefault((entry.date, _topic(entry), entry.fact), entry)
            elif last and correction and correction.body.get("reason") == _PRUNED:
                self.corrections[last] = ("active", "It is back in the file.")
            else:
                self.counts["unchanged"] += 1
        return list(unknown.values())

    def _find_edits(self, entries: list[Entry]) -> None:
        """An edit has the heading of an entry that has left the file. Where that is ambiguous, it is also similar."""
        places = defaultdict(list)
        for one in sorted(self.absent, key=lambda one: one.item.item_id):
            date, topic = one.entry.date, one.entry.topic
            for place in {(date, topic), (None, topic), (date, None), (None, None)}:
                places[place].append(one)
        claimed = Counter((entry.date, entry.topic) for entry in entries)
        for entry in entries:
            place = (entry.date, entry.topic and _topic(entry))
            rivals = [
                one for one in places[place][: _MAX_RIVALS + 1] if one in self.absent and (all(place) or one.source)
            ]
            if all(place) and len(rivals) == claimed[entry.date, entry.topic] == 1:
                old: Held | None = rivals[0]
            else:
                words = entry.fact[:2000].split()
                ratios = {one: SequenceMatcher(None, words, one.entry.fact[:2000].split()).ratio() for one in rivals}
                old = max(ratios, key=ratios.__getitem__) if 0 < len(ratios) <= _MAX_RIVALS else None
                old = old if old and ratios[old] >= _SIMILAR else None
            self.absent -= {old}
            self.new.append((entry, old))
            self.counts["edited" if old else "added"] += 1

    def _follow_replaces(self) -> dict[int, str]:
        """Retire what the new entries replace. Returns the reasons for those that are themselves new."""
        left_out: dict[int, str] = {}
        for index, (entry, old) in enumerate(self.new):
            reason = f"Replaced by the entry {entry.date or format_day(self.write.now)} — {_topic(entry)}."
            for replaces in entry.replaces:
                named = [one for one in self.held if one.shown and one is not old and names(replaces, one.entry)]
                for one in [one for one in named if one in self.absent] or named:
                    self.absent.discard(one)
                    # Ending a dated claim takes a successor; to void it would bring back the one before.
                    if not self.new[index][1] and (one.state.valid_from != UNDATED or one.entry.topic == _topic(entry)):
                        self.new[index] = (entry, one)
                        self.counts["retired"] += 1
                    else:
                        self.corrections[one] = ("superseded", reason)
                left_out |= {
                    i: reason for i, (other, _) in enumerate(self.new) if i != index and names(replaces, other)
                }
        return left_out

    def _observation(self, entry: Entry, old: Held | None) -> Observation:
        request, topic = self.request, _topic(entry)
        date = entry.date or (old.entry.date if old and old.source else None) or format_day(self.write.now)
        said = [entry.date, topic, entry.fact, old and old.item.name, *filter(None, [request.user_id])]
        name = "md-" + sha256(canonical(said)).hexdigest()[:12]
        source: Json = {
            "source_id": request.source,
            "source_url": f"{request.source}#L{entry.line}",
            "ordinal": entry.line,
        }
        claim: Json = {
            "subject": re.sub(r"[\x00-\x1f\x7f]", " ", topic).encode()[:MAX_ID_BYTES].decode(errors="ignore"),
            "predicate": PREDICATE,
            "metadata": {WRITTEN: {"date": date, "topic": topic, "replaces": entry.replaces}, SOURCE: request.source},
        }
        source["visibility"] = request.visibility
        if old:
            claim |= {field: value for field, value in old.item.body.items() if field in _SLOT_FIELDS}
            claim |= {
                "supersedes": [old.item.name],
                "valid_from": None if old.state.valid_from == UNDATED else self.write.now,
            }
            source["visibility"] = "private" if old.item.private else "team"
        return note(Evidence(id=name, text=entry.fact, **source), request.user_id, **claim)
