"""Merge and revert. Each is one transaction under the space's lock, so a reader sees all of it or none.

A write to the branch either commits before that transaction, and is merged, or finds the branch closed.
"""

from collections.abc import Mapping
from itertools import chain

from msgspec.structs import replace

from hitherto.core.call import Call
from hitherto.core.jobs.job import Job
from hitherto.core.jobs.receipts import write_once
from hitherto.core.memory.model import State
from hitherto.core.memory.scope import branch_by_id, require_open
from hitherto.core.memory.settle import settle
from hitherto.core.memory.write import Write
from hitherto.core.queue import JobCursor
from hitherto.features.branches.comparison import MAX_CHANGES, Change, Clash, Comparison, changes_between, check_size
from hitherto.features.branches.lineage import own_branch, parent_of_named, require_unchanged, view_of
from hitherto.features.branches.purge import close
from hitherto.features.claims.writing import draft_correction
from hitherto.wire.branches import Merge, Revert, Strategy
from hitherto.wire.errors import Code, HithertoError
from hitherto.wire.receipts import Receipt
from hitherto_sql.names import ChangeKind, Lifecycle

_LISTED_CONFLICTS = 100
_SETTLED_BY = {"fail_on_conflict": (), "reconcile": ("slot",), "branch_wins": ("slot", "record", "id", "correction")}


class Merging(JobCursor, tag="merge"):
    filtered = False
    source: int
    strategy: Strategy
    expected: int | None
    shown: int | None = None


class Reverting(JobCursor, tag="revert"):
    filtered = False
    branch: int
    revision: int
    expected: int | None


async def merge(call: Call, request: Merge) -> Receipt:
    async def enqueue(write: Write, request: Merge) -> None:
        branch = await own_branch(write, request)
        _require_open_parent(write)
        cursor = Merging(branch.branch_id, request.strategy, request.expected_revision, request.shown_revision)
        await write.leave_to(cursor)

    return await write_once(call, request, enqueue, parent_of_named, needs_open=False)


def _require_open_parent(write: Write) -> None:
    if write.branch.status_at(write.now) != "open":
        raise Code.BRANCH_CLOSED.error("the branch's parent is closed, so there is nothing to merge it into")
    write.caller.require_sight(write.branch.audience, "the parent")


async def _require_no_new_clash(write: Write, comparison: Comparison, shown: int | None) -> None:
    """A strategy must not settle a conflict that the parent has caused since the diff was read."""
    if shown is None or not comparison.clashes:
        return

    def sides(clashes: list[Clash]) -> set[object]:
        theirs = {(c.item_id, state.item_id, state.correction_id) for c in clashes for state in c.theirs}
        return {*theirs, *((clash.kind, clash.item_id) for clash in clashes)}

    then = await Comparison.of(write.at(shown, comparison.branch.branch), write.at(shown))
    if not sides(comparison.clashes) <= sides(then.clashes):
        raise Code.REVISION_CONFLICT.at("shown_revision", "a conflict has arisen since; read the diff again")


async def merge_step(job: Job[Merging]) -> None:
    async with job.write() as write:
        write.expect_revision(job.cursor.expected)
        source = await branch_by_id(write, write.space, job.cursor.source)
        require_open(source, write.now)
        _require_open_parent(write)
        await require_unchanged(write, source, job.cursor.shown)
        comparison = await Comparison.of(write.at(write.revision, source), write)
        await _require_no_new_clash(write, comparison, job.cursor.shown)
        if open_ := [clash for clash in comparison.clashes if clash.kind not in _SETTLED_BY[job.cursor.strategy]]:
            raise _conflict(open_)
        edits = _edits(write, comparison.changes, comparison.in_parent)
        if job.cursor.strategy == "branch_wins":
            edits |= await _overrule(write, comparison)
        await settle(write, list(edits.values()), authors=_authors(comparison))
        await close(write, source, "merged")
        write.events["branch.merged"] = {"merged_branch": source.name}
        job.done = len(edits)
        job.finish({"changes": len(comparison.changes), "settled_conflicts": len(comparison.clashes)})


