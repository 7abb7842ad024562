"""The feed of a space's changes."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hitherto.wire.base import PageSize, Read, Time
from hitherto.wire.claims import LifecycleName
from hitherto.wire.errors import Code

ChangeKind = Literal[
    "evidence_observed",
    "assertion_changed",
    "assertion_superseded",
    "assertion_retracted",
    "assertion_disputed",
    "configuration_changed",
    "context_invalidated",
    "lineage_changed",
    "record_changed",
    "record_deleted",
]


class ListChanges(Read, kw_only=True):
    cursor: str | None = None
    start: Annotated[Literal["latest", "beginning"], Meta(description="By default latest.")] | None = None
    since: Annotated[Time, Meta(description="Begin at this time. A cursor goes on from where it is.")] | None = None
    expand: Annotated[bool, Meta(description="Say what happened to each claim, with its statement.")] = False
    limit: PageSize = 64

    def check(self, at: str = "") -> None:
        super().check(at)
        if self.since is not None and self.start:
            raise Code.INVALID_REQUEST.error("since and start both say where to begin; give only one")


class ChangeTarget(Struct):
    kind: str
    id: str
    revision: int


Happened = Literal["added", "ended", "disputed", "corrected", "restored", "changed"]


class Stated(Struct):
    id: str
    statement: str


class Change(Struct, kw_only=True, omit_defaults=True):
    id: str
    branch: str
    kind: ChangeKind
    target: ChangeTarget | None
    revision: int
    recorded_at: int
    # With `expand`, of a claim as that revision left it:
    happened: Happened | None = None
    statement: str | None = None
    lifecycle: LifecycleName | None = None
    valid_from: int | None = None
    valid_to: int | None = None
    replaced: list[Stated] | None = None
    replaced_by: Stated | None = None
    reason: str | None = None
    user_id: str | None = None


class Changes(Struct, kw_only=True):
    items: list[Change]
    next_cursor: str
    caught_up: bool
    revision: int
    retained_from: int
    retained_after: int
