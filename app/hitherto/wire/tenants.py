"""Tenants, their keys and their usage."""

import re
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct, field

from hitherto.wire.base import Ids, Strict, Time, check_id
from hitherto.wire.errors import Code
from hitherto.wire.spaces import check_space_names

Grant = Literal["read", "write", "curator", "admin"]
Quota = Annotated[int, Meta(ge=0, lt=2**62)] | None


class Limits(Strict, kw_only=True):
    """A tenant's limits. Null means no limit."""

    requests_per_second: Quota = None
    max_items: Quota = None
    max_bytes: Quota = None  # of their text, metadata and vectors
    max_model_tokens: Quota = None  # in all, since the tenant was made
    max_spaces: Quota = None
    max_branches: Quota = None  # open in one space

    @classmethod
    def stored(cls, fields: dict[str, int | None]) -> Self:
        """During an upgrade, a newer process may have stored a limit that this one does not know."""
        return cls(**{name: fields.get(name) for name in cls.__struct_fields__})


class CreateTenant(Strict, kw_only=True):
    name: str

    def check(self, at: str = "") -> None:
        if not re.fullmatch(r"\w[\w.-]{0,127}", self.name):
            raise Code.INVALID_ID.at("name", "must be 1 to 128 letters, digits, '_', '.' or '-'")


class SetLimits(Strict, kw_only=True):
    limits: Annotated[dict[str, Quota], Meta(description="The limits to change; null lifts one.")]


class Usage(Struct, kw_only=True):
    spaces: int
    items: int
    bytes: int
    model_tokens: int


class Tenant(Struct, kw_only=True):
    name: str
    created_at: int
    limits: Limits
    usage: Usage


class Tenants(Struct):
    items: list[Tenant]


class NewTenant(Struct):
    name: str
    key: str


class CreateKey(Strict, kw_only=True):
    principal: str = "default"
    grants: Annotated[list[Grant], Meta(min_length=1, max_length=4)] = []
    spaces: Ids | None = None
    expires_at: Time | None = None
    user_id: Annotated[str, Meta(description="The one end user that the key acts for.")] | None = None

    def check(self, at: str = "") -> None:
        check_id("user_id", self.user_id)
        if self.user_id is not None and "admin" in self.grants:
            raise Code.INVALID_REQUEST.at("user_id", "cannot go with the admin grant, which reaches every user")
        check_id("principal", self.principal)
        check_space_names(self.spaces)


class NewKey(Struct):
    id: str
    key: str


class Key(Struct, kw_only=True):
    id: str
    principal: str
    grants: list[Grant]
    spaces: list[str] | None
    user_id: str | None
    created_at: int
    expires_at: int | None
    revoked_at: int | None


class Whoami(Struct, kw_only=True):
    tenant: str
    principal: str
    grants: list[str]
    spaces: list[str] | None
    user_id: str | None
    key_id: str | None  # null where no key is needed


class Keys(Struct):
    items: list[Key]
    next_cursor: str | None = None


class AskUsage(Strict, kw_only=True):
    from_: Annotated[Time, Meta(description="The first day; by default the 30th from the last.")] | None = field(
        default=None, name="from"
    )
    to: Annotated[Time, Meta(description="The last day, which is included; by default today.")] | None = None


class DayOfUsage(Struct, kw_only=True):
    day: int  # its start, in UTC
    requests: dict[str, int]  # by action
    items: int  # stored at its end
    bytes: int
    model_tokens: int


class DailyUsage(Struct):
    items: list[DayOfUsage]


class AuditEntry(Struct, kw_only=True):
    id: int
    at: int
    action: str
    tenant_id: int
    tenant: str | None
    key_id: str | None
    space_id: int | None
    target: str | None


class AuditTrail(Struct, kw_only=True):
    items: list[AuditEntry]
    next_cursor: str | None
