"""Managing webhooks."""

from itertools import chain, islice

import click

from hitherto.cli.shell import call, json_option, pages, print_json, print_table, say, when
from hitherto.wire import actions
from hitherto.wire.base import Json
from hitherto.wire.webhooks import EVENT_TYPES


@click.group()
def webhook() -> None:
    """Have events sent to a URL. It takes an admin's key."""


@webhook.command("create")
@click.argument("url")
@click.option("--event", "events", multiple=True, type=click.Choice(EVENT_TYPES), help="By default all; repeatable.")
@click.option("--space", "spaces", multiple=True, help="Only this space's events; may be repeated.")
@json_option
def create(url: str, events: tuple[str, ...], spaces: tuple[str, ...], as_json: bool) -> None:
    """Create a webhook, and print the secret that signs its events."""
    created = call(actions.CREATE_WEBHOOK, {"url": url, "events": events or None, "spaces": spaces or None})
    if as_json:
        return print_json(created)
    say(f"Created the webhook {created['id']}. Its secret is not shown again:")
    click.echo(created["secret"])


@webhook.command("list")
@json_option
def list_webhooks(as_json: bool) -> None:
    """List the webhooks."""
    listed = call(actions.WEBHOOKS)
    if as_json:
        return print_json(listed)
    rows = ([w["id"], w["url"], ",".join(w["events"]), ",".join(w["spaces"] or ["all"])] for w in listed["items"])
    print_table(["id", "url", "events", "spaces"], rows)


@webhook.command("delete")
@click.argument("id")
def delete(id: str) -> None:
    """Delete a webhook with its deliveries, sent or not."""
    call(actions.DELETE_WEBHOOK, {"id": id})
    click.echo(f"Deleted {id}.")


@webhook.command()
@click.argument("id")
@click.option("--limit", default=20, type=click.IntRange(1), help="The most to show.")
@json_option
def deliveries(id: str, limit: int, as_json: bool) -> None:
    """Show how a webhook's deliveries went, newest first."""
    items = list(islice(chain.from_iterable(page["items"] for page in pages(actions.DELIVERIES, {"id": id})), limit))
    if as_json:
        return print_json({"items": items})

    def row(one: Json) -> list[object]:
        event = when(one["created_at"]), one["event"]["type"], one["event"]["data"]["space"]
        return [*event, one["phase"], one["attempts"], when(one["next_retry_at"]), one["error"]]

    print_table(["at", "event", "space", "phase", "attempts", "next attempt", "error"], map(row, items))


COMMANDS = [webhook]
