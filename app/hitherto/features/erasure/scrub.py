"""Clearing erased rows from the disk, as the database's owner.

DELETE and VACUUM leave bytes behind in pages, indexes and the log. Rewriting a shard's files does not,
provided that no snapshot can still see the rows. Whoever scrubs a shard does so for all who wait for it.
"""

from uuid import UUID

import asyncpg

from hitherto.core.jobs.job import Job
from hitherto.core.queue import Upkeep
from hitherto.features.embedding.indexing import drop_indexes
from hitherto.features.erasure.telling import Told, tell_of_success
from hitherto.infra.bell import MAINTENANCE
from hitherto.infra.cluster import check_placement, has_stray_copies, unreached_logs
from hitherto.infra.database import Session
from hitherto.infra.logs import log
from hitherto.infra.nodes import STATISTICS, Node, visit_nodes
from hitherto.infra.schema import connect
from hitherto.settings import Settings
from hitherto.wire.errors import Code

SELECTOR_TABLE, NAMING_TABLES = 0, -1  # stand beside shards in `erasure.unscrubbed`
_OTHER_TABLES = {
    SELECTOR_TABLE: ["selector"],
    NAMING_TABLES: ["space", "tenant", "api_key", "erasure", "job", "webhook", "delivery"],
}
_RETRY_MS = 500
LOCK_TIMEOUT = "SET lock_timeout = '1s'"  # everything on the shard queues behind a wait for its lock


class Scrubbing(Upkeep, tag="scrub"):
    queue = MAINTENANCE
    erasure: UUID
    # Each node counts its own transactions. Once no snapshot there is as old as its one of `marks`, a rewrite of
    # `shard` serves all erasures before `horizon`.
    shard: int | None = None
    horizon: int = 0
    marks: dict[str, int] = {}
    to_tell: Told | None = None  # if the erasure succeeds only with this job


class HeldUpError(Exception):
    """Says what the work is waiting for."""


async def step(job: Job[Scrubbing]) -> None:
    erasure_id, note, finished = job.cursor.erasure, None, False
    async with connect(job.service.settings.require("maintenance_url"), code=Code.UNAVAILABLE) as owner:
        await owner.connection.execute(LOCK_TIMEOUT)
        try:
            if await owner.value("try_scrub_lock"):
                finished = await _advance(owner, job.cursor, job.service.settings)
            else:
                note = "waiting for another scrub"
        except HeldUpError as cause:
            note = cause.args[0]
        except asyncpg.LockNotAvailableError:
            note = "waiting for a transaction that is using the shard to end"
        except asyncpg.PostgresConnectionError as failure:
            raise Code.UNAVAILABLE.error("a server of the database is unavailable") from failure
        if not finished:
            await owner.fetch("note_erasure", id=erasure_id, note=note)
    async with job.step() as session:
        if finished:
            if job.cursor.to_tell is not None:
                await tell_of_success(session, job.service.hash_key, erasure_id, job.cursor.to_tell)
            job.finish()
        elif note:
            job.postpone(_RETRY_MS)


async def _advance(owner: Session, cursor: Scrubbing, settings: Settings) -> bool:
    """Do the next piece of the work. True if none is left."""
    if not (erasure := await owner.row("scrub_state", id=cursor.erasure)):
        return True
    async with visit_nodes(owner, settings.require("maintenance_url"), Code.UNAVAILABLE) as nodes:
        for node in nodes:
            await node.session.connection.execute(LOCK_TIMEOUT)
        if erasure["unscrubbed"]:
            await _scrub_shard(owner, nodes, cursor, erasure["unscrubbed"][0], erasure["erased_xid"])
        else:
            await _clear_logs(owner, nodes, settings)
    return False


