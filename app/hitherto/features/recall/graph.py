"""A walk in the shape of Antfly's reply to `graph`."""

from collections import defaultdict
from collections.abc import Sequence

from hitherto.core.memory.bodies import citations
from hitherto.core.memory.identity import Names, edge_of, load_names, may_be_name
from hitherto.core.memory.model import Item, state_and_item
from hitherto.core.memory.scope import Scope
from hitherto.features.claims.reading import evidence_of
from hitherto.features.recall.mentions import canonical, written_names
from hitherto.features.recall.page import token_budget
from hitherto.features.recall.trails import Trail
from hitherto.features.recall.walk import Walk
from hitherto.text.tokens import estimate_tokens
from hitherto.wire.claims import MAX_LISTED, Claim, Entity, Memory
from hitherto.wire.entities import Dependency, Episode, Reference, Turn, View
from hitherto.wire.recall import Recall, Recollection, Walked
from hitherto_sql.names import Relation

_MOST_ENTITIES = _MOST_THREADS = 8
_MOST_CLAIMS = _MOST_TURNS = 4


async def as_graph(
    scope: Scope, request: Recall, found: Recollection, walk: Walk, trails: Sequence[Trail], items: Sequence[Item]
) -> None:
    """Entities and then episodes come from the page's own `items`, and get what those leave of the budget."""
    found.retrieval = "graph"
    counts = {"nodes": len(walk.nodes), "edges": len(walk.edges), "iterations": walk.hops, "omitted": walk.omitted}
    found.graph = Walked(complete=not walk.omitted, **counts)
    claims = [item.memory.assertion for item in found.items]
    names = await load_names(scope, (name for one in claims for name in (one.subject, one.value) if may_be_name(name)))
    at_node = defaultdict[str, list[Memory]](list)
    for item, claim in zip(found.items, claims, strict=True):
        for node in {canonical(names, name) for name in (claim.subject, claim.value) if may_be_name(name)}:
            at_node[node].append(item.memory)
    nodes = dict.fromkeys(node for trail in trails for node in trail.nodes if node in at_node)
    left = token_budget(scope, request.token_budget) - found.token_upper_bound
    for node in list(nodes)[:_MOST_ENTITIES]:
        view = _view(scope, names, walk, node, at_node[node])
        if (left := left - estimate_tokens(view.description)) < 0:
            return
        found.entities.append(view)
    for thread in await _threads(scope, names, items) if request.graph and request.graph.include_episodes else ():
        if (left := left - sum(estimate_tokens(turn.evidence.evidence.text) for turn in thread.turns)) < 0:
            return
        found.episodes.append(thread)


def _id_of(names: Names, name: str) -> str:
    node = canonical(names, name)
    return next((written for written in written_names(names) if names.spelt(written) == node), name)


def _entity(names: Names, id: str, claim: Claim) -> Entity:
    """As it was declared, or else as a claim names it."""
    edges = [(item, edge_of(item)) for item in names.items.values()]
    aliases = [edge.name for item, edge in edges if edge[::2] == ("alias", id) and not item.body.get("is_name")]
    entity = Entity(id=id, name=id, evidence=[], aliases=aliases, visibility=claim.visibility)
    for item, edge in edges:
        if edge.how == "declared" and edge.entity == id:
            entity.name, entity.type, entity.evidence = item.body["name"], item.body["type"], citations(item.links)
            entity.visibility = "private" if item.private else "team"
    return entity


def _view(scope: Scope, names: Names, walk: Walk, node: str, claims: Sequence[Memory]) -> View:
    entity = _entity(names, _id_of(names, walk.nodes[node]), claims[0].assertion)
    shown, read = claims[:_MOST_CLAIMS], len(walk.reader.links.get(node, ()))
    description = "\n".join(
        " ".join(line.split()) for line in [entity.name, *(one.assertion.statement for one in shown)]
    )
    return View(
        entity=entity,
        canonical_id=entity.id,
        description=description,
        dependencies=[
            Dependency(Reference("assertion", one.assertion.id, one.revision), one.assertion.evidence) for one in shown
        ],
        fingerprint=scope.hasher.digest(b"view", description.encode()).hex(),
        revision=scope.revision,
        config_generation=scope.branch.generation,
        complete=read == len(shown) and node not in walk.reader.hubs,
        scanned=max(read, len(claims)),
    )


def _ordinal(turn: Turn) -> int:
    return turn.evidence.evidence.ordinal or 0


async def _threads(scope: Scope, names: Names, claims: Sequence[Item]) -> list[Episode]:
    about = defaultdict[int, set[str]](set)
    for claim in claims:
        for cited in claim.targets(Relation.CITES)[:MAX_LISTED]:
            about[cited].add(_id_of(names, claim.body["subject"]))
    threads = defaultdict[tuple[int, str], list[Turn]](list)
    for state, item in map(state_and_item, await scope.fetch("seen_by_item", ids=list(about)) if about else ()):
        stored = evidence_of(item, state)
        if stored.evidence.thread_id and stored.evidence.ordinal is not None:
            threads[item.user_key, stored.evidence.thread_id].append(Turn(stored, sorted(about[item.item_id])))
    return [
        Episode(
            thread_id=id,
            turns=sorted(turns[:_MOST_TURNS], key=_ordinal),
            next_cursor=None,
            complete=False,
            revision=scope.revision,
        )
        for (_, id), turns in list(threads.items())[:_MOST_THREADS]
    ]
