"""A tenant's keys, as the operator or one of its admins manages them.

An admin has every grant, every principal's memory and every user's. So all that can limit it is its spaces and its
lifetime, and it neither makes, sees nor revokes a key that goes beyond those. The operator has no such limit.
"""

import time
from uuid import UUID

from msgspec.structs import replace

from hitherto.core.call import Call
from hitherto.core.caller import Caller
from hitherto.core.ledger import save_ledger
from hitherto.core.memory.cursors import seal, unseal
from hitherto.features.tenants.tenants import as_tenant, insert_key
from hitherto.infra.database import Session
from hitherto.infra.hashing import Hasher
from hitherto.wire.base import Named, Nothing, Page, as_uuid
from hitherto.wire.errors import Code
from hitherto.wire.tenants import CreateKey, Key, Keys, NewKey
from hitherto.wire.times import format_time


def spaces_within(caller: Caller, asked: list[str] | None) -> list[str] | None:
    """The spaces of something that the caller makes: by default its own, and never others."""
    for index, name in enumerate(asked or ()):
        if caller.spaces is not None and name not in caller.spaces:
            raise Code.FORBIDDEN.at(f"spaces[{index}]", "is not among the spaces that this key is limited to")
    return asked or caller.spaces


async def lock_tenant(session: Session) -> None:
    """So that nothing is added to a tenant which is being deleted."""
    if await session.value("lock_tenant") is None:
        raise Code.UNAUTHORIZED.error("the tenant has been deleted")


async def own_expiry(session: Session, caller: Caller) -> int | None:
    """When the caller's key expires. A key that has stopped working since the request came is refused."""
    if caller.key_id is None:
        return None
    if not (row := await session.row("standing_key", id=caller.key_id)):
        raise Code.UNAUTHORIZED.error("this key has expired or was revoked")
    expires_at: int | None = row["expires_at"]
    return expires_at


async def create(call: Call, request: CreateKey) -> NewKey:
    spaces = spaces_within(call.caller, request.spaces)
    if not call.caller.has("operator") and request.expires_at is not None and request.expires_at <= time.time() * 1000:
        raise Code.INVALID_REQUEST.at("expires_at", f"has passed: it means {format_time(request.expires_at)}")
    async with as_tenant(call) as session:
        await lock_tenant(session)
        until = await own_expiry(session, call.caller)
        expires_at = until if request.expires_at is None else request.expires_at
        if until is not None and expires_at is not None and expires_at > until:
            raise Code.FORBIDDEN.at("expires_at", f"cannot be later than this key's own, {format_time(until)}")
        created = await insert_key(session, replace(request, spaces=spaces, expires_at=expires_at))
        call.target = created.id
        return created


async def _within_reach(session: Session, caller: Caller) -> Session:
    return session.bind(spaces=caller.spaces, until=await own_expiry(session, caller))


async def list_keys(call: Call, request: Page | Nothing) -> Keys:
    """The operator's list is not paged."""
    hasher = Hasher(call.service.hash_key)
    limit, cursor = (request.limit, request.cursor) if isinstance(request, Page) else (2**31, None)
    made_at, last = unseal(hasher, b"keys", cursor) if cursor else (0, str(UUID(int=0)))
    async with as_tenant(call) as session:
        rows = await (await _within_reach(session, call.caller)).fetch(
            "list_keys", time=made_at, last=last, limit=limit + 1
        )
    page = [Key(**row) for row in rows[:limit]]
    return Keys(page, seal(hasher, b"keys", [page[-1].created_at, page[-1].id]) if len(rows) > limit else None)


async def revoke(call: Call, request: Named) -> Key:
    async with as_tenant(call) as session:
        if not (row := await (await _within_reach(session, call.caller)).row("revoke_key", id=as_uuid(request.id))):
            raise Code.NOT_FOUND.at("id", "the tenant has no key with this id")
        call.target, tenant_id = row["id"], session.bound["tenant_id"]
        await session.fetch("record_revoked", id=row["id"])
    async with call.service.database.transaction(tenant_id) as session:  # apart, so that a full disk spares no key
        await save_ledger(session, call.service.settings, "key")
    return Key(**row)
