"""The one job runner: leases a job, advances it for a slice of time, and records what went wrong."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from typing import Any

from hitherto.core.call import Service
from hitherto.core.caller import Caller
from hitherto.core.jobs.job import Job, JobKind, LeaseLostError, SpaceGoneError
from hitherto.core.memory.events import tell_of_failure
from hitherto.core.queue import Beside
from hitherto.infra import metrics
from hitherto.infra.cluster import reachable_work
from hitherto.infra.endpoints import ModelError
from hitherto.infra.logs import log
from hitherto.infra.waiting import LockedError
from hitherto.wire.codec import convert
from hitherto.wire.errors import Code, HithertoError

SLICE_SECONDS = 0.5  # then the job goes back in line, behind other tenants'
MAX_BACKOFF_MS = 300_000
_LOCKED_MS = 500  # before a job that found its space locked is due again
_CROWDED_MS = 1000


def is_cancelled() -> bool:
    """A driver can swallow a cancellation that comes just as its answer does. A loop must then still end."""
    task = asyncio.current_task()
    return bool(task and task.cancelling())


class _Line:
    """One tenant's jobs of a kind that waits for a server. None reads its text before its turn, lest it be erased."""

    def __init__(self, at_once: int) -> None:
        self.turns = asyncio.Semaphore(at_once)
        self.tasks: set[asyncio.Task[None]] = set()


class Runner:
    def __init__(self, service: Service, kinds: Iterable[JobKind[Any]]) -> None:
        self.service = service
        self.kinds = {kind.cursor.__struct_config__.tag: kind for kind in kinds}
        self._lines: dict[tuple[int, str], _Line] = {}

    async def sweep(self) -> list[str]:
        """The queues with a job that is due, or whose worker has stopped renewing its lease."""
        await self.service.schema.check()
        try:
            async with self.service.database.session() as session:
                return await session.column("due_queues")
        except HithertoError as outage:
            return [queue for queue, _ in await reachable_work(self.service.database, outage)]

    async def lease(self, queue: str) -> Job[Any] | None:
        """While a part of the database is down, the tenants in the rest are asked one by one."""
        await self.service.schema.check()
        try:
            return await self._lease(queue, None)
        except HithertoError as outage:
            for its_queue, tenant_id in await reachable_work(self.service.database, outage):
                if its_queue == queue and (job := await self._lease(queue, tenant_id)):
                    return job
        return None

    async def _lease(self, queue: str, only_tenant: int | None) -> Job[Any] | None:
        wanted = {"queue": queue, "kinds": list(self.kinds), "only_tenant": only_tenant}
        async with self.service.database.session() as session:
            row = await session.row("lease_job", lease_ms=self.service.settings.lease_ms, **wanted)
        if not row:
            return None
        caller = convert(row["caller"] | {"limits": {}}, Caller)  # each step reads the limits that hold then
        return Job(self.service, **dict(row, caller=caller))

    async def run_one(self, queue: str) -> bool:
        """Give one job a slice. False if none is due.

        A slow server holds up no other job: its slice is left to end by itself, so the event loop must keep running.
        """
        if not (job := await self.lease(queue)):
            return False
        if not (beside := self.kinds[job.kind].cursor.beside):
            await self._run(job, nullcontext())
        elif len((line := self._line_of(job, beside)).tasks) < beside.in_line:
            line.tasks.add(task := asyncio.create_task(self._run_in_line(job, line)))
            if not (await asyncio.wait([task], timeout=beside.watched_seconds))[0]:
                task.add_done_callback(lambda _: self.service.bell.ring(queue))
        else:
            await self._put_off(job)
        return True

    def _line_of(self, job: Job[Any], beside: Beside) -> _Line:
        return self._lines.setdefault((job.tenant_id, job.kind), _Line(beside.at_once))

    async def _run_in_line(self, job: Job[Any], line: _Line) -> None:
        try:
            await self._run(job, line.turns)
        except HithertoError as failure:  # the lease lapses, and the sweeper finds the job again
            log.warning("work_interrupted", code=failure.code)
        finally:
            line.tasks.discard(asyncio.current_task())
            if not line.tasks:
                del self._lines[job.tenant_id, job.kind]

    async def _put_off(self, job: Job[Any]) -> None:
        """With all like it, or a long backlog would be leased and given back without end."""
        async with self.service.database.transaction(job.tenant_id) as session:
            alike = {"space_id": job.space_id, "kind": job.kind, "job_id": job.job_id, "lease": job.lease}
            await session.fetch("put_off_jobs", delay=_CROWDED_MS, **alike)

    async def _run(self, job: Job[Any], turn: AbstractAsyncContextManager[None]) -> None:
        heartbeat = asyncio.create_task(self._renew(job))
        try:
            async with turn:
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
            self.service.meter.count(job.tenant_id)
            heartbeat.cancel()
            await asyncio.wait([heartbeat])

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
        fault = failure.fault if isinstance(failure, ModelError) else None
        job.attempts += fault != "outage"
        metrics.FAILURES.labels(job.kind, failure.code).inc()
        most = job.max_attempts
        # An outage, of the database or of a model, says nothing about the job, so it never ends it.
        is_outage = failure.code == Code.UNAVAILABLE or fault == "outage"
        hopeless = most is not None and not is_outage and (job.attempts >= most or fault == "lasting")
        final = hopeless or not (failure.retryable or failure.status == 500)
        backoff = max(250 * 2 ** min(job.attempts, 12), int((failure.retry_after or 0) * 1000))
        log.warning("job_failed", job=job.job_id, kind=job.kind, code=failure.code, final=final)
        await self._release(job, phase="failed" if final else "pending", delay=backoff, failure=failure)

    async def _release(
        self, job: Job[Any], *, phase: str, delay: int = 0, failure: HithertoError | None = None
    ) -> None:
        async with self.service.database.transaction(job.tenant_id) as session:
            released = await session.fetch(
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
            if released and failure and phase == "failed":
                await tell_of_failure(session, self.service.hash_key, job.space_id, job.operation_id, failure.code)

    async def _renew(self, job: Job[Any]) -> None:
        lease_ms = self.service.settings.lease_ms
        while not is_cancelled():
            await asyncio.sleep(lease_ms / 3000)
            with suppress(HithertoError):
                async with self.service.database.transaction(job.tenant_id) as session:
                    await session.fetch("renew_lease", job_id=job.job_id, lease=job.lease, delay=lease_ms)
