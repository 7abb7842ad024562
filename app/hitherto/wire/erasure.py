"""Forgetting, erasure, access requests and the ledger."""

from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta, Struct

from hitherto.wire.base import ForUser, PageSize, Strict, check_ids
from hitherto.wire.errors import Code
from hitherto.wire.receipts import Phase, Progress

Names = Annotated[list[str], Meta(max_length=1000)]
Fingerprint = Annotated[str, Meta(description="Of a preview. Refuse if that no longer shows what would go.")] | None
Level = Literal["erased", "scrubbed", "wal_cleared"]


class PreviewForget(ForUser, kw_only=True):
    assertion_ids: Names = []
    evidence_ids: Names = []

    def check(self, at: str = "") -> None:
        if not (self.assertion_ids or self.evidence_ids):
            raise Code.INVALID_REQUEST.error("nothing is selected; give assertion_ids or evidence_ids")


class Forget(PreviewForget, kw_only=True):
    source_ids: Names = []
    all: bool = False
    fingerprint: Fingerprint = None

    def check(self, at: str = "") -> None:
        check_ids("source_ids", self.source_ids)
        if not (self.source_ids or self.all):
            super().check()
        elif self.fingerprint is not None:
            raise Code.INVALID_REQUEST.at("fingerprint", "goes only with assertion_ids and evidence_ids")


class Selectors(Strict, kw_only=True):
    subjects: Annotated[Names, Meta(description="Claims with this subject or value, or another of its names.")] = []
    data_subjects: Annotated[Names, Meta(description="Items that name this in their data_subjects.")] = []
    source_ids: Names = []
    record_ids: Names = []
    user_ids: Annotated[Names, Meta(description="All the memory of these end users.")] = []
    mentions: Annotated[Names, Meta(description="Items with these whole words anywhere, in any letter case.")] = []
    spaces: Annotated[Names, Meta(description="By default every space of the key.")] | None = None

    def check(self, at: str = "") -> None:
        fields = Selectors.__struct_fields__[:-1]
        for field in Selectors.__struct_fields__:
            check_ids(field, getattr(self, field) or ())
        if not any(getattr(self, field) for field in fields):
            raise Code.INVALID_REQUEST.error(f"give at least one selector: {', '.join(fields)}")
        if not all(any(map(str.isalnum, mention)) for mention in self.mentions):
            raise Code.INVALID_REQUEST.at("mentions", "each must hold a letter or a digit")
        if self.spaces == []:
            raise Code.INVALID_REQUEST.at("spaces", "must name a space; leave it out to cover all")


class Erase(Selectors, kw_only=True):
    dry_run: Annotated[bool, Meta(description="Only count, and show a page of what would go.")] = False
    scrub: Annotated[bool, Meta(description="Clear the disk now, rather than at the next scheduled scrub.")] = True
    limit: Annotated[PageSize, Meta(description="The rows in a page of a dry run; 20 if omitted.")] | None = None
    cursor: str | None = None
    fingerprint: Fingerprint = None

    def check(self, at: str = "") -> None:
        super().check()
        for name in ("fingerprint",) if self.dry_run else ("limit", "cursor"):
            if getattr(self, name) is not None:
                raise Code.INVALID_REQUEST.at(name, f"{'cannot go' if self.dry_run else 'goes only'} with dry_run")


class AccessRequest(Selectors, kw_only=True):
    format: Annotated[Literal["jsonl", "text"], Meta(description="For a program, or for the person to read.")] = "jsonl"


class Counts(Struct, kw_only=True):
    claims: int = 0
    evidence: int = 0
    records: int = 0  # versions
    outcomes: int = 0
    corrections: int = 0
    proposals: int = 0
    names: int = 0  # entities, aliases, mentions and suppressions
    pin_reasons: int = 0
    staged_lines: int = 0
    spaces: int = 0


class Sample(Struct, kw_only=True):
    space: str
    kind: str
    id: str
    text: str
    about: Annotated[str, Meta(description="Its subject or end user, or that of what it goes with.")] = ""


class Group(Struct):
    about: str
    rows: int


class ForgetPreview(Struct, kw_only=True):
    items: list[Sample]
    fingerprint: str


class MentionsLeft(Struct, kw_only=True):
    """What an erasure would leave that names the person. Adding these `mentions` to it removes that too."""

    mentions: list[str]
    counts: Counts
    unread_spaces: Annotated[int, Meta(description="Spaces too large to count in, which may hold more.")]


class OtherName(Struct):
    space: str
    name: str
    relation: Annotated[str, Meta(description="grouped, unmerged, or spelt_alike in a space that does not fold.")]
    erased: bool


class Erasure(Struct, kw_only=True):
    id: str | None  # null for a dry run
    kind: str  # erasure, forget, expiry, space, tenant or replay
    phase: Phase
    level: Level | None
    verified: bool
    counts: Counts
    requested_by: str
    requested_at: int
    finished_at: int | None
    note: Annotated[str, Meta(description="What holds it up, or why it can go no further.")] | None = None
    progress: Progress | None = None
    dry_run: bool = False
    sample: list[Sample] = []
    mentions_left: MentionsLeft | None = None  # of a dry run
    names: Annotated[list[OtherName], Meta(description="In a dry run, the person's other names.")] = []
    # Of a dry run, whose `sample` is one page of its rows, in the order of `groups`.
    groups: Annotated[list[Group], Meta(description="Whom the rows are about; the first 1,000.")] = []
    groups_total: int = 0
    next_cursor: str | None = None
    fingerprint: str | None = None


class Erasures(Struct, kw_only=True):
    items: list[Erasure]
    next_cursor: str | None
    total: int = 0


class LedgerEntry(Strict, kw_only=True):
    tenant: UUID
    space_uid: UUID
    uid: UUID
    what: Literal["item", "reason", "tombstone", "term", "selector", "space", "tenant", "key"]
    key: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | None = None
    until: Annotated[int, Meta(ge=0, lt=2**62)] | None = None
    words: Annotated[int, Meta(ge=1, le=4096)] | None = None


class Replayed(Struct, kw_only=True):
    entries: int
    erasures: list[Erasure]
