"""Storing the entries of a MEMORY.md file, as one revision."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from difflib import SequenceMatcher
from hashlib import sha256

from msgspec.structs import replace

from hitherto.core.memory.model import Item
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.storing import store
from hitherto.core.memory.write import Write
from hitherto.core.reconcile.rules import UNDATED
from hitherto.features.claims.writing import draft_correction
from hitherto.features.intake.admission import Intake
from hitherto.features.portable.entries import DAY_GIVEN, ORIGINS, SOURCE, WRITTEN, Held
from hitherto.features.portable.entry_matching import FileClaims, Matching, match, topic_of
from hitherto.files.memory_md import Named
from hitherto.wire.base import MAX_ID_BYTES, Json
from hitherto.wire.claims import Evidence, Observation, note
from hitherto.wire.codec import canonical
from hitherto.wire.errors import Code, HithertoError, error
from hitherto.wire.files import ENTRY_PREDICATE, CompareEntries, Entry, ImportEntries, Unknown
from hitherto.wire.times import format_day
from hitherto_sql.names import Rule

_PRUNED = "It has left the file."
_KEPT_FIELDS = ("subject", "predicate", "scope", "environment", "task", "kind", "data_subjects")
_Places = defaultdict[tuple[str | None, str | None], list[Held]]
_SIMILAR = 0.6
_MAX_RIVALS = 200  # with more absent entries under one heading, none is taken for an edit


async def compare(scope: Scope, request: CompareEntries) -> Unknown:
    _, matching = await match(scope, request.entries, request.user_id)
    return Unknown([entry.line for entry, same in zip(matching.entries, matching.same, strict=True) if not same])


async def import_entries(write: Write, request: ImportEntries) -> None:
    # Parts are never stored, and may hold what the writer struck through.
    entries = [
        replace(write.screened(replace(entry, parts=[]), f"line {entry.line}"), parts=entry.parts)
        for entry in request.entries
    ]
    write.always_revises = False  # a file that is imported again and again should leave no trail
    user_key = write.call.user_key(request.user_id)
    held, matching = await match(write.for_user(user_key), entries, request.user_id)
    held = [one for one in held if one.state.user_key == user_key]  # a user's file edits nothing that all share
    plan = _Import(write, request, held, matching)
    plan.counts["erased"] = len(entries) - len(matching.entries)
    await plan.apply()
    write.report.result = {
        name: plan.counts[name] for name in ("added", "edited", "retired", "restored", "unchanged", "erased")
    }


class _Import:
    def __init__(self, write: Write, request: ImportEntries, held: list[Held], matching: Matching) -> None:
        self.write, self.request, self.held, self.matching = write, request, held, matching
        self.counts = Counter[str]()
        self.in_file = {one for same in matching.same for one in same}
        self.absent = {one for one in held if one.shown and one not in self.in_file}
        self.file = FileClaims(request, held, matching)
        self.again: dict[int, Held] = {}  # by id() of an entry, its claim that another file has edited
        self.moved: set[Held] = set()  # edits under another topic, which cannot supersede across slots
        self.judged: set[Held] = set()
        self.corrections: dict[Held, tuple[str, str]] = {}
        self.new: list[tuple[Entry, Held | None]] = []  # each with the claim that it supersedes

    async def apply(self) -> None:
        write = self.write
        corrections = await write.items(one.state.correction_id for one in self.held)
        judgements = {item_id for item_id, item in corrections.items() if item.body.get("reason") != _PRUNED}
        self.judged = {one for one in self.held if one.state.correction_id in judgements}
        unknown = self._follow_parts(self._sort_entries(corrections))
        self._retire(self.file.saying(self.request.withdrawn))
        self._find_edits(unknown)
        left_out = self._follow_replaces()
        if self.request.prune:
            self._prune()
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
        self.counts["retired"] -= len(self.moved)
        await write.insert_items(items)
        await store(write, intake.admitted, edits)

    def _retire(self, claims: Iterable[Held]) -> None:
        for one in claims:
            if one in self.absent:
                self.absent.remove(one)
                self.corrections[one] = ("superseded", _PRUNED)

    def _prune(self) -> None:
        gone = [one for one in self.held if one in self.absent and self.file.owns(one)]
        if gone and not (self.request.entries or self.request.force):
            raise Code.INVALID_REQUEST.at(
                "prune", f"the file has no entries, so all {len(gone)} would be retired; give --force if that is meant"
            )
        self._retire(gone)

    def _follow_parts(self, entries: list[Entry]) -> list[Entry]:
        """An entry replaces the claims that say its parts with less context. Returns the entries that have none."""
        rest = []
        for entry in entries:
            earlier = self.file.earlier_readings(entry)
            if current := [one for one in earlier if one in self.absent]:
                old = current[0]
                if entry.topic and old.entry.topic != topic_of(entry) and old.state.valid_from == UNDATED:
                    self.moved.add(old)
                else:
                    self.absent.remove(old)
                self.new.append((entry, old))
                self.counts["edited"] += 1
                self._retire(current)
            elif earlier and all(self._was_ended(one) for one in earlier):
                self.counts["unchanged"] += 1
            else:
                rest.append(entry)
        return rest

    def _was_ended(self, one: Held) -> bool:
        """By someone's judgement, which reading the file anew must not undo."""
        return not one.shown and not one.origins and one in self.judged

    def _sort_entries(self, corrections: dict[int, Item]) -> list[Entry]:
        """Returns those that need a new claim."""
        unknown: dict[tuple[object, ...], Entry] = {}
        present = {(one.entry.date, one.entry.topic) for one in self.absent if self.file.may_edit(one)}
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
            if last and last.state.rule == Rule.SUPERSEDES and entry.parts and self.file.is_anothers(last):
                self.again[id(entry)] = last
            if not same or edited_back or id(entry) in self.again:
                unknown.setdefault((entry.date, topic_of(entry), entry.fact), entry)
            elif last and correction and correction.body.get("reason") == _PRUNED:
                self.corrections[last] = ("active", "It is back in the file.")
            else:
                self.counts["unchanged"] += 1
        return list(unknown.values())

    def _find_edits(self, entries: list[Entry]) -> None:
        """An edit has the heading of an entry that has left the file. Where that is ambiguous, it is also similar."""
        places, exported = _Places(list), _Places(list)
        for one in sorted(self.absent, key=lambda one: one.item.item_id):
            date, topic = one.entry.date, one.entry.topic
            if self.file.may_edit(one):
                for place in {(date, topic), (None, topic), (date, None), (None, None)}:
                    places[place].append(one)
            elif self.file.may_have_exported(one):
                exported[date, topic].append(one)
        claimed = Counter((entry.date, entry.topic) for entry in entries)
        for entry in entries:
            place = (entry.date, entry.topic and topic_of(entry))
            rivals = places[place][: _MAX_RIVALS + 1] + ([] if entry.parts else exported[place][: _MAX_RIVALS + 1])
            rivals = [one for one in rivals if one in self.absent]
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
        stored = Named((one.entry, one) for one in self.held if one.shown)
        new = Named((entry, index) for index, (entry, _) in enumerate(self.new))
        for index, (entry, old) in enumerate(self.new):
            reason = f"Replaced by the entry {entry.date or format_day(self.write.now)} — {topic_of(entry)}."
            for replaces in entry.replaces:
                named = [one for one in stored.by(replaces) if one is not old]
                named = [one for one in named if self.file.owns(one)] or named
                for one in [one for one in named if one in self.absent] or named:
                    self.absent.discard(one)
                    # Ending a dated claim takes a successor; to void it would bring back the one before.
                    if not self.new[index][1] and (
                        one.state.valid_from != UNDATED or one.entry.topic == topic_of(entry)
                    ):
                        self.new[index] = (entry, one)
                        self.counts["retired"] += 1
                    else:
                        self.corrections[one] = ("superseded", reason)
                left_out |= {other: reason for other in new.by(replaces) if other != index}
        return left_out

    def _observation(self, entry: Entry, old: Held | None) -> Observation:
        request, topic = self.request, topic_of(entry)
        date = entry.date or (old.entry.date if old and old.source else None) or format_day(self.write.now)
        before = old or self.again.get(id(entry))
        said = [entry.date, topic, entry.fact, before and before.item.name, *filter(None, [request.user_id])]
        name = "md-" + sha256(canonical(said)).hexdigest()[:12]
        source: Json = {
            "source_id": request.source,
            "source_url": f"{request.source}#L{entry.line}",
            "ordinal": entry.line,
        }
        metadata = {
            key: value for key, value in (old.metadata if old else {}).items() if key not in (ORIGINS, DAY_GIVEN)
        }
        metadata |= {WRITTEN: {"date": date, "topic": topic, "replaces": entry.replaces}, SOURCE: request.source}
        metadata |= {ORIGINS: request.origins} if request.origins else {}
        metadata |= {DAY_GIVEN: True} if not entry.date or (old and old.metadata.get(DAY_GIVEN)) else {}
        subject = re.sub(r"[\x00-\x1f\x7f]", " ", topic).encode()[:MAX_ID_BYTES].decode(errors="ignore")
        claim: Json = {
            "subject": subject,
            "predicate": ENTRY_PREDICATE,
            "metadata": metadata,
        }
        source["visibility"] = request.visibility
        if old:
            claim |= {field: value for field, value in old.item.body.items() if field in _KEPT_FIELDS}
            if old in self.moved:
                claim["subject"] = subject
            else:
                claim["supersedes"] = [old.item.name]
                claim["valid_from"] = None if old.state.valid_from == UNDATED else self.write.now
            source["visibility"] = "private" if old.item.private else "team"
        return note(Evidence(id=name, text=entry.fact, **source), request.user_id, **claim)
