"""The search that skips items, held to one that scores them all."""

from collections import Counter
from random import Random

import numpy as np
import pytest

from hitherto.features.recall import bm25
from hitherto.features.recall.bm25 import NO_POSTINGS, Scorer, Term, rarity


@pytest.mark.parametrize("seed", range(4))
def test_the_best_are_those_of_a_full_scoring(seed, monkeypatch):
    monkeypatch.setattr(bm25, "_FIRST_PASS", 16)
    random, words = Random(seed), range(60)

    def draw(count):
        return random.choices(words, [1 / (word + 1) for word in words], k=count)

    documents = {id: Counter(draw(random.randint(1, 4 + seed * 10))) for id in range(1, 2000, 3)}
    mean_length = sum(counts.total() for counts in documents.values()) / len(documents)
    postings = {}
    for word in words:
        packed = [id << 27 | counts[word] << 15 | counts.total() for id, counts in documents.items() if counts[word]]
        halves = [np.array(half, ">i8").tobytes() for half in (packed[:9], packed[9:])]
        postings[word] = NO_POSTINGS.followed_by(halves[0]).followed_by(halves[1])
    for _ in range(40):
        weights = {word: rarity(len(documents), len(postings[word].packed)) for word in draw(random.randint(1, 7))}

        def score(counts, weights=weights):
            damping = 1.2 * (0.7 + 0.3 * counts.total() / mean_length)
            return sum(weight * counts[word] * 2.2 / (counts[word] + damping) for word, weight in weights.items())

        full = sorted(((round(score(counts), 9), id) for id, counts in documents.items()), reverse=True)
        full = [id for total, id in full if total]
        scorer = Scorer([Term(postings[word], weight) for word, weight in weights.items()], mean_length)
        for count in (1, 10, 1000):
            assert scorer.best(count)[0].tolist() == full[:count]
        assert scorer.best_among(np.arange(300), 5)[0].tolist() == [id for id in full if id < 300][:5]
