"""Erasure, access requests and the ledger."""

import shlex
import sys
import time
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from typing import IO, Any

import click

from hitherto.cli.shell import (
    call,
    chunks_of,
    json_option,
    output,
    output_option,
    pages,
    plain,
    print_json,
    print_listing,
    progress,
    say,
    when,
)
from hitherto.wire import actions
from hitherto.wire.actions import Action
from hitherto.wire.base import Json

_SELECTORS = [
    click.option("--subject", "subjects", multiple=True, help="Claims with this subject or value, by any name."),
    click.option("--data-subject", "data_subjects", multiple=True, help="Items that name this in data_subjects."),
    click.option("--source", "source_ids", multiple=True, help="Evidence from this source."),
    click.option("--record", "record_ids", multiple=True, help="Every version of this record."),
    click.option("--user", "user_ids", multiple=True, help="All the memory of this end user."),
    click.option("--mention", "mentions", multiple=True, help="Items with these whole words anywhere."),
    click.option(
        "--space", "-s", "spaces", multiple=True, callback=lambda *given: given[2] or None, help="By default all."
    ),
]


_OTHER_NAMES = {
    "grouped": "is the same entity, and goes too",
    "unmerged": "was unmerged from it, and stays",
    "spelt_alike": "is spelt almost the same, and stays unless you name it too",
}


def _selector_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SELECTORS):
        command = option(command)
    return command


def _counted(erasure: Json) -> str:
    return (
        ", ".join(f"{name.replace('_', ' ')}: {count}" for name, count in erasure["counts"].items() if count)
        or "nothing"
    )


def follow(erasure: Json, reading: Action[Any, Any] = actions.ERASURE) -> Json:
    """Wait for an erasure to end, saying what holds it up."""
    said = None
    with progress("Erasing") as show:
        while erasure["phase"] != "succeeded":
            show(erasure)
            if erasure["note"] and erasure["note"] != said:
                say(f"Erasure {erasure['id']} is {(said := erasure['note'])}. It goes on if you leave.")
            time.sleep(0.3)
            erasure = call(reading, {"id": erasure["id"]})
    return erasure


def print_receipt(erasure: Json) -> None:
    times = {name: when(erasure[name]) for name in ("requested_at", "finished_at")}
    shown = erasure | times | {"counts": _counted(erasure), "verified": "yes" if erasure["verified"] else "no"}
    for name in ("id", "level", "verified", "counts", "requested_by", "requested_at", "finished_at", "note"):
        if shown[name]:
            click.echo(f"{name.replace('_', ' '):<14}{plain(shown[name])}")


def _show(selectors: Json, *, every_row: bool) -> Json:
    """Print the preview, and return its first page."""
    answers = pages(actions.ERASE, selectors | {"dry_run": True, "limit": 256})
    preview = next(answers)
    say(f"This selects {_counted(preview)}.")
    for other in preview["names"]:
        say(plain(f"{other['space']}: {other['name']} {_OTHER_NAMES[other['relation']]}."))
    rows = [row for page in (preview, *(answers if every_row else ())) for row in page["sample"]]
    for about, group in groupby(rows, itemgetter("about")):
        say(plain(f"About {about or 'nobody by name'}:"))
        for row in group:
            say("  " + plain(f"{row['space']}: {' '.join(filter(None, [row['kind'], row['id']]))}: {row['text']}"))
    if unshown := sum(preview["counts"].values()) - len(rows):
        groups = ", ".join(f"{group['about'] or 'nobody by name'} ({group['rows']})" for group in preview["groups"])
        others = " and others" * (preview["groups_total"] > len(preview["groups"]))
        say(plain(f"{unshown} more rows, which --all-rows shows. In all they are about {groups}{others}."))
    return preview


def _offer_mentions(left: Json | None, *, ask: bool) -> bool:
    """Say what would still name the person. Returns whether the user wants that erased too."""
    if not left or not (any(left["counts"].values()) or left["unread_spaces"]):
        return False
    unread = f", and perhaps more in {left['unread_spaces']} spaces too large to count" * bool(left["unread_spaces"])
    say(f"Mentions of the name would remain: {_counted(left)}{unread}.")
    if ask and sys.stdin.isatty():  # a script's answer is meant for the question that follows
        return click.confirm("Erase those mentions too?", err=True)
    say(f"To erase them too, add {shlex.join(part for name in left['mentions'] for part in ('--mention', name))}")
    return False


@click.command()
@_selector_options
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@click.option("--all-rows", is_flag=True, help="Show every row that would go, however many.")
@click.option("--scrub/--no-scrub", default=True, help="Clear the disk now, or at the next scheduled scrub.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@json_option
def erase(dry_run: bool, all_rows: bool, scrub: bool, yes: bool, as_json: bool, **selectors: Any) -> None:
    """Erase a person from every branch and revision, for good. Each selector may be repeated."""
    if dry_run and as_json:
        return print_json(call(actions.ERASE, selectors | {"dry_run": True}))
    preview = _show(selectors, every_row=all_rows)
    if _offer_mentions(preview["mentions_left"], ask=not (dry_run or yes)):
        selectors["mentions"] = [*selectors["mentions"], *preview["mentions_left"]["mentions"]]
        preview = _show(selectors, every_row=all_rows)
    if dry_run:
        return None
    if not yes:
        click.confirm("Erase it all? This cannot be undone.", abort=True, err=True)
        selectors["fingerprint"] = preview["fingerprint"]
    erasure = follow(call(actions.ERASE, selectors | {"scrub": scrub}, wait=False))
    print_json(erasure) if as_json else print_receipt(erasure)


@click.command()
@json_option
def erasures(as_json: bool) -> None:
    """List erasures, newest first."""

    def row(e: Json) -> list[object]:
        return [e["id"], e["kind"], when(e["requested_at"]), e["phase"], e["level"], _counted(e), e["note"]]

    print_listing(actions.ERASURES, as_json, ["id", "kind", "requested", "phase", "level", "counts", "note"], row)


@click.command("access-request")
@_selector_options
@output_option
@click.option("--format", type=click.Choice(["text", "jsonl"]), help="By default text for FILE.txt or FILE.md.")
def access_request(path: str, format: str | None, **selectors: Any) -> None:
    """Write all that is held about a person, for them to read or as JSON Lines."""
    format = format or ("text" if path.lower().endswith((".txt", ".md")) else "jsonl")
    with output(path) as file:
        call(actions.ACCESS_REQUEST, selectors | {"format": format}, sink=file.write)


@click.group()
def ledger() -> None:
    """Erase again after restoring a backup. These take HITHERTO_OPERATOR_KEY."""


@ledger.command("export")
@output_option
def export_ledger(path: str) -> None:
    """Write the identifiers of all that has been erased."""
    with output(path) as file:
        call(actions.EXPORT_LEDGER, sink=file.write)


@ledger.command("replay")
@click.argument("file", type=click.File("rb"))
def replay_ledger(file: IO[bytes]) -> None:
    """Erase whatever the ledger in FILE lists."""
    replayed = call(actions.REPLAY_LEDGER, upload=chunks_of(file))
    for erasure in replayed["erasures"]:
        done = follow(erasure, actions.ANY_ERASURE)
        click.echo(f"{done['id']} reached {done['level']}; {_counted(done)}")
    click.echo(f"Replayed {replayed['entries']} entries.")


COMMANDS = [erase, erasures, access_request, ledger]
