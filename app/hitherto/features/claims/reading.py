"""Reading one claim, its history, or one item of evidence."""

from collections.abc import Collection
from hashlib import sha256

from hitherto.core.memory.cursors import next_cursor, resume
from hitherto.core.memory.model import Item, State
from hitherto.core.memory.scope import Scope
from hitherto.features.claims.memories import describe
from hitherto.wire.base import Json, ReadOne
from hitherto.wire.claims import Evidence, History, Memories, Memory, StoredEvidence
from hitherto_sql.names import Kind


async def get(scope: Scope, request: ReadOne) -> Memory:
    return (await describe(scope, [await scope.find(Kind.CLAIM, request.id)]))[0]


async def past_states(scope: Scope, item_id: int, *, after: int = 0, limit: int, newest: bool = False) -> list[State]:
    purged = scope.space.purged_revision
    rows = await scope.fetch("past_states", id=item_id, after=after, purged=purged, limit=limit, newest=newest)
    return [State.from_row(row) for row in rows]


async def describe_then(scope: Scope, state: State, stale: Collection[int] | None = None) -> Memory:
    """A past state, with the conflicts that it had when it was written."""
    return (await describe(scope.at(max(state.known_from, scope.space.purged_revision)), [state], stale=stale))[0]


async def history(scope: Scope, request: History) -> Memories:
    scope, after = await resume(scope, request, request.cursor, 0)
    present = await scope.find(Kind.CLAIM, request.id)
    states = await past_states(scope, present.item_id, after=after, limit=request.limit + 1)
    page, more = states[: request.limit], len(states) > request.limit
    return Memories(
        items=[await describe_then(scope, state) for state in page],
        next_cursor=next_cursor(scope, request, page[-1].known_from) if more else None,
        complete=not more,
        revision=scope.revision,
    )


def evidence_of(item: Item, state: State | None) -> StoredEvidence:
    defaults: Json = {"source_id": item.name, "source_version": sha256(item.body["text"].encode()).hexdigest()}
    evidence = Evidence(id=item.name, visibility="private" if item.private else "team", **defaults | item.sent)
    return StoredEvidence(
        evidence=evidence,
        owner=item.owner,
        user_id=item.user_id,
        recorded_at=state.recorded_at if state else item.created_at,
        revision=state.known_from if state else item.revision,
    )


async def evidence(scope: Scope, request: ReadOne) -> StoredEvidence:
    state = await scope.find(Kind.EVIDENCE, request.id)
    return evidence_of(await scope.item(state.item_id), state)
