"""Connecting to a server or to a folder."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hitherto.client import flows
from hitherto.client.binding import Over, Page, pages, runs
from hitherto.client.flows import Flow, Target
from hitherto.client.space import Handle, Space, When
from hitherto.client.transport import DEFAULT_URL, AsyncTransport, Transport
from hitherto.wire import actions
from hitherto.wire.base import Json
from hitherto.wire.erasure import Erasure
from hitherto.wire.errors import Code, ConflictError, NotFoundError, setup_error
from hitherto.wire.spaces import IN_PASSING
from hitherto.wire.tenants import DayOfUsage, Key, NewKey
from hitherto.wire.webhooks import Delivery, NewWebhook, Webhook

if TYPE_CHECKING:
    from hitherto.embedded.sharing import Share

Where = str | os.PathLike[str] | None
THROWAWAY = ":temporary:"


class _ByName(Handle[Over]):
    @runs
    def execute(
        self,
        /,
        space: str,
        action: str,
        *,
        body: Mapping[str, Any] | None = None,
        id: str | None = None,
        idempotency_key: str | None = None,
        branch: str = "",
    ) -> Flow[Any]:
        """Run any action by name, and return its JSON; for a download, its bytes."""
        return self._execute(space, action, dict(body or {}), id, idempotency_key, branch)

    def _execute(
        self, space: str, name: str, body: Json, id: str | None, key: str | None, branch: str | None
    ) -> Flow[Any]:
        action = actions.ACTIONS.get(name)
        if not action or action.upload:
            offered = ", ".join(known.name for known in actions.ACTIONS.values() if not known.upload)
            raise Code.ROUTE_NOT_FOUND.at("action", f"must be one of {offered}")
        if action is actions.CREATE:
            body = {"space": space, **body} if body.keys() & {"space", "config"} else {"space": space, "config": body}
        chunks: list[bytes] = []
        target, sink = Target(space, branch or "", tenant=space), chunks.append if action.download else None
        body |= {} if id is None else {"id": id}
        answer = yield from flows.call(action, target, body, patience=self._patience, key=key, sink=sink)
        return b"".join(chunks) if sink else answer


class MemoryActions(_ByName[Over]):
    @runs
    def __call__(self, /, space: str, request: Mapping[str, Any]) -> Flow[Any]:
        """The same as `execute`, with `action`, `body`, `id`, `idempotency_key` and `branch` in one mapping."""
        known = ("id", "idempotency_key", "branch")
        if unknown := request.keys() - {"action", "body", *known}:
            raise Code.UNKNOWN_FIELD.at(min(unknown), f"no such field; the fields are action, body, {', '.join(known)}")
        id, key, branch = map(request.get, known)
        return self._execute(space, request.get("action", ""), dict(request.get("body") or {}), id, key, branch)


class Client(_ByName[Over]):
    """Made by `connect`, `create` or `connect_async`."""

    _share: "Share | None" = None

    @runs
    def space(self, /, name: str, **config: Any) -> Flow[Space[Over]]:
        """The space of this name, which is created with `config` if it does not exist.

        With no config, a new space searches by meaning as well as by words.
        """
        space = Space(self._transport, Target(name), self._patience)
        try:
            yield from space._call(actions.INSPECT)
        except NotFoundError:
            with suppress(ConflictError):  # another program was faster
                yield from self._call(actions.CREATE, space=name, config=config or IN_PASSING)
        return space

    @runs
    def erase(self, /, **selectors: Any) -> Flow[Erasure]:
        """Erase a person, and wait for the highest level. Takes the fields of POST /memory/v1/erasures."""
        return self._call(actions.ERASE, **selectors)

    @runs
    def create_key(self, /, **fields: Any) -> Flow[NewKey]:
        """A key that reaches no further than this one. Takes the fields of POST /memory/v1/keys."""
        return self._call(actions.CREATE_OWN_KEY, **fields)

    @pages
    def list_keys(self) -> Page[Key]:
        return self._pages(actions.OWN_KEYS)

    @runs
    def revoke_key(self, /, id: str) -> Flow[Key]:
        return self._call(actions.REVOKE_OWN_KEY, id=id)

    @runs
    def usage(self, /, first: When | None = None, last: When | None = None) -> Flow[list[DayOfUsage]]:
        """Each day from the first to the last, by default the last 30."""
        return (yield from self._call(actions.OWN_USAGE, **{"from": first, "to": last})).items

    @runs
    def create_webhook(self, /, url: str, **fields: Any) -> Flow[NewWebhook]:
        """`events` and `spaces` narrow what it is sent."""
        return self._call(actions.CREATE_WEBHOOK, url=url, **fields)

    @runs
    def webhooks(self) -> Flow[list[Webhook]]:
        return (yield from self._call(actions.WEBHOOKS)).items

    @runs
    def delete_webhook(self, /, id: str) -> Flow[Webhook]:
        return self._call(actions.DELETE_WEBHOOK, id=id)

    @pages
    def deliveries(self, /, id: str) -> Page[Delivery]:
        """Those of one webhook, newest first."""
        return self._pages(actions.DELIVERIES, id=id)

    @property
    def memory(self) -> MemoryActions[Over]:
        """Actions by name, as Antfly's clients spell them: `memory(space, request)` and `memory.execute(...)`."""
        return MemoryActions(self._transport, self._target, self._patience)

    def close(self: "Client[Transport]") -> None:
        """If this was the last user of an embedded stack, the stack has stopped when this returns."""
        self._transport.close()
        if self._share:
            self._share.leave()

    async def aclose(self: "Client[AsyncTransport]") -> None:
        await self._transport.close()
        if self._share:
            await asyncio.to_thread(self._share.leave)

    def __enter__(self: "Client[Transport]") -> "Client[Transport]":
        return self

    def __exit__(self: "Client[Transport]", *_: object) -> None:
        self.close()

    async def __aenter__(self: "Client[AsyncTransport]") -> "Client[AsyncTransport]":
        return self

    async def __aexit__(self: "Client[AsyncTransport]", *_: object) -> None:
        await self.aclose()


