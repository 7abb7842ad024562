"""What `hitherto worker` runs."""

import asyncio
import os
import sys
import warnings

import billiard
import click
from celery.exceptions import SecurityWarning

from hitherto.infra import logs
from hitherto.infra.bell import JOBS
from hitherto.infra.broker import read_url
from hitherto.infra.schema import check_database
from hitherto.server import collector
from hitherto.settings import Settings
from hitherto.wire.errors import HithertoError
from hitherto_workers.tasks import create_app

_NICENESS = 5  # on a machine that it shares with an API, requests come first


@click.command()
@click.option("--queues", default=JOBS)
@click.option("--concurrency", default=2)
@click.option("--monitor", default="")
@click.option("--start-method", type=click.Choice(["fork", "spawn"]), help="By default spawn on macOS, and else fork.")
def main(queues: str, concurrency: int, monitor: str, start_method: str | None) -> None:
    if start_method:
        billiard.set_start_method(start_method, force=True)
    logs.configure()
    try:
        settings = Settings.load()
        read_url(settings.require("broker_url"))
        app = create_app(asyncio.run(check_database(settings)), queues.split(","))
    except HithertoError as failure:
        sys.exit(f"Error: {failure.message}")
    if monitor:
        from hitherto_workers import monitoring

        host, _, port = monitor.rpartition(":")
        monitoring.serve(settings, host or "127.0.0.1", int(port))
    warnings.filterwarnings("ignore", category=SecurityWarning)  # about root; messages are JSON, never pickles
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    options = [f"--queues={queues}", f"--concurrency={concurrency}", f"--hostname={os.getpid()}@%h"]
    collector.calm()
    os.nice(_NICENESS)
    app.start(["--quiet", "worker", *options, *quiet])


if __name__ == "__main__":
    main()
