"""What a branch has done to its claims and records, and what stands in the way of merging it."""

from collections.abc import Iterator

from hitherto.core.call import Call
from hitherto.core.jobs.conflicts import name_conflicts
from hitherto.core.memory.cursors import next_cursor, resume
from hitherto.core.memory.model import State
from hitherto.core.memory.postings import document
from hitherto.core.memory.scope import branch_by_id, reading
from hitherto.features.branches.comparison import Comparison
from hitherto.features.claims.memories import LIFECYCLES
from hitherto.wire.base import check_id
from hitherto.wire.branches import AskDiff, Diff, Difference
from hitherto_sql.names import Kind


async def diff(call: Call, request: AskDiff) -> Diff:
    check_id("id", request.id)
    call.branch = request.id
    async with reading(call) as scope:
        scope, start = await resume(scope, request, request.cursor, 0)
        parent = scope.at(scope.revision, await branch_by_id(scope, scope.space, scope.branch.ancestors[0]))
        comparison = await Comparison.of(scope.unfiltered, parent.unfiltered)
        if not scope.caller.sees(parent.branch.audience):  # what it has done since the fork is its owner's affair
            comparison.clashes = []
        end = start + request.limit
        lists: dict[str, list[Difference]] = {"added": [], "changed": [], "removed": []}
        for name, difference in _differences(comparison):
            lists[name].append(difference)
        more = max(*map(len, lists.values()), len(comparison.clashes)) > end
        return Diff(
            **{name: entries[start:end] for name, entries in lists.items()},
            conflicts=await name_conflicts(scope, [clash.by_ids() for clash in comparison.clashes[start:end]]),
            next_cursor=next_cursor(scope, request, end) if more else None,
            complete=not more,
            revision=scope.revision,
        )


def _differences(comparison: Comparison) -> Iterator[tuple[str, Difference]]:
    def by_name(states: dict[int, State]) -> dict[tuple[str, int], State]:
        shown = (s for s in states.values() if s.kind in (Kind.CLAIM, Kind.RECORD))
        return {(s.name, s.kind): s for s in shown if comparison.branch.caller.sees(s.audience)}

    def lifecycle(state: State | None) -> str | None:
        return LIFECYCLES[state.lifecycle] if state and state.kind == Kind.CLAIM else None

    before, after = by_name(comparison.at_fork), by_name(comparison.own)
    for key in sorted(before.keys() | after.keys()):
        was, now = before.get(key), after.get(key)
        state = after.get(key) or before[key]
        if (
            was
            and now
            and (was.item_id, was.verdict, was.correction_id) == (now.item_id, now.verdict, now.correction_id)
        ):
            continue
        text, kind = document(comparison.items[state.item_id]), Kind(state.kind).wire_name
        difference = Difference(
            id=state.name, kind=kind, text=text, lifecycle=lifecycle(now), previous_lifecycle=lifecycle(was)
        )
        yield "changed" if was and now else "added" if now else "removed", difference
