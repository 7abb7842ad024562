"""Declaring entities and giving them aliases."""

from collections.abc import Sequence

from hitherto.core.memory.model import Item
from hitherto.core.memory.write import Write
from hitherto.features.identity.naming import Naming
from hitherto.features.intake.declarations import alias_body
from hitherto.wire.base import Json
from hitherto.wire.entities import MAX_ALIASES, AddAliases, PutEntity
from hitherto.wire.errors import Code
from hitherto_sql.names import Kind


async def put_entity(write: Write, request: PutEntity) -> None:
    """A field that is left out stays as it is, so that a rename cannot undo a merge."""
    write.check_size(write.call.size)
    write.expect_revision(request.expected_revision)
    named = [request.id, *filter(None, [request.name]), *(request.aliases or ())]
    naming = await Naming.begin(write, named, request.user_id, request.visibility)
    old = naming.declaration(request.id)
    was: Json = old.sent if old else {"entity": request.id, "name": request.id, "type": "concept"}
    body = was | {field: value for field in ("name", "type") if (value := getattr(request, field))}
    aliases = naming.find("alias", entity=request.id)
    kept = [item.body["name"] for item in aliases if not item.body.get("is_name")]
    wanted = {*(kept if request.aliases is None else request.aliases)}
    naming.remove(
        item for item in aliases if item.body["name"] not in ([body["name"]] if item.body.get("is_name") else wanted)
    )
    if not old or body != was:
        _declare(naming, body, old)
    _add_aliases(naming, body, request.aliases or [])
    await naming.store()


async def add_aliases(write: Write, request: AddAliases) -> None:
    write.check_size(write.call.size)
    naming = await Naming.begin(write, [request.subject, *request.aliases], request.user_id, request.visibility)
    grouping, spelt = naming.names.grouping(naming.audience), naming.names.spelt
    # The subject may itself be an alias, and then stands for its entity.
    entities = [*naming.find("declared", name=request.subject)] or [
        item
        for item in naming.find("alias", name=request.subject)
        if grouping.canonical(spelt(item.body["entity"])) == grouping.canonical(spelt(request.subject))
    ]
    entity = entities[0].body["entity"] if entities else request.subject
    if not entities:
        _declare(naming, {"entity": entity, "name": entity, "type": "concept"}, None)
    _add_aliases(naming, {"entity": entity, "name": entity}, request.aliases)
    await naming.store()


def _declare(naming: Naming, body: Json, old: Item | None) -> None:
    naming.remove(item for item in naming.find("declared", name=body["entity"]))
    # A change does not hide what the team knew, nor publish it.
    naming.add(Kind.ENTITY, body, old.links if old else (), private=old.private if old else None)


def _add_aliases(naming: Naming, entity: Json, aliases: Sequence[str]) -> None:
    for alias in aliases:
        if not any(
            item.body["name"] == alias and not item.body.get("is_name")
            for item in naming.find("alias", entity=entity["entity"])
        ):
            naming.add(Kind.ALIAS, alias_body("alias", alias, entity["entity"]))
    if entity["name"] != entity["entity"] and not any(
        item.body.get("is_name") for item in naming.find("alias", entity=entity["entity"])
    ):
        naming.add(Kind.ALIAS, alias_body("alias", entity["name"], entity["entity"]) | {"is_name": True})
    if len(naming.find("alias", entity=entity["entity"])) > MAX_ALIASES + 1:
        raise Code.INVALID_REQUEST.at("aliases", f"an entity may have {MAX_ALIASES}")
    naming.warn_of_idle(aliases, entity["entity"])