def _conflict(clashes: list[Clash]) -> HithertoError:
    kinds = {clash.kind for clash in clashes}
    if "reverted" in kinds:
        advice = "one side builds on something that the other has reverted, which no strategy settles"
    else:
        advice = f"choose the strategy {'reconcile or ' if kinds == {'slot'} else ''}branch_wins, or discard the branch"
    details = {"clashes": [clash.by_ids() for clash in clashes[:_LISTED_CONFLICTS]], "conflicts_total": len(clashes)}
    return Code.MERGE_CONFLICT.error(f"the branch conflicts with its parent, and nothing changed; {advice}", **details)


def _edits(write: Write, changes: Mapping[int, Change], present: Mapping[int, State]) -> dict[int, State]:
    edits = {}
    for item_id, (was, now) in changes.items():
        here = present.get(item_id)
        if here and now:
            edits[item_id] = replace(
                here, correction_id=now.correction_id if was or now.correction_id else here.correction_id
            )
        elif now:
            edits[item_id] = replace(now, recorded_from=write.created_at)
        elif here:
            edits[item_id] = replace(here, lifecycle=Lifecycle.ABSENT)
    return edits


def _authors(comparison: Comparison) -> dict[int, str]:
    """Who stored each item or correction on the branch. What a revert or a strategy does is the merger's doing."""
    branch, authors = comparison.branch.branch, dict[int, str]()
    for item_id, (was, now) in comparison.changes.items():
        if now and not was and item_id not in comparison.in_parent:
            authors |= {item_id: comparison.items[item_id].owner} if now.origin_id >= branch.branch_id else {}
        elif now and now.correction_id and comparison.items[now.correction_id].revision > branch.created_revision:
            authors[item_id] = comparison.items[now.correction_id].owner
    overruled = {clash.item_id for clash in comparison.clashes if clash.kind == "correction"}
    return {item_id: author for item_id, author in authors.items() if item_id not in overruled}


async def _overrule(write: Write, comparison: Comparison) -> dict[int, State]:
    """Displace what holds an id that the branch uses, and retract the parent's rivals and what rested on those."""
    displaced = [
        s for c in comparison.clashes if c.kind != "slot" for s in c.theirs if s.item_id not in comparison.changes
    ]
    rivals = [s for c in comparison.clashes for s in c.theirs if s.item_id in comparison.rival_writes]
    unfounded = await comparison.resting_on([state.item_id for state in displaced])
    edits, corrections = {state.item_id: replace(state, lifecycle=Lifecycle.ABSENT) for state in displaced}, []
    for theirs in chain(rivals, *unfounded.values()):
        if theirs.item_id not in edits and theirs.item_id not in comparison.changes:
            body = {"lifecycle": "retracted", "reason": "a merge with the strategy branch_wins overruled it"}
            corrections.append(draft_correction(write, theirs, body))
            edits[theirs.item_id] = replace(theirs, correction_id=corrections[-1].item_id)
    await write.insert_items(corrections)
    return edits


async def revert(write: Write, request: Revert) -> None:
    write.expect_revision(request.expected_revision)
    if write.branch.ancestors:
        write.caller.require_change(write.branch, "branch")
    else:
        write.caller.require("admin", "revert main")
    target = await view_of(write, request.checkpoint, request.revision)
    await write.leave_to(Reverting(target.branch.branch_id, target.revision, request.expected_revision))


async def revert_step(job: Job[Reverting]) -> None:
    async with job.write() as write:
        cursor = job.cursor
        write.expect_revision(cursor.expected)
        require_open(write.branch, write.now)
        if not await write.row("checkpoint_at", id=cursor.branch, at=cursor.revision):
            write.at_known(cursor.revision)  # a purge may have come between
        target = write.at(cursor.revision, await branch_by_id(write, write.space, cursor.branch))
        then = dict(zip(target.branches, target.caps, strict=True))
        since = [then.get(branch_id, 0) for branch_id in write.branches]
        ids = await write.column("items_changed_since", since=since, limit=MAX_CHANGES + 1)
        check_size(len(ids), "a revert")
        present = await write.states(ids)
        edits = _edits(write, changes_between(present, await target.states(ids)), present)
        await settle(write, list(edits.values()))
        write.announce(ChangeKind.LINEAGE_CHANGED)
        write.announce(ChangeKind.CONTEXT_INVALIDATED)
        job.done = len(edits)
        job.finish({"changes": len(edits)})
