"""The two ways of finding candidates. Both narrow by the request's selection before they cut."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from hitherto.memory.scope import Scope
from hitherto.recall.selection import Selection
from hitherto.search.vectors import literal
from hitherto.storage.database import Row
from hitherto.text.words import terms

MAX_TERMS = 256
_SIDE_WEIGHT = 0.2
_POOL_FACTOR = 4
_COMMON = 1000  # a term is common past this many postings, if it is also in a twentieth of the items
_GRAPH_BREADTHS = (80, 1000)


def query_terms(scope: Scope, query: str, aside: str = "") -> dict[int, float]:
    """The weight of each term. Those of `aside` count for less, as they have been read another way."""
    weights: dict[str, float] = {}
    for language in {scope.config.language, *scope.space.usage.old_languages}:
        found = Counter(terms(query, language) or terms(query, language, keep_stop_words=True))
        plain = found - Counter(terms(aside, language))
        weights |= {term: 1.0 if term in plain else _SIDE_WEIGHT for term in found}
    longest = sorted(weights, key=len, reverse=True)[:MAX_TERMS]  # long words are the rarer ones
    return {scope.hasher.key("term", term): weights[term] for term in longest}


async def by_words(selection: Selection, weights: dict[int, float], limit: int) -> list[Row]:
    usage = selection.scope.space.usage
    if not weights or not usage.documents:
        return []
    values: dict[str, Any] = {
        "terms": list(weights),
        "weights": list(weights.values()),
        "limit": limit,
        "rescored": limit * _POOL_FACTOR,
    }
    values |= {
        "documents": usage.documents,
        "mean_length": max(usage.words / usage.documents, 1),
        "last_id": selection.scope.space.last_id,
    }
    if usage.documents >= _COMMON and not selection.filters.subject:
        rows = await selection.fetch("best_by_words", capped=True, cap=max(_COMMON, usage.documents // 20), **values)
        if len(rows) == limit:
            return rows
    # Either few items match at all, which is cheap to learn again, or the selection is narrow.
    return await selection.fetch("best_by_words", capped=False, cap=2**62, **values)


async def by_meaning(selection: Selection, vector: Sequence[float], limit: int) -> list[Row]:
    """Nearest first; an item with several parts may appear once for each.

    The nearest few are usually admitted, so they are checked first. If too few are, the selection is narrow,
    and is walked instead.
    """
    scope = selection.scope
    space, embedding = scope.space, scope.space.vectors.active
    values = {"vector": literal(vector), "generation": embedding.generation, "limit": limit}
    if selection.filters.subject:
        return await selection.fetch("nearest_of_subject", **values)
    pool = limit * _POOL_FACTOR
    if (
        space.usage.documents >= scope.call.service.settings.hnsw_items
        and pool <= _GRAPH_BREADTHS[1]
        and embedding.dimensions
    ):
        pool = max(pool, _GRAPH_BREADTHS[0])
        await scope.fetch("prefer_graph", prefer=True, breadth=str(pool))
        rows = await selection.fetch("nearest_by_graph", pool=pool, dimensions=embedding.dimensions, **values)
        await scope.fetch("prefer_graph", prefer=False, breadth=str(pool))
    else:
        rows = await selection.fetch("nearest_in_pool", pool=pool, **values)
    return rows if len(rows) == limit else await selection.fetch("nearest_of_space", **values)
