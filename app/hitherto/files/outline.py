"""The entries of a MEMORY.md file as they are found, each with the headings and the lead-in that it stands under."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from hitherto.files import cues
from hitherto.files.dates import DateReader
from hitherto.files.markdown_text import tidy
from hitherto.files.unsettled import settled
from hitherto.wire.files import MAX_PARTS, Entry
from hitherto.wire.times import format_time, parse_time

EMPTY_SECTION, UNFILLED = "a heading with no fact under it", "a placeholder"
MAX_CONTEXT = 400  # characters of a heading or lead-in, which every entry under it repeats


@dataclass
class Document:
    entries: list[Entry] = field(default_factory=list)
    problems: list[tuple[int, str]] = field(default_factory=list)  # what keeps a line from being imported
    left_out: list[tuple[int, str]] = field(default_factory=list)  # what is no fact, and why
    withdrawn: list[str] = field(default_factory=list)  # the texts that are open tasks or struck through
    introduction: str = ""  # all that comes before the first section or entry, as it was written

    def only_in_file(self) -> list[tuple[int, str]]:
        """What someone wrote below the introduction that is no entry, and so would not survive an export."""
        introduced = self.introduction.count("\n") + bool(self.introduction)
        return [
            (line, what)
            for line, what in self.left_out
            if line > introduced and not what.startswith((EMPTY_SECTION, UNFILLED))
        ]


@dataclass
class Section:
    """A heading, and what the entries under it inherit."""

    level: int = 0
    date: str | None = None
    name: str = ""
    is_title: bool = False
    line: int = 0
    entries_before: int = 0


class Outline:
    """Lines count from 0 here, and from 1 in the document."""

    def __init__(self, dates: DateReader) -> None:
        self.dates = dates
        self.document = Document()
        self.sections = [Section()]
        self.lead = ""  # the line that leads into what is being read
        self.parts: list[str] = []  # for the next entry
        self.prose = ""  # the last text of this section, with the code below it
        self.begins: int | None = None  # where the introduction ends
        self._last: list[str] = []  # the pieces of this section's last entry
        self._pieces: list[list[str]] = []

    @property
    def in_introduction(self) -> bool:
        return self.begins is None

    @property
    def has_topic(self) -> bool:
        return any(section.name for section in self.sections)

    def begin(self, line: int) -> None:
        self.begins = line if self.begins is None else min(line, self.begins)

    def leave_sections(self, level: int) -> None:
        while self.sections[-1].level >= level:
            left = self.sections.pop()
            if left.entries_before == len(self.document.entries) and not left.is_title:
                self.leave_out(left.line, EMPTY_SECTION, left.name)
        self._last, self.prose = [], ""

    def leave_out(self, line: int, why: str, text: str) -> None:
        if any(map(str.isalnum, text)):
            shown = " ".join(text[:400].split())
            self.document.left_out.append((line + 1, f"{why}: {shown[:120]}{'…' * (len(shown) > 120)}"))

    def settled(self, line: int, lines: Sequence[str]) -> list[str]:
        kept, removed = settled(lines)
        for offset, why, text, without_remark in removed:
            self.leave_out(line + offset, why, text)
            self.document.withdrawn.append(cues.split_label(cues.split_date((without_remark or text).strip())[1])[1])
        return kept

    def iso(self, date: str | None) -> str | None:
        try:
            return date if date is None or parse_time(date) is not None else None
        except ValueError:
            time = self.dates.read(date or "")
            return None if time is None else format_time(time)

    def add(
        self,
        line: int,
        text: str,
        date: str | None = None,
        topic: str | None = None,
        replaces: Iterable[str] = (),
        *,
        parts: Iterable[str] = (),
    ) -> None:
        """A missing date or topic is the section's."""
        date = date or self.sections[-1].date
        if (date or "").upper().strip("[]<> ") == "YYYY-MM-DD":
            return self.leave_out(line, UNFILLED, text)
        self.begin(line)
        try:
            date = self.iso(date)
        except ValueError as invalid:
            return self.document.problems.append((line + 1, f"the date {date}: {invalid}"))
        if not (text := tidy(text)):
            return self.document.problems.append((line + 1, "the entry has no Fact"))
        topic, fact = self._in_context(text, topic, whole=bool(date and topic))
        parts = [*self.parts, *(parts or [text] * (fact != text))]
        self.document.entries.append(
            Entry(date=date, topic=topic, fact=fact, replaces=[*replaces], line=line + 1, parts=parts[:MAX_PARTS])
        )
        self.parts, self._last, self.prose = [], [fact], parts[-1] if parts else text
        self._pieces.append(self._last)

    def _in_context(self, text: str, topic: str | None, *, whole: bool) -> tuple[str | None, str]:
        """The topic is shown with a fact. What else it stands under goes into the fact, so that it can stand alone.

        A `whole` entry, such as an export writes, takes nothing from the file's title.
        """
        names = [one.name for one in self.sections if one.name and not (whole and one.is_title)]
        if not topic and names:
            topic = names[-1].rstrip(":： ") or None
            names = names if len(names) > 1 or cues.qualifies(names[0]) else []
        for context in filter(None, [self.lead, " › ".join(name.rstrip(":： ") for name in names)]):
            gap = "\n" if re.match(r"[-+*>] |\d+[.)] |```|~~~", text) else " "
            text = f"{context}{'' if context.endswith(tuple(':：.!?。…')) else ':'}{gap}{text}"
        return topic, text

    def extend(self, text: str, parts: Sequence[str]) -> bool:
        """Add to the last entry of this section, if there is one."""
        if self._last:
            self._last.append(text)
            known = self.document.entries[-1].parts
            known += parts[: MAX_PARTS - len(known)]
        return bool(self._last)

    def finish(self, written: Sequence[str]) -> Document:
        self.leave_sections(1)
        for entry, pieces in zip(self.document.entries, self._pieces, strict=True):
            entry.fact = tidy("\n\n".join(pieces))
        self.document.introduction = "\n".join(written[: self.begins]).rstrip()
        self.document.left_out.sort()
        return self.document
