"""What the form of a turn in a conversation says about whether it holds the answer."""

import re
from collections.abc import Sequence

import numpy as np

from hitherto.core.memory.postings import corpora_parameters, spellings
from hitherto.core.memory.scope import Scope
from hitherto.features.recall.arms import query_terms
from hitherto.features.recall.posting_lists import postings_of
from hitherto.features.recall.ranking import Candidate
from hitherto.text.spans import WEEKDAYS

ASKING_FACTOR = 0.8
TIME_FACTOR = 1.6
_ABOUT_ASKING = re.compile(r"\b(ask(s|ed|ing)?|questions?|wonder\w*)\b", re.IGNORECASE)
_ASKS_WHEN = re.compile(r"\W*(when|how long|(in |on )?(what|which) (year|month|week|day|date))\b", re.IGNORECASE)
_TIME_WORDS = " ".join([*WEEKDAYS, "yesterday today tonight tomorrow ago last next recently weekend week month year"])


async def weigh_turns(scope: Scope, question: str, turns: Sequence[Candidate]) -> None:
    """A turn that asks is seldom the answer. If the question is when, one that tells a time often is."""
    if not _ABOUT_ASKING.search(question):
        for turn in turns:
            turn.turn_factor = ASKING_FACTOR if turn.asks else 1
    if turns and _ASKS_WHEN.match(question):
        keys = [key for term in query_terms(scope, _TIME_WORDS) for key in spellings(scope, term)]
        lists = await postings_of(scope, keys, corpora_parameters(scope)["corpora"])
        ids = np.array([turn.item_id for turn in turns]) - scope.space.main_id
        tells_time = np.any([postings.has(ids) for postings in lists.values()], axis=0)
        for turn, tells in zip(turns, tells_time, strict=True):
            turn.turn_factor *= TIME_FACTOR if tells else 1
