"""A leased job. Each step commits its work together with its progress, so a step happens once or not at all."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar
from uuid import UUID

from msgspec.structs import replace

from hitherto.core.call import Call, Service
from hitherto.core.caller import Caller
from hitherto.core.memory.model import Space
from hitherto.core.memory.scope import Scope, branch_by_id, space_by_id
from hitherto.core.memory.write import Write
from hitherto.core.queue import JobCursor
from hitherto.infra.database import Session
from hitherto.wire.base import Json
from hitherto.wire.receipts import Phase
from hitherto.wire.tenants import Limits

Cursor = TypeVar("Cursor", bound=JobCursor)

_LOCK_MS = 1000  # a step that waits longer for a lock gives its worker back


class LeaseLostError(Exception):
    """Another worker has the job now, or it was cancelled."""


class SpaceGoneError(Exception):
    """The job's space was deleted."""


@dataclass
class Job(Generic[Cursor]):
    service: Service
    tenant_id: int
    job_id: int
    kind: str
    space_id: int | None
    branch_id: int | None
    operation_id: bytes | None
    lease: UUID
    attempts: int
    max_attempts: int | None
    chore: bool
    caller: Caller
    cursor: Cursor
    done: int
    total: int
    result: Json | None
    revision: int | None
    revised_at: int | None
    phase: Phase = "running"
    delay: int = 0
    gives_way: float = 0.1  # seconds that a step leaves to others who want the space
    went_outside: bool = False  # this step may have paid for a model's answer, so it waits rather than lose that

    def finish(self, result: Json | None = None) -> None:
        self.phase, self.result, self.total = "succeeded", result or self.result, self.done

    def postpone(self, ms: int) -> None:
        """Give the worker back, and go on after a while. This is no failure."""
        self.phase, self.delay = "pending", ms

    @asynccontextmanager
    async def step(self) -> AsyncIterator[Session]:
        """A transaction that holds the job's row. Locks are taken in the order job, space."""
        lock_ms = 0 if self.went_outside else _LOCK_MS
        async with self.service.database.transaction(self.tenant_id, lock_ms=lock_ms) as session:
            session = session.bind(job_id=self.job_id, lease=self.lease)
            if not await session.row("hold_job"):
                raise LeaseLostError
            yield session
            delay = self.service.settings.lease_ms if self.phase == "running" else self.delay
            saved = ("phase", "cursor", "done", "total", "result", "revision", "revised_at")
            if self.chore and self.phase == "succeeded":
                await session.fetch("delete_chore")
            else:
                await session.fetch("save_job", delay=delay, **{name: getattr(self, name) for name in saved})
        self.attempts, self.went_outside = 0, False

    async def scope(self, session: Session, *, lock: bool = False) -> Scope:
        """The job's branch as it is now, seen by whoever asked for the job."""
        if not (space := await (self._lock_space(session) if lock else space_by_id(session, self.space_id))):
            raise SpaceGoneError
        caller = replace(
            self.caller, tenant_id=self.tenant_id, limits=Limits.stored(await session.value("tenant_limits"))
        )
        call = Call(service=self.service, caller=caller, action=self.kind, space=space.name or "")
        branch = await branch_by_id(session, space, self.branch_id or space.main_id)
        return Scope(session, call, space, branch, space.revision, filtered=self.cursor.filtered)

    async def _lock_space(self, session: Session) -> Space | None:
        """Of the requests that wait for a space, only one is in the lock's queue. The pause lets the rest follow it."""
        if row := await session.row("lock_space_if_free", id=self.space_id):
            return None if row["name"] is None else Space.from_row(row)
        await asyncio.sleep(self.gives_way)
        return await space_by_id(session, self.space_id, lock=True)

    @asynccontextmanager
    async def reading(self) -> AsyncIterator[Scope]:
        """For looking before a call to the outside, during which no transaction may be open."""
        async with self.service.database.transaction(self.tenant_id, read_only=True, lock_ms=_LOCK_MS) as session:
            yield await self.scope(session.bind(job_id=self.job_id))
        self.went_outside = True

    @asynccontextmanager
    async def write(self) -> AsyncIterator[Write]:
        """A step that is one write to the job's space."""
        async with self.step() as session:
            scope = await self.scope(session, lock=True)
            async with Write(scope, scope.call, scope.space, scope.branch, filtered=scope.filtered) as write:
                write.operation_id = self.operation_id
                yield write
            if scope.space.revision > scope.revision:
                self.revision, self.revised_at = scope.space.revision, scope.space.revised_at
            if self.chore and self.operation_id and self.phase == "succeeded":
                await write.fetch("delete_operation", id=self.operation_id)


class JobKind(NamedTuple, Generic[Cursor]):
    cursor: type[Cursor]
    step: Callable[[Job[Cursor]], Awaitable[None]]  # called until it finishes or postpones the job