def _join(where: Where) -> tuple[str, "Share | None"]:
    where = os.fspath(where or os.environ.get("HITHERTO_URL") or DEFAULT_URL)
    if "://" in where:
        return where, None
    from hitherto.embedded.sharing import Share  # which Windows cannot import

    return "http://localhost", Share(None if where == THROWAWAY else where)


def _client(kind: type[Over], url: str, share: "Share | None", api_key: str | None, patience: float) -> Client[Over]:
    key = api_key or (None if share else os.environ.get("HITHERTO_API_KEY"))
    client = Client(
        kind(url, key, socket=share.socket, refind=share.rejoin) if share else kind(url, key), Target(), patience
    )
    client._share = share
    return client


def connect(where: Where = None, *, api_key: str | None = None, retry_seconds: float = 30) -> Client[Transport]:
    """Connect to a server's URL, or to a folder, whose embedded stack is started unless it is running.

    `":temporary:"` is a new folder that is deleted afterwards. The defaults are HITHERTO_URL and, for a URL,
    HITHERTO_API_KEY. A request that is safe to repeat is retried for up to `retry_seconds`.
    """
    return _client(Transport, *_join(where), api_key, retry_seconds)


def create(folder: str | os.PathLike[str], *, retry_seconds: float = 30) -> Client[Transport]:
    """The same as `connect`, for a folder that is empty or does not exist yet."""
    if "://" in os.fspath(folder):
        raise setup_error("create takes a folder, and not a URL; reach a server with hitherto.connect")
    if (path := Path(folder).expanduser()).is_file() or any(path.glob("*")):
        raise setup_error(f"{path} holds data already; open it with hitherto.connect, or name a new folder")
    return connect(folder or path, retry_seconds=retry_seconds)


async def connect_async(
    where: Where = None, *, api_key: str | None = None, retry_seconds: float = 30
) -> Client[AsyncTransport]:
    """The same as `connect`, for a client whose methods are awaited."""
    return _client(AsyncTransport, *await asyncio.to_thread(_join, where), api_key, retry_seconds)
