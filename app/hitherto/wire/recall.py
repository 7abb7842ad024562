"""Asking for claims."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hitherto.wire import antfly
from hitherto.wire.base import Json, PageSize, Read, Strict, Time, check_id, check_ids
from hitherto.wire.claims import Citation, ClaimKind, LifecycleName, Memory, Modality, Role, Vector
from hitherto.wire.entities import Episode, View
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
MAX_HOPS = 4
MAX_RANKED = 2048  # how far the pages of one question reach
Hops = Annotated[
    Annotated[int, Meta(ge=2, le=MAX_HOPS)] | Literal["auto"],
    Meta(description='Follow up to this many links from what the query names; "auto" does so if the query needs it.'),
]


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
    except_thread_id: Annotated[str, Meta(description="Leave out what came of this conversation.")] | None = None
    cursor: str | None = None

    def check(self, at: str = "") -> None:
        super().check()
        for name in ("subject", "predicate", "environment", "task", "target_id", "except_thread_id"):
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
class Graph(Strict, kw_only=True):
    """Antfly's way to ask for links to be followed."""

    entity_seeds: Annotated[list[str], Meta(max_length=32, description="Start from these, not the query's.")] = []
    max_hops: Annotated[int, Meta(ge=1, le=MAX_HOPS)] = 2
    max_nodes: Annotated[int, Meta(ge=2, le=512)] = 256
    max_edges: Annotated[int, Meta(ge=1, le=4096)] = 1024
    include_episodes: bool = True


class Recall(Filters, kw_only=True):
    query: Annotated[str, Meta(description="A question or keywords. Empty matches every claim.")] = ""
    limit: PageSize = 20
    token_budget: TokenBudget | None = None
    embedding: Vector | None = None
    embedding_model: Model | None = None
    min_score: float | None = None
    utility_weight: Annotated[float, Meta(ge=0, le=1)] = 0
    interpret_dates: bool = True
    rerank: Annotated[bool, Meta(description="Have a slower model look at the best matches again.")] = False
    debug: bool = False
    count: Annotated[bool, Meta(description="Also give the `total` of all pages.")] = False
    hops: Hops | None = None
    graph: Graph | None = None

    @property
    def seeds(self) -> list[str]:
        """Where a walk starts, if not at the names in the query."""
        if not self.graph:
            return []
        return self.graph.entity_seeds or ([self.subject] if self.subject and not self.query.strip() else [])

    def check(self, at: str = "") -> None:
        super().check()
        check_query(self.query)
        check_ids("graph.entity_seeds", self.seeds)
        if self.rerank and not self.query.strip():
            raise Code.INVALID_REQUEST.at("rerank", "needs a query")
        if self.hops and self.graph:
            raise Code.INVALID_REQUEST.at("hops", "cannot go with graph, which has max_hops")
        if isinstance(self.hops, int) and not self.query.strip():
            raise Code.INVALID_REQUEST.at("hops", "needs a query that names where to start")


class Recalled(Struct, kw_only=True):
    memory: Memory
    score: float
    historical: bool
    citations: list[Citation]
    citations_total: int
    likely_outdated_by: str | None = None
    excerpt: str | None = None  # what `context` shows of a statement that is too long for the budget
    shared_by: str | None = None  # its owner, if that is not the reader
    debug: dict[str, float] | None = None


class Period(Struct):
    """How a date in the query was read."""

    text: str
    valid_from: int
    valid_to: int


class Reranked(Struct):
    """What `rerank` cost."""

    model: str
    items: int
    milliseconds: int


class Path(Struct):
    """Claims that lead from an entity that the query names to the one that answers it."""

    memory_ids: list[str]
    score: float
    disputed: bool


@antfly.extended
class Walked(Struct, kw_only=True):
    nodes: int
    edges: int
    iterations: int  # hops
    complete: bool
    omitted: int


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
    retrieval: Literal["lexical", "lexical_vector", "graph"] = "lexical"
    interpreted_date: Period | None = None
    reranked: Reranked | None = None
    unembedded: int = 0
    warnings: list[str] = []
    paths: list[Path] = []
    entities: list[View] = []
    episodes: list[Episode] = []
    graph: Walked | None = None
    total: Annotated[int, Meta(description=f"With `count`. A question has at most {MAX_RANKED}.")] | None = None
