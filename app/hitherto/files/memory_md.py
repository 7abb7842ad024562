"""Reading MEMORY.md in the layouts that people use, and writing it in ours."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from hitherto.files.dates import DateReader
from hitherto.files.markdown_text import (
    FRONT_MATTER,
    blank_comments,
    escape,
    escape_inline,
    tidy,
    unescape,
    unescape_inline,
)
from hitherto.wire.files import Entry
from hitherto.wire.times import MONTHS, format_time, parse_time

TITLE = "# Memory"
MAX_FILE_BYTES = 16 * 2**20

_MONTH = rf"(?:{'|'.join(MONTHS)})[.,]?"
_DATE = (
    r"-?\d{4}[-/.]\d\d?[-/.]\d\d?(?:T[\d:.]+(?:Z|[+-]\d\d:\d\d))?|\d{4}-\d\d(?![\d-])|\d\d?[-/.]\d\d?[-/.]\d{4}|YYYY-MM-DD"
    rf"|\d\d?(?:st|nd|rd|th)? {_MONTH} \d{{4}}|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}"
)
_OURS = re.compile(rf"({_DATE}|\d{{4}}) — (.+)")
_LEADING_DATE = re.compile(
    rf"[*_\[(`]*({_DATE})(?!\w)(?: \d\d:\d\d(?::\d\d)?\b)?[*_\])`]*\s*(?:[:|—–：-]+[*_]*\s*)?(.*)", re.I | re.S
)
_TRAILING_DATE = re.compile(
    rf"(?:[(\[](?:as of|added|updated|recorded)?:? ?({_DATE})[)\]]|[—–:-] ({_DATE}))[*_.]*$", re.I
)
_FIELD = re.compile(
    r"\s*(?:[-+*]\s+)?[*_]*(date|topic|fact|replaces|supersedes)[*_]*\s*[:：][*_]*(?:\s+|$|(?=\w))(.*)", re.I
)
_LABEL = re.compile(r"(?:\*\*|__)([^*\n]{1,80}?)(?::(?:\*\*|__)|(?:\*\*|__)\s*[:—–-])\s*(.+)", re.S)
_LINK = re.compile(r"\[([^]\n]+)]\([^)\n]*\)\s*(?:[:—–-]+\s*(.+))?", re.S)
_BULLET = re.compile(r"\s*(?:[-+*]|\d+[.)])\s*(?:\[[ xX]]\s+)?")
_NO_FACT = re.compile(
    r"[\W_]*|\[[^]]*]|<[^>]*>|\{.*}|[*_(]*(?:tbd|todo|n/a|none|empty|(?:none|nothing|no \w+)[\w ]* yet)[.*_)]*"
    r"|[*_]*last (?:updated|modified|reviewed)\b.*|_\(?[^_]+_|\([^)]*\)",
    re.I,
)
_COLUMNS = {
    "date": "date when recorded added",
    "topic": "topic key subject name title",
    "replaces": "replaces supersedes",
}
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference"])


@dataclass
class Document:
    entries: list[Entry] = field(default_factory=list)
    problems: list[tuple[int, str]] = field(default_factory=list)  # what keeps a line from being imported
    introduction: str = ""  # all that comes before the first section or entry, as it was written


@dataclass
class _Section:
    """A heading, and what the entries under it inherit."""

    level: int = 0
    date: str | None = None
    topic: str | None = None


def first_words(fact: str) -> str:
    """A topic for a fact that has none."""
    return " ".join(re.split(r"[.!?:;,]\s|[。，\n]", fact.strip())[0].split()[:5])[:48].strip(" .") or "Note"


def split_date(text: str) -> tuple[str | None, str]:
    """The date at either end of a heading or bullet, as written, and the rest."""
    if found := _OURS.fullmatch(text) or _LEADING_DATE.fullmatch(text):
        return found[1], found[2].strip()
    if found := _TRAILING_DATE.search(text, max(len(text) - 60, 0)):
        return found[1] or found[2], text[: found.start()].strip()
    return None, text


def parse(text: str, date_format: str | None = None) -> Document:
    return _Reader(text, date_format).read()


class _Reader:
    def __init__(self, text: str, date_format: str | None) -> None:
        self.written = text.removeprefix("\ufeff").split("\n")
        front = FRONT_MATTER.match("\n".join(self.written))
        skipped = front[0].count("\n") if front and not re.search(r"(?im)^fact:", front[0]) else 0
        self.lines = blank_comments([""] * skipped + self.written[skipped:])
        self.dates = DateReader(lambda: re.findall(r"\d\d?[-/.]\d\d?[-/.]\d{4}", text), date_format)
        self.document = Document()
        self.sections = [_Section()]
        self.begins: int | None = None

    def read(self) -> Document:
        blocks = SyntaxTreeNode(_MARKDOWN.parse("\n".join(self.lines))).children
        has_sections = any(block.type == "heading" for block in blocks[1:])
        index = 0
        while index < len(blocks):
            block, index = blocks[index], index + 1
            if block.type == "heading":
                index = self._heading(blocks, index - 1)
            elif any(self._is_field(line, "fact", "date", "topic") for line in self._text(block)) and self._has_fact(
                blocks, index - 1
            ):
                index = self._fields(blocks, index - 1)
            elif block.type.endswith("_list"):
                self._list(block)
            elif block.type == "table":
                self._table(block)
            elif block.type == "paragraph":
                self._paragraph(
                    block, introduces=len(self.sections) == 1 and (has_sections or self._goes_on(blocks, index))
                )
            elif block.type != "hr" and len(self.sections) > 1:
                self._attach(block)
        self.document.introduction = "\n".join(self.written[: self.begins]).strip()
        return self.document

    @staticmethod
    def _span(block: SyntaxTreeNode) -> tuple[int, int]:
        return block.map or (0, 0)

    def _text(self, block: SyntaxTreeNode) -> list[str]:
        return self.lines[slice(*self._span(block))]

    @staticmethod
    def _is_field(line: str, *names: str) -> bool:
        return bool((found := _FIELD.match(line)) and found[1].lower() in names)

    def _has_fact(self, blocks: Sequence[SyntaxTreeNode], index: int) -> bool:
        """Whether fields here make an entry: a lone "Date:" line may be just a line."""
        lines = [line for block in blocks[index : index + 3] for line in self._text(block)]
        return (
            any(self._is_field(line, "fact") for line in lines)
            or sum(self._is_field(line, "date", "topic") for line in lines) > 1
        )

    def _goes_on(self, blocks: Sequence[SyntaxTreeNode], index: int) -> bool:
        """Prose under a title introduces the file, unless the file has nothing else."""
        return blocks[0].type == "heading" or any(block.type != "paragraph" for block in blocks[index : index + 8])

    def _add(self, line: int, fact: str, date: str | None, topic: str | None, replaces: Iterable[str] = ()) -> None:
        """`line` counts from 0. A missing date or topic is the section's."""
        section = self.sections[-1]
        date = date or section.date
        if (date or "").upper().strip("[]<> ") == "YYYY-MM-DD":
            return None
        self.begins = min(line, line if self.begins is None else self.begins)
        try:
            entry = Entry(
                date=self._iso(date), topic=topic or section.topic, fact=tidy(fact), replaces=[*replaces], line=line + 1
            )
        except ValueError as invalid:
            return self.document.problems.append((line + 1, f"the date {date}: {invalid}"))
        if entry.fact:
            self.document.entries.append(entry)
        else:
            self.document.problems.append((line + 1, "the entry has no Fact"))

    def _iso(self, date: str | None) -> str | None:
        try:
            return date if date is None or parse_time(date) is not None else None
        except ValueError:
            time = self.dates.read(date or "")
            return None if time is None else format_time(time)

    def _heading(self, blocks: Sequence[SyntaxTreeNode], index: int) -> int:
        """Returns the index of the first block that it has not taken."""
        block, level, (line, body_start) = blocks[index], int(blocks[index].tag[1]), self._span(blocks[index])
        date, topic = split_date(" ".join(block.children[0].content.split()))
        topic = unescape_inline(re.sub(r"\\(#+)$", r"\1", topic))
        if index == 0 and not date and (level == 1 or re.search(r"(?i)\bmemory\b", topic)):
            return 1
        self.begins = line if self.begins is None else self.begins
        self.sections = [section for section in self.sections if section.level < level]
        end = index + 1
        while end < len(blocks) and not self._ends_entry(blocks[end], level):
            end += 1
        body = [inner for inner in blocks[index + 1 : end] if inner.type != "hr"]
        in_fields = any(
            self._is_field(text, "fact") for inner in body if inner.type != "fence" for text in self._text(inner)
        )
        listed = not topic and bool(body) and body[0].type != "paragraph"
        encloses = not body and end < len(blocks) and int(blocks[end].tag[1]) > level
        if not date or in_fields or listed or encloses:
            self.sections.append(_Section(level, date or self.sections[-1].date, topic or None))
            return index + 1
        kept, replaces = [], []
        in_code = {number for inner in body if inner.type == "fence" for number in range(*self._span(inner))}
        for number in range(body_start, self._span(body[-1])[1] if body else 0):
            if number not in in_code and self._is_field(self.lines[number], "replaces", "supersedes"):
                replaces.append(self.lines[number])
            else:
                kept.append(self.lines[number])
        self._add(line, unescape("\n".join(kept)), date, topic, map(_field_value, replaces))
        return end

    @staticmethod
    def _ends_entry(block: SyntaxTreeNode, level: int) -> bool:
        return block.type == "heading" and (
            int(block.tag[1]) <= level or bool(split_date(block.children[0].content)[0])
        )

    def _fields(self, blocks: Sequence[SyntaxTreeNode], index: int) -> int:
        """Entries written as Date, Topic and Fact lines, up to the next heading or rule."""
        groups: list[tuple[int, dict[str, str]]] = []
        name, end = "", index
        while end < len(blocks) and blocks[end].type not in ("heading", "hr"):
            first = self._span(blocks[end])[0]
            for number, line in enumerate([*self._text(blocks[end]), ""], first):
                if blocks[end].type != "fence" and (found := _FIELD.match(line)):
                    name = found[1].lower().replace("supersedes", "replaces")
                    if not groups or name in groups[-1][1]:
                        groups.append((number, {}))
                    groups[-1][1][name] = found[2].strip()
                elif groups and (line or name == "fact"):
                    name = "fact"
                    groups[-1][1][name] = (
                        f"{groups[-1][1].get(name, '')}\n{line if blocks[end].type == 'fence' else line.strip()}"
                    )
            end += 1
        for begins, fields in groups:
            fact = re.sub("\n{3,}", "\n\n", fields.get("fact", "")).strip()
            if not _NO_FACT.fullmatch(fact) or (not fact and re.search(r"\d", fields.get("date", ""))):
                self._add(begins, fact, fields.get("date"), fields.get("topic"), filter(None, [fields.get("replaces")]))
        return end

    def _add_text(self, line: int, lines: Sequence[str]) -> None:
        replaces = [_field_value(text) for text in lines if self._is_field(text, "replaces", "supersedes")]
        kept = [text for text in lines if not self._is_field(text, "replaces", "supersedes")]
        if replaces and not "".join(kept).strip() and self.document.entries:
            return self.document.entries[-1].replaces.extend(replaces)
        # A wrapped line continues the one before; a nested bullet or code keeps its own.
        wraps = not any("```" in text for text in kept)
        text = "".join(
            ("\n" if not wraps or _BULLET.match(t) else " ") + (t.strip() if wraps else t) for t in kept
        ).strip()
        date, fact = split_date(text)
        topic = None
        if labelled := _LABEL.fullmatch(fact) or _LINK.fullmatch(fact):
            topic, fact = labelled[1].strip(), labelled[2] or labelled[1]
        if not _NO_FACT.fullmatch(fact):
            self._add(line, fact, date, topic, replaces)

    def _list(self, block: SyntaxTreeNode) -> None:
        for item in block.children:
            first, *rest = self._text(item)
            self._add_text(self._span(item)[0], [_BULLET.sub("", first, count=1), *rest])

    def _paragraph(self, block: SyntaxTreeNode, *, introduces: bool) -> None:
        lines, first = self._text(block), self._span(block)[0]
        if all(_LEADING_DATE.match(line.strip()) or line.lstrip().startswith("•") for line in lines):
            for number, line in enumerate(lines, first):
                self._add_text(number, [line.strip("• \t")])
        elif not introduces and not lines[-1].rstrip("*_ ").endswith(":"):  # that only leads into a list
            self._add_text(first, lines)

    def _attach(self, block: SyntaxTreeNode) -> None:
        """Code or a quotation belongs to the fact just above it in its section, if there is one."""
        entries, text, line = self.document.entries, "\n".join(self._text(block)), self._span(block)[0]
        if entries and entries[-1].topic == self.sections[-1].topic:
            entries[-1].fact = tidy(f"{entries[-1].fact}\n\n{text}")
        else:
            self._add(line, text, None, None)

    def _table(self, block: SyntaxTreeNode) -> None:
        head, *rows = [row for part in block.children for row in part.children]
        headings = [cell.children[0].content.strip("*_ ") for cell in head.children]
        roles = [next((r for r, names in _COLUMNS.items() if h.lower() in names.split()), None) for h in headings]
        for row in rows:
            cells = [cell.children[0].content.strip() for cell in row.children]
            known = {role: cell for role, cell in zip(roles, cells, strict=True) if role and cell}
            rest = [
                (h, cell)
                for h, role, cell in zip(headings, roles, cells, strict=True)
                if not role and not _NO_FACT.fullmatch(cell)
            ]
            if fact := "; ".join(cell if len(rest) == 1 or h.lower() == "fact" else f"{h}: {cell}" for h, cell in rest):
                self.begins = min(self._span(block)[0], len(self.lines) if self.begins is None else self.begins)
                self._add(
                    self._span(row)[0],
                    fact,
                    known.get("date"),
                    known.get("topic"),
                    filter(None, [known.get("replaces")]),
                )


