"""What the operator does with tenants."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hitherto.core.call import Call
from hitherto.features.tenants.auth import ALL_GRANTS, LOCAL_TENANT, hash_secret, new_secret
from hitherto.infra.database import Database, Session
from hitherto.wire.base import Nothing
from hitherto.wire.errors import Code
from hitherto.wire.tenants import (
    CreateKey,
    CreateTenant,
    Limits,
    NewKey,
    NewTenant,
    SetLimits,
    Tenant,
    Tenants,
    Usage,
    Whoami,
)

DEFAULT_LIMITS = {"requests_per_second": 5000, "max_spaces": 100_000, "max_branches": 1_000_000}


async def tenant_id_of(call: Call) -> int:
    """The caller's tenant, or the one that the operator names."""
    if not call.caller.has("operator"):
        return call.caller.tenant_id
    async with call.service.database.session() as session:
        tenant_id: int | None = await session.value("find_tenant", name=call.tenant)
    if tenant_id is None:
        raise Code.NOT_FOUND.error("no tenant has this name")
    return tenant_id


@asynccontextmanager
async def as_tenant(call: Call) -> AsyncIterator[Session]:
    async with call.acting(await tenant_id_of(call)) as session:
        yield session


async def whoami(call: Call, _request: Nothing) -> Whoami:
    caller = call.caller
    async with call.service.database.transaction(caller.tenant_id, read_only=True) as session:
        name = await session.value("tenant_name")
    return Whoami(
        tenant=name,
        principal=caller.principal,
        grants=[grant for grant in ALL_GRANTS if caller.has(grant)],
        spaces=caller.spaces,
        user_id=caller.bound_to,
        key_id=str(caller.key_id) if caller.key_id else None,
    )


async def _new_id(database: Database) -> int:
    async with database.session() as session:
        return int(await session.value("next_tenant_id"))


async def create_tenant(call: Call, request: CreateTenant) -> NewTenant:
    async with call.acting(await _new_id(call.service.database)) as session:
        if not await session.row("insert_tenant", name=request.name):
            raise Code.TENANT_EXISTS.at("name", "a tenant has this name already")
        await session.fetch("set_limits", limits=DEFAULT_LIMITS)
        return NewTenant(request.name, (await insert_key(session, CreateKey(grants=ALL_GRANTS))).key)


async def ensure_local_tenant(database: Database) -> bool:
    """Make the tenant that keyless requests act as. Returns whether there is still no key."""
    async with database.transaction(await _new_id(database)) as session:
        await session.fetch("insert_tenant", name=LOCAL_TENANT)
        return bool(await session.row("find_keyless_tenant"))


async def _describe(session: Session) -> Tenant:
    [row] = await session.fetch("describe_tenant")
    usage = Usage(spaces=row["spaces"], items=row["items"], bytes=row["bytes"], model_tokens=row["model_tokens"])
    return Tenant(name=row["name"], created_at=row["created_at"], limits=Limits.stored(row["limits"]), usage=usage)


async def list_tenants(call: Call, _request: Nothing) -> Tenants:
    async with call.service.database.session() as session:
        tenant_ids = await session.column("list_tenants")
    tenants = []
    for tenant_id in tenant_ids:
        async with call.service.database.transaction(tenant_id, read_only=True) as session:
            tenants.append(await _describe(session))
    return Tenants(tenants)


async def set_limits(call: Call, request: SetLimits) -> Tenant:
    if unknown := request.limits.keys() - set(Limits.__struct_fields__):
        known = ", ".join(Limits.__struct_fields__)
        raise Code.UNKNOWN_FIELD.at(f"limits.{min(unknown)[:80]}", f"no such limit; the limits are {known}")
    async with as_tenant(call) as session:
        await session.fetch("set_limits", limits=request.limits)
        return await _describe(session)


async def insert_key(session: Session, request: CreateKey) -> NewKey:
    secret = new_secret()
    key_id = await session.value(
        "insert_key",
        hash=hash_secret(secret),
        principal=request.principal,
        grants=request.grants or ["read", "write"],
        spaces=request.spaces,
        expires_at=request.expires_at,
        user_id=request.user_id,
    )
    return NewKey(str(key_id), secret)
