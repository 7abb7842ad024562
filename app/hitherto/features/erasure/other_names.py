"""The other names of a person who is erased by name: those that any open branch groups with it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from hitherto.core.caller import TEAM, Audience
from hitherto.core.memory.identity import Names, edge_of, names_in, naming_key, object_key, subject_key
from hitherto.core.memory.model import Item
from hitherto.core.memory.regrouping import Keys
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.selectors import BY_NAME, Matcher, Tag, in_any_form, spelt_alike
from hitherto.features.erasure.plan import Term
from hitherto.text.names import fold


@dataclass
class OtherNames:
    """A private alias, or one user's, brings in only what it groups: the items of that principal or that user."""

    terms: set[Term] = field(default_factory=set)
    grouped: set[str] = field(default_factory=set)
    unmerged: set[str] = field(default_factory=set)  # were grouped with it once, and are left alone


async def _ever_around(scope: Scope, names: Iterable[str]) -> list[Item]:
    keys = [naming_key(scope.hasher, name) for name in names]
    rows = await scope.fetch("naming_around", keys=keys, ever=True) if keys and scope.space.usage.regroups else []
    return [*map(Item.from_row, rows)]


async def _views(scope: Scope, items: list[Item]) -> Iterator[list[Item]]:
    """What each open branch adds, with main and without, as either can make an alias shared."""
    by_id, by_branch = {item.item_id: item for item in items}, defaultdict[int | None, list[Item]](list)
    for row in await scope.fetch("naming_on_branches", ids=list(by_id)) if items else ():
        for branch_id in [*(row["branches"] or ()), *[None] * bool(row["inherited"])]:
            by_branch[branch_id].append(by_id[row["item_id"]])
    on_main = by_branch[scope.space.main_id]
    return (view for own in by_branch.values() for view in (own, [*on_main, *own]))


def _tags(selector: str, name: str, *, folds: bool) -> set[Tag]:
    return in_any_form(selector, name) | (spelt_alike(selector, name) if folds else set())


async def other_names(scope: Scope, matcher: Matcher) -> OtherNames:
    found, folds = OtherNames(), scope.space.main.rules.folds
    wanted = [(selector, name) for selector, name in matcher.tags if selector in BY_NAME]
    ever = await _ever_around(scope, (name for _, name in wanted))
    covered: set[tuple[str, str, Audience]] = {(selector, name, TEAM) for selector, name in wanted}
    for view in await _views(scope, ever):
        names, written = Names(scope.hasher, folds=folds, items=view), names_in(view)
        for audience in names.audiences:
            for selector, name in wanted:
                members = names.grouping(audience).members(names.spelt(name))
                covered |= {(selector, other, audience) for other in written if names.spelt(other) in members}
    for selector, name, audience in covered:
        if audience == TEAM or (selector, name, TEAM) not in covered:
            found.terms |= {Term(scope.hasher.key(*tag), *audience) for tag in _tags(selector, name, folds=folds)}
    found.grouped = {name for _, name, _ in covered} - {name for _, name in wanted}
    known = {fold(name) if folds else name for _, name, _ in covered}
    for how, *ends in map(edge_of, ever):
        outside = [end for end in ends if (fold(end) if folds else end) not in known]
        found.unmerged.update(outside if how in ("merge", "alias") and len(outside) == 1 else ())
    return found


async def keys_around(scope: Scope, going: Iterable[Item]) -> Keys:
    """Under which claims may be stored that these entities and aliases have a part in grouping."""
    written = names_in(await _ever_around(scope, names_in(going)))
    names = written | set(map(fold, written))
    return Keys([subject_key(scope.hasher, name) for name in names], [object_key(scope.hasher, name) for name in names])
