"""What Redis holds besides the bell: rate limits and workers' signs of life. All of it may be lost."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import parse_qsl, urlencode

from hitherto.infra.logs import log
from hitherto.wire.errors import setup_error

ALIVE_SECONDS = 10  # how long a sign of life counts
_TIMEOUT = 0.5
_REST_SECONDS = 2  # after a failure, so that an outage slows few requests
_BATCHES_A_SECOND = 50  # a process takes this part of a tenant's rate at once

# A bucket that holds one second's requests, kept as the time at which it would be full again. Grants up to
# ARGV[2] requests of ARGV[1] microseconds each. If it can grant none, it gives the wait, negated.
_TAKE = """
local clock = redis.call('TIME')
local now, cost = clock[1] * 1000000 + clock[2], tonumber(ARGV[1])
local full_at = math.max(tonumber(redis.call('GET', KEYS[1]) or 0), now)
local room = now + 1000000 - full_at
if room < cost then return room - cost end
local granted = math.min(math.floor(room / cost), tonumber(ARGV[2]))
redis.call('SET', KEYS[1], string.format('%.0f', full_at + granted * cost), 'PX', 2000)
return granted
"""


def read_url(url: str) -> str:
    """The URL in a form that Celery and the Redis client read alike, with TLS verified unless it says otherwise."""
    if url.startswith("redis+socket://") or not ("?" in url or url.startswith("rediss://")):
        return url
    import redis.asyncio

    address, _, query = url.partition("?")
    options = dict(parse_qsl(query))
    if address.startswith("rediss://"):
        demand = options["ssl_cert_reqs"] = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
        if demand not in ("required", "optional", "none"):
            raise setup_error("ssl_cert_reqs in HITHERTO_BROKER_URL must be required, optional or none")
        options.setdefault("ssl_check_hostname", "false" if demand == "none" else "true")
    elif any(name.startswith("ssl") for name in options):
        raise setup_error("HITHERTO_BROKER_URL has options for TLS, so it must begin with rediss://")
    url = f"{address}?{urlencode(options)}"
    try:
        redis.asyncio.ConnectionPool.from_url(url).make_connection()  # type: ignore[no-untyped-call]  # opens nothing
    except (TypeError, ValueError) as failure:
        raise setup_error(f"HITHERTO_BROKER_URL is not valid: {failure}") from None
    return url


class Broker:
    def __init__(self, url: str, timeout: float = _TIMEOUT) -> None:
        self._url = read_url(url).replace("redis+socket://", "unix://").replace("virtual_host=", "db=")
        self._timeout = timeout
        self.last_failure = ""
        self._client: Any = None
        self._resting_until = 0.0
        self._second = 0
        self._granted = Counter[tuple[int, int]]()  # by tenant and rate; what is not spent in this second lapses
        self._refilling = set[tuple[int, int]]()

    async def _try(self, command: Callable[[Any], Awaitable[Any]]) -> Any:
        """The command's result, or None if Redis does not answer."""
        import redis.asyncio

        if time.monotonic() < self._resting_until:
            return None
        self._client = self._client or redis.asyncio.from_url(self._url, max_connections=2**16)
        try:
            async with asyncio.timeout(self._timeout):
                return await command(self._client)
        except (OSError, redis.RedisError) as failure:
            self._resting_until = time.monotonic() + _REST_SECONDS
            self.last_failure = str(failure) or "timed out"
            log.warning("broker_unreachable", cause=type(failure).__name__)
            return None

    async def seconds_to_wait(self, tenant_id: int, per_second: int) -> float:
        """Count a request. With Redis down nobody is limited, as that is better than nobody being served."""
        if self._second != (second := int(time.monotonic())):
            self._second, self._granted = second, Counter()
        key = (tenant_id, per_second)
        # Each process serves a batch a second unasked, so a tenant far below its limit never waits for Redis.
        if self._granted.setdefault(key, per_second // _BATCHES_A_SECOND):
            self._granted[key] -= 1
            return 0
        cost = max(1_000_000 // per_second, 1) if per_second else 2_000_000
        # While a batch is on its way others take only their own, or a burst would hoard the whole bucket.
        batch = 1 if key in self._refilling else max(per_second // _BATCHES_A_SECOND, 1)
        try:
            if batch > 1:
                self._refilling.add(key)
            granted: int | None = await self._try(
                lambda redis: redis.eval(_TAKE, 1, f"hitherto:rate:{tenant_id}", cost, batch)
            )
        finally:
            if batch > 1:
                self._refilling.remove(key)
        if granted is None or granted < 0:
            return -(granted or 0) / 1e6
        self._granted[key] += granted - 1
        return 0

    async def answers(self) -> bool:
        return bool(await self._try(lambda redis: redis.ping()))

    async def report_alive(self, queue: str) -> None:
        await self._try(lambda redis: redis.set(f"hitherto:alive:{queue}", 1, ex=ALIVE_SECONDS))

    async def is_served(self, queue: str) -> bool:
        return bool(await self._try(lambda redis: redis.exists(f"hitherto:alive:{queue}")))

    async def close(self) -> None:
        if self._client:
            await self._client.aclose()
