"""The two ways of finding candidates. Both narrow by the request's selection before they cut."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from hitherto.core.memory.scope import Scope
from hitherto.core.memory.vectors import unit
from hitherto.features.recall.selection import Selection
from hitherto.infra.database import Row
from hitherto.text.words import terms

MAX_TERMS = 256
_SIDE_WEIGHT = 0.2
_POOL_FACTOR = 4
_COMMON_SHARE = 1 / 20
_OFFERED = 256  # postings of a common term, at first
_SMALL = 1000  # items; so few are all scored
_NEARLY = 0.9  # an item with every term scores about their weight, and less if it is long
_LEAST_BREADTH, _MOST_BREADTH = 40, 1000  # of a search in a graph: pgvector's default, and its limit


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
    """Best first. A common term offers only its newest items.

    It offers more for as long as too few are admitted. It also does, up to a twentieth of the space, while an
    item that was not offered could well come first.
    """
    usage = selection.scope.space.usage
    if not weights or not usage.documents:
        return []
    common = usage.documents * _COMMON_SHARE
    values: dict[str, Any] = {
        "terms": list(weights),
        "weights": list(weights.values()),
        "limit": limit,
        "documents": usage.documents,
        "mean_length": max(usage.words / usage.documents, 1),
        "common": max(common, _OFFERED),
    }
    everything = usage.documents + 1
    small = usage.documents < _SMALL or selection.filters.subject
    offered = everything if small else max(_OFFERED, 4 * limit)
    while True:
        rows = await selection.fetch("best_by_words", offered=offered, **values)
        if offered >= everything or (rows and rows[0]["common_weight"] is None):
            return rows
        if len(rows) < limit:
            offered = offered * 8 if rows else everything
        elif rows[0]["score"] < _NEARLY * rows[0]["common_weight"] and offered < max(common, _SMALL):
            offered = min(offered * 8, int(max(common, _SMALL)) + 1)
        else:
            return rows


async def by_meaning(selection: Selection, vector: Sequence[float], limit: int) -> list[Row]:
    """Nearest first; an item with several parts may appear once for each.

    The nearest few are usually admitted, so they are checked first. If too few are, the selection is narrow,
    and is walked instead.
    """
    scope = selection.scope
    space, embedding = scope.space, scope.space.vectors.active
    values = {"vector": unit(vector), "generation": embedding.generation, "limit": limit}
    if selection.filters.subject:
        return await selection.fetch("nearest_of_subject", **values)
    pool, rows = limit * _POOL_FACTOR, []
    large = space.usage.documents >= scope.call.service.settings.hnsw_items
    if large and pool <= _MOST_BREADTH and embedding.dimensions:
        for breadth in sorted({min(max(pool, _LEAST_BREADTH) * factor, _MOST_BREADTH) for factor in (1, 5, 25)}):
            rows = await selection.fetch("nearest_by_graph", pool=breadth, dimensions=embedding.dimensions, **values)
            if len(rows) == limit:
                break
    rows = rows or await selection.fetch("nearest_in_pool", pool=pool, **values)
    return rows if len(rows) == limit else await selection.fetch("nearest_of_space", **values)
