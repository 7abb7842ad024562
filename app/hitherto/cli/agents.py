"""Commands for coding agents: `setup`, `hook` and `precedents`."""

import os
from collections.abc import Sequence
from difflib import unified_diff
from pathlib import Path

import click

from hitherto.agents.coding import precedents as approvals
from hitherto.agents.coding import state as states
from hitherto.agents.coding.edits import NAMES, edits_for
from hitherto.agents.coding.hook import main as serve_event
from hitherto.agents.coding.project import project_at, root_of
from hitherto.agents.coding.setup import Change, Setup
from hitherto.cli.shell import json_option, plain, print_json, print_table, when
from hitherto.settings import Settings
from hitherto.wire.errors import setup_error

_ID_LENGTH = 10
_LEFT_TO_DO = {
    ("claude", False): "Start Claude Code anew.",
    ("claude", True): "Start Claude Code anew in this project, and accept its MCP server when asked.",
    ("codex", False): "Start Codex, type /hooks, and trust the new hooks. It skips them until you do.",
    ("codex", True): "Start Codex and trust this project. Then type /hooks, and trust the new hooks.",
}


@click.command()
@click.argument("agent", type=click.Choice(list(NAMES)))
@click.option("--project", is_flag=True, help="For the repository that you are in, and not for you everywhere.")
@click.option("--url", envvar="HITHERTO_URL", help='A server, with HITHERTO_API_KEY, or "embedded", the default.')
@click.option("--remove", is_flag=True, help="Take it out again. What was remembered stays.")
@click.option("--dry-run", is_flag=True, help="Show the change, and make none.")
def setup(agent: str, project: bool, url: str | None, remove: bool, dry_run: bool) -> None:
    """Give Claude Code or Codex a memory: install the hooks, the MCP server and the skill."""
    if url and url != "embedded" and not url.startswith(("http://", "https://")):
        raise click.BadParameter('give http://..., https://... or "embedded"', param_hint="--url")
    work, root = Setup(), root_of(Path.cwd())
    changes = list(work.plan(edits_for(agent, root if project else None), remove=remove))
    if not remove:
        _choose(work, url)
    elif not work.choices["files"]:
        work.choose(None, None, None)
    if not dry_run:
        work.apply(changes, remove=remove)
    for change in changes:
        click.echo(plain(_describe(change, remove=remove, dry_run=dry_run), lines=True))
    if not remove:
        folder = Settings(data_dir=work.choices.get("data_dir")).data_folder
        where = work.choices.get("url") or f"the embedded stack in {folder}"
        click.echo(f"Memory goes to {where}." + " That holds for all your projects." * project)
        if url == "embedded" and os.environ.get("HITHERTO_URL"):
            click.echo("HITHERTO_URL is set, and comes before that. Unset it where you start the agent.")
        click.echo(f"Each project has a space of its own. This one's is {project_at(root).space}.")
        click.echo(f"Left to do: {_LEFT_TO_DO[agent, project]} `hitherto doctor` checks the set-up.")


def _choose(work: Setup, url: str | None) -> None:
    """The choice is saved, as an agent that is started from a desktop has none of the shell's variables."""
    saved, folder = work.choices, Settings.load()
    url = None if url == "embedded" else url or saved.get("url")
    key = os.environ.get("HITHERTO_API_KEY") or (saved.get("api_key") if url == saved.get("url") else None)
    work.choose(url, key, str(folder.data_folder) if folder.data_dir else saved.get("data_dir"))


def _describe(change: Change, *, remove: bool, dry_run: bool) -> str:
    (path, what, _, _), before, after = change
    if before == after:
        return f"No change to {path}."
    if not dry_run:
        return f"Removed {what} from {path}." if remove else f"Added {what} to {path}."
    old, new = (before or "").splitlines(), (after or "").splitlines()
    return "\n".join(unified_diff(old, new, str(path), str(path), n=0, lineterm=""))  # neighbours may be secrets


@click.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def hook() -> None:
    """Serve one event of Claude Code or Codex, from standard input. `hitherto setup` installs it."""
    serve_event()


@click.group(invoke_without_command=True)
@click.option("--all", "everything", is_flag=True, help="Also the requests that are no precedents.")
@json_option
@click.pass_context
def precedents(context: click.Context, everything: bool, as_json: bool) -> None:
    """List this project's precedents: what you approved for a coding agent, and then succeeded."""
    if context.invoked_subcommand:
        return None
    with states.opened() as state:
        project = project_at(".").name
        requests, approving = approvals.latest_requests(state, project), approvals.is_approving(state, project)
    items = [
        {"id": request["fingerprint"][:_ID_LENGTH], "asked_at": int(request["asked_at"] * 1000)}
        | {name: request[name] for name in ("outcome", "followed", "agent", "tool", "folder", "input")}
        for request in requests
        if everything or approvals.is_precedent(request)
    ]
    if as_json:
        return print_json({"approving": approving, "items": items})
    rows = ([*(item | {"asked_at": when(item["asked_at"])}).values()] for item in items)
    print_table(["id", "asked", "outcome", "followed", "agent", "tool", "folder", "input"], rows)
    click.echo(f"Approving is {'on' if approving else 'off'} in {project}; see `hitherto precedents approve --help`.")


@precedents.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every precedent of this project.")
def revoke(ids: Sequence[str], everything: bool) -> None:
    """Be asked again about these."""
    if bool(ids) == everything:
        raise click.UsageError("give the ids, or --all")
    with states.opened() as state:
        project = project_at(".").name
        known = {one["fingerprint"][:_ID_LENGTH]: one for one in approvals.latest_requests(state, project)}
        if unknown := [id for id in ids if id not in known]:
            raise setup_error(f"this project has no precedent {unknown[0]}; `hitherto precedents` lists them")
        chosen = [known[id] for id in ids] or list(filter(approvals.is_precedent, known.values()))
        for request in chosen:
            approvals.revoke(state, project, request["fingerprint"])
    click.echo(f"Revoked {len(chosen)}.")


@precedents.command()
@click.argument("switch", type=click.Choice(["on", "off"]))
def approve(switch: str) -> None:
    """Let the hook approve exactly what this project's precedents ran: the same tool, input and folder."""
    with states.opened() as state:
        approvals.set_approving(state, project := project_at(".").name, switch == "on")
    click.echo(f"Approving is {switch} in {project}.")


COMMANDS = [setup, hook, precedents]
