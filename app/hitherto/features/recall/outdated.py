"""Reading hints: which of some claims are likely outdated, and how far that lifts the newer ones."""

from collections.abc import Collection, Mapping
from typing import Self

from hitherto.core.reconcile.rules import FOREVER
from hitherto.features.recall.selection import Selection
from hitherto.infra.database import Row
from hitherto.wire.recall import Period

_DEPTH = 32  # steps along a chain
_ABOVE = 1e-6  # the least difference that a score shows


def hint_parameters(selection: Selection, period: Period | None = None) -> dict[str, int]:
    """A question about the past is not answered by what was said only later."""
    now, valid_at = selection.scope.now, selection.filters.valid_at
    if period and not period.valid_from <= now < period.valid_to:
        return {"time": period.valid_from, "said_by": period.valid_from, "listing": False}
    return {"time": now if valid_at is None else valid_at, "said_by": FOREVER, "listing": False}


class Outdated:
    """For the id of each claim that is likely outdated, the row of the newer claim."""

    def __init__(self, steps: Mapping[int, Row]) -> None:
        self.steps = steps

    @classmethod
    async def among(
        cls, selection: Selection, ids: Collection[int], period: Period | None = None, *, whole: bool = False
    ) -> Self:
        if not ids or not selection.scope.shows_hints:
            return cls({})
        values = hint_parameters(selection, period)
        rows = await selection.fetch("follow_hints", ids=list(ids), depth=_DEPTH, whole=whole, **values)
        return cls({row["older_id"]: row for row in rows})

    def by(self, item_id: int) -> str | None:
        return self.steps[item_id]["newer_name"] if item_id in self.steps else None

    def newer(self) -> list[Row]:
        """Those that the request's filters admit."""
        return [row for row in self.steps.values() if row[0] is not None]

    def lifted(self, scores: Mapping[int, float]) -> dict[int, float]:
        """The scores, with each newer claim just above all that it outdates, unless it is higher already."""
        lifted = dict(scores)
        for item_id in sorted(scores, key=scores.__getitem__, reverse=True):
            while step := self.steps.get(item_id):
                score, item_id = round(lifted[item_id] + _ABOVE, 6), step["newer_id"]
                if lifted.get(item_id, -1) >= score:
                    break
                lifted[item_id] = score
        return lifted
