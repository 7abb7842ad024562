"""The job of an erasure, a forget or an expiry. It takes one space at a time through these stages:

find → delete → staged → reconcile → verify → find again. It moves on only when a find has found nothing.
"""

from collections import Counter
from uuid import UUID

from hitherto.core.jobs.job import Job, SpaceGoneError
from hitherto.core.memory.scope import branch_by_id
from hitherto.core.memory.selectors import Matcher
from hitherto.core.memory.settle import settle
from hitherto.core.memory.write import Write, add_job
from hitherto.features.erasure import staged
from hitherto.features.erasure.deleting import Batch, doom, strip_reasons
from hitherto.features.erasure.finding import find, terms_of
from hitherto.infra.bell import MAINTENANCE
from hitherto.infra.database import Session
from hitherto.wire.codec import convert
from hitherto.wire.erasure import Selectors
from hitherto.wire.errors import Code
from hitherto_sql.names import Cause, ChangeKind

SELECTOR_TABLE, NAMING_TABLES = 0, -1  # stand beside shards in `erasure.unscrubbed`
_BRANCHES_A_STEP = 20


async def step(job: Job) -> None:
    cursor = job.cursor
    if not cursor["spaces"]:
        return await conclude(job, [SELECTOR_TABLE] if cursor.get("selects") else [])
    job.space_id = cursor["spaces"][0]
    try:
        async with job.write() as write:
            write.revises = False
            await _STAGES[cursor.get("stage", "begin")](job, write)
            if not write.revises:
                await write.save_space()
    except SpaceGoneError:  # its own deletion sees to all of it, but has to end first
        async with job.step() as session:
            if row := await session.row("space_by_id", id=job.space_id):
                await session.fetch("abandon_doomed", shard=row["shard"])
                job.postpone(200)
            else:
                _next_space(job)


def _next_space(job: Job) -> None:
    job.cursor |= {"spaces": job.cursor["spaces"][1:], "stage": "begin"}


def _go_to(job: Job, stage: str) -> None:
    job.cursor |= {"stage": stage, "position": [0, 0]}


def count(job: Job, counts: Counter[str]) -> None:
    job.cursor["counts"] = dict(Counter(job.cursor.get("counts", {})) + counts)


async def _matcher(job: Job, write: Write) -> Matcher:
    bodies = await write.column("selectors_of", id=UUID(job.cursor["erasure"])) if job.cursor.get("selects") else []
    return Matcher(*(convert(body, Selectors) for body in bodies))


async def _begin(job: Job, write: Write) -> None:
    job.cursor |= {
        "shards": sorted({*job.cursor.get("shards", ()), write.space.shard}),
        "pass": 1,
        "found": 0,
        "at": None,
    }
    if terms := terms_of(write, await _matcher(job, write)):
        await write.fetch("record_terms", terms=terms, space_uid=write.space.uid, until=write.created_at)
    if job.cursor.get("ledger"):
        await write.fetch("restore_tombstones", space_uids=[write.space.uid])
        write.space.usage.has_tombstones = True
    _go_to(job, "find")
    await _find(job, write)


async def _find(job: Job, write: Write) -> None:
    cursor = job.cursor
    found = await find(write, cursor, await _matcher(job, write), cursor["position"])
    job.total += await doom(write, found.items, Cause.SELECTED) + await doom(write, found.listed, Cause.LISTED)
    count(job, await strip_reasons(write, found.reasons))
    cursor["found"] += len(found.items) + len(found.listed) + len(found.reasons)
    if found.position:
        cursor["position"] = found.position
    elif cursor["found"] or cursor["pass"] == 1:
        cursor |= {"pass": cursor["pass"] + 1, "found": 0}
        _go_to(job, "delete")
    else:
        _next_space(job)


