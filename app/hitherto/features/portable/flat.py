"""Claims as a flat table, in the columns that `hitherto import` reads."""

import csv
import io
from collections.abc import AsyncIterator, Iterable

from hitherto.core.memory.bodies import claim_of
from hitherto.core.memory.model import State
from hitherto.core.memory.scope import Scope, reading_again
from hitherto.core.reconcile.rules import FOREVER
from hitherto.features.recall.listing import select_in_order
from hitherto.features.recall.selection import Selection
from hitherto.files.tables import COLUMNS, QUALIFIERS, guard_cell
from hitherto.wire.codec import encode
from hitherto.wire.recall import Filters
from hitherto.wire.times import format_time
from hitherto_sql.names import Lifecycle, Relation, Rule

Row = dict[str, str | None]


async def _rows(scope: Scope, states: list[State]) -> list[Row]:
    """A table has no corrections, so it leaves out what they have made void. Importing it gives the same timelines."""
    states = [s for s in states if s.lifecycle != Lifecycle.RETRACTED and (s.competes or s.holds_from < s.valid_to)]
    items = await scope.items(state.item_id for state in states)
    evidence = await scope.items(target for item in items.values() for target in item.targets(Relation.CITES)[:1])
    rows = []
    for state in states:
        item = items[state.item_id]
        claim = claim_of(item)
        claim.stability = "provisional" if state.provisional else "settled"
        times = {
            "valid_from": claim.valid_from,
            "valid_to": state.valid_to
            if state.valid_to != FOREVER and state.rule != Rule.LATER_VALUE
            else claim.valid_to,
        }
        row: Row = {name: getattr(claim, name) for name in ("subject", "predicate", "value", "statement", "id")}
        row |= {name: None if time is None else format_time(time) for name, time in times.items()}
        row["evidence"] = next((evidence[target].body["text"] for target in item.targets(Relation.CITES)[:1]), None)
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
