"""Proposals about entities and the relationships between them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hitherto.wire.base import ForUser, Json, Revision, check_each, check_id, check_reason
from hitherto.wire.claims import Citation, Citations, Claim
from hitherto.wire.entities import Curation, Dependency, EntityChange

Standing = Literal["open", "accepted", "rejected"]


class ProposeEntity(EntityChange, kw_only=True):
    actor: str | None = None
    evidence: Citations = []

    def check(self, at: str = "") -> None:
        super().check()
        check_id("actor", self.actor)
        check_each("evidence", self.evidence)


class ProposeRelationship(ForUser, kw_only=True):
    id: str
    assertion: Claim
    actor: str | None = None
    expected_revision: Revision | None = None

    def check(self, at: str = "") -> None:
        check_id("id", self.id)
        check_id("actor", self.actor)
        self.assertion.check("assertion.")


class Review(ForUser, kw_only=True):
    id: str = ""
    accept: Annotated[bool, Meta(description="Leave it out to defer.")] | None = None
    pin_distinct: Annotated[bool, Meta(description="With a rejected merge: mark the two as distinct.")] = False
    actor: str | None = None
    reason: str = ""
    evidence: Citations = []
    model: str | None = None
    expected_revision: Revision | None = None

    def check(self, at: str = "") -> None:
        check_id("actor", self.actor)
        check_id("model", self.model)
        check_reason(self.reason)
        check_each("evidence", self.evidence)


class PinnedView(Struct, kw_only=True):
    """`dependencies` is empty once the view has changed."""

    id: str
    canonical_id: str
    fingerprint: str
    dependencies: list[Dependency]


class Origin(Struct, kw_only=True):
    origin: Literal["manual", "model", "review"]
    actor: str
    reason: str
    created_at_ms: int
    revision: int
    proposal_id: str
    cascade_from: None = None


class ProposedChange(Struct, kw_only=True):
    id: str
    action: Curation
    key: str
    into: str | None
    options: Json
    origin: Origin
    state: Standing
    decided: Origin | None
    confidence: None = None
    evidence: None = None


class PinnedEntity(Struct):
    id: str
    revision: int


class Inputs(Struct, kw_only=True):
    revision: int
    operation: Json
    owner: str
    actor: str | None
    verdict_actor: str | None
    config_generation: int
    entities: list[PinnedEntity]
    views: list[PinnedView]
    evidence: list[Citation]
    verdict_revision: int | None
    model: str | None


class EntityProposal(Struct, kw_only=True):
    proposal: ProposedChange
    inputs: Inputs
    reason: str
    stale_configuration: bool
    revision: int


class EntityProposals(Struct, kw_only=True):
    items: list[EntityProposal]
    next_cursor: str | None
    complete: bool
    revision: int


class RelationshipProposal(Struct, kw_only=True):
    id: str
    assertion: Claim
    views: list[PinnedView]
    owner: str
    actor: str | None
    config_generation: int
    revision: int
    recorded_at: int
    state: Standing
    verdict_actor: str | None
    verdict_principal: str | None
    verdict_revision: int | None
    verdict_evidence: list[Citation]
    model: str | None
    reason: str
