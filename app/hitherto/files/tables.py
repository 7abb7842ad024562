"""Rows from CSV, JSON Lines or a JSON array, read one at a time."""

import csv
import json
import re
from collections.abc import Iterator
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
_SEPARATORS = ",;\t|"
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


def _column(heading: str) -> str | None:
    return _BY_LETTERS.get(re.sub(r"[\W_]", "", heading).lower())


class Table:
    def __init__(self, file: TextFile) -> None:
        self.file = file
        self.unit = "line"
        self.ignored: set[str] = set()  # the columns that mean nothing here

    def __iter__(self) -> Iterator[Row]:
        with self.file.open() as stream:
            start = stream.read(4096).lstrip()
        with self.file.open() as stream:
            if re.match(r"\[\s*[]{]", start):
                self.unit = "item"
                yield from (self._json_row(*entry) for entry in enumerate(self._json_values(stream, array=True), 1))
            elif re.match(r'\{[ \t]*[\r\n]\s*"', start):  # objects printed over several lines
                self.unit = "item"
                yield from (self._json_row(*entry) for entry in enumerate(self._json_values(stream, array=False), 1))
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
                    yield self._json_row(number, json.loads(text))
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

    def _json_row(self, number: int, value: Any) -> Row:
        if not isinstance(value, dict):
            return Row(number, {}, "not a JSON object")
        if "assertions" in value or (isinstance(value.get("evidence"), list) and "subject" not in value):
            return Row(number, {"observation": value})
        self.ignored.update(islice((key for key in value if not _column(key)), max(20 - len(self.ignored), 0)))
        return Row(number, {column: cell for key, cell in value.items() if (column := _column(key))})

    def _csv(self, stream: TextIO) -> Iterator[Row]:
        csv.field_size_limit(_MAX_ROW_CHARACTERS)
        lines = self._lines(stream)
        head = list(islice(lines, _HEADER_WITHIN))
        if not "".join(head).strip():
            return
        above, separator = self._find_header(head)
        ending = head[above][len(head[above].rstrip("\r\n")) :]
        reader = csv.reader(chain(head[above:], lines), delimiter=separator, skipinitialspace=True, strict=True)
        headings = next(reader)
        columns = [_column(heading) for heading in headings]
        if twice := next((column for column in columns if column and columns.count(column) > 1), None):
            raise setup_error(f"{self.file.name}, line {above + 1}: two columns are named {twice}; rename one")
        self.ignored |= {
            text.strip() for text, column in zip(headings, columns, strict=True) if text.strip() and not column
        }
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
            elif cells != headings and any(cell.strip("\x1a \t\xa0") for cell in cells):
                if "\r" in ending:  # then the line breaks inside cells were converted with the rest
                    cells = [cell.replace(ending, "\n") for cell in cells]
                yield Row(
                    line, {column: _read_cell(cell) for column, cell in zip(columns, cells, strict=False) if column}
                )

    def _find_header(self, head: list[str]) -> tuple[int, str]:
        nearest: set[str | None] = set()
        for index, line in enumerate(head):
            for separator in _SEPARATORS:
                cells = next(csv.reader([line.rstrip("\r\n")], delimiter=separator, skipinitialspace=True), [])
                found = set(map(_column, cells)) & set(REQUIRED)
                if len(found) == len(REQUIRED):
                    return index, separator
                nearest = max(nearest, found, key=len)
        missing = ", ".join(column for column in REQUIRED if column not in nearest)
        raise setup_error(f"{self.file.name} needs a header row with subject, predicate and value; it lacks {missing}")
