"""Proposals to merge, part or hide entities."""

from msgspec.structs import replace

from hitherto.core.memory.cursors import next_cursor, resume
from hitherto.core.memory.model import Item
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.write import Write
from hitherto.features.identity.corrections import prepare
from hitherto.features.identity.directory import Directory
from hitherto.features.identity.reviewing import (
    cited,
    decide,
    draft_proposal,
    fingerprints,
    links_to,
    pinned_views,
    put_proposal,
)
from hitherto.wire.base import Json, ReadOne
from hitherto.wire.codec import canonical, convert
from hitherto.wire.entities import EntityChange, ListEntities
from hitherto.wire.entity_proposals import (
    EntityProposal,
    EntityProposals,
    Inputs,
    Origin,
    PinnedEntity,
    ProposedChange,
    ProposeEntity,
    Review,
)
from hitherto.wire.errors import Code
from hitherto_sql.names import Kind

_KIND = Kind.ENTITY_PROPOSAL
_OPTIONS = ("replace", "pin_distinct", "absorbed")


async def propose(write: Write, request: ProposeEntity) -> None:
    write.check_size(write.call.size)
    write.expect_revision(request.expected_revision)
    private = (await prepare(write, request)).private
    write.report.result = {"proposal_id": await open_proposal(write, request, private=private)}


async def open_proposal(write: Write, request: ProposeEntity, *, private: bool, model: str | None = None) -> str:
    """The id is a digest of the change. A repeat refreshes the proposal, unless that was rejected."""
    body: Json = {"action": request.action, "options": {name: getattr(request, name) for name in _OPTIONS}}
    body |= {"name": request.source, **({"entity": request.to} if request.to else {})}
    name = write.hasher.digest(
        b"proposal", canonical([body, private and write.caller.principal, request.user_id])
    ).hex()
    body |= {"actor": request.actor, **({"model": model} if model else {})}
    item = draft_proposal(write, _KIND, name, body, request.user_id, private=private)
    item.links = await links_to(write, request.evidence, item.audience)
    old = (await write.unfiltered.states_named([(_KIND, name)])).get((_KIND, name))
    if old and (model or (await write.unfiltered.item(old.item_id)).body["state"] == "rejected"):
        return name
    if model:  # its guess goes with the text that it was made from
        item.links[0] = item.links[0]._replace(note=True)
    else:
        item.body["fingerprints"] = await fingerprints(write, item)
    await put_proposal(write, item, old)
    return name


def change_of(proposal: Item) -> EntityChange:
    body = proposal.body
    fields = {"action": body["action"], "from": body["name"], "to": body.get("entity"), "user_id": proposal.user_id}
    change: EntityChange = convert(fields | body["options"], EntityChange)
    change.visibility = "private" if proposal.private else "team"
    return change


async def review(write: Write, request: Review) -> None:
    state, item = await decide(write, _KIND, request)
    change = change_of(item)
    if request.pin_distinct and (request.accept is not False or change.action != "merge"):
        raise Code.INVALID_REQUEST.at("pin_distinct", "goes only with rejecting a merge")
    if request.pin_distinct:
        change = replace(change, action="distinct", replace=False)
    if request.accept or request.pin_distinct:
        if item.private and item.owner != write.caller.principal:  # it would be the reviewer's own names that changed
            raise Code.FORBIDDEN.at("id", "is private to another principal, who alone can apply it")
        await (await prepare(write, change, request.reason)).store()
    await put_proposal(write, item, state)


async def _describe(scope: Scope, item: Item) -> EntityProposal:
    body, change, verdict = item.body, change_of(item), item.body.get("review", {})
    opened, directory = body["opened"], await Directory.of(scope, change.named.values())
    origin = Origin(
        origin="model" if "model" in body else "manual",
        actor=item.owner,
        reason="",
        created_at_ms=opened["at"],
        revision=opened["revision"],
        proposal_id=item.name,
    )
    decided = None
    if body["state"] != "open":
        by = {"actor": verdict["principal"], "reason": verdict["reason"]}
        decided = replace(origin, origin="review", created_at_ms=item.created_at, revision=item.revision, **by)
    proposed = ProposedChange(
        id=item.name,
        action=change.action,
        key=change.source,
        into=change.to,
        options=body["options"],
        origin=origin,
        state=body["state"],
        decided=decided,
    )
    known = filter(None, map(directory.own, change.named.values()))
    inputs = Inputs(
        revision=opened["revision"],
        operation={"action": change.action, "from": change.source, "to": change.to, **body["options"]},
        owner=item.owner,
        actor=body["actor"],
        verdict_actor=verdict.get("actor"),
        config_generation=body["generation"],
        entities=[PinnedEntity(found.entity.id, found.revision) for found in known],
        views=await pinned_views(scope, item),
        evidence=cited(item),
        verdict_revision=item.revision if verdict else None,
        model=verdict.get("model") or body.get("model"),
    )
    return EntityProposal(
        proposal=proposed,
        inputs=inputs,
        reason=verdict.get("reason", ""),
        stale_configuration=body["generation"] != scope.branch.generation,
        revision=scope.revision,
    )


async def get(scope: Scope, request: ReadOne) -> EntityProposal:
    return await _describe(scope, await scope.item((await scope.find(_KIND, request.id)).item_id))


async def list_proposals(scope: Scope, request: ListEntities) -> EntityProposals:
    scope, after = await resume(scope, request, request.cursor, "")
    rows = await scope.fetch("items_of_kind_after", kind=_KIND, after=after, limit=request.limit + 1)
    page, more = [*map(Item.from_row, rows[: request.limit])], len(rows) > request.limit
    return EntityProposals(
        items=[await _describe(scope, item) for item in page],
        next_cursor=next_cursor(scope, request, page[-1].name) if more else None,
        complete=not more,
        revision=scope.revision,
    )
