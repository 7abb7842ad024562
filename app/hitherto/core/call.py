"""What one process shares between requests, and who is asking in one of them."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Self
from uuid import UUID

from msgspec import Struct, field

from hitherto.infra.bell import Bell
from hitherto.infra.broker import Broker
from hitherto.infra.database import Database
from hitherto.infra.endpoints import Endpoints
from hitherto.settings import Settings
from hitherto.wire.errors import Code
from hitherto.wire.tenants import Limits

DEFAULT_WAIT = 5.0


@dataclass
class Service:
    settings: Settings
    database: Database
    bell: Bell
    hash_key: str
    endpoints: Endpoints
    broker: Broker

    @classmethod
    async def open(cls, settings: Settings) -> Self:
        return cls(
            settings,
            Database(settings.require("database_url"), settings),
            Bell(settings.require("broker_url")),
            settings.load_hash_key(),
            Endpoints(settings.load_endpoints()),
            Broker(settings.require("broker_url")),
        )

    async def close(self) -> None:
        self.bell.close()
        await self.broker.close()
        await self.endpoints.close()
        await self.database.close()


class Caller(Struct, frozen=True):
    tenant_id: int
    principal: str
    grants: frozenset[str]
    spaces: list[str] | None = None
    limits: Limits = field(default_factory=Limits)
    key_id: UUID | None = None

    def has(self, grant: str) -> bool:
        return grant in self.grants or ("admin" in self.grants and grant != "operator")

    def require(self, grant: str, to: str) -> None:
        if not self.has(grant):
            raise Code.FORBIDDEN.error(f"it takes a key with the {grant} grant to {to}")

    @property
    def reader(self) -> str | None:
        """Whose private items may be read; None means everyone's."""
        return None if "admin" in self.grants else self.principal

    def may_read(self, owner: str, private: bool) -> bool:
        return not private or self.reader in (None, owner)

    def require_read(self, owner: str, private: bool, path: str) -> None:
        if not self.may_read(owner, private):
            raise Code.FORBIDDEN.at(path, "is private to another principal")

    def require_change(self, owner: str, private: bool, path: str) -> None:
        self.require_read(owner, private, path)
        if owner != self.principal:
            self.require("curator", f"change what another principal wrote ({path})")


class Call(Struct, kw_only=True):
    """One use of an action, as any edge describes it."""

    service: Service
    caller: Caller
    action: str
    space: str = ""
    tenant: str = ""
    tenant_id: int = 0  # of the tenant that the operator acts on, once it is found
    branch: str = ""
    key: str | None = None
    size: int = 0  # of the request, in bytes
    wait: float = DEFAULT_WAIT  # seconds to wait for a job
    defer: bool = False  # the caller prefers a job to waiting
    upload: AsyncIterator[bytes] | None = None
