"""A job keeps a merge's conflicts as row ids. They get their names when read, so erasure reaches them."""

from collections.abc import Sequence
from typing import Any

from hitherto.core.memory.model import Item
from hitherto.core.memory.postings import document
from hitherto.core.memory.scope import Scope
from hitherto.wire.branches import Conflict, Side

_SHOWN_LENGTH = 1000


def _side(item: Item) -> Side:
    value = item.body.get("value")
    return Side(
        id=item.name,
        text=(document(item) or item.body.get("text", ""))[:_SHOWN_LENGTH],
        value=value and value[:_SHOWN_LENGTH],
        valid_from=item.body.get("valid_from"),
        valid_to=item.body.get("valid_to"),
    )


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
            on_branch=_side(items[own]),
            on_parent=[_side(items[item_id]) for item_id in theirs if item_id in items],
        )
        for kind, own, theirs in clashes
        if own in items
    ]
