"""Evidence that has passed its `expires_at` or the space's `retention_ms` is forgotten."""

from hitherto.core.jobs.job import SYSTEM, Job
from hitherto.features.erasure.requests import start

_PAUSE_MS = 1000  # so that steady expiry makes one erasure a second, not one an item


async def step(job: Job) -> None:
    async with job.write() as write:
        write.revises = False
        usage, retention, limit = write.space.usage, write.config.retention_ms, write.batch_size * 10
        if usage.expire_at != job.cursor["at"]:
            return job.finish()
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
            await start(write, "expiry", SYSTEM, [write.space.space_id], {"ids": ids, "cascades": True})
            write.queues.add("jobs")
        usage.expire_at = job.cursor["at"] = min((time for time in coming if time is not None), default=None)
        await write.save_space()
        if usage.expire_at is None:
            job.finish()
        else:
            job.postpone(max(usage.expire_at - write.now, _PAUSE_MS))
