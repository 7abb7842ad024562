"""`hitherto demo`: a small story that shows each part of the console."""

import os
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import click

from hitherto.cli.shell import call
from hitherto.client.transport import DEFAULT_URL
from hitherto.files.rows import state_plainly
from hitherto.wire import actions
from hitherto.wire.base import Json
from hitherto.wire.errors import NotFoundError


def _told(id: str, fact: str, since: str | None, source: str, text: str, **fields: Any) -> Json:
    """`fact` is subject, predicate and value. The part of `text` in braces is what the claim cites."""
    subject, predicate, value = fact.split(" ", 2)
    before, cited, after = text.replace("}", "{").split("{")
    span = {"start": len(before.encode()), "end": len((before + cited).encode())}
    claim = {"id": id, "subject": subject, "predicate": predicate, "value": value, "valid_from": since, **fields}
    claim |= {
        "statement": state_plainly(subject.capitalize(), predicate, value),
        "evidence": [{"id": id, "span": span}],
    }
    return {"evidence": [{"id": id, "text": before + cited + after, "source_id": source}], "assertions": [claim]}


_STORY = [
    _told("helm", "production deploys_with Helm", "2026-01-05", "runbook", "Since January {we deploy with Helm}."),
    _told("charts", "releases need a chart bump", None, "runbook", "{Bump the chart} first.", depends_on=["helm"]),
    _told(
        "terraform", "production deploys_with Terraform", "2026-04-02", "runbook", "From April, {Terraform deploys it}."
    ),
    _told(
        "scripts", "production deploys_with shell scripts", "2025-10-01", "old-wiki", "To deploy, {run the scripts}."
    ),
    _told("frankfurt", "production runs_in Frankfurt", "2025-10-01", "inventory", "Region: {Frankfurt}."),
    _told("dublin", "production runs_in Dublin", "2026-03-01", "inventory", "We {moved to Dublin} in March."),
    _told("paris", "production runs_in Paris", "2026-03-01", "chat", "I think {we moved to Paris} in March."),
    _told("postgres", "production stores_data_in PostgreSQL", "2025-11-10", "inventory", "Database: {PostgreSQL}."),
    _told("mysql", "production stores_data_in MySQL", "2026-02-10", "chat", "Are we {on MySQL now}?"),
    _told("fridays", "releases go_out on Friday evenings", None, "chat", "{Friday evenings} are quiet.", kind="lesson"),
    _told(
        "customer", "customer-17 prefers short replies", None, "support", "{Keep it short}, please.", kind="preference"
    ),
]
_ON_A_BRANCH = _told("pulumi", "production deploys_with Pulumi", "2026-06-01", "proposal", "Suppose {we used Pulumi}.")
_MEANWHILE = _told("tofu", "production deploys_with OpenTofu", "2026-07-01", "runbook", "In July {OpenTofu took over}.")


@click.command()
@click.option("--space", "-s", default="demo", help="The new space's name.")
def demo(space: str) -> None:
    """Fill a new space with a small story to look at in the console."""

    def do(action: Any, body: Json, **options: Any) -> Any:
        return call(action, body, space=space, **options)

    url = f"{(os.environ.get('HITHERTO_URL') or DEFAULT_URL).rstrip('/')}/console#/timeline?space={quote(space)}"
    with suppress(NotFoundError):
        do(actions.INSPECT, {})
        return click.echo(f"The space {space} exists already, and was left as it is. Open {url}")
    predicates = [{"name": name, "cardinality": "one"} for name in ("deploys_with", "runs_in", "stores_data_in")]
    do(actions.CREATE, {"space": space, "config": {"predicates": predicates}})
    for observation in _STORY:
        revision = do(actions.OBSERVE, observation)["revision"]
        if observation["assertions"][0]["id"] == "mysql":
            reason = "It was a question, not a fact."
            do(
                actions.CORRECT,
                {"id": "mysql", "expected_revision": revision, "lifecycle": "retracted", "reason": reason},
            )
    for number, (used, success) in enumerate([("helm", True), ("fridays", False), ("fridays", False)], 41):
        detail = "Rolled out cleanly." if success else "Nobody was there to roll it back."
        task = {"id": f"release-{number}", "task_id": f"release-{number}", "detail": detail}
        do(actions.OUTCOME, task | {"success": success, "used_memory_ids": [used]})
    do(actions.FORK, {"id": "try-pulumi"})
    do(actions.OBSERVE, _ON_A_BRANCH, branch="try-pulumi")
    do(actions.OBSERVE, _MEANWHILE)
    do(actions.MERGE, {"id": "try-pulumi"}, wait=False)  # it conflicts, which leaves a failed job to look at
    click.echo(f"Open {url}&subject=production\nTo see an erasure, erase the subject customer-17.")


COMMANDS = [demo]
