"""Reading and searching records, through the same selection and arms as claims."""

from collections.abc import Sequence
from contextlib import AsyncExitStack

from hitherto.core.call import Call
from hitherto.core.memory.cursors import next_cursor, resume
from hitherto.core.memory.model import State, state_and_item
from hitherto.core.memory.scope import Scope, reading
from hitherto.core.memory.vectors import check_vector
from hitherto.features.recall.arms import by_meaning, by_words, count_unembedded, query_terms
from hitherto.features.recall.listing import select_in_order
from hitherto.features.recall.meaning import embed_question
from hitherto.features.recall.selection import Selection
from hitherto.infra.database import Row
from hitherto.wire.recall import Filters
from hitherto.wire.records import GetRecord, ListRecords, Records, SearchRecords, StoredRecord
from hitherto_sql.names import Kind


async def _describe(scope: Scope, rows: Sequence[Row], with_vectors: bool = False) -> list[StoredRecord]:
    """From rows that begin with the query block `state_and_item`."""
    values = {"ids": [row["item_id"] for row in rows], "generation": scope.space.vectors.active.generation}
    found = await scope.fetch("first_vectors", **values) if with_vectors else []
    vectors = {item_id: [*map(float, vector)] for item_id, vector in found}
    return [
        StoredRecord(
            id=state.name,
            embedding=vectors.get(state.item_id),
            revision=state.known_from,
            recorded_from=state.recorded_from,
            recorded_at=state.recorded_at,
            **item.body,
        )
        for state, item in map(state_and_item, rows)
    ]


async def _load(scope: Scope, states: Sequence[State], with_vectors: bool = False) -> list[StoredRecord]:
    rows = await scope.fetch("seen_by_item", ids=[state.item_id for state in states])
    return await _describe(scope, rows, with_vectors)


async def get_record(scope: Scope, request: GetRecord) -> StoredRecord:
    return (await _load(scope, [await scope.find(Kind.RECORD, request.id)], request.include_embedding))[0]


async def list_records(scope: Scope, request: ListRecords) -> Records:
    scope, after = await resume(scope, request, request.cursor, "")
    selection = Selection(scope, Filters(where=request.where), Kind.RECORD)
    states = await select_in_order(selection, after, request.limit + 1, request.prefix)
    page, more = states[: request.limit], len(states) > request.limit
    cursor = next_cursor(scope, request, page[-1].name) if more else None
    return Records(items=await _load(scope, page), revision=scope.revision, next_cursor=cursor)


async def search_records(call: Call, request: SearchRecords) -> Records:
    warnings: list[str] = []
    async with AsyncExitStack() as transaction:
        scope = await transaction.enter_async_context(reading(call, request))
        request = scope.screened(request)
        vector = request.embedding
        if vector is None:
            scope, vector = await embed_question(transaction, scope, request.query, warnings)
        else:
            check_vector(vector, scope.space.vectors.active.dimensions, "embedding")
        return await _search(scope, request, vector, warnings)


async def _search(scope: Scope, request: SearchRecords, vector: list[float] | None, warnings: list[str]) -> Records:
    selection, k = Selection(scope, Filters(where=request.where), Kind.RECORD), request.k
    embedding = scope.space.vectors.active
    nearest: dict[int, Row] = {}
    limit = k
    while vector and len(nearest) < k:
        rows = await by_meaning(selection, vector, limit)
        for row in rows:
            nearest.setdefault(row["item_id"], row)
        if len(rows) < limit:
            break
        limit *= 4  # the parts of long texts took up the places
    page = list(nearest.values())[:k]
    if request.query and (not vector or embedding.waiting):
        found = await by_words(selection, query_terms(scope, request.query), k)
        # Records that wait for a vector take up to half of the places, the last ones.
        waiting = [r for r in found if r["item_id"] not in nearest and (not vector or r["item_id"] > embedding.done_to)]
        page = [*page[: max(k - len(waiting), k // 2)], *waiting][:k]
    items = await _describe(scope, page, request.include_embedding)
    for record, row in zip(items, page, strict=True):
        record.distance = max(1 - row["score"], 0) if row["item_id"] in nearest else None
    return Records(items=items, revision=scope.revision, unembedded=await count_unembedded(scope), warnings=warnings)
