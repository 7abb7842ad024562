"""Reading JSON and JSON Lines of any size, a record at a time, with the line on which each begins."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple, TextIO

MAX_RECORD_CHARACTERS = 32 * 2**20
_AHEAD = 2**20  # an object within this many characters is decoded whole
_BLANK = re.compile("[ \t\r\n\ufeff]*")  # files that were joined keep their byte order marks
_LONGEST_TOKEN = 12  # an error this near the end of the buffer may only be a word or an escape that is cut off
_decode = json.JSONDecoder().raw_decode


class Record(NamedTuple):
    line: int
    value: Any
    began: int | None = None  # for a piece of a large object, the line of that object


class Unreadable(NamedTuple):
    line: int
    cause: str


class _BrokenError(Exception):
    """Carries an `Unreadable`."""


def records(stream: TextIO, lists: Collection[str] = ()) -> Iterator[Record | Unreadable]:
    """The members of an array, or the values that follow one another, as in JSON Lines.

    A large object comes in pieces if it has an array under one of the names in `lists`. Each piece has one member of
    that array, and the fields that stand before it.

    After a broken record, reading goes on at the next line that begins with a brace. After a broken array it ends.
    """
    reader = _Reader(stream, lists)
    while first := reader.peek():
        try:
            yield from reader.array() if first == "[" else reader.value()
        except _BrokenError as broken:
            yield broken.args[0]
            if first == "[" or not reader.skip_to_next_record():
                return


class _Reader:
    def __init__(self, stream: TextIO, lists: Collection[str]) -> None:
        self.stream, self.lists = stream, lists
        self.buffer, self.at, self.line, self.ended = "", 0, 1, False

    def _read_more(self, size: int = _AHEAD) -> bool:
        more = "" if self.ended else self.stream.read(size)
        if more:
            self.buffer, self.at = self.buffer[self.at :] + more, 0
        self.ended = not more
        return not self.ended

    def _move_to(self, position: int) -> None:
        self.line += self.buffer.count("\n", self.at, position)
        self.at = position

    def _broken(self, cause: str, position: int | None = None) -> _BrokenError:
        return _BrokenError(Unreadable(self.line + self.buffer.count("\n", self.at, position or self.at), cause))

    def peek(self) -> str:
        """The next character that is not blank, or nothing at the end."""
        while True:
            blank = _BLANK.match(self.buffer, self.at)
            self._move_to(blank.end() if blank else self.at)
            if self.at < len(self.buffer) or not self._read_more():
                return self.buffer[self.at : self.at + 1]

    def skip_to_next_record(self) -> bool:
        while (found := self.buffer.find("\n{", self.at)) < 0:
            self._move_to(max(len(self.buffer) - 1, self.at))
            if not self._read_more():
                return False
        self._move_to(found + 1)
        return True

    def _attempt(self) -> Record | None:
        """The next value, or None if it runs past the end of the buffer."""
        try:
            value, end = _decode(self.buffer, self.at)
        except json.JSONDecodeError as failure:
            in_string = failure.msg.startswith("Unterminated")
            if not self.ended and (in_string or failure.pos > len(self.buffer) - _LONGEST_TOKEN):
                return None
            raise self._broken(_cause(failure, in_string), failure.pos) from None
        except (RecursionError, ValueError):
            raise self._broken("a record is nested too deeply, or has a number that is too long") from None
        if end > len(self.buffer) - _LONGEST_TOKEN and not self.ended:  # a number may go on
            return None
        record = Record(self.line, value)
        self._move_to(end)
        return record

    def _whole(self) -> Record:
        self.peek()
        while not (record := self._attempt()):
            if (held := len(self.buffer) - self.at) > MAX_RECORD_CHARACTERS:
                raise self._broken(f"a record is longer than {MAX_RECORD_CHARACTERS} characters")
            self._read_more(max(held // 2, _AHEAD))
        return record

    def _expect(self, marks: str) -> str:
        if not (mark := self.peek()):
            raise self._broken("the file is cut short")
        if mark not in marks:
            raise self._broken(f"not valid JSON: expecting {' or '.join(marks)}")
        self.at += 1
        return mark

    def _members(self, closing: str) -> Iterator[None]:
        """Stops before each member of the array or object that begins here."""
        self.at += 1
        if self.peek() == closing:
            self.at += 1
            return
        yield
        while self._expect("," + closing) == ",":
            if self.peek() == closing:
                raise self._broken(f"not valid JSON: a comma before the closing {closing}")
            yield

    def array(self) -> Iterator[Record]:
        return (self._whole() for _ in self._members("]"))

    def value(self) -> Iterator[Record]:
        if len(self.buffer) - self.at < _AHEAD:
            self._read_more(2 * _AHEAD)
        if record := self._attempt() if self.peek() == "{" else self._whole():
            yield record
            return
        line, fields, in_pieces = self.line, dict[str, Any](), False
        for _ in self._members("}"):
            name = str(self._whole().value)
            self._expect(":")
            if name in self.lists and self.peek() == "[":
                in_pieces = True
                yield from (Record(member.line, fields | {name: [member.value]}, line) for member in self.array())
            else:
                fields[name] = self._whole().value
        if not in_pieces:
            yield Record(line, fields)


def _cause(failure: json.JSONDecodeError, in_string: bool) -> str:
    before, rest = failure.doc[max(failure.pos - 200, 0) : failure.pos], failure.doc[failure.pos : failure.pos + 200]
    if in_string or (failure.pos > len(failure.doc) - _LONGEST_TOKEN and not re.search("[]}]", rest)):
        return "the file is cut short"
    if before.rstrip().endswith(",") and rest.startswith(("]", "}")):
        return f"not valid JSON: a comma before the closing {rest[0]}"
    if failure.msg.startswith("Invalid control") and rest.startswith(("\n", "\r")):
        return "not valid JSON: the line ends inside a string"
    return f"not valid JSON: {failure.msg[0].lower()}{failure.msg[1:].removesuffix(' at')}"
