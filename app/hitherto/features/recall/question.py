"""Answering a question: gather candidates by words and by meaning, rank them, and take a page."""

import math
from collections.abc import Awaitable, Callable, Sequence
from operator import attrgetter

from hitherto.core.memory.model import state_and_item
from hitherto.core.memory.scope import Scope
from hitherto.features.recall.arms import WordSearch, by_meaning, query_terms, within_bound
from hitherto.features.recall.mentions import Aliases
from hitherto.features.recall.outdated import Outdated
from hitherto.features.recall.page import Hit
from hitherto.features.recall.ranking import NEIGHBOUR_SHARES, Candidate, Ranking
from hitherto.features.recall.selection import Selection
from hitherto.features.recall.successors import by_replaced_words
from hitherto.features.recall.turns import weigh_turns
from hitherto.features.recall.utility import utilities
from hitherto.infra.database import Row
from hitherto.text.periods import find_period
from hitherto.wire.recall import Recall

DEPTH = 32  # candidates from each arm
_THREAD_SOURCES = 12


class Question:
    """`served` holds a mark for each item of the earlier pages, so that none comes twice or is skipped."""

    def __init__(self, request: Recall, now: int, served: Sequence[int], aliases: Aliases) -> None:
        self.aliases = aliases
        self.request = request
        self.served = set(served)
        self.wanted = len(served) + request.limit + 1
        reads_dates = request.interpret_dates and request.valid_at is None
        self.period = find_period(request.query, now) if reads_dates else None
        self.ranking = Ranking(request.query, self.period, aliases)
        self.outdated = Outdated({})
        self.has_every_term = True

    def _selections(self, scope: Scope) -> list[Selection]:
        """A date adds a second search rather than changing the first, so that it can only widen."""
        present = Selection(scope, self.request)
        return [present, Selection(scope, self.request, period=self.period)] if self.period else [present]

    async def _gather(
        self, scope: Scope, arm: Callable[[Selection, int], Awaitable[list[Row]]]
    ) -> tuple[list[Row], bool]:
        """Rows for enough different facts from each selection, and whether any were left behind."""
        gathered, cut = [], False
        for selection in self._selections(scope):
            limit = max(DEPTH, self.wanted)
            while len(rows := await arm(selection, limit)) == limit:
                if len({row["mark"] for row in rows}) >= max(self.wanted, DEPTH // 2):
                    cut = True
                    break
                limit *= 8
            gathered += rows
        return gathered, cut

    async def search_words(self, scope: Scope) -> None:
        # A date in words, such as "last weekend", may also be how a turn told of it at the time.
        aside = self.period.text if self.period and any(map(str.isdigit, self.period.text)) else ""
        weights = query_terms(scope, self.request.query, aside, most=None)
        if others := self.aliases.other_names:
            weights = query_terms(scope, " ".join(others)) | weights
        weights, self.has_every_term = await within_bound(scope, weights)
        search = await WordSearch.of(scope, weights)
        rows, _ = await self._gather(scope, search.best)
        self.ranking.add_words(rows + await by_replaced_words(scope, self.request, search))

    async def search_meaning(self, scope: Scope, vector: Sequence[float]) -> None:
        rows, cut = await self._gather(scope, lambda selection, limit: by_meaning(selection, vector, limit))
        embedding = scope.space.vectors.active
        self.ranking.add_meaning(rows, cut=cut, embedded_to=embedding.done_to if embedding.waiting else math.inf)

    async def score(self, scope: Scope) -> None:
        request, ranking = self.request, self.ranking
        if sources := ranking.turns()[:_THREAD_SOURCES]:
            neighbours = await Selection(scope, request).fetch(
                "thread_neighbours",
                matches=[source.match for source in sources],
                thread_keys=[source.thread_key for source in sources],
                positions=[source.position for source in sources],
                shares=NEIGHBOUR_SHARES,
                known=list(ranking.candidates),
            )
            ranking.add_neighbours(neighbours)
            await weigh_turns(scope, request.query, ranking.turns())
        candidates = ranking.score(scope)
        if request.utility_weight:
            learnt = await utilities(scope, ranking.candidates)
            for candidate in candidates:
                candidate.utility = request.utility_weight * learnt[candidate.item_id].score
                candidate.score += candidate.utility

    async def rank(self, scope: Scope) -> list[Candidate]:
        """The candidates, best first, one for each fact."""
        request, ranking = self.request, self.ranking
        lasting = [candidate.item_id for candidate in ranking.candidates.values() if not candidate.episodic]
        self.outdated = await Outdated.among(Selection(scope, request), lasting, self.period)
        ranking.lift(self.outdated)
        candidates = sorted(ranking.candidates.values(), key=attrgetter("name"))
        candidates.sort(key=attrgetter("score"), reverse=True)
        ranked, seen = [], set[int]()
        for candidate in candidates:
            if candidate.mark not in seen and (request.min_score is None or candidate.score >= request.min_score):
                seen.add(candidate.mark)
                ranked.append(candidate)
        return ranked

    async def hits(self, scope: Scope, candidates: Sequence[Candidate]) -> list[Hit]:
        ids, facts = [c.item_id for c in candidates], [c.fact for c in candidates]
        found = await Selection(scope, self.request).fetch("facts_of", ids=ids, facts=facts) if ids else []
        by_id = {row["candidate_id"]: row for row in found}
        signals = self.ranking.by_signal if self.request.debug else lambda _: {}
        return [
            Hit(
                *state_and_item(row),
                row["members"][1:],
                c.mark,
                round(c.score, 6),
                signals(c),
                self.outdated.by(c.item_id),
            )
            for c in candidates
            if (row := by_id.get(c.item_id))  # else it was erased while the question was being embedded
        ]
