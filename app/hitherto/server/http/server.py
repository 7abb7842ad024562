"""Listening."""

import asyncio
import errno
import os
import socket
import tempfile
from collections.abc import Callable, Sequence
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.supervisors import Multiprocess

from hitherto.infra.metrics import SHARED_COUNTS
from hitherto.infra.waiting import STOPPING
from hitherto.wire.errors import setup_error

DRAIN_SECONDS = 20
_SILENT_SECONDS = 60  # after which a process is taken for hung; one that is only starting on a busy machine is not


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server((str(address[0]), port), family=family, backlog=2048)
    except OSError as failure:
        if failure.errno == errno.EADDRINUSE:
            raise setup_error(
                f"port {port} is in use on {host}; stop what has it, or choose another with --port"
            ) from None
        raise setup_error(f"cannot listen on {host}:{port}: {failure.strerror}") from None


class _Connection(HttpToolsProtocol):
    def shutdown(self) -> None:
        """The server calls this on each as it begins to drain."""
        STOPPING.set()
        super().shutdown()


def _config(app: Any, **more: Any) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        http=_Connection,
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=DRAIN_SECONDS,
        **more,
    )


def create_server(app: Any) -> uvicorn.Server:
    return uvicorn.Server(_config(app))


def serve_in_processes(make_app: Callable[[], Any], sockets: Sequence[socket.socket], count: int) -> None:
    """Each process makes an application of its own, and is replaced if it dies. /metrics adds up all of theirs."""
    with tempfile.TemporaryDirectory(prefix="hitherto-metrics-") as counts:
        os.environ[SHARED_COUNTS] = counts
        config = _config(make_app, factory=True, workers=count, timeout_worker_healthcheck=_SILENT_SECONDS)
        Multiprocess(config, list(sockets)).run()


async def serve(server: uvicorn.Server, sockets: Sequence[socket.socket], on_ready: Callable[[], None]) -> None:
    serving = asyncio.create_task(server.serve(list(sockets)))
    while not (server.started or serving.done()):
        await asyncio.sleep(0.005)
    if server.started:
        on_ready()
    await serving
