"""Forgetting items by their ids or their source, and showing beforehand what would go with them."""

from hitherto.core.memory.model import Item
from hitherto.core.memory.rights import require_rights
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.selectors import EVERYTHING, Matcher
from hitherto.core.memory.tombstones import bury, tombstone_key
from hitherto.core.memory.write import Write
from hitherto.features.claims.restatements import restatements_of
from hitherto.features.erasure.deleting import COUNTED, falls_with, is_counted
from hitherto.features.erasure.finding import goes_with_target
from hitherto.features.erasure.held import Held
from hitherto.features.erasure.plan import Erasing
from hitherto.features.erasure.requests import start
from hitherto.features.erasure.showing import Showing
from hitherto.wire.base import check_id
from hitherto.wire.erasure import Forget, ForgetPreview, PreviewForget, Selectors
from hitherto.wire.errors import Code
from hitherto_sql.names import Kind

_MOST_SHOWN = 4096  # items, and links to those of one round


async def forget(write: Write, request: Forget) -> None:
    if request.all or request.source_ids:
        write.caller.require("admin", "forget a source or all")
        if request.user_id is not None:
            raise Code.INVALID_REQUEST.at("user_id", "a source or all covers every user; to remove one, erase user_ids")
    ids = await _selected(write, request)
    await require_rights(write, dict.fromkeys(ids), "an item to forget")
    if request.fingerprint is not None and request.fingerprint != (await _going(write, ids)).fingerprint(write.call):
        raise Code.RESOURCE_CHANGED.at("fingerprint", "what would go has changed since the preview; preview it again")
    if request.all or request.source_ids:
        matcher = Matcher(Selectors(source_ids=request.source_ids))
        matcher.tags |= {EVERYTHING} if request.all else set()
        await matcher.record(write, write.call.service.hash_key, write.space.uid, at=write.created_at)
    await bury(write, [tombstone_key(write, "source", source) for source in request.source_ids])
    plan = Erasing(
        spaces=[write.space.space_id],
        named=[write.space.space_id],
        ids=ids,
        terms=[write.hasher.key("source_ids", source) for source in request.source_ids],
        all_until=write.space.last_id if request.all else 0,
        cascades=True,
    )
    write.job_id = await start(write, "forget", write.caller, plan, scrub=False)
    write.call.target = str(plan.erasure)
    write.report.result = {"erasure_id": write.call.target}


async def preview_forget(scope: Scope, request: PreviewForget) -> ForgetPreview:
    showing = await _going(scope, await _selected(scope, request))
    return ForgetPreview(items=showing.grouped()[1], fingerprint=showing.fingerprint(scope.call))


async def _selected(scope: Scope, request: PreviewForget) -> list[int]:
    return [
        *await _named(scope, Kind.CLAIM, "assertion_ids", request.assertion_ids),
        *await _named(scope, Kind.EVIDENCE, "evidence_ids", request.evidence_ids),
    ]


async def _named(scope: Scope, kind: Kind, field: str, names: list[str]) -> list[int]:
    """The items that the branch has under these ids, or else had until a revert or a merge dropped them."""
    paths = {f"{field}[{index}]": name for index, name in enumerate(names)}
    for path, name in paths.items():
        check_id(path, name)
    present = await scope.states_named((kind, name) for name in names)
    missing = [name for name in names if (kind, name) not in present]
    past = await scope.fetch("once_named", kind=kind, names=missing) if missing else []
    dropped = {row["name"] for row in past}
    states = await scope.find_all(kind, {path: name for path, name in paths.items() if name not in dropped})
    states += await restatements_of(scope, states) if kind == Kind.CLAIM else []
    return [*(state.item_id for state in states), *(row["item_id"] for row in past)]


async def _going(scope: Scope, ids: list[int]) -> Showing:
    """The items and all that would follow them, as far as the caller may see it."""
    going: dict[int, Item] = {}
    found = await scope.unfiltered.items(ids)
    while found:
        going |= found
        following = await _resting_on(scope, list(found), going) | await _evidence_left_over(scope, going)
        found = await scope.unfiltered.items(following - going.keys())
    showing = Showing()
    for item in going.values():
        on_anothers_branch = item.corpus and scope.caller.reader not in (None, item.owner)
        if is_counted(item) and scope.caller.sees(item.audience) and not on_anothers_branch:
            showing.add(Held(scope.call.space, COUNTED[Kind(item.kind)], item))
    return showing


async def _resting_on(scope: Scope, ids: list[int], going: dict[int, Item]) -> set[int]:
    links = await scope.fetch("links_to", ids=ids, marks=[], limit=_MOST_SHOWN)
    if max(len(links), len(going)) >= _MOST_SHOWN:
        raise Code.WORK_LIMIT.error("too much rests on this to show it all; forget what rests on it first")
    sources = await scope.unfiltered.items(link["item_id"] for link in links)
    for source in sources.values():  # as it would be left
        source.links = [link._replace(target_id=None) if link.target_id in going else link for link in source.links]
    return {
        link["item_id"]
        for link in links
        if goes_with_target(link) or falls_with(sources[link["item_id"]], link["relation"], scope.caller)
    }


async def _evidence_left_over(scope: Scope, going: dict[int, Item]) -> set[int]:
    """That of notes which go, unless something that stays cites it."""
    noted = {link.target_id for item in going.values() for link in item.links if link.note and link.target_id}
    links = await scope.fetch("links_to", ids=list(noted - going.keys()), marks=[], limit=_MOST_SHOWN)
    return noted - {link["target_id"] for link in links if link["item_id"] not in going}
