"""Evidence and claims. The wire calls a claim an "assertion", and a claim with its state a "memory"."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from hitherto.wire import antfly
from hitherto.wire.antfly import refuse_unoffered
from hitherto.wire.base import (
    ForUser,
    Ids,
    Json,
    PageSize,
    ReadOne,
    Revision,
    ShownRevision,
    Strict,
    Time,
    Visibility,
    check_each,
    check_id,
    check_ids,
    check_reason,
    check_statement,
    check_text,
)
from hitherto.wire.codec import given_fields
from hitherto.wire.errors import Code
from hitherto.wire.spaces import Model

ClaimKind = Literal[
    "semantic",
    "episodic",
    "procedural",
    "decision",
    "rationale",
    "preference",
    "lesson",
    "constraint",
    "open_question",
    "alternative",
    "summary",
]
Role = Literal["reported", "observed", "inferred", "hypothesized"]
Modality = Literal["actual", "planned", "desired", "conditional", "hypothetical"]
Stability = Literal["settled", "provisional"]
LifecycleName = Literal["active", "disputed", "superseded", "retracted"]
Vector = Annotated[list[float], Meta(max_length=3072)]

MAX_LISTED = 32  # citations and conflicts shown; a total stands beside them


@antfly.extended
class Evidence(Strict, kw_only=True):
    id: str
    text: str = ""
    source_id: str | None = None
    source_version: str | None = None
    source_url: str | None = None
    author: str | None = None
    timezone: str | None = None
    thread_id: str | None = None
    turn_id: str | None = None
    event_time: Time | None = None
    ordinal: Revision | None = None
    visibility: Visibility = "private"
    producer: str = "external"
    managed: bool = False
    expires_at: Time | None = None
    metadata: Json = {}
    data_subjects: Ids = []

    def check(self, at: str = "") -> None:
        refuse_unoffered(self, at, "resource", "resource_selector")
        for name in ("id", "source_id", "thread_id", "producer"):
            check_id(at + name, getattr(self, name))
        check_text(f"{at}text", self.text)
        check_ids(f"{at}data_subjects", self.data_subjects)


class Span(Struct, frozen=True, forbid_unknown_fields=True):
    """A half-open range of UTF-8 bytes in the evidence's text."""

    start: int
    end: int


class Citation(Strict):
    id: str
    span: Span | None = None

    def check(self, at: str = "") -> None:
        check_id(f"{at}id", self.id)


Citations = Annotated[list[Citation], Meta(max_length=256)]


class SupportSet(Strict, kw_only=True):
    """Other grounds on which the claim also stands."""

    evidence: Citations
    depends_on: Ids = []

    def check(self, at: str = "") -> None:
        if not self.evidence:
            raise Code.INVALID_ASSERTION.at(f"{at}evidence", "must cite at least one item of evidence")
        check_each(f"{at}evidence", self.evidence)
        check_ids(f"{at}depends_on", self.depends_on)


class Claim(Strict, kw_only=True):
    id: str
    subject: str
    predicate: str
    value: str
    statement: str
    evidence: Citations
    valid_from: Time | None = None
    valid_to: Time | None = None
    kind: ClaimKind = "semantic"
    scope: str = ""
    task: str | None = None
    environment: str | None = None
    role: Role = "reported"
    modality: Modality = "actual"
    stability: Stability = "settled"
    visibility: Visibility = "private"
    producer: str = "external"
    supersedes: Ids = []
    depends_on: Ids = []
    motivates: Ids = []
    rejected_in_favor_of: Ids = []
    support_sets: Annotated[list[SupportSet], Meta(max_length=32)] = []
    preconditions: list[str] = []
    steps: list[str] = []
    expected_outcome: str | None = None
    reconciliation_reason: str | None = None
    embedding: Vector | None = None
    embedding_model: Model | None = None
    metadata: Json = {}
    data_subjects: Ids = []

    def check(self, at: str = "") -> None:
        for name in ("id", "subject", "predicate", "task", "environment", "producer"):
            check_id(at + name, getattr(self, name))
        check_id(f"{at}scope", self.scope or None)
        check_text(f"{at}value", self.value, Code.INVALID_ASSERTION)
        check_statement(f"{at}statement", self.statement, Code.INVALID_ASSERTION)
        if self.valid_from is not None and self.valid_to is not None and self.valid_to <= self.valid_from:
            raise Code.INVALID_ASSERTION.at(f"{at}valid_to", "must be later than valid_from")
        SupportSet(evidence=self.evidence, depends_on=self.depends_on).check(at)
        check_each(f"{at}support_sets", self.support_sets)
        for name in ("supersedes", "motivates", "rejected_in_favor_of", "data_subjects"):
            check_ids(at + name, getattr(self, name))


