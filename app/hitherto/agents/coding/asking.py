"""One request with no retries. The client's HTTP library takes longer to import than a hook may run."""

import json
import socket
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import HTTPHandler, ProxyHandler, Request, build_opener

from hitherto.agents.coding.places import Destination
from hitherto.settings import Settings
from hitherto.wire.errors import Code, error


class _OverSocket(HTTPHandler):
    def __init__(self, path: str) -> None:
        super().__init__()
        self.path = path

    def http_open(self, req: Request) -> Any:
        def connection(host: str, **_: Any) -> HTTPConnection:
            made = HTTPConnection(host)
            made.sock = socket.socket(socket.AF_UNIX)
            made.sock.settimeout(req.timeout)
            made.sock.connect(self.path)
            return made

        return self.do_open(connection, req)


def ask(to: Destination, path: str, body: dict[str, Any] | None = None) -> Any:
    url = to.url or "http://localhost"
    handlers: list[Any] = [ProxyHandler({})] if urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1") else []
    if not to.url:
        from hitherto.embedded.folder import running

        if not (api := (running(to.data) or {}).get("api")):
            raise Code.UNAVAILABLE.error("the embedded stack is not running yet")
        handlers.append(_OverSocket(api))
    content = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
    request = Request(url.rstrip("/") + path, content, {"Content-Type": "application/json"})
    if to.api_key:
        request.add_unredirected_header("Authorization", f"Bearer {to.api_key.strip()}")
    try:
        try:
            with build_opener(*handlers).open(request, timeout=Settings.load().hook_wait_ms / 1000) as response:
                return json.load(response)
        except HTTPError as refusal:
            told = json.load(refusal)
            raise error(told["code"], told["error"]) from None
    except (OSError, HTTPException, ValueError, KeyError) as failure:
        raise Code.UNAVAILABLE.error(f"no answer from {to.where}: {failure}") from None


def ask_space(to: Destination, space: str, route: str, body: dict[str, Any] | None = None) -> Any:
    return ask(to, f"/memory/v1/spaces/{quote(space, safe='')}{route}", body)
