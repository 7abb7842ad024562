"""Claims by filters alone, in order of id."""

from hitherto.core.memory.cursors import next_cursor, resume
from hitherto.core.memory.model import State
from hitherto.core.memory.scope import Scope
from hitherto.features.claims.memories import describe
from hitherto.features.recall.selection import Selection
from hitherto.wire.claims import Memories
from hitherto.wire.recall import ListClaims


async def select_in_order(selection: Selection, after: str, limit: int, prefix: str = "") -> list[State]:
    query = "list_subject" if selection.filters.subject else "list_space"
    return [State.from_row(row) for row in await selection.fetch(query, after=after, limit=limit, prefix=prefix)]


async def list_claims(scope: Scope, request: ListClaims) -> Memories:
    scope, after = await resume(scope, request, request.cursor, "")
    states = await select_in_order(Selection(scope, request), after, request.limit + 1)
    page, more = states[: request.limit], len(states) > request.limit
    return Memories(
        items=await describe(scope, page, request.valid_at),
        next_cursor=next_cursor(scope, request, page[-1].name) if more else None,
        complete=not more,
        revision=scope.revision,
    )
