"""What is in a space, and what changed lately. It reads the state of every claim, and the text of only a few."""

from hitherto.core.memory.cursors import next_cursor, resume
from hitherto.core.memory.identity import subject_key
from hitherto.core.memory.model import State
from hitherto.core.memory.scope import Scope
from hitherto.core.reconcile.rules import FOREVER
from hitherto.features.claims.memories import describe
from hitherto.features.identity.directory import NO_SUBJECT
from hitherto.wire.learning import Count
from hitherto.wire.overview import AskOverview, Overview
from hitherto_sql.names import Kind

_BUSIEST = 12


async def overview(scope: Scope, request: AskOverview) -> Overview:
    scope, (known, item_id) = await resume(scope, request, request.cursor, (FOREVER, 0))
    no_subject = subject_key(scope.hasher, NO_SUBJECT)
    claims = scope.bind(kind=Kind.CLAIM, by_user=scope.leaves_out_users, now=scope.now, no_subject=no_subject)
    [counts] = await claims.fetch("overview_counts")
    rows = await claims.fetch("latest_changed", known=known, id=item_id, limit=request.limit + 1)
    page = [State.from_row(row) for row in rows[: request.limit]]
    position = [page[-1].known_from, page[-1].item_id] if len(rows) > len(page) else None
    return Overview(
        **counts,
        subjects=[Count(*row) for row in await claims.fetch("busiest_subjects", limit=_BUSIEST)],
        users=[Count(*row) for row in await claims.fetch("busiest_users", limit=_BUSIEST)],
        items=await describe(scope, page),
        next_cursor=next_cursor(scope, request, position) if position else None,
        revision=scope.revision,
    )
