"""The change feed. It stores row ids, so an entry about something erased can say only that."""

from collections import Counter

from hitherto.core.call import Call
from hitherto.core.caller import Audience
from hitherto.core.jobs.receipts import poll
from hitherto.core.memory.cursors import PAST_ALL, feed_purpose, seal, unseal
from hitherto.core.memory.scope import Scope, find_space, reading
from hitherto.features.spaces.expanding import expand
from hitherto.features.tenants.keys import own_expiry
from hitherto.infra.database import Row, TooHeavyError
from hitherto.infra.waiting import STOPPING
from hitherto.wire.changes import Change, Changes, ChangeTarget, ListChanges
from hitherto.wire.changes import ChangeKind as KindName
from hitherto.wire.codec import convert
from hitherto.wire.errors import Code
from hitherto.wire.times import format_time
from hitherto_sql.names import ChangeKind, Kind

# The more of a tenant's requests wait already, the less often the next one looks.
_PAUSE_PER_FOLLOWER, _LEAST_PAUSE, _MOST_PAUSE = 0.01, 0.1, 5


async def changes(call: Call, request: ListChanges) -> Changes:
    waits = call.wait_for_change and request.as_of is None and request.known_at is None
    if waits and request.expand and call.light:  # if it were begun again after waiting, "latest" would have moved on
        raise TooHeavyError
    async with reading(call, request) as scope:
        page = await _page(scope, request)
    return await _wait(call, request, page) if waits and not page.items else page


async def _wait(call: Call, request: ListChanges, page: Changes) -> Changes:
    """For a change that the caller may see. No connection is held between two looks."""

    async def has_moved() -> bool:
        async with call.looking() as session:
            return (await find_space(session, call)).revision != page.revision

    async def read_on() -> Changes:
        request.cursor = page.next_cursor
        async with reading(call, request) as scope:
            await own_expiry(scope, call.caller)  # a revoked key is told nothing that came afterwards
            return await _page(scope, request)

    async def has_news() -> bool:
        nonlocal page
        if not page.caught_up or await call.patiently(has_moved):
            page = await call.patiently(read_on)
        return bool(page.items) or STOPPING.is_set()

    service, tenant_id = call.service, call.caller.tenant_id
    pause = min(max(service.followers[tenant_id] * _PAUSE_PER_FOLLOWER, _LEAST_PAUSE), _MOST_PAUSE)
    service.followers[tenant_id] += 1
    try:
        await poll(call.wait_for_change, has_news, pause)
    finally:
        service.followers -= Counter([tenant_id])
    return page


async def _page(scope: Scope, request: ListChanges) -> Changes:
    purpose = feed_purpose(scope.branch.branch_id)
    retained_after = scope.now - scope.config.change_retention_ms
    expired = await scope.value("revision_at_time", time=retained_after) or 0
    horizon = max(expired, scope.space.purged_revision - 1)
    dated = [] if request.since is None else [True]  # a reading that began at a date, on its later pages too
    if request.cursor:
        revision, position, *dated = unseal(scope.hasher, purpose, request.cursor)
        if revision + 1 < scope.space.purged_revision:
            raise Code.HISTORY_PURGED.at("cursor", "the changes after it are purged; start again")
    elif request.since is not None:
        revision, position = await _revision_before(scope, request.since), PAST_ALL
    else:
        revision, position = horizon if request.start == "beginning" else scope.revision, PAST_ALL
    rows = await scope.fetch("changes_after", after=revision, position=position, limit=request.limit + 1)
    if rows and rows[0]["revision"] <= horizon and not dated:
        raise Code.CURSOR_STALE.at("cursor", "is older than the space's change_retention_ms; start again")
    page, caught_up = rows[: request.limit], len(rows) <= request.limit
    reached = [max(revision, scope.revision), PAST_ALL] if caught_up else [page[-1]["revision"], page[-1]["position"]]
    seen = [(row, _change(row)) for row in page if scope.caller.sees(Audience(row["reader"], row["user_key"] or 0))]
    if request.expand:
        await expand(scope, seen)
    return Changes(
        items=[change for _, change in seen],
        next_cursor=seal(scope.hasher, purpose, reached + dated),
        caught_up=caught_up,
        revision=scope.revision,
        retained_from=horizon + 1,
        retained_after=retained_after,
    )


async def _revision_before(scope: Scope, time: int) -> int:
    space = scope.space
    if space.purged_revision and time < space.purged_at:
        raise Code.HISTORY_PURGED.at("since", f"the changes before {format_time(space.purged_at)} are purged")
    return max(await scope.value("revision_at_time", time=time - 1) or 0, space.purged_revision - 1)


def _change(row: Row) -> Change:
    erased = row["item_id"] and not row["name"]
    kind = ChangeKind.CONTEXT_INVALIDATED if erased else ChangeKind(row["change_kind"])
    return Change(
        id=f"{row['revision']}-{row['position']}",
        branch=row["branch"] or "",
        kind=convert(kind.name.lower(), KindName),
        target=ChangeTarget(Kind(row["kind"]).wire_name, row["name"], row["revision"]) if row["name"] else None,
        revision=row["revision"],
        recorded_at=row["created_at"],
    )