async def _scrub_shard(owner: Session, nodes: list[Node], cursor: Scrubbing, shard: int, erased_xid: int) -> None:
    waiting = await owner.fetch("scrub_sharers", number=shard)
    # One that this server has not reached came with a restored backup, in which the rows had gone already.
    now = await owner.value("new_xid")
    erased_xid = erased_xid if erased_xid < now else 0
    horizon = await horizon_past(owner, erased_xid)
    tables = await _tables(owner, shard)
    holders = [(node, await node.holders(tables)) for node in nodes]
    # With no stray copy after they were listed, those are all that hold erased rows. A later move copies none.
    if await has_stray_copies(owner):
        cursor.marks = {}
        raise HeldUpError("waiting for Citus to end a move, and to drop the old copy")
    if cursor.shard != shard or cursor.marks.keys() != {node.name for node in nodes}:
        cursor.marks = {node.name: await node.finish_deleting(tables, erased_xid) for node in nodes}
        cursor.shard, cursor.horizon = shard, horizon
    for node, held in holders:
        await _outwait_mark(node, cursor.marks, catalogs=STATISTICS in held)
    await drop_indexes(owner, shard)
    for node, held in holders:
        await _rewrite(node.session, held)
    horizon, cursor.marks = min(horizon, cursor.horizon), {}
    await check_placement(owner, Code.UNAVAILABLE)
    sharers = [id for id, xid in waiting if xid < horizon or xid > now]
    await owner.fetch("mark_scrubbed", number=shard, ids=sharers)
    log.info("shard_scrubbed", shard=shard, erasures=len(sharers))


async def _outwait_mark(node: Node, marks: dict[str, int], *, catalogs: bool) -> None:
    # A cursor that was restored from a dump may be ahead of this server.
    marks[node.name] = min(marks[node.name], await node.session.value("new_xid"))
    try:
        await horizon_past(node.session, marks[node.name], catalogs=catalogs)
    except HeldUpError as cause:
        raise HeldUpError(node.locate(cause.args[0])) from None


async def horizon_past(owner: Session, xid: int, *, catalogs: bool = False) -> int:
    """The oldest transaction whose deleted rows are still kept, which has to be later than `xid`.

    Ask before a rewrite, which would silently keep every row that a snapshot can see.
    """
    holders = await owner.fetch("horizon_holders", catalogs=catalogs)
    if holder := next((row for row in holders if row["xid"] <= xid), None):
        raise HeldUpError(f"waiting for {holder['what']}, which can still see the erased rows")
    return int(min(row["xid"] for row in holders))


async def rewrite_shard(owner: Session, shard: int) -> None:
    """The caller holds the scrub lock."""
    await drop_indexes(owner, shard)
    await _rewrite(owner, await _tables(owner, shard))


async def _tables(owner: Session, shard: int) -> list[str]:
    return _OTHER_TABLES.get(shard) or await owner.column("shard_tables", number=shard)


async def _rewrite(server: Session, tables: list[str]) -> None:
    for table in tables:
        before = await server.column("table_files", table=table)
        for statement in await server.column("rewrite_statements", table=table):
            await server.connection.execute(statement)
        if set(before) & set(await server.column("table_files", table=table)):
            raise Code.INTERNAL.error("a table was not rewritten; the maintenance role must own the tables")
        if await server.value("may_see_files") and await server.value("files_with_bytes", paths=before):
            raise Code.INTERNAL.error("a file that held erased rows is still there after its table was rewritten")


async def log_obstacle(owner: Session, nodes: list[Node], settings: Settings) -> str | None:
    """Why erasures stop at `scrubbed`, if they do."""
    for node in nodes:
        if obstacle := await node.session.value("log_obstacle"):
            return node.locate(obstacle)
    return await unreached_logs(owner, settings)


async def _clear_logs(owner: Session, nodes: list[Node], settings: Settings) -> None:
    sharers = await owner.column("log_sharers")
    if obstacle := await log_obstacle(owner, nodes, settings):
        await owner.fetch("finish_scrubs", ids=sharers, level="scrubbed", note=f"the log was not cleared: {obstacle}")
        return
    for node in nodes:
        await _clear_log(node.session)
    await owner.fetch("finish_scrubs", ids=sharers, level="wal_cleared", note=None)


async def _clear_log(server: Session) -> None:
    last = await server.value("current_segment")
    if not await server.value("slot_behind", segment=last, only_idle=True):
        for _ in range(2):  # a checkpoint removes only the segments before the one that it starts in
            await server.fetch("switch_log")
            await server.fetch("checkpoint_now")
    if await server.value("segments_through", segment=last):
        slot = await server.value("slot_behind", segment=last, only_idle=False)
        raise HeldUpError(f"waiting for {'a replication slot' if slot else 'the server'} to let go of the old log")


async def add_shard_if_full(settings: Settings) -> None:
    """A scrub costs in proportion to its shard, so a full one takes no new spaces."""
    async with connect(settings.require("maintenance_url")) as owner, owner.connection.transaction():
        await owner.fetch("lock_migrations")
        if await owner.row("add_shard_if_full", items=settings.shard_items, spaces=settings.shard_spaces):
            await owner.fetch("create_partitions")
