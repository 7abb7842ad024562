"""Making sure that a job wakes when a space's next evidence expires."""

from collections.abc import Sequence

from hitherto.core.memory.model import Item
from hitherto.core.memory.write import Write
from hitherto_sql.names import Kind


async def schedule(write: Write, due: int) -> None:
    """A job that wakes to find another time in `expire_at` knows that an earlier one has taken over."""
    usage = write.space.usage
    if usage.expire_at is None or due < usage.expire_at:
        usage.expire_at = due
        await write.start_chore("expire", {"at": due}, delay=max(due - write.now, 0))


async def track(write: Write, items: Sequence[Item]) -> None:
    evidence = [item for item in items if item.kind == Kind.EVIDENCE]
    times = {item.item_id: item.body["expires_at"] for item in evidence if "expires_at" in item.body}
    if times:
        await write.fetch("insert_expiries", ids=list(times), times=list(times.values()))
        await schedule(write, min(times.values()))
    if evidence and write.config.retention_ms:
        await schedule(write, evidence[0].created_at + write.config.retention_ms)
