"""What a view knows of some names. One that was never declared is described from a claim or a merge that has it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Self

from hitherto.core.caller import Audience
from hitherto.core.memory.bodies import citations
from hitherto.core.memory.identity import Names, edge_of, load_names, names_in, object_key, subject_key
from hitherto.core.memory.model import Item
from hitherto.core.memory.scope import Scope
from hitherto.features.claims.suppressions import suppressions
from hitherto.features.intake.declarations import is_shown_to
from hitherto.wire.base import check_id
from hitherto.wire.claims import Entity
from hitherto.wire.entities import MAX_ALIASES, StoredEntity
from hitherto.wire.errors import Code
from hitherto_sql.names import Kind

SAMPLE = 32  # of a subject's claims, the earliest of so many gives its spelling
NO_SUBJECT = "note"  # that of a text which was stored with none


class Directory:
    def __init__(self, scope: Scope, names: Names) -> None:
        self.scope, self.names, self.spelt = scope, names, names.spelt
        self.audience = Audience(scope.caller.principal, scope.caller.user_key or 0)
        self.grouping = names.grouping(self.audience)
        self._said = defaultdict[str, list[Item]](list)  # by each name that it makes an entity; the caller's own first
        for item in sorted(names.items.values(), key=lambda i: (not is_shown_to(i, self.audience), i.item_id)):
            how, name, entity = edge_of(item)
            for end in {self.spelt(entity), self.spelt(entity if how == "alias" else name)}:
                self._said[end].append(item)
        self._claims: dict[str, Item] = {}
        self._hidden: set[str] = set()

    @classmethod
    async def of(cls, scope: Scope, wanted: Iterable[str]) -> Self:
        named = set(wanted)
        self = cls(scope, await load_names(scope, named))
        if bare := sorted({self.spelt(name) for name in named} - self._said.keys()):
            keys = {"subjects": [subject_key(scope.hasher, name) for name in bare]}
            keys["objects"] = [object_key(scope.hasher, name) for name in bare]
            rows = await scope.fetch("claims_naming", sample=SAMPLE, **keys)
            self._claims = {bare[row["place"] - 1]: Item.from_row(row) for row in rows}
        hiding = (item for item in await suppressions(scope) if is_shown_to(item, self.audience))
        self._hidden = {self.canonical(item.body["entity"]) for item in hiding}
        return self

    def canonical(self, name: str) -> str:
        """As `spelt` gives it."""
        return self.grouping.canonical(self.spelt(name))

    def is_suppressed(self, name: str) -> bool:
        return self.canonical(name) in self._hidden

    def written(self, name: str) -> list[str]:
        """The names in its group."""
        members = self.grouping.members(self.spelt(name))
        own = (item for item in self.names.items.values() if is_shown_to(item, self.audience))
        return sorted(other for other in names_in(own) if self.spelt(other) in members)

    def distinct_from(self, name: str) -> set[str]:
        """The canonical names of the entities that its group is marked as distinct from."""
        edges = (edge_of(item) for item in self.names.items.values())
        pairs = ({self.canonical(one), self.canonical(other)} for how, one, other in edges if how == "distinct")
        return {other for pair in pairs if self.canonical(name) in pair for other in pair} - {self.canonical(name)}

    def meant(self, name: str) -> StoredEntity | None:
        return self._describe(self.canonical(name))

    def own(self, name: str) -> StoredEntity | None:
        """Even if it is merged into another."""
        return self._describe(self.spelt(name))

    def require(self, name: str, path: str = "id") -> StoredEntity:
        if not (found := self.meant(name)):
            shared = self.names.is_shared(name)
            problem = (
                "several entities have this alias, so it means none" if shared else "no claim or entity has this name"
            )
            raise Code.NOT_FOUND.at(path, problem)
        if self.is_suppressed(name):
            raise Code.ENTITY_SUPPRESSED.at(path, "is suppressed; unsuppress it to read it")
        return found

    def _describe(self, spelt: str) -> StoredEntity | None:
        said = self._said.get(spelt, [])
        declared = next((item for item in said if item.kind == Kind.ENTITY), None)
        if not (item := declared or (said[0] if said else self._claims.get(spelt))):
            return None
        spellings = (item.body.get(field) for field in ("entity", "name", "subject", "value"))
        id = next((name for name in spellings if name and self.spelt(name) == spelt), spelt)
        edges = [edge_of(one) for one in said if not one.body.get("is_name")]
        apart = [end for how, *ends in edges if how == "distinct" for end in ends if self.spelt(end) != spelt]
        entity = Entity(
            id=id,
            name=declared.body["name"] if declared else id,
            type=declared.body["type"] if declared else "concept",
            evidence=citations(declared.links) if declared else [],
            aliases=[*dict.fromkeys(edge.name for edge in edges if edge.how == "alias")][:MAX_ALIASES],
            distinct_from=[*dict.fromkeys(apart)][:MAX_ALIASES],
            visibility="private" if item.private else "team",
        )
        return StoredEntity(
            entity=entity,
            declared=bool(declared),
            owner=item.owner,
            revision=item.revision,
            recorded_at=item.created_at,
        )


async def open_entity(scope: Scope, name: str, path: str = "id") -> tuple[Directory, StoredEntity]:
    check_id(path, name)
    directory = await Directory.of(scope, [name])
    return directory, directory.require(name, path)
