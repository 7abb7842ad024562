"""The two ways of finding candidates. Both narrow by the request's selection before they cut."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from hitherto.core.memory.postings import corpora_parameters, spellings
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.vectors import unit
from hitherto.features.recall.selection import Selection
from hitherto.infra.database import Row
from hitherto.text.finer_terms import finer_terms, hyphenated
from hitherto.text.words import terms

MAX_TERMS = 256
_SIDE_WEIGHT, _TIE_WEIGHT = 0.2, 0.01
_POOL_FACTOR = 4
_MOST_COUNTED = 1000
_COMMON_SHARE = 1 / 20
_OFFERED = 256  # postings of a common term, at first
_SMALL = 1000  # items; so few are all scored
_NEARLY = 0.9  # an item with every term scores about their weight, and less if it is long
_LEAST_BREADTH, _MOST_BREADTH = 40, 1000  # of a search in a graph: pgvector's default, and its limit


def query_terms(scope: Scope, query: str, aside: str = "", most: int | None = MAX_TERMS) -> dict[int, float]:
    """The weight of each term, the most telling first.

    Those of `aside` count for less, as they have been read another way. So do the finer terms, while some items lack
    them. The order of hyphenated words only breaks ties.
    """
    weights: dict[str, float] = {}
    old_languages = scope.space.usage.old_languages
    for language in {scope.config.language, *old_languages}:
        found = Counter(terms(query, language) or terms(query, language, keep_stop_words=True))
        finer = finer_terms(query, language, asked=True) - found.keys()
        plain = set(found - Counter(terms(aside, language)))
        plain |= set() if old_languages else finer - finer_terms(aside, language, asked=True)
        weights |= {term: 1.0 if term in plain else _SIDE_WEIGHT for term in (*found, *sorted(finer))}
        weights |= dict.fromkeys(finer & finer_terms(hyphenated(query), language, asked=True), _TIE_WEIGHT)
    # Words come before the ids of a pasted log, and long words are the rarer ones.
    telling = sorted(weights, key=lambda term: (not term.isalpha(), -len(term)))[:most]
    return {scope.hasher.key("term", term): weights[term] for term in telling}


async def within_bound(scope: Scope, weights: dict[int, float]) -> tuple[dict[int, float], bool]:
    """As many terms as one search takes, and whether all that could match are among them."""
    if len(weights) <= MAX_TERMS:
        return weights, True
    spelt = {term: spellings(scope, term) for term in weights}
    keys = [key for keys in spelt.values() for key in keys]
    posted = set(await scope.column("posted_terms", terms=keys, **corpora_parameters(scope)))
    matching = [term for term in weights if not posted.isdisjoint(spelt[term])]
    return {term: weights[term] for term in matching[:MAX_TERMS]}, len(matching) <= MAX_TERMS


async def by_words(selection: Selection, weights: dict[int, float], limit: int, *, widens: bool = True) -> list[Row]:
    """Best first. A common term offers only its newest items.

    If it `widens`, it offers more for as long as too few are admitted. It also does, up to a twentieth of the space,
    while an item that was not offered could well come first.
    """
    usage = selection.scope.space.usage
    if not weights or not usage.documents:
        return []
    spelt = [spellings(selection.scope, term) for term in weights]
    values: dict[str, Any] = {
        "terms": [key for keys in spelt for key in keys],
        "weights": [weight for weight in weights.values() for _ in spelt[0]],
        "spellings": len(spelt[0]),
        "spelt_twice": len(spelt[0]) > 1,
        "limit": limit,
        "documents": usage.documents,
        "words": usage.words,
        "small": _SMALL,
        "common_share": _COMMON_SHARE,
        "least_common": _OFFERED,
    }
    everything = usage.documents + 1
    small = usage.documents < _SMALL or selection.filters.subject
    offered = everything if small else max(_OFFERED, 4 * limit)
    while True:
        rows = await selection.fetch("best_by_words", offered=offered, **values)
        if not widens or offered >= everything or (rows and rows[0]["common_weight"] is None):
            return rows
        common = rows[0]["common"] if rows else 0
        if len(rows) < limit:
            offered = offered * 8 if rows else everything
        elif rows[0]["score"] < _NEARLY * rows[0]["common_weight"] and offered < max(common, _SMALL):
            offered = min(offered * 8, int(max(common, _SMALL)) + 1)
        else:
            return rows


async def count_unembedded(scope: Scope) -> int:
    """Of the items that wait for a vector, those that the caller may see."""
    embedding = scope.space.vectors.active
    if not embedding.waiting or not (seen := corpora_parameters(scope))["counts_less"]:
        return embedding.waiting
    place = {"after": embedding.done_to, "generation": embedding.generation}
    return int(await scope.value("count_unembedded", limit=_MOST_COUNTED, **seen, **place))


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
    if scope.leaves_out_users and space.usage.user_documents * 2 > space.usage.documents:  # most is other people's
        return await selection.fetch("nearest_of_space", **values)
    pool, rows = limit * _POOL_FACTOR, []
    large = space.usage.documents >= scope.call.service.settings.hnsw_items
    if large and pool <= _MOST_BREADTH and embedding.dimensions:
        for breadth in sorted({min(max(pool, _LEAST_BREADTH) * factor, _MOST_BREADTH) for factor in (1, 5, 25)}):
            rows = await selection.fetch("nearest_by_graph", pool=breadth, dimensions=embedding.dimensions, **values)
            if len(rows) == limit:
                break
    rows = rows or await selection.fetch("nearest_in_pool", pool=pool, **values)
    return rows if len(rows) == limit else await selection.fetch("nearest_of_space", **values)
