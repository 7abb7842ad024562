"""Dependencies, which are judged when a claim is read."""

from collections.abc import Iterable

from hitherto.core.memory.model import Link, grounds_among
from hitherto.core.memory.scope import Scope
from hitherto_sql.names import Relation


async def find_stale(scope: Scope, item_ids: Iterable[int], time: int) -> set[int]:
    """Those of the claims that have no ground whose premises all hold at `time`. A scope judges each only once."""
    if time not in scope.premises:
        scope.premises[time] = Premises(time)
    premises: Premises = scope.premises[time]
    return await premises.find_stale(scope, item_ids)


class Premises:
    """What has been found out about the claims of one view, at one time.

    With `most`, it looks at no more claims than that, nearest first, and takes the rest to hold. What it finds stale
    is then still certain, and `unsure` has the claims that it could not clear.
    """

    def __init__(self, time: int, most: int | None = None) -> None:
        self.time, self._most = time, most
        self.unsure: set[int] = set()
        self._holds: dict[int, bool] = {}  # of each claim that has been judged, by its own state
        self._stale: set[int] = set()

    async def find_stale(self, scope: Scope, item_ids: Iterable[int]) -> set[int]:
        asked = set(item_ids)
        wanted = asked - self._holds.keys()
        left = None if self._most is None else self._most - len(self._holds)
        if wanted and left != 0:
            values = {"ids": [*wanted], "judged": [*self._holds], "time": self.time, "limit": left}
            rows = await scope.fetch("premises", **values)
            self._holds |= {item_id: holds for item_id, holds, _ in rows}
            # A premise is stored before its dependents, so it is judged first.
            for item_id, _, links in sorted(rows, key=lambda row: row["item_id"]):
                self._judge(item_id, [Link(*link) for link in links or ()])
        self.unsure |= asked - self._holds.keys()
        return asked & self._stale

    def _judge(self, item_id: int, links: list[Link]) -> None:
        grounds = [
            [link.target_id for link in ground if link.relation == Relation.DEPENDS_ON and link.target_id]
            for ground in grounds_among(links)
        ]
        standing = [g for g in grounds if all(self._holds.get(i, True) and i not in self._stale for i in g)]
        if not standing:
            self._stale.add(item_id)
        elif not any(all(i in self._holds and i not in self.unsure for i in ground) for ground in standing):
            self.unsure.add(item_id)
