"""From the rows of a table to observations."""

import re
from collections.abc import Collection, Iterator
from datetime import tzinfo
from hashlib import sha256
from typing import Any

from hitherto.files.dates import AmbiguousDateError, DateReader
from hitherto.files.tables import QUALIFIERS, REPLACED_AT, REQUIRED, USER, Row, Table
from hitherto.files.text import UNDECODED
from hitherto.wire.base import Json
from hitherto.wire.claims import Observation
from hitherto.wire.codec import canonical, decode
from hitherto.wire.errors import HithertoError, setup_error
from hitherto.wire.times import unmistakable

_DATES = ("valid_from", "valid_to", REPLACED_AT)


def state_plainly(subject: str, predicate: str, value: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", predicate).lower()
    return f"{subject} {words} {value}{'' if value.endswith('.') else '.'}"


class RowReader:
    def __init__(
        self,
        table: Table,
        *,
        date_format: str | None,
        zone: tzinfo | None,
        visibility: str,
        single_valued: Collection[str] = (),
        user: str | None = None,
    ) -> None:
        self.user = user
        self.single_valued = single_valued
        self.table = table
        self.visibility = visibility
        self.predicates: set[str] = set()
        self.visibilities: set[str] = set()
        try:
            self.dates = DateReader(self._all_dates, date_format, zone)
        except AmbiguousDateError as wrong:
            raise setup_error(str(wrong)) from None

    def _all_dates(self) -> Iterator[str]:
        return (cell for row in self.table for name in _DATES if isinstance(cell := row.cells.get(name), str))

    def __iter__(self) -> Iterator[tuple[int, bytes | str]]:
        """Each row's line, with its observation as JSON, or with what is wrong as text."""
        for row in self.table:
            try:
                yield row.line, row.problem or self._observation(row)
            except AmbiguousDateError as ambiguous:
                raise setup_error(f"{self.table.file.name}, {self.table.unit} {row.line}: {ambiguous}") from None
            except HithertoError as invalid:
                yield row.line, invalid.message if "observation" in row.cells else as_column(invalid.message)
            except UnicodeError:
                yield row.line, "holds bytes that are not text; save the file as UTF-8, or give --encoding"
            except (ValueError, RecursionError) as invalid:
                yield row.line, str(invalid)

    def _observation(self, row: Row) -> bytes:
        body = canonical(row.cells.get("observation") or self._build(row.cells))
        observation = decode(body, Observation)
        observation.check()
        if len(self.predicates) < 10_000:
            self.predicates.update(claim.predicate for claim in observation.assertions)
        self.visibilities.update(claim.visibility for claim in observation.assertions)
        return body

    def _build(self, cells: Json) -> Json:
        """Ids come from what a row says and never from where it stands, so importing it again adds nothing."""
        texts = {name: _text(name, cell) for name, cell in cells.items() if name not in _DATES}
        if empty := [name for name in REQUIRED if not texts.get(name)]:
            raise ValueError(f"{' and '.join(empty)}: {'is' if len(empty) == 1 else 'are'} empty")
        claim: Json = {name: texts[name] for name in REQUIRED}
        claim |= {name: time for name in _DATES if (time := self._time(name, cells.get(name))) is not None}
        replaced_at = claim.pop(REPLACED_AT, None)
        if replaced_at is not None and claim["predicate"] not in self.single_valued:  # else its successor ends it
            claim["valid_to"] = replaced_at
        claim["statement"] = texts.get("statement") or state_plainly(*(texts[name] for name in REQUIRED))
        claim["visibility"] = self.visibility
        claim |= {name: text for name in QUALIFIERS if (text := texts.get(f"claim_{name}"))}
        quoted = texts.get("evidence") or claim["statement"]
        user_id = texts.get(USER) or self.user
        whose = [user_id] if user_id else []  # an id is unique in a space, and two users may say the same
        digest = sha256(canonical([claim, quoted, texts.get("id") or None, *whose])).hexdigest()[:16]
        evidence = {"id": f"row-{digest}", "text": quoted, "visibility": claim["visibility"]}
        claim |= {"id": texts.get("id") or digest, "evidence": [{"id": evidence["id"]}]}
        return {"evidence": [evidence], "assertions": [claim], "note": quoted == claim["statement"], "user_id": user_id}

    def _time(self, name: str, cell: Any) -> Any:
        try:
            return unmistakable(self.dates.read(cell)) if isinstance(cell, str) else cell
        except AmbiguousDateError:
            raise
        except ValueError as invalid:
            raise ValueError(f"{name} {cell[:40]!r}: {invalid}") from None


def as_column(message: str) -> str:
    """A message about the observation that a row became, in terms of the row."""
    return message.removeprefix("assertions[0].").replace("evidence[0].text", "evidence", 1)


def _text(name: str, cell: Any) -> str:
    if isinstance(cell, list | dict):
        raise ValueError(f"{name}: must be text, not a list or an object")
    text = "" if cell is None else cell if isinstance(cell, str) else canonical(cell).decode()
    if UNDECODED.search(text):
        raise UnicodeError
    if "\0" in text:
        raise ValueError(f"{name}: contains a NUL character")
    return text
