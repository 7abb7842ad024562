"""A walk in the shape of Antfly's reply to `graph`."""

from collections import defaultdict
from collections.abc import Sequence

from hitherto.core.memory.identity import Names, load_names, may_be_name
from hitherto.core.memory.model import Item, state_and_item
from hitherto.core.memory.scope import Scope
from hitherto.features.claims.reading import evidence_of
from hitherto.features.recall.context import estimate_tokens
from hitherto.features.recall.mentions import canonical, written_names
from hitherto.features.recall.page import token_budget
from hitherto.features.recall.trails import Trail
from hitherto.features.recall.walk import Walk
from hitherto.wire.base import Json
from hitherto.wire.claims import MAX_LISTED, Claim
from hitherto.wire.recall import CitedThread, CitedTurn, Reached, Recall, Recollection, Walked
from hitherto_sql.names import Kind, Relation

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
    at_node = defaultdict[str, list[Claim]](list)
    for claim in claims:
        for node in {canonical(names, name) for name in (claim.subject, claim.value) if may_be_name(name)}:
            at_node[node].append(claim)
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


def _view(scope: Scope, names: Names, walk: Walk, node: str, claims: Sequence[Claim]) -> Reached:
    bodies = (item.body for item in names.items.values() if item.kind == Kind.ENTITY)
    declared: Json = next((body for body in bodies if names.spelt(body["entity"]) == node), {})
    id, shown, read = _id_of(names, walk.nodes[node]), claims[:_MOST_CLAIMS], len(walk.reader.links.get(node, ()))
    name = declared.get("name") or id
    description = "\n".join(" ".join(line.split()) for line in [name, *(claim.statement for claim in shown)])
    return Reached(
        entity={"id": id, "name": name, "type": declared.get("type") or ""},
        canonical_id=id,
        description=description,
        dependencies=[{"resource": {"kind": "assertion", "id": one.id}, "evidence": one.evidence} for one in shown],
        fingerprint=scope.hasher.digest(b"view", description.encode()).hex(),
        revision=scope.revision,
        config_generation=scope.branch.generation,
        complete=read == len(shown) and node not in walk.reader.hubs,
        scanned=max(read, len(claims)),
    )


def _ordinal(turn: CitedTurn) -> int:
    return turn.evidence.evidence.ordinal or 0


async def _threads(scope: Scope, names: Names, claims: Sequence[Item]) -> list[CitedThread]:
    about = defaultdict[int, set[str]](set)
    for claim in claims:
        for cited in claim.targets(Relation.CITES)[:MAX_LISTED]:
            about[cited].add(_id_of(names, claim.body["subject"]))
    threads = defaultdict[tuple[int, str], list[CitedTurn]](list)
    for state, item in map(state_and_item, await scope.fetch("seen_by_item", ids=list(about)) if about else ()):
        stored = evidence_of(item, state)
        if stored.evidence.thread_id and stored.evidence.ordinal is not None:
            threads[item.user_key, stored.evidence.thread_id].append(CitedTurn(stored, sorted(about[item.item_id])))
    return [
        CitedThread(id, sorted(turns[:_MOST_TURNS], key=_ordinal), scope.revision)
        for (_, id), turns in list(threads.items())[:_MOST_THREADS]
    ]
