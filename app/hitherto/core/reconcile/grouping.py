"""Which names mean one entity, as a function of what callers have said about names. MEMORY.md gives the rules."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

How = Literal["declared", "alias", "merge", "distinct"]


class Edge(NamedTuple):
    """`name` is declared as, an alias of, merged into or distinct from `entity`."""

    how: How
    name: str
    entity: str


class Grouping:
    """The same whatever the order of the edges. Branches can bring together what no write would accept, such as a
    cycle, so every set of edges has a meaning.
    """

    def __init__(self, edges: Iterable[Edge]) -> None:
        ordered = sorted(set(edges), reverse=True)
        self.declared = {edge.name for edge in ordered if edge.how == "declared"}
        self._parent = {name: entity for how, name, entity in ordered if how == "merge" and name != entity}
        self._aliased = defaultdict[str, set[str]](set)
        for how, name, entity in ordered:
            if how == "alias" and name not in self.declared and name not in self._parent:
                self._aliased[name].add(entity)
        # One alias can settle whether another is shared.
        while settled := {name: min(self._aliased[name]) for name in self._aliased if len(self.meanings(name)) == 1}:
            self._parent |= settled
            for name in settled:
                del self._aliased[name]
        self._distinct = [(name, entity) for how, name, entity in ordered if how == "distinct"]
        self._grouped = self.declared | self._parent.keys() | set(self._parent.values())

    def path(self, name: str) -> list[str]:
        """From the name to the last one that it leads to."""
        passed = {name: None}
        while (name := self._parent.get(name, name)) not in passed:
            passed[name] = None
        return list(passed)

    def canonical(self, name: str) -> str:
        """The name that stands for all of its group."""
        path = self.path(name)
        return min(path[path.index(self._parent.get(path[-1], path[-1])) :])

    def entity(self, name: str) -> str | None:
        """Its canonical name, if anything has been said that makes it an entity."""
        return self.canonical(name) if name in self._grouped else None

    def members(self, name: str) -> set[str]:
        canonical = self.canonical(name)
        return {name, *(other for other in self._grouped if self.canonical(other) == canonical)}

    def meanings(self, alias: str) -> set[str]:
        """The entities that share an alias, which therefore means none of them. Empty for any other name."""
        return {self.canonical(entity) for entity in self._aliased.get(alias, ())}

    def joined_but_distinct(self) -> set[tuple[str, str]]:
        return {pair for pair in self._distinct if self.canonical(pair[0]) == self.canonical(pair[1])}
