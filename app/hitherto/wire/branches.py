"""Branches, checkpoints and purges."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from hitherto.wire import antfly
from hitherto.wire.base import (
    AcrossUsers,
    Duration,
    PageSize,
    Revision,
    ShownRevision,
    Strict,
    Visibility,
    check_id,
    check_statement,
)
from hitherto.wire.errors import Code

Strategy = Literal["fail_on_conflict", "reconcile", "branch_wins"]


class Guarded(Strict, kw_only=True):
    expected_revision: Annotated[Revision, Meta(description="Refuse unless the space is at this revision.")] | None = (
        None
    )


class Fork(Guarded, kw_only=True):
    id: str
    parent: Annotated[str, Meta(description="The branch to fork; by default the selected one.")] = field(
        default="", name="from"
    )
    checkpoint: str | None = None
    revision: Revision | None = None
    ttl_ms: Annotated[Duration, Meta(description="Discard the branch after this long.")] | None = None
    visibility: Visibility = "private"

    def check(self, at: str = "") -> None:
        check_id("id", self.id)
        check_statement("id", self.id, Code.INVALID_ID)
        if self.id != self.id.strip():
            raise Code.INVALID_ID.at("id", "must not begin or end with a space")
        if self.id.lower() == "main":
            raise Code.INVALID_ID.at("id", "main is the branch that every space starts with; choose another name")
        if self.id in (".", ".."):
            raise Code.INVALID_ID.at("id", "would be read as a step in a URL's path; choose another name")
        check_id("checkpoint", self.checkpoint)
        if self.checkpoint is not None and self.revision is not None:
            raise Code.INVALID_REQUEST.error("checkpoint and revision both choose where to fork; give only one")


class NamedWrite(Guarded, kw_only=True):
    id: str = ""

    def check(self, at: str = "") -> None:
        check_id("id", self.id)


class Close(NamedWrite, kw_only=True):
    shown_revision: ShownRevision = None


class Merge(Close, kw_only=True):
    strategy: Strategy = "fail_on_conflict"


class Revert(Guarded, kw_only=True):
    checkpoint: str | None = None
    revision: Revision | None = None

    def check(self, at: str = "") -> None:
        check_id("checkpoint", self.checkpoint)
        if (self.checkpoint is None) == (self.revision is None):
            raise Code.INVALID_REQUEST.at("checkpoint", "give it or a revision, and not both")


class Purge(Strict, kw_only=True):
    before_revision: Revision
    budget: Annotated[int, Meta(ge=1, lt=2**62, description="The most versions to reclaim.")] | None = None


@antfly.extended
class Lineage(Struct, kw_only=True):
    id: str
    root: bool
    revision: int
    owner: str
    visibility: Visibility
    created_at: int
    expires_at: int | None
    parent: str | None
    inherited_revision: int | None
    depth: int


class Branches(Struct, kw_only=True):
    items: list[Lineage]
    next_cursor: str | None
    total: int = 0


class Checkpoint(Struct, kw_only=True):
    id: str
    branch: str
    revision: int
    owner: str
    created_at: int


class Checkpoints(Struct, kw_only=True):
    items: list[Checkpoint]
    next_cursor: str | None


class AskDiff(AcrossUsers, kw_only=True):
    id: str = ""
    limit: PageSize = 256
    cursor: str | None = None


class Difference(Struct, kw_only=True):
    id: str
    kind: str  # assertion or record
    text: str
    lifecycle: str | None = None  # of a claim on the branch
    previous_lifecycle: str | None = None


class Side(Struct, kw_only=True):
    """A claim or a record in a conflict, with the dates that it was stored with."""

    id: str
    text: str
    value: str | None
    valid_from: int | None
    valid_to: int | None


class Conflict(Struct, kw_only=True):
    id: str  # the branch's side
    kind: str  # slot, record, id, correction or reverted
    subject: str | None = None
    predicate: str | None = None
    parent_ids: list[str]
    on_branch: Side | None = None
    on_parent: list[Side] = []


class Diff(Struct, kw_only=True):
    added: list[Difference]
    changed: list[Difference]
    removed: list[Difference]
    conflicts: list[Conflict]
    next_cursor: str | None
    complete: bool
    revision: int
    children: Annotated[list[str], Meta(description="Open forks of it, which cannot be merged once it closes.")] = []
