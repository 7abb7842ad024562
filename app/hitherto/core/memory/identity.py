"""The one identity function: from a claim, and what its names mean, to the keys that its states are stored under."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

from hitherto.core.caller import Audience
from hitherto.core.memory.model import Item, State, parse_config
from hitherto.core.memory.scope import Scope
from hitherto.core.reconcile.grouping import Edge, Grouping
from hitherto.core.reconcile.rules import UNDATED
from hitherto.infra.hashing import Hasher
from hitherto.text.names import composed, fold
from hitherto.text.negation import count_denials
from hitherto.wire.base import MAX_ID_BYTES
from hitherto_sql.names import NAMING, Kind, Relation


class Meant(NamedTuple):
    """What a claim's names are taken to mean. The default is each name exactly as it is written."""

    folds: bool = False
    subject: str | None = None  # its canonical name, if it is in a group
    value: str | None = None


def subject_key(hasher: Hasher, name: str) -> int:
    return hasher.key("subject", name)


def object_key(hasher: Hasher, name: str) -> int:
    return hasher.key("value", name)


def naming_key(hasher: Hasher, name: str) -> int:
    """By which entities and aliases are found. It is always folded, so it holds whether or not the space folds."""
    return hasher.key("naming", fold(name))


def may_be_name(value: str) -> bool:
    return len(value.encode()) <= MAX_ID_BYTES


def edge_of(item: Item) -> Edge:
    entity = item.body["entity"]
    return (
        Edge("declared", entity, entity)
        if item.kind == Kind.ENTITY
        else Edge(item.body["how"], item.body["name"], entity)
    )


def identify(hasher: Hasher, item: Item, state: State, meant: Meant) -> State:
    """Fill in the columns by which reads and the reconciler find an item's states."""
    if item.kind in NAMING:
        _, name, entity = edge_of(item)
        state.subject_key, state.object_key = naming_key(hasher, name), naming_key(hasher, entity)
    elif item.kind == Kind.CLAIM:
        body, spelt = item.body, fold if meant.folds else str
        subject, place = (
            meant.subject or spelt(body["subject"]),
            [body.get(f, "") for f in ("scope", "environment", "task")],
        )
        whose = [item.owner if item.private else "", *filter(None, [item.user_id])]
        value = meant.value or (composed(body["value"]) if meant.folds else body["value"])
        state.subject_key = subject_key(hasher, subject)
        state.slot = hasher.key("slot", subject, spelt(body["predicate"]), *place, *whose)
        state.value_key = hasher.key("value", value)
        state.object_key = object_key(hasher, meant.value or spelt(value)) if may_be_name(body["value"]) else None
        state.fact_key = hasher.key("fact", str(state.slot), body.get("kind", ""), body.get("modality", ""), value)
        if body["statement"] != body["value"]:  # a denial restates only denials
            state.fact_key ^= -count_denials(body["statement"])
        state.valid_from = body.get("valid_from", UNDATED)
        state.dependent = any(link.relation == Relation.DEPENDS_ON for link in item.links)
    return state


def names_in(items: Iterable[Item]) -> set[str]:
    found: set[str] = set()
    for item in items:
        if item.kind in NAMING:
            found.update(edge_of(item)[1:])
        elif item.kind == Kind.CLAIM:
            found.update(filter(may_be_name, (item.body["subject"], item.body["value"])))
    return found


class Names:
    """What some names mean, from the entities and aliases that bear on them.

    A claim is grouped only by what all of its readers may see. So a private alias moves no team claim.
    """

    def __init__(self, hasher: Hasher, *, folds: bool, items: Iterable[Item] = ()) -> None:
        self.hasher, self.folds, self.items = hasher, folds, {item.item_id: item for item in items}
        self.spelt = fold if folds else str
        self._edges = defaultdict[Audience, list[Edge]](list)
        for item in self.items.values():
            how, name, entity = edge_of(item)
            self._edges[item.audience].append(Edge(how, self.spelt(name), self.spelt(entity)))
        self._groupings: dict[Audience, Grouping] = {}

    def changed(self, added: Iterable[Item] = (), removed: Iterable[int] = ()) -> "Names":
        kept = (self.items[item_id] for item_id in self.items.keys() - set(removed))
        return Names(self.hasher, folds=self.folds, items=[*kept, *added])

    @property
    def audiences(self) -> list[Audience]:
        """All that may group these names differently."""
        readers, users = {None, *(a.reader for a in self._edges)}, {0, *(a.user_key for a in self._edges)}
        return [Audience(*pair) for pair in product(readers, users)]

    def grouping(self, audience: Audience) -> Grouping:
        """Its names are as `spelt` gives them."""
        if audience not in self._groupings:
            seen = {Audience(*pair) for pair in product((None, audience.reader), (0, audience.user_key))}
            self._groupings[audience] = Grouping(edge for one in seen for edge in self._edges.get(one, ()))
        return self._groupings[audience]

    def meant(self, claim: Item) -> Meant:
        if not self.items or claim.kind != Kind.CLAIM:
            return Meant(self.folds)
        entity, value = self.grouping(claim.audience).entity, claim.body["value"]
        subject = entity(self.spelt(claim.body["subject"]))
        return Meant(self.folds, subject, entity(self.spelt(value)) if may_be_name(value) else None)

    def identify(self, item: Item, state: State) -> State:
        return identify(self.hasher, item, state, self.meant(item))

    def members(self, name: str) -> set[str]:
        """The names that mean the same to any of the audiences, as `spelt` gives them."""
        name = self.spelt(name)
        if not self.items:
            return {name}
        return {member for audience in self.audiences for member in self.grouping(audience).members(name)}

    def is_shared(self, alias: str) -> bool:
        if not self.items:
            return False
        return any(self.grouping(audience).meanings(self.spelt(alias)) for audience in self.audiences)

    def subject_keys(self, name: str) -> list[int]:
        """Of the claims about it. Those of every member, as a large regrouping takes several revisions."""
        return [subject_key(self.hasher, member) for member in self.members(name)]

    def object_keys(self, name: str) -> list[int]:
        """Of the claims whose value names it."""
        return [object_key(self.hasher, member) for member in self.members(name)]


def plain_names(scope: Scope) -> Names:
    """For a space that has never grouped names in any other way than it does now."""
    return Names(scope.hasher, folds=scope.branch.rules.folds)


async def load_names(scope: Scope, names: Iterable[str], users: Sequence[int] | None = None) -> Names:
    """As the view has them, at its revision. It costs no statement unless the space regroups. `users` narrows it."""
    if not scope.space.usage.regroups:
        return plain_names(scope)
    rules = scope.branch.rules
    if scope.revision < scope.branch.generation and (text := await scope.value("config_at")):
        rules = parse_config(text)[1]
    keys = list({naming_key(scope.hasher, name) for name in names})
    rows = (
        await scope.fetch("naming_around", keys=keys, ever=False, users=users or scope.bound["users"]) if keys else []
    )
    return Names(scope.hasher, folds=rules.folds, items=map(Item.from_row, rows))
