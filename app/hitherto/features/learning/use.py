"""Pins, accesses, usage and the list of outcomes."""

from hitherto.core.memory.bodies import names
from hitherto.core.memory.cursors import next_cursor, resume
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.selectors import running_erasures
from hitherto.core.memory.write import Write
from hitherto.features.recall.utility import usages
from hitherto.wire.base import ReadOne
from hitherto.wire.learning import Access, ListOutcomes, MemoryUsage, Outcomes, Pin, StoredOutcome
from hitherto_sql.names import Kind, Relation


async def pin(write: Write, request: Pin) -> None:
    (await running_erasures(write)).refuse([(Kind.CORRECTION, "", {"reason": request.reason})])
    state = await write.find(Kind.CLAIM, request.id)
    write.caller.require_acting_for(state.audience, "id")
    if state.reader is None:
        write.caller.require("curator", "pin a team claim, since everyone's brief will show it")
    await write.fetch("put_pin" if request.pinned else "delete_pin", id=state.item_id, reason=request.reason)


async def access(write: Write, request: Access) -> None:
    paths = {f"memory_ids[{index}]": name for index, name in enumerate(request.memory_ids)}
    ids = {state.item_id for state in await write.find_all(Kind.CLAIM, paths)}
    await write.fetch("count_accesses", ids=list(ids), at=write.created_at)


async def usage(scope: Scope, request: ReadOne) -> MemoryUsage:
    item_id = (await scope.find(Kind.CLAIM, request.id)).item_id
    return (await usages(scope, [item_id]))[item_id]


async def list_outcomes(scope: Scope, request: ListOutcomes) -> Outcomes:
    scope, before = await resume(scope, request, request.cursor, 2**63 - 1)
    claim = None if request.memory_id is None else await scope.find(Kind.CLAIM, request.memory_id, "memory_id")
    ids = await scope.column(
        "outcomes_of_claim" if claim else "outcomes_of_space",
        id=claim and claim.item_id,
        task_id=request.task_id,
        before=before,
        limit=request.limit + 1,
    )
    page, more = ids[: request.limit], len(ids) > request.limit
    items = await scope.items(page)
    outcomes = [
        StoredOutcome(
            id=item.name,
            used_memory_ids=names(item.links, Relation.USED),
            owner=item.owner,
            recorded_at=item.created_at,
            **item.body,
        )
        for item in map(items.__getitem__, page)
    ]
    cursor = next_cursor(scope, request, page[-1]) if more else None
    return Outcomes(items=outcomes, next_cursor=cursor, complete=not more, revision=scope.revision)
