"""One change to what names mean. The reconciler regroups the claims."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from hitherto.core.caller import Audience
from hitherto.core.memory.identity import Names, edge_of, load_names
from hitherto.core.memory.model import Draft, Item, Link
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.storing import store
from hitherto.core.memory.write import Write
from hitherto.core.reconcile.grouping import How
from hitherto.features.intake.declarations import alias_body
from hitherto.wire.base import Json, Visibility
from hitherto_sql.names import NAMING, ChangeKind, Kind, Lifecycle


class Naming:
    """One change to what some names mean, for one audience. Call `begin`, then `add` and `remove`, then `store`."""

    def __init__(self, write: Write, names: Names, user_id: str | None, *, private: bool) -> None:
        self.write, self.names, self.user_id, self.private = write, names, user_id, private
        self.audience = Audience(write.caller.principal if private else None, write.call.user_key(user_id))
        self.drafts: list[Draft] = []
        self.removed: dict[int, Item] = {}

    @classmethod
    async def begin(
        cls, write: Write, named: Sequence[str], user_id: str | None, visibility: Visibility | None
    ) -> "Naming":
        """With no `visibility`, it is the team's unless that would publish a name, or take a grant the caller lacks."""
        view = write.for_user(write.call.user_key(user_id))
        names = await load_names(view, named)
        if visibility is None:
            known = await known_to(view, names, named)
            only_mine = any(readers == {write.caller.principal} for readers in known)
            all_teams = all(None in readers for readers in known)
            visibility = "team" if all_teams or (write.caller.has("curator") and not only_mine) else "private"
        return cls(write, names, user_id, private=visibility == "private")

    @property
    def after(self) -> Names:
        return self.names.changed((item for item, _, _ in self.drafts if item.kind in NAMING), self.removed)

    def find(self, how: How, *, name: str | None = None, entity: str | None = None) -> list[Item]:
        """What the caller has said or may change, whichever visibility it has."""
        spelt, found = self.names.spelt, []
        for item in self.after.items.values():
            edge = edge_of(item)
            mine = (
                item.audience.reader in (None, self.write.caller.principal) and item.user_key == self.audience.user_key
            )
            ends = ((name, edge.name), (entity, edge.entity))
            if mine and edge.how == how and all(end is None or spelt(end) == spelt(its) for end, its in ends):
                found.append(item)
        return found

    def remove(self, items: Iterable[Item]) -> None:
        self.removed |= {item.item_id: item for item in items}

    def add(self, kind: Kind, body: Json, links: Sequence[Link] = (), *, private: bool | None = None) -> None:
        write, private = self.write, self.private if private is None else private
        said = [body, private, write.revision]
        item = write.new_item(kind, "", body, private=private, said=said, links=links, user_id=self.user_id)
        self.drafts.append(Draft(item, self.names.identify(item, write.first_state(item))))

    def join(self, how: How, name: str, entity: str, reason: str = "") -> None:
        """Unless that holds for the audience already."""
        if not any(
            item.audience.reader in (None, self.audience.reader) for item in self.find(how, name=name, entity=entity)
        ):
            self.add(Kind.ALIAS, alias_body(how, name, entity) | ({"reason": reason} if reason else {}))

    def declaration(self, entity: str) -> Item | None:
        return max(self.find("declared", name=entity), key=lambda item: item.item_id, default=None)

    def warn_of_idle(self, aliases: Sequence[str], entity: str) -> None:
        grouping, spelt = self.after.grouping(self.audience), self.names.spelt
        for index, alias in enumerate(aliases):
            if grouping.meanings(spelt(alias)):
                self.write.report.warn(f"aliases[{index}]: another entity has it too, so it means neither")
            elif grouping.canonical(spelt(alias)) != grouping.canonical(spelt(entity)):
                self.write.report.warn(f"aliases[{index}]: is another entity, and stays so; merge the two instead")

    async def store(self) -> None:
        states = await self.write.states(self.removed)
        await store(self.write, self.drafts, [replace(s, lifecycle=Lifecycle.ABSENT) for s in states.values()])
        if self.drafts or self.removed:
            self.write.announce(ChangeKind.CONTEXT_INVALIDATED)


async def known_to(view: Scope, names: Names, named: Sequence[str]) -> list[set[str | None]]:
    """For each name, the readers of what the view has under it, with None for the team. Empty if it is unknown."""
    found = []
    for name in named:
        keys = {"subjects": names.subject_keys(name), "objects": names.object_keys(name)}
        said = (item for item in names.items.values() if names.spelt(name) in map(names.spelt, edge_of(item)[1:]))
        found.append({*await view.column("readers_of_keys", **keys), *(item.audience.reader for item in said)})
    return found
