"""A recall with no question, which goes by its filters alone."""

from typing import Any

from msgspec.structs import replace

from hitherto.core.memory.cursors import next_cursor
from hitherto.core.memory.model import state_and_item
from hitherto.core.memory.scope import Scope
from hitherto.features.recall.listing import select_in_order
from hitherto.features.recall.mentions import shared_aliases
from hitherto.features.recall.outdated import Outdated, hint_parameters
from hitherto.features.recall.page import Hit, answer
from hitherto.features.recall.selection import Selection
from hitherto.infra.database import Row
from hitherto.wire.base import Json
from hitherto.wire.recall import Recall, Recollection

_WIDEST = 4096  # claims in one window


async def by_filters(scope: Scope, request: Recall, after: Any) -> Recollection:
    """Every match scores 1, plus its weighted utility. Equal scores go by id, and the likely outdated last."""
    score, name, *among_outdated = after or (3.0, "")
    selection = Selection(scope, request)
    values = {"after": name, "after_score": score, "after_outdated": any(among_outdated), "hinted": scope.shows_hints}
    values |= {"utility_weight": request.utility_weight, "min_score": request.min_score, **hint_parameters(selection)}
    if selection.is_too_large_to_read and not (request.utility_weight or request.count):
        rows, scanned = await _by_windows(selection, request.limit + 1, values)
        rows, remaining = rows[: request.limit], len(rows)
    else:
        query = "recall_subject" if request.subject else "recall_space"
        rows = await selection.fetch(query, limit=request.limit, until=None, **values)
        remaining, scanned = (rows[0]["remaining"], rows[0]["scanned"]) if rows else (0, 0)
    hits = [Hit(*state_and_item(row), row["members"][1:], 0, row["score"]) for row in rows]
    outdated = await Outdated.among(selection, [row["item_id"] for row in rows if row["outdated"]])
    for hit in hits:
        hit.outdated_by = outdated.by(hit.state.item_id)
        hit.signals = {"filters": 1.0, "utility": hit.score - 1}
    found, passed = await answer(scope, request, hits, remaining, scanned)
    found.warnings += shared_aliases(request, selection.names)
    if request.count:
        found.total = remaining if after is None else (await by_filters(scope, replace(request, limit=1), None)).total
    if request.graph:
        found.warnings.append("graph: has no query, subject or entity_seeds to start from, so no link was followed")
    if remaining > passed:
        last = hits[passed - 1]
        found.next_cursor = next_cursor(scope, request, [last.score, last.state.name, rows[passed - 1]["outdated"]])
    return found


async def _by_windows(selection: Selection, wanted: int, values: Json) -> tuple[list[Row], int]:
    """The rows that a reading of every claim would give, and how many claims were read for them.

    It goes through the names once for the facts that are not outdated, and then once more for the rest.
    """
    rows, scanned, size = list[Row](), 0, wanted * 2
    values = values | {"after_score": 1.0}
    while len(rows) < wanted and (values["min_score"] or 0) <= 1:
        states = await select_in_order(selection, values["after"], size)
        scanned += len(states)
        if states:
            facts = list({state.fact_key for state in states}) if selection.collapses else []
            ids = [] if selection.collapses else [state.item_id for state in states]
            window = {"facts": facts, "ids": ids, "until": states[-1].name, "limit": wanted - len(rows)}
            rows += await selection.fetch("recall_window", **values, **window)
        if len(states) == size:
            values["after"], size = states[-1].name, min(size * 2, _WIDEST)
        elif values["hinted"] and not values["after_outdated"]:
            values |= {"after": "", "after_outdated": True}
        else:
            break
    return rows, scanned
