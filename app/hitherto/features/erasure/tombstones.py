"""Keeping erased ids from coming back."""

from collections.abc import Sequence

from hitherto.core.memory.write import Write


async def bury(write: Write, keys: Sequence[int], *, in_ledger: bool = True) -> None:
    """Refuse these keys from now on. `in_ledger` is False if they go there with their items."""
    if keys:
        write.space.usage.has_tombstones = True
        await write.fetch("insert_tombstones", keys=keys, in_ledger=in_ledger, space_uid=write.space.uid)
