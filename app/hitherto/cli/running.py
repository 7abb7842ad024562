"""Commands that run the service. They import the server late, so that the other commands start quickly."""

import asyncio
import logging
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click
from msgspec.structs import replace

from hitherto.cli.shell import output, say, user_option
from hitherto.infra import logs
from hitherto.settings import Settings

data_option = click.option(
    "--data-dir", type=click.Path(file_okay=False), help="Where the embedded stack keeps its data."
)
monitor_option = click.option("--monitor", default="", metavar="[HOST:]PORT", help="Serve /healthz and /metrics there.")


def load_settings(data_dir: str | None = None) -> Settings:
    settings = Settings.load()
    return replace(settings, data_dir=data_dir) if data_dir else settings


@click.command()
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", default=8080, type=click.IntRange(0, 65535), help="The port to listen on.")
@click.option("--processes", default=1, type=click.IntRange(1), help="How many answer requests. Each can use one core.")
@data_option
@click.option("--for-clients", type=click.Choice(["kept", "throwaway"]), hidden=True)
def serve(host: str, port: int, processes: int, data_dir: str | None, for_clients: str | None) -> None:
    """Run the API. With no HITHERTO_DATABASE_URL, also run PostgreSQL, Valkey and a worker."""
    from hitherto.cli import serving

    serving.serve(load_settings(data_dir), host, port, processes, for_clients)


@click.command()
@click.option("--distribute", is_flag=True, help="Then spread it over its Citus cluster, by tenant. This is for good.")
def migrate(distribute: bool) -> None:
    """Bring the database up to date, as the role in HITHERTO_MAINTENANCE_URL.

    The role in HITHERTO_DATABASE_URL is created if it is missing, and given what it needs.
    """
    from hitherto.infra import nodes, schema

    settings = load_settings()
    owner_url = settings.maintenance_url or settings.require("database_url")
    applied = asyncio.run(schema.migrate(owner_url, settings.database_url or owner_url))
    click.echo(f"Applied {', '.join(applied)}." if applied else "The database is up to date.")
    if distribute:
        changed = asyncio.run(nodes.distribute(owner_url))
        click.echo("Distributed it by tenant." if changed else "It is distributed already.")


@click.command()
@click.option("--concurrency", default=2, type=click.IntRange(1), help="How many jobs to run at once.")
@monitor_option
def worker(concurrency: int, monitor: str) -> None:
    """Run jobs on Celery. Given HITHERTO_MAINTENANCE_URL, also do the scheduler's work."""
    _become_worker("jobs,maintenance" if load_settings().maintenance_url else "jobs", concurrency, monitor)


@click.command()
@monitor_option
def scheduler(monitor: str) -> None:
    """Run scrubs when they are due, add shards and move large spaces, as the role in HITHERTO_MAINTENANCE_URL."""
    load_settings().require("maintenance_url")
    _become_worker("maintenance", 1, monitor)


@click.command()
@click.option("--space", "-s", envvar="HITHERTO_SPACE", help="The space for tool calls that name none.")
@click.option("--project", is_flag=True, help="Use the same memory as the hooks of a coding agent in this folder.")
@click.option("--all", "everything", is_flag=True, help="Offer every action, not only those that an agent needs.")
@user_option
@data_option
def mcp(space: str | None, project: bool, user_id: str | None, everything: bool, data_dir: str | None) -> None:
    """Serve MCP over standard input and output, from HITHERTO_URL or else the embedded stack.

    With --user, every call is for that end user, and no tool can reach another's memory.
    """
    from hitherto.agents.coding.places import Destination, destination
    from hitherto.agents.coding.project import project_at
    from hitherto.agents.mcp import stdio

    to = Destination(None if data_dir else os.environ.get("HITHERTO_URL"), None, load_settings(data_dir).data_folder)
    if project:
        to = to if data_dir else destination()
        space = space or project_at(os.environ.get("CLAUDE_PROJECT_DIR") or ".").space
    asyncio.run(stdio.serve(to.where, to.api_key, space, user_id, everything=everything))


