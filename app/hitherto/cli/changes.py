"""The feed of a space's changes."""

import json
from typing import Any

import click

from hitherto.cli.shell import (
    all_users_option,
    branch_option,
    call,
    plain,
    say,
    space_option,
    time_option,
    user_option,
    when,
)
from hitherto.wire import actions
from hitherto.wire.base import Json

_WAIT_SECONDS = 30


@click.command()
@space_option
@time_option("--since", "Begin at this time. By default it shows all that the feed keeps.")
@click.option("--follow", "-f", is_flag=True, help="Wait for more. Without --since it begins now.")
@user_option
@all_users_option
@branch_option
@click.option("--json", "as_json", is_flag=True, help="Print every entry of the feed, as JSON Lines.")
def changes(space: str, branch: str, follow: bool, as_json: bool, **body: Any) -> None:
    """Show which claims were added, ended, disputed or corrected."""
    body |= {"expand": True, "limit": 256, "start": None if follow or body["since"] is not None else "beginning"}
    shown = 0
    while True:
        page = call(actions.CHANGES, body, space=space, branch=branch, wait_for_change=_WAIT_SECONDS * follow)
        for change in page["items"]:
            if as_json or "statement" in change:
                click.echo(json.dumps(change) if as_json else _describe(change))
                shown += 1
        if page["caught_up"] and not follow:
            return None if shown else say("No claim has changed.")
        body["cursor"] = page["next_cursor"]


def _describe(change: Json) -> str:
    happened = change["happened"]
    notes = [f"replaces {old['id']}: {old['statement']}" for old in change.get("replaced", ())]
    if successor := change.get("replaced_by"):
        notes.append(f"replaced by {successor['id']}: {successor['statement']}")
    if happened == "corrected" or (happened == "added" and change["lifecycle"] != "active"):
        notes.append(": ".join(filter(None, [f"is {change['lifecycle']}", change.get("reason")])))
    whose = f", of {change['user_id']}" if "user_id" in change else ""
    head = f"{when(change['recorded_at']):<20}  {happened:<9}  "
    first = head + plain(f"{change['statement']} ({change['target']['id']}{whose})")
    return "\n".join([first, *(" " * len(head) + plain(note) for note in notes)])


COMMANDS = [changes]
