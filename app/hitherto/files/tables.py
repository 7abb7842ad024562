"""Rows from CSV, JSON Lines or a JSON array, read one at a time."""

import csv
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple, TextIO

from hitherto.files.text import TextFile
from hitherto.wire.errors import setup_error

REQUIRED = ("subject", "predicate", "value")
# Prefixed, so that a sheet's own column named "task" or "kind" is not taken for one of these.
QUALIFIERS = ("scope", "environment", "task", "kind", "role", "modality", "stability", "visibility")
REPLACED_AT = "claim_replaced_at"  # when another row's value ended this one, for a space that would not work that out
USER = "claim_user_id"
COLUMNS: tuple[str, ...] = (*REQUIRED, "valid_from", "valid_to", "statement", "id", "evidence")
COLUMNS += (*(f"claim_{qualifier}" for qualifier in QUALIFIERS), REPLACED_AT, USER)

_BY_LETTERS = {column.replace("_", ""): column for column in COLUMNS}
# Other names of a column, best first. One counts only where no better one is there.
_SYNONYMS = {
    "subject": ("entity", "head", "subj"),
    "predicate": ("relation", "relationship", "property", "attribute", "pred"),
    "value": ("object", "tail", "obj"),
    "valid_from": (
        "from",
        "since",
        "start",
        "startdate",
        "validsince",
        "effectivefrom",
        "effectivedate",
        "asof",
        "date",
    ),
    "valid_to": ("validuntil", "to", "until", "end", "enddate", "effectiveto"),
}
# In a wide table, "Start" or "ID" is as likely a property of the subject.
_IN_WIDE = {"valid_from", "valid_to", "evidence", *(column for column in COLUMNS if column.startswith("claim_"))}
_WIDE_SYNONYMS = {
    "valid_from": ("validsince", "effectivefrom", "asof", "date"),
    "valid_to": ("validuntil", "effectiveto"),
}
_NAMES = ("subject", "predicate", *(f"claim_{qualifier}" for qualifier in QUALIFIERS))
_SEPARATORS = ",;\t|"
_TOTALS = re.compile(r"(?:(?:grand |sub)?totals?|sum)[\W\d]*", re.I)
_HEADER_WITHIN = 50  # lines
_MAX_ROW_CHARACTERS = 4 * 2**20
_FORMULA_STARTS = tuple("=+-@\t\r＝＋－＠")


class Row(NamedTuple):
    line: int  # in a JSON array, the position
    cells: dict[str, Any]
    problem: str | None = None


def _needs_guard(text: str) -> bool:
    bare = text.lstrip("'")
    return bare.startswith(_FORMULA_STARTS) or bare != bare.strip()


