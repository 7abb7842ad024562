"""The two ways of finding candidates. Both narrow by the request's selection before they cut."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Self

import numpy as np

from hitherto.core.memory.postings import corpora_parameters, spellings
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.vectors import unit
from hitherto.features.recall.bm25 import Scorer, Term, rarity
from hitherto.features.recall.posting_lists import postings_of
from hitherto.features.recall.selection import Selection
from hitherto.features.recall.sketches import sketch_of
from hitherto.infra.database import Row
from hitherto.text.finer_terms import finer_terms, hyphenated
from hitherto.text.words import terms
from hitherto.wire.base import Json

MAX_TERMS = 256
_SIDE_WEIGHT, _TIE_WEIGHT = 0.2, 0.01
_POOL_FACTOR = 4
_MOST_COUNTED = 1000
_TRIED_FACTOR = 8  # most items of a slot with a history are not current
_MOST_TRIED = 1024
_WEIGHT_A_TRY = 20
_LEAST_SKETCHED = 64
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


class WordSearch:
    """The terms of one question, weighed once for any number of selections."""

    def __init__(self, terms: list[Term], mean_length: float, full_score: float) -> None:
        self._terms, self._mean_length, self._full_score = terms, mean_length, full_score

    @classmethod
    async def of(cls, scope: Scope, weights: dict[int, float]) -> Self:
        """Words are counted only in what the reader may see, or a score would tell of the rest."""
        usage, seen = scope.space.usage, corpora_parameters(scope)
        if not weights or not usage.documents:
            return cls([], 1, 0)
        documents, words = usage.documents, usage.words
        if seen["counts_less"]:
            [(documents, words)] = await scope.fetch("totals_of_corpora", **seen)
        spelt = {term: spellings(scope, term) for term in weights}
        keys = [key for keys in spelt.values() for key in keys]
        counted = matching = await postings_of(scope, keys, seen["corpora"])
        if seen["corpora"] and scope.branch.ancestors:  # it may inherit from a private branch, which it does not count
            matching = await postings_of(scope, keys, None)
        rarities = {term: rarity(documents, sum(len(counted[key].packed) for key in spelt[term])) for term in weights}
        terms = [Term(matching[key], weights[term] * rarities[term]) for term in weights for key in spelt[term]]
        return cls(terms, max(words / max(documents, 1), 1), sum(weights[term] * rarities[term] for term in weights))

    async def best(self, selection: Selection, limit: int, *, widens: bool = True) -> list[Row]:
        """The best matches that the selection admits, in order. Unless it `widens`, only the best few are tried."""
        main_id, terms = selection.scope.space.main_id, self._terms
        if before := selection.parameters["before"]:
            terms = [term._replace(postings=term.postings.up_to(before - main_id - 1)) for term in terms]
        best = (scorer := Scorer(terms, self._mean_length)).best
        if terms and selection.filters.subject:
            [(ids, _)] = await selection.fetch("ids_of_subject")
            best = partial(scorer.best_among, np.unique(np.array(ids, np.int64)) - main_id)
        rows, tried, count = list[Row](), 0, limit * _TRIED_FACTOR
        while True:
            ids, scores = best(count)
            selection.scope.weigh(len(ids) * _WEIGHT_A_TRY)
            if len(ids) > tried:
                rows += await selection.fetch(
                    "first_admitted",
                    ids=(ids[tried:] + main_id).tolist(),
                    scores=scores[tried:].tolist(),
                    full_score=self._full_score,
                    limit=limit - len(rows),
                )
            if len(rows) == limit or len(ids) < count or (count >= _MOST_TRIED and not widens):
                return rows
            tried, count = count, count * 8 if widens else _MOST_TRIED


async def by_words(selection: Selection, weights: dict[int, float], limit: int, *, widens: bool = True) -> list[Row]:
    return await (await WordSearch.of(selection.scope, weights)).best(selection, limit, widens=widens)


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
    values: Json = {"vector": unit(vector), "generation": embedding.generation, "limit": limit}
    if selection.filters.subject:
        return await selection.fetch("nearest_of_subject", **values)
    if scope.leaves_out_users and space.usage.user_documents * 2 > space.usage.documents:  # most is other people's
        return await selection.fetch("nearest_of_space", **values)
    pool, rows = limit * _POOL_FACTOR, []
    if space.usage.documents >= scope.call.service.settings.hnsw_items and embedding.dimensions:
        rows = await _by_graph(selection, pool, values) or await _by_sketch(selection, pool, values)
    rows = rows or await selection.fetch("nearest_in_pool", pool=pool, **values)
    return rows if len(rows) == limit else await selection.fetch("nearest_of_space", **values)


async def _by_graph(selection: Selection, pool: int, values: Json) -> list[Row]:
    """Nothing, if the space has no HNSW index."""
    rows, dimensions = [], selection.scope.space.vectors.active.dimensions
    breadths = {min(max(pool, _LEAST_BREADTH) * factor, _MOST_BREADTH) for factor in (1, 5, 25)}
    for breadth in sorted(breadths) if pool <= _MOST_BREADTH else ():
        rows = await selection.fetch("nearest_by_graph", pool=breadth, dimensions=dimensions, **values)
        if len(rows) in (0, values["limit"]):
            break
    return rows


async def _by_sketch(selection: Selection, pool: int, values: Json) -> list[Row]:
    rows = list[Row]()
    if pool <= _MOST_BREADTH and (sketch := await sketch_of(selection.scope)):
        for factor in (1, 8):
            ids = sketch.nearest(values["vector"].to_numpy(), max(pool, _LEAST_SKETCHED) * factor)
            rows = await selection.fetch("nearest_of_some", ids=ids, **values)
            if len(rows) == values["limit"]:
                break
    return rows
