"""Claims whose predicate has types: proposing one, and holding the stored ones to a new config."""

from msgspec.structs import replace

from hitherto.core.memory.bodies import claim_of
from hitherto.core.memory.identity import names_in
from hitherto.core.memory.model import Item
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.write import Write
from hitherto.features.identity.reviewing import (
    VERDICT,
    cited,
    decide,
    draft_proposal,
    fingerprints,
    pinned_views,
    put_proposal,
)
from hitherto.features.intake.admission import Intake
from hitherto.features.intake.declarations import Declarations, Ontology
from hitherto.features.recall.listing import select_in_order
from hitherto.features.recall.selection import Selection
from hitherto.wire.base import Json, ReadOne
from hitherto.wire.claims import Claim, Observation
from hitherto.wire.codec import convert, given_fields, to_json
from hitherto.wire.entity_proposals import ProposeRelationship, RelationshipProposal, Review
from hitherto.wire.errors import Code
from hitherto.wire.recall import Filters
from hitherto.wire.spaces import Config
from hitherto_sql.names import Kind, Lifecycle

_KIND = Kind.RELATIONSHIP_PROPOSAL
_MOST_CHECKED = 10_000  # claims under one predicate, as the space is locked meanwhile


async def _admit(write: Write, claim: Claim, user_id: str | None) -> Intake:
    intake, observation = Intake(write), Observation(evidence=[], assertions=[claim], user_id=user_id)
    if "value" not in (field for field, _, _ in intake.declarations.ontology.ends(claim)):
        raise Code.ONTOLOGY_MISMATCH.at("assertion.predicate", "is no relationship; give it an object_type")
    await intake.load([observation])
    intake.admit(observation)
    return intake


async def propose(write: Write, request: ProposeRelationship) -> None:
    write.check_size(write.call.size)
    write.expect_revision(request.expected_revision)
    if await write.unfiltered.states_named([(_KIND, request.id)]):
        raise Code.ENTITY_CONFLICT.at("id", "is taken by another proposal; use a new id")
    claim = request.assertion
    intake = await _admit(write, claim, request.user_id)
    body: Json = {
        "name": claim.subject,
        "entity": claim.value,
        "actor": request.actor,
        "data_subjects": claim.data_subjects,
    }
    body["claim"] = to_json(given_fields(replace(claim, evidence=[])))  # its links hold that
    item = draft_proposal(write, _KIND, request.id, body, request.user_id, private=claim.visibility == "private")
    item.links = intake.declared_by(claim.evidence, "assertion.", item.audience)
    item.body["fingerprints"] = await fingerprints(write, item)
    await put_proposal(write, item, None)


def claim_in(proposal: Item) -> Claim:
    """Less any citation of evidence that has been erased."""
    claim: Claim = convert(proposal.body["claim"], Claim)
    return replace(claim, evidence=cited(proposal))


async def review(write: Write, request: Review) -> None:
    if request.pin_distinct:
        raise Code.INVALID_REQUEST.at("pin_distinct", "goes only with a proposal to merge")
    state, item = await decide(write, _KIND, request)
    if request.accept:
        if item.private and item.owner != write.caller.principal:  # the claim would be the reviewer's own
            raise Code.FORBIDDEN.at("id", "is private to another principal, who alone can apply it")
        await (await _admit(write, claim_in(item), item.user_id)).store()
    await put_proposal(write, item, state)


async def get(scope: Scope, request: ReadOne) -> RelationshipProposal:
    item = await scope.item((await scope.find(_KIND, request.id)).item_id)
    body, verdict = item.body, item.body.get("review", {})
    return RelationshipProposal(
        id=item.name,
        assertion=claim_in(item),
        views=await pinned_views(scope, item),
        owner=item.owner,
        actor=body["actor"],
        config_generation=body["generation"],
        revision=body["opened"]["revision"],
        recorded_at=body["opened"]["at"],
        state=body["state"],
        verdict_actor=verdict.get("actor"),
        verdict_principal=verdict.get("principal"),
        verdict_revision=item.revision if verdict else None,
        verdict_evidence=cited(item, VERDICT),
        model=verdict.get("model"),
        reason=verdict.get("reason", ""),
    )


async def check_stored(write: Write, config: Config) -> None:
    """That the claims which are not retracted have the types that `config` newly asks for."""
    known = {(one.name, one.subject_type, one.object_type) for one in write.config.typed_predicates}
    for predicate in config.typed_predicates:
        if (predicate.name, predicate.subject_type, predicate.object_type) in known:
            continue
        selection = Selection(write.unfiltered, Filters(predicate=predicate.name, include_history=True))
        selection.parameters["suppressed"] = []
        states = await select_in_order(selection, "", _MOST_CHECKED + 1)
        if len(states) > _MOST_CHECKED:
            raise Code.WORK_LIMIT.at("config.predicates", f"one with over {_MOST_CHECKED} claims cannot gain a type")
        items = await write.unfiltered.items(s.item_id for s in states if s.lifecycle != Lifecycle.RETRACTED)
        declarations = Declarations(write, Ontology(config))
        await declarations.load_names(names_in(items.values()))
        for item in items.values():
            declarations.check_types(claim_of(item), item, "a stored claim's ")
