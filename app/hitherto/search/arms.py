"""The two ways of finding candidates. Both narrow by the request's selection before they cut."""

from collections import Counter
from collections.abc import Sequence

from hitherto.memory.scope import Scope
from hitherto.recall.selection import Selection
from hitherto.search.vectors import literal
from hitherto.storage.database import Row
from hitherto.text.words import terms

MAX_TERMS = 256
_SIDE_WEIGHT = 0.2
_POOL_FACTOR = 4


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
    return await selection.fetch(
        "best_by_words",
        terms=list(weights),
        weights=list(weights.values()),
        documents=usage.documents,
        mean_length=max(usage.words / usage.documents, 1),
        limit=limit,
    )


async def by_meaning(selection: Selection, vector: Sequence[float], limit: int) -> list[Row]:
    """Nearest first; an item with several parts may appear once for each.

    The nearest few are usually admitted, so they are checked first. If too few are, the selection is narrow,
    and is walked instead.
    """
    space = selection.scope.space
    values = {"vector": literal(vector), "generation": space.vectors.active.generation, "limit": limit}
    if selection.filters.subject:
        return await selection.fetch("nearest_of_subject", **values)
    rows = await selection.fetch("nearest_in_pool", pool=limit * _POOL_FACTOR, **values)
    return rows if len(rows) == limit else await selection.fetch("nearest_of_space", **values)
