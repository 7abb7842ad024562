"""`rerank`: a second look at the best candidates, by a model that is slower and reads more closely."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from itertools import pairwise
from operator import attrgetter
from threading import BoundedSemaphore

from hitherto.core.embedders import builtin
from hitherto.core.memory.postings import document
from hitherto.core.memory.scope import Scope, reading_again
from hitherto.features.recall.ranking import Candidate, Ranking
from hitherto.infra.endpoints import ModelError
from hitherto.wire.recall import Reranked

DEPTH = 32
REPLY_SHARE = 0.8
_MOST_SECONDS = 15
_MOST_WAITING = 4  # of one tenant

# One thread, so that it can take neither all of the processor nor the threads that embed questions.
_thread = ThreadPoolExecutor(1, "rerank")
_places: dict[int, BoundedSemaphore] = {}


async def rerank(
    transaction: AsyncExitStack, scope: Scope, ranking: Ranking, warnings: list[str]
) -> tuple[Scope, Reranked | None]:
    """Adds to the candidates' scores. It holds no connection meanwhile, and returns the scope to go on with."""
    best = sorted(ranking.candidates.values(), key=attrgetter("score"), reverse=True)[:DEPTH]
    if len(best) < 2:
        return scope, Reranked(builtin.RERANKER.model, 0, 0)
    items = await scope.items(candidate.item_id for candidate in best)
    best = [candidate for candidate in best if candidate.item_id in items]
    await transaction.aclose()
    started, report = time.perf_counter(), None
    try:
        scores = await _scores(scope, ranking.query, [document(items[candidate.item_id]) for candidate in best])
    except ModelError as failure:
        warnings.append(f"not reranked: {failure.message}")
    else:
        _add(best, scores)
        report = Reranked(builtin.RERANKER.model, len(best), round((time.perf_counter() - started) * 1000))
    return await transaction.enter_async_context(reading_again(scope)), report


def _add(best: list[Candidate], scores: list[float]) -> None:
    """The model's favourite gains as much as the best score is. A reply gains nearly what its question does."""
    least = min(scores)
    scale = best[0].score / (max(scores) - least or 1)
    for candidate, score in zip(best, scores, strict=True):
        candidate.rerank = round((score - least) * scale, 6)
    turns = sorted((c for c in best if c.thread_key is not None), key=attrgetter("thread_key", "position"))
    for earlier, turn in reversed(list(pairwise(turns))):
        if earlier.asks and turn.neighbours and earlier.thread_key == turn.thread_key:
            turn.rerank = max(turn.rerank, round(earlier.rerank * REPLY_SHARE, 6))
    for candidate in best:
        candidate.score += candidate.rerank


async def _scores(scope: Scope, question: str, texts: list[str]) -> list[float]:
    place = _places.setdefault(scope.caller.tenant_id, BoundedSemaphore(_MOST_WAITING))
    if not place.acquire(blocking=False):
        raise ModelError(f"this tenant has {_MOST_WAITING} questions waiting for the model already")
    try:
        async with asyncio.timeout(_MOST_SECONDS):
            model = await builtin.loaded(builtin.RERANKER.model, hurried=True)
            scores: list[float] = await asyncio.wrap_future(_thread.submit(model, question, texts))
            return scores
    except TimeoutError:
        raise ModelError(f"the model did not answer within {_MOST_SECONDS} s") from None
    finally:
        place.release()
