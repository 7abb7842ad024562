"""Declaring entities, giving them aliases, and merging and parting them. The reconciler regroups the claims."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from hitherto.core.caller import Audience
from hitherto.core.memory.identity import Names, edge_of, load_names
from hitherto.core.memory.model import Draft, Item, Link
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.storing import store
from hitherto.core.memory.write import Write
from hitherto.core.reconcile.grouping import How
from hitherto.wire.base import Json, Visibility
from hitherto.wire.entities import MAX_ALIASES, AddAliases, CorrectEntity, PutEntity
from hitherto.wire.errors import Code
from hitherto_sql.names import ChangeKind, Kind, Lifecycle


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
        return self.names.changed((draft.item for draft in self.drafts), self.removed)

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

    def add(self, kind: Kind, body: Json, links: Sequence[Link] = ()) -> None:
        write = self.write
        said = [body, self.private, write.revision]
        item = write.new_item(kind, "", body, private=self.private, said=said, links=links, user_id=self.user_id)
        self.drafts.append(Draft(item, self.names.identify(item, write.first_state(item))))

    def join(self, how: How, name: str, entity: str, reason: str = "") -> None:
        """Unless that holds for the audience already."""
        if not any(
            item.audience.reader in (None, self.audience.reader) for item in self.find(how, name=name, entity=entity)
        ):
            self.add(Kind.ALIAS, {"how": how, "name": name, "entity": entity} | ({"reason": reason} if reason else {}))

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


async def put_entity(write: Write, request: PutEntity) -> None:
    """A field that is left out stays as it is, so that a rename cannot undo a merge."""
    write.check_size(write.call.size)
    write.expect_revision(request.expected_revision)
    named = [request.id, *filter(None, [request.name]), *(request.aliases or ())]
    naming = await Naming.begin(write, named, request.user_id, request.visibility)
    old = naming.declaration(request.id)
    was: Json = old.sent if old else {"entity": request.id, "name": request.id, "type": "concept"}
    body = was | {field: value for field in ("name", "type") if (value := getattr(request, field))}
    aliases = naming.find("alias", entity=request.id)
    kept = [item.body["name"] for item in aliases if not item.body.get("is_name")]
    wanted = {*(kept if request.aliases is None else request.aliases)}
    naming.remove(
        item for item in aliases if item.body["name"] not in ([body["name"]] if item.body.get("is_name") else wanted)
    )
    if not old or body != was:
        _declare(naming, body, old)
    _add_aliases(naming, body, request.aliases or [])
    await naming.store()


async def add_aliases(write: Write, request: AddAliases) -> None:
    write.check_size(write.call.size)
    naming = await Naming.begin(write, [request.subject, *request.aliases], request.user_id, request.visibility)
    grouping, spelt = naming.names.grouping(naming.audience), naming.names.spelt
    # The subject may itself be an alias, and then stands for its entity.
    entities = [*naming.find("declared", name=request.subject)] or [
        item
        for item in naming.find("alias", name=request.subject)
        if grouping.canonical(spelt(item.body["entity"])) == grouping.canonical(spelt(request.subject))
    ]
    entity = entities[0].body["entity"] if entities else request.subject
    if not entities:
        _declare(naming, {"entity": entity, "name": entity, "type": "concept"}, None)
    _add_aliases(naming, {"entity": entity, "name": entity}, request.aliases)
    await naming.store()


def _declare(naming: Naming, body: Json, old: Item | None) -> None:
    naming.remove(item for item in naming.find("declared", name=body["entity"]))
    private = naming.private
    naming.private = old.private if old else private  # a change does not hide what the team knew, nor publish it
    naming.add(Kind.ENTITY, body, old.links if old else ())
    naming.private = private


def _add_aliases(naming: Naming, entity: Json, aliases: Sequence[str]) -> None:
    for alias in aliases:
        if not any(
            item.body["name"] == alias and not item.body.get("is_name")
            for item in naming.find("alias", entity=entity["entity"])
        ):
            naming.add(Kind.ALIAS, {"how": "alias", "name": alias, "entity": entity["entity"]})
    if entity["name"] != entity["entity"] and not any(
        item.body.get("is_name") for item in naming.find("alias", entity=entity["entity"])
    ):
        naming.add(Kind.ALIAS, {"how": "alias", "name": entity["name"], "entity": entity["entity"], "is_name": True})
    if len(naming.find("alias", entity=entity["entity"])) > MAX_ALIASES + 1:
        raise Code.INVALID_REQUEST.at("aliases", f"an entity may have {MAX_ALIASES}")
    naming.warn_of_idle(aliases, entity["entity"])


async def correct_entity(write: Write, request: CorrectEntity) -> None:
    write.check_size(write.call.size)
    write.expect_revision(request.expected_revision)
    paths = {"from": request.source, **({"to": request.to} if request.to else {})}
    naming = await Naming.begin(write, [*paths.values()], request.user_id, request.visibility)
    view = write.for_user(naming.audience.user_key)
    for path, readers in zip(paths, await known_to(view, naming.names, [*paths.values()]), strict=True):
        if not readers:
            raise Code.NOT_FOUND.at(path, "no claim or entity has this name")
    if request.action == "merge":
        _merge(naming, request)
    elif request.action == "distinct":
        naming.join("distinct", request.source, request.to or "", request.reason)
    else:
        ways = [*naming.find("merge", name=request.source), *naming.find("alias", name=request.source)]
        naming.remove(ways)
        for item in ways if request.pin_distinct else ():
            naming.join("distinct", request.source, item.body["entity"], request.reason)
    await naming.store()


def _merge(naming: Naming, request: CorrectEntity) -> None:
    assert request.to
    spelt, grouping = naming.names.spelt, naming.names.grouping(naming.audience)
    if spelt(request.source) in grouping.path(spelt(request.to)):
        raise Code.ALIAS_CYCLE.at("to", "is the same entity as from, or is merged into it already")
    path = grouping.path(spelt(request.source))[1:]
    if path and grouping.canonical(spelt(request.to)) != grouping.canonical(path[0]) and not request.replace:
        raise Code.REDIRECT_EXISTS.at("from", "means another entity already; send replace to move it")
    naming.remove(
        [*naming.find("merge", name=request.source), *naming.find("alias", name=request.source)]
        if request.replace
        else []
    )
    if request.replace or not path:
        naming.join("merge", request.source, request.to, request.reason)
