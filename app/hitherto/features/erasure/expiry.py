"""Evidence that has passed its `expires_at` or the space's `retention_ms` is forgotten."""

from collections.abc import Sequence

from hitherto.core.caller import SYSTEM
from hitherto.core.jobs.job import Job
from hitherto.core.memory.model import Item
from hitherto.core.memory.write import Write
from hitherto.core.queue import Upkeep
from hitherto.features.erasure.plan import Erasing
from hitherto.features.erasure.requests import start
from hitherto_sql.names import Kind

_EXPORT_PATIENCE_MS = 3_600_000
_PAUSE_MS = 1000  # so that steady expiry makes one erasure a second, not one an item


class Expiring(Upkeep, tag="expire"):
    at: int | None  # if the space's `expire_at` is another time, an earlier job has taken over


async def follow_up(write: Write) -> None:
    await track(write, [draft.item for draft in write.stored])
    if write.old_config and write.config.retention_ms not in (None, write.old_config.retention_ms):
        await _schedule(write, write.now)


async def track(write: Write, items: Sequence[Item]) -> None:
    evidence = [item for item in items if item.kind == Kind.EVIDENCE]
    times = {item.item_id: item.body["expires_at"] for item in evidence if "expires_at" in item.body}
    if times:
        await write.fetch("insert_expiries", ids=list(times), times=list(times.values()))
        await _schedule(write, min(times.values()))
    if evidence and write.config.retention_ms:
        await _schedule(write, evidence[0].created_at + write.config.retention_ms)


async def _schedule(write: Write, due: int) -> None:
    usage = write.space.usage
    if usage.expire_at is None or due < usage.expire_at:
        usage.expire_at = due
        await write.start_chore(Expiring(due), delay=max(due - write.now, 0))


async def step(job: Job[Expiring]) -> None:
    async with job.write() as write:
        usage, retention, limit = write.space.usage, write.config.retention_ms, write.batch_size * 10
        if usage.expire_at != job.cursor.at:
            return job.finish()
        if write.space.is_being_exported and write.now < (usage.expire_at or 0) + _EXPORT_PATIENCE_MS:
            return job.postpone(_PAUSE_MS)  # the archive keeps the dates, so a restore lets the same evidence expire
        ids = await write.column("take_expired", now=write.now, limit=limit)
        coming = [await write.value("next_expiry")]
        if retention:
            oldest = await write.fetch(
                "oldest_evidence", after=max(usage.retained_after, write.space.main_id), limit=limit + 1
            )
            old = [row["item_id"] for row in oldest[:limit] if row["created_at"] + retention <= write.now]
            ids, usage.retained_after = ids + old, max([usage.retained_after, *old])
            coming += [row["created_at"] + retention for row in oldest[len(old) :][:1]]
        if ids := await write.column("existing_items", ids=ids):
            await start(
                write, "expiry", SYSTEM, Erasing(spaces=[write.space.space_id], ids=ids, cascades=True), scrub=False
            )
        usage.expire_at = job.cursor.at = min((time for time in coming if time is not None), default=None)
        if usage.expire_at is None:
            job.finish()
        else:
            job.postpone(max(usage.expire_at - write.now, _PAUSE_MS))
