"""Commands that read and write memory."""

import json
from typing import Any

import click

from hitherto.cli.shell import (
    all_users_option,
    branch_option,
    call,
    ensure_space,
    json_option,
    plain,
    print_json,
    print_listing,
    print_table,
    progress,
    say,
    space_option,
    time_option,
    user_option,
    when,
)
from hitherto.wire import actions
from hitherto.wire.base import Json
from hitherto.wire.files import ENTRY_PREDICATE
from hitherto.wire.recall import MAX_HOPS, MAX_RANKED

known_at_option = time_option("--known-at", "Read the memory as it was then. A day means its start, in UTC.")
as_of_option = click.option("--as-of", type=int, metavar="REVISION", help="Read the memory as it was at a revision.")


@click.command()
@click.argument("query", default="")
@space_option
@click.option("--subject", help="Only claims about this.")
@click.option("--predicate", help="Only claims of this predicate.")
@click.option("--value", help="Only claims with exactly this value.")
@click.option("--scope", help="Only claims of this scope.")
@time_option("--valid-at", "What was true then, rather than now.")
@known_at_option
@as_of_option
@click.option("--history", "include_history", is_flag=True, help="Also ended, future and retracted claims.")
@click.option("--hops", type=click.IntRange(2, MAX_HOPS), help="Follow up to this many links from what QUERY names.")
@click.option("--limit", default=20, help="The most claims to show.")
@user_option
@all_users_option
@branch_option
@json_option
def recall(space: str, branch: str, as_json: bool, **body: Any) -> None:
    """Show what is true now, or was at a date. QUERY is a question or some words."""
    budget = call(actions.INSPECT, space=space)["state"]["config"]["max_recall_tokens"]
    answer = call(actions.RECALL, body | {"token_budget": budget, "count": not as_json}, space=space, branch=branch)
    if as_json:
        return print_json(answer)
    if period := answer["interpreted_date"]:
        say(f'Read "{period["text"]}" as {when(period["valid_from"])} up to {when(period["valid_to"])}.')
    for warning in answer["warnings"]:
        say(f"Warning: {warning}")
    if not (items := answer["items"]):
        return say("Nothing matches." + " --history also shows what has ended." * (not body["include_history"]))
    if not body["query"]:
        items.sort(key=lambda item: _timeline_order(item["memory"]["assertion"]))
    users = ["user"] if body["all_users"] else []
    rows = (
        _row(item["memory"], item.get("likely_outdated_by"), item.get("shared_by"))
        + [item["memory"].get("user_id")] * len(users)
        for item in items
    )
    print_table(["statement", "from", "until", "state", "id", *users], rows)
    if paths := answer.get("paths"):
        say(f"Best path: {' -> '.join(paths[0]['memory_ids'])}")
    if more := answer["total"] - len(items):
        say(f"{'At least ' * (answer['total'] == MAX_RANKED)}{more} more; raise --limit or narrow the question.")


def _timeline_order(claim: Json) -> tuple[object, ...]:
    return claim["subject"], claim["predicate"], claim["valid_from"] is not None, claim["valid_from"]


def _row(memory: Json, newer: str | None = None, owner: str | None = None) -> list[str]:
    claim = memory["assertion"]
    state = memory["lifecycle"] + ", stale" * memory["stale"] + f", likely outdated by {newer}" * bool(newer)
    state += f", by {owner}" * bool(owner)
    unnamed = claim["predicate"] == ENTRY_PREDICATE and claim["subject"] not in claim["statement"]
    return [
        f"{claim['subject']}: " * unnamed + claim["statement"],
        when(claim["valid_from"]),
        when(claim["valid_to"]),
        state,
        claim["id"],
    ]


