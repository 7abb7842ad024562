"""A claim that was replaced still leads to its successor, which may share no word with the question."""

from hitherto.core.memory.scope import Scope
from hitherto.core.reconcile.rules import FOREVER
from hitherto.features.recall.arms import WordSearch
from hitherto.features.recall.selection import Selection
from hitherto.infra.database import Row
from hitherto.wire.recall import Filters

_LEADS = 8
_DEPTH = 32  # steps along a chain


async def by_replaced_words(scope: Scope, filters: Filters, search: WordSearch) -> list[Row]:
    """Rows as the search gives them, each with the score of a claim that it replaced."""
    if not (scope.space.usage.has_replacements and (present := Selection(scope, filters)).collapses):
        return []
    past = Selection(scope, filters)
    past.parameters |= {"ends_after": -FOREVER, "replaced": True}
    if not (leads := await search.best(past, _LEADS, widens=False)):
        return []
    ids, scores = [row["item_id"] for row in leads], [row["score"] for row in leads]
    return await present.fetch("successors", ids=ids, scores=scores, full_score=leads[0]["full_score"], depth=_DEPTH)
