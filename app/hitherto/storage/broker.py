"""What Redis holds besides the bell: rate limits and workers' signs of life. All of it may be lost."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from hitherto.logs import log

_TIMEOUT = 0.5
_REST_SECONDS = 2  # after a failure, so that an outage slows few requests

# A bucket that holds one second's requests, kept as the time at which it would be full again.
_TAKE = """
local clock = redis.call('TIME')
local now = clock[1] * 1000000 + clock[2]
local full_at = math.max(tonumber(redis.call('GET', KEYS[1]) or 0), now) + tonumber(ARGV[1])
if full_at - now > 1000000 then return full_at - now - 1000000 end
redis.call('SET', KEYS[1], string.format('%.0f', full_at), 'PX', 2000)
return 0
"""


class Broker:
    def __init__(self, url: str) -> None:
        self._url = url.replace("redis+socket://", "unix://").replace("virtual_host=", "db=")
        self._client: Any = None
        self._resting_until = 0.0

    async def _try(self, command: Callable[[Any], Awaitable[Any]]) -> Any:
        """The command's result, or None if Redis does not answer."""
        import redis.asyncio  # only a server with rate limits pays for this

        if time.monotonic() < self._resting_until:
            return None
        self._client = self._client or redis.asyncio.from_url(self._url, max_connections=2**16)
        try:
            async with asyncio.timeout(_TIMEOUT):
                return await command(self._client)
        except (OSError, redis.RedisError) as failure:
            self._resting_until = time.monotonic() + _REST_SECONDS
            log.warning("broker_unreachable", cause=type(failure).__name__)
            return None

    async def seconds_to_wait(self, tenant_id: int, per_second: int) -> float:
        """Count a request. With Redis down nobody is limited, as that is better than nobody being served."""
        cost = 1_000_000 // per_second if per_second else 2_000_000
        return (await self._try(lambda redis: redis.eval(_TAKE, 1, f"hitherto:rate:{tenant_id}", cost)) or 0) / 1e6

    async def answers(self) -> bool:
        return bool(await self._try(lambda redis: redis.ping()))

    async def report_alive(self, queue: str) -> None:
        await self._try(lambda redis: redis.set(f"hitherto:alive:{queue}", 1, ex=10))

    async def is_served(self, queue: str) -> bool:
        return bool(await self._try(lambda redis: redis.exists(f"hitherto:alive:{queue}")))

    async def close(self) -> None:
        if self._client:
            await self._client.aclose()
