"""Taking out of a text what its writer marked as not so: open tasks, and words that are struck through."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hitherto.files.markdown_text import ITEM_MARKER, OPEN_BOX, TASK_START, fenced

OPEN_TASK, STRUCK = "an open task", "struck through"
_TASK = re.compile(rf"{TASK_START}{OPEN_BOX}[*\s]*(.*)")
_ITEM = re.compile(ITEM_MARKER)
_STRUCK_OR_CODE = re.compile(
    r"(?<!`)(`++)[^`]++\1|(?<![\\~])(?:~~(?!~)((?:[^~]|~(?!~))++)(?<!\\)~~|<(?:del|s|strike)>([^<]*+)</\w+>)[ \t]?"
)
_ONLY_A_REMARK = re.compile(
    r"\W*+(?:(?<=\()[^)]*\)\W*|(?:no longer|not any ?more|done|fixed|obsolete|outdated|deprecated|superseded"
    r"|replaced|resolved|removed|reverted|dropped|cancell?ed|wrong)\b.*)?",
    re.I | re.S,
)
_BEFORE_TEXT = re.compile(rf"{ITEM_MARKER}?(?:\[[xX]])?[\W\d]*(?:[^*]{{1,80}}\*\*[:\s]*)?")


class Removed(NamedTuple):
    offset: int  # of its line
    why: str
    text: str
    without_remark: str = ""


def is_struck(text: str) -> bool:
    return text != (rest := unstruck(text)) and not rest


def unstruck(text: str) -> str:
    """Empty if no more than a remark on the struck words would be left."""
    spans = [found for found in _STRUCK_OR_CODE.finditer(text) if not found[1]]
    if not spans:
        return text
    rest = _STRUCK_OR_CODE.sub(lambda found: found[0] if found[1] else "", text)
    before = text[: spans[0].start()]
    begins_struck = len(before) < 200 and _BEFORE_TEXT.fullmatch(before)
    return "" if begins_struck and _ONLY_A_REMARK.fullmatch(rest[len(before) :]) else rest


def _first_struck(text: str) -> str:
    return next(found[2] or found[3] or "" for found in _STRUCK_OR_CODE.finditer(text) if not found[1])


def _unmarked(text: str) -> str:
    return text[found.end() :] if (found := _ITEM.match(text)) else text


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def settled(lines: Sequence[str]) -> tuple[list[str], list[Removed]]:
    """The lines that are left, and what was removed. An item takes along all that is nested in it."""
    kept: list[str] = []
    removed: list[Removed] = []
    in_code, end, gone = list(fenced(list(lines))), 0, None
    while (start := end) < len(lines):
        end += 1
        while end < len(lines) and _wraps(lines[end - 1], lines[end]) and not (in_code[start] or in_code[end]):
            end += 1
        text = "\n".join(lines[start:end])
        if gone is not None and (not text.strip() or _depth(text) > gone):
            removed += [Removed(start, removed[-1].why, _unmarked(text))] if text.strip() else []
            continue
        gone = None
        if in_code[start]:
            kept.append(text)
        elif task := _TASK.match(text):
            removed.append(Removed(start, OPEN_TASK, text[task.start(1) :]))
            gone = _depth(text)
        elif (rest := unstruck(text)) == text:
            kept += lines[start:end]
        elif rest:
            removed += [Removed(start, STRUCK, m[2] or m[3] or "") for m in _STRUCK_OR_CODE.finditer(text) if not m[1]]
            kept += rest.split("\n")
        else:
            whole = _STRUCK_OR_CODE.sub(lambda m: m[0] if m[1] else f"{m[2] or m[3] or ''} ", _unmarked(text))
            removed.append(Removed(start, STRUCK, whole, _first_struck(text)))
            gone = _depth(text)
    return kept, removed


def _wraps(above: str, line: str) -> bool:
    return bool(above.strip() and line.strip()) and not (_ITEM.match(line) or _TASK.match(line))
