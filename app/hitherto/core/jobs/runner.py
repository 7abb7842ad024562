"""The one job runner: leases a job, advances it for a slice of time, and records what went wrong."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from hitherto.core.call import Service
from hitherto.core.caller import Caller
from hitherto.core.jobs.job import Job, JobKind, LeaseLostError, SpaceGoneError
from hitherto.infra import metrics
from hitherto.infra.logs import log
from hitherto.infra.waiting import LockedError
from hitherto.wire.codec import convert
from hitherto.wire.errors import Code, HithertoError

SLICE_SECONDS = 0.5  # then the job goes back in line, behind other tenants'
MAX_BACKOFF_MS = 300_000
_LOCKED_MS = 500  # before a job that found its space locked is due again


class Runner:
    def __init__(self, service: Service, kinds: Iterable[JobKind[Any]]) -> None:
        self.service = service
        self.kinds = {kind.cursor.__struct_config__.tag: kind for kind in kinds}

    async def sweep(self) -> list[str]:
        """The queues with a job that is due, or whose worker has stopped renewing its lease."""
        async with self.service.database.session() as session:
            return await session.column("due_queues")

    async def lease(self, queue: str) -> Job[Any] | None:
        async with self.service.database.session() as session:
            row = await session.row("lease_job", queue=queue, lease_ms=self.service.settings.lease_ms)
        return Job(self.service, **dict(row, caller=convert(row["caller"], Caller))) if row else None

    async def run_one(self, queue: str) -> bool:
        """Give one job a slice. False if none is due."""
        if not (job := await self.lease(queue)):
            return False
        heartbeat = asyncio.create_task(self._renew(job))
        try:
            await self._advance(job)
        except LeaseLostError:
            log.info("job_lease_lost", job=job.job_id, kind=job.kind)
        except SpaceGoneError:
            await self._release(job, phase="cancelled")
        except LockedError:
            log.info("job_held_up", job=job.job_id, kind=job.kind)
            await self._release(job, phase="pending", delay=_LOCKED_MS)
        except HithertoError as failure:
            await self._fail(job, failure)
        except Exception:  # noqa: BLE001 (the boundary of a task)
            log.exception("job_crashed", job=job.job_id, kind=job.kind)
            await self._fail(job, Code.INTERNAL.error("the job met an unexpected error; see the worker's log"))
        finally:
            heartbeat.cancel()
            await asyncio.wait([heartbeat])
        return True

    async def _advance(self, job: Job[Any]) -> None:
        kind = self.kinds[job.kind]
        job.cursor = convert(job.cursor, kind.cursor)
        if job.attempts > (job.max_attempts or job.attempts):
            raise Code.INTERNAL.error("every worker that ran this job stopped before a step had ended")
        deadline = time.monotonic() + SLICE_SECONDS
        while job.phase == "running":
            started = time.monotonic()
            with metrics.STEPS.labels(job.kind).time():
                await kind.step(job)
            job.gives_way = min((time.monotonic() - started) / 2, SLICE_SECONDS)
            if job.phase == "running" and time.monotonic() > deadline:
                return await self._release(job, phase="pending")
        if job.phase == "succeeded":
            log.info("job_succeeded", job=job.job_id, kind=job.kind)

    async def _fail(self, job: Job[Any], failure: HithertoError) -> None:
        job.attempts += 1
        metrics.FAILURES.labels(job.kind, failure.code).inc()
        most = job.max_attempts if job.kind in self.kinds else None  # a newer kind waits for a worker that knows it
        # An outage of the database says nothing about the job, so it never uses up the attempts.
        hopeless = most is not None and job.attempts >= most and failure.code != Code.UNAVAILABLE
        final = hopeless or not (failure.retryable or failure.status == 500)
        backoff = max(250 * 2 ** min(job.attempts, 12), int((failure.retry_after or 0) * 1000))
        log.warning("job_failed", job=job.job_id, kind=job.kind, code=failure.code, final=final)
        await self._release(job, phase="failed" if final else "pending", delay=backoff, failure=failure)

    async def _release(
        self, job: Job[Any], *, phase: str, delay: int = 0, failure: HithertoError | None = None
    ) -> None:
        async with self.service.database.transaction(job.tenant_id) as session:
            await session.fetch(
                "release_job",
                job_id=job.job_id,
                lease=job.lease,
                phase=phase,
                delay=min(delay, MAX_BACKOFF_MS),
                attempts=job.attempts,
                code=failure and failure.code,
                error=failure and failure.message,
                details=(failure and failure.particulars) or None,
            )

    async def _renew(self, job: Job[Any]) -> None:
        lease_ms = self.service.settings.lease_ms
        while True:
            await asyncio.sleep(lease_ms / 3000)
            with suppress(HithertoError):
                async with self.service.database.transaction(job.tenant_id) as session:
                    await session.fetch("renew_lease", job_id=job.job_id, lease=job.lease, delay=lease_ms)
