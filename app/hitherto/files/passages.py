"""A passage is what `ingest` stores as one piece: a paragraph of a document, or a turn of a conversation."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from hitherto.files.markdown_text import FRONT_MATTER, fenced
from hitherto.wire.base import Json

_HEADINGS = re.compile(r"(?:#{1,6} .*+\n?|.++\n(?:=++|--++)(?:\n|$))++")
_RULE = re.compile(r"[-*_= ]{3,}")


class Passage(NamedTuple):
    text: str
    author: str | None = None
    time: int | None = None
    thread: str | None = None  # the conversation, unless the file is the only one
    key: str | None = None  # what its format calls it, by which it is known in any other file
    user: str | None = None
    claim: Json | None = None  # for a passage that is a fact already: the fields of its claim
    revises: bool = False  # an earlier export may have had other words under the same key
    line: int = 0


def paragraphs(text: str) -> Iterator[Passage]:
    """Front matter and headings join the paragraph below them, and a block of code or a key stays whole."""
    front = FRONT_MATTER.match(text)
    above = [front[0].strip()] if front else []
    lines = text[front.end() if front else 0 :].split("\n")
    number = text.count("\n", 0, front.end() if front else 0) + 1
    marked = zip(lines, fenced(lines), _in_private_key(lines), strict=True)
    for filled, run in groupby(marked, lambda line: bool(line[0].strip()) or any(line[1:])):
        block = [line[0] for line in run]
        paragraph = "\n".join(block).strip()
        if filled and not _RULE.fullmatch(paragraph):
            above.append(paragraph)
            if not _HEADINGS.fullmatch(paragraph):
                yield Passage("\n".join(above), line=number)
                above = []
        number += len(block)
    if above:
        yield Passage("\n".join(above), line=number - 1)


def _in_private_key(lines: list[str]) -> Iterator[bool]:
    """An encrypted key has a blank line, and screening would not know the part below it."""
    inside = False
    for line in lines:
        inside = "-----END " not in line and (inside or ("-----BEGIN " in line and "PRIVATE KEY" in line))
        yield inside
