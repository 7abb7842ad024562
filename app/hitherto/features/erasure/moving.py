"""Moving a space that has outgrown a shared shard to one of its own, while it is read and written.

mirror → copy → switch → unmirror → clear → rewrite

Triggers repeat the space's writes in the new shard while its rows are copied. From the switch on, the old copy is
stale, and is removed as an erasure would remove it. A move that is called off goes straight to `unmirror`, and removes
the new copy instead. An erasure scrubs both shards, and reports no level while the stale copy has rows.

The owner commits its work before the job saves its cursor, so every step may be done twice.
"""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Literal

import asyncpg

from hitherto.core.caller import SYSTEM
from hitherto.core.jobs.job import Job
from hitherto.core.queue import Upkeep
from hitherto.features.embedding.indexing import drop_indexes
from hitherto.features.erasure.scrub import LOCK_TIMEOUT, HeldUpError, horizon_past, rewrite_shard
from hitherto.infra.bell import MAINTENANCE
from hitherto.infra.database import Session
from hitherto.infra.logs import log
from hitherto.infra.schema import connect
from hitherto.settings import Settings
from hitherto.wire.codec import encode
from hitherto.wire.errors import Code

Stage = Literal["mirror", "copy", "switch", "unmirror", "clear", "rewrite"]

_BATCH_PAGES = 8  # a write to the space waits for one batch
_STEP_SECONDS = 0.5
_RETRY_MS = 500
# Neighbours queue behind a wait for a table. Behind a wait for the space's row are only writers who would wait anyway.
_TABLE_TIMEOUT, _SPACE_TIMEOUT = "SET lock_timeout = '250ms'", "SET lock_timeout = '30s'"
# The commit that saves the cursor flushes all before it.
_LAZY_COMMIT = "SET synchronous_commit = off"


class Moving(Upkeep, tag="move"):
    queue = MAINTENANCE
    target: int  # the new shard, whose row says which space moves and from where
    stage: Stage = "mirror"
    xid: int | None = None  # the stage waits for the transactions up to this one
    # Where the copy or the clearing is.
    tables_done: list[str] = []
    page: int = 0
    pages: int | None = None  # that the table had at first; what is written later needs no copying or clearing
    again: bool = False  # the first pass over the table missed rows

    def go_to(self, stage: Stage) -> None:
        self.stage, self.xid, self.tables_done = stage, None, []
        self.rewind()

    def rewind(self, *, again: bool = False) -> None:
        self.page, self.pages, self.again = 0, None, again


class _CalledOffError(Exception):
    """The space is being deleted, or a migration has dropped the mirror."""


async def move_if_outgrown(settings: Settings) -> None:
    """Start a move if a space needs one, and none is under way."""
    if settings.shard_moves == "off":
        return
    async with connect(settings.require("maintenance_url")) as owner, owner.connection.transaction():
        await owner.fetch("lock_migrations")
        if await owner.row("start_move", items=settings.shard_items, caller=encode(SYSTEM).decode()):
            await owner.fetch("create_partitions")


async def step(job: Job[Moving]) -> None:
    cursor, held_up = job.cursor, False
    async with connect(job.service.settings.require("maintenance_url"), code=Code.UNAVAILABLE) as owner:
        await owner.connection.execute(_TABLE_TIMEOUT)
        if move := await owner.row("move_state", target=cursor.target):
            if move["stale"] and cursor.stage in ("mirror", "copy", "switch"):
                cursor.go_to("unmirror")
            try:
                await _STAGES[cursor.stage](owner.bind(target=cursor.target, **move), cursor)
            except _CalledOffError:
                await owner.fetch("call_off_move", target=cursor.target)
            except (HeldUpError, asyncpg.LockNotAvailableError, asyncpg.DeadlockDetectedError):
                held_up = True
    async with job.step():
        if not move:
            job.finish()
        elif held_up:
            job.postpone(_RETRY_MS)


@asynccontextmanager
async def _holding_space(owner: Session) -> AsyncIterator[None]:
    """A transaction during which the move is still on, and nobody writes to the space."""
    async with owner.connection.transaction():
        await owner.connection.execute(_SPACE_TIMEOUT)
        if not (await owner.row("hold_move") and await owner.row("hold_moving_space")):
            raise _CalledOffError
        await owner.connection.execute(_TABLE_TIMEOUT)
        yield


async def _exclude_scrubs(owner: Session) -> None:
    """And index builds, until the step ends."""
    if not await owner.value("try_scrub_lock"):
        raise HeldUpError("waiting for a scrub")


