"""A job keeps a merge's conflicts as row ids. They get their names when read, so erasure reaches them."""

from collections.abc import Sequence
from typing import Any

from hitherto.core.memory.scope import Scope
from hitherto.wire.branches import Conflict


async def name_conflicts(scope: Scope, clashes: Sequence[Sequence[Any]]) -> list[Conflict]:
    """Each clash is a kind, the branch's item and the parent's. What the caller may not read is left out."""
    found = await scope.items(item_id for _, own, theirs in clashes for item_id in (own, *theirs))
    items = {item_id: item for item_id, item in found.items() if item.name}
    return [
        Conflict(
            id=items[own].name,
            kind=kind,
            subject=items[own].body.get("subject"),
            predicate=items[own].body.get("predicate"),
            parent_ids=[items[item_id].name for item_id in theirs if item_id in items],
        )
        for kind, own, theirs in clashes
        if own in items
    ]