@click.command()
@click.argument("id")
@space_option
@known_at_option
@as_of_option
@user_option
@all_users_option
@branch_option
@json_option
def explain(space: str, branch: str, as_json: bool, **body: Any) -> None:
    """Show why the claim ID is believed, or was replaced."""
    answer = call(actions.EXPLAIN, body, space=space, branch=branch)
    if as_json:
        return print_json(answer)
    root = answer["nodes"][0]
    nodes = {tuple(map(node["resource"].get, ("kind", "id"))): node["record"] for node in answer["nodes"][::-1]}
    if root["record"]:
        statement, start, end, state, _ = _row(root["record"])
        click.echo(plain(statement))
        click.echo(f"  {state}{start and ', from ' + start}{end and ', until ' + end}")
        claim = root["record"]["assertion"]
        if claim["value"] not in claim["statement"]:
            click.echo("  " + plain(f"value of {claim['subject']} {claim['predicate']}: {claim['value']}"))
    for link in root["links"]:
        target = link["target"] or {}
        label, record = link["relation"].replace("_", " "), nodes.get((target.get("kind"), target.get("id")))
        if not target:
            click.echo(f"  {label} something that is {link['status']}")
        elif target["kind"] != "decision":
            text = record and (record["evidence"]["text"] if "evidence" in record else record["assertion"]["statement"])
            click.echo("  " + plain(f"{label} {target['id']}: {(text or '…')[:400]}"))
    click.echo("Decisions:")
    for node in answer["nodes"]:
        if node["resource"]["kind"] == "decision" and (made := node["record"]) and made["memory_id"] == body["id"]:
            click.echo("  " + plain(f"{when(made['recorded_at'])}, revision {made['revision']}: {made['reason']}"))


@click.command()
@json_option
def spaces(as_json: bool) -> None:
    """List the spaces."""
    headings = ["space", "revision", "created"]
    print_listing(
        actions.SPACES, as_json, headings, lambda one: [one["space"], one["revision"], when(one["created_at"])]
    )


@click.command()
@click.argument("text")
@space_option
@click.option("--subject", help="What it is about.")
@click.option("--predicate", help="Which property of the subject it gives.")
@click.option("--value", help="That property's value.")
@time_option("--valid-from", "When it became true.")
@time_option("--valid-to", "When it stopped being true.")
@click.option("--kind", help="semantic, preference, constraint, lesson, ...")
@click.option("--visibility", type=click.Choice(["private", "team"]), help="By default private.")
@click.option("--scope", help="Where it holds, such as a folder or a service.")
@time_option("--expires-at", "When to forget it.")
@click.option("--replaces", multiple=True, metavar="ID", help="A claim that this one ends; may be repeated.")
@click.option("--only-value", is_flag=True, default=None, help="End every other value of the subject and predicate.")
@click.option("--similar", type=int, metavar="N", help="Show up to N claims that it may outdate.")
@user_option
@branch_option
@json_option
def remember(space: str, branch: str, as_json: bool, **body: Any) -> None:
    """Store TEXT and print its id. The space is created if it does not exist."""
    ensure_space(space)
    receipt = call(actions.REMEMBER, body | {"replaces": body["replaces"] or None}, space=space, branch=branch)
    for warning in receipt["warnings"]:
        say(f"Warning: {warning}")
    if as_json:
        return print_json(receipt)
    click.echo(id := receipt["result"]["memory_id"])
    if similar := receipt["result"].get("similar"):
        say(f"If it makes one of these untrue, say so with `hitherto replace {id} OLD`:")
        for note in similar:
            say("  " + plain(f"{note['id']}: {note['statement']}"))


@click.command()
@click.argument("patch", default="")
@space_option
def configure(space: str, patch: str) -> None:
    """Apply PATCH, a JSON object, to a space's config, and print the config.

    For example, to search by meaning as well: '{"features": {"semantic_recall": true}}'
    """
    if patch:
        try:
            config = json.loads(patch)
        except ValueError as broken:
            raise click.BadParameter(f"is not valid JSON: {broken}", param_hint="PATCH") from None
        ensure_space(space, config={})
        with progress("Applying") as show:
            call(actions.CONFIGURE, {"config": config}, space=space, on_progress=show)
    print_json(call(actions.INSPECT, space=space)["state"]["config"])


COMMANDS = [remember, configure, recall, explain, spaces]