def _check_cited(at: str, evidence: list[Citation]) -> None:
    if not evidence:
        raise Code.EVIDENCE_REQUIRED.at(f"{at}evidence", "must cite at least one item of evidence")
    check_each(f"{at}evidence", evidence)


class Entity(Strict, kw_only=True):
    """A thing that claims are about. Its `id` is their subject, or their value."""

    id: str
    name: str
    evidence: Citations
    type: str = "concept"
    aliases: Ids = []
    distinct_from: Ids = []
    visibility: Visibility = "private"

    def check(self, at: str = "") -> None:
        for name in ("id", "name", "type"):
            check_id(at + name, getattr(self, name))
        check_ids(f"{at}aliases", self.aliases)
        check_ids(f"{at}distinct_from", self.distinct_from)
        _check_cited(at, self.evidence)


class Mention(Strict, kw_only=True):
    """Says that some evidence speaks of an entity."""

    id: str
    entity_id: str
    evidence: Citations
    visibility: Visibility = "private"

    def check(self, at: str = "") -> None:
        check_id(f"{at}id", self.id)
        check_id(f"{at}entity_id", self.entity_id)
        _check_cited(at, self.evidence)


@antfly.extended
class Observation(ForUser, kw_only=True):
    evidence: Annotated[list[Evidence], Meta(min_length=1, max_length=256)]
    assertions: list[Claim] = []
    entities: Annotated[list[Entity], Meta(max_length=256)] = []
    mentions: Annotated[list[Mention], Meta(max_length=256)] = []
    note: Annotated[
        bool, Meta(description="The claims only repeat this evidence, so forgetting or erasing one removes the other.")
    ] = False

    def check(self, at: str = "") -> None:
        refuse_unoffered(self, at, "origin", "context_evidence_ids")
        check_id(f"{at}user_id", self.user_id)
        check_each(f"{at}evidence", self.evidence)
        check_each(f"{at}assertions", self.assertions)
        check_each(f"{at}entities", self.entities)
        check_each(f"{at}mentions", self.mentions)


def note(evidence: Evidence, user_id: str | None = None, **fields: Any) -> Observation:
    """A text as evidence and as the claim that is that text. `fields` are the claim's."""
    text = fields.get("statement", evidence.text)
    claim: Json = {"id": evidence.id, "subject": "note", "predicate": "note", "value": text, "statement": text}
    claim |= {"visibility": evidence.visibility, "evidence": [Citation(evidence.id)], **fields}
    return Observation(evidence=[evidence], assertions=[Claim(**claim)], note=True, user_id=user_id)


class Remember(ForUser, kw_only=True):
    """The short form of an observation: one text, as evidence and as the claim that cites it."""

    text: Annotated[str, Meta(description="One self-contained statement.")]
    subject: Annotated[str, Meta(description="What it is about. Use the same name each time.")] = "note"
    predicate: Annotated[str, Meta(description="Which property of the subject it gives.")] = "note"
    value: Annotated[str, Meta(description="The property's value; by default the text.")] | None = None
    valid_from: Annotated[Time, Meta(description="When it became true.")] | None = None
    valid_to: Time | None = None
    kind: ClaimKind = "semantic"
    visibility: Visibility = "private"
    source_id: str | None = None
    author: str | None = None
    thread_id: str | None = None
    metadata: Json = {}
    data_subjects: Annotated[Ids, Meta(description="The people it is about, for erasure.")] = []
    scope: str = ""
    expires_at: Annotated[Time, Meta(description="When to forget it.")] | None = None
    replaces: Annotated[Ids, Meta(description="The ids of memories that this one ends.")] = []
    only_value: Annotated[bool, Meta(description="End every other value of this subject and predicate.")] = False
    similar: Annotated[int, Meta(ge=0, le=10, description="How many memories to show that it may outdate.")] = 0

    def check(self, at: str = "") -> None:
        check_statement("text", self.text)
        check_ids("replaces", self.replaces)
        if self.only_value and "note" in (self.subject, self.predicate):
            raise Code.INVALID_REQUEST.at("only_value", "needs a subject and a predicate, or it would end other notes")
        observation = self.as_observation("memory", "evidence")
        observation.evidence[0].check()
        observation.assertions[0].check()

    def as_observation(self, memory_id: str, evidence_id: str) -> Observation:
        def fields(kind: type[Strict]) -> Json:
            return {name: value for name, value in given_fields(self).items() if name in kind.__struct_fields__}

        return note(Evidence(id=evidence_id, **fields(Evidence)), self.user_id, id=memory_id, **fields(Claim))


