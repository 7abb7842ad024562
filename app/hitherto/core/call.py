"""What one event loop shares between requests, and one request."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from typing import Any, TypeVar

from msgspec import Struct

from hitherto.core.caller import Caller
from hitherto.infra.bell import Bell
from hitherto.infra.broker import Broker
from hitherto.infra.database import Database, Session
from hitherto.infra.endpoints import Endpoints
from hitherto.infra.hashing import Hasher
from hitherto.infra.logs import log
from hitherto.infra.meter import Meter
from hitherto.infra.schema import SchemaWatch
from hitherto.infra.waiting import LockedError, WaitingRoom, Wanted
from hitherto.settings import Settings

DEFAULT_WAIT = 5.0
T = TypeVar("T")


class Service:
    """Each of `follow_ups` is given every write as it ends, to start the jobs that it calls for."""

    def __init__(
        self,
        settings: Settings,
        follow_ups: Sequence[Callable[[Any], Awaitable[None]]],
        bell: Bell | None = None,
        meter: Meter | None = None,
    ) -> None:
        self.settings = settings
        self.follow_ups = follow_ups
        self.hash_key = settings.load_hash_key()
        self.bell = bell or Bell(settings.require("broker_url"))
        self.meter = meter or Meter()
        self.followers = Counter[int]()  # by tenant, the requests that wait for a change
        self.database = Database(settings.require("database_url"), settings, wake=self.bell.ring)
        self.schema = SchemaWatch(self.database)
        self.waiting_room = WaitingRoom(settings)
        self.endpoints = Endpoints(settings.load_endpoints())
        self.broker = Broker(settings.require("broker_url"))

    async def close(self) -> None:
        self.bell.close()
        await self.broker.close()
        await self.endpoints.close()
        await self.database.close()


class Call(Struct, kw_only=True):
    """One use of an action, as any edge describes it."""

    service: Service
    caller: Caller
    action: str
    space: str = ""
    tenant: str = ""
    branch: str = ""
    key: str | None = None
    size: int = 0  # of the request, in bytes
    wait: float = DEFAULT_WAIT  # seconds to wait for a job
    wait_for_change: float = 0  # and for the feed, which waits only if it is asked to
    defer: bool = False  # the caller prefers a job to waiting
    upload: AsyncIterator[bytes] | None = None
    screened: bool = True  # a write's request is screened for secrets before it is applied
    owes_audit: bool = False
    vectors: dict[str, list[list[float]]] | None = None  # of texts, once a write has waited for them
    space_id: int | None = None  # for the audit trail, once it is known
    target: str | None = None  # and the id of the key, webhook or erasure
    light: bool = False  # it is on the main loop, and can still be begun again elsewhere
    retries_until: float | None = None  # inside `patiently`
    held_up: bool = False  # its last transaction met a lock

    async def patiently(self, work: Callable[[], Awaitable[T]]) -> T:
        """Do `work`, and begin it again whenever it meets a lock, so that it waits without a connection.

        It must only read, or be one transaction. Outside this, a transaction keeps its connection while it waits.
        """
        clock = asyncio.get_running_loop().time
        self.retries_until = deadline = clock() + self.service.settings.statement_timeout_ms / 1000
        try:
            while True:
                try:
                    return await work()
                except LockedError:
                    if clock() >= deadline:
                        raise
                    self.held_up = True
        finally:
            self.retries_until = None

    @asynccontextmanager
    async def _transaction(self, tenant_id: int, *, read_only: bool) -> AsyncIterator[Session]:
        turn: AbstractAsyncContextManager[int] = nullcontext(0)
        if self.retries_until:
            wanted = Wanted(tenant_id, self.space, read_only)
            turn = self.service.waiting_room.turn(wanted, self.retries_until, held_up=self.held_up)
        self.held_up = False
        async with (
            turn as lock_ms,
            self.service.database.transaction(
                tenant_id, read_only=read_only, lock_ms=lock_ms, light=self.light
            ) as session,
        ):
            yield session

    def user_key(self, user_id: str | None) -> int:
        """The same in all of a tenant's spaces, so that a caller has one before its space is known."""
        if user_id is None:
            return 0
        return Hasher(self.service.hash_key, self.caller.tenant_id.to_bytes(4)).key("user", user_id)

    def looking(self) -> AbstractAsyncContextManager[Session]:
        return self._transaction(self.caller.tenant_id, read_only=True)

    @asynccontextmanager
    async def acting(self, tenant_id: int | None = None) -> AsyncIterator[Session]:
        """The transaction in which the action takes effect. Its audit entry, if it has one, commits with it."""
        tenant_id, key_id = tenant_id or self.caller.tenant_id, self.caller.key_id
        async with self._transaction(tenant_id, read_only=False) as session:
            yield session
            if self.owes_audit:
                entry = {"action": self.action, "key_id": key_id, "space_id": self.space_id, "target": self.target}
                await session.fetch("insert_audit", **entry)
        self.light = False
        if self.owes_audit:
            self.owes_audit = False
            log.info("audit", action=self.action, tenant=tenant_id, key=key_id and str(key_id), target=self.target)