async def _delete(job: Job, write: Write) -> None:
    cursor = job.cursor
    if not (rows := await write.fetch("waiting_doomed", limit=write.batch_size)):
        _go_to(job, "staged")
        return await _prune_staged(job, write)
    cursor["at"] = cursor["at"] or write.revision
    causes = {row["item_id"]: row["cause"] for row in rows}
    batch = Batch(
        write,
        causes,
        cascades=bool(cursor.get("cascades")),
        follows=not cursor.get("cascades"),
        unsettled_at=cursor["at"],
    )
    if await batch.run():
        job.done += len(rows)
    job.total += batch.added
    count(job, batch.counts)
    write.announce(ChangeKind.CONTEXT_INVALIDATED)
    write.revises = True


async def _prune_staged(job: Job, write: Write) -> None:
    everything_before = job.job_id if job.cursor.get("all_until") else 0
    pruned = await staged.prune(write, await _matcher(job, write), job.cursor["position"], everything_before)
    count(job, Counter(staged_lines=pruned.lines))
    job.cursor["found"] += pruned.lines  # so that there is another pass, over lines that these refer to
    if await doom(write, pruned.stored, Cause.FOLLOWS):
        _go_to(job, "delete")
    elif pruned.position:
        job.cursor["position"] = pruned.position
    else:
        _go_to(job, "reconcile")


async def _reconcile(job: Job, write: Write) -> None:
    """Every open branch needs this, as none sees what its parent does after the fork."""
    cursor = job.cursor
    branch_id, after = cursor["position"]
    if not branch_id:
        branch_id, after = write.space.main_id, -(2**63)
    for _ in range(_BRANCHES_A_STEP):
        slots = await write.column("unsettled_after", at=cursor["at"], after=after, limit=write.batch_size)
        if slots:
            on_branch = Write(
                write, write.call, write.space, await branch_by_id(write, write.space, branch_id), job.operation_id
            )
            await settle(on_branch, [], slots=slots)
            if on_branch.wrote_states:
                await on_branch.commit_revision()
                job.revision, job.revised_at = on_branch.revision, on_branch.created_at
            if len(slots) == write.batch_size:
                after = slots[-1]
                break
        any_slots = bool(slots) or after > -(2**63)
        if not (branch_id := any_slots and await write.value("next_open_branch", after=branch_id)):
            # Forks from before this revision will reconcile these slots for themselves.
            await write.fetch("date_unsettled", at=cursor["at"], until=write.space.revision)
            cursor["at"] = None
            return _go_to(job, "verify")
        after = -(2**63)
    cursor["position"] = [branch_id, after]


async def _verify(job: Job, write: Write) -> None:
    """Looks for the rows again, in a later transaction than the one that deleted them."""
    rows = await write.fetch("verify_doomed", limit=write.batch_size)
    if any(row["left_over"] for row in rows):
        raise Code.INTERNAL.error("rows of an erased item are still there, so the erasure cannot be verified")
    if len(rows) < write.batch_size:
        _go_to(job, "find")


_STAGES = {
    "begin": _begin,
    "find": _find,
    "delete": _delete,
    "staged": _prune_staged,
    "reconcile": _reconcile,
    "verify": _verify,
}


async def conclude(job: Job, other_tables: list[int]) -> None:
    """The rows are gone. Drop the selectors, and leave the bytes to a scrub."""
    async with job.step() as session:
        await _record_erased(job, session, other_tables)
    job.service.bell.ring(MAINTENANCE)


async def _record_erased(job: Job, session: Session, other_tables: list[int]) -> None:
    cursor = job.cursor
    erasure_id, counts = UUID(cursor["erasure"]), cursor.get("counts", {})
    waits = await session.value("waits_for_scrub", id=erasure_id)
    delay = 0 if waits else job.service.settings.scrub_delay_ms
    scrub_id = await add_job(session, "scrub", {"erasure": cursor["erasure"]}, queue=MAINTENANCE, delay=delay)
    unscrubbed = [*cursor.get("shards", ()), *other_tables]
    await session.fetch("conclude_erasure", id=erasure_id, counts=counts, scrub_id=scrub_id, unscrubbed=unscrubbed)
    job.cursor = {"erasure": cursor["erasure"]}
    job.finish({"counts": counts})
