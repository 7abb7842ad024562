"""What every write answers with."""

from typing import Literal

from msgspec import Struct

from hitherto.wire import antfly
from hitherto.wire.base import Json, Page

Phase = Literal["pending", "running", "succeeded", "failed", "cancelled"]
UNFINISHED = ("pending", "running")


class ScreeningCounts(Struct, kw_only=True):
    policy_version: int = 1
    redactions: int = 0
    known_tokens: int = 0
    private_keys: int = 0
    credential_assignments: int = 0
    credential_urls: int = 0
    sensitive_fields: int = 0
    custom: int = 0


class Progress(Struct):
    done: int
    total: int


class JobCause(Struct, kw_only=True):
    """What a job was working on when it failed."""

    kind: str  # branch, evidence or assertion
    id: str
    source_id: str | None = None


@antfly.extended
class Receipt(Struct, kw_only=True):
    id: str
    request_hash: str
    action: str
    owner: str
    branch: str
    revision: int
    config_generation: int
    created_at: int
    phase: Phase = "succeeded"
    evidence_accepted: bool = True
    assertions_ready: bool = True
    attempts: int = 0
    error_code: str | None = None
    error_message: str | None = None
    next_retry_at: int | None = None
    intake_screening: ScreeningCounts
    warnings: list[str]
    result: Json | None
    progress: Progress | None = None
    proposal_id: str | None = None
    cause: JobCause | None = None


class ListOperations(Page, kw_only=True):
    phase: Phase | None = None


class Receipts(Struct, kw_only=True):
    items: list[Receipt]
    next_cursor: str | None
    total: int | None = None  # of a phase other than succeeded, which is that of nearly every write


class Failure(Struct, kw_only=True):
    """The body of every error."""

    code: str
    error: str
    retryable: bool
    field: str | None = None