async def _outwait_earlier_transactions(owner: Session, cursor: Moving) -> None:
    # A cursor that was restored from a dump may be ahead of this server.
    now = await owner.value("new_xid")
    cursor.xid = min(cursor.xid or now, now)
    await horizon_past(owner, cursor.xid)


async def _mirror(owner: Session, cursor: Moving) -> None:
    if unmovable := await owner.column("unmovable_tables"):
        raise Code.INTERNAL.error(f"the rows of {unmovable[0]} have no key or no space, so no space can move")
    async with _holding_space(owner):  # from here on erasures know of the new shard, which is still empty
        await owner.fetch("note_other_shard")
    for statements in await owner.column("mirror_statements"):
        async with _holding_space(owner):
            await owner.connection.execute(statements)
    cursor.go_to("copy")


async def _copy(owner: Session, cursor: Moving) -> None:
    async def copy_batch(statement: str, first: int, end: int) -> None:
        async with _holding_space(owner):
            await owner.connection.execute(statement, first, end)

    if await _walk(owner, cursor, "copy_statements", copy_batch):
        cursor.go_to("switch")


async def _switch(owner: Session, cursor: Moving) -> None:
    # A graph is found by its name, so one left in the old shard would pass for the new shard's.
    await _exclude_scrubs(owner)
    await owner.connection.execute(LOCK_TIMEOUT)
    await drop_indexes(owner, owner.bound["source"], owner.bound["space_id"])
    async with _holding_space(owner):
        for statement in await owner.column("enable_trigger_statements"):
            await owner.connection.execute(statement)
        await owner.fetch("switch_shard")
    log.info("space_switched", space=owner.bound["space_id"], shard=cursor.target)
    cursor.go_to("unmirror")


async def _unmirror(owner: Session, cursor: Moving) -> None:
    """The mirror stays for as long as it may have to refuse a writer that read the space before the switch."""
    await _outwait_earlier_transactions(owner, cursor)
    for statement in await owner.column("unmirror_statements"):
        await owner.connection.execute(statement)
    cursor.go_to("clear")


async def _clear(owner: Session, cursor: Moving) -> None:
    if await _walk(owner, cursor, "clear_statements", owner.connection.execute):
        await owner.fetch("mark_cleared")
        cursor.go_to("rewrite")


async def _rewrite(owner: Session, cursor: Moving) -> None:
    await _outwait_earlier_transactions(owner, cursor)
    await _exclude_scrubs(owner)
    await owner.connection.execute(LOCK_TIMEOUT)
    await rewrite_shard(owner, owner.bound["stale"])
    await owner.connection.execute(_SPACE_TIMEOUT)
    await owner.fetch("end_move")
    log.info("move_ended", space=owner.bound["space_id"], called_off=owner.bound["stale"] == cursor.target)


async def _walk(
    owner: Session, cursor: Moving, query: str, run_batch: Callable[[str, int, int], Awaitable[object]]
) -> bool:
    """Go on through the pages of each table. True once all tables are done.

    Pages serve for any table, and keep content out of the cursor. But a scrub moves rows between them, so a table is
    checked at its end. A second pass keeps scrubs out and is one step, or frequent scrubs could undo every pass.
    """
    if not (table := await owner.value("next_table_to_move", done=cursor.tables_done)):
        return True
    if cursor.again:
        await _exclude_scrubs(owner)
    await owner.connection.execute(_LAZY_COMMIT)
    [statements] = await owner.fetch(query, table=table)
    pages = cursor.pages = cursor.pages or statements["pages"]
    from_the_start, deadline = cursor.page == 0, time.monotonic() + _STEP_SECONDS
    while cursor.page < pages:
        if time.monotonic() > deadline and not cursor.again:
            return False
        await run_batch(statements["batch"], cursor.page, cursor.page + _BATCH_PAGES)
        cursor.page += _BATCH_PAGES
    if await owner.connection.fetchval(statements["is_done"]):
        await owner.connection.execute(statements["vacuum"])
        cursor.tables_done.append(table)
        cursor.rewind()
    elif cursor.again and from_the_start:
        raise Code.INTERNAL.error(f"a whole pass over {table} left its rows wrong, so the move cannot go on")
    else:
        cursor.rewind(again=True)
    return False


_STAGES = {
    "mirror": _mirror,
    "copy": _copy,
    "switch": _switch,
    "unmirror": _unmirror,
    "clear": _clear,
    "rewrite": _rewrite,
}
