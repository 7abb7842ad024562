"""The entities that are hidden. Their claims are stored and reconciled as ever, and no search or list gives them."""

from hitherto.core.memory.identity import load_names, object_key, subject_key
from hitherto.core.memory.model import Item
from hitherto.core.memory.scope import Scope
from hitherto.wire.base import Json
from hitherto_sql.names import Kind


async def suppressions(scope: Scope) -> list[Item]:
    rows = await scope.fetch("items_of_kind", kind=Kind.SUPPRESSION) if scope.space.usage.has_suppressions else []
    return [*map(Item.from_row, rows)]


async def hidden_keys(scope: Scope) -> list[Json]:
    """For the query block `not_suppressed`. Like an alias, a suppression acts only where all readers see it."""
    items = await suppressions(scope)
    names = await load_names(scope, (item.body["entity"] for item in items))
    return [
        {"key": key(scope.hasher, member), "reader": item.audience.reader, "user_key": item.user_key}
        for item in items
        for member in names.grouping(item.audience).members(names.spelt(item.body["entity"]))
        for key in (subject_key, object_key)
    ]
