"""A three-way comparison of a branch, its parent, and the point at which they parted.

Only what callers did counts as a change: which items are there, and the latest correction of each. The
rest of a state follows from that, and is reconciled again wherever the changes are applied.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple, Self

from hitherto.core.memory.model import Item, State
from hitherto.core.memory.scope import Scope
from hitherto.wire.errors import Code
from hitherto_sql.names import GROUNDS, Kind, Lifecycle, Relation

MAX_CHANGES = 100_000  # items in one merge or revert, which is one transaction


class Change(NamedTuple):
    before: State | None
    after: State | None

    @property
    def state(self) -> State:
        state = self.after or self.before
        assert state
        return state


class Clash(NamedTuple):
    kind: str  # as in a Conflict
    item_id: int  # the branch's side
    theirs: list[State]  # what the parent has in its way

    def by_ids(self) -> list[object]:
        return [self.kind, self.item_id, [state.item_id for state in self.theirs[:32]]]


def changes_between(before: Mapping[int, State], after: Mapping[int, State]) -> dict[int, Change]:
    pairs = {
        item_id: Change(before.get(item_id), after.get(item_id)) for item_id in sorted(before.keys() | after.keys())
    }
    return {
        i: c for i, c in pairs.items() if not (c.before and c.after) or c.before.correction_id != c.after.correction_id
    }


def check_size(count: int, what: str) -> None:
    if count > MAX_CHANGES:
        raise Code.WORK_LIMIT.error(
            f"{what} may change at most {MAX_CHANGES} items; fork from the point you want instead"
        )


class Comparison:
    def __init__(self, branch: Scope, parent: Scope) -> None:
        self.branch, self.parent = branch, parent
        self.base = branch.inherited()
        self.whole = True
        self.own: dict[int, State] = {}  # the branch's states, where it has its own
        self.at_fork: dict[int, State] = {}
        self.in_parent: dict[int, State] = {}
        self.changes: dict[int, Change] = {}
        self.items: dict[int, Item] = {}
        self.clashes: list[Clash] = []
        self.rival_writes: set[int] = set()  # the parent's, in slots that clash

    @classmethod
    async def of(cls, branch: Scope, parent: Scope, written: list[State] | None = None) -> Self:
        """Costs in proportion to the branch and the slots that it touched, not to the space.

        `written` narrows it to a part of the branch's own states, which holds all or none of those of one kind and
        name. Each clash is then found in the one part that holds its item.
        """
        self = cls(branch, parent)
        self.whole = written is None
        if written is None:
            written = [State.from_row(row) for row in await branch.fetch("own_states", limit=MAX_CHANGES + 1)]
            check_size(len(written), "a merge")
        self.own = {state.item_id: state for state in written if state.lifecycle != Lifecycle.ABSENT}
        self.at_fork = await self.base.states(state.item_id for state in written)
        self.changes = changes_between(self.at_fork, self.own)
        self.in_parent = await parent.states(self.changes)
        await self._load([*written, *self.at_fork.values(), *self.in_parent.values()])
        await self._find_id_clashes()
        await self._find_lost_references()
        self._find_correction_clashes()
        await self._find_slot_clashes()
        return self

    async def _load(self, states: Iterable[State]) -> None:
        ids = {item_id for state in states for item_id in (state.item_id, state.correction_id)}
        self.items |= await self.branch.items(ids - self.items.keys())

    async def _changes_in(self, view: Scope, item_ids: Collection[int]) -> dict[int, Change]:
        """What the branch or the parent has done to these items since the fork."""
        if view is self.branch and self.whole:
            return {item_id: self.changes[item_id] for item_id in sorted(item_ids) if item_id in self.changes}
        return changes_between(await self.base.states(item_ids), await view.states(item_ids))

    async def _touched(self, view: Scope, slots: Collection[int | None]) -> dict[int | None, list[int]]:
        """By slot, the items that have had a new state in the view since the fork, in order of id."""
        at_fork = dict(zip(self.base.branches, self.base.caps, strict=True))
        since = [at_fork.get(branch_id, 0) for branch_id in view.branches]
        rows = await view.fetch("slots_changed_since", slots=[*slots], since=since) if slots else []
        return {row["slot"]: sorted(row["ids"]) for row in rows}

    async def _find_id_clashes(self) -> None:
        before, after = dict[tuple[int, str], int](), dict[tuple[int, str], int]()
        for item_id, (was, now) in self.changes.items():
            if (state := was or now) and state.name and not (was and now):
                (before if was else after)[state.kind, state.name] = item_id
        theirs = await self.parent.states_named(before.keys() | after.keys())
        await self._load(theirs.values())
        for key in sorted(before.keys() | after.keys()):
            held = theirs.get(key)
            if ((held and held.item_id) or None) not in (before.get(key), after.get(key)):
                kind = "record" if key[0] == Kind.RECORD else "id"
                self.clashes.append(Clash(kind, after.get(key) or before[key], [held] if held else []))

    async def _find_lost_references(self) -> None:
        needs = {
            item_id: [item_id] if was else [link.target_id for link in self.items[item_id].links if link.target_id]
            for item_id, (was, now) in self.changes.items()
            if now and now.kind == Kind.CLAIM
        }
        inherited = await self.base.states({target for targets in needs.values() for target in targets})
        lost = inherited.keys() - (await self.parent.states(inherited)).keys()
        self.clashes += [
            Clash("reverted", item_id, []) for item_id, targets in needs.items() if lost.intersection(targets)
        ]

        removed = [
            item_id for item_id, change in self.changes.items() if not change.after and item_id in self.in_parent
        ]
        for item_id, resting in (await self.resting_on(removed)).items():
            self.clashes.append(Clash("reverted", item_id, resting))

    async def resting_on(self, item_ids: list[int]) -> dict[int, list[State]]:
        """The parent's claims that cite or depend on each item, and that the merge leaves alone."""
        links = await self.parent.fetch("links_to", ids=item_ids, marks=[], limit=None) if item_ids else []
        links = [link for link in links if link["relation"] in GROUNDS]
        changed = await self._changes_in(self.branch, {link["item_id"] for link in links})
        links = [link for link in links if link["item_id"] not in changed]
        states, resting = await self.parent.states(link["item_id"] for link in links), defaultdict(list)
        await self._load(states.values())
        for link in links:
            if (state := states.get(link["item_id"])) and state.lifecycle != Lifecycle.RETRACTED:
                resting[link["target_id"]].append(state)
        return resting

    def _judgement(self, state: State | None) -> object:
        body = self.items[state.correction_id].body if state and state.correction_id else {}
        return state and tuple(map(body.get, ("lifecycle", "stability", "starts_at", "ends_at")))

    def _find_correction_clashes(self) -> None:
        for item_id, (was, now) in self.changes.items():
            theirs = self.in_parent.get(item_id)
            both = (
                theirs and theirs.correction_id != (was and was.correction_id) and (was or (now and now.correction_id))
            )
            if theirs and both and self._judgement(theirs) != self._judgement(now):
                self.clashes.append(Clash("correction", item_id, [theirs]))

    def _effect(self, change: Change) -> object:
        """Equal for two changes that do the same to a slot, even under different ids."""
        state = change.state
        what = (
            state.item_id
            if change.before
            else (state.fact_key, state.valid_from, self.items[state.item_id].body.get("valid_to"))
        )
        return what, self._judgement(change.after)

    def _contested(self, changes: Iterable[Change]) -> dict[int | None, list[Change]]:
        is_single_valued = self.parent.branch.rules.is_single_valued
        return _by_slot(c for c in changes if is_single_valued(self.items[c.state.item_id].body.get("predicate", "")))

    async def _whole_slots(self, slots: Collection[int | None]) -> dict[int | None, list[Change]]:
        """All the branch's changes in those of the slots whose last change is in this part, as a clash goes by that."""
        touched = await self._touched(self.branch, slots)
        # Mostly the last item that was touched is that change, so the other parts need not read a long slot.
        last = self._contested(
            (await self._loaded_changes(self.branch, [ids[-1] for ids in touched.values()])).values()
        )
        mine = [slot for slot in touched if slot not in last or last[slot][0].state.item_id in self.changes]
        changes = await self._loaded_changes(self.branch, [item_id for slot in mine for item_id in touched[slot]])
        ours = self._contested(changes.values())
        return {slot: found for slot, found in ours.items() if found[-1].state.item_id in self.changes}

    async def _loaded_changes(self, view: Scope, item_ids: Collection[int]) -> dict[int, Change]:
        changes = await self._changes_in(view, item_ids)
        await self._load(state for change in changes.values() for state in change if state)
        return changes

    async def _find_slot_clashes(self) -> None:
        ours = self._contested(self.changes.values())
        touched = await self._touched(self.parent, ours)
        ours = {slot: ours[slot] for slot in touched} if self.whole else await self._whole_slots(touched)
        theirs = await self._loaded_changes(self.parent, [item_id for slot in ours for item_id in touched[slot]])
        for slot, changes in _by_slot(c for c in theirs.values() if c.state.kind == Kind.CLAIM).items():
            if set(map(self._effect, changes)) != set(map(self._effect, ours[slot])):
                self.clashes.append(Clash("slot", ours[slot][-1].state.item_id, [change.state for change in changes]))
                self.rival_writes |= {now.item_id for was, now in changes if now and self._is_rival(was, now)}

    def _is_rival(self, was: State | None, now: State) -> bool:
        """Whether the parent's change makes a claim compete, or end another, where it did not before."""
        if was:
            return now.competes and not was.competes
        supersedes = bool(self.items[now.item_id].targets(Relation.SUPERSEDES))
        return now.competes or (supersedes and now.lifecycle != Lifecycle.RETRACTED)


def _by_slot(changes: Iterable[Change]) -> dict[int | None, list[Change]]:
    slots = defaultdict(list)
    for change in changes:
        slots[change.state.slot].append(change)
    return slots
