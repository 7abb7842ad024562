"""Proposals about how two claims relate."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hitherto.wire.base import ForUser, PageSize, Read, ReadOne, Revision, Strict, check_id, check_reason
from hitherto.wire.claims import Memory

VerdictName = Annotated[
    Literal["replaces", "replaced_by", "restates", "unrelated"], Meta(description="What memory_id is to other_id.")
]
Status = Literal["open", "settled"]


class ListProposals(Read, kw_only=True):
    status: Status | None = None
    limit: PageSize = 64
    cursor: str | None = None


class GiveVerdict(ForUser, kw_only=True):
    id: str = ""
    verdict: Annotated[VerdictName, Meta(description="By default the one proposed.")] | None = None
    reason: str = ""

    def check(self, at: str = "") -> None:
        check_reason(self.reason)


class Proposal(Struct, kw_only=True):
    id: str
    memory_id: str
    other_id: str
    verdict: VerdictName
    reason: str
    model: str
    status: Status
    settled_as: VerdictName | None
    recorded_at: int


class Proposals(Struct, kw_only=True):
    items: list[Proposal]
    next_cursor: str | None
    revision: int


class AskRivals(ReadOne, kw_only=True):
    mode: Literal["union_search", "lexical", "semantic"] = "union_search"
    limit: PageSize = 32
    max_bytes: Annotated[int, Meta(ge=1, le=2**22, description="Of the statements.")] = 262_144
    lexical_threshold: Annotated[float, Meta(ge=0, le=1)] = 0.1
    semantic_threshold: Annotated[float, Meta(ge=0, le=1)] = 0.8


class ClaimView(Struct):
    memory: Memory
    fingerprint: str
    config_generation: int


class Rival(Struct):
    view: ClaimView
    lexical_score: float
    semantic_similarity: float | None


class Rivals(Struct, kw_only=True):
    seed: ClaimView
    items: list[Rival]
    semantic_discovery: Literal["indexed", "not_indexed"]
    truncated: bool
    revision: int
    retrieval: str = "indexed"


class ClaimPin(Strict, kw_only=True):
    """A claim as supersession-candidates showed it."""

    id: str
    revision: Revision
    fingerprint: str


class ProposeSupersession(ForUser, kw_only=True):
    id: str
    incoming: ClaimPin
    previous: ClaimPin
    actor: str | None = None
    expected_revision: Revision | None = None

    def check(self, at: str = "") -> None:
        check_id("id", self.id)
        check_id("actor", self.actor)
