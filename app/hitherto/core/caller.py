"""Who is asking, and the one rule each for what they may see and what they may change."""

from typing import NamedTuple, Protocol
from uuid import UUID

from msgspec import Struct, field

from hitherto.wire.errors import Code
from hitherto.wire.tenants import Limits


class Audience(NamedTuple):
    """Who may read a thing. The query block `sees` is `Caller.sees` in SQL."""

    reader: str | None = None  # the one principal that it is private to
    user_key: int = 0  # of the end user whose memory it is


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
    user_key: int | None = None  # of the end user that it acts for: 0 for none, and None for all of them
    bound_to: str | None = None  # the user that its key is limited to; as it is content, no job keeps it

    def has(self, grant: str) -> bool:
        return grant in self.grants or ("admin" in self.grants and grant != "operator")

    def require(self, grant: str, to: str) -> None:
        if not self.has(grant):
            raise Code.FORBIDDEN.error(f"it takes a key with the {grant} grant to {to}")

    @property
    def reader(self) -> str | None:
        """Whose private items may be read; None means everyone's."""
        return None if "admin" in self.grants else self.principal

    @property
    def user_keys(self) -> list[int] | None:
        """Whose memory may be read, with 0 for what belongs to no user; None means everyone's."""
        return None if self.user_key is None else sorted({0, self.user_key})

    def reaches(self, audience: Audience) -> bool:
        """What it does not reach is another user's, and is answered as if it did not exist."""
        return not audience.user_key or self.user_key in (None, audience.user_key)

    def sees(self, audience: Audience) -> bool:
        return self.reaches(audience) and (audience.reader is None or self.reader in (None, audience.reader))

    def require_sight(self, audience: Audience, path: str) -> None:
        if not self.sees(audience):
            raise Code.FORBIDDEN.at(path, "is private to another principal")

    def acts_for(self, audience: Audience) -> bool:
        return self.user_key in (None, audience.user_key)

    def require_acting_for(self, audience: Audience, path: str) -> None:
        if not self.acts_for(audience):
            raise Code.FORBIDDEN.error(f"a call for one user cannot change what all users share ({path})")

    def may_change(self, thing: Owned) -> bool:
        allowed = thing.owner == self.principal or self.has("curator")
        return allowed and self.sees(thing.audience) and self.acts_for(thing.audience)

    def require_change(self, thing: Owned, path: str) -> None:
        self.require_sight(thing.audience, path)
        self.require_acting_for(thing.audience, path)
        if not self.may_change(thing):
            raise Code.FORBIDDEN.error(f"it takes a key with the curator grant to change what another wrote ({path})")


SYSTEM = Caller(0, "hitherto", frozenset(["admin"]))  # does the work that nobody asked for