class Replacement(ForUser, kw_only=True):
    id: Annotated[str, Meta(description="The memory that holds now.")]
    replaces: Annotated[Ids, Meta(description="The ids of the memories that it ends.")]
    reason: str = ""

    def check(self, at: str = "") -> None:
        check_reason(self.reason)
        if not self.replaces:
            raise Code.INVALID_REQUEST.at("replaces", "must name at least one memory")


class AddClaims(ForUser, kw_only=True):
    assertions: list[Claim]

    def check(self, at: str = "") -> None:
        check_each(f"{at}assertions", self.assertions)


class Import(ForUser, kw_only=True):
    skip_invalid: Annotated[bool, Meta(description="Store the valid lines even if others are not.")] = False


class Correction(ForUser, kw_only=True):
    id: str
    expected_revision: Annotated[Revision, Meta(description="The `revision` of the memory as last read.")]
    lifecycle: LifecycleName
    reason: str
    stability: Stability | None = None
    evidence: Citations = []
    ended_at: Annotated[Time, Meta(description="With superseded: when it stopped being true.")] | None = None
    started_at: Annotated[Time, Meta(description="It holds only from this time, later than its own start.")] | None = (
        None
    )

    def check(self, at: str = "") -> None:
        if self.started_at is not None and self.lifecycle == "retracted":
            raise Code.INVALID_REQUEST.at("started_at", "cannot go with retracted, as such a claim never held")
        if self.ended_at is not None and self.lifecycle != "superseded":
            raise Code.INVALID_REQUEST.at("ended_at", 'goes only with the lifecycle "superseded"')
        check_id("id", self.id)
        check_reason(self.reason, required=True)
        check_each("evidence", self.evidence)


class Settlement(ForUser, kw_only=True):
    id: Annotated[str, Meta(description="The disputed memory that is right.")]
    reason: str
    shown_revision: ShownRevision = None

    def check(self, at: str = "") -> None:
        check_id("id", self.id)
        check_reason(self.reason, required=True)


class Outcome(ForUser, kw_only=True):
    id: str
    task_id: str
    success: bool
    used_memory_ids: Ids
    detail: str = ""

    def check(self, at: str = "") -> None:
        check_id("id", self.id)
        check_id("task_id", self.task_id)
        check_ids("used_memory_ids", self.used_memory_ids)
        check_text("detail", self.detail, least=0)


class Provenance(Struct, kw_only=True):
    principal: str
    recorded_at: int
    evidence: list[Citation]
    forgotten: bool


class Disposition(Struct, kw_only=True):
    """What a correction or a `supersedes` said of a claim."""

    provenance: Provenance
    lifecycle: LifecycleName
    valid_to: int | None
    superseded_by: str | None
    superseded_valid_at: int | None
    recorded_to: int | None
    conflicts_with: list[str]
    reason: str | None


class Memory(Struct, kw_only=True):
    """A claim and what is believed of it. The dates in `assertion` are the effective ones."""

    assertion: Claim
    asserted_valid_to: int | None
    lifecycle: LifecycleName
    superseded_by: str | None
    superseded_valid_at: int | None
    conflicts_with: list[str]
    conflicts_total: int
    reason: str | None
    revision: int
    config_generation: int
    owner: str
    input_hash: str
    recorded_from: int
    recorded_at: int
    recorded_to: int | None
    explicit_disposition: Disposition | None
    stale: bool
    asserted_valid_from: int | None = None
    user_id: str | None = None


class Memories(Struct, kw_only=True):
    items: list[Memory]
    next_cursor: str | None
    complete: bool
    revision: int


class History(ReadOne, kw_only=True):
    limit: PageSize = 64
    cursor: str | None = None


@antfly.extended
class StoredEvidence(Struct, kw_only=True):
    evidence: Evidence
    owner: str
    recorded_at: int
    revision: int
    user_id: str | None = None
