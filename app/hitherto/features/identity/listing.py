"""Every entity of a view. They are walked by their keys, so one with many claims costs no more than another."""

from collections import defaultdict

from hitherto.core.memory.cursors import next_cursor, resume
from hitherto.core.memory.identity import edge_of, load_names, naming_key, subject_key
from hitherto.core.memory.model import Item
from hitherto.core.memory.scope import Scope
from hitherto.features.identity.directory import NO_SUBJECT, SAMPLE, Directory
from hitherto.infra.database import Row
from hitherto.text.names import fold
from hitherto.wire.entities import Entities, ListEntities, StoredEntity
from hitherto_sql.names import Kind

_MOST_WALKS = 16
START = -(2**63)
FEW_ITEMS = 20_000  # reading so few is quicker than stepping over the keys of the other spaces in the shard


async def entities_after(scope: Scope, after: int, limit: int) -> tuple[list[str], int | None]:
    """The names under the next keys, and where to go on if there are more. A key may have none."""
    usage, by_user = scope.space.usage, scope.leaves_out_users
    few = usage.items < FEW_ITEMS or (by_user and usage.user_documents * 2 > usage.documents)
    values = {"few": few, "by_user": by_user, "kind": Kind.CLAIM, "sample": SAMPLE}
    rows = await scope.fetch("first_under_keys", after=after, limit=limit + 1, **values)
    firsts = {row["key"]: Item.from_row(row) for row in rows[:limit]}
    names = await load_names(scope, (_name_of(item) for item in firsts.values()))
    edges = [edge_of(item) for item in names.items.values()]
    listed = {names.spelt(name): name for how, name, _ in edges if how in ("declared", "merge")}
    found = {spelt: name for spelt, name in listed.items() if naming_key(scope.hasher, name) in firsts}
    written = {names.spelt(edge.entity): edge.entity for edge in edges}
    for claim in (item for item in firsts.values() if item.kind == Kind.CLAIM):
        canonical = names.grouping(claim.audience).canonical(names.spelt(claim.body["subject"]))
        if canonical not in listed and canonical != NO_SUBJECT:
            found[canonical] = written.get(canonical, claim.body["subject"])
    return sorted(found.values()), rows[limit - 1]["key"] if len(rows) > limit else None


def _name_of(item: Item) -> str:
    return str(item.body["subject"]) if item.kind == Kind.CLAIM else edge_of(item).name


async def list_entities(scope: Scope, request: ListEntities) -> Entities:
    """Each page is in order of id, but the pages are in no order."""
    scope, after = await resume(scope, request, request.cursor, START)
    names: list[str] = []
    for _ in range(_MOST_WALKS):  # aliases have keys too, and must not leave a page empty
        found, after = await entities_after(scope, after, request.limit - len(names))
        names += found
        if after is None or len(names) >= request.limit:
            break
    directory = await Directory.of(scope, names)
    items: list[StoredEntity] = [*filter(None, map(directory.own, sorted(names)))]
    cursor = None if after is None else next_cursor(scope, request, after)
    return Entities(items=items, next_cursor=cursor, complete=after is None)


async def count_entities(scope: Scope) -> int:
    """A group counts once."""
    rows = await scope.fetch("items_of_kind", kind=Kind.ENTITY) if scope.space.usage.regroups else []
    declared = [*map(Item.from_row, rows)]
    names = await load_names(scope, (item.body["entity"] for item in declared))
    canonical = {names.grouping(item.audience).canonical(names.spelt(item.body["entity"])) for item in declared}
    keys = [subject_key(scope.hasher, name) for name in canonical]
    return int(await scope.value("count_entities", keys=keys, no_subject=subject_key(scope.hasher, NO_SUBJECT)))


async def alike_but_apart(scope: Scope) -> list[list[Row]]:
    """In a space that does not fold: the subjects that folding would join, each with one of its claims."""
    if scope.branch.rules.folds:
        return []
    by_fold = defaultdict[str, list[Row]](list)
    for row in await scope.fetch("written_subjects"):
        by_fold[fold(row["subject"])].append(row)
    return [rows for rows in by_fold.values() if len({row["subject_key"] for row in rows}) > 1]
