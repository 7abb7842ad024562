"""The part of a long slot that a write can affect.

A write that touches claims starting in [first, last] changes nothing that ended before `first`. Nor does
it change anything from a *cut* on: a later start that no earlier claim reaches past, before the write or
after it. So it is enough to reconcile the claims between, widening until there is a cut.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from hitherto.core.reconcile.rules import FOREVER, UNDATED, Contender, Verdict, reconcile
from hitherto_sql.names import Lifecycle


class Window(Struct):
    """Asks for the competing claims that end at or after `first` and start by the `ahead`th start after `last`.

    An undated claim depends on all of its slot, so a slot that has one is always given whole.
    """

    first: int
    last: int
    ahead: int = 4


def whole_slot() -> Window:
    return Window(UNDATED, FOREVER)


def reconcile_window(
    window: Window, loaded: Sequence[Contender], loaded_to: int, before: Mapping[int, Verdict]
) -> dict[int, Verdict] | Window:
    """The verdicts that the whole slot would give where they can differ from `before`, or a wider window.

    `loaded_to` is the last start that the window reached, or FOREVER at the end of the slot.
    """
    if window != whole_slot() and any(claim.start_implied for claim in loaded):  # it is stored under another start
        return whole_slot()
    if window.first != UNDATED:
        if any(claim.start == UNDATED for claim in loaded):
            return whole_slot()
        # The other side of an old dispute may lie further back than what is loaded.
        disputed = (c for c in loaded if c.item_id in before and before[c.item_id].lifecycle is Lifecycle.DISPUTED)
        first = min((claim.start for claim in disputed), default=window.first)
        if first < window.first:
            return Window(first, window.last, window.ahead)
    verdicts = reconcile(loaded)
    if loaded_to == FOREVER:
        return verdicts
    reach, settled = window.last, dict[int, Verdict]()
    for claim in sorted(loaded, key=lambda claim: claim.start):
        if claim.start > window.last and claim.start >= reach:
            return settled
        verdict = settled[claim.item_id] = verdicts[claim.item_id]
        ends = [one.valid_to for one in (verdict, before.get(claim.item_id)) if one and one.competes]
        reach = max(reach, claim.start + 1, *ends)
    return Window(window.first, window.last, window.ahead * 8)
