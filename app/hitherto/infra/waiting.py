"""The waiting room, where transactions that have met a lock wait without a connection.

Those that want the same thing form a line. Only its first takes a seat, which is the right to wait inside PostgreSQL,
so it is in the lock's own queue and cannot be passed for ever. Once it is through, the rest go on as usual.
"""

import asyncio
import threading
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from hitherto.infra.pool import most_present, overloaded
from hitherto.settings import Settings
from hitherto.wire.errors import Code, UnavailableError

STOPPING = threading.Event()  # the process is draining its requests, so none should wait for a change
_BRIEF_MS = 20  # for a lock, without a seat
_SEATED_MS = 1000  # with one, unless other lines wait for it


class LockedError(UnavailableError):
    """A transaction gave up waiting for a lock, and was rolled back."""

    def __init__(self) -> None:
        super().__init__(Code.UNAVAILABLE, "the space is busy with other work; send the same request again")
        self.retry_after = 1


class Wanted(NamedTuple):
    tenant_id: int
    space: str
    read_only: bool  # a reader does not wait for a writer, so each has a line of its own


@dataclass
class _Line:
    front: asyncio.Lock = field(default_factory=asyncio.Lock)
    length: int = 0
    through: bool = False


class WaitingRoom:
    def __init__(self, settings: Settings) -> None:
        self._seat_count = max((settings.pool_size + 1) // 3, 1)
        self._seats = asyncio.Semaphore(self._seat_count)
        self._most, self._most_of_tenant = settings.max_queued, most_present(settings)
        self._lines: dict[Wanted, _Line] = {}
        self._present = Counter[int]()

    @asynccontextmanager
    async def turn(self, wanted: Wanted, deadline: float, *, held_up: bool) -> AsyncIterator[int]:
        """Holds one transaction, and gives the milliseconds for which that may wait for a lock.

        `held_up` says that its last attempt met one. `deadline` is on the event loop's clock.
        """
        if held_up or wanted in self._lines:
            with self._in_line(wanted) as line:
                async with AsyncExitStack() as held:
                    await _enter(held, line.front, deadline)
                    if not line.through:
                        await _enter(held, self._seats, deadline)
                        yield _BRIEF_MS if len(self._lines) > self._seat_count else _SEATED_MS
                        line.through = True
                        del self._lines[wanted]
                        return
        yield _BRIEF_MS

    @contextmanager
    def _in_line(self, wanted: Wanted) -> Iterator[_Line]:
        if self._present.total() >= self._most or self._present[wanted.tenant_id] >= self._most_of_tenant:
            raise overloaded()
        line = self._lines.setdefault(wanted, _Line())
        line.length += 1
        self._present[wanted.tenant_id] += 1
        try:
            yield line
        finally:
            line.length -= 1
            self._present -= Counter([wanted.tenant_id])
            if not (line.length or line.through):
                del self._lines[wanted]


async def _enter(held: AsyncExitStack, gate: asyncio.Lock | asyncio.Semaphore, deadline: float) -> None:
    try:
        async with asyncio.timeout_at(deadline):
            await held.enter_async_context(gate)
    except TimeoutError:
        raise LockedError from None
