"""Scoring the candidates for a question. docs/recall.md describes each signal."""

import math
import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from hitherto.memory.scope import Scope
from hitherto.storage.database import Row
from hitherto.text.words import phrase
from hitherto.wire.recall import Period
from hitherto.wire.times import DAY

MEANING_SHARE = 0.5
NEIGHBOUR_SHARES = {1: 0.6, 2: 0.3, -1: 0.2, -2: 0.2}  # by how many turns the neighbour comes later
THREAD_SHARE = 0.7
NAME_BOOST = 0.8
NOT_THEN_PENALTY = 0.5
EVENT_BOOST = 1.5
EVENT_DECAY = 7 * DAY
_MAX_NAME_WORDS = 6
_CROWD = 10  # with this many candidates, a name no longer tells them apart


class Candidate(Struct):
    row: Row  # the columns of the query block `candidate`
    words: float = 0
    meaning: float = 0
    neighbours: float = 0
    signals: dict[str, float] = {}
    scale: float = 1
    utility: float = 0
    score: float = 0

    def by_signal(self) -> dict[str, float]:
        return {name: round(value * self.scale, 6) for name, value in self.signals.items()} | {"utility": self.utility}


class Ranking:
    def __init__(self, query: str, period: Period | None) -> None:
        self.query = query
        self.period = period
        self.candidates: dict[int, Candidate] = {}
        self._phrase = phrase(query)
        self._names: dict[str, str] = {}
        self._confidence = 0.0
        self._shares = (1.0, 0.0)

    def _candidate(self, row: Row) -> Candidate:
        return self.candidates.get(row["item_id"]) or self.candidates.setdefault(row["item_id"], Candidate(row))

    def add_words(self, rows: Sequence[Row]) -> None:
        best = max((row["score"] for row in rows), default=0)
        for row in rows:
            self._candidate(row).words = row["score"] / best
        self._confidence = min(best / rows[0]["full_score"], 1) if rows else 0

    def add_meaning(self, rows: Sequence[Row], *, cut: bool) -> None:
        """`cut` says that farther vectors were left out. The farthest kept then counts as no match."""
        cosines = [row["score"] for row in rows]
        if not cosines:
            return
        best, floor = max(cosines), min(cosines) - 0.001 if cut else min(*cosines, 0) - 0.001
        for row in rows:
            candidate = self._candidate(row)
            candidate.meaning = max(candidate.meaning, (row["score"] - floor) / (best - floor))
        self._shares = (1 - MEANING_SHARE, MEANING_SHARE) if self._confidence else (0, 1)
        self._confidence = max(self._confidence, best, 0.01)

    def _match(self, candidate: Candidate) -> float:
        return self._shares[0] * candidate.words + self._shares[1] * candidate.meaning

    def best_in_threads(self, count: int) -> list[Row]:
        threaded = (candidate for candidate in self.candidates.values() if candidate.row["thread_key"] is not None)
        return [candidate.row for candidate in sorted(threaded, key=self._match, reverse=True)[:count]]

    def add_neighbours(self, rows: Iterable[Row]) -> None:
        """An answer seldom repeats the words of its question, but it stands next to it."""
        for row in rows:
            candidate = self._candidate(row)
            for source, offset in zip(row["sources"], row["offsets"], strict=True):
                share = NEIGHBOUR_SHARES[offset] * self._match(self.candidates[source])
                candidate.neighbours = max(candidate.neighbours, share)

    def _named_subjects(self) -> set[str]:
        """The subjects that the question names, less any that is only a part of a longer one."""
        for subject in {candidate.row["subject"] for candidate in self.candidates.values()} - self._names.keys():
            self._names[subject] = phrase(subject)
        named = {subject: name for subject, name in self._names.items() if name.strip() and name in self._phrase}
        return {
            s for s, name in named.items() if not any(name != longer and name in longer for longer in named.values())
        }

    def text_to_embed(self) -> str:
        """The question without the names that many candidates share, which would drown what it asks of them."""
        text = self.query
        for subject in self._named_subjects():
            if sum(candidate.row["subject"] == subject for candidate in self.candidates.values()) >= _CROWD:
                text = re.sub(rf"(?<!\w){re.escape(subject)}(?:['’]s)?(?!\w)", "", text, flags=re.IGNORECASE)
        return " ".join(text.split()) if any(map(str.isalnum, text)) else self.query

    def _named_authors(self, scope: Scope) -> set[int]:
        if all(candidate.row["author_key"] is None for candidate in self.candidates.values()):
            return set()
        words = self._phrase.split()[:128]
        spans = (words[at : at + size] for at in range(len(words)) for size in range(1, _MAX_NAME_WORDS))
        return {scope.hasher.key("author", f" {' '.join(span)} ") for span in spans}

    def score(self, scope: Scope) -> list[Candidate]:
        subjects, authors = self._named_subjects(), self._named_authors(scope)
        threads: dict[int | None, float] = {}
        for candidate in self.candidates.values():
            if (thread := candidate.row["thread_key"]) is not None:
                threads[thread] = max(threads.get(thread, 0), self._match(candidate))
        for candidate in self.candidates.values():
            row = candidate.row
            match = self._match(candidate)
            signals = {"words": self._shares[0] * candidate.words, "meaning": self._shares[1] * candidate.meaning}
            signals["neighbours"] = candidate.neighbours
            # An item outside any thread is a thread of its own.
            signals["thread"] = THREAD_SHARE * threads.get(row["thread_key"], match)
            named = row["subject"] in subjects or row["author_key"] in authors
            signals["name"] = NAME_BOOST * sum(signals.values()) * named
            signals["date"] = self._date_factor(row) * sum(signals.values())
            # Relative scores would make the best of any answer look perfect, however poor it is.
            candidate.scale = self._confidence / (1 + THREAD_SHARE)
            candidate.signals, candidate.score = signals, round(candidate.scale * sum(signals.values()), 6)
        return list(self.candidates.values())

    def _date_factor(self, row: Row) -> float:
        if not (period := self.period):
            return 0
        if row["episodic"]:  # an event is often told of some days before or after it
            distance = max(period.valid_from - row["valid_from"], row["valid_from"] - period.valid_to, 0)
            return EVENT_BOOST * math.exp(-distance / EVENT_DECAY)
        held = row["holds_from"] < period.valid_to and row["valid_to"] > period.valid_from
        return 0 if held else -NOT_THEN_PENALTY
