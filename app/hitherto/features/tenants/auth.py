"""From a key to a caller."""

import hmac
import secrets
from hashlib import sha256

from hitherto.core.call import Service
from hitherto.core.caller import Caller
from hitherto.settings import Settings
from hitherto.wire.errors import Code
from hitherto.wire.tenants import Grant, Limits

ALL_GRANTS: list[Grant] = ["read", "write", "curator", "admin"]
LOCAL_TENANT = "local"
OPERATOR = Caller(0, "operator", frozenset(["operator"]))


def new_secret() -> str:
    return f"hitherto_{secrets.token_hex(24)}"


def hash_secret(secret: str) -> bytes:
    """A secret is 192 random bits, so a fast hash is enough."""
    return sha256(secret.encode(errors="replace")).digest()


def is_operator(settings: Settings, secret: str | None) -> bool:
    """While the key is being rotated, the one before it is accepted too."""
    keys = filter(None, (settings.operator_key, settings.previous_operator_key))
    return bool(secret and any(hmac.compare_digest(hash_secret(secret), hash_secret(key)) for key in keys))


async def limit_rate(service: Service, caller: Caller) -> None:
    rate = caller.limits.requests_per_second
    if rate is not None and (wait := await service.broker.seconds_to_wait(caller.tenant_id, rate)):
        raise Code.OVERLOADED.error(f"the tenant may make {rate} requests a second; slow down", retry_after=wait)


async def authenticate(service: Service, secret: str | None, *, trusted: bool = False) -> Caller:
    """`trusted` says that the request provably comes from this machine's user, to an embedded stack."""
    if is_operator(service.settings, secret):
        return OPERATOR
    if secret:
        async with service.database.session() as session:
            row = await session.row("find_key", hash=hash_secret(secret))
        if not row:
            raise Code.UNAUTHORIZED.error("this key is unknown, expired or revoked")
        return Caller(
            row["tenant_id"],
            row["principal"],
            frozenset(row["grants"]),
            row["spaces"],
            Limits(**row["limits"]),
            row["key_id"],
            bound_to=row["user_id"],
        )
    if trusted and not service.settings.operator_key:
        async with service.database.session() as session:
            if row := await session.row("find_keyless_tenant"):
                return Caller(row["tenant_id"], "default", frozenset(ALL_GRANTS), None, Limits(**row["limits"]))
    raise Code.UNAUTHORIZED.error("send a key in the header `Authorization: Bearer KEY`")
