"""The `hitherto` command."""

import sys

import click

from hitherto.cli import branches, changing, demo, entities, erasure, files, importing, ingest, memory, running, tenants
from hitherto.cli.shell import plain, tolerate_any_terminal
from hitherto.wire.errors import HithertoError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="hitherto")
def hitherto() -> None:
    """Long-term memory for AI agents.

    Start with `hitherto serve`. The other commands find the server by HITHERTO_URL and HITHERTO_API_KEY.
    """


for module in (running, memory, changing, entities, importing, branches, erasure, files, ingest, tenants, demo):
    for command in module.COMMANDS:
        hitherto.add_command(command)


def main() -> None:
    tolerate_any_terminal()
    try:
        hitherto(prog_name="hitherto")
    except HithertoError as failure:
        click.echo(
            f"Error: {plain(failure.message if failure.code == 'Setup' else str(failure), lines=True)}", err=True
        )
        sys.exit(1)
