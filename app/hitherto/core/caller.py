"""Who is asking, and the one rule each for what they may see and what they may change."""

from typing import NamedTuple, Protocol
from uuid import UUID

from msgspec import Struct, field

from hitherto.wire.errors import Code
from hitherto.wire.tenants import Limits


class Audience(NamedTuple):
    """Who may read a thing. The query block `sees` is `Caller.sees` in SQL."""

    reader: str | None = None  # the one principal that it is private to


TEAM = Audience()


class Owned(Protocol):
    @property
    def owner(self) -> str: ...

    @property
    def audience(self) -> Audience: ...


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

    def sees(self, audience: Audience) -> bool:
        return audience.reader is None or self.reader in (None, audience.reader)

    def require_sight(self, audience: Audience, path: str) -> None:
        if not self.sees(audience):
            raise Code.FORBIDDEN.at(path, "is private to another principal")

    def may_change(self, thing: Owned) -> bool:
        return self.sees(thing.audience) and (thing.owner == self.principal or self.has("curator"))

    def require_change(self, thing: Owned, path: str) -> None:
        self.require_sight(thing.audience, path)
        if not self.may_change(thing):
            raise Code.FORBIDDEN.error(f"it takes a key with the curator grant to change what another wrote ({path})")


SYSTEM = Caller(0, "hitherto", frozenset(["admin"]))  # does the work that nobody asked for
