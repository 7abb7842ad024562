"""A leased job. Each step commits its work together with its progress, so a step happens once or not at all."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import UUID

from hitherto.core.call import Call, Caller, Service
from hitherto.core.memory.model import Space
from hitherto.core.memory.scope import Scope, branch_by_id, in_space
from hitherto.core.memory.write import Write
from hitherto.infra.database import Session
from hitherto.wire.base import Json
from hitherto.wire.receipts import Phase
from hitherto.wire.tenants import Limits

SYSTEM = "hitherto"  # the principal of work that nobody asked for


class LeaseLostError(Exception):
    """Another worker has the job now, or it was cancelled."""


class SpaceGoneError(Exception):
    """The job's space was deleted."""


@dataclass
class Job:
    service: Service
    tenant_id: int
    job_id: int
    kind: str
    space_id: int | None
    branch_id: int | None
    operation_id: bytes | None
    lease: UUID
    attempts: int
    cursor: dict[str, Any]
    done: int
    total: int
    result: Json | None
    revision: int | None
    revised_at: int | None
    phase: Phase = "running"
    delay: int = 0

    @property
    def is_chore(self) -> bool:
        return "chore" in self.cursor

    def finish(self, result: Json | None = None) -> None:
        self.phase, self.result, self.total = "succeeded", result or self.result, self.done

    def postpone(self, ms: int) -> None:
        """Give the worker back, and go on after a while. This is no failure."""
        self.phase, self.delay = "pending", ms

    @asynccontextmanager
    async def step(self) -> AsyncIterator[Session]:
        """A transaction that holds the job's row. Locks are taken in the order job, space."""
        async with self.service.database.transaction(self.tenant_id) as session:
            session = session.bind(job_id=self.job_id, lease=self.lease)
            if not await session.row("hold_job"):
                raise LeaseLostError
            yield session
            delay = self.service.settings.lease_ms if self.phase == "running" else self.delay
            saved = ("phase", "cursor", "done", "total", "result", "revision", "revised_at")
            if self.is_chore and self.phase == "succeeded":
                await session.fetch("delete_chore", shard=self.cursor["chore"], id=self.operation_id)
            else:
                await session.fetch("save_job", delay=delay, **{name: getattr(self, name) for name in saved})
        self.attempts = 0

    async def scope(self, session: Session, *, lock: bool = False) -> Scope:
        """The job's branch as it is now, seen by whoever asked for the job."""
        row = await session.row("lock_space_by_id" if lock else "space_by_id", id=self.space_id)
        if not row or row["name"] is None:
            raise SpaceGoneError
        space = Space.from_row(row)
        [(principal, limits)] = await in_space(session, space).fetch("job_caller", id=self.operation_id)
        caller = Caller(
            self.tenant_id, principal or SYSTEM, frozenset(self.cursor.get("grants", ["admin"])), None, Limits(**limits)
        )
        call = Call(service=self.service, caller=caller, action=self.kind, space=row["name"])
        branch = await branch_by_id(session, space, self.branch_id or space.main_id)
        return Scope(session, call, space, branch, space.revision)

    @asynccontextmanager
    async def reading(self) -> AsyncIterator[Scope]:
        """For looking before a call to the outside, during which no transaction may be open."""
        async with self.service.database.transaction(self.tenant_id, read_only=True) as session:
            yield await self.scope(session.bind(job_id=self.job_id))

    @asynccontextmanager
    async def write(self) -> AsyncIterator[Write]:
        """A step that holds the space's lock, and makes a revision unless it sets `revises` to False."""
        async with self.step() as session:
            scope = await self.scope(session, lock=True)
            write = Write(scope, scope.call, scope.space, scope.branch, self.operation_id)
            yield write
            if write.revises:
                await write.commit_revision()
                self.revision, self.revised_at = write.revision, write.created_at
        for queue in write.queues:
            self.service.bell.ring(queue)


class JobKind(NamedTuple):
    step: Callable[[Job], Awaitable[None]]  # called until it finishes or postpones the job
    max_attempts: int | None = 5  # None never gives up
