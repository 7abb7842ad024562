"""Connections, and the bounded queue for them: overload is answered at once, and no tenant can take them all.

The driver's own pool knows nothing of tenants, and starts a task to lend a connection and another to take it back,
which costs as much as a query. Here a free connection changes hands without a turn of the event loop.
"""

import asyncio
import math
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Any

import asyncpg

from hitherto.settings import Settings
from hitherto.wire.errors import Code, HithertoError

if TYPE_CHECKING:
    _Connection = asyncpg.Connection[asyncpg.Record]
else:
    _Connection = asyncpg.Connection

NO_TENANT = 0  # as when a key is looked up; this counts only towards the whole
_CLOSING_SECONDS = 5
_IDLE_SECONDS = 300  # after which a firewall may have dropped a connection without a word


class Connection(_Connection):
    allowance = math.inf  # how much more its present borrower may read, in bytes
    vector_schema = "public"  # where pgvector is, as SQL writes it
    distributed = False  # whether its database is spread over a Citus cluster


def _share(settings: Settings) -> int:
    return max(settings.pool_size * 7 // 10, min(settings.pool_size, 2))


def most_present(settings: Settings) -> int:
    """How many of one tenant's transactions may hold a connection or wait for one."""
    return settings.max_queued // 4 + _share(settings)


def overloaded() -> HithertoError:
    return Code.UNAVAILABLE.error("the server is overloaded; send the same request again", retry_after=1)


class Pool:
    """Connections are made on demand, so a pool can be made while the database is down."""

    def __init__(self, connect: Callable[[], Awaitable[Connection]], settings: Settings) -> None:
        self._connect = connect
        self._share = _share(settings)
        self._most, self._most_of_tenant = settings.max_queued, most_present(settings)
        self._timeout = settings.pool_timeout_ms / 1000
        self._places = asyncio.Semaphore(settings.pool_size)
        self._shares: dict[int, asyncio.Semaphore] = {}
        self._present = Counter[int]()  # holding a connection or waiting for one
        self._total = 0
        self._closed = False
        self._idle = deque[tuple[Connection, float]]()  # and since when
        self._endings: set[asyncio.Task[None]] = set()

    async def take(self, tenant_id: int) -> Connection:
        """Raises TimeoutError if the wait is too long. What is taken must go to `give_back` or `end_later`."""
        if self._total >= self._most or (tenant_id and self._present[tenant_id] >= self._most_of_tenant):
            raise overloaded()
        if tenant_id not in self._shares:
            self._shares[tenant_id] = asyncio.Semaphore(self._share if tenant_id else self._most)
        self._present[tenant_id] += 1
        self._total += 1
        passed = []
        try:
            for gate in (self._shares[tenant_id], self._places):
                async with asyncio.timeout(self._timeout) if gate.locked() else nullcontext():
                    await gate.acquire()
                passed.append(gate)
            return self._last_used() or await self._connect()
        except BaseException:
            self._leave(tenant_id, *passed)
            raise

    def _last_used(self) -> Connection | None:
        """It has the warmest caches."""
        while self._idle and time.monotonic() - self._idle[0][1] > _IDLE_SECONDS:
            self._idle.popleft()[0].terminate()
        while self._idle:
            if not (connection := self._idle.pop()[0]).is_closed():
                return connection
        return None

    def give_back(self, tenant_id: int, connection: Connection) -> None:
        """For a connection that is running nothing and is in no transaction."""
        if self._closed:
            connection.terminate()
        else:
            self._idle.append((connection, time.monotonic()))
        self._leave(tenant_id, self._shares[tenant_id], self._places)

    def end_later(self, tenant_id: int, connection: Connection, ending: Coroutine[Any, Any, object]) -> None:
        """Give the connection back after `ending`, which nobody waits for. If that fails, it is not used again."""

        async def end() -> None:
            try:
                with suppress(Exception):
                    await ending
            finally:
                if not connection.is_closed() and connection.is_in_transaction():
                    connection.terminate()
                self.give_back(tenant_id, connection)

        task = asyncio.create_task(end())
        self._endings.add(task)
        task.add_done_callback(self._endings.discard)

    def discard(self, tenant_id: int, connection: Connection) -> None:
        """For a connection in an unknown state. Closing it rolls back, and lets a cancellation reach the server."""
        self.end_later(tenant_id, connection, connection.close(timeout=_CLOSING_SECONDS))

    async def drain(self) -> None:
        """Wait for what was left to `end_later`."""
        if self._endings:
            await asyncio.wait(self._endings, timeout=_CLOSING_SECONDS)

    async def close(self) -> None:
        await self.drain()
        self._closed = True
        idle, self._idle = self._idle, deque()
        await asyncio.gather(*(one.close(timeout=_CLOSING_SECONDS) for one, _ in idle), return_exceptions=True)

    def _leave(self, tenant_id: int, *gates: asyncio.Semaphore) -> None:
        for gate in gates:
            gate.release()
        self._total -= 1
        self._present[tenant_id] -= 1
        if not self._present[tenant_id]:
            del self._present[tenant_id], self._shares[tenant_id]
