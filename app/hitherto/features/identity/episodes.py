"""Episodes: the evidence that has a `thread_id` and an `ordinal`, by thread."""

from collections import defaultdict
from collections.abc import Sequence

from hitherto.core.memory.bodies import thread_key
from hitherto.core.memory.cursors import next_cursor, resume
from hitherto.core.memory.model import State, state_and_item
from hitherto.core.memory.scope import Scope
from hitherto.features.claims.memories import describe
from hitherto.features.claims.reading import evidence_of
from hitherto.features.identity.directory import Directory
from hitherto.infra.database import Row
from hitherto.wire.base import check_id
from hitherto.wire.entities import Episode, Episodes, ListEpisodes, ReadEpisode, Turn
from hitherto.wire.errors import Code
from hitherto_sql.names import Kind

_SCAN = 4096  # items of evidence looked at for one page
_MOST_NAMED = 256  # entities in one turn, and claims that cite it


async def _turns(scope: Scope, rows: Sequence[Row]) -> list[Turn]:
    turns = [state_and_item(row) for row in rows]
    named = await scope.fetch("entities_citing", ids=[item.item_id for _, item in turns], limit=_MOST_NAMED)
    directory, ids = await Directory.of(scope, (name for _, name in named)), defaultdict[int, set[str]](set)
    for item_id, name in named:
        if not directory.is_suppressed(name):
            ids[item_id].add(found.entity.id if (found := directory.meant(name)) else name)
    return [Turn(evidence_of(item, state), sorted(ids[item.item_id])) for state, item in turns]


async def _add_memories(scope: Scope, turns: dict[int, Turn]) -> None:
    rows = await scope.fetch("claims_citing", ids=list(turns), limit=_MOST_NAMED)
    for row, memory in zip(rows, await describe(scope, [State.from_row(row) for row in rows]), strict=True):
        turns[row["cited"]].memories.append(memory)


async def episode(scope: Scope, request: ReadEpisode) -> Episode:
    check_id("id", request.id)
    if not (users := scope.caller.user_keys):
        raise Code.INVALID_REQUEST.at("all_users", "each user has threads of their own; give a user_id")
    scope, (position, after) = await resume(scope, request, request.cursor, (-1, 0))
    keys = [thread_key(scope.hasher, Kind.EVIDENCE, request.id, user_key) for user_key in users]
    rows = await scope.fetch("turns_after", keys=keys, position=position, after=after, limit=request.limit + 1)
    if not rows and not request.cursor:
        raise Code.NOT_FOUND.at("id", "no evidence has this thread_id and an ordinal")
    page, more = rows[: request.limit], len(rows) > request.limit
    turns = await _turns(scope, page)
    if request.include_memories:
        await _add_memories(scope, dict(zip((row["item_id"] for row in page), turns, strict=True)))
    return Episode(
        thread_id=request.id,
        turns=turns,
        next_cursor=next_cursor(scope, request, [page[-1]["position"], page[-1]["item_id"]]) if more else None,
        complete=not more,
        revision=scope.revision,
    )


async def list_episodes(scope: Scope, request: ListEpisodes) -> Episodes:
    """In order of their first turns' ids. A page may be short, or empty, and still have a next one."""
    scope, after = await resume(scope, request, request.cursor, "")
    seen = await scope.fetch("evidence_after", kind=Kind.EVIDENCE, after=after, limit=_SCAN)
    firsts = [row for row in seen if row["is_first"]]
    page = firsts[: request.limit]
    last = page[-1] if len(firsts) > len(page) else seen[-1] if len(seen) == _SCAN else None
    turns = await _turns(scope, await scope.fetch("seen_by_item", ids=[row["item_id"] for row in page]))
    items = [
        Episode(
            thread_id=turn.evidence.evidence.thread_id or "",
            turns=[turn],
            next_cursor=None,
            complete=not row["goes_on"],
            revision=scope.revision,
        )
        for turn, row in zip(turns, page, strict=True)
    ]
    cursor = next_cursor(scope, request, last["name"]) if last else None
    return Episodes(items=items, next_cursor=cursor, complete=not last, revision=scope.revision)
