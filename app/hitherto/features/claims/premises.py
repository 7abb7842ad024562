"""Dependencies, which are judged when a claim is read."""

from collections.abc import Iterable

from hitherto.core.memory.model import Item, State
from hitherto.core.memory.scope import Scope
from hitherto_sql.names import Relation


async def find_stale(scope: Scope, item_ids: Iterable[int], time: int) -> set[int]:
    """Those of the claims that have no ground whose premises all hold at `time`."""
    asked = set(item_ids)
    dependents: dict[int, Item] = {}
    premises: dict[int, State] = {}
    frontier = asked
    while frontier:
        items = await scope.items(frontier)
        dependents |= items
        named = {target for item in items.values() for target in item.targets(Relation.DEPENDS_ON)}
        premises |= await scope.states(named - premises.keys())
        frontier = {i for i in named if i in premises and premises[i].dependent} - dependents.keys()
    stale: set[int] = set()

    def holds(item_id: int | None) -> bool:
        return item_id in premises and premises[item_id].holds_at(time) and item_id not in stale

    for item_id in sorted(dependents):  # a premise is stored before its dependents, so it is judged first
        grounds = dependents[item_id].grounds()
        if not any(all(holds(link.target_id) for link in g if link.relation == Relation.DEPENDS_ON) for g in grounds):
            stale.add(item_id)
    return stale & asked
