"""Reclaiming what nothing can read any more: old versions on request or by retention, and closed branches."""

from hitherto.core.jobs.job import Job
from hitherto.core.memory.model import Branch
from hitherto.core.memory.removal import delete_orphans
from hitherto.core.memory.scope import branch_by_id
from hitherto.core.memory.write import Write
from hitherto.core.queue import JobCursor, Upkeep
from hitherto.infra.database import Row
from hitherto.wire.base import Json
from hitherto.wire.branches import Purge
from hitherto_sql.names import ChangeKind

RECEIPT_LIFETIME_MS = 30 * 86_400_000  # a purge keeps younger receipts, so that retries still replay
_START = (0, 0, 0)


class Purging(JobCursor, tag="purge"):
    horizon: int
    budget: int | None = None
    after: tuple[int, int, int] = _START  # a branch, a revision and an item


class Retaining(Upkeep, tag="retention"):
    retention: int
    horizon: int | None = None  # while a round is under way
    after: tuple[int, int, int] = _START


class Reclaiming(Upkeep, tag="reclaim"):
    branch: int | None = None  # once it has gone on from the job's branch to an ancestor


async def purge(write: Write, request: Purge) -> None:
    if request.before_revision > write.space.purged_revision:
        write.at_known(request.before_revision)
    await _raise_horizon(write, request.before_revision)
    await write.leave_to(Purging(request.before_revision, request.budget))


async def follow_up(write: Write) -> None:
    retention = write.config.history_retention_ms
    if retention and write.old_config and write.old_config.history_retention_ms != retention:
        await write.start_chore(Retaining(retention))


async def close(write: Write, branch: Branch, status: str) -> None:
    """Its children go on reading it, so its rows stay until the last of them has closed too."""
    await _mark_closed(write, branch, status)
    write.announce(ChangeKind.LINEAGE_CHANGED)
    await write.start_chore(Reclaiming(), branch_id=branch.branch_id)


async def _mark_closed(write: Write, branch: Branch, status: str) -> None:
    await write.fetch("close_branch", id=branch.branch_id, status=status)
    write.space.usage.branches -= 1


async def _raise_horizon(write: Write, revision: int) -> None:
    """Reads below it are refused from now on, before any row goes, so that none gets a wrong answer."""
    if revision > write.space.purged_revision:
        write.space.purged_revision = revision
        write.space.purged_at = await write.value("raise_horizon", horizon=revision)


async def _delete_states(write: Write, rows: list[Row]) -> None:
    if rows:
        keys = ({"id": row["item_id"], "branch": row["branch_id"], "to": row["known_to"]} for row in rows)
        await write.stream("delete_state", keys)
        await delete_orphans(write, (row[name] for row in rows for name in ("item_id", "correction_id")))


async def _purge_batch(job: Job[Purging] | Job[Retaining], write: Write, budget: int | None = None) -> Json | None:
    """Look at one batch of closed states. Returns the result once there is no more to do."""
    branch, known_to, item_id = job.cursor.after
    rows = await write.fetch(
        "closed_states", branch=max(branch, write.space.main_id), to=known_to, id=item_id, limit=write.batch_size
    )
    unseen = [row for row in rows if row["known_to"] <= job.cursor.horizon and not row["seen"]]
    allowed = len(unseen) if budget is None else budget - job.done
    await _delete_states(write, unseen[:allowed])
    job.done += len(unseen[:allowed])
    if len(unseen) > allowed:
        return {"reclaimed": job.done, "remaining": True}
    if rows:
        last = rows[-1]
        beyond = last["known_to"] > job.cursor.horizon  # and so is the rest of this branch
        reached = last["branch_id"], last["known_to"], last["item_id"]
        job.cursor.after = (last["branch_id"] + 1, 0, 0) if beyond else reached
        return None
    receipts_before = min(write.space.purged_at, write.now - RECEIPT_LIFETIME_MS)
    logged = await write.value(
        "purge_log", before=write.space.purged_at, receipts_before=receipts_before, limit=write.batch_size
    )
    return None if logged else {"reclaimed": job.done, "remaining": False}


async def purge_step(job: Job[Purging]) -> None:
    async with job.write() as write:
        if write.space.is_being_exported:
            return job.postpone(1000)
        if result := await _purge_batch(job, write, job.cursor.budget):
            job.finish(result)


async def retention_step(job: Job[Retaining]) -> None:
    """Purges again and again, until the space's history_retention_ms changes."""
    async with job.write() as write:
        if write.space.is_being_exported:
            return job.postpone(1000)
        retention = write.config.history_retention_ms
        if retention != job.cursor.retention:
            return job.finish()
        if job.cursor.horizon is None:
            await _raise_horizon(write, await write.value("revision_at_time", time=write.now - retention) or 0)
            job.cursor = Retaining(retention, write.space.purged_revision)
        if await _purge_batch(job, write):
            job.cursor.horizon = None
            job.postpone(min(max(retention // 4, 1000), 3_600_000))


async def reclaim_step(job: Job[Reclaiming]) -> None:
    """Delete the rows of a closed branch that has no open descendant, and then try its parent."""
    async with job.write() as write:
        if write.space.is_being_exported:
            return job.postpone(1000)
        branch = await branch_by_id(write, write.space, job.cursor.branch or write.branch.branch_id)
        if branch.status_at(write.now) == "expired":
            await _mark_closed(write, branch, "discarded")
        elif branch.status == "open" or await write.row("open_descendant", id=branch.branch_id):
            job.finish()
        elif rows := await write.fetch("states_of_branch", id=branch.branch_id, limit=write.batch_size):
            await _delete_states(write, rows)
        elif not await write.value("clear_branch", id=branch.branch_id, limit=write.batch_size):
            job.cursor.branch = branch.ancestors[0]