def _become_worker(queues: str, concurrency: int, monitor: str) -> None:
    if monitor:
        if not monitor.rpartition(":")[2].isdecimal():
            raise click.BadParameter("give a port, or HOST:PORT", param_hint="--monitor")
        from hitherto.infra.metrics import SHARED_COUNTS

        os.environ[SHARED_COUNTS] = tempfile.mkdtemp(prefix="hitherto-metrics-")
    options = [f"--queues={queues}", f"--concurrency={concurrency}", f"--monitor={monitor}"]
    os.execv(sys.executable, [sys.executable, "-P", "-m", "hitherto_workers", *options])


def _server_unless(data_dir: str | None) -> str | None:
    """A folder that is named goes before the server that clients use."""
    return None if data_dir else os.environ.get("HITHERTO_URL")


@click.command()
@data_option
def doctor(data_dir: str | None) -> None:
    """Check the deployment that the settings describe, and the set-up of coding agents. Say what to mend."""
    from hitherto.cli.doctor import examine

    async def report() -> bool:
        failed = False
        async for severity, message in examine(load_settings(data_dir), _server_unless(data_dir)):
            click.echo(f"{severity:<5}{message}")
            failed |= severity == "FAIL"
        return failed

    logs.configure(logging.ERROR)
    sys.exit(int(asyncio.run(report())))


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--restore", is_flag=True, help="Restore FILE into an empty data folder instead.")
@data_option
def backup(file: Path, restore: bool, data_dir: str | None) -> None:
    """Write all of the embedded stack's data, and its hash key, to FILE.

    FILE.ledger is written too, and is kept current, so that restoring FILE brings back nobody erased since.
    """
    from hitherto.embedded import backup
    from hitherto.embedded.stack import ledger_of
    from hitherto.files.ledger import keep_copy

    settings = load_settings(data_dir)
    if settings.database_url:
        raise click.UsageError("this is for the embedded stack; back up your own PostgreSQL with its tools")
    if restore:
        if not file.is_file():
            raise click.BadParameter("there is no such file", param_hint="FILE")
        if backup.restore(settings, file, lambda _: None):
            return say(
                f"Restored into {settings.data_folder}. Whatever was erased since goes again at the first start."
            )
        missing = backup.ledger_beside(file)
        return say(
            f"Restored into {settings.data_folder}, without {missing}. If anything was erased since, replay a ledger."
        )
    if server := _server_unless(data_dir):
        if not (settings.data_folder / "postgres").exists():
            raise click.UsageError(
                f"HITHERTO_URL names {server}, but a backup is made from a data folder, and {settings.data_folder} "
                "has no database. Run this where the server runs, or save a space with `hitherto export`."
            )
        say(f"Backing up the embedded stack in {settings.data_folder}. A backup does not go through HITHERTO_URL.")
    os.umask(0o077)
    with output(str(file)) as target:
        backup.back_up(settings, target, say)
        if str(file) != "-" and (file.is_file() or not file.exists()):  # and not a pipe or a device
            keep_copy(ledger_of(settings), backup.ledger_beside(file))


@click.command()
@click.option("--despite-jobs", is_flag=True, help="Go on although jobs are unfinished that may need the old key.")
@data_option
def rekey(despite_jobs: bool, data_dir: str | None) -> None:
    """Change the data over to the present hash key, after the old one was lost or leaked. Stop all processes first.

    All memory stays. Erased ids and sources are no longer refused, and earlier idempotency keys and cursors lapse.
    """
    from hitherto.embedded.stack import Stack
    from hitherto.features.portable import rekeying

    settings = load_settings(data_dir)
    if not settings.database_url and not (settings.data_folder / "postgres").exists():
        raise click.UsageError(f"{settings.data_folder} has no database; give --data-dir, or set HITHERTO_DATABASE_URL")
    with ExitStack() as cleanup:
        settings = settings if settings.database_url else cleanup.enter_context(Stack(settings, say)).settings
        changed = asyncio.run(rekeying.rekey(settings, say, despite_jobs=despite_jobs))
    lost = "What was erased stays erased, but its ids and sources are no longer refused."
    click.echo(f"The data now has this hash key. {lost}" if changed else "The data has this hash key already.")


COMMANDS = [serve, migrate, worker, scheduler, mcp, doctor, backup, rekey]
