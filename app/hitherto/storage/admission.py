"""Bounding the queue for connections, so that overload is answered at once and one tenant cannot take them all."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hitherto.errors import error
from hitherto.settings import Settings


class Admission:
    def __init__(self, settings: Settings) -> None:
        self._share = max(settings.pool_size * 7 // 10, min(settings.pool_size, 2))
        self._most = settings.max_queued
        self._timeout = settings.pool_timeout_ms / 1000
        self._present = Counter[int]()
        self._total = 0
        self._gates: dict[int, asyncio.Semaphore] = {}

    @asynccontextmanager
    async def __call__(self, tenant_id: int | None) -> AsyncIterator[None]:
        """Looking up a key has no tenant yet, and counts only towards the whole."""
        key = tenant_id or 0
        if self._total >= self._most or (key and self._present[key] >= self._most // 4 + self._share):
            raise error("Unavailable", "the server is overloaded; send the same request again", retry_after=1)
        gate = self._gates.get(key) or self._gates.setdefault(
            key, asyncio.Semaphore(self._share if key else self._most)
        )
        self._present[key] += 1
        self._total += 1
        try:
            async with asyncio.timeout(self._timeout if gate.locked() else None):
                await gate.acquire()
            try:
                yield
            finally:
                gate.release()
        finally:
            self._total -= 1
            self._present[key] -= 1
            if not self._present[key]:
                del self._present[key], self._gates[key]
