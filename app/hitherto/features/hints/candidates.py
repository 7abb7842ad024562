"""The claims about one subject that a claim may replace or restate, for a caller who judges for itself."""

from itertools import accumulate

from hitherto.core.memory.model import State, state_and_item
from hitherto.core.memory.scope import Scope
from hitherto.features.claims.memories import describe
from hitherto.features.recall.arms import by_meaning, by_words, query_terms
from hitherto.features.recall.selection import Selection
from hitherto.text.words import terms
from hitherto.wire.codec import encode
from hitherto.wire.proposals import AskRivals, ClaimView, Rival, Rivals
from hitherto.wire.recall import Filters
from hitherto_sql.names import Kind


def fingerprint(scope: Scope, state: State) -> str:
    return scope.hasher.digest(b"claim", encode([state.name, state.known_from, scope.branch.generation])).hex()


async def candidates(scope: Scope, request: AskRivals) -> Rivals:
    seed = await scope.find(Kind.CLAIM, request.id)
    body, wanted = (await scope.item(seed.item_id)).body, request.limit + 2
    selection, found = Selection(scope, Filters(subject=body["subject"])), set[int]()
    if request.mode != "semantic":
        found |= {row["item_id"] for row in await by_words(selection, query_terms(scope, body["statement"]), wanted)}
    vector = await scope.value("mean_vector", ids=[seed.item_id], generation=scope.space.vectors.active.generation)
    near = await by_meaning(selection, vector, wanted) if vector and request.mode != "lexical" else []
    cosines = {row["item_id"]: row["score"] for row in reversed(near)}
    own, scored = set(terms(body["statement"], scope.config.language)), []
    for row in await scope.fetch("seen_by_item", ids=sorted((found | cosines.keys()) - {seed.item_id})):
        state, item = state_and_item(row)
        words, cosine = set(terms(item.body["statement"], scope.config.language)), cosines.get(item.item_id)
        lexical = len(own & words) / max(len(own | words), 1)
        by_its_words = request.mode != "semantic" and lexical >= request.lexical_threshold
        if by_its_words or (cosine is not None and cosine >= request.semantic_threshold):
            scored.append((state, lexical, cosine, len(item.body["statement"].encode())))
    scored.sort(key=lambda one: (-max(one[1], one[2] or 0), one[0].name))
    sizes = accumulate(size for *_, size in scored[: request.limit])
    page = [one for one, size in zip(scored, sizes, strict=False) if size <= request.max_bytes]
    states = [seed, *(state for state, *_ in page)]
    first, *views = (
        ClaimView(memory, fingerprint(scope, state), scope.branch.generation)
        for state, memory in zip(states, await describe(scope, states), strict=True)
    )
    return Rivals(
        seed=first,
        items=[Rival(view, lexical, cosine) for view, (_, lexical, cosine, _) in zip(views, page, strict=True)],
        semantic_discovery="indexed" if vector else "not_indexed",
        truncated=len(page) < len(scored),
        revision=scope.revision,
    )