def _field_value(line: str) -> str:
    found = _FIELD.match(line)
    return unescape_inline(" ".join(found[2].split())) if found else ""


def _render(entry: Entry, *, keep_fences: bool) -> str:
    topic = re.sub(r"#+$", r"\\\g<0>", escape_inline(entry.topic or ""))
    replaces = "".join(f"\nReplaces: {escape_inline(text)}\n" for text in entry.replaces)
    return f"\n## {entry.date} — {topic}\n\n{escape(entry.fact, keep_fences=keep_fences)}\n{replaces}"


def render(entries: Iterable[Entry]) -> str:
    """Code blocks stay as they are only where reading the entry back proves that to be safe."""
    parts = [f"{TITLE}\n"]
    for entry in entries:
        text = _render(entry, keep_fences=False)
        if "```" in entry.fact or "~~~" in entry.fact:
            kept = _render(entry, keep_fences=True)
            if [read.fact for read in parse(f"{TITLE}\n{kept}\n## 2000-01-01 — Next\n\n<!-- -->Next").entries] == [
                entry.fact,
                "Next",
            ]:
                text = kept
        parts.append(text)
    return "".join(parts)


def names(replaces: str, entry: Entry) -> bool:
    """Whether a Replaces line names the entry: by date and topic, or by the one of them that it gives."""
    date, topic = split_date(replaces.strip("[]\"'`* "))
    same_topic = topic.casefold().rstrip(".") == (entry.topic or "").casefold().rstrip(".")
    return (date is None or date == entry.date) and (same_topic or (date is not None and not topic))
