"""Reading MEMORY.md in the layouts that people use."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from textwrap import dedent

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Block

from hitherto.files import cues
from hitherto.files.cues import PLACEHOLDER, is_field, split_date, split_label
from hitherto.files.dates import DateReader
from hitherto.files.markdown_text import FRONT_MATTER, blank_comments, fenced, plain_markers, unescape, unescape_inline
from hitherto.files.outline import EMPTY_SECTION, MAX_CONTEXT, UNFILLED, Document, Outline, Section
from hitherto.files.unsettled import STRUCK, is_struck, unstruck

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference"])
_BULLET = re.compile(r"\s*+(?:[-+*]|\d+[.)])(?:\s++|$)(?:\[[xX]]\s+)?")
_COLUMNS = {
    "date": "date when recorded added",
    "topic": "topic key subject name title",
    "replaces": "replaces supersedes",
}
_PLAIN_COLUMNS = ("", "fact", "value", "note", "notes", "text", "description", "details", "memory")
_REPLACES = ("replaces", "supersedes")
_INTRODUCTION = "the introduction (under a heading it would be stored)"
_MAX_DEPTH = 10  # of headings and lead-ins
_MAX_STEPS = 2000  # characters; a longer numbered list would crowd all else out of a recall


def parse(text: str, date_format: str | None = None) -> Document:
    return _Reader(text, date_format).read()


def _span(block: Block) -> tuple[int, int]:
    return block.map or (0, 0)


def _field_value(line: str) -> str:
    found = cues.FIELD.match(line)
    return unescape_inline(" ".join(found[2].split())) if found else ""


def _unwrapped(lines: Sequence[str]) -> str:
    """A wrapped line continues the one before; a nested bullet or code keeps its own, and its depth."""
    pieces = []
    for line, in_code in zip(lines, fenced(list(lines)), strict=True):
        pieces.append(f"\n{line}" if in_code or _BULLET.match(line) else f" {line.strip()}".rstrip())
    return "".join(pieces).strip()


def _bare(lines: Sequence[str]) -> str:
    """Without date, label and depth."""
    text = _unwrapped([line.strip() for line in lines if not is_field(line, *_REPLACES)])
    return split_label(split_date(text)[1])[1]


def _without_bullet(lines: Sequence[str]) -> list[str]:
    return [_BULLET.sub("", line, count=1) if _BULLET.match(line) else line for line in lines[:1]] + [*lines[1:]]


def _leads_siblings(lines: Sequence[str]) -> bool:
    """Whether a bullet leads into those after it, which were not indented. A field left blank does not."""
    text = _without_bullet(lines)[0].replace("**", "")
    says_enough = len(text.split()) > 2 or cues.qualifies(text.rstrip(":： "))
    return len(lines) == 1 and len(text) <= MAX_CONTEXT and cues.ends_in_colon(text) and says_enough


class _Reader:
    def __init__(self, text: str, date_format: str | None) -> None:
        self.written = text.removeprefix("\ufeff").split("\n")
        self.out = Outline(DateReader(lambda: re.findall(r"\d\d?[-/.]\d\d?[-/.]\d{4}", text), date_format))
        found = FRONT_MATTER.match("\n".join(self.written))
        front = found[0] if found and not re.search(r"(?im)^fact:", found[0]) else ""
        self.out.leave_out(0, "front matter", front.strip("-. \n"))
        self.out.sections[0].date = self._date_in("".join(re.findall(r"(?im)^date:.*", front)[:1]))
        skipped = front.count("\n")
        self.exact, comments = blank_comments([""] * skipped + self.written[skipped:])
        for line, comment in comments:
            self.out.leave_out(line, "a comment", comment)
        self.lines = plain_markers(self.exact)
        self.blocks = Block(_MARKDOWN.parse("\n".join(self.lines))).children
        self.has_sections = any(block.type == "heading" for block in self.blocks[1:])

    def read(self) -> Document:
        index = 0
        while index < len(self.blocks):
            index = self._heading(index) if self.blocks[index].type == "heading" else self._body(index)
        return self.out.finish(self.written)

    def _text(self, block: Block) -> list[str]:
        return self.lines[slice(*_span(block))]

    def _kind(self, index: int) -> str:
        return self.blocks[index].type if index < len(self.blocks) else "end"

    def _date_in(self, text: str) -> str | None:
        with suppress(ValueError):  # it may be a version number, and the text stays as it is
            return self.out.iso(found[1]) if (found := cues.INNER_DATE.search(text)) else None
        return None

    def _body(self, index: int) -> int:
        """Like the other methods that take an index, returns that of the first block that it has not taken."""
        block = self.blocks[index]
        if self._begins_fields(index):
            return self._fields(index)
        if block.type == "paragraph":
            return self._lead_in(index) or self._paragraph(index)
        quotes_lead = block.type == "blockquote" and cues.ends_in_colon(self._text(block)[-1])
        if quotes_lead and (end := self._lead_in(index)):
            return end
        if block.type.endswith("_list"):
            self._list(block)
        elif block.type == "table":
            self._table(block)
        elif block.type != "hr":
            self._attach(block)
        return index + 1

    def _heading(self, index: int) -> int:
        block, out = self.blocks[index], self.out
        level, line, written = int(block.tag[1]), _span(block)[0], " ".join(block.children[0].content.split())
        date, name = split_date(written)
        out.leave_sections(level)
        if is_struck(name) or is_struck(written):
            return self._struck_section(index)
        if unstruck(name) != name:
            out.leave_out(line, f"partly {STRUCK}", name)
        name = unescape_inline(re.sub(r"\\(#+)$", r"\1", unstruck(name)))
        end = index + 1
        while end < len(self.blocks) and not self._ends_entry(self.blocks[end], level):
            end += 1
        body = [inner for inner in self.blocks[index + 1 : end] if inner.type != "hr"]
        prose = (self.exact[slice(*_span(inner))] for inner in body if inner.type != "fence")
        in_fields = any(is_field(text, "fact") for lines in prose for text in lines)
        encloses = not body and end < len(self.blocks) and int(self.blocks[end].tag[1]) > level
        is_prose = all(inner.type in ("paragraph", "fence") for inner in body)
        is_title = index == 0 and (level == 1 or (not date and bool(re.search(r"(?i)\bmemory\b", name))))
        listed = bool(body) and (not is_prose if is_title else not name and body[0].type != "paragraph")
        if date and not (in_fields or listed or encloses):
            self._entry(block, body, date, name)
            return end
        if date and is_title and body:
            out.parts.append("\n".join(self.exact[line + 1 : _span(body[-1])[1]]).strip()[: 2**16])
        if not is_title:
            out.begin(line)
        date = date or self._date_in(name) or out.sections[-1].date
        if date and name != written and cues.WEEKDAY.fullmatch(name):
            name = ""
        name = name.strip("*") if not is_title or cues.says_something(name) else ""
        out.sections.append(Section(level, date, name[:MAX_CONTEXT], is_title, line, len(out.document.entries)))
        if len(name) > MAX_CONTEXT:  # prose that a rule below it has made a heading
            out.add(line, name)
        return index + 1

    @staticmethod
    def _ends_entry(block: Block, level: int) -> bool:
        return block.type == "heading" and (
            int(block.tag[1]) <= level or bool(split_date(block.children[0].content)[0])
        )

    def _struck_section(self, index: int) -> int:
        heading, end = self.blocks[index], index + 1
        while end < len(self.blocks) and not (self._kind(end) == "heading" and self.blocks[end].tag <= heading.tag):
            end += 1
        self.out.begin(_span(heading)[0])
        self.out.leave_out(_span(heading)[0], f"{STRUCK}, with its section", heading.children[0].content)
        for block in self.blocks[index + 1 : end]:
            for inner in block.children if block.type.endswith("_list") else [block]:
                self.out.document.withdrawn.append(_bare(_without_bullet(self._text(inner))))
        return end

    def _entry(self, heading: Block, body: Sequence[Block], date: str, topic: str) -> None:
        """A dated heading with all that is under it, to the letter."""
        line, first = _span(heading)
        in_code = {number for inner in body if inner.type == "fence" for number in range(*_span(inner))}
        lines, replaces = self.exact[first : _span(body[-1])[1] if body else 0], []
        for number, text in enumerate(lines, first):
            if number not in in_code and is_field(text, *_REPLACES):
                replaces.append(_field_value(text))
                lines[number - first] = ""
        kept = self.out.settled(first, lines)
        self.out.begin(line)
        if kept == lines:
            self.out.add(line, unescape("\n".join(kept)), date, topic, replaces)
        elif "".join(kept).strip():
            self.out.add(line, unescape("\n".join(kept)), date, topic, replaces, parts=["\n".join(lines).strip()])
        else:
            self.out.document.withdrawn.append("\n".join(lines))
            self.out.leave_out(line, EMPTY_SECTION, topic)

    def _begins_fields(self, index: int) -> bool:
        """Whether fields here make an entry: a lone "Date:" line may be just a line."""
        if not any(is_field(line, "fact", "date", "topic") for line in self._text(self.blocks[index])):
            return False
        lines = [line for block in self.blocks[index : index + 3] for line in self._text(block)]
        return any(is_field(line, "fact") for line in lines) or sum(is_field(t, "date", "topic") for t in lines) > 1

    def _fields(self, index: int) -> int:
        """Entries written as Date, Topic and Fact lines, up to the next heading or rule."""
        groups: list[tuple[int, dict[str, list[str]]]] = []
        name = ""
        while self._kind(index) not in ("heading", "hr", "end"):
            block, index = self.blocks[index], index + 1
            for number, line in enumerate([*self._text(block), ""], _span(block)[0]):
                if block.type != "fence" and (found := cues.FIELD.match(line)):
                    name = found[1].lower().replace("supersedes", "replaces")
                    if not groups or name in groups[-1][1]:
                        groups.append((number, {}))
                    groups[-1][1][name] = [found[2].strip()]
                elif not groups:
                    self.out.leave_out(number, "above an entry's fields", line)
                elif line or name == "fact":
                    name = "fact"
                    groups[-1][1].setdefault(name, []).append(line if block.type == "fence" else line.strip())
        for begins, fields in groups:
            whole = re.sub("\n{3,}", "\n\n", "\n".join(fields.get("fact", []))).strip()
            fact = "\n".join(self.out.settled(begins, whole.split("\n")))
            date, topic = fields.get("date", [""])[0], fields.get("topic", [None])[0]
            if not PLACEHOLDER.fullmatch(fact) or (not whole and re.search(r"\d", date)):
                self.out.add(begins, fact, date, topic, filter(None, fields.get("replaces", [])), parts=[whole])
            else:
                self.out.leave_out(begins, UNFILLED, fact)
        return index

    def _lead_in(self, index: int) -> int | None:
        """A paragraph that leads into what follows is said again with each entry there."""
        out, lines, line = self.out, self._text(self.blocks[index]), _span(self.blocks[index])[0]
        text, follows = _unwrapped([one.lstrip("> ") for one in lines]), self._kind(index + 1)
        above_list = follows.endswith("_list") or follows == "table"
        is_bold, too_deep = self._is_bold(index), len(out.sections) > _MAX_DEPTH
        if too_deep or follows in ("heading", "hr", "end") or PLACEHOLDER.fullmatch(text) or is_struck(text):
            return None
        if not (cues.ends_in_colon(text) or is_bold or (above_list and cues.leads_in(text))):
            return None
        date, lead = split_date(text)
        if is_field(text, *_REPLACES) or (date and len(lines) > 1):
            return None
        lead = _unwrapped(out.settled(line, [lead])).replace("**", "")
        if len(lead) > MAX_CONTEXT:
            out.add(line, lead, date)
            lead = re.split(r"(?<=[.!?])\s", lead)[-1][-MAX_CONTEXT:]
        count, outer = len(out.document.entries), out.lead
        out.sections.append(Section(7, date or out.sections[-1].date))
        out.lead = f"{outer}{'' if cues.ends_in_colon(outer) else ':'} {lead}" if outer else lead
        out.parts.append(_bare(lines))
        out.prose = out.prose if cues.ends_in_colon(text) else _bare(lines)
        end = self._body(index + 1)
        while self._is_led(end, index):
            end = self._body(end)
        out.sections.pop()
        out.lead, out.parts = outer, []
        if len(out.document.entries) > count:
            out.begin(line)
        else:
            out.leave_out(line, "it leads into no fact", text)
        return end

    def _is_bold(self, index: int) -> bool:
        text = _unwrapped(self._text(self.blocks[index])) if self._kind(index) == "paragraph" else ""
        return bool(re.fullmatch(r"\*\*[^*]+\*\*:?", text))

    def _is_led(self, index: int, lead: int) -> bool:
        """Whether a lead-in reaches this far. One in bold is a heading in all but name."""
        if self._kind(index) in ("heading", "hr", "end"):
            return False
        if self._is_bold(index):
            return self._is_bold(lead + 1) and not self._is_bold(lead)
        list_goes_on = self._kind(index + (self._kind(index) == "fence")) == self._kind(lead + 1)
        return self._is_bold(lead) or (list_goes_on and self._kind(lead + 1).endswith("_list"))

    def _paragraph(self, index: int) -> int:
        lines, first, out = self._text(self.blocks[index]), _span(self.blocks[index])[0], self.out
        title = out.sections[-1]
        # Prose under a title introduces the file, unless the title is a day or all that the file has is about it.
        opens = (
            self.has_sections or not title.name if title.is_title else self.has_sections or self._list_follows(index)
        )
        if all(cues.LEADING_DATE.match(line.strip()) for line in lines):
            for number, line in enumerate(lines, first):
                self._item(number, [line])
        elif out.in_introduction and opens and not (out.lead or title.date):
            out.leave_out(first, _INTRODUCTION, " ".join(lines))
        else:
            self._item(first, lines)
        return index + 1

    def _list_follows(self, index: int) -> bool:
        return any(block.type != "paragraph" for block in self.blocks[index : index + 8])

    def _item(self, line: int, lines: Sequence[str], number: str = "") -> None:
        """A paragraph, or a bullet with all that is nested in it."""
        out, bare = self.out, _bare(_without_bullet(lines))
        replaces = [_field_value(text) for text in lines if is_field(text, *_REPLACES)]
        kept = _without_bullet(out.settled(line, ["" if is_field(text, *_REPLACES) else text for text in lines]))
        if not (text := _unwrapped(kept)):
            if replaces and not bare and out.document.entries:
                out.document.entries[-1].replaces.extend(replaces)
            elif bare:
                out.document.withdrawn.append(bare)
            return None
        date, fact = cues.split_recorded(text)
        label, value, link = split_label(fact)
        is_blank = cues.ends_in_colon(fact) and len(fact.split()) < 4
        if is_blank or (PLACEHOLDER.fullmatch(value) and not (label and value.lower().strip(".") == "none")):
            out.document.withdrawn.append(bare)
            return out.leave_out(line, UNFILLED, text)
        value += f" ({link})" if link else ""
        if (
            label
            and (out.has_topic or out.lead or number or cues.qualifies(label))
            and not value.startswith(f"{label} (")
        ):
            gap = "\n" if _BULLET.match(value) else " "
            value = f"{label}:{gap}{value}"
        out.add(line, number + value, date, None if out.has_topic else label, replaces, parts=[bare])

    def _list(self, block: Block) -> None:
        items = [(_span(item)[0], dedent("\n".join(self._text(item))).rstrip().split("\n")) for item in block.children]
        out, (first, end) = self.out, _span(block)
        if self.lines[first:end] != self.exact[first:end]:  # to plain Markdown it is one paragraph
            out.parts.append(_bare(self.exact[first:end])[: 2**16])
        if block.type == "ordered_list":
            return self._steps(items, int(block.attrs.get("start", 1)))
        outer = out.lead
        begins = [0, *(position for position, (_, lines) in enumerate(items) if _leads_siblings(lines)), len(items)]
        for group in filter(None, (items[start:stop] for start, stop in pairwise(begins))):
            count, (line, lines) = len(out.document.entries), group[0]
            if leads := len(group) > 1 and _leads_siblings(lines):
                out.lead = f"{outer} {_without_bullet(lines)[0].replace('**', '')}".strip()
                out.parts.append(_bare(_without_bullet(lines)))
                out.begin(line)
            for item in group[leads:]:
                self._item(*item)
            if leads and len(out.document.entries) == count:
                out.leave_out(line, "it leads into no fact", lines[0])
                out.parts = []
            out.lead = outer

    def _steps(self, items: Sequence[tuple[int, list[str]]], start: int) -> None:
        """A numbered list is one entry, so that its order is never lost. A long or dated one keeps its numbers."""
        dated = any(split_date(_unwrapped(_without_bullet(lines)))[0] for _, lines in items)
        if dated or sum(len(text) for _, lines in items for text in lines) > _MAX_STEPS:
            for number, (line, lines) in enumerate(items, start):
                self._item(line, lines, f"{number}. ")
            return
        steps, parts = [], []
        for number, (line, lines) in enumerate(items, start):
            parts.append(_bare(_without_bullet(lines)))
            text = _unwrapped(_without_bullet(self.out.settled(line, lines)))
            if PLACEHOLDER.fullmatch(text):
                self.out.leave_out(line, UNFILLED, text)
            else:
                steps.append(f"{number}. {text}")
        goes_on = start > 1 and not self.out.lead  # after a step's code
        if steps and not (goes_on and self.out.extend("\n".join(steps), parts)):
            self.out.add(items[0][0], "\n".join(steps), parts=parts)

    def _attach(self, block: Block) -> None:
        """Code or a quotation belongs to the fact just above it in its section, if there is one."""
        out, line, lines = self.out, _span(block)[0], self._text(block)
        if block.type == "code_block" and all(_BULLET.match(text) or not text.strip() for text in lines):
            for number, text in enumerate(lines, line):  # a list that was indented too far
                self._item(number, [text.strip()])
        elif out.in_introduction and not out.lead:
            out.leave_out(line, _INTRODUCTION, " ".join(lines))
        else:
            text = "\n".join(out.settled(line, lines) if block.type == "blockquote" else lines).rstrip()
            prose = f"{out.prose}\n\n{text}"[: 2**16]
            if text and (out.lead or not out.extend(text, [text, prose])):
                out.add(line, text, parts=[text, prose])
            out.prose = prose if out.prose else text

    def _table(self, block: Block) -> None:
        head, *rows = [row for part in block.children for row in part.children]
        headings = [cell.children[0].content.strip("*_ ") for cell in head.children]
        roles = [next((r for r, names in _COLUMNS.items() if h.lower() in names.split()), None) for h in headings]
        roles = [role if roles.index(role) == position else None for position, role in enumerate(roles)]
        for row in rows:
            line, written = _span(row)[0], [cell.children[0].content.strip() for cell in row.children]
            cells = ["".join(self.out.settled(line, [cell])).strip() for cell in written]
            known = {role: cell for role, cell in zip(roles, cells, strict=True) if role and cell}
            rest = [(h, cell) for h, role, cell in zip(headings, roles, cells, strict=True) if not role]
            rest = [(h, cell) for h, cell in rest if not PLACEHOLDER.fullmatch(cell)]
            bare = "; ".join(cell if len(rest) == 1 or h.lower() == "fact" else f"{h}: {cell}" for h, cell in rest)
            if not rest or any(before and not cell for before, cell in zip(written, cells, strict=True)):
                self.out.leave_out(line, "a row with no settled fact", self.lines[line])
                continue
            fact = bare if len(rest) > 1 or rest[0][0].lower() in _PLAIN_COLUMNS else f"{rest[0][0]}: {bare}"
            self.out.begin(_span(block)[0])
            replaces = filter(None, [known.get("replaces")])
            self.out.add(line, fact, known.get("date"), known.get("topic"), replaces, parts=[bare])
