"""The one reconciler: loads what a change can affect, applies the rules, and writes the states that differ."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, replace

from hitherto.core.memory.events import note_claims
from hitherto.core.memory.model import Item, State
from hitherto.core.memory.regrouping import regroup
from hitherto.core.memory.rights import require_rights
from hitherto.core.memory.write import Write
from hitherto.core.reconcile.rules import FOREVER, UNDATED, Contender, Superseder, Verdict, judge_alone
from hitherto.core.reconcile.window import Window, reconcile_window, whole_slot
from hitherto.infra.database import Row
from hitherto_sql.names import OWNED, Kind, Lifecycle, Relation, Rule


class _Replacement(NamedTuple):
    item_id: int
    revision: int
    ends_at: int
    stands: bool
    replaced_id: int | None
    successor_id: int | None
    successor_name: str | None
    successor_stands: bool


class _Facts(Struct, gc=False):
    """What the rules need from a claim's item and its links; the query `claim_facts` gives them."""

    predicate: str | None
    asserted_end: int | None
    modality: str | None  # as in a body, None stands for the default
    role: str | None
    stability: str | None
    only_targets: bool | None
    item_revision: int
    supersedes: list[int] | None = None
    superseders: list[list[Any]] | None = None
    sources: list[list[str]] | None = None
    correction: list[Any] | None = None
    replacements: list[list[Any]] | None = None  # in which it is either side

    @property
    def factual(self) -> bool:
        return not (self.modality or self.role == "hypothesized" or self.only_targets)


_BODY_FACTS = ("predicate", "valid_to", "modality", "role", "stability", "only_targets")


async def settle(
    write: Write,
    edits: Sequence[State],
    *,
    slots: Iterable[int] = (),
    new: Sequence[Item] = (),
    doubted: Sequence[State] = (),
    authors: Mapping[int, str] | None = None,
) -> None:
    """Apply edits to the write's branch, and reconcile whatever they affect.

    An edit is the state that an item should have: its first, or a copy of a stored one that has another
    `correction_id` or is absent. What reconciliation decides is ignored in it.
    `slots` are reconciled whole, edited or not. `new` are items that this write has just stored.
    `doubted` are stored claims whose names may have come to mean something else.
    The edits are the caller's, who must have the right to them, unless `authors` names who made one on a branch.
    """
    by_item = {state.item_id: state for state in edits}
    if write.space.usage.regroups:
        await regroup(write, by_item, new, doubted)
    await _Settlement(write, by_item, new, authors or {}).run(set(slots))


