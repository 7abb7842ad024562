"""Serving the console's files. They hold no data: the page calls the API like any other client."""

from functools import cache
from importlib.resources import files

from litestar import Response, get

from hitherto.server.http.requests import HttpRequest
from hitherto.wire.errors import Code

_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


@cache
def _files() -> dict[str, bytes]:
    return {entry.name: entry.read_bytes() for entry in (files("hitherto.server") / "console").iterdir()}


@get(["/console", "/console/{name:str}"])
async def console(request: HttpRequest) -> Response[bytes]:
    name = request.path_params.get("name", "index.html")
    if name not in _files():
        raise Code.ROUTE_NOT_FOUND.error("the console has no such file")
    return Response(_files()[name], media_type=_MEDIA_TYPES[name.rpartition(".")[2]], headers=_HEADERS)
