"""What is learnt from use."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hitherto.wire import antfly
from hitherto.wire.base import Duration, ForUser, Ids, PageSize, Read, check_id, check_ids, check_reason
from hitherto.wire.claims import ClaimKind
from hitherto.wire.recall import Where


class Pin(ForUser, kw_only=True):
    id: str
    pinned: bool = True
    reason: str | None = None

    def check(self, at: str = "") -> None:
        check_reason(self.reason)


class Access(ForUser, kw_only=True):
    memory_ids: Ids

    def check(self, at: str = "") -> None:
        check_ids("memory_ids", self.memory_ids)


@antfly.extended
class Utility(Struct):
    successes: int
    failures: int
    score: float


class MemoryUsage(Struct, kw_only=True):
    recalls: int
    last_recalled_at: int | None
    last_verified_at: int | None
    utility: Utility
    pinned: bool
    pin_reason: str | None


class ListOutcomes(Read, kw_only=True):
    memory_id: str | None = None
    task_id: str | None = None
    limit: PageSize = 64
    cursor: str | None = None

    def check(self, at: str = "") -> None:
        super().check()
        check_id("task_id", self.task_id)


class StoredOutcome(Struct, kw_only=True):
    id: str
    task_id: str
    success: bool
    used_memory_ids: list[str]
    detail: str = ""
    user_id: str | None = None
    owner: str
    recorded_at: int


class Outcomes(Struct, kw_only=True):
    items: list[StoredOutcome]
    next_cursor: str | None
    complete: bool
    revision: int


class AskBrief(Read, kw_only=True):
    subject: str | None = None
    kind: ClaimKind | None = None
    where: Where | None = None
    scope: str | None = None
    task: str | None = None
    environment: str | None = None
    include_provisional: bool = False
    limit: PageSize = 16
    token_budget: Annotated[int, Meta(ge=1)] | None = None


class BriefItem(Struct, kw_only=True):
    id: str
    statement: str
    kind: str
    subject: str
    predicate: str
    scope: str
    stability: str
    valid_from: int | None
    pinned: bool
    score: float
    utility: Utility
    likely_outdated_by: str | None = None


class SubjectCount(Struct):
    subject: str
    memories: int


class Brief(Struct, kw_only=True):
    items: list[BriefItem]
    context: str
    subjects: list[SubjectCount]
    guidance: str
    scanned: int
    omitted: int
    complete: bool
    token_upper_bound: int
    revision: int
    config_generation: int


class Consolidate(Read, kw_only=True):
    limit: PageSize = 32
    stale_after_ms: Duration = 90 * 86_400_000
    cursor: str | None = None


FindingKind = Literal[
    "duplicate", "dispute", "unordered", "unverified", "stale", "harmful", "dangling_link", "promote", "spelling"
]


class Finding(Struct, kw_only=True):
    kind: FindingKind
    reason: str
    suggested_action: str
    memory_ids: list[str]
    target_id: str | None = None
    entity_id: str | None = None


class Count(Struct):
    name: str
    memories: int


class Statistics(Struct, kw_only=True):
    memories: int
    pinned: int
    entities: int
    by_kind: list[Count]
    by_lifecycle: list[Count]
    by_stability: list[Count]
    by_producer: list[Count]


class Consolidation(Struct, kw_only=True):
    findings: list[Finding]
    stats: Statistics
    scanned: int
    omitted: int
    complete: bool
    next_cursor: str | None
    revision: int
    config_generation: int
