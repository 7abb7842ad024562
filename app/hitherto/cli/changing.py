"""Commands that say that a memory no longer holds."""

from typing import Any, get_args

import click

from hitherto.cli.shell import branch_option, call, plain, space_option, time_option, user_option
from hitherto.wire import actions
from hitherto.wire.claims import LifecycleName


@click.command()
@click.argument("id")
@click.argument("replaces", metavar="OLD...", nargs=-1, required=True)
@space_option
@click.option("--reason", help="Why it changed.")
@user_option
@branch_option
def replace(space: str, branch: str, **body: Any) -> None:
    """Say that the claim ID replaces each claim OLD. They end where it starts, and their past is kept."""
    call(actions.REPLACE, body, space=space, branch=branch)
    click.echo(plain(f"{body['id']} now replaces {', '.join(body['replaces'])}."))


@click.command()
@click.argument("id")
@click.argument("lifecycle", type=click.Choice(get_args(LifecycleName)))
@space_option
@click.option("--reason", required=True, help="Why.")
@time_option("--ended-at", "With superseded: when it stopped being true. By default now.")
@user_option
@branch_option
def correct(space: str, branch: str, **body: Any) -> None:
    """Retract the claim ID, end it with nothing in its place, or restore it."""
    memory = call(actions.GET, {"id": body["id"], "user_id": body["user_id"]}, space=space, branch=branch)
    if body["lifecycle"] == "superseded" and body["ended_at"] is None:
        body["ended_at"] = "now"
    call(actions.CORRECT, body | {"expected_revision": memory["revision"]}, space=space, branch=branch)
    click.echo(plain(f"{body['id']} is corrected to {body['lifecycle']}."))


@click.command()
@click.argument("id")
@space_option
@click.option("--reason", required=True, help="Why it is right.")
@user_option
@branch_option
def settle(space: str, branch: str, **body: Any) -> None:
    """Settle a dispute for the claim ID. Each rival gives up the time that it shares with it."""
    result = call(actions.SETTLE, body, space=space, branch=branch)["result"]
    rivals = ", ".join(f"{count} {outcome}" for outcome, count in result.items() if count)
    click.echo(plain(f"{body['id']} is kept. Rivals: {rivals or 'none'}."))


COMMANDS = [replace, correct, settle]
