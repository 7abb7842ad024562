"""Explain: a walk from a claim to its evidence, its decisions and the claims around it, nearest first."""

from collections import deque
from itertools import islice

from hitherto.core.memory.model import Item, State
from hitherto.core.memory.scope import Scope
from hitherto.features.claims.decisions import put_into_words
from hitherto.features.claims.memories import describe
from hitherto.features.claims.premises import Premises
from hitherto.features.claims.reading import describe_then, evidence_of, past_states
from hitherto.features.claims.sharing import why_in_one_slot
from hitherto.wire.claims import Memory
from hitherto.wire.codec import encode
from hitherto.wire.errors import Code
from hitherto.wire.explain import Decision, Edge, Explain, Explanation, Node, Resource
from hitherto_sql.names import Kind, Relation

_EDGES: dict[int, str] = {relation: relation.name.lower() for relation in Relation} | {Relation.CITES: "supported_by"}
_SIDEWAYS = ("superseded_by", "conflicts_with", "replaces")
_MAX_DECISIONS = 16  # for the claim asked about; the others show their latest, and history has them all
_MAX_PREMISES = 512  # claims looked at to find which of the nodes are stale


async def explain(scope: Scope, request: Explain) -> Explanation:
    resource = request.resource or Resource(id=request.id)
    if (resource.database, resource.namespace, resource.table or _table(scope)) != ("default", "public", _table(scope)):
        raise Code.NOT_FOUND.at("resource", "belongs to another space")
    if request.revision is not None:
        scope = scope.at_known(request.revision)
    elif resource.revision is not None:
        scope = scope.at_known(max(resource.revision, scope.space.purged_revision))
    root = await scope.find(Kind.EVIDENCE if resource.kind == "evidence" else Kind.CLAIM, resource.id)
    return await _Walk(scope, request).run(root.item_id)


def _table(scope: Scope) -> str:
    return f"memory_{scope.space.name}"


