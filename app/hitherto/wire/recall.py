"""Asking for claims."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hitherto.wire import antfly
from hitherto.wire.antfly import refuse_unoffered
from hitherto.wire.base import Json, PageSize, Read, Time, check_id
from hitherto.wire.claims import Citation, ClaimKind, LifecycleName, Memory, Modality, Role, Vector
from hitherto.wire.errors import Code
from hitherto.wire.spaces import Model

Relationship = Literal["depends_on", "supersedes", "motivates", "rejected_in_favor_of"]
Where = Annotated[
    Json, Meta(description='Match metadata: {"lang": "en"}, or $eq $ne $gt $gte $lt $lte $in $nin $exists $and $or.')
]

DEFAULT_BUDGET = 2048
TokenBudget = Annotated[
    int,
    Meta(ge=1, description=f"The most tokens of `context`, which also bounds the items. {DEFAULT_BUDGET} if omitted."),
]

MAX_QUERY_BYTES = 16_384


class Filters(Read, kw_only=True):
    subject: str | None = None
    predicate: str | None = None
    value: str | None = None
    kind: ClaimKind | None = None
    scope: str | None = None
    environment: str | None = None
    task: str | None = None
    modality: Modality | None = None
    role: Role | None = None
    lifecycle: LifecycleName | None = None
    relationship: Relationship | None = None
    target_id: str | None = None
    missing_relationship: Relationship | None = None
    where: Where | None = None
    valid_at: Annotated[Time, Meta(description="What was true at this time, rather than now.")] | None = None
    include_history: Annotated[bool, Meta(description="Also ended, future and retracted claims.")] = False
    include_provisional: bool = True
    cursor: str | None = None

    def check(self, at: str = "") -> None:
        super().check()
        for name in ("subject", "predicate", "environment", "task", "target_id"):
            check_id(name, getattr(self, name))


@antfly.extended
class ListClaims(Filters, kw_only=True):
    limit: PageSize = 64

    def check(self, at: str = "") -> None:
        super().check()
        if getattr(self, "query"):  # noqa: B009
            raise Code.INVALID_REQUEST.at("query", "list does not search; use recall")


def check_query(query: str) -> None:
    if len(query.encode()) > MAX_QUERY_BYTES:
        raise Code.INPUT_TOO_LARGE.at("query", f"is longer than {MAX_QUERY_BYTES} bytes; shorten it")


@antfly.extended
class Recall(Filters, kw_only=True):
    query: Annotated[str, Meta(description="A question or keywords. Empty matches every claim.")] = ""
    limit: PageSize = 20
    token_budget: TokenBudget | None = None
    embedding: Vector | None = None
    embedding_model: Model | None = None
    min_score: float | None = None
    utility_weight: Annotated[float, Meta(ge=0, le=1)] = 0
    interpret_dates: bool = True
    debug: bool = False

    def check(self, at: str = "") -> None:
        super().check()
        refuse_unoffered(self, at, "graph")
        check_query(self.query)


class Recalled(Struct, kw_only=True):
    memory: Memory
    score: float
    historical: bool
    citations: list[Citation]
    citations_total: int
    likely_outdated_by: str | None = None
    debug: dict[str, float] | None = None


class Period(Struct):
    """How a date in the query was read."""

    text: str
    valid_from: int
    valid_to: int


@antfly.extended
class Recollection(Struct, kw_only=True):
    items: list[Recalled]
    context: str
    next_cursor: str | None
    complete: bool
    truncated: bool
    scanned: int
    omitted: int
    token_upper_bound: int
    revision: int
    config_generation: int
    retrieval: Literal["lexical", "lexical_vector"] = "lexical"
    interpreted_date: Period | None = None
    unembedded: int = 0
    warnings: list[str] = []
