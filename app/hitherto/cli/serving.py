"""What `hitherto serve` does. It imports the web application late, while the worker is starting."""

import asyncio
import ipaddress
import logging
import shutil
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from hitherto.cli.shell import say
from hitherto.embedded import folder
from hitherto.embedded.sharing import Share, take_if_unused
from hitherto.embedded.stack import Stack, settings_for
from hitherto.features.tenants.tenants import ensure_local_tenant
from hitherto.infra import broker, logs, schema
from hitherto.infra.database import Database
from hitherto.server import collector
from hitherto.server.http import server
from hitherto.settings import Settings
from hitherto.wire.errors import setup_error

_KEYLESS = 'Requests from this machine need no key: they act as the admin of the tenant "local".'
_KEYED = "Every request needs a key. With HITHERTO_OPERATOR_KEY set, `hitherto key create local` makes one."


def serve(settings: Settings, host: str, port: int, processes: int, for_clients: str | None) -> None:
    """`for_clients` opens no port, and serves for as long as a client holds a share of the stack."""
    embedded = not settings.database_url
    if embedded and settings.broker_url:
        raise setup_error("HITHERTO_BROKER_URL is set without HITHERTO_DATABASE_URL; set both, or neither")
    if embedded and processes > 1:
        raise setup_error("the embedded stack has one API process; for --processes, set HITHERTO_DATABASE_URL")
    logs.configure(logging.WARNING if embedded else logging.INFO)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit())
    with ExitStack() as cleanup:
        sockets, notes, loopback = [], [], False
        if not for_clients:
            sockets.append(cleanup.enter_context(server.listen(host, port)))
            address, port = sockets[0].getsockname()[:2]
            notes.append(f"Hitherto is listening on http://{f'[{address}]' if ':' in address else address}:{port}")
            loopback = ipaddress.ip_address(address).is_loopback
        if processes > 1:
            _check(settings)
            say(notes[0])
            return server.serve_in_processes(partial(_hosted_app, settings), sockets, processes)
        if not embedded:
            return _run(settings, sockets, False, lambda _stop: say(notes[0]))
        if not for_clients and "for_clients" in (folder.running(settings.data_folder) or {}):
            # Hooks or programs have started the stack. This is one more of its users, which gives it a port.
            cleanup.callback((share := Share(str(settings.data_folder))).leave)
            joined = settings_for(settings, Path(share.socket).parent)
            notes.append(f"It shares the stack that was running on {share.data}. Its console is at /console.")
            return _run(joined, sockets, loopback, lambda _stop: say("\n".join(notes)))
        last = cleanup.enter_context(ExitStack())  # what must outlast the stack
        if for_clients == "throwaway":
            last.callback(shutil.rmtree, settings.data_folder, ignore_errors=True)
        stack = cleanup.enter_context(Stack(settings, say))
        keyless = asyncio.run(_prepare(stack.settings)) and loopback
        notes += [f"Its console is at /console, and its data in {stack.data}", _KEYLESS if keyless else _KEYED]
        addresses = {"api": str(stack.sockets / "api.sock")} | ({"for_clients": for_clients} if for_clients else {})
        sockets.append(cleanup.enter_context(socket.create_server(addresses["api"], family=socket.AF_UNIX)))
        stack.start_worker()

        def stop_when_unused(stop: Callable[[], None]) -> None:
            while not (lock := take_if_unused(stack.data)):
                time.sleep(0.05)
            last.enter_context(lock)
            stop()

        def on_ready(stop: Callable[[], None]) -> None:
            stack.announce(**addresses)
            if for_clients:
                threading.Thread(target=stop_when_unused, args=[stop], daemon=True).start()
            else:
                say("\n".join(notes))

        _run(stack.settings, sockets, loopback, on_ready)


async def _prepare(settings: Settings) -> bool:
    """Migrate. Returns whether requests may come without a key."""
    url = settings.require("database_url")
    await schema.migrate(settings.require("maintenance_url"), url)
    database = Database(url, settings)
    try:
        return await ensure_local_tenant(database) and not settings.operator_key
    finally:
        await database.close()


def _check(settings: Settings) -> None:
    from hitherto.features.erasure.ledger_file import catch_up

    broker.read_url(settings.require("broker_url"))
    asyncio.run(schema.check_database(settings))
    asyncio.run(catch_up(settings, say))


def _app(settings: Settings, local: bool) -> object:
    from hitherto.server.http.app import create_app

    app = create_app(settings, local=local)
    collector.calm()
    return app


def _hosted_app(settings: Settings) -> object:
    """For a process that has just been started."""
    logs.configure()
    return _app(settings, local=False)


def _run(
    settings: Settings, sockets: list[socket.socket], local: bool, on_ready: Callable[[Callable[[], None]], None]
) -> None:
    import uvloop  # late too, so that Windows, which lacks it, is first told what to do

    _check(settings)
    api = server.create_server(_app(settings, local))
    uvloop.run(server.serve(api, sockets, lambda: on_ready(lambda: setattr(api, "should_exit", True))))
