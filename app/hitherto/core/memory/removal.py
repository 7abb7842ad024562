"""Deleting rows for good. Purge, reclaim and erasure all end here."""

from collections.abc import Collection, Iterable

from hitherto.core.memory.write import Write


async def delete_items(write: Write, item_ids: Collection[int], keep_states: Collection[int] = ()) -> set[int]:
    """Delete items with all that hangs on them. Returns the items that they referred to."""
    ids, usage = list(item_ids), write.space.usage
    if not ids:
        return set()
    await write.stream("delete_postings", ({"id": item_id} for item_id in ids))
    [row] = await write.fetch("delete_items", ids=ids, keep_states=list(keep_states))
    usage.removals += 1
    usage.items -= row["items"]
    usage.bytes = max(usage.bytes - row["bytes"], 0)
    usage.documents -= row["documents"]
    if row["users"]:
        usage.user_documents -= len(row["users"])
        await write.fetch("delete_empty_corpora", of_users=list(set(row["users"])))
    usage.words = max(usage.words - row["words"], 0)
    return set(row["targets"])


async def delete_orphans(write: Write, candidates: Iterable[int | None]) -> None:
    """Delete those of the candidates that no state or link needs, and then what only they needed."""
    ids = {item_id for item_id in candidates if item_id}
    while ids:
        ids = await delete_items(write, await write.column("orphans", ids=list(ids)))
