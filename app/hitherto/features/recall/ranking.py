"""Scoring the candidates for a question. docs/recall.md describes each signal."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import attrgetter

from msgspec import Struct

from hitherto.core.memory.scope import Scope
from hitherto.features.recall.mentions import Aliases
from hitherto.features.recall.outdated import Outdated
from hitherto.infra.database import Row
from hitherto.text.words import phrase
from hitherto.wire.recall import Period
from hitherto.wire.times import DAY

MEANING_SHARE = 0.5
NEIGHBOUR_SHARES = [0.2, 0.2, 0, 0.6, 0.3]  # from two turns earlier to two turns later
THREAD_SHARE = 0.7
NAME_BOOST = 0.8
NOT_THEN_PENALTY = 0.5
EVENT_BOOST = 1.5
EVENT_DECAY = 7 * DAY
_MAX_NAME_WORDS = 5
_CROWD = 10  # with this many candidates, a name no longer tells them apart


class Candidate(Struct, gc=False):
    """The first columns of the query block `candidate`, then what ranking makes of them."""

    item_id: int
    name: str
    mark: int
    fact: int | None
    valid_from: int
    holds_from: int
    valid_to: int
    thread_key: int | None
    position: int | None
    author_key: int | None
    subject: str
    episodic: bool
    asks: bool  # it ends in a question mark
    words: float = 0
    meaning: float = 0
    match: float = 0  # words and meaning together
    neighbours: float = 0
    thread: float = 0
    name_boost: float = 0
    date_boost: float = 0
    turn_factor: float = 1
    utility: float = 0
    rerank: float = 0
    lift: float = 0  # above what it likely outdates
    path: float = 0  # what its place on a path adds
    score: float = 0


_as_name = lru_cache(maxsize=4096)(phrase)
_COLUMNS = Candidate.__struct_fields__.index("words")


class Ranking:
    def __init__(self, query: str, period: Period | None, aliases: Aliases) -> None:
        self.aliases = aliases
        self.query = query
        self.period = period
        self.candidates: dict[int, Candidate] = {}
        self._phrase = phrase(query)
        self._confidence = 0.0
        self._shares = (1.0, 0.0)

    def candidate(self, row: Row) -> Candidate:
        return self.candidates.get(row[0]) or self.candidates.setdefault(row[0], Candidate(*row[:_COLUMNS]))

    def add_words(self, rows: Sequence[Row]) -> None:
        best = max([row["score"] for row in rows], default=0)
        for row in rows:
            candidate = self.candidate(row)
            candidate.match = candidate.words = max(candidate.words, row["score"] / best)
        self._confidence = min(best / rows[0]["full_score"], 1) if rows else 0

    def add_meaning(self, rows: Sequence[Row], *, cut: bool, embedded_to: float) -> None:
        """`cut` says that farther vectors were left out. The farthest kept then counts as no match.

        A claim after the id `embedded_to` may still wait for its vector. Its words stand in, or what was just written
        would lose to any older claim.
        """
        cosines = [row["score"] for row in rows]
        if not cosines:
            return
        best, floor = max(cosines), min(cosines) - 0.001 if cut else min(*cosines, 0) - 0.001
        for row, cosine in zip(rows, cosines, strict=True):
            candidate = self.candidate(row)
            candidate.meaning = max(candidate.meaning, (cosine - floor) / (best - floor))
        self._shares = words, meaning = (1 - MEANING_SHARE, MEANING_SHARE) if self._confidence else (0, 1)
        self._confidence = max(self._confidence, best, 0.01)
        for candidate in self.candidates.values():
            if candidate.item_id > embedded_to and not candidate.meaning:
                candidate.meaning = candidate.words
            candidate.match = words * candidate.words + meaning * candidate.meaning

    def turns(self) -> list[Candidate]:
        """The candidates that are in a thread, the best matches first."""
        threaded = [candidate for candidate in self.candidates.values() if candidate.thread_key is not None]
        return sorted(threaded, key=attrgetter("match"), reverse=True)

    def add_neighbours(self, rows: Iterable[Row]) -> None:
        """An answer seldom repeats the words of its question, but it stands next to it."""
        for row in rows:
            if row["item_id"]:
                self.candidate(row).neighbours = row["score"]
            elif known := self.candidates.get(row["neighbour_id"]):
                known.neighbours = row["score"]

    def lift(self, outdated: Outdated) -> None:
        """Bring in the claims that likely outdate a candidate, and put them above it."""
        scores = outdated.lifted({item_id: candidate.score for item_id, candidate in self.candidates.items()})
        for candidate in map(self.candidate, outdated.newer()):
            candidate.lift += scores[candidate.item_id] - candidate.score
            candidate.score = scores[candidate.item_id]

    def _named_subjects(self) -> set[str]:
        """The subjects that the question names, less any that is only a part of a longer one."""
        subjects = {candidate.subject for candidate in self.candidates.values()}
        named = {s: name for s in subjects if (name := _as_name(s)) in self._phrase and name.strip()}
        return {
            s for s, name in named.items() if not any(name != longer and name in longer for longer in named.values())
        }

    def text_to_embed(self) -> str:
        """The question without the names that many candidates share, which would drown what it asks of them."""
        text, counts = self.query, Counter([candidate.subject for candidate in self.candidates.values()])
        for subject in self._named_subjects():
            if counts[subject] >= _CROWD:
                text = re.sub(rf"(?<!\w){re.escape(subject)}(?:['’]s)?(?!\w)", "", text, flags=re.IGNORECASE)
        return " ".join(text.split()) if any(map(str.isalnum, text)) else self.query

    def _named_authors(self, scope: Scope, subjects: set[str]) -> set[int]:
        """Authors are known only by their keys, so each run of the question's words is tried as a name."""
        if not any(c.author_key is not None and c.subject not in subjects for c in self.candidates.values()):
            return set()
        words = self._phrase.split()[:128]
        runs = (words[at : at + size] for size in range(1, _MAX_NAME_WORDS + 1) for at in range(len(words) - size + 1))
        names = [*(f" {' '.join(run)} " for run in runs), *map(phrase, self.aliases.other_names)]
        return {scope.hasher.key("author", name) for name in names}

    @property
    def _scale(self) -> float:
        """Relative scores would make the best of any answer look perfect, however poor it is."""
        return self._confidence / (1 + THREAD_SHARE)

    def score(self, scope: Scope) -> list[Candidate]:
        candidates, subjects, scale = list(self.candidates.values()), self._named_subjects(), self._scale
        if members := self.aliases.members:
            subjects |= {c.subject for c in candidates if self.aliases.names.spelt(c.subject) in members}
        authors = self._named_authors(scope, subjects)
        best = {c.thread_key: c.match for c in sorted(candidates, key=attrgetter("match")) if c.thread_key is not None}
        for c in candidates:
            # An item outside any thread is a thread of its own.
            c.thread = THREAD_SHARE * (c.match if c.thread_key is None else best[c.thread_key])
            if c.subject in subjects or c.author_key in authors:
                c.name_boost = NAME_BOOST
            if self.period:
                c.date_boost = _date_boost(c, self.period)
            total = (c.match + c.neighbours + c.thread) * (1 + c.name_boost) * (1 + c.date_boost) * c.turn_factor
            c.score = int(scale * total * 1e6 + 0.5) / 1e6  # so that equal matches tie, however they were summed
        return candidates

    def by_signal(self, c: Candidate) -> dict[str, float]:
        """The parts that add up to a candidate's score."""
        signals = {"words": self._shares[0] * c.words, "meaning": self._shares[1] * c.meaning}
        signals |= {"neighbours": c.neighbours, "thread": c.thread}
        signals["name"] = c.name_boost * sum(signals.values())
        signals["date"] = c.date_boost * sum(signals.values())
        if c.turn_factor != 1:
            signals["turn"] = (c.turn_factor - 1) * sum(signals.values())
        added = {"utility": c.utility} | ({"hint": round(c.lift, 6)} if c.lift else {})
        added |= {"rerank": c.rerank} if c.rerank else {}
        added |= {"path": round(c.path, 6)} if c.path else {}
        return {name: round(value * self._scale, 6) for name, value in signals.items()} | added


def _date_boost(candidate: Candidate, period: Period) -> float:
    if candidate.episodic:  # an event is often told of some days before or after it
        distance = max(period.valid_from - candidate.valid_from, candidate.valid_from - period.valid_to, 0)
        return EVENT_BOOST * math.exp(-distance / EVENT_DECAY)
    held = candidate.holds_from < period.valid_to and candidate.valid_to > period.valid_from
    return 0 if held else -NOT_THEN_PENALTY
