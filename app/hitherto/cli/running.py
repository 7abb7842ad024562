"""Commands that run the service. They import the server late, so that the other commands start quickly."""

import asyncio
import os
import sys

import click
from msgspec.structs import replace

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
@click.option("--for-clients", type=click.Choice(["kept", "throwaway"]), hidden=True)
def serve(host: str, port: int, data_dir: str | None, for_clients: str | None) -> None:
    """Run the API. With no HITHERTO_DATABASE_URL, also run PostgreSQL, Valkey and a worker."""
    from hitherto.cli import serving

    serving.serve(load_settings(data_dir), host, port, for_clients)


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


@click.command()
@click.option("--space", "-s", envvar="HITHERTO_SPACE", help="The space for tool calls that name none.")
@click.option("--all", "everything", is_flag=True, help="Offer every action, not only those that an agent needs.")
@data_option
def mcp(space: str | None, everything: bool, data_dir: str | None) -> None:
    """Serve MCP over standard input and output, from HITHERTO_URL or else the embedded stack."""
    from hitherto.mcp import stdio

    url = None if data_dir else os.environ.get("HITHERTO_URL")
    asyncio.run(stdio.serve(url or str(load_settings(data_dir).data_folder), space, everything=everything))


def _become_worker(queues: str, concurrency: int) -> None:
    os.execv(
        sys.executable,
        [sys.executable, "-P", "-m", "hitherto_workers", f"--queues={queues}", f"--concurrency={concurrency}"],
    )


COMMANDS = [serve, migrate, worker, scheduler, mcp]
