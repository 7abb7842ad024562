"""Tenants, keys and usage. A command that names a tenant takes HITHERTO_OPERATOR_KEY."""

from collections import Counter
from typing import Any

import click

from hitherto.cli.erasure import follow, print_receipt
from hitherto.cli.shell import (
    call,
    json_option,
    print_json,
    print_listing,
    print_table,
    say,
    time_option,
    user_option,
    when,
)
from hitherto.wire import actions
from hitherto.wire.base import Json
from hitherto.wire.errors import setup_error


@click.group()
def tenant() -> None:
    """Create, list, limit and delete tenants."""


@tenant.command("create")
@click.argument("name")
@json_option
def create_tenant(name: str, as_json: bool) -> None:
    """Create a tenant, and print its first key."""
    created = call(actions.CREATE_TENANT, {"name": name})
    if as_json:
        return print_json(created)
    say(f"Created the tenant {name}. Its key has every grant, and is not shown again:")
    click.echo(created["key"])


@tenant.command("list")
@json_option
def list_tenants(as_json: bool) -> None:
    """List tenants with their usage."""
    listed = call(actions.TENANTS)
    if as_json:
        return print_json(listed)
    rows = ([item["name"], when(item["created_at"]), *item["usage"].values()] for item in listed["items"])
    print_table(["name", "created", "spaces", "items", "bytes", "model tokens"], rows)


@tenant.command("limit")
@click.argument("name")
@click.argument("limits", nargs=-1, required=True)
def limit_tenant(name: str, limits: tuple[str, ...]) -> None:
    """Set limits, such as max_spaces=10. The value none lifts one."""
    values = dict(limit.partition("=")[::2] for limit in limits)
    if wrong := [key for key, value in values.items() if not (value.isdecimal() or value == "none")]:
        raise click.UsageError(f"write {wrong[0]}=NUMBER or {wrong[0]}=none")
    numbers = {key: None if value == "none" else int(value) for key, value in values.items()}
    now = call(actions.SET_LIMITS, {"limits": numbers}, tenant=name)["limits"]
    print_table(["limit", "value"], ([limit, "none" if value is None else value] for limit, value in now.items()))


@tenant.command("delete")
@click.argument("name")
@click.confirmation_option("--yes", "-y", prompt="Erase all that the tenant has stored? This cannot be undone.")
def delete_tenant(name: str) -> None:
    """Revoke a tenant's keys and erase all that it has stored."""
    print_receipt(follow(call(actions.DELETE_TENANT, tenant=name, wait=False), actions.ANY_ERASURE))


@click.group()
def key() -> None:
    """Create, list and revoke keys: those of your own tenant, or as the operator those of TENANT."""


@key.command("create")
@click.argument("tenant", required=False)
@click.option("--principal", default="default", help="Whose private memory the key reads and writes.")
@click.option("--grant", "grants", multiple=True, default=["read", "write"], help="read, write, curator or admin.")
@click.option("--space", "spaces", multiple=True, help="Limit the key to this space; may be repeated.")
@click.option("--expires-at", metavar="DATE", help="When the key stops working.")
@user_option
@json_option
def create_key(tenant: str | None, spaces: tuple[str, ...], as_json: bool, **body: Any) -> None:
    """Create a key, and print it."""
    action = actions.CREATE_OWN_KEY if tenant is None else actions.CREATE_KEY
    if tenant is None and call(actions.WHOAMI)["key_id"] is None:
        if "admin" not in body["grants"] or spaces or body["expires_at"]:
            raise setup_error(
                "once a key exists, every program needs one, on this machine too. "
                "So that you can still manage them, create the first with `--grant admin` alone"
            )
        say("From now on every program needs a key. Put this one in HITHERTO_API_KEY.")
    created = call(action, body | {"spaces": spaces or None}, tenant=tenant or "")
    if as_json:
        return print_json(created)
    say(f"Created the key {created['id']}. It is not shown again:")
    click.echo(created["key"])


@key.command("list")
@click.argument("tenant", required=False)
@json_option
def list_keys(tenant: str | None, as_json: bool) -> None:
    """List the keys."""

    def row(key: Json) -> list[object]:
        lists = ",".join(key["grants"]), ",".join(key["spaces"] or ["all"])
        return [
            key["id"],
            key["principal"],
            *lists,
            when(key["expires_at"]),
            when(key["revoked_at"]),
            key.get("user_id"),
        ]

    headings = ["id", "principal", "grants", "spaces", "expires", "revoked", "user"]
    print_listing(actions.OWN_KEYS if tenant is None else actions.KEYS, as_json, headings, row, tenant=tenant or "")


@key.command("revoke")
@click.argument("tenant", nargs=-1, metavar="[TENANT]")
@click.argument("key_id")
def revoke_key(tenant: tuple[str, ...], key_id: str) -> None:
    """Revoke a key at once."""
    if len(tenant) > 1:
        raise click.UsageError("give one key at a time")
    call(actions.REVOKE_KEY if tenant else actions.REVOKE_OWN_KEY, {"id": key_id}, tenant="".join(tenant))
    click.echo(f"Revoked {key_id}.")


@click.command()
@click.argument("tenant", required=False)
@time_option("--from", "The first day. By default it shows 30 days.")
@time_option("--to", "The last day, by default today.")
@json_option
def usage(tenant: str | None, as_json: bool, **period: Any) -> None:
    """Show requests, storage and model tokens by day: your own tenant's, or as the operator those of TENANT."""
    used = call(actions.OWN_USAGE if tenant is None else actions.TENANT_USAGE, period, tenant=tenant or "")
    if as_json:
        return print_json(used)

    def row(day: Json) -> list[object]:
        requests = Counter[str](day["requests"])
        busiest = ", ".join(f"{action} {count}" for action, count in requests.most_common(3))
        return [when(day["day"]), day["items"], day["bytes"], day["model_tokens"], requests.total(), busiest]

    print_table(["day", "items", "bytes", "model tokens", "requests", "most of them"], map(row, used["items"]))


COMMANDS = [tenant, key, usage]
