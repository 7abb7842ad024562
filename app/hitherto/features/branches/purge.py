"""Reclaiming what nothing can read any more: old versions on request or by retention, and closed branches."""

from hitherto.core.jobs.job import Job
from hitherto.core.memory.removal import delete_orphans
from hitherto.core.memory.scope import branch_by_id
from hitherto.core.memory.write import Write
from hitherto.features.branches.lineage import close
from hitherto.infra.database import Row
from hitherto.wire.base import Json
from hitherto.wire.branches import Purge

RECEIPT_LIFETIME_MS = 30 * 86_400_000  # a purge keeps younger receipts, so that retries still replay
_START = [0, 0, 0]


async def purge(write: Write, request: Purge) -> None:
    if request.before_revision > write.space.purged_revision:
        write.at_known(request.before_revision)
    await _raise_horizon(write, request.before_revision)
    await write.enqueue("purge", {"budget": request.budget, "horizon": request.before_revision, "after": _START})
    write.revises = False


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


async def _purge_batch(job: Job, write: Write) -> Json | None:
    """Look at one batch of closed states. Returns the result once there is no more to do."""
    cursor = job.cursor
    branch, known_to, item_id = cursor["after"]
    rows = await write.fetch(
        "closed_states", branch=max(branch, write.space.main_id), to=known_to, id=item_id, limit=write.batch_size
    )
    unseen = [row for row in rows if row["known_to"] <= cursor["horizon"] and not row["seen"]]
    allowed = len(unseen) if cursor.get("budget") is None else cursor["budget"] - job.done
    await _delete_states(write, unseen[:allowed])
    await write.save_space()
    job.done += len(unseen[:allowed])
    if len(unseen) > allowed:
        return {"reclaimed": job.done, "remaining": True}
    if rows:
        last = rows[-1]
        beyond = last["known_to"] > cursor["horizon"]  # and so is the rest of this branch
        cursor["after"] = (
            [last["branch_id"] + 1, 0, 0] if beyond else [last["branch_id"], last["known_to"], last["item_id"]]
        )
        return None
    receipts_before = min(write.space.purged_at, write.now - RECEIPT_LIFETIME_MS)
    logged = await write.value(
        "purge_log", before=write.space.purged_at, receipts_before=receipts_before, limit=write.batch_size
    )
    return None if logged else {"reclaimed": job.done, "remaining": False}


async def purge_step(job: Job) -> None:
    async with job.write() as write:
        write.revises = False
        if write.space.usage.exporting_until > write.now:
            return job.postpone(1000)
        if result := await _purge_batch(job, write):
            job.finish(result)


async def retention_step(job: Job) -> None:
    """Purges again and again, until the space's history_retention_ms changes."""
    async with job.write() as write:
        write.revises = False
        if write.space.usage.exporting_until > write.now:
            return job.postpone(1000)
        retention = write.config.history_retention_ms
        if retention is None or retention != job.cursor["retention"]:
            return job.finish()
        if "horizon" not in job.cursor:
            await _raise_horizon(write, await write.value("revision_at_time", time=write.now - retention) or 0)
            job.cursor |= {"horizon": write.space.purged_revision, "after": _START}
        if await _purge_batch(job, write):
            del job.cursor["horizon"]
            job.postpone(min(max(retention // 4, 1000), 3_600_000))


async def reclaim_step(job: Job) -> None:
    """Delete the rows of a closed branch that has no open descendant, and then try its parent."""
    async with job.write() as write:
        write.revises = False
        if write.space.usage.exporting_until > write.now:
            return job.postpone(1000)
        branch = await branch_by_id(write, write.space, job.cursor.get("branch") or write.branch.branch_id)
        if branch.status_at(write.now) == "expired":
            await close(write, branch, "discarded")
        elif branch.status == "open" or await write.row("open_descendant", id=branch.branch_id):
            job.finish()
        elif rows := await write.fetch("states_of_branch", id=branch.branch_id, limit=write.batch_size):
            await _delete_states(write, rows)
        elif not await write.value("clear_branch", id=branch.branch_id, limit=write.batch_size):
            job.cursor["branch"] = branch.ancestors[0]
        await write.save_space()
