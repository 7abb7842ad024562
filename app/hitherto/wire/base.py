"""The building blocks of requests."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal
from uuid import UUID

import msgspec
from msgspec import Meta

from hitherto.wire.errors import Code

if TYPE_CHECKING:
    Time = int
else:

    class Time(int):
        """Marks a field that also accepts ISO 8601 text, `now` and `today`."""


Revision = Annotated[int, Meta(ge=0, lt=2**62)]
ShownRevision = (
    Annotated[Revision, Meta(description="Refuse if this would do anything that a read at this revision did not show.")]
    | None
)
Duration = Annotated[int, Meta(ge=1, le=10**14)]
PageSize = Annotated[int, Meta(ge=1, le=256)]
Ids = Annotated[list[str], Meta(max_length=256)]
Visibility = Literal["private", "team"]
Json = dict[str, Any]

MAX_ID_BYTES = 256
MAX_TEXT_BYTES = 65_536
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_VISIBLE = re.compile(r"[^\s\u00ad\u200b-\u200f\u2060\ufeff]")


class Strict(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """A request, or part of one."""

    def __post_init__(self) -> None:
        """Decoding is one call into C. Entering Python for each object lets other threads run during a long one."""

    def check(self, at: str = "") -> None:
        """Refuse what the types cannot. `at` is this object's path, ending in a dot.

        This is apart from decoding so that stored objects never meet a rule that came after them.
        """


class ForUser(Strict, kw_only=True):
    """A request that can be made for one end user."""

    user_id: Annotated[str, Meta(description="The end user whose memory this is.")] | None = None


class AcrossUsers(ForUser, kw_only=True):
    """A read. It sees what belongs to no end user, and the memory of the one that it names."""

    all_users: Annotated[bool, Meta(description="Read the memory of every end user.")] = False


class Read(AcrossUsers, kw_only=True):
    as_of: Annotated[Revision, Meta(description="Read the memory as it was at this revision.")] | None = None
    known_at: Annotated[Time, Meta(description="Read the memory as it was at this time.")] | None = None

    def check(self, at: str = "") -> None:
        if self.as_of is not None and self.known_at is not None:
            raise Code.INVALID_REQUEST.error("as_of and known_at both choose a revision; give only one")


class ReadOne(Read, kw_only=True):
    id: str = ""


class Page(Strict, kw_only=True):
    limit: PageSize = 64
    cursor: str | None = None


class Named(Strict, kw_only=True):
    id: str = ""


class NamedForUser(ForUser, kw_only=True):
    id: str = ""


class Nothing(Strict):
    pass


def as_uuid(id: str) -> UUID | None:
    """None, which finds nothing, for an id that the server cannot have made."""
    try:
        return UUID(id)
    except ValueError:
        return None


def check_id(path: str, value: str | None) -> None:
    if value is None or (0 < len(value) <= MAX_ID_BYTES // 4 and value.isprintable()):
        return
    if not 0 < len(value.encode()) <= MAX_ID_BYTES or _CONTROL.search(value):
        raise Code.INVALID_ID.at(path, f"must be 1 to {MAX_ID_BYTES} bytes with no control character")


def check_ids(path: str, values: Sequence[str]) -> None:
    for index, value in enumerate(values):
        check_id(f"{path}[{index}]", value)


def check_text(path: str, value: str, code: Code = Code.INVALID_REQUEST, least: int = 1) -> None:
    if not least <= len(value.encode()) <= MAX_TEXT_BYTES:
        raise code.at(path, f"must be {least} to {MAX_TEXT_BYTES} bytes of text")


def check_statement(path: str, value: str, code: Code = Code.INVALID_REQUEST) -> None:
    check_text(path, value, code)
    if not _VISIBLE.search(value):
        raise code.at(path, "is blank; it must say something")


def check_reason(reason: str | None, *, required: bool = False) -> None:
    """One that is optional may be left out, but not be blank."""
    if reason or required:
        check_statement("reason", reason or "")


def check_each(path: str, parts: Sequence[Strict]) -> None:
    for index, part in enumerate(parts):
        part.check(f"{path}[{index}].")
