"""Commands that run the service. They import the server late, so that the other commands start quickly."""

import asyncio
import ipaddress
import logging
import os
import signal
import socket
import sys
from contextlib import ExitStack

import click
from msgspec.structs import replace

from hitherto.cli.shell import say
from hitherto.errors import setup_error
from hitherto.settings import Settings

data_option = click.option(
    "--data-dir", type=click.Path(file_okay=False), help="Where the embedded stack keeps its data."
)


def load_settings(data_dir: str | None = None) -> Settings:
    settings = Settings.load()
    return replace(settings, data_dir=data_dir) if data_dir else settings


@click.command()
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", default=8080, type=click.IntRange(0, 65535), help="The port to listen on.")
@data_option
def serve(host: str, port: int, data_dir: str | None) -> None:
    """Run the API. With no HITHERTO_DATABASE_URL, also run PostgreSQL, Valkey and a worker."""
    from hitherto import logs
    from hitherto.embedded.stack import Stack
    from hitherto.http.server import listen

    settings = load_settings(data_dir)
    embedded = not settings.database_url
    if embedded and settings.broker_url:
        raise setup_error("HITHERTO_BROKER_URL is set without HITHERTO_DATABASE_URL; set both, or neither")
    logs.configure(logging.WARNING if embedded else logging.INFO)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit())
    with ExitStack() as cleanup:
        listener = cleanup.enter_context(listen(host, port))
        address, port = listener.getsockname()[:2]
        notes = [f"Hitherto is listening on http://{f'[{address}]' if ':' in address else address}:{port}"]
        local = embedded and ipaddress.ip_address(address).is_loopback
        if embedded:
            stack = cleanup.enter_context(Stack(settings, say))
            settings = stack.settings
            keyless = asyncio.run(_prepare_embedded(settings)) and local
            stack.start_worker()
            notes.append(f"Data is kept in {stack.data}")
            notes.append(_KEYLESS if keyless else _KEYED)
        _run_api(settings, [listener], local, "\n".join(notes))


_KEYLESS = 'Requests from this machine need no key: they act as the admin of the tenant "local".'
_KEYED = "Every request needs a key. With HITHERTO_OPERATOR_KEY set, `hitherto key create local` makes one."


async def _prepare_embedded(settings: Settings) -> bool:
    from hitherto.storage import schema
    from hitherto.storage.database import Database
    from hitherto.tenants.tenants import ensure_local_tenant

    url = settings.require("database_url")
    await schema.migrate(settings.require("maintenance_url"), url)
    database = await Database.open(url, settings)
    try:
        return await ensure_local_tenant(database) and not settings.operator_key
    finally:
        await database.close()


def _run_api(settings: Settings, sockets: list[socket.socket], local: bool, ready: str) -> None:
    import uvloop

    from hitherto.http import server
    from hitherto.http.app import create_app
    from hitherto.storage.schema import check_database

    settings.require("broker_url")
    asyncio.run(check_database(settings.require("database_url"), settings.load_hash_key()))
    uvloop.run(server.serve(server.create_server(create_app(settings, local=local)), sockets, lambda: say(ready)))


@click.command()
def migrate() -> None:
    """Bring the database up to date, as the role in HITHERTO_MAINTENANCE_URL.

    The role in HITHERTO_DATABASE_URL is created if it is missing, and given what it needs.
    """
    from hitherto.storage import schema

    settings = load_settings()
    owner_url = settings.maintenance_url or settings.require("database_url")
    applied = asyncio.run(schema.migrate(owner_url, settings.database_url or owner_url))
    click.echo(f"Applied {', '.join(applied)}." if applied else "The database is up to date.")


@click.command()
@click.option("--concurrency", default=2, type=click.IntRange(1), help="How many jobs to run at once.")
def worker(concurrency: int) -> None:
    """Run jobs on Celery. Given HITHERTO_MAINTENANCE_URL, also do the scheduler's work."""
    _become_worker("jobs,maintenance" if load_settings().maintenance_url else "jobs", concurrency)


@click.command()
def scheduler() -> None:
    """Run scrubs when they are due, and add shards, as the role in HITHERTO_MAINTENANCE_URL."""
    load_settings().require("maintenance_url")
    _become_worker("maintenance", 1)


def _become_worker(queues: str, concurrency: int) -> None:
    os.execv(
        sys.executable,
        [sys.executable, "-P", "-m", "hitherto_workers", f"--queues={queues}", f"--concurrency={concurrency}"],
    )


COMMANDS = [serve, migrate, worker, scheduler]
