"""A model's proposals about how two claims relate."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hitherto.wire.base import ForUser, PageSize, Read, check_text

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
        check_text("reason", self.reason, least=0)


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
