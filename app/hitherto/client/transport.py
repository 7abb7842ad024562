"""Running flows over HTTP, blocking or not. Nothing else in the client exists twice."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import aclosing
from typing import Any, Generic, TypeVar

import httpx

from hitherto.client.flows import Exchange, Flow
from hitherto.wire.errors import setup_error

T = TypeVar("T")
C = TypeVar("C", httpx.Client, httpx.AsyncClient)

DEFAULT_URL = "http://127.0.0.1:8080"


def _options(url: str, api_key: str | None, timeout: float) -> dict[str, Any]:
    if not url.startswith(("http://", "https://")):
        raise setup_error(f"{url} is not a server's URL; it must begin with http:// or https://")
    headers = {"Authorization": f"Bearer {api_key.strip()}"} if api_key else {}
    local = httpx.URL(url).host in ("127.0.0.1", "localhost", "::1")  # never through a proxy
    # Loading the certificates takes longer than most commands do.
    verify = url.startswith("https")
    return {"base_url": url, "headers": headers, "timeout": timeout, "trust_env": not local, "verify": verify}


def _request(client: httpx.Client | httpx.AsyncClient, exchange: Exchange) -> httpx.Request:
    headers = {name.encode(): value for name, value in exchange.headers.items()}
    return client.build_request(
        exchange.method, exchange.url, params=exchange.params, headers=headers, content=exchange.content
    )


class _Connected(ABC, Generic[C]):
    """`refind` gives the socket again once it stops answering, for a stack that has restarted has a new one."""

    def __init__(
        self,
        url: str,
        api_key: str | None,
        *,
        timeout: float = 120,
        socket: str | None = None,
        refind: Callable[[], str] | None = None,
    ) -> None:
        self._options, self._socket, self._refind = _options(url, api_key, timeout), socket, refind
        self._client: C = self._open()
        self._retired: list[C] = []  # closed with the last, as other threads or tasks may still be in them

    @abstractmethod
    def _open(self) -> C: ...

    def _move_to(self, socket: str) -> None:
        if socket != self._socket:
            self._retired.append(self._client)
            self._socket = socket
            self._client = self._open()


class Transport(_Connected[httpx.Client]):
    def _open(self) -> httpx.Client:
        transport = httpx.HTTPTransport(uds=self._socket, verify=False) if self._socket else None
        return httpx.Client(transport=transport, **self._options)

    def run(self, flow: Flow[T]) -> T:
        outcome = None
        while True:
            try:
                step = flow.send(outcome)
            except StopIteration as done:
                result: T = done.value
                return result
            outcome = self._exchange(step) if isinstance(step, Exchange) else time.sleep(step)  # type: ignore[func-returns-value]

    def _exchange(self, exchange: Exchange) -> httpx.Response | httpx.TransportError:
        try:
            response = self._client.send(_request(self._client, exchange), stream=True)
            try:
                if exchange.sink and response.is_success:
                    for chunk in response.iter_bytes():
                        exchange.receive(chunk)
                else:
                    response.read()
            finally:
                response.close()
        except httpx.TransportError as failure:
            if self._refind and isinstance(failure, httpx.ConnectError):
                self._move_to(self._refind())
            return failure
        return response

    def iterate(self, page: Callable[[str | None], Flow[tuple[Sequence[T], str | None]]]) -> Iterator[T]:
        items, cursor = self.run(page(None))
        yield from items
        while cursor:
            items, cursor = self.run(page(cursor))
            yield from items

    def close(self) -> None:
        for client in (*self._retired, self._client):
            client.close()


class AsyncTransport(_Connected[httpx.AsyncClient]):
    def _open(self) -> httpx.AsyncClient:
        transport = httpx.AsyncHTTPTransport(uds=self._socket, verify=False) if self._socket else None
        return httpx.AsyncClient(transport=transport, **self._options)

    async def run(self, flow: Flow[T]) -> T:
        outcome = None
        while True:
            try:
                step = flow.send(outcome)
            except StopIteration as done:
                result: T = done.value
                return result
            outcome = await (self._exchange(step) if isinstance(step, Exchange) else asyncio.sleep(step))

    async def _exchange(self, exchange: Exchange) -> httpx.Response | httpx.TransportError:
        try:
            async with aclosing(await self._client.send(_request(self._client, exchange), stream=True)) as response:
                if exchange.sink and response.is_success:
                    async for chunk in response.aiter_bytes():
                        exchange.receive(chunk)
                else:
                    await response.aread()
        except httpx.TransportError as failure:
            if self._refind and isinstance(failure, httpx.ConnectError):
                self._move_to(await asyncio.to_thread(self._refind))
            return failure
        return response

    async def iterate(self, page: Callable[[str | None], Flow[tuple[Sequence[T], str | None]]]) -> AsyncIterator[T]:
        cursor = None
        while True:
            items, cursor = await self.run(page(cursor))
            for item in items:
                yield item
            if not cursor:
                return

    async def close(self) -> None:
        for client in (*self._retired, self._client):
            await client.aclose()
