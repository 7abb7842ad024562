"""A route for each action, and the one translation of errors into HTTP."""

import math
import re
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import quote

from litestar import Response, route
from litestar.exceptions import HTTPException
from litestar.handlers import HTTPRouteHandler
from litestar.response.base import ASGIResponse
from litestar.response.streaming import ASGIStreamingResponse

from hitherto.core.call import Call
from hitherto.infra.logs import log
from hitherto.server.http.requests import HttpRequest, identify, read_call, read_headers
from hitherto.server.operations import authorize, perform
from hitherto.wire.actions import ACTIONS, Action, Download
from hitherto.wire.codec import encode, encode_in_pieces
from hitherto.wire.erasure import Erasure
from hitherto.wire.errors import Code, HithertoError
from hitherto.wire.receipts import UNFINISHED, Receipt


def action_routes() -> list[HTTPRouteHandler]:
    endpoints = [(action, method, path) for action in ACTIONS.values() for method, path in action.endpoints]
    routes = [_route(*endpoint) for endpoint in endpoints]
    # A fixed path wins over a parameter for every method, which would put the id "search" out of reach.
    for parent, _, last in {path.rpartition("/") for *_, path in endpoints if not path.endswith("}")}:
        routes += [
            _route(a, method, f"{parent}/{last}", last) for a, method, path in endpoints if path == f"{parent}/{{id}}"
        ]
    return routes


def _route(action: Action[Any, Any], method: str, path: str, fixed_id: str | None = None) -> HTTPRouteHandler:
    async def answer(request: HttpRequest) -> ASGIResponse:
        state, headers = request.app.state, read_headers(request.scope)
        if fixed_id:
            request.scope["path_params"] = {**request.scope["path_params"], "id": fixed_id}
        caller = await identify(request.scope, headers)
        authorize(action, caller)  # before the body is read
        call = Call(service=state.service, caller=caller, action=action.name)
        decode = await read_call(request, headers, call, action)

        async def work(call: Call) -> ASGIResponse | Download:
            response = await perform(action, call, decode())
            return response if isinstance(response, Download) else _as_json(action, method, call, response)

        response: ASGIResponse | Download = await state.loops.run(action, call, work)
        if not isinstance(response, Download):
            return response
        assert action.download
        media_type = response.media_type or action.download.split()[0]
        return ASGIStreamingResponse(iterator=_explained(response.chunks), media_type=media_type)

    typed_path = re.sub(r"\{(\w+)}", r"{\1:str}", path)
    return route(typed_path, http_method=[method], status_code=action.status)(answer)  # type: ignore[list-item]


async def _explained(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """The status has been sent, so an error becomes the last line. The connection is then cut, so that no client
    takes the download for whole.
    """
    try:
        async for chunk in chunks:
            yield chunk
    except HithertoError as failure:
        yield b"\n" + encode(failure.to_wire()) + b"\n"
        raise


def _as_json(action: Action[Any, Any], method: str, call: Call, response: Any) -> ASGIResponse:
    status, extra = action.status, {}
    if method != "GET" and getattr(response, "phase", None) in UNFINISHED:
        status, extra = 202, {"Location": _location(call, response)}
    body = encode_in_pieces(response)
    return ASGIResponse(body=body, status_code=status, headers=extra, media_type="application/json")


def _location(call: Call, pending: Receipt | Erasure) -> str:
    if isinstance(pending, Receipt):
        return f"/memory/v1/spaces/{quote(call.space, safe='')}/operations/{pending.id}"
    return f"/{'admin' if call.caller.has('operator') else 'memory'}/v1/erasures/{pending.id}"


def respond_with_error(request: HttpRequest, failure: Exception) -> Response[bytes]:
    headers = dict(failure.headers or {}) if isinstance(failure, HTTPException) else {}
    refusal = failure if isinstance(failure, HithertoError) else translate(failure)
    if refusal.retryable:
        headers["Retry-After"] = str(math.ceil(refusal.retry_after or 1))
    if refusal.status == 405:
        headers.setdefault("Allow", "POST")
    if refusal.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    body = encode(refusal.to_wire())
    return Response(body, status_code=refusal.status, headers=headers, media_type="application/json")


def translate(failure: Exception) -> HithertoError:
    status = failure.status_code if isinstance(failure, HTTPException) else 500
    if status == 404:
        return Code.ROUTE_NOT_FOUND.error("no such route; /docs lists them")
    if status == 405:
        return Code.METHOD_NOT_ALLOWED.error("this route does not take this method; /docs lists the routes")
    if status < 500:
        return Code.INVALID_REQUEST.error("the request is not valid HTTP for this server; check its Host header")
    log.error("request_crashed", exc_info=(type(failure), failure, failure.__traceback__))
    return Code.INTERNAL.error("an unexpected error; the server's log has it under this response's X-Request-Id")
