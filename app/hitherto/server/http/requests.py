"""Reading an HTTP request: who sent it, and what it asks."""

import binascii
import re
from base64 import b64decode
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, unquote

from litestar import Request
from litestar.types import Scope

from hitherto.core.call import DEFAULT_WAIT, Call
from hitherto.core.caller import Caller
from hitherto.features.tenants.auth import authenticate, is_operator, limit_rate
from hitherto.settings import Settings
from hitherto.wire.actions import Action
from hitherto.wire.base import Strict
from hitherto.wire.codec import decode, decode_query
from hitherto.wire.errors import Code

HttpRequest = Request[Any, Any, Any]
Headers = Mapping[str, str]

MAX_WAIT = 60
_LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1])(:\d+)?", re.IGNORECASE)
_FORWARDING = re.compile(r"forwarded|via|x-forwarded-.*|x-real-ip|(cf-connecting|true-client)-ip")
_QUALIFIERS = {"x-antfly-database": "default", "x-antfly-namespace": "public"}


def read_headers(scope: Scope) -> dict[str, str]:
    return {name.decode("latin-1"): value.decode(errors="replace") for name, value in scope["headers"]}


async def identify(scope: Scope, headers: Headers) -> Caller:
    """Only an embedded stack has a private socket, or is `local`, which means bound to loopback."""
    state, server = scope["litestar_app"].state, scope["server"]
    near = state.local or (server is not None and server[1] is None)
    await state.service.schema.check()
    caller = await authenticate(state.service, _secret(headers), trusted=near and _is_own_request(headers))
    await limit_rate(state.service, caller)
    return caller


def require_operator_or_loopback(settings: Settings, headers: Headers, peer: str) -> None:
    on_loopback = peer.startswith("127.") or peer == "::1"
    if not (on_loopback and _is_own_request(headers)) and not is_operator(settings, _secret(headers)):
        raise Code.UNAUTHORIZED.error("from another machine this takes the operator's key")


def _secret(headers: Headers) -> str | None:
    if "authorization" not in headers:
        return None
    scheme, _, secret = headers["authorization"].strip().partition(" ")
    secret = secret.strip()
    if scheme.lower() not in ("bearer", "apikey", "basic") or not secret:
        raise Code.UNAUTHORIZED.error("the Authorization header must read `Bearer KEY`")
    if scheme.lower() != "bearer":
        with suppress(binascii.Error, ValueError):
            user, colon, password = b64decode(secret, validate=True).decode().partition(":")
            secret = (password or user or secret) if colon else secret
    return secret


def _is_own_request(headers: Headers) -> bool:
    """False for what a web page, a rebound DNS name or a proxy could have sent to a loopback port."""
    host = headers.get("host", "")
    return (
        bool(_LOOPBACK_HOST.fullmatch(host))
        and headers.get("origin", f"http://{host}") == f"http://{host}"
        and headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        and not any(map(_FORWARDING.fullmatch, headers))
    )


async def read_call(http: HttpRequest, headers: Headers, call: Call, action: Action[Any, Any]) -> Callable[[], Strict]:
    """Fill in the call from the path and headers. Returns what decodes the request, which may take long."""
    for name, default in _QUALIFIERS.items():
        if headers.get(name, "") not in ("", default):
            raise Code.CAPABILITY_UNAVAILABLE.at(name, f'must be "{default}"; the key selects the tenant')
    try:
        path = {name: unquote(value, errors="strict") for name, value in http.scope["path_params"].items()}
        query = parse_qsl(http.scope["query_string"].decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise Code.INVALID_CHARACTER.error("the URL is not valid UTF-8; percent-encode UTF-8 bytes") from None
    branches = {value for name, value in query if name == "branch"} | {headers.get("x-antfly-memory-branch", "")}
    if len(branches - {""}) > 1:
        raise Code.INVALID_REQUEST.at("branch", "the query and the header name different branches; give one")
    call.space, call.tenant, call.branch = path.get("space", ""), path.get("tenant", ""), max(branches)
    call.key = headers.get("idempotency-key")
    call.wait, call.wait_for_change, call.defer = _preference(headers.get("prefer", ""))
    body = b"" if action.upload else await _body(http, headers, action.max_body)
    call.size, call.upload = len(body), _chunks(http) if action.upload else None
    query = [pair for pair in query if pair[0] != "branch"]
    if query and (body.strip() or not action.in_query(http.method)):
        raise Code.UNKNOWN_FIELD.at(query[0][0][:80], "belongs in the JSON body, not in the query")
    return partial(_decode, action.request, body, query, path.get("id"))


def _decode(kind: type[Strict], body: bytes, query: list[tuple[str, str]], path_id: str | None) -> Strict:
    request = decode_query(query, kind) if query else decode(body, kind)
    if path_id is not None:
        if getattr(request, "id") not in ("", path_id):  # noqa: B009 (only some requests have an id)
            raise Code.INVALID_REQUEST.at("id", "differs from the id in the path; leave it out")
        setattr(request, "id", path_id)  # noqa: B010
    return request


async def _chunks(http: HttpRequest) -> AsyncIterator[bytes]:
    while True:
        message = await http.receive()
        if message["type"] != "http.request":
            raise Code.INVALID_REQUEST.error("the connection closed before the body had ended")
        yield message.get("body", b"")
        if not message.get("more_body"):
            return


async def _body(http: HttpRequest, headers: Headers, most: int) -> bytes:
    size, parts = 0, []
    if int(headers.get("content-length", 0)) <= most:
        async for chunk in _chunks(http):
            parts.append(chunk)
            if (size := size + len(chunk)) > most:
                break
        else:
            return b"".join(parts)
    raise Code.INPUT_TOO_LARGE.error(f"the body exceeds {most} bytes; split it, or use POST /imports")


def _preference(header: str) -> tuple[float, float, bool]:
    defer = "respond-async" in header.lower()
    if asked := re.search(r"\bwait\s*=\s*\"?(\d{1,9})", header, re.IGNORECASE):
        seconds = min(int(asked[1]), MAX_WAIT)
        return seconds, seconds, defer
    return 0 if defer else DEFAULT_WAIT, 0, defer
