"""Listening."""

import asyncio
import errno
import socket
from collections.abc import Callable, Sequence
from typing import Any

import uvicorn

from hitherto.infra.waiting import STOPPING
from hitherto.wire.errors import setup_error

DRAIN_SECONDS = 20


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


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        STOPPING.set()
        await super().shutdown(sockets)


def create_server(app: Any) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http="httptools",
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    return _Server(config)


async def serve(server: uvicorn.Server, sockets: Sequence[socket.socket], on_ready: Callable[[], None]) -> None:
    serving = asyncio.create_task(server.serve(list(sockets)))
    while not (server.started or serving.done()):
        await asyncio.sleep(0.005)
    if server.started:
        on_ready()
    await serving
