"""Where a request runs. The main event loop keeps what is light, and lends side loops to tenants for the rest.

A side loop has a thread and connections of its own. Python takes the interpreter from it whenever the main loop asks,
so no feature has to pause. Only a single call into C cannot be interrupted; `wire/codec.py` cuts up the long ones.
"""

import asyncio
import sys
import threading
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import uvloop
from msgspec.structs import replace

from hitherto.core.call import Call, Service
from hitherto.infra.database import TooHeavyError
from hitherto.server import collector
from hitherto.wire import actions as a
from hitherto.wire.actions import Action, Download

T = TypeVar("T")

SIDE_LOOPS = 3
# The main loop waits this long for the interpreter each time that it wakes, which is some twenty times a request.
_SWITCH_SECONDS = 0.0001

# What these do follows from the size of their bodies and of the rows that they read, and both are watched.
# Each either only reads or is one transaction, so it can be begun again on a side loop.
_LIGHT: set[object] = {a.RECALL, a.LIST, a.GET, a.HISTORY, a.EVIDENCE, a.EXPLAIN, a.BRIEF, a.USAGE, a.OUTCOMES}
_LIGHT |= {a.GET_RECORD, a.LIST_RECORDS, a.SEARCH_RECORDS, a.PUT_RECORD, a.PUT_RECORDS, a.DELETE_RECORD}
_LIGHT |= {a.REMEMBER, a.OBSERVE, a.ASSERTIONS, a.CORRECT, a.REPLACE, a.OUTCOME, a.PIN, a.ACCESS}
_LIGHT |= {a.SPACES, a.INSPECT, a.CHANGES, a.OPERATION, a.OPERATIONS, a.ERASURE, a.ERASURES}
_LIGHT |= {a.CREATE, a.FORK, a.FORK_LINEAGE, a.BRANCHES, a.LINEAGE, a.DISCARD, a.CHECKPOINT, a.CHECKPOINTS}
_LIGHT_WRITE_BYTES = 16 * 2**10  # every word of it is stemmed and hashed
_LIGHT_READ_BYTES = 80 * 2**10  # room for the longest vector


class _SideLoop:
    def __init__(self, main: Service) -> None:
        settings = main.settings
        # Heavy requests keep their connections for long, so it is no sign of overload to wait long for one.
        patience = max(settings.pool_timeout_ms, settings.statement_timeout_ms)
        settings = replace(settings, pool_size=max(settings.pool_size // 2, 1), pool_timeout_ms=patience)
        self.service = Service(settings, main.follow_ups, main.bell, main.meter)
        self.requests = Counter[int]()  # by tenant
        self.loop = uvloop.new_event_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, name="side loop", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.run(self._closing.wait())
            runner.run(self.service.close())

    async def close(self) -> None:
        self.loop.call_soon_threadsafe(self._closing.set)
        await asyncio.to_thread(self._thread.join)

    @contextmanager
    def lent_to(self, tenant_id: int) -> Iterator[None]:
        self.requests[tenant_id] += 1
        try:
            yield
        finally:
            self.requests -= Counter([tenant_id])

    async def stream(self, tenant_id: int, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        with self.lent_to(tenant_id):
            async for chunk in _read_on(self.loop, chunks):
                yield chunk


class Loops:
    """Used from the main loop only."""

    def __init__(self, main: Service) -> None:
        sys.setswitchinterval(_SWITCH_SECONDS)
        self._sides = [_SideLoop(main) for _ in range(SIDE_LOOPS)]

    async def close(self) -> None:
        await asyncio.gather(*(side.close() for side in self._sides))

    async def run(self, action: Action[Any, Any], call: Call, work: Callable[[Call], Awaitable[T]]) -> T:
        """`work` is all of a request, from decoding to encoding. It may be begun twice, each time with a new call."""
        try:
            return await self._run(action, call, work)
        finally:  # afterwards, so that what the request stored is measured too
            if call.caller.tenant_id:
                call.service.meter.count(call.caller.tenant_id, action.name)

    async def _run(self, action: Action[Any, Any], call: Call, work: Callable[[Call], Awaitable[T]]) -> T:
        if action in _LIGHT and call.size <= (_LIGHT_READ_BYTES if action.reads_only else _LIGHT_WRITE_BYTES):
            with suppress(TooHeavyError):
                return await work(replace(call, light=True))
        if not any(side.requests for side in self._sides):
            collector.tidy()
        tenant_id = call.caller.tenant_id
        # A tenant keeps to one loop however much it sends, which leaves the others free.
        side = min(self._sides, key=lambda side: (tenant_id not in side.requests, len(side.requests)))
        upload = call.upload and _read_on(asyncio.get_running_loop(), call.upload)
        with side.lent_to(tenant_id):
            answer = await _run_on(side.loop, lambda: work(replace(call, service=side.service, upload=upload)))
        if isinstance(answer, Download):
            answer.chunks = side.stream(tenant_id, answer.chunks)
        return answer


async def _run_on(loop: asyncio.AbstractEventLoop, work: Callable[[], Awaitable[T]]) -> T:
    """Cancelling this cancels the work."""

    async def run() -> T:
        return await work()

    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(run(), loop))


async def _read_on(loop: asyncio.AbstractEventLoop, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """A stream that belongs to another loop. A chunk is made only when it is asked for."""
    while (chunk := await _run_on(loop, lambda: anext(chunks, None))) is not None:
        yield chunk
