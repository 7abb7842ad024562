"""Giving claims the keys that their names call for. The reconciler does this first, whatever led to its edits."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from hitherto.core.caller import Audience
from hitherto.core.memory.identity import Names, load_names, names_in, object_key, subject_key
from hitherto.core.memory.model import Item, Regrouped, State
from hitherto.core.memory.write import Write
from hitherto.core.queue import Upkeep
from hitherto.wire.errors import Code
from hitherto_sql.names import NAMING, Kind, Lifecycle

_BATCHES_AT_ONCE = 2  # a change to more claims than these hold is left to a job


class Keys(Struct):
    """Under which claims may be stored whose names have come to mean something else."""

    subjects: list[int] = []
    objects: list[int] = []

    def and_also(self, other: "Keys") -> "Keys":
        return Keys(list({*self.subjects, *other.subjects}), list({*self.objects, *other.objects}))


class Regrouping(Upkeep, tag="regroup"):
    filtered = False
    keys: Keys
    after: int = 0


def outdated_keys(before: Names, after: Names) -> Keys:
    subjects, objects = set[str](), set[str]()
    both = before.changed(added=after.items.values())
    names = set(map(both.spelt, names_in(both.items.values())))
    for audience in both.audiences:
        old, new = before.grouping(audience), after.grouping(audience)
        subjects |= {old.canonical(name) for name in names if old.canonical(name) != new.canonical(name)}
        objects |= {old.canonical(name) for name in names if old.entity(name) != new.entity(name)}
    hasher = before.hasher
    return Keys([subject_key(hasher, name) for name in subjects], [object_key(hasher, name) for name in objects])


async def stored_under(write: Write, keys: Keys, after: int = 0) -> tuple[list[State], bool]:
    """The next claims that have any of the keys, and whether there are more."""
    if not (keys.subjects or keys.objects):
        return [], False
    limit = write.batch_size * _BATCHES_AT_ONCE
    values = {"subjects": keys.subjects, "objects": keys.objects, "after": after, "limit": limit + 1}
    rows = await write.unfiltered.fetch("claims_under_keys", **values)
    return [*map(State.from_row, rows[:limit])], len(rows) > limit


async def begin_regrouping(write: Write, keys: Keys) -> list[State]:
    """The claims that this write should look at again. A job looks at any beyond those."""
    states, more = await stored_under(write, keys)
    if more:
        job, branch_id = Regrouping(keys, states[-1].item_id), write.branch.branch_id
        if write.request_hash and not write.job_id:
            job_id = await write.enqueue(job, branch_id=branch_id)
        else:
            job_id = await write.start_chore(job, listed=True, branch_id=branch_id)
        write.space.usage.regrouped.append(Regrouped(job_id, branch_id, write.revision))
    return states


async def regroup(write: Write, edits: dict[int, State], new: Sequence[Item], doubted: Sequence[State]) -> None:
    """Give the right keys to the claims that arrive with `edits`, and to the stored ones that are `doubted`.

    If the edits change what names mean, the claims under those names are doubted too. Those whose keys change, and
    the end marks that go with them, are added to `edits`.
    """
    view, items = write.unfiltered, {item.item_id: item for item in new}
    naming = [state for state in edits.values() if state.kind in NAMING]
    items |= await view.items(state.item_id for state in naming if state.item_id not in items)
    added = [items[state.item_id] for state in naming if state.lifecycle != Lifecycle.ABSENT]
    removed = [state.item_id for state in naming if state.lifecycle == Lifecycle.ABSENT]
    if naming:
        before = await load_names(view, names_in(items[state.item_id] for state in naming))
        _check(write, before, after := before.changed(added, removed))
        doubted = [*doubted, *await begin_regrouping(write, outdated_keys(before, after))]
    claims = {s.item_id: s for s in (*map(replace, doubted), *edits.values()) if s.kind == Kind.CLAIM}
    if not claims:
        return
    items |= await view.items(claims.keys() - items.keys())
    users = sorted({0, *(state.user_key for state in claims.values())})
    wanted = names_in([*added, *(items[item_id] for item_id in claims)])
    names = (await load_names(view, wanted, users)).changed(added, removed)
    moves: dict[int, tuple[int, int]] = {}
    for item_id, state in claims.items():
        was = replace(state)
        if names.identify(items[item_id], state) != was:
            edits[item_id] = state
            if was.slot != state.slot:
                moves[item_id] = (was.slot or 0, state.slot or 0)
    if moves:
        await _move_marks(write, edits, moves)


def _check(write: Write, before: Names, after: Names) -> None:
    names = set(map(after.spelt, names_in([*before.items.values(), *after.items.values()])))
    for audience in before.changed(added=after.items.values()).audiences:
        old, new = before.grouping(audience), after.grouping(audience)
        if audience.reader is None and any(old.canonical(name) != new.canonical(name) for name in names):
            write.caller.require("curator", "change how the team's claims are grouped")
        if (
            write.request_hash
            and new.joined_but_distinct() - old.joined_but_distinct()
            and _is_edited(audience, before, after)
        ):
            raise Code.ENTITY_CONFLICT.error("this would make one entity of two that are marked as distinct")


def _is_edited(audience: Audience, before: Names, after: Names) -> bool:
    """What is private to another must not refuse a write, as that would tell of it."""
    both = before.items | after.items
    return any(both[item_id].audience == audience for item_id in before.items.keys() ^ after.items.keys())


async def _move_marks(write: Write, edits: dict[int, State], moves: Mapping[int, tuple[int, int]]) -> None:
    """An end mark has no names, so it goes with its slot's claims. If they part, it goes to the slot that it was
    first in, or else with a claim that it ends.
    """
    targets: dict[int, set[int]] = {}
    for old, new in moves.values():
        targets.setdefault(old, set()).add(new)
    rows = await write.unfiltered.fetch("marks_in_slots", slots=list(targets), moving=list(moves))
    marks = {row["item_id"]: (State.from_row(row), row["first_slot"], row["others_stay"]) for row in rows}
    marks |= {i: (s, s.slot, True) for i, s in edits.items() if s.kind == Kind.END_MARK and s.slot in targets}
    ends = {edits[item_id].successor_id: new for item_id, (_, new) in moves.items()}
    for mark, first_slot, others_stay in marks.values():
        if slot := _destination(mark, first_slot, targets[mark.slot or 0], ends, others_stay=others_stay):
            edits[mark.item_id] = replace(mark, slot=slot)


def _destination(
    mark: State, first_slot: int, targets: Collection[int], ends: Mapping[int | None, int], *, others_stay: bool
) -> int | None:
    if first_slot in targets:
        return first_slot
    if others_stay and first_slot == mark.slot:
        return None
    return ends.get(mark.item_id) or (None if others_stay else min(targets))
