"""The web application."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import structlog
from litestar import Litestar, Response, get
from litestar.datastructures import State
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from hitherto.core.call import Service
from hitherto.features.tenants import usage
from hitherto.infra import metrics
from hitherto.infra.logs import log
from hitherto.server.http import health, openapi
from hitherto.server.http.console import console, front_door
from hitherto.server.http.mcp import mcp_routes
from hitherto.server.http.routes import action_routes, respond_with_error
from hitherto.server.loops import Loops
from hitherto.server.operations import FOLLOW_UPS
from hitherto.settings import Settings
from hitherto.wire.base import Json


@get("/openapi.json")
async def openapi_document() -> Json:
    return openapi.document()


@get("/docs")
async def reference_page() -> Response[str]:
    return Response(openapi.reference_page(), media_type="text/html")


def create_app(settings: Settings, *, local: bool = False) -> ASGIApp:
    """`local` lets keyless requests from this machine in, while there is no key of any kind."""

    @asynccontextmanager
    async def lifespan(app: Litestar) -> AsyncIterator[None]:
        app.state.service = Service(settings, FOLLOW_UPS)
        app.state.loops = Loops(app.state.service)
        saving = asyncio.create_task(usage.keep_saving(app.state.service))
        try:
            yield
        finally:
            saving.cancel()
            await app.state.loops.close()
            await usage.save_all(app.state.service)
            await app.state.service.close()

    app = Litestar(
        [*action_routes(), *mcp_routes(), *health.ROUTES, front_door, console, openapi_document, reference_page],
        lifespan=[lifespan],
        state=State({"local": local}),
        exception_handlers={Exception: respond_with_error},
        openapi_config=None,
        logging_config=None,
    )
    return _observed(app)


def _observed(app: Litestar) -> ASGIApp:
    async def observed(scope: Scope, receive: Receive, send: Send) -> None:
        request: Any = scope
        if request["type"] != "http":
            return await app(scope, receive, send)
        # Routed undecoded, so that an id may hold a slash.
        request["path"] = request["raw_path"].decode(errors="replace")
        request_id, started, status = secrets.token_hex(8), time.perf_counter(), 0
        structlog.contextvars.bind_contextvars(request_id=request_id)

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = [(b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message["headers"], *marks]
            await send(message)

        await app(scope, receive, send_marked)
        # The template, as the path itself holds ids.
        route, elapsed = request.get("path_template", "unknown"), time.perf_counter() - started
        method = request["method"] if route != "unknown" else "other"
        metrics.REQUESTS.labels(method, route, status).observe(elapsed)
        log.info("request", method=method, route=route, status=status, ms=round(elapsed * 1000, 2))

    return observed
