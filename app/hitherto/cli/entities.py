"""Commands that show entities, and say which names mean the same."""

from collections.abc import Callable
from typing import Any, get_args

import click

from hitherto.cli.shell import (
    branch_option,
    call,
    json_option,
    pages,
    plain,
    print_json,
    print_table,
    say,
    space_option,
    time_option,
    user_option,
)
from hitherto.wire import actions
from hitherto.wire.actions import Action
from hitherto.wire.base import Json
from hitherto.wire.entities import Absorbed

_reason_option = click.option("--reason", help="Why.")


def _in_a_space(command: Callable[..., None]) -> Callable[..., None]:
    return space_option(user_option(branch_option(command)))


def _write(action: Action[Any, Any], body: Json, space: str, branch: str, done: str) -> None:
    for warning in call(action, body, space=space, branch=branch)["warnings"]:
        say(f"Note: {warning}")
    click.echo(plain(done))


def _correct(action: str, done: str, space: str, branch: str, name: str, **body: Any) -> None:
    _write(
        actions.CORRECT_ENTITY,
        {"action": action, "from": name, **body},
        space,
        branch,
        done.format(name, body.get("to")),
    )


@click.group()
def entity() -> None:
    """See what names mean, and say which mean the same."""


@entity.command("list")
@_in_a_space
@json_option
def list_entities(space: str, branch: str, as_json: bool, **body: Any) -> None:
    """List the entities: those declared, and every subject."""
    items = [item for page in pages(actions.ENTITIES, body, space=space, branch=branch) for item in page["items"]]
    items.sort(key=lambda item: item["entity"]["id"])
    entities = ((item["entity"], item["declared"]) for item in items)
    rows = ([one["id"], one["type"] * declared, ", ".join(one["aliases"])] for one, declared in entities)
    print_json({"items": items}) if as_json else print_table(["id", "type", "aliases"], rows)


@entity.command()
@click.argument("id", metavar="NAME")
@_in_a_space
@time_option("--valid-at", "What was true at this time.")
@json_option
def show(space: str, branch: str, as_json: bool, valid_at: str | int | None, **body: Any) -> None:
    """Show the entity that NAME means, its other names, and what holds of it."""
    found = call(actions.ENTITY, body, space=space, branch=branch)
    view = call(actions.ENTITY_VIEW, body | {"valid_at": valid_at, "limit": 32}, space=space, branch=branch)
    if as_json:
        return print_json(found | {"view": view})
    others = ", ".join(name for name in found["names"] if name != found["canonical_id"])
    click.echo(plain(found["canonical_id"] + (f" (also {others})" if others else "")))
    for line in view["description"].splitlines()[1:]:
        click.echo(f"- {plain(line)}")
    if not view["complete"]:
        say("There is more; see `hitherto recall --subject`.")


@entity.command()
@click.argument("id", metavar="NAME")
@_in_a_space
@json_option
def candidates(space: str, branch: str, as_json: bool, **body: Any) -> None:
    """List the entities that may be the same as NAME. It changes nothing."""
    found = call(actions.ENTITY_CANDIDATES, body, space=space, branch=branch)
    rows = ([c["entity"]["entity"]["id"], f"{c['match_score']:.2f}", ", ".join(c["reasons"])] for c in found["items"])
    print_json(found) if as_json else print_table(["id", "score", "why"], rows)


@entity.command()
@click.argument("subject", metavar="NAME")
@click.argument("aliases", metavar="ALIAS...", nargs=-1, required=True)
@_in_a_space
def alias(space: str, branch: str, **body: Any) -> None:
    """Say that each ALIAS means NAME."""
    _write(actions.ALIAS, body, space, branch, f"{body['subject']} is now also called {', '.join(body['aliases'])}.")


@entity.command()
@click.argument("name")
@click.argument("to", metavar="INTO")
@_in_a_space
@_reason_option
@click.option("--replace", is_flag=True, help="Even if NAME is merged into another.")
def merge(**body: Any) -> None:
    """Make NAME mean the entity INTO. Their claims become one history."""
    _correct("merge", "Merged {} into {}.", **body)


@entity.command()
@click.argument("name")
@_in_a_space
@click.option("--pin-distinct", is_flag=True, help="Also mark the two as distinct.")
def unmerge(**body: Any) -> None:
    """Part NAME from the entity that it was merged into, or is an alias of."""
    _correct("unmerge", "{} stands alone.", **body)


@entity.command()
@click.argument("name")
@click.argument("to", metavar="OTHER")
@_in_a_space
@_reason_option
def distinct(**body: Any) -> None:
    """Say that NAME and OTHER are never to be merged."""
    _correct("distinct", "{} is distinct from {}.", **body)


@entity.command()
@click.argument("name")
@_in_a_space
@_reason_option
@click.option("--absorbed", type=click.Choice(get_args(Absorbed)), help="What becomes of the names merged into it.")
def suppress(**body: Any) -> None:
    """Hide from recall the claims that are about NAME or point at it. They are kept."""
    _correct("suppress", "{} is hidden.", **body)


@entity.command()
@click.argument("name")
@_in_a_space
def unsuppress(**body: Any) -> None:
    """Show the claims of NAME again."""
    _correct("unsuppress", "{} is shown.", **body)


COMMANDS = [entity]
