"""Reading and searching records, through the same selection and arms as claims."""

from collections.abc import Mapping, Sequence

import msgspec

from hitherto.memory.cursors import next_cursor, resume
from hitherto.memory.model import Kind, state_and_item
from hitherto.memory.scope import Scope, reading, reading_again
from hitherto.memory.screening import screen
from hitherto.memory.service import Call
from hitherto.recall.listing import select_in_order
from hitherto.recall.question import embed_question
from hitherto.recall.selection import Selection
from hitherto.search.arms import by_meaning, by_words, query_terms
from hitherto.search.vectors import check_vector, embeds_on_server
from hitherto.wire.recall import Filters
from hitherto.wire.receipts import ScreeningCounts
from hitherto.wire.records import GetRecord, ListRecords, Records, SearchRecords, StoredRecord


async def _describe(
    scope: Scope, ids: Sequence[int], with_vectors: bool = False, distances: Mapping[int, float | None] = {}
) -> list[StoredRecord]:
    seen = {row["item_id"]: state_and_item(row) for row in await scope.fetch("seen_by_item", ids=ids)}
    generation = scope.space.vectors.active.generation
    rows = await scope.fetch("first_vectors", ids=ids, generation=generation) if with_vectors else []
    vectors = {row["item_id"]: msgspec.json.decode(row["vector"], type=list[float]) for row in rows}
    return [
        StoredRecord(
            id=state.name,
            embedding=vectors.get(state.item_id),
            distance=distances.get(state.item_id),
            revision=state.known_from,
            recorded_from=state.recorded_from,
            recorded_at=state.recorded_at,
            **item.body,
        )
        for state, item in (seen[item_id] for item_id in ids)
    ]


async def get_record(scope: Scope, request: GetRecord) -> StoredRecord:
    state = await scope.find(Kind.RECORD, request.id)
    return (await _describe(scope, [state.item_id], request.include_embedding))[0]


async def list_records(scope: Scope, request: ListRecords) -> Records:
    scope, after = await resume(scope, request, request.cursor, "")
    selection = Selection(scope, Filters(where=request.where), Kind.RECORD)
    states = await select_in_order(selection, after, request.limit + 1, request.prefix)
    page, more = states[: request.limit], len(states) > request.limit
    cursor = next_cursor(scope, request, page[-1].name) if more else None
    items = await _describe(scope, [state.item_id for state in page])
    return Records(items=items, revision=scope.revision, next_cursor=cursor)


async def search_records(call: Call, request: SearchRecords) -> Records:
    warnings: list[str] = []
    async with reading(call, request) as scope:
        request = screen(request, scope.config.intake_screening, ScreeningCounts())
        embedding = scope.space.vectors.active
        if request.embedding is not None:
            check_vector(request.embedding, embedding.dimensions, "embedding")
        if request.embedding or not (embedding.model and embeds_on_server(embedding)):
            return await _search(scope, request, request.embedding, warnings)
    vector = await embed_question(call.service, embedding.model, request.query, warnings)
    async with reading_again(scope) as later:
        same_embedder = later.space.vectors.active.generation == embedding.generation
        return await _search(later, request, vector if same_embedder else None, warnings)


async def _search(scope: Scope, request: SearchRecords, vector: list[float] | None, warnings: list[str]) -> Records:
    selection, k = Selection(scope, Filters(where=request.where), Kind.RECORD), request.k
    embedding = scope.space.vectors.active
    distances: dict[int, float | None] = {}
    limit = k
    while vector and len(distances) < k:
        rows = await by_meaning(selection, vector, limit)
        for row in rows:
            distances.setdefault(row["item_id"], max(1 - row["score"], 0))
        if len(rows) < limit:
            break
        limit *= 4  # the parts of long texts took up the places
    ids = list(distances)[:k]
    if request.query and (not vector or embedding.waiting):
        found = [row["item_id"] for row in await by_words(selection, query_terms(scope, request.query), k)]
        # Records that wait for a vector take up to half of the places, the last ones.
        waiting = [i for i in found if i not in distances and (not vector or i > embedding.done_to)]
        ids = [*ids[: max(k - len(waiting), k // 2)], *waiting][:k]
    items = await _describe(scope, ids, request.include_embedding, distances)
    return Records(items=items, revision=scope.revision, unembedded=embedding.waiting, warnings=warnings)
