"""A walk in the shape of Antfly's reply to `graph`."""

from collections.abc import Sequence

from hitherto.core.memory.identity import load_names, may_be_name
from hitherto.core.memory.scope import Scope
from hitherto.features.recall.context import estimate_tokens
from hitherto.features.recall.mentions import written_names
from hitherto.features.recall.page import token_budget
from hitherto.features.recall.trails import Trail
from hitherto.features.recall.walk import Walk
from hitherto.wire.base import Json
from hitherto.wire.recall import Reached, Recall, Recalled, Recollection, Walked
from hitherto_sql.names import Kind

_MOST_ENTITIES, _MOST_CLAIMS = 8, 4


async def as_graph(scope: Scope, request: Recall, found: Recollection, walk: Walk, trails: Sequence[Trail]) -> None:
    """The entities are described by the page's own items, and get what those leave of the budget."""
    found.retrieval = "graph"
    found.graph = Walked(
        nodes=len(walk.nodes),
        edges=len(walk.edges),
        iterations=walk.hops,
        complete=not walk.omitted,
        omitted=walk.omitted,
    )
    reached = dict.fromkeys(node for trail in trails for node in trail.nodes if may_be_name(walk.nodes[node]))
    nodes = list(reached)[:_MOST_ENTITIES]
    names = await load_names(scope, [walk.nodes[node] for node in nodes])
    declared = {names.spelt(one.body["entity"]): one.body for one in names.items.values() if one.kind == Kind.ENTITY}
    left = token_budget(scope, request.token_budget) - found.token_upper_bound
    for node in nodes:
        members = names.members(walk.nodes[node])
        ends = ((item, item.memory.assertion) for item in found.items)
        items = [item for item, claim in ends if members & {names.spelt(claim.subject), names.spelt(claim.value)}]
        if not items:
            continue
        id = next((name for name in written_names(names) if names.spelt(name) == node), walk.nodes[node])
        links = len(walk.reader.links.get(node, ()))
        view = _view(found, id, declared.get(node, {}), items[:_MOST_CLAIMS], max(links, len(items)))
        view.complete &= bool(links) and node not in walk.reader.hubs
        view.fingerprint = scope.hasher.digest(b"view", view.description.encode()).hex()
        left -= estimate_tokens(view.description)
        if left < 0:
            return
        found.entities.append(view)


def _view(found: Recollection, id: str, declared: Json, items: Sequence[Recalled], scanned: int) -> Reached:
    claims, name = [item.memory.assertion for item in items], declared.get("name") or id
    return Reached(
        entity={"id": id, "name": name, "type": declared.get("type") or ""},
        canonical_id=id,
        description="\n".join(" ".join(line.split()) for line in [name, *(claim.statement for claim in claims)]),
        dependencies=[{"resource": {"kind": "assertion", "id": one.id}, "evidence": one.evidence} for one in claims],
        fingerprint="",
        revision=found.revision,
        config_generation=found.config_generation,
        complete=scanned == len(items),
        scanned=scanned,
    )
