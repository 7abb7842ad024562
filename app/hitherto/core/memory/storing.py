"""Storing new items with their states and vectors."""

from collections.abc import Sequence

from hitherto.core.memory.model import Draft, Item, State
from hitherto.core.memory.settle import settle
from hitherto.core.memory.vectors import insert_vectors
from hitherto.core.memory.write import Write


async def store(write: Write, drafts: Sequence[Draft], edits: Sequence[State] = ()) -> None:
    """Store drafts, each after any that it refers to, and apply `edits` in the same reconciliation."""
    items = await store_items(write, drafts)
    await settle(write, [*edits, *(draft.state for draft in drafts)], new=items)


async def store_items(write: Write, drafts: Sequence[Draft]) -> list[Item]:
    """All but their states, which must be settled in the same write. Returns the items that are new."""
    fresh = await _without_twins(write, drafts) if write.space.usage.forks and drafts else drafts
    items = [draft.item for draft in fresh]
    await write.insert_items(items)
    given = {draft.item.item_id: [draft.vector] for draft in fresh if draft.vector}
    await insert_vectors(write, write.space.vectors.active.generation, given)
    write.stored += fresh
    return items


async def _without_twins(write: Write, drafts: Sequence[Draft]) -> list[Draft]:
    """Point each draft that another branch has stored already at that row, and return the rest.

    The same thing said on both sides of a fork is then one item, and a merge has nothing to choose.
    """
    twins: dict[bytes, list[Item]] = {}
    for row in await write.fetch("items_by_digest", digests=[draft.item.digest for draft in drafts]):
        twins.setdefault(row["digest"], []).append(Item.from_row(row))
    fresh, moved = [], dict[int | None, int]()
    for draft in drafts:
        item = draft.item
        item.links = [link._replace(target_id=moved.get(link.target_id, link.target_id)) for link in item.links]
        if twin := next((twin for twin in twins.get(item.digest, ()) if twin.links == item.links), None):
            moved[item.item_id] = draft.state.item_id = twin.item_id
        else:
            fresh.append(draft)
    return fresh
