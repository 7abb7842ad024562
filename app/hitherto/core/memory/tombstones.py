"""Keeping erased ids from coming back."""

from collections.abc import Sequence

from hitherto.core.memory.scope import Scope
from hitherto.core.memory.write import Write


def tombstone_key(scope: Scope, kind: int | str, name: str) -> int:
    return scope.hasher.key("tombstone", f"{kind:d}" if isinstance(kind, int) else kind, name)


def statement_key(scope: Scope, statement: str, user_id: str | None) -> int:
    """The tombstone of a claim's text, which keeps an old MEMORY.md from bringing it back under another id."""
    return tombstone_key(scope, "statement", "\n".join(filter(None, [" ".join(statement.split()), user_id])))


async def bury(write: Write, keys: Sequence[int], *, in_ledger: bool = True) -> None:
    """Refuse these keys from now on. `in_ledger` is False if they go there with their items."""
    if keys:
        write.space.usage.has_tombstones = True
        if (added := await write.column("insert_tombstones", keys=keys)) and in_ledger:
            await write.fetch("record_tombstones", keys=added, space_uid=write.space.uid)
