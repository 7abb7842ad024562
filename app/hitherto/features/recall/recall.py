"""Recall, by a question or by filters alone."""

from contextlib import AsyncExitStack

from msgspec.structs import replace

from hitherto.core.call import Call
from hitherto.core.memory.cursors import next_cursor, resume
from hitherto.core.memory.scope import Scope, reading
from hitherto.core.memory.vectors import check_offered
from hitherto.features.recall.arms import MAX_TERMS
from hitherto.features.recall.filtering import by_filters
from hitherto.features.recall.following import best_paths, follow, in_path_order, paths_shown
from hitherto.features.recall.graph import as_graph
from hitherto.features.recall.meaning import embed_question
from hitherto.features.recall.mentions import read_aliases, shared_alias, shared_aliases
from hitherto.features.recall.page import answer, token_budget
from hitherto.features.recall.question import Question
from hitherto.features.recall.reranking import rerank
from hitherto.wire.recall import MAX_RANKED, Recall, Recollection


async def recall(call: Call, request: Recall) -> Recollection:
    warnings: list[str] = []
    async with AsyncExitStack() as transaction:
        scope = await transaction.enter_async_context(reading(call, request))
        scope.check_size(call.size)
        token_budget(scope, request.token_budget)
        check_offered(scope, request.embedding, request.embedding_model, "")
        request = scope.screened(request)
        scope, position = await resume(scope, request, request.cursor, None)
        if not request.query.strip() and request.embedding is None and not request.seeds:
            return await by_filters(scope, request, position)
        aliases = await read_aliases(
            scope, request.query, [*request.seeds, *filter(None, [request.subject, request.value])]
        )
        warnings += shared_aliases(request, aliases.names)
        warnings += [shared_alias("query", mention.name) for mention in aliases.shared]
        question = Question(request, scope.now, position or (), aliases)
        await question.search_words(scope)
        vector = request.embedding
        if not vector and request.query.strip() and scope.space.vectors.active.model:
            scope, vector = await embed_question(transaction, scope, question.ranking.text_to_embed(), warnings)
        if vector:
            await question.search_meaning(scope, vector)
        await question.score(scope)
        scope, cost = await rerank(transaction, scope, question.ranking, warnings) if request.rerank else (scope, None)
        found = await _by_question(scope, question, vector, warnings)
        found.reranked = cost
        return found


async def _by_question(
    scope: Scope, question: Question, vector: list[float] | None, warnings: list[str]
) -> Recollection:
    request = question.request
    ranked = await question.rank(scope)
    walk = await follow(scope, question, vector, ranked) if request.hops or request.graph else None
    if walk:
        paths = await best_paths(scope, request, walk)
        ranked = in_path_order(question, walk, paths, ranked)
    ranked = [candidate for candidate in ranked if candidate.mark not in question.served]
    hits = await question.hits(scope, ranked[: request.limit])
    found, passed = await answer(scope, request, hits, len(ranked), len(question.ranking.candidates))
    served = [*question.served, *(hit.mark for hit in hits[:passed])]
    if len(ranked) > passed and len(served) < MAX_RANKED:
        found.next_cursor = next_cursor(scope, request, served)
    if request.count:
        found.total = min(max(await _count(scope, question, vector), len(question.served) + len(ranked)), MAX_RANKED)
    found.retrieval = "lexical_vector" if vector else "lexical"
    found.interpreted_date = question.period
    found.warnings += warnings
    if not question.has_every_term:
        found.complete = False
        found.warnings.append(f"query: only {MAX_TERMS} of its words were searched for; shorten it")
    if walk:
        marks = {hit.state.name: hit.mark for hit in hits}
        page = {marks[item.memory.assertion.id]: item.memory.assertion.id for item in found.items}
        found.paths = paths_shown(walk, paths, page, question.served)
        found.complete &= not walk.omitted
        if request.graph:
            shown = [hit.item for hit in hits if hit.mark in page]
            await as_graph(scope, request, found, walk, [path.trail for path in paths], shown)
    return found


async def _count(scope: Scope, question: Question, vector: list[float] | None) -> int:
    """A page ranks only as many candidates as it needs, so the total takes a search that goes as deep as any page."""
    whole = Question(replace(question.request, limit=MAX_RANKED), scope.now, (), question.aliases)
    await whole.search_words(scope)
    if vector:
        await whole.search_meaning(scope, vector)
    await whole.score(scope)
    return len(await whole.rank(scope))
