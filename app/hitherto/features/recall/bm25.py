"""The best items by BM25, exactly, without scoring those that cannot be among them (MaxScore). It has no I/O."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

K1, B = 1.2, 0.3
_LENGTH_BITS, _COUNT_BITS = 15, 12
_ID_SHIFT = _LENGTH_BITS + _COUNT_BITS
_FIRST_PASS = 2048  # postings; so few are quicker to score than to rule out

Ids = NDArray[np.int64]
Scores = NDArray[np.float64]


class Postings(NamedTuple):
    """The items that have a term, in order of id. Each is one integer, as the query `postings_after` packs it."""

    packed: Ids
    most_count: int = 0
    least_length: int = 2**_LENGTH_BITS

    def followed_by(self, packed: bytes | None) -> "Postings":
        if not packed:
            return self
        more = np.frombuffer(packed, ">i8").astype(np.int64)
        counts, lengths = _counts(more), _lengths(more)
        most, least = max(self.most_count, int(counts.max())), min(self.least_length, int(lengths.min()))
        return Postings(np.concatenate([self.packed, more]), most, least)

    def up_to(self, id: int) -> "Postings":
        if not len(self.packed) or self.packed[-1] >> _ID_SHIFT <= id:
            return self
        return self._replace(packed=self.packed[: self.packed.searchsorted((id + 1) << _ID_SHIFT)])

    def at(self, ids: Ids) -> Ids:
        """For each id its posting, or another's if it has none. There must be at least one."""
        return self.packed.take(self.packed.searchsorted(ids << _ID_SHIFT), mode="clip")

    def has(self, ids: Ids) -> NDArray[np.bool_]:
        return np.equal(self.at(ids) >> _ID_SHIFT, ids) if len(self.packed) else np.zeros(len(ids), np.bool_)


NO_POSTINGS = Postings(np.empty(0, np.int64))


def _counts(packed: Ids) -> Ids:
    return (packed >> _LENGTH_BITS) & ((1 << _COUNT_BITS) - 1)


def _lengths(packed: Ids) -> Ids:
    return packed & ((1 << _LENGTH_BITS) - 1)


def rarity(documents: float, with_word: int) -> float:
    return math.log(1 + (max(documents - with_word, 0) + 0.5) / (with_word + 0.5))


class Term(NamedTuple):
    postings: Postings
    weight: float


class Scorer:
    def __init__(self, terms: Sequence[Term], mean_length: float) -> None:
        self._per_word = K1 * B / mean_length
        self._terms = sorted((term for term in terms if len(term.postings.packed)), key=self._most, reverse=True)
        # The most that an item can score if it lacks the first n terms, with room for rounding.
        self._rest = [0.0]
        for term in reversed(self._terms):
            self._rest.insert(0, self._rest[0] + self._most(term) * (1 + 1e-9))

    def _most(self, term: Term) -> float:
        _, count, length = term.postings
        return term.weight * count * (K1 + 1) / (count + K1 * (1 - B) + self._per_word * length)

    def _scores(self, term: Term, packed: Ids) -> Scores:
        counts = _counts(packed)
        damping: Scores = K1 * (1 - B) + self._per_word * _lengths(packed)
        scores: Scores = term.weight * (K1 + 1) * counts / (counts + damping)
        return scores

    def best(self, count: int) -> tuple[Ids, Scores]:
        """Best first, and of equals the newest.

        The rarest terms give a first answer. Its last score then says which other terms could bring a better item.
        """
        if not self._terms:
            return NO_POSTINGS.packed, np.empty(0)
        sizes = np.cumsum([len(term.postings.packed) for term in self._terms])
        leading = max(int(sizes.searchsorted(_FIRST_PASS)), min(int(sizes.searchsorted(count)) + 1, len(sizes)))
        ids, scores = _top(*self._with_any_of(leading, 0), count)
        least = float(scores[-1]) if len(ids) == count else 0
        needed = next((n for n, most in enumerate(self._rest) if most < least), len(self._terms))
        return (ids, scores) if needed <= leading else _top(*self._with_any_of(needed, least), count)

    def best_among(self, ids: Ids, count: int) -> tuple[Ids, Scores]:
        ids, scores = self._completed(ids, np.zeros(len(ids)), 0, 0)
        return _top(ids[scores > 0], scores[scores > 0], count)

    def _with_any_of(self, leading: int, least: float) -> tuple[Ids, Scores]:
        """The items that have one of the leading terms and may reach `least`, with their whole scores."""
        terms = self._terms[:leading]
        ids = np.concatenate([term.postings.packed for term in terms]) >> _ID_SHIFT
        scores = np.concatenate([self._scores(term, term.postings.packed) for term in terms])
        if leading > 1:
            order = ids.argsort(kind="stable")  # it merges runs that are in order, and keeps the order of each sum
            ids, scores = ids[order], scores[order]
            starts = np.flatnonzero(np.concatenate([[True], ids[1:] != ids[:-1]]))
            ids, scores = ids[starts], np.add.reduceat(scores, starts)
        return self._completed(ids, scores, leading, least)

    def _completed(self, ids: Ids, scores: Scores, first: int, least: float) -> tuple[Ids, Scores]:
        """Adds what the terms from `first` on give, and drops each item once it cannot reach `least`."""
        for term, rest in zip(self._terms[first:], self._rest[first:], strict=False):
            if least > rest:
                hopeful = scores >= least - rest
                ids, scores = ids[hopeful], scores[hopeful]
            found = term.postings.at(ids)
            scores = scores + self._scores(term, found) * (found >> _ID_SHIFT == ids)
        return ids, scores


def _top(ids: Ids, scores: Scores, count: int) -> tuple[Ids, Scores]:
    """`ids` are in order. Scores are rounded, so that equal matches tie however they were summed."""
    scores = scores.round(12)
    if len(ids) > count:
        last = np.partition(scores, -count)[-count]
        above = np.flatnonzero(scores > last)
        kept = np.concatenate([above, np.flatnonzero(scores == last)[len(above) - count :]])
        ids, scores = ids[kept], scores[kept]
    order = np.lexsort((ids, scores))[::-1]
    return ids[order], scores[order]
