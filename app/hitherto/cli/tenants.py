"""The operator's commands. They take HITHERTO_OPERATOR_KEY."""

from typing import Any

import click

from hitherto.cli.erasure import follow, print_receipt
from hitherto.cli.shell import call, json_option, print_json, print_table, say, user_option, when
from hitherto.wire import actions
from hitherto.wire.base import Json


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
    """Create, list and revoke a tenant's keys."""


@key.command("create")
@click.argument("tenant")
@click.option("--principal", default="default", help="Whose private memory the key reads and writes.")
@click.option("--grant", "grants", multiple=True, default=["read", "write"], help="read, write, curator or admin.")
@click.option("--space", "spaces", multiple=True, help="Limit the key to this space; may be repeated.")
@click.option("--expires-at", metavar="DATE", help="When the key stops working.")
@user_option
@json_option
def create_key(tenant: str, spaces: tuple[str, ...], as_json: bool, **body: Any) -> None:
    """Create a key, and print it."""
    created = call(actions.CREATE_KEY, body | {"spaces": spaces or None}, tenant=tenant)
    if as_json:
        return print_json(created)
    say(f"Created the key {created['id']}. It is not shown again:")
    click.echo(created["key"])


@key.command("list")
@click.argument("tenant")
@json_option
def list_keys(tenant: str, as_json: bool) -> None:
    """List a tenant's keys."""
    listed = call(actions.KEYS, tenant=tenant)
    if as_json:
        return print_json(listed)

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

    print_table(["id", "principal", "grants", "spaces", "expires", "revoked", "user"], map(row, listed["items"]))


@key.command("revoke")
@click.argument("tenant")
@click.argument("key_id")
def revoke_key(tenant: str, key_id: str) -> None:
    """Revoke a key at once."""
    call(actions.REVOKE_KEY, {"id": key_id}, tenant=tenant)
    click.echo(f"Revoked {key_id}.")


COMMANDS = [tenant, key]
