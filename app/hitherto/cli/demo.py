"""`hitherto demo`: a small story that shows each part of the console.

The memory learns it in chapters, with a real pause between them. Record time cannot be set, by this or any caller.
"""

import os
import shlex
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote

import click

from hitherto.cli.shell import call, say
from hitherto.client.transport import DEFAULT_URL
from hitherto.files.rows import state_plainly
from hitherto.wire import actions
from hitherto.wire.base import Json
from hitherto.wire.errors import NotFoundError
from hitherto.wire.times import format_time

Do = Callable[..., Any]

_ONE_AT_A_TIME = ("deploys_with", "runs_in", "stores_data_in", "owned_by", "led_by")
_THREAD = "switch-to-terraform"


def _told(id: str, fact: str, since: str | None, source: str, text: str, **fields: Any) -> Json:
    """`fact` is subject, predicate and value, parted by bars. The part of `text` in braces is what the claim cites."""
    subject, predicate, value = fact.split(" | ")
    before, cited, after = text.replace("}", "{").split("{")
    span = {"start": len(before.encode()), "end": len((before + cited).encode())}
    claim = {"id": id, "subject": subject, "predicate": predicate, "value": value, "valid_from": since, **fields}
    claim["statement"] = state_plainly(subject[0].upper() + subject[1:], predicate, value)
    claim["evidence"] = [{"id": id, "span": span}]
    return {"evidence": [{"id": id, "text": before + cited + after, "source_id": source}], "assertions": [claim]}


def _the_runbook(do: Do) -> None:
    """The runbook is read: production deploys with Helm."""
    for told in [
        ("helm", "production | deploys_with | Helm", "2026-01-05", "runbook", "Since January {we deploy with Helm}."),
        ("frankfurt", "production | runs_in | Frankfurt", "2025-10-01", "inventory", "Region: {Frankfurt}."),
        ("postgres", "production | stores_data_in | PostgreSQL", "2025-11-10", "inventory", "Database: {PostgreSQL}."),
        ("owner", "production | owned_by | Platform team", "2025-10-01", "inventory", "Owner: {Platform team}."),
        ("lead", "Platform team | led_by | Ann Lee", "2025-06-01", "wiki", "{Ann Lee leads} the platform team."),
        ("checkout", "checkout | runs_on | production", "2025-12-01", "inventory", "{Checkout is in production}."),
    ]:
        do(actions.OBSERVE, _told(*told))
    do(
        actions.OBSERVE,
        _told(
            "charts",
            "a release | needs | a chart bump",
            None,
            "runbook",
            "{Bump the chart} first.",
            depends_on=["helm"],
        ),
    )
    do(
        actions.OBSERVE,
        _told(
            "fridays",
            "a release | goes_out | on Friday evenings",
            None,
            "chat",
            "{Friday evenings} are quiet.",
            kind="lesson",
        ),
    )
    do(actions.ALIAS, {"subject": "production", "aliases": ["prod"]})
    do(actions.REMEMBER, {"text": "We use npm as the package manager."})


def _a_conversation(do: Do) -> None:
    """A coding agent hears that Terraform took over, back in April."""
    told = _told(
        "terraform",
        "prod | deploys_with | Terraform",
        "2026-04-02",
        "agent",
        "Not since 2 April. {Terraform deploys prod} now.",
    )
    turns = [
        {"id": "turn-1", "author": "user", "text": "Please ship the checkout fix to production."},
        {
            "id": "turn-2",
            "author": "assistant",
            "text": "I remember that production deploys with Helm. Shall I bump the chart?",
        },
        told["evidence"][0] | {"author": "user"},
        {"id": "turn-4", "author": "assistant", "text": "Noted. I will open a Terraform plan for you to review."},
    ]
    evidence = [turn | {"thread_id": _THREAD, "ordinal": number} for number, turn in enumerate(turns, 1)]
    do(actions.OBSERVE, told | {"evidence": evidence})
    do(actions.REMEMBER, {"text": "We use pnpm as the package manager."})


def _old_news(do: Do) -> None:
    """An old wiki page turns up, and takes its place before Helm. Two sources disagree about a move."""
    for told in [
        ("scripts", "production | deploys_with | shell scripts", "2025-10-01", "old-wiki", "{Run the scripts}."),
        ("dublin", "production | runs_in | Dublin", "2026-03-01", "inventory", "We {moved to Dublin} in March."),
        ("paris", "production | runs_in | Paris", "2026-03-01", "chat", "I think {we moved to Paris} in March."),
        ("office", "A. Lee | works_from | Oslo", "2026-02-01", "calendar", "Location: {Oslo}."),
    ]:
        do(actions.OBSERVE, _told(*told))
    preference = _told("customer", "customer-17 | prefers | short replies", None, "support", "{Keep it short}, please.")
    do(actions.OBSERVE, preference | {"user_id": "customer-17"})
    for number, (used, success) in enumerate([("helm", True), ("fridays", False), ("fridays", False)], 41):
        detail = "Rolled out cleanly." if success else "Nobody was there to roll it back."
        task = {"id": f"release-{number}", "task_id": f"release-{number}", "detail": detail}
        do(actions.OUTCOME, task | {"success": success, "used_memory_ids": [used]})


def _a_trial(do: Do) -> None:
    """An agent tries Pulumi on a branch, while main moves on to OpenTofu."""
    pulumi = _told("pulumi", "production | deploys_with | Pulumi", "2026-06-01", "proposal", "Say {we used Pulumi}.")
    tofu = _told(
        "tofu", "production | deploys_with | OpenTofu", "2026-07-01", "runbook", "In July {OpenTofu took over}."
    )
    do(actions.FORK, {"id": "try-pulumi"})
    do(actions.OBSERVE, pulumi, branch="try-pulumi")
    do(actions.OBSERVE, tofu)
    do(actions.MERGE, {"id": "try-pulumi"}, wait=False)  # it conflicts, which leaves a failed job to look at


@click.command()
@click.option("--space", "-s", default="demo", help="The new space's name.")
@click.option("--pause", type=click.FloatRange(0), default=2.0, help="Seconds between the chapters.")
def demo(space: str, pause: float) -> None:
    """Fill a new space with a small story to look at in the console."""
    do = partial(call, space=space)
    url = f"{(os.environ.get('HITHERTO_URL') or DEFAULT_URL).rstrip('/')}/console#/overview?space={quote(space)}"
    with suppress(NotFoundError):
        do(actions.INSPECT)
        return click.echo(f"The space {space} exists already, and was left as it is. Open {url}")
    predicates = [{"name": name, "cardinality": "one"} for name in _ONE_AT_A_TIME]
    do(actions.CREATE, {"space": space, "config": {"predicates": predicates}})
    for number, chapter in enumerate([_the_runbook, _a_conversation, _old_news, _a_trial]):
        time.sleep(pause if number else 0)
        say(f"{number + 1}. {chapter.__doc__}")
        chapter(do)
    believed = format_time(do(actions.GET, {"id": "helm"})["recorded_from"])
    in_may = f"hitherto recall deploys --space {shlex.quote(space)} --subject production --valid-at 2026-05-01"
    click.echo(f"\nWhat was true in May? Terraform:\n  {in_may}")
    click.echo(f"What did the memory believe of May at first? Helm:\n  {in_may} --known-at {believed}")
    click.echo(f"\nOpen {url}")


COMMANDS = [demo]
