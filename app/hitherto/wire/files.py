"""A space as files."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hitherto.wire.base import AcrossUsers, ForUser, Read, Strict, Visibility, check_each, check_id, check_text
from hitherto.wire.erasure import Counts
from hitherto.wire.errors import Code
from hitherto.wire.times import parse_time

ENTRY_PREDICATE = "memory_entry"
MAX_ENTRIES = 50_000
MAX_PARTS = 256


class Entry(Strict, kw_only=True):
    """One fact of a MEMORY.md file."""

    date: Annotated[str, Meta(description="When it was recorded, in ISO 8601; by default today.")] | None = None
    topic: Annotated[str, Meta(max_length=1024, description="By default the fact's first words.")] | None = None
    fact: str
    replaces: Annotated[list[Annotated[str, Meta(max_length=2048)]], Meta(max_length=64)] = []
    line: Annotated[int, Meta(ge=0, lt=2**31)] = 0
    parts: Annotated[
        list[str],
        Meta(
            max_length=MAX_PARTS,
            description="Its texts without their headings, labels or numbers. It replaces the file's claims of these.",
        ),
    ] = []

    def check(self, at: str = "") -> None:
        check_text(f"{at}fact", self.fact.strip())
        try:
            parse_time(self.date or 0)
        except ValueError as invalid:
            raise Code.INVALID_REQUEST.at(f"{at}date", str(invalid)) from None


class ImportEntries(ForUser, kw_only=True):
    entries: Annotated[list[Entry], Meta(max_length=MAX_ENTRIES)]
    source: Annotated[str, Meta(description="The file's path in its repository, or its name.")] = "MEMORY.md"
    origins: Annotated[
        list[Annotated[str, Meta(pattern="^[0-9A-Za-z_-]{1,64}$")]],
        Meta(max_length=16, description="Marks of where the file is kept. Files that share none are not the same."),
    ] = []
    withdrawn: Annotated[
        list[str],
        Meta(
            max_length=MAX_ENTRIES, description="Texts that the file marks as not so. Its claims of them are retired."
        ),
    ] = []
    prune: Annotated[bool, Meta(description="Retire the entries that have left the file.")] = False
    force: Annotated[bool, Meta(description="Prune even if the file has no entries.")] = False
    visibility: Visibility = "private"

    def check(self, at: str = "") -> None:
        check_id("source", self.source)
        check_each("entries", self.entries)


class CompareEntries(AcrossUsers, kw_only=True):
    entries: Annotated[list[Entry], Meta(max_length=MAX_ENTRIES)]


class Unknown(Struct):
    lines: list[int]


class Export(Read, kw_only=True):
    format: Literal["archive", "csv", "jsonl"] = "archive"


class Restored(Struct, kw_only=True):
    space: str
    revision: int
    items: int
    held_back: Annotated[Counts, Meta(description="What the archive holds that has been erased since.")]
    warnings: list[str]
