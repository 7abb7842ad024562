"""Clearing erased rows from the disk, as the database's owner.

DELETE and VACUUM leave bytes behind in pages, indexes and the log. Rewriting a shard's files does not,
provided that no snapshot can still see the rows. Whoever scrubs a shard does so for all who wait for it.
"""

from uuid import UUID

import asyncpg

from hitherto.core.jobs.job import Job
from hitherto.core.queue import Upkeep
from hitherto.features.embedding.indexing import drop_indexes
from hitherto.infra.bell import MAINTENANCE
from hitherto.infra.cluster import check_placement, unreached_logs
from hitherto.infra.database import Session
from hitherto.infra.logs import log
from hitherto.infra.schema import connect
from hitherto.settings import Settings
from hitherto.wire.errors import Code

SELECTOR_TABLE, NAMING_TABLES = 0, -1  # stand beside shards in `erasure.unscrubbed`
_OTHER_TABLES = {SELECTOR_TABLE: ["selector"], NAMING_TABLES: ["space", "tenant", "api_key", "erasure", "job"]}
_RETRY_MS = 500
LOCK_TIMEOUT = "SET lock_timeout = '1s'"  # everything on the shard queues behind a wait for its lock


class Scrubbing(Upkeep, tag="scrub"):
    queue = MAINTENANCE
    erasure: UUID


class HeldUpError(Exception):
    """Says what the work is waiting for."""


async def step(job: Job[Scrubbing]) -> None:
    erasure_id, note, finished = job.cursor.erasure, None, False
    async with connect(job.service.settings.require("maintenance_url"), code=Code.UNAVAILABLE) as owner:
        await owner.connection.execute(LOCK_TIMEOUT)
        try:
            if await owner.value("try_scrub_lock"):
                finished = await _advance(owner, erasure_id)
            else:
                note = "waiting for another scrub"
        except HeldUpError as cause:
            note = cause.args[0]
        except asyncpg.LockNotAvailableError:
            note = "waiting for a transaction that is using the shard to end"
        if not finished:
            await owner.fetch("note_erasure", id=erasure_id, note=note)
    async with job.step():
        if finished:
            job.finish()
        elif note:
            job.postpone(_RETRY_MS)


async def _advance(owner: Session, erasure_id: UUID) -> bool:
    """Do the next piece of the work. True if none is left."""
    if not (erasure := await owner.row("scrub_state", id=erasure_id)):
        return True
    if erasure["unscrubbed"]:
        await _scrub_shard(owner, erasure["unscrubbed"][0], erasure["erased_xid"])
    else:
        await _clear_log(owner)
    return False


async def _scrub_shard(owner: Session, shard: int, erased_xid: int) -> None:
    sharers = await owner.column("scrub_sharers", number=shard, horizon=await horizon_past(owner, erased_xid))
    await rewrite_shard(owner, shard)
    await check_placement(owner, Code.UNAVAILABLE)
    await owner.fetch("mark_scrubbed", number=shard, ids=sharers)
    log.info("shard_scrubbed", shard=shard, erasures=len(sharers))


async def horizon_past(owner: Session, xid: int) -> int:
    """The oldest transaction whose deleted rows are still kept, which has to be later than `xid`.

    Ask before a rewrite, which would silently keep every row that a snapshot can see.
    """
    holders = await owner.fetch("horizon_holders")
    if holder := next((row for row in holders if row["xid"] <= xid), None):
        raise HeldUpError(f"waiting for {holder['what']}, which can still see the erased rows")
    return int(min(row["xid"] for row in holders))


async def rewrite_shard(owner: Session, shard: int) -> None:
    """The caller holds the scrub lock."""
    tables = _OTHER_TABLES.get(shard) or await owner.column("shard_tables", number=shard)
    await drop_indexes(owner, shard)
    for table in tables:
        before = await owner.column("table_files", table=table)
        for statement in await owner.column("rewrite_statements", table=table):
            await owner.connection.execute(statement)
        if set(before) & set(await owner.column("table_files", table=table)):
            raise Code.INTERNAL.error("a table was not rewritten; the maintenance role must own the tables")
        if await owner.value("may_see_files") and await owner.value("files_with_bytes", paths=before):
            raise Code.INTERNAL.error("a file that held erased rows is still there after its table was rewritten")


async def log_obstacle(owner: Session) -> str | None:
    """Why erasures stop at `scrubbed`, if they do."""
    return await unreached_logs(owner) or await owner.value("log_obstacle")


async def _clear_log(owner: Session) -> None:
    sharers = await owner.column("log_sharers")
    if obstacle := await log_obstacle(owner):
        await owner.fetch("finish_scrubs", ids=sharers, level="scrubbed", note=f"the log was not cleared: {obstacle}")
        return
    last = await owner.value("current_segment")
    if not await owner.value("slot_behind", segment=last, only_idle=True):
        for _ in range(2):  # a checkpoint removes only the segments before the one that it starts in
            await owner.fetch("switch_log")
            await owner.fetch("checkpoint_now")
    if await owner.value("segments_through", segment=last):
        slot = await owner.value("slot_behind", segment=last, only_idle=False)
        raise HeldUpError(f"waiting for {'a replication slot' if slot else 'the server'} to let go of the old log")
    await owner.fetch("finish_scrubs", ids=sharers, level="wal_cleared", note=None)


async def add_shard_if_full(settings: Settings) -> None:
    """A scrub costs in proportion to its shard, so a full one takes no new spaces."""
    async with connect(settings.require("maintenance_url")) as owner, owner.connection.transaction():
        await owner.fetch("lock_migrations")
        if await owner.row("add_shard_if_full", items=settings.shard_items, spaces=settings.shard_spaces):
            await owner.fetch("create_partitions")
