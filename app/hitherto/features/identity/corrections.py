"""Merging entities, parting them, and hiding them."""

from hitherto.core.caller import Audience
from hitherto.core.memory.model import Item
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.write import Write
from hitherto.features.claims.suppressions import suppressions
from hitherto.features.identity.naming import Naming, known_to
from hitherto.features.intake.declarations import is_shown_to
from hitherto.wire.entities import CorrectEntity, EntityChange
from hitherto.wire.errors import Code
from hitherto_sql.names import Kind


async def correct_entity(write: Write, request: CorrectEntity) -> None:
    write.check_size(write.call.size)
    write.expect_revision(request.expected_revision)
    await (await prepare(write, request, request.reason)).store()


async def prepare(write: Write, change: EntityChange, reason: str = "") -> Naming:
    """The change, checked and not yet stored."""
    named = [*change.named.values()]
    naming = await Naming.begin(write, named, change.user_id, change.visibility)
    view = write.for_user(naming.audience.user_key)
    hidden = [await _suppressions_of(naming, view, name) for name in named]
    for path, readers, hiding in zip(change.named, await known_to(view, naming.names, named), hidden, strict=True):
        if not (readers or hiding):
            raise Code.NOT_FOUND.at(path, "no claim or entity has this name")
        if hiding and change.action == "merge":
            raise Code.ENTITY_SUPPRESSED.at(path, "is suppressed; unsuppress it first")
    if change.action == "merge":
        _merge(naming, change, reason)
    elif change.action == "distinct":
        naming.join("distinct", change.source, change.to or "", reason)
    elif change.action == "unmerge":
        naming.remove(ways := _ways_from(naming, change.source))
        for item in ways if change.pin_distinct else ():
            naming.join("distinct", change.source, item.body["entity"], reason)
    elif change.action == "unsuppress":
        naming.remove(item for item in hidden[0] if item.user_key == naming.audience.user_key)
    elif not any(is_shown_to(item, naming.audience) for item in hidden[0]):
        _suppress(naming, change, reason)
    return naming


async def _suppressions_of(naming: Naming, view: Scope, name: str) -> list[Item]:
    mine, spelt = Audience(view.caller.principal, naming.audience.user_key), naming.names.spelt
    members = naming.names.grouping(mine).members(spelt(name))
    items = await suppressions(view)
    return [item for item in items if is_shown_to(item, mine) and spelt(item.body["entity"]) in members]


def _ways_from(naming: Naming, name: str) -> list[Item]:
    return [*naming.find("merge", name=name), *naming.find("alias", name=name)]


def _merge(naming: Naming, change: EntityChange, reason: str) -> None:
    assert change.to
    spelt, grouping = naming.names.spelt, naming.names.grouping(naming.audience)
    if spelt(change.source) in grouping.path(spelt(change.to)):
        raise Code.ALIAS_CYCLE.at("to", "is the same entity as from, or is merged into it already")
    path = grouping.path(spelt(change.source))[1:]
    if path and grouping.canonical(spelt(change.to)) != grouping.canonical(path[0]) and not change.replace:
        raise Code.REDIRECT_EXISTS.at("from", "means another entity already; send replace to move it")
    if change.replace:
        naming.remove(_ways_from(naming, change.source))
    if change.replace or not path:
        naming.join("merge", change.source, change.to, reason)


def _suppress(naming: Naming, change: EntityChange, reason: str) -> None:
    """What was merged into it is parted from it first, so that each can be restored alone. Its aliases stay."""
    spelt, grouping = naming.names.spelt, naming.names.grouping(naming.audience)
    if not naming.private:
        naming.write.caller.require("curator", "hide the team's claims")
    if grouping.canonical(spelt(change.source)) != spelt(change.source):
        raise Code.REDIRECT_EXISTS.at("from", "means another entity; suppress that one, or unmerge this first")
    merges = [
        item for item in naming.find("merge") if grouping.canonical(spelt(item.body["name"])) == spelt(change.source)
    ]
    direct = [item for item in merges if spelt(item.body["entity"]) not in {spelt(m.body["name"]) for m in merges}]
    if direct and change.absorbed == "reject":
        raise Code.SUPPRESSED_TARGET.at("absorbed", 'names are merged into it; send "release" or "suppress"')
    naming.remove(direct)
    absorbed = [item.body["name"] for item in direct if change.absorbed == "suppress"]
    for name in dict.fromkeys([change.source, *absorbed]):
        naming.add(Kind.SUPPRESSION, {"entity": name} | ({"reason": reason} if reason else {}))