def guard_cell(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running the cell, and tells import to take the rest as it is."""
    return f"'{text}" if _needs_guard(text) else text


def _read_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _needs_guard(text) else text.strip()


def _letters(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).lower()


@lru_cache(maxsize=64)
def _columns(headings: tuple[str, ...], subject_column: str | None) -> list[str | None]:
    """What each heading means, if anything."""
    letters = list(map(_letters, headings))
    columns = [_BY_LETTERS.get(name) for name in letters]
    if subject_column is not None:
        columns = [
            "subject" if name and name == _letters(subject_column) else column if column in _IN_WIDE else None
            for name, column in zip(letters, columns, strict=True)
        ]
    for column, synonyms in (_SYNONYMS if subject_column is None else _WIDE_SYNONYMS).items():
        free = [letters.index(name) for name in synonyms if name in letters and not columns[letters.index(name)]]
        if free and column not in columns:
            columns[free[0]] = column
    return columns


class Table:
    """With a `subject_column` it is wide: each cell is a claim, and its heading is the predicate."""

    def __init__(self, file: TextFile, subject_column: str | None = None) -> None:
        self.file = file
        self.subject_column = subject_column
        self.unit = "line"
        self.ignored: set[str] = set()  # the columns that mean nothing here
        self.renamed: dict[str, str] = {}  # those that were read under another name

    def _rows(self, line: int, headings: tuple[str, ...], cells: Sequence[Any]) -> Iterator[Row]:
        known, others = {}, []
        for heading, column, cell in zip(headings, _columns(headings, self.subject_column), cells, strict=False):
            if column:
                known[column] = cell
                if heading != column and column != "subject" and _letters(heading) not in _BY_LETTERS:
                    self.renamed[heading.strip()] = column
            else:
                others.append((heading.strip(), cell))
        if self.subject_column is None:
            self.ignored.update(islice((name for name, _ in others if name), max(20 - len(self.ignored), 0)))
            yield Row(line, known)
            return
        if _TOTALS.fullmatch(" ".join(str(cell) for cell in [known.get("subject"), *(cell for _, cell in others)])):
            yield Row(line, {}, "looks like a row of totals; remove it")
            return
        for name, cell in others:
            for value in cell if isinstance(cell, list) else [cell]:
                if value not in (None, ""):
                    row = Row(line, known | {"predicate": name, "value": value})
                    yield row if name else Row(line, {}, "has a cell under no heading")

    def __iter__(self) -> Iterator[Row]:
        with self.file.open() as stream:
            start = stream.read(4096).lstrip()
        with self.file.open() as stream:
            if re.match(r"\[\s*[]{]", start):
                self.unit = "item"
                for entry in enumerate(self._json_values(stream, array=True), 1):
                    yield from self._json_rows(*entry)
            elif re.match(r'\{[ \t]*[\r\n]\s*"', start):  # objects printed over several lines
                self.unit = "item"
                for entry in enumerate(self._json_values(stream, array=False), 1):
                    yield from self._json_rows(*entry)
            elif start.startswith("{") or self.file.name.endswith((".jsonl", ".ndjson")):
                yield from self._json_lines(stream)
            else:
                yield from self._csv(stream)

    def _lines(self, stream: TextIO) -> Iterator[str]:
        while line := stream.readline(_MAX_ROW_CHARACTERS):
            if len(line) == _MAX_ROW_CHARACTERS:
                raise setup_error(f"{self.file.name} has a line longer than {_MAX_ROW_CHARACTERS} characters")
            yield line

    def _json_lines(self, stream: TextIO) -> Iterator[Row]:
        for number, line in enumerate(self._lines(stream), 1):
            if text := line.strip().lstrip("\ufeff").rstrip("\x1a"):
                try:
                    yield from self._json_rows(number, json.loads(text))
                except (ValueError, RecursionError) as broken:
                    yield Row(number, {}, f"not valid JSON ({getattr(broken, 'msg', 'too large or too deep')})")

    def _json_values(self, stream: TextIO, *, array: bool) -> Iterator[Any]:
        decoder, gap = json.JSONDecoder(), re.compile(r"[\s,]*")
        text, at, count = stream.read(2**16).lstrip()[array:], 0, 0
        while True:
            at = gap.match(text, at).end()  # type: ignore[union-attr]
            if array and text.startswith("]", at):
                if (text[at + 1 :] + stream.read(2**16)).strip("\x1a \t\r\n"):
                    raise setup_error(f"{self.file.name}: there is more after the end of the JSON array")
                return
            try:
                value, at = decoder.raw_decode(text, at)
            except (ValueError, RecursionError) as broken:
                more = stream.read(max(2**16, len(text) - at))
                if not more and not array and at == len(text):
                    return
                if not more or len(text) - at > _MAX_ROW_CHARACTERS:
                    cause = getattr(broken, "msg", "too large or too deep")
                    raise setup_error(
                        f"{self.file.name}, item {count + 1}: not valid JSON, or cut short ({cause})"
                    ) from None
                text, at = text[at:] + more, 0
            else:
                count += 1
                yield value

    def _json_rows(self, number: int, value: Any) -> Iterator[Row]:
        if not isinstance(value, dict):
            yield Row(number, {}, "not a JSON object")
        elif "assertions" in value or (isinstance(value.get("evidence"), list) and "subject" not in value):
            yield Row(number, {"observation": value})
        elif self.subject_column is None and "predicate" not in (columns := _columns(tuple(value), None)):
            lacks = ", ".join(column for column in REQUIRED if column not in columns)
            yield Row(number, {}, f"lacks {lacks}{_suggestion(list(value))}")
        else:
            for row in self._rows(number, tuple(value), list(value.values())):
                # A value keeps its spaces, which JSON can mean. A name with them would be a second name.
                names = {name: row.cells[name].strip() for name in _NAMES if isinstance(row.cells.get(name), str)}
                yield row._replace(cells=row.cells | names)

    def _csv(self, stream: TextIO) -> Iterator[Row]:
        csv.field_size_limit(_MAX_ROW_CHARACTERS)
        lines = self._lines(stream)
        head = list(islice(lines, _HEADER_WITHIN))
        if not "".join(head).strip():
            return
        above, separator = self._find_header(head)
        ending = head[above][len(head[above].rstrip("\r\n")) :]
        reader = csv.reader(chain(head[above:], lines), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            headings = tuple(next(reader))
        except csv.Error:
            raise setup_error(
                f"{self.file.name}, line {above + 1}: a quotation mark is stray or never closed"
            ) from None
        columns = _columns(headings, self.subject_column)
        if twice := next((column for column in COLUMNS if columns.count(column) > 1), None):
            raise setup_error(f"{self.file.name}, line {above + 1}: two columns are named {twice}; rename one")
        while True:
            line = above + reader.line_num + 1
            try:
                if (cells := next(reader, None)) is None:
                    return
            except csv.Error:
                last = above + reader.line_num
                through = f", which takes in the lines up to {last}" if last > line else ""
                yield Row(line, {}, f"a quotation mark is stray or never closed{through}")
                continue
            if any(cell.strip() for cell in cells[len(columns) :]):
                yield Row(
                    line,
                    {},
                    f"has {len(cells)} cells under {len(columns)} headings; quote any that holds {separator!r}",
                )
            elif tuple(cells) != headings and any(cell.strip("\x1a \t\xa0") for cell in cells):
                if "\r" in ending:  # then the line breaks inside cells were converted with the rest
                    cells = [cell.replace(ending, "\n") for cell in cells]
                yield from self._rows(line, headings, list(map(_read_cell, cells)))

    def _find_header(self, head: list[str]) -> tuple[int, str]:
        wanted = REQUIRED if self.subject_column is None else REQUIRED[:1]
        nearest: set[str | None] = set()
        widest: list[str] = []
        for index, line in enumerate(head):
            for separator in _SEPARATORS:
                cells = next(csv.reader([line.rstrip("\r\n")], delimiter=separator, skipinitialspace=True), [])
                found = set(_columns(tuple(cells), self.subject_column)) & set(wanted)
                filled = [cell.strip() for cell in cells if cell.strip()]
                if len(found) == len(wanted) and len(filled) > 1:
                    return index, separator
                nearest, widest = max(nearest, found, key=len), max(widest, filled, key=len)
        if self.subject_column is not None:
            raise setup_error(
                f"{self.file.name} has no column {self.subject_column} with others beside it; "
                f"it has {', '.join(widest)[:200]}"
            )
        missing = ", ".join(column for column in REQUIRED if column not in nearest)
        raise setup_error(
            f"{self.file.name} needs a header row with subject, predicate and value; it lacks {missing}"
            + _suggestion(widest) * ("predicate" not in nearest)
        )


def _suggestion(headings: Sequence[str]) -> str:
    if len(headings) < 2:
        return ""
    return f". If each column is a property of one thing, give --subject-column {shlex.quote(headings[0][:60])}"
