"""What the two queues of proposals share. A verdict stores the proposal anew, so erasure treats every part alike.

Its body has the two names as `name` and `entity`, by which an erasure by subject finds it.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from hitherto.core.caller import Audience
from hitherto.core.memory.bodies import citations
from hitherto.core.memory.model import Draft, Item, Link, State
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.storing import store
from hitherto.core.memory.write import Write
from hitherto.features.identity.directory import Directory
from hitherto.features.identity.views import DEFAULT_LINES, view_of
from hitherto.features.intake.admission import Intake
from hitherto.features.recall.selection import Selection
from hitherto.wire.base import Json
from hitherto.wire.claims import Citation, Entity
from hitherto.wire.entities import View
from hitherto.wire.entity_proposals import PinnedView, Review
from hitherto.wire.errors import Code
from hitherto.wire.recall import Filters
from hitherto_sql.names import Kind, Lifecycle

VERDICT = 1  # the `ground` of the links to a verdict's evidence


async def views_for(scope: Scope, proposal: Item) -> list[View]:
    """Of its entities, as all of its readers see them, so that whoever reviews it gets the same fingerprints."""
    reader = proposal.audience.reader or ""
    caller = replace(scope.caller, principal=reader, grants=frozenset(), user_key=proposal.user_key)
    seen = Scope(scope, replace(scope.call, caller=caller), scope.space, scope.branch, scope.revision)
    names = [proposal.body[field] for field in ("name", "entity") if field in proposal.body]
    directory, selection = await Directory.of(seen, names), Selection(seen, Filters())
    found = (directory.meant(name) for name in names)
    unknown = (Entity(id=name, name=name, evidence=[]) for name in names)
    entities = [one.entity if one else bare for one, bare in zip(found, unknown, strict=True)]
    return [await view_of(directory, entity, DEFAULT_LINES, selection) for entity in entities]


async def pinned_views(scope: Scope, proposal: Item) -> list[PinnedView]:
    names = [proposal.body[field] for field in ("name", "entity") if field in proposal.body]
    views = await views_for(scope, proposal)
    pins = proposal.body.get("fingerprints") or [view.fingerprint for view in views]
    return [
        PinnedView(
            id=name,
            canonical_id=view.canonical_id,
            fingerprint=pin,
            dependencies=view.dependencies if pin == view.fingerprint else [],
        )
        for name, view, pin in zip(names, views, pins, strict=True)
    ]


def cited(proposal: Item, ground: int = 0) -> list[Citation]:
    return citations([link for link in proposal.links if link.ground == ground])


def draft_proposal(write: Write, kind: Kind, name: str, body: Json, user_id: str | None, *, private: bool) -> Item:
    opened = {"revision": write.revision, "at": write.created_at}
    body = body | {"state": "open", "generation": write.branch.generation, "opened": opened}
    return write.new_item(kind, name, body, private=private, said=[name, write.revision], user_id=user_id)


async def put_proposal(write: Write, item: Item, old: State | None) -> None:
    gone = [replace(old, lifecycle=Lifecycle.ABSENT)] if old else []
    await store(write, [Draft(item, write.first_state(item))], gone)


async def links_to(write: Write, evidence: Sequence[Citation], audience: Audience, ground: int = 0) -> list[Link]:
    intake = Intake(write)
    await intake.load_known({(Kind.EVIDENCE, citation.id) for citation in evidence})
    return intake.cite(evidence, "", audience, ground)


async def decide(write: Write, kind: Kind, review: Review) -> tuple[State, Item]:
    """The proposal's state, and the proposal with the verdict, which is not stored yet."""
    write.check_size(write.call.size)
    write.expect_revision(review.expected_revision)
    state = await write.find(kind, review.id)
    old = await write.item(state.item_id)
    write.caller.require_change(old, "id")
    if old.body["state"] != "open":
        raise Code.ENTITY_CONFLICT.at("id", "the proposal is decided already")
    if review.accept:
        await _require_unchanged(write, old)
    said = {"principal": write.caller.principal, "actor": review.actor, "reason": review.reason, "model": review.model}
    standing = {True: "accepted", False: "rejected", None: "open"}[review.accept]
    body = old.sent | {"state": standing, "review": said}
    links = [link for link in old.links if link.ground != VERDICT]
    links += await links_to(write, review.evidence, old.audience, VERDICT)
    version = [old.name, write.revision]
    item = write.new_item(kind, old.name, body, private=old.private, said=version, links=links, user_id=old.user_id)
    item.owner = old.owner
    return state, item


async def _require_unchanged(write: Write, proposal: Item) -> None:
    """A model's proposal pins no views, as the claims that follow it would outdate every one."""
    if proposal.body["generation"] != write.branch.generation:
        raise Code.CONFIGURATION_CHANGED.error("the space was configured since this was proposed; propose it again")
    if (pins := proposal.body.get("fingerprints")) and pins != await fingerprints(write, proposal):
        raise Code.RESOURCE_CHANGED.error(
            "what holds of an entity has changed since this was proposed; propose it again"
        )


async def fingerprints(scope: Scope, proposal: Item) -> list[str]:
    return [view.fingerprint for view in await views_for(scope, proposal)]
