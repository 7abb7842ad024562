"""Serving the console's files. They hold no data: the page calls the API like any other client."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable

from litestar import Response, get
from litestar.response import Redirect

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


def _served(folder: Traversable, path: str = "") -> Iterator[tuple[str, tuple[bytes, str]]]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _served(entry, f"{path}/{entry.name}")
        elif media_type := _MEDIA_TYPES.get(entry.name.rpartition(".")[2]):
            yield f"{path}/{entry.name}", (entry.read_bytes(), media_type)


@cache
def _files() -> dict[str, tuple[bytes, str]]:
    return dict(_served(files("hitherto.server") / "console"))


@get(["/console", "/console/{path:path}"])
async def console(request: HttpRequest) -> Response[bytes]:
    if not (found := _files().get(request.path_params.get("path", "/index.html"))):
        raise Code.ROUTE_NOT_FOUND.error("the console has no such file")
    return Response(found[0], media_type=found[1], headers=_HEADERS)


@get("/", status_code=302)
async def front_door() -> Redirect:
    return Redirect("/console")
