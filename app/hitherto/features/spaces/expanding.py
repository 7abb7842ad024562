"""What an entry of the feed meant for its claim. It is read from the rows that are there now, so erasure reaches it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from hitherto.core.memory.events import what_happened
from hitherto.core.memory.model import Item, State
from hitherto.core.memory.scope import Scope
from hitherto.core.reconcile.rules import FOREVER
from hitherto.features.claims.memories import LIFECYCLES, corrected_start
from hitherto.infra.database import Row
from hitherto.wire.changes import Change, Stated
from hitherto_sql.names import Kind, Lifecycle

_MOST_REPLACED = 32
_At = tuple[int, int]  # an item and a revision


async def expand(scope: Scope, entries: Sequence[tuple[Row, Change]]) -> None:
    """Each entry is a row of the query `changes_after`, and the change that is to be filled in."""
    claims = [(row, change) for row, change in entries if row["kind"] == Kind.CLAIM and change.target]
    if not claims:
        return
    states = await _states(scope, [(row["item_id"], row["revision"] - back) for row, _ in claims for back in (0, 1)])
    replaced = await _replaced(scope, [row for row, _ in claims])
    needed = [item_id for s in states.values() for item_id in (s.item_id, s.successor_id, s.correction_id)]
    items = await scope.items([*needed, *(item_id for ids in replaced.values() for item_id in ids)])
    for row, change in claims:
        item_id, revision = row["item_id"], row["revision"]
        if state := states.get((item_id, revision)):
            _fill(change, states.get((item_id, revision - 1)), state, items)
            change.replaced = [one for old in replaced[item_id, revision] if (one := _stated(items.get(old)))]


async def _states(scope: Scope, wanted: Sequence[_At]) -> dict[_At, State]:
    views = [{"id": id, "at": at, "caps": [min(cap, at) for cap in scope.caps]} for id, at in wanted]
    rows = await scope.fetch("states_at", views=views)
    return {(row["item_id"], row["at"]): State.from_row(row) for row in rows}


async def _replaced(scope: Scope, rows: Sequence[Row]) -> defaultdict[_At, list[int]]:
    """The claims that each one ended in its revision, though their entries may be on another page."""
    branches = {row["revision"]: row["branch_id"] for row in rows}
    written = {"written_on": [*branches.values()], "revisions": [*branches], "ids": [row["item_id"] for row in rows]}
    found = defaultdict[_At, list[int]](list)
    for successor_id, revision, ids in await scope.fetch("replaced_in", most=_MOST_REPLACED, **written):
        found[successor_id, revision] = ids
    return found


def _fill(change: Change, before: State | None, state: State, items: Mapping[int, Item]) -> None:
    if not before and state.recorded_from != state.recorded_at:  # the state before is purged
        before = replace(state, lifecycle=Lifecycle.ACTIVE, correction_id=None)
    claim = items[state.item_id]
    change.happened = next(iter(what_happened(before, state)), "changed")
    change.statement, change.user_id = claim.body["statement"], claim.user_id
    change.lifecycle = LIFECYCLES[state.lifecycle]
    change.valid_from = corrected_start(claim.body.get("valid_from"), state, items)
    change.valid_to = None if state.valid_to == FOREVER else state.valid_to
    change.replaced_by = _stated(items.get(state.successor_id or 0))
    if change.happened == "corrected" and (correction := items.get(state.correction_id or 0)):
        change.reason = correction.body.get("reason")


def _stated(item: Item | None) -> Stated | None:
    """None for what the reader may not see, and for the end mark of an erased claim."""
    return Stated(item.name, item.body["statement"]) if item and item.kind == Kind.CLAIM else None
