"""What a principal's outcomes and accesses say of a claim, on one branch."""

from collections.abc import Iterable

from hitherto.core.memory.scope import Scope
from hitherto.wire.learning import MemoryUsage, Utility


async def usages(scope: Scope, item_ids: Iterable[int]) -> dict[int, MemoryUsage]:
    return {
        row["item_id"]: MemoryUsage(
            recalls=row["recalls"] or 0,
            last_recalled_at=row["last_recalled_at"],
            last_verified_at=row["last_verified_at"],
            utility=Utility(row["successes"], row["failures"], row["utility"]),
            pinned=row["pinned"],
            pin_reason=row["reason"],
        )
        for row in await scope.fetch("usages", ids=list(item_ids))
    }


async def utilities(scope: Scope, item_ids: Iterable[int]) -> dict[int, Utility]:
    return {item_id: usage.utility for item_id, usage in (await usages(scope, item_ids)).items()}
