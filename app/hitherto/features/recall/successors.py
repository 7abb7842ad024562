"""A claim that was replaced still leads to its successor, which may share no word with the question."""

from hitherto.core.reconcile.rules import FOREVER
from hitherto.features.recall.arms import by_words
from hitherto.features.recall.selection import Selection
from hitherto.infra.database import Row

_LEADS = 8
_DEPTH = 32  # steps along a chain


async def by_replaced_words(present: Selection, weights: dict[int, float]) -> list[Row]:
    """Rows as `by_words` gives them, each with the score of a claim that it replaced."""
    if not (present.scope.space.usage.has_replacements and present.collapses):
        return []
    past = Selection(present.scope, present.filters)
    past.parameters |= {"ends_after": -FOREVER, "replaced": True}
    if not (leads := await by_words(past, weights, _LEADS, widens=False)):
        return []
    ids, scores = [row["item_id"] for row in leads], [row["score"] for row in leads]
    return await present.fetch("successors", ids=ids, scores=scores, full_score=leads[0]["full_score"], depth=_DEPTH)
