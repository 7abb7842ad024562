"""`hitherto branch`."""

import sys
from typing import Any

import click

from hitherto.cli.shell import (
    all_users_option,
    call,
    json_option,
    pages,
    plain,
    print_json,
    print_listing,
    say,
    space_option,
    user_option,
    when,
)
from hitherto.wire import actions
from hitherto.wire.base import Json
from hitherto.wire.errors import HithertoError

_shown_revision_option = click.option("--shown-revision", type=int, help="That of a diff. Refuse if it has changed.")


@click.group()
def branch() -> None:
    """Try things on a branch of the memory, then merge or discard it."""


@branch.command("list")
@space_option
@json_option
def list_branches(space: str, as_json: bool) -> None:
    """List the open branches."""

    def row(b: Json) -> list[object]:
        return [
            b["id"],
            {"": "(main)", None: "(private)"}.get(b["parent"], b["parent"]),
            b["inherited_revision"],
            b["owner"],
            when(b["expires_at"]),
        ]

    print_listing(actions.BRANCHES, as_json, ["branch", "parent", "forked at", "owner", "expires"], row, space=space)


@branch.command()
@click.argument("id")
@space_option
@click.option("--from", help="The branch to fork; by default main.")
@click.option("--revision", type=int, help="Fork from this revision in the past.")
@click.option("--checkpoint", help="Fork from this checkpoint.")
@click.option("--ttl-ms", type=int, help="Discard the branch after this long.")
@click.option("--visibility", type=click.Choice(["private", "team"]), help="By default private.")
def create(space: str, **body: Any) -> None:
    """Fork the branch ID. Other commands then take --branch ID."""
    call(actions.FORK, body, space=space)
    click.echo(f"Created the branch {plain(body['id'])}.")


def _describe(conflict: Json) -> str:
    where = f" ({conflict['subject']} {conflict['predicate']})" if conflict["subject"] else ""
    against = f" against the parent's {', '.join(conflict['parent_ids'])}" if conflict["parent_ids"] else ""
    sides = [_side("branch", conflict["on_branch"]), *(_side("parent", side) for side in conflict["on_parent"])]
    return plain("\n".join([f"! {conflict['kind']} conflict: {conflict['id']}{where}{against}", *sides]))


def _side(name: str, side: Json) -> str:
    start, end = when(side["valid_from"]), when(side["valid_to"])
    return f"    {name}: {side['text'] or side['id']}{start and ' From ' + start + '.'}{end and ' Until ' + end + '.'}"


def _warn(receipt: Json) -> None:
    for warning in receipt["warnings"]:
        say(f"Warning: {warning}")


@branch.command()
@click.argument("id")
@space_option
@user_option
@all_users_option
@json_option
def diff(space: str, as_json: bool, **body: Any) -> None:
    """Show what the branch has added (+), changed (~) and removed (-), and its conflicts (!)."""
    answers = list(pages(actions.DIFF, body, space=space))
    whole = {
        name: [entry for page in answers for entry in page[name]]
        for name in ("added", "changed", "removed", "conflicts")
    }
    if as_json:
        return print_json(whole | {name: answers[0][name] for name in ("revision", "children")})
    for sign, name in zip("+~-", whole, strict=False):
        for entry in whole[name]:
            turn = (
                f" ({entry['previous_lifecycle']} -> {entry['lifecycle']})"
                if name == "changed" and entry["lifecycle"]
                else ""
            )
            click.echo(plain(f"{sign} {entry['id']}: {entry['text']}{turn}"))
    for conflict in whole["conflicts"]:
        click.echo(_describe(conflict))
    if not any(whole.values()):
        say("The branch has changed nothing.")
    if children := answers[0]["children"]:
        say(plain(f"Once it is merged or discarded, its forks can no longer be merged: {', '.join(children)}"))
    if sys.stderr.isatty():
        say(f"To merge this and nothing written later, add --shown-revision {answers[0]['revision']} to the merge.")


@branch.command()
@click.argument("id")
@space_option
@click.option(
    "--strategy", type=click.Choice(["fail_on_conflict", "reconcile", "branch_wins"]), default="fail_on_conflict"
)
@_shown_revision_option
def merge(space: str, **body: Any) -> None:
    """Apply the branch to its parent, and close it."""
    try:
        receipt = call(actions.MERGE, body, space=space)
    except HithertoError as failure:
        for conflict in failure.details.get("conflicts", ()):
            say(_describe(conflict))
        raise
    _warn(receipt)
    click.echo(f"Merged {plain(body['id'])} as revision {receipt['revision']}.")


@branch.command()
@click.argument("id")
@space_option
@_shown_revision_option
def discard(space: str, **body: Any) -> None:
    """Throw the branch away."""
    _warn(call(actions.DISCARD, body, space=space))
    click.echo(f"Discarded {plain(body['id'])}.")


COMMANDS = [branch]
