"""MCP over streamable HTTP. It keeps no session, so any API process can answer any request."""

import asyncio
import json
from typing import Any

from litestar import asgi
from litestar.handlers import ASGIRouteHandler
from litestar.types import Receive, Scope, Send

from hitherto.core.call import Call
from hitherto.server.http.requests import identify, read_headers
from hitherto.server.http.routes import translate
from hitherto.server.operations import perform
from hitherto.wire.actions import Download
from hitherto.wire.codec import decode, to_json
from hitherto.wire.errors import Code, HithertoError
from hitherto.wire.spaces import MAX_INPUT_BYTES

_ACCEPT = (b"accept", b"application/json, text/event-stream")
# Its `iterencode` is written in Python, so it can be interrupted.
_ARGUMENTS = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


async def _perform(context: Any, tool: Any) -> Any:
    state, caller = context.request.scope["hitherto"]

    async def work(call: Call) -> Any:
        body = "".join(_ARGUMENTS.iterencode(tool.body)).encode(errors="surrogatepass")
        call.size = len(body)
        response = await perform(tool.action, call, decode(body, tool.action.request))
        if isinstance(response, Download):
            return b"".join([chunk async for chunk in response.chunks]).decode()
        return to_json(response)

    call = Call(
        service=state.service,
        caller=caller,
        action=tool.action.name,
        space=tool.space,
        branch=tool.branch,
        key=tool.key,
    )
    call.size = int(context.request.headers.get("content-length", MAX_INPUT_BYTES))
    try:
        return await state.loops.run(tool.action, call, work)
    except HithertoError:
        raise
    except Exception as failure:  # noqa: BLE001 (the boundary of a request)
        raise translate(failure) from None


def _create_manager(everything: bool) -> Any:
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

    from hitherto.agents.mcp.server import create_server

    return StreamableHTTPSessionManager(
        create_server(_perform, everything=everything), json_response=True, stateless=True
    )


class _Endpoint:
    """Starts on first use: the SDK is slow to import and large, and many servers never need it."""

    def __init__(self, everything: bool) -> None:
        self._everything = everything
        self._ready: asyncio.Future[Any] | None = None

    async def manager(self) -> Any:
        if not self._ready:
            self._ready = asyncio.get_running_loop().create_future()
            self._task = asyncio.create_task(self._run(self._ready))
        return await asyncio.shield(self._ready)

    async def _run(self, ready: "asyncio.Future[Any]") -> None:
        manager = await asyncio.to_thread(_create_manager, self._everything)
        async with manager.run():
            ready.set_result(manager)
            await asyncio.Event().wait()


def _route(path: str, everything: bool) -> ASGIRouteHandler:
    endpoint = _Endpoint(everything)

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        request: Any = scope
        caller = await identify(scope, read_headers(scope))
        if request["method"] != "POST":  # the protocol's way to say that the server has no stream of its own
            raise Code.METHOD_NOT_ALLOWED.error("send MCP messages by POST")
        headers = [header for header in request["headers"] if header[0] != b"accept"]
        request = {**request, "headers": [*headers, _ACCEPT], "hitherto": (scope["litestar_app"].state, caller)}
        await (await endpoint.manager()).handle_request(request, receive, send)

    return asgi(path, copy_scope=False)(answer)


def mcp_routes() -> list[ASGIRouteHandler]:
    return [_route("/memory/v1/mcp", everything=True), _route("/memory/v1/mcp/agent", everything=False)]
