"""Deleting whole spaces and tenants. They have lost their names already, so nothing else can reach them."""

from collections import Counter
from typing import Any

from hitherto.core.caller import SYSTEM
from hitherto.core.jobs.job import Job
from hitherto.core.memory.model import Space
from hitherto.core.memory.scope import in_space
from hitherto.features.erasure.deleting import COUNTED
from hitherto.features.erasure.job import conclude
from hitherto.features.erasure.plan import Deleting
from hitherto.features.erasure.scrub import NAMING_TABLES, SELECTOR_TABLE
from hitherto.infra.database import Session
from hitherto.wire.errors import Code
from hitherto_sql.names import Kind


async def step(job: Job[Deleting]) -> None:
    cursor = job.cursor
    if not cursor.spaces and not cursor.tenant:
        return await conclude(job, [SELECTOR_TABLE, NAMING_TABLES])
    # No lock on the space: one of its jobs may hold its own row while it waits for that.
    async with job.step() as session:
        if not cursor.spaces:
            await session.fetch("clear_tenant", caller=SYSTEM)
            for query in ("clear_usage_days", "clear_request_counts", "clear_deliveries_of_tenant"):
                await session.fetch(query)
            cursor.tenant = False
        elif not (row := await session.row("space_by_id", id=cursor.spaces[0])):
            del cursor.spaces[0]
        else:
            space = Space.from_row(row)
            cursor.shards = sorted({*cursor.shards, *space.shards})
            job.total = max(job.total, space.usage.items)
            cursor.count(await delete_some(job, in_space(session, space)))


async def delete_some(job: Job[Any], session: Session) -> Counter[str]:
    """One batch of the space's rows. The space's own row goes last, once nothing else of it can be found."""
    limit = job.service.settings.batch_size
    if rows := await session.fetch("first_items", limit=limit):
        ids = [row["item_id"] for row in rows]
        await session.stream("delete_postings", ({"id": item_id} for item_id in ids))
        await session.fetch("delete_items", ids=ids, keep_states=[])
        job.done += len(ids)
        return Counter(COUNTED[Kind(row["kind"])] for row in rows if row["kind"] in COUNTED)
    if await session.value("clear_space_jobs", limit=limit) or await session.value("clear_space", limit=limit):
        return Counter()
    if await session.value("space_left_over"):
        raise Code.INTERNAL.error("rows of the space are still there, so its deletion cannot be verified")
    await session.fetch("clear_deliveries_of_space")
    await session.fetch("delete_space")
    return Counter(spaces=1)
