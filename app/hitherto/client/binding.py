"""Makes a flow into a method that blocks or is awaited, by the transport of the object that it is called on."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, overload

from hitherto.client.flows import Flow
from hitherto.client.transport import AsyncTransport, Transport

P = ParamSpec("P")
T = TypeVar("T")
Over = TypeVar("Over", bound=Transport | AsyncTransport)
Page = Callable[[str | None], Flow[tuple[Sequence[T], str | None]]]  # from a cursor to items and the next cursor


class _Blocking(Protocol):
    @property
    def _transport(self) -> Transport: ...


class _Awaited(Protocol):
    @property
    def _transport(self) -> AsyncTransport: ...


class runs(Generic[P, T]):
    def __init__(self, flow: Callable[Concatenate[Any, P], Flow[T]]) -> None:
        self._flow = flow

    @overload
    def __get__(self, instance: _Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, instance: _Awaited, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, instance: Any, owner: type) -> Any:
        flow: Any = self._flow
        return (
            flow
            if instance is None
            else wraps(flow.__get__(instance))(lambda *a, **k: instance._transport.run(flow(instance, *a, **k)))
        )


class pages(Generic[P, T]):
    def __init__(self, page: Callable[Concatenate[Any, P], Page[T]]) -> None:
        self._page = page

    @overload
    def __get__(self, instance: _Blocking, owner: type) -> Callable[P, Iterator[T]]: ...
    @overload
    def __get__(self, instance: _Awaited, owner: type) -> Callable[P, AsyncIterator[T]]: ...
    def __get__(self, instance: Any, owner: type) -> Any:
        page: Any = self._page
        return (
            page
            if instance is None
            else wraps(page.__get__(instance))(lambda *a, **k: instance._transport.iterate(page(instance, *a, **k)))
        )
