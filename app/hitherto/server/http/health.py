"""Liveness, readiness and metrics."""

from contextlib import suppress

from litestar import Response, get
from litestar.datastructures import State

from hitherto.core.call import Service
from hitherto.infra import metrics
from hitherto.server.http.requests import HttpRequest, read_headers, require_operator_or_loopback
from hitherto.wire.base import Json
from hitherto.wire.errors import HithertoError


@get("/healthz")
async def healthz() -> Json:
    return {"status": "ok"}


@get("/readyz")
async def readyz(state: State) -> Json:
    """Ready without Redis too, as reads and ordinary writes go on; the answer says what is missing."""
    service: Service = state.service
    await service.schema.check(afresh=True)
    found = {"broker": await service.broker.answers(), "workers": await service.broker.is_served("jobs")}
    return {"status": "ready" if all(found.values()) else "degraded", "database": True, **found}


@get("/metrics")
async def metrics_page(request: HttpRequest, state: State) -> Response[bytes]:
    service: Service = state.service
    peer = request.scope["client"]
    require_operator_or_loopback(service.settings, read_headers(request.scope), peer[0] if peer else "127.0.0.1")
    rows = []
    with suppress(HithertoError):
        async with service.database.session() as session:
            rows = [(name, kind, value) for name, kind, value in await session.fetch("service_statistics")]
    rows += [("database_up", None, bool(rows)), ("broker_up", None, await service.broker.answers())]
    return Response(metrics.exposition(rows), media_type=metrics.MEDIA_TYPE)


ROUTES = [healthz, readyz, metrics_page]
