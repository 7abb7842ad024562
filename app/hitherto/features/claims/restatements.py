"""What recall shows as one item is retired as one."""

import re
from collections.abc import Iterable

from hitherto.core.memory.model import Item, State, state_and_item
from hitherto.core.memory.scope import Scope

_REMEMBERED = re.compile("m[0-9a-f]{14}")


def _is_remembered(claim: Item) -> bool:
    """Such a claim has an id that its caller did not choose, and so cannot be expected to keep track of."""
    return bool(_REMEMBERED.fullmatch(claim.name)) and any(link.note for link in claim.links)


async def restatements_of(scope: Scope, states: Iterable[State]) -> list[State]:
    """The other claims that say what a remembered one says, hold or ended with it, and are the caller's to change."""
    named = {state.item_id: state for state in states if _REMEMBERED.fullmatch(state.name)}
    remembered = [named[item_id] for item_id, item in (await scope.items(named)).items() if _is_remembered(item)]

    def standing(state: State) -> object:
        return state.fact_key, state.holds_at(scope.now) or (state.lifecycle, state.valid_to)

    wanted = set(map(standing, remembered))
    rows = await scope.fetch("of_facts", facts=list({state.fact_key for state in remembered})) if wanted else []
    return [
        state
        for state, item in map(state_and_item, rows)
        if state.item_id not in named and standing(state) in wanted and scope.caller.may_change(item)
    ]
