"""Claims as a flat table, in the columns that `hitherto import` reads."""

import csv
import io
from collections.abc import AsyncIterator, Iterable

from hitherto.core.memory.bodies import claim_of
from hitherto.core.memory.model import Item, State
from hitherto.core.memory.scope import Scope, reading_again
from hitherto.core.reconcile.rules import FOREVER
from hitherto.features.claims.memories import corrected_start
from hitherto.features.claims.premises import find_stale
from hitherto.features.recall.listing import select_in_order
from hitherto.features.recall.selection import Selection
from hitherto.files.tables import COLUMNS, QUALIFIERS, REPLACED_AT, USER, guard_cell
from hitherto.wire.codec import encode
from hitherto.wire.recall import Filters
from hitherto.wire.times import format_time
from hitherto_sql.names import Kind, Lifecycle, Relation, Rule

Row = dict[str, str | None]


async def _exported(scope: Scope, states: list[State]) -> set[int]:
    standing = [s for s in states if s.kind == Kind.CLAIM and s.lifecycle != Lifecycle.RETRACTED]
    stale = await find_stale(scope, (s.item_id for s in standing if s.dependent and s.holds_at(scope.now)), scope.now)
    return {state.item_id for state in standing if state.holds_from < state.valid_to} - stale


def _slot_names(claim: Item) -> tuple[str, str]:
    return claim.body["subject"], claim.body["predicate"]


async def _rows(scope: Scope, states: list[State]) -> list[Row]:
    """A table has no corrections, premises, aliases or end marks. So it leaves out the claims that those have made
    void, and gives the ends that they have caused as plain dates. Importing it then gives the same answers for today.
    """
    successors = await scope.states(state.successor_id for state in states if state.successor_id)
    kept = await _exported(scope, [*states, *successors.values()])
    states = [state for state in states if state.item_id in kept]
    items = await scope.items(
        item_id for state in states for item_id in (state.item_id, state.successor_id, state.correction_id)
    )
    evidence = await scope.items(target for s in states for target in items[s.item_id].targets(Relation.CITES)[:1])
    rows = []
    for state in states:
        item = items[state.item_id]
        claim = claim_of(item)
        claim.valid_from = corrected_start(claim.valid_from, state, items)
        claim.stability = "provisional" if state.provisional else "settled"
        end = None if state.valid_to == FOREVER else state.valid_to
        successor = items[state.successor_id] if state.successor_id and state.successor_id in kept else None
        replaced = state.rule == Rule.LATER_VALUE and successor and _slot_names(successor) == _slot_names(item)
        times = {
            "valid_from": state.holds_from if scope.now < state.holds_from < state.valid_to else claim.valid_from,
            "valid_to": claim.valid_to if replaced else end,
            REPLACED_AT: end if replaced else None,
        }
        row: Row = {name: getattr(claim, name) for name in ("subject", "predicate", "value", "statement", "id")}
        row |= {name: None if time is None else format_time(time) for name, time in times.items()}
        row["evidence"] = next((evidence[target].body["text"] for target in item.targets(Relation.CITES)[:1]), None)
        row[USER] = item.user_id
        rows.append(row | {f"claim_{name}": getattr(claim, name) or None for name in QUALIFIERS})
    return rows


def _csv(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue().encode()


async def stream(start: Scope, format: str) -> AsyncIterator[bytes]:
    if format == "csv":
        yield ",".join(COLUMNS).encode() + b"\n"
    after = ""
    while True:
        async with reading_again(start) as scope:
            states = await select_in_order(Selection(scope, Filters(include_history=True)), after, scope.batch_size)
            rows = await _rows(scope, states)
        if not states:
            return
        after = states[-1].name
        if format == "csv":
            yield _csv([guard_cell(row[column] or "") for column in COLUMNS] for row in rows)
        else:
            yield b"".join(encode(row) + b"\n" for row in rows)
