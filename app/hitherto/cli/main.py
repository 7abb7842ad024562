"""The `hitherto` command. It imports only the command that is run, as hooks run on every prompt."""

import io
import sys
from importlib import import_module

import click

from hitherto.wire.errors import HithertoError

_MODULES = {
    "running": "serve migrate worker scheduler mcp doctor backup rekey",
    "memory": "remember configure recall explain spaces",
    "changes": "changes",
    "changing": "replace correct settle",
    "entities": "entity",
    "importing": "import",
    "branches": "branch",
    "erasure": "erase erasures access-request ledger",
    "files": "memory-md export restore",
    "ingest": "ingest",
    "agents": "setup hook precedents",
    "tenants": "tenant key usage",
    "webhooks": "webhook",
    "demo": "demo",
    "models": "fetch-model",
}
_MODULE_OF = {command: module for module, commands in _MODULES.items() for command in commands.split()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in [_MODULE_OF[cmd_name]] if cmd_name in _MODULE_OF else _MODULES:  # all, for "did you mean"
            for command in import_module(f"hitherto.cli.{module}").COMMANDS:
                self.add_command(command)
        return self.commands.get(cmd_name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="hitherto")
def hitherto() -> None:
    """Long-term memory for AI agents.

    Start with `hitherto serve`. The other commands find the server by HITHERTO_URL and HITHERTO_API_KEY.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # what the terminal's encoding lacks is printed as an escape
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        hitherto(prog_name="hitherto")
    except HithertoError as failure:
        from hitherto.cli.shell import say

        say(f"Error: {failure.message if failure.code == 'Setup' else failure}")
        sys.exit(1)
