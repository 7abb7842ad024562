"""Entities and their names."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from hitherto.wire.base import (
    ForUser,
    PageSize,
    Read,
    ReadOne,
    Revision,
    Time,
    Visibility,
    check_id,
    check_ids,
    check_reason,
)
from hitherto.wire.claims import Citation, Entity, Memory, StoredEvidence
from hitherto.wire.errors import Code
from hitherto.wire.spaces import Predicate

MAX_ALIASES = 256
Curation = Literal["merge", "unmerge", "distinct", "suppress", "unsuppress"]
Absorbed = Literal["reject", "release", "suppress"]
Aliases = Annotated[list[str], Meta(max_length=MAX_ALIASES, description="Other names for the same thing.")]
Shown = Annotated[Visibility, Meta(description="By default the team's, unless one of the names is private.")] | None


class PutEntity(ForUser, kw_only=True):
    id: str = ""
    name: str | None = None
    type: str | None = None
    aliases: Aliases | None = None
    visibility: Shown = None
    expected_revision: Revision | None = None

    def check(self, at: str = "") -> None:
        for name in ("id", "name", "type"):
            check_id(name, getattr(self, name))
        check_ids("aliases", self.aliases or ())


class AddAliases(ForUser, kw_only=True):
    subject: Annotated[str, Meta(description="The name to use from now on.")]
    aliases: Aliases
    visibility: Shown = None

    def check(self, at: str = "") -> None:
        check_id("subject", self.subject)
        check_ids("aliases", self.aliases)


class EntityChange(ForUser, kw_only=True):
    """What a correction does and a proposal proposes."""

    action: Curation
    source: str = field(name="from")
    to: str | None = None
    replace: Annotated[bool, Meta(description="Merge it even if it is merged into another.")] = False
    pin_distinct: Annotated[bool, Meta(description="With unmerge: also mark the two as distinct.")] = False
    absorbed: Annotated[Absorbed, Meta(description="With suppress: what becomes of names merged into it.")] = "reject"
    visibility: Shown = None
    expected_revision: Revision | None = None

    @property
    def named(self) -> dict[str, str]:
        """By their fields."""
        return {"from": self.source, **({"to": self.to} if self.to else {})}

    def check(self, at: str = "") -> None:
        check_id("from", self.source)
        check_id("to", self.to)
        if (self.to is None) == (needs := self.action in ("merge", "distinct")):
            raise Code.INVALID_CURATION.at("to", f"{'is needed for' if needs else 'cannot go with'} {self.action}")
        for name, given, action in (
            ("replace", self.replace, "merge"),
            ("pin_distinct", self.pin_distinct, "unmerge"),
            ("absorbed", self.absorbed != "reject", "suppress"),
        ):
            if given and self.action != action:
                raise Code.INVALID_CURATION.at(name, f"goes only with {action}")


class CorrectEntity(EntityChange, kw_only=True):
    reason: str = ""

    def check(self, at: str = "") -> None:
        super().check()
        check_reason(self.reason)


class ListEntities(Read, kw_only=True):
    limit: PageSize = 64
    cursor: str | None = None


class FindNames(Read, kw_only=True):
    query: Annotated[str, Meta(description="The start of a name or of its words, even misspelt.")]
    limit: Annotated[int, Meta(ge=1, le=64)] = 10

    def check(self, at: str = "") -> None:
        super().check()
        check_id("query", self.query)


class FoundName(Struct, kw_only=True):
    id: str  # of the entity
    name: str  # the one of its names that matched
    score: float


class FoundNames(Struct, kw_only=True):
    items: list[FoundName]
    complete: Annotated[bool, Meta(description="False if the space is too large for every name to be compared.")]


class StoredEntity(Struct, kw_only=True):
    entity: Entity
    declared: bool
    owner: str
    revision: int
    recorded_at: int


class Entities(Struct, kw_only=True):
    items: list[StoredEntity]
    next_cursor: str | None
    complete: bool


class Reference(Struct):
    kind: str
    id: str
    revision: int


class Resolution(Struct, kw_only=True):
    """The entity that a name means."""

    entity: Entity
    resource_ref: Reference
    canonical_id: str
    requested_id: str
    names: Annotated[list[str], Meta(description="All that mean it, the merged ones too.")]
    revision: int
    warnings: list[str]
    identity: str = "explicit"
    uncertainty: str = "Names are grouped as callers said. Another name may mean the same thing."


class AskView(ReadOne, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=32)] = 16
    valid_at: Annotated[Time, Meta(description="What was true at this time, rather than now.")] | None = None


class Dependency(Struct):
    resource: Reference
    evidence: list[Citation]


class View(Struct, kw_only=True):
    entity: Entity
    canonical_id: str
    description: str
    dependencies: list[Dependency]
    fingerprint: str
    revision: int
    config_generation: int
    complete: bool
    scanned: int


class AskCandidates(ReadOne, kw_only=True):
    kind: Literal["identity", "relationship"] = "identity"
    limit: Annotated[int, Meta(ge=1, le=64)] = 16
    cursor: str | None = None


class Candidate(Struct, kw_only=True):
    entity: StoredEntity
    view: View
    match_score: float
    description_score: float
    name_similarity: float
    view_similarity: float | None
    semantic_discovered: bool
    predicates: list[str]
    reasons: list[str]


class Candidates(Struct, kw_only=True):
    items: list[Candidate]
    next_cursor: str | None
    complete: bool
    revision: int
    seed: StoredEntity
    seed_view: View
    kind: str
    relationship_predicates: list[Predicate]
    config_generation: int
    omitted: int
    semantic_discovery: Literal["indexed", "not_indexed"]
    retrieval: str = "indexed_lexical"
    basis: str = "name_matches_description_tiebreaker_not_identity_or_calibrated_confidence"


class ListEpisodes(Read, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=64)] = 32
    cursor: str | None = None


class ReadEpisode(ListEpisodes, kw_only=True):
    id: Annotated[str, Meta(description="A thread_id.")] = ""
    include_memories: Annotated[bool, Meta(description="Give each turn the claims that cite it.")] = False


class Turn(Struct):
    evidence: StoredEvidence
    entities: list[str]
    memories: list[Memory] = []


class Episode(Struct, kw_only=True):
    thread_id: str
    turns: list[Turn]
    next_cursor: str | None
    complete: bool
    revision: int


class Episodes(Struct, kw_only=True):
    items: list[Episode]
    next_cursor: str | None
    complete: bool
    revision: int
