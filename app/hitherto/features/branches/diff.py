"""What a branch has done to its claims and records, and what stands in the way of merging it.

A page compares one window of the branch's own states, so it costs the same in a branch of any size.
"""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from hitherto.core.call import Call
from hitherto.core.jobs.conflicts import name_conflicts
from hitherto.core.memory.cursors import next_cursor, resume
from hitherto.core.memory.model import State
from hitherto.core.memory.postings import document
from hitherto.core.memory.scope import Scope, branch_by_id, reading
from hitherto.features.branches.comparison import Comparison
from hitherto.features.branches.lineage import children_of
from hitherto.features.claims.memories import LIFECYCLES
from hitherto.wire.base import check_id
from hitherto.wire.branches import AskDiff, Diff, Difference
from hitherto.wire.codec import convert
from hitherto.wire.errors import Code
from hitherto_sql.names import WITH_STATES, Kind

_SHOWN = frozenset({Kind.CLAIM, Kind.RECORD})
# The other kinds can only conflict. They are walked side by side with these, so that they make no empty pages.
_WALKS = (_SHOWN, WITH_STATES - _SHOWN)
_WINDOW_PAGES, _LEAST_WINDOW = 4, 64  # enough states to fill all three lists, as a changed record has two


class _Position(Struct, array_like=True):
    """`starts` has, for each walk, the item whose name begins the window: 0 at first, and None once it has ended.

    Not the name itself, which a caller could read in the cursor although it is private to another.
    """

    starts: list[int | None]
    size: int = 0  # of the window, once a page has been taken from it
    skip: int = 0  # entries of each list that earlier pages took


async def diff(call: Call, request: AskDiff) -> Diff:
    check_id("id", request.id)
    call.branch = request.id
    async with reading(call) as scope:
        scope, position = await resume(scope, request, request.cursor, [[0] * len(_WALKS)])
        here = _read_position(position)
        here.size = here.size or max(_WINDOW_PAGES * request.limit, _LEAST_WINDOW)
        written, beyond = await _window(scope.unfiltered, here)
        parent = scope.at(scope.revision, await branch_by_id(scope, scope.space, scope.branch.ancestors[0]))
        comparison = await Comparison.of(scope.unfiltered, parent.unfiltered, written)
        if not scope.caller.sees(parent.branch.audience):  # what it has done since the fork is its owner's affair
            comparison.clashes = []
        start, end = here.skip, here.skip + request.limit
        lists: dict[str, list[Difference]] = {"added": [], "changed": [], "removed": []}
        for name, difference in _differences(comparison):
            lists[name].append(difference)
        more_here = max(*map(len, lists.values()), len(comparison.clashes)) > end
        following = replace(here, skip=end) if more_here else _Position(beyond) if any(beyond) else None
        return Diff(
            **{name: entries[start:end] for name, entries in lists.items()},
            conflicts=await name_conflicts(scope, [clash.by_ids() for clash in comparison.clashes[start:end]]),
            next_cursor=next_cursor(scope, request, following) if following else None,
            complete=not following,
            revision=scope.revision,
            children=await children_of(scope, scope.branch),
        )


def _read_position(position: object) -> _Position:
    if not isinstance(position, list):
        raise Code.CURSOR_STALE.at("cursor", "is from an earlier release; read the diff from its start")
    found: _Position = convert(position, _Position)
    return found


async def _window(scope: Scope, here: _Position) -> tuple[list[State], list[int | None]]:
    """Its states, and the starts of the next. It is cut between names, so a record is in it with all its versions."""
    states, beyond = list[State](), list[int | None]()
    names = {item_id: item.name for item_id, item in (await scope.items(here.starts)).items()}
    for kinds, start in zip(_WALKS, here.starts, strict=True):
        if start and not names.get(start):
            raise Code.CURSOR_STALE.at("cursor", "stood at an item that is gone; read the diff from its start")
        cut = None
        if start is not None:
            walk = scope.bind(kinds=sorted(kinds), first=names.get(start, ""))
            cut = await walk.row("own_state_after", size=here.size)
            states += map(State.from_row, await walk.fetch("own_states_between", beyond=cut and cut["name"]))
        beyond.append(cut["item_id"] if cut else None)
    return states, beyond


def _differences(comparison: Comparison) -> Iterator[tuple[str, Difference]]:
    def by_name(states: dict[int, State]) -> dict[tuple[str, int], State]:
        shown = (s for s in states.values() if s.kind in _SHOWN)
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
