"""The entities that observations declare, and the types that a config asks of a claim's two ends."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from hitherto.core.caller import Audience
from hitherto.core.memory.identity import Names, load_names, may_be_name, plain_names
from hitherto.core.memory.model import Draft, Item, Link
from hitherto.core.memory.write import Write
from hitherto.core.reconcile.grouping import How
from hitherto.text.names import fold
from hitherto.wire.base import Json
from hitherto.wire.claims import Claim, Entity, Observation
from hitherto.wire.errors import Code
from hitherto.wire.spaces import Config
from hitherto_sql.names import NAMING, Kind


def alias_body(how: How, name: str, entity: str) -> Json:
    return {"how": how, "name": name, "entity": entity}


def bodies_of(entity: Entity) -> Iterator[tuple[Kind, Json]]:
    """Of the items that a declaration is stored as."""
    yield Kind.ENTITY, {"entity": entity.id, "name": entity.name, "type": entity.type}
    if entity.name != entity.id:
        yield Kind.ALIAS, alias_body("alias", entity.name, entity.id) | {"is_name": True}
    yield from ((Kind.ALIAS, alias_body("alias", alias, entity.id)) for alias in dict.fromkeys(entity.aliases))
    yield from ((Kind.ALIAS, alias_body("distinct", entity.id, one)) for one in dict.fromkeys(entity.distinct_from))


def is_shown_to(item: Item, audience: Audience) -> bool:
    return item.audience.reader in (None, audience.reader) and item.user_key in (0, audience.user_key)


class Ontology:
    def __init__(self, config: Config) -> None:
        self._spelt = fold if config.features.fold_names else str
        self._rules = {self._spelt(predicate.name): predicate for predicate in config.typed_predicates}

    def ends(self, claim: Claim) -> list[tuple[str, str, str]]:
        """The field, the name and the type of each end that must be an entity."""
        if not self._rules or not (rule := self._rules.get(self._spelt(claim.predicate))):
            return []
        ends = (("subject", claim.subject, rule.subject_type), ("value", claim.value, rule.object_type))
        return [(field, name, wanted) for field, name, wanted in ends if wanted]


class Declarations:
    """What is known of the names in a batch of observations. It costs no statement if they name no entity."""

    def __init__(self, write: Write, ontology: Ontology | None = None) -> None:
        self.write, self.ontology = write, ontology or Ontology(write.config)
        self.wanted: set[str] = set()
        self._stored = plain_names(write)
        self._items: list[Item] = []  # stored and drafted
        self._by_name = defaultdict[str, list[Item]](list)  # a declaration under its id, and an alias under its name
        self._subjects = defaultdict[str, list[Audience]](list)  # of the claims under the names that are mentioned
        self._names: Names | None = None

    async def load(self, observations: Sequence[Observation]) -> None:
        mentioned = {(m.entity_id, self.write.call.user_key(o.user_id)) for o in observations for m in o.mentions}
        for one in observations:
            self.wanted.update(name for claim in one.assertions for _, name, _ in self.ontology.ends(claim))
            self.wanted.update(n for e in one.entities for n in (e.id, e.name, *e.aliases, *e.distinct_from))
        await self.load_names(self.wanted | {name for name, _ in mentioned})
        for name, user_key in mentioned:
            if not self._under(name, Audience(self.write.caller.principal, user_key)):
                keys = {"subjects": self._stored.subject_keys(name), "objects": self._stored.object_keys(name)}
                readers = await self.write.for_user(user_key).column("readers_of_keys", **keys)
                self._subjects[self._stored.spelt(name)] += [Audience(reader, user_key) for reader in readers]

    async def load_names(self, names: set[str]) -> None:
        self.wanted = set(filter(may_be_name, names))
        if self.wanted:
            self._stored = await load_names(self.write.unfiltered, self.wanted)
            for item in self._stored.items.values():
                self.note(item)

    def note(self, item: Item) -> None:
        """Take a stored or drafted item into account."""
        if item.kind in NAMING:
            self._items.append(item)
            self._by_name[self._key(item)].append(item)
            self._names = None
        elif item.kind == Kind.CLAIM and self.wanted:
            self._subjects[self._stored.spelt(item.body["subject"])].append(item.audience)

    def drop(self, item: Item) -> None:
        if item.kind in NAMING:
            self._items.remove(item)
            self._by_name[self._key(item)].remove(item)
            self._names = None
        elif item.kind == Kind.CLAIM and self.wanted:
            self._subjects[self._stored.spelt(item.body["subject"])].remove(item.audience)

    def _key(self, item: Item) -> str:
        return self._stored.spelt(item.body["entity" if item.kind == Kind.ENTITY else "name"])

    @property
    def names(self) -> Names:
        self._names = self._names or self._stored.changed(self._items)
        return self._names

    def _under(self, name: str, audience: Audience) -> list[Item]:
        return [item for item in self._by_name[self._stored.spelt(name)] if is_shown_to(item, audience)]

    def declaration(self, name: str, audience: Audience) -> Item | None:
        """That of the name itself, or else of the nearest entity that it leads to."""
        under = self._under(name, audience)
        if under and not any(item.kind == Kind.ENTITY for item in under):
            path = self.names.grouping(audience).path(self._stored.spelt(name))
            under = [item for step in path for item in self._under(step, audience)]
        return next((item for item in under if item.kind == Kind.ENTITY), None)

    def drafts(self, entity: Entity, user_id: str | None, links: Sequence[Link] = ()) -> list[Draft]:
        return [self.draft(kind, body, entity, user_id, links) for kind, body in bodies_of(entity)]

    def draft(self, kind: Kind, body: Json, entity: Entity, user_id: str | None, links: Sequence[Link]) -> Draft:
        """A team alias would regroup the team's claims, so it is private unless the caller is a curator."""
        write = self.write
        private = entity.visibility == "private" or (body.get("how") == "alias" and not write.caller.has("curator"))
        item = write.new_item(
            kind, "", body, private=private, said=[entity, body, private], links=links, user_id=user_id
        )
        return Draft(item, self._stored.identify(item, write.first_state(item)))

    def is_new(self, entity: Entity, item: Item, at: str) -> bool:
        """Another's private entity of the same id is no obstacle, as a refusal would tell of it."""
        spelt, caller = self._stored.spelt, self.write.caller
        if spelt(entity.id) in map(spelt, entity.distinct_from):
            raise Code.ENTITY_CONFLICT.at(f"{at}distinct_from", "an entity cannot be distinct from itself")
        under = self._under(entity.id, Audience(caller.principal, item.user_key))
        if declared := [other for other in under if other.kind == Kind.ENTITY]:
            if not any(other.digest == item.digest for other in declared):
                raise Code.ENTITY_CONFLICT.at(f"{at}id", "is declared otherwise; change it with PUT /entities/{id}")
            return False
        if not item.private and any(other.body["how"] == "alias" and not other.private for other in under):
            caller.require("curator", f"make an entity of one of the team's aliases ({at}id)")
        return True

    def check_distinct(self, added: Sequence[Item], at: str) -> None:
        if len(added) > 1 and any(item.body.get("how") == "distinct" for item in self._items):
            audience = Audience(self.write.caller.principal, added[0].user_key)
            before = self.names.changed(removed=[item.item_id for item in added]).grouping(audience)
            if self.names.grouping(audience).joined_but_distinct() - before.joined_but_distinct():
                raise Code.ENTITY_CONFLICT.at(f"{at}aliases", "would make one entity of two that are distinct")

    def check_known(self, name: str, item: Item, path: str) -> None:
        """That whoever may read the item knows an entity or a subject of this name."""
        spelt, mine = self._stored.spelt(name), Audience(self.write.caller.principal, item.user_key)
        known = {*self._subjects[spelt], *(other.audience for other in self._by_name[spelt])}
        readers = {one.reader for one in known if one.user_key in (0, item.user_key)} & {None, mine.reader}
        if not readers:
            raise Code.ENTITY_REQUIRED.at(path, "no entity or subject has this name; declare it first")
        if not item.private and None not in readers:
            raise Code.VISIBILITY_CONFLICT.at(path, 'is private, so nothing of visibility "team" may refer to it')

    def check_types(self, claim: Claim, item: Item, at: str) -> None:
        for field, name, wanted in self.ontology.ends(claim):
            if declared := self.declaration(name, item.audience):
                if declared.body["type"] != wanted:
                    raise Code.ONTOLOGY_MISMATCH.at(at + field, "is not of the type that the predicate takes")
            elif self.declaration(name, Audience(item.owner, item.user_key)):
                raise Code.VISIBILITY_CONFLICT.at(
                    at + field, 'is private, so no claim of visibility "team" may link it'
                )
            else:
                raise Code.ENTITY_REQUIRED.at(at + field, "must be a declared entity, as the predicate has a type")