class _Settlement:
    def __init__(self, write: Write, edits: dict[int, State], new: Sequence[Item], authors: Mapping[int, str]) -> None:
        self.write = write
        self.authors = authors
        self.new = {item.item_id for item in new}
        self.view = write.unfiltered
        self.rules = write.branch.rules
        self.edits = edits
        self.before: dict[int, State] = {}
        self.facts: dict[int, _Facts] = {}
        self.verdicts: dict[int, Verdict] = {}
        self.replacements: dict[int, Item] = {}  # among the edits
        self.wanted = {"ranked": bool(self.rules.authorities), "replacing": write.space.usage.has_replacements}
        # Unless authority is in play, or it ends another by name, all that counts of a new claim is in its body.
        names_another = any(k.relation in (Relation.SUPERSEDES, Relation.REPLACED) for i in new for k in i.links)
        if not (self.rules.authorities or names_another):
            for item in new:
                if item.kind == Kind.CLAIM:
                    said: list[Any] = [*map(item.body.get, _BODY_FACTS), item.revision]
                    self.facts[item.item_id] = _Facts(*said)

    async def run(self, whole: set[int]) -> None:
        touched = await self._load_touched()
        windows = dict.fromkeys(whole, whole_slot())
        for slot, ids in touched.items():
            self.verdicts |= {
                c.item_id: judge_alone(c) for c in self._contenders(slot, ids) if self._is_in(slot, c.item_id)
            }
            competed = any(self.before[i].competes for i in ids if i in self.before)
            if slot not in windows and (
                competed or any(self.verdicts[i].competes for i in ids if self._is_in(slot, i))
            ):
                starts = [self._state(i).valid_from for i in ids]
                trusted = self.write.space.settled  # else stored states may follow other rules
                windows[slot] = Window(min(starts), max(starts)) if trusted else whole_slot()
        while windows:
            windows = await self._reconcile(windows, touched)
        await self._store()

    async def _load_touched(self) -> dict[int, list[int]]:
        """The edited claims, those that they supersede or replace, and both sides of an edited replacement, by slot."""
        self.before = await self.view.states(state.item_id for state in self.edits.values() if state.known_from)
        await self._load_facts([s for s in self.edits.values() if s.slot is not None and s.item_id not in self.facts])
        named = {target for facts in self.facts.values() for target in facts.supersedes or ()}
        named |= {r.replaced_id for i in self.facts for r in self._replacements_of(i) if r.replaced_id}
        self.replacements = await self.view.items(i for i, s in self.edits.items() if s.kind == Kind.REPLACEMENT)
        named |= {link.target_id for item in self.replacements.values() for link in item.links if link.target_id}
        targets = await self.view.states(named - self.edits.keys())
        self.before |= targets
        await self._load_facts(list(targets.values()))
        touched = defaultdict(list)
        for item_id in self.facts:
            for slot in {self._state(item_id).slot, self.before.get(item_id, self._state(item_id)).slot}:
                touched[slot or 0].append(item_id)  # in two, if it is regrouped
        return touched

    async def _load_facts(self, states: Sequence[State]) -> None:
        if states:
            ids, corrections = [s.item_id for s in states], [s.correction_id for s in states]
            for row in await self.view.fetch("facts_by_item", ids=ids, corrections=corrections, **self.wanted):
                self.facts[row["item_id"]] = _facts(row)

    async def _reconcile(self, windows: Mapping[int, Window], touched: Mapping[int, list[int]]) -> dict[int, Window]:
        """Reconcile each window that is wide enough, and return wider ones for the rest."""
        rows = await self.view.fetch(
            "slot_windows",
            slots=list(windows),
            firsts=[window.first for window in windows.values()],
            lasts=[window.last for window in windows.values()],
            aheads=[window.ahead for window in windows.values()],
            **self.wanted,
        )
        members = {slot: set(touched.get(slot, ())) for slot in windows}
        loaded_to = dict.fromkeys(windows, FOREVER)
        for row in rows:
            state = State.from_row(row)
            members[row["slot"]].add(state.item_id)
            loaded_to[row["slot"]] = row["loaded_to"]
            self.before[state.item_id] = state
            self.facts.setdefault(state.item_id, _facts(row))
        wider = {}
        for slot, ids in members.items():
            before = {i: self.before[i].verdict for i in ids if i in self.before and self.before[i].slot == slot}
            outcome = reconcile_window(windows[slot], self._contenders(slot, ids), loaded_to[slot], before)
            if isinstance(outcome, Window):
                wider[slot] = outcome
            else:
                self.verdicts |= {
                    item_id: verdict for item_id, verdict in outcome.items() if self._is_in(slot, item_id)
                }
        return wider

    def _state(self, item_id: int) -> State:
        return self.edits.get(item_id) or self.before[item_id]

    def _is_in(self, slot: int, item_id: int) -> bool:
        return (self._state(item_id).slot or 0) == slot

    def _contenders(self, slot: int, ids: Collection[int]) -> list[Contender]:
        """End marks keep no predicate. Among themselves they compete, which does no harm."""
        predicate = next(filter(None, (self.facts[i].predicate for i in ids if self._is_in(slot, i))), None)
        single = predicate is None or self.rules.is_single_valued(predicate)
        contenders = [self._contender(item_id, single) for item_id in ids]
        for contender in contenders:
            if self._state(contender.item_id).lifecycle == Lifecycle.ABSENT or not self._is_in(slot, contender.item_id):
                contender.correction = Lifecycle.RETRACTED  # it takes no part, but where it held still counts
        return contenders

    def _is_provisional(self, item_id: int) -> bool:
        facts = self.facts[item_id]
        return ((facts.correction and facts.correction[1]) or facts.stability) == "provisional"

    def _contender(self, item_id: int, single: bool) -> Contender:
        state, facts = self._state(item_id), self.facts[item_id]
        contender = Contender(
            item_id=item_id,
            name=state.name,
            value=state.value_key,
            start=state.valid_from,
            end=FOREVER if facts.asserted_end is None else facts.asserted_end,
            eligible=single and facts.factual and not self._is_provisional(item_id),
            marked_revision=facts.item_revision if state.kind == Kind.END_MARK else None,
        )
        if facts.sources:
            contender.authority = max(self.rules.authority(*source) for source in facts.sources)
        if facts.superseders:
            contender.superseders = [
                Superseder(*fields) for *fields, stands in facts.superseders if self._stands(fields[0], stands)
            ]
        for one in self._replacements_of(item_id):
            if not (one.successor_id and self._stands(one.item_id, one.stands)):
                continue
            if one.successor_id == item_id and state.valid_from == UNDATED:
                contender.start, contender.start_implied = min(one.ends_at, contender.end), True
            elif one.replaced_id == item_id and self._stands(one.successor_id, one.successor_stands):
                by = Superseder(one.successor_id, one.successor_name or "", one.ends_at, one.revision, Rule.REPLACEMENT)
                contender.superseders = [*contender.superseders, by]
        if facts.correction:
            contender.correction = Lifecycle[facts.correction[0].upper()]
            contender.corrected_revision, contender.corrected_end, starts_at = facts.correction[2:]
            if starts_at is not None:
                contender.start, contender.start_implied = min(max(contender.start, starts_at), contender.end), True
        return contender

    def _replacements_of(self, item_id: int) -> list[_Replacement]:
        return [_Replacement(*fields) for fields in self.facts[item_id].replacements or ()]

    def _stands(self, item_id: int, stood: bool) -> bool:
        if not (edit := self.edits.get(item_id)):
            return stood
        correction = self.facts[item_id].correction if item_id in self.facts else None
        return edit.lifecycle != Lifecycle.ABSENT and not (correction and correction[0] == "retracted")

    async def _store(self) -> None:
        changed = []
        for item_id in sorted(self.edits.keys() | self.verdicts.keys()):
            state, before = self._state(item_id), self.before.get(item_id)
            if state.lifecycle == Lifecycle.ABSENT:
                state = replace(state, competes=False)
            elif verdict := self.verdicts.get(item_id):
                state = replace(state, provisional=self._is_provisional(item_id), **asdict(verdict))
            differs = _belief(state) != _belief(before) if before else state.lifecycle != Lifecycle.ABSENT
            if differs:
                changed.append(state)
        await require_rights(self.view, self._authors_of(changed), "an item that this would change")
        await self.write.put_states(changed, replaces=any(state.item_id in self.before for state in changed))
        note_claims(self.write, self.before, changed)
        await self.write.share([s for s in changed if s.item_id not in self.before and s.item_id not in self.new])

    def _authors_of(self, changed: Sequence[State]) -> dict[int, str | None]:
        """Who is behind each change, other than one that the rules merely make of somebody's own claims."""
        authors: dict[int, str | None] = {}

        def credit(item_ids: Iterable[int], author: str | None) -> None:
            for item_id in item_ids:  # of two authors of one change, neither vouches for it
                authors[item_id] = author if authors.get(item_id, author) == author else None

        marked_slots = set()
        for item_id, edit in self.edits.items():
            before, author = self.before.get(item_id), self.authors.get(item_id)
            if before and edit.lifecycle != Lifecycle.ABSENT and edit.correction_id == before.correction_id:
                continue
            if edit.kind in OWNED and item_id not in self.new:
                credit([item_id], author)
            if edit.kind == Kind.END_MARK and author is None:  # it has no owner, so what it ends or frees counts
                marked_slots.add(edit.slot)
            if replacement := self.replacements.get(item_id):  # it also gives an undated successor a start
                successors = (self.before.get(i) for i in replacement.targets(Relation.SUCCESSOR))
                undated = [state.item_id for state in successors if state and state.valid_from == UNDATED]
                credit([*replacement.targets(Relation.REPLACED), *undated], author)
            stood = before and before.lifecycle != Lifecycle.RETRACTED
            if edit.kind == Kind.CLAIM and not stood and self._stands(item_id, False):
                credit(self.facts[item_id].supersedes or (), author)
        credit((s.item_id for s in changed if s.kind == Kind.CLAIM and s.slot in marked_slots), None)
        return {i: author for i, author in authors.items() if i in self.edits or self._is_claim_here(i)}

    def _is_claim_here(self, item_id: int) -> bool:
        return item_id in self.before and self.before[item_id].kind == Kind.CLAIM


def _facts(row: Row) -> _Facts:
    return _Facts(*[row[name] for name in _Facts.__struct_fields__])


def _belief(state: State) -> object:
    keys = (state.slot, state.value_key, state.object_key)
    return None if state.lifecycle == Lifecycle.ABSENT else (state.verdict, state.correction_id, keys)
