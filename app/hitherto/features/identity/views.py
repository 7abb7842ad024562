"""Reading one entity: what its name means, and what holds of it."""

from hitherto.core.memory.bodies import citations
from hitherto.core.memory.model import state_and_item
from hitherto.core.memory.scope import Scope
from hitherto.features.identity.directory import Directory, open_entity
from hitherto.features.recall.selection import Selection
from hitherto.infra.database import Row
from hitherto.wire.base import ReadOne
from hitherto.wire.claims import MAX_LISTED, Entity
from hitherto.wire.codec import encode
from hitherto.wire.entities import AskView, Dependency, Reference, Resolution, View
from hitherto.wire.recall import Filters

DEFAULT_LINES = 16
_MOST_SCANNED = 256  # claims about it, and as many that point at it


async def resolve(scope: Scope, request: ReadOne) -> Resolution:
    directory, found = await open_entity(scope, request.id)
    entity, shared = found.entity, directory.names.is_shared(request.id)
    return Resolution(
        entity=entity,
        resource_ref=Reference("entity", entity.id, found.revision),
        canonical_id=entity.id,
        requested_id=request.id,
        names=directory.written(request.id) or [entity.id],
        revision=scope.revision,
        warnings=["id: several entities have it as an alias, so it means none of them"] * shared,
    )


async def view(scope: Scope, request: AskView) -> View:
    directory, found = await open_entity(scope, request.id)
    selection = Selection(scope, Filters(valid_at=request.valid_at))
    return await view_of(directory, found.entity, request.limit, selection)


async def claims_around(directory: Directory, name: str, selection: Selection, limit: int) -> list[Row]:
    """Some of the claims about it, and then some of those whose value names it."""
    keys = {"subjects": directory.names.subject_keys(name), "objects": directory.names.object_keys(name)}
    return await selection.fetch("claims_around", scanned=_MOST_SCANNED, limit=limit, **keys)


async def view_of(directory: Directory, entity: Entity, limit: int, selection: Selection) -> View:
    scope, rows = directory.scope, await claims_around(directory, entity.id, selection, limit + 1)
    claims, scanned = [state_and_item(row) for row in rows[:limit]], rows[0]["scanned"] if rows else 0
    said = [[item.name, item.body["statement"], state.lifecycle] for state, item in claims]
    return View(
        entity=entity,
        canonical_id=entity.id,
        description="\n".join([entity.name, *(" ".join(item.body["statement"].split()) for _, item in claims)]),
        dependencies=[
            Dependency(Reference("assertion", item.name, state.known_from), citations(item.links)[:MAX_LISTED])
            for state, item in claims
        ],
        fingerprint=scope.hasher.digest(b"view", encode([entity.id, entity.name, entity.type, said, scanned])).hex(),
        revision=scope.revision,
        config_generation=scope.branch.generation,
        complete=len(rows) <= limit and scanned < _MOST_SCANNED,
        scanned=scanned,
    )
