"""What one process shares between requests, and one request."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

from msgspec import Struct

from hitherto.core.caller import Caller
from hitherto.infra.bell import Bell
from hitherto.infra.broker import Broker
from hitherto.infra.database import Database, Session
from hitherto.infra.endpoints import Endpoints
from hitherto.infra.hashing import Hasher
from hitherto.infra.logs import log
from hitherto.settings import Settings

DEFAULT_WAIT = 5.0


class Service:
    """Each of `follow_ups` is given every write as it ends, to start the jobs that it calls for."""

    def __init__(self, settings: Settings, follow_ups: Sequence[Callable[[Any], Awaitable[None]]]) -> None:
        self.settings = settings
        self.follow_ups = follow_ups
        self.hash_key = settings.load_hash_key()
        self.bell = Bell(settings.require("broker_url"))
        self.database = Database(settings.require("database_url"), settings, wake=self.bell.ring)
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
    defer: bool = False  # the caller prefers a job to waiting
    upload: AsyncIterator[bytes] | None = None
    screened: bool = True  # a write's request is screened for secrets before it is applied
    owes_audit: bool = False
    vectors: dict[str, list[list[float]]] | None = None  # of texts, once a write has waited for them
    space_id: int | None = None  # for the audit trail, once it is known
    target: str | None = None  # and the id of the key or erasure

    def user_key(self, user_id: str | None) -> int:
        """The same in all of a tenant's spaces, so that a caller has one before its space is known."""
        if user_id is None:
            return 0
        return Hasher(self.service.hash_key, self.caller.tenant_id.to_bytes(4)).key("user", user_id)

    def looking(self) -> AbstractAsyncContextManager[Session]:
        return self.service.database.transaction(self.caller.tenant_id, read_only=True)

    @asynccontextmanager
    async def acting(self, tenant_id: int | None = None) -> AsyncIterator[Session]:
        """The transaction in which the action takes effect. Its audit entry, if it has one, commits with it."""
        tenant_id, key_id = tenant_id or self.caller.tenant_id, self.caller.key_id
        async with self.service.database.transaction(tenant_id) as session:
            yield session
            if self.owes_audit:
                entry = {"action": self.action, "key_id": key_id, "space_id": self.space_id, "target": self.target}
                await session.fetch("insert_audit", **entry)
        if self.owes_audit:
            self.owes_audit = False
            log.info("audit", action=self.action, tenant=tenant_id, key=key_id and str(key_id), target=self.target)