class _Walk:
    def __init__(self, scope: Scope, request: Explain) -> None:
        self.scope = scope
        self.request = request
        self.nodes: list[Node] = []
        self.bytes_left = request.max_bytes
        self.truncated = self.missing = self.purged = False
        self.queue: deque[tuple[Item, State | None, int]] = deque()
        self.seen: set[int] = set()
        self.premises = Premises(scope.now if request.valid_at is None else request.valid_at, _MAX_PREMISES)
        self.memories: dict[int, Memory] = {}

    async def run(self, root_id: int) -> Explanation:
        await self._follow([("", root_id)], depth=0)
        while self.queue and len(self.nodes) < self.request.max_nodes:
            item, state, depth = self.queue.popleft()
            if item.kind == Kind.EVIDENCE:
                self._add(Node(resource=self._resource(item, state), record=evidence_of(item, state), links=[]))
            elif state:
                await self._add_claim(item, state, depth)
        truncated = self.truncated or bool(self.queue)
        return Explanation(
            nodes=self.nodes,
            complete=not (truncated or self.missing or self.purged),
            truncated=truncated,
            missing_evidence=self.missing,
            incomplete_history=self.purged,
        )

    async def _memory(self, item: Item, state: State) -> Memory:
        """The claims that wait in the queue are described with it, as they often share premises or a slot."""
        if item.item_id not in self.memories:
            waiting = islice(self.queue, self.request.max_nodes - len(self.nodes))
            claims = [(item, state), *((i, s) for i, s, _ in waiting if s and i.kind == Kind.CLAIM)]
            states = [state for _, state in claims]
            stale = await self.premises.find_stale(self.scope, (s.item_id for s in states if s.dependent))
            memories = await describe(self.scope, states, loaded=[item for item, _ in claims], stale=stale)
            self.memories |= {state.item_id: memory for state, memory in zip(states, memories, strict=True)}
        return self.memories[item.item_id]

    async def _add_claim(self, item: Item, state: State, depth: int) -> None:
        scope = self.scope
        memory = await self._memory(item, state)
        most = _MAX_DECISIONS if depth == 0 else 1
        states = await past_states(scope, item.item_id, limit=most + 1, newest=True)
        if depth == 0:
            self.truncated |= len(states) > most
            self.purged = len(states) <= most and states[-1].recorded_at != states[-1].recorded_from
        states = states[:most][::-1]
        corrections = await scope.items(past.correction_id for past in states)
        decisions = await self._decisions(states, corrections)
        relations = [(_EDGES[link.relation], link.target_id) for link in item.links]
        for correction in corrections.values():
            relations += [("corrected_with", k.target_id) for k in correction.links if k.relation == Relation.CITES]
        relations += [("superseded_by", state.successor_id)] if state.successor_id else []
        if scope.space.usage.has_replacements:
            rows = await scope.fetch("replacements_of", ids=[item.item_id], relation=Relation.SUCCESSOR)
            relations += [("replaces", i) for row in rows for i in Item.from_row(row).targets(Relation.REPLACED)]
        if state.competes and not depth:
            place = {"slot": state.slot, "start": state.holds_from, "id": item.item_id}
            ended = await scope.column("ended_by_date", limit=self.request.max_nodes, **place)
            relations += [("replaces", item_id) for item_id in ended]
        rivals = await scope.states_named((Kind.CLAIM, name) for name in memory.conflicts_with)
        relations += [("conflicts_with", rival.item_id) for rival in rivals.values()]
        # A successor's own successors say nothing of this claim, and a slot may have thousands.
        onward = [(name, target) for name, target in relations if not depth or name not in _SIDEWAYS]
        links = await self._follow(onward, depth + 1)
        links += [Edge("generated_by", decision.resource, "resolved") for decision in decisions]
        resource = self._resource(item, state)
        unsure = item.item_id in self.premises.unsure
        self.truncated |= unsure
        self._add(Node(resource=resource, record=memory, premises_truncated=unsure, links=links))
        for decision in decisions:
            decision.links.append(Edge("applied_to", resource, "resolved"))
            self._add(decision)

    async def _follow(self, relations: list[tuple[str, int | None]], depth: int) -> list[Edge]:
        relations = list(dict.fromkeys(relations))
        items = await self.scope.unfiltered.items(target for _, target in relations)
        states = await self.scope.states(items)
        edges = []
        for relation, target in relations:
            item = items.get(target or 0)
            if not item or item.kind == Kind.END_MARK:
                self.missing = True
                edges.append(Edge(relation, None, "forgotten"))
            elif not self.scope.caller.sees(item.audience):
                edges.append(Edge(relation, None, "forbidden"))
            else:
                state = states.get(item.item_id)
                too_deep = depth > self.request.max_depth and item.item_id not in self.seen
                edges.append(Edge(relation, self._resource(item, state), "truncated" if too_deep else "resolved"))
                self.truncated |= too_deep
                if not too_deep and item.item_id not in self.seen:
                    self.seen.add(item.item_id)
                    self.queue.append((item, state, depth))
        return edges

    async def _decisions(self, states: list[State], corrections: dict[int, Item]) -> list[Node]:
        writes = await self.scope.fetch("writes_of_states", states=states)
        nodes = []
        for state, write in zip(states, writes, strict=True):
            memory = await describe_then(self.scope, state, stale=())  # no decision rests on premises
            rule, reason = put_into_words(state, memory, corrections.get(state.correction_id or 0))
            reason = " ".join([reason, *await why_in_one_slot(self.scope, state, memory)])
            if state.origin_id != state.branch_id and write["origin"]:
                reason += f" It came from the branch {write['origin']}."
            decision = Decision(
                memory_id=state.name,
                rule=rule,
                reason=reason,
                lifecycle=memory.lifecycle,
                valid_to=memory.assertion.valid_to,
                action=write["action"],
                principal=write["principal"],
                branch=write["origin"] or "",
                revision=state.known_from,
                recorded_at=state.recorded_at,
            )
            name = write["operation_id"].hex() if write["operation_id"] else f"revision-{state.known_from}"
            nodes.append(Node(resource=self._named("decision", name, state.known_from), record=decision, links=[]))
        return nodes

    def _resource(self, item: Item, state: State | None) -> Resource:
        resource = self._named(Kind(item.kind).wire_name, item.name, state.known_from if state else item.revision)
        resource.digest = item.digest.hex()
        return resource

    def _named(self, kind: str, name: str, revision: int) -> Resource:
        table = _table(self.scope)
        table_id = self.scope.space.space_id
        return Resource(table=table, table_id=table_id, storage_name=table, kind=kind, id=name, revision=revision)

    def _add(self, node: Node) -> None:
        if len(encode(node)) > self.bytes_left:
            node.record, node.payload_truncated, self.truncated = None, True, True
        size = len(encode(node))
        if self.nodes and (size > self.bytes_left or len(self.nodes) >= self.request.max_nodes):
            self.truncated = True
            self.queue.clear()
            return
        self.bytes_left -= size
        self.nodes.append(node)
