"""The change feed. It stores row ids, so an entry about something erased can say only that."""

from hitherto.core.caller import Audience
from hitherto.core.memory.cursors import seal, unseal
from hitherto.core.memory.scope import Scope
from hitherto.infra.database import Row
from hitherto.wire.changes import Change, Changes, ChangeTarget, ListChanges
from hitherto.wire.changes import ChangeKind as KindName
from hitherto.wire.codec import convert
from hitherto.wire.errors import Code
from hitherto_sql.names import ChangeKind, Kind

_PAST_ALL = 2**31 - 1  # a position behind every change of a revision


async def changes(scope: Scope, request: ListChanges) -> Changes:
    purpose = b"changes %d" % scope.branch.branch_id
    retained_after = scope.now - scope.config.change_retention_ms
    expired = await scope.value("revision_at_time", time=retained_after) or 0
    horizon = max(expired, scope.space.purged_revision - 1)
    if request.cursor:
        revision, position = unseal(scope.hasher, purpose, request.cursor)
        if revision + 1 < scope.space.purged_revision:
            raise Code.HISTORY_PURGED.at("cursor", "the changes after it are purged; start again")
    else:
        revision, position = horizon if request.start == "beginning" else scope.revision, _PAST_ALL
    rows = await scope.fetch("changes_after", after=revision, position=position, limit=request.limit + 1)
    if rows and rows[0]["revision"] <= horizon:
        raise Code.CURSOR_STALE.at("cursor", "is older than the space's change_retention_ms; start again")
    page, caught_up = rows[: request.limit], len(rows) <= request.limit
    reached = [max(revision, scope.revision), _PAST_ALL] if caught_up else [page[-1]["revision"], page[-1]["position"]]
    return Changes(
        items=[_change(row) for row in page if scope.caller.sees(Audience(row["reader"], row["user_key"] or 0))],
        next_cursor=seal(scope.hasher, purpose, reached),
        caught_up=caught_up,
        revision=scope.revision,
        retained_from=horizon + 1,
        retained_after=retained_after,
    )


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
