"""Telling Markdown's structure from a fact's text, so that no fact can pass for structure."""

import re
from collections.abc import Callable, Iterator

FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?:[\w-]+:.*\n)(?:.*\n)*?(?:---|\.\.\.)[ \t]*(?:\n|$)")
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
# The start of a line that would be a heading, rule, fence, tag or field, even inside a list or a quotation.
_STRUCTURE = re.compile(
    r"(\s*+(?:(?:>|[-+*]\s|\d{1,9}[.)]\s)\s*+)*)(\\*+)"
    r"(?=#|```|~~~|<(?!!--)|[-=_*][-=_*\s]*+$|\[[^]]*+]:|[*_]*+(?:replaces|supersedes|date|topic|fact)[*_]*+\s*+:)",
    re.IGNORECASE,
)
_COMMENT_OR_CODE = re.compile(r"\\<!--|(`++)[^`]++\1|<!--")


def tidy(text: str) -> str:
    return "\n".join(line.rstrip() for line in re.split("\r\n|\r|\n", text.strip()))


def fenced(lines: list[str]) -> Iterator[bool]:
    """For each line, whether it belongs to a code block."""
    fence = ""
    for line in lines:
        found = _FENCE.match(line)
        yield bool(fence or found)
        if not fence:
            fence = found[1] if found else ""
        elif found and found[1].startswith(fence) and line.strip() == found[1]:
            fence = ""


def _outside_fences(text: str, change: Callable[[str], str]) -> str:
    lines = text.split("\n")
    return "\n".join(line if inside else change(line) for line, inside in zip(lines, fenced(lines), strict=True))


def escape_inline(text: str) -> str:
    return text.replace("<!--", "\\<!--")


def unescape_inline(text: str) -> str:
    return text.replace("\\<!--", "<!--")


def _escape_line(line: str) -> str:
    line = escape_inline(line)
    return f"{found[1]}\\{line[found.end(1) :]}" if (found := _STRUCTURE.match(line)) else line


def _unescape_line(line: str) -> str:
    found = _STRUCTURE.match(line)
    return unescape_inline(found[1] + line[found.end(1) + 1 :] if found and found[2] else line)


def escape(fact: str, *, keep_fences: bool) -> str:
    return _outside_fences(fact, _escape_line) if keep_fences else "\n".join(map(_escape_line, fact.split("\n")))


def unescape(text: str) -> str:
    return _outside_fences(text, _unescape_line)


def blank_comments(lines: list[str]) -> list[str]:
    """The lines without their comments. Code keeps them, and so does a `<!--` that never ends."""
    kept, fence, index = list(lines), "", 0
    last_end = max((number for number, line in enumerate(lines) if "-->" in line), default=-1)
    while index < len(kept):
        line, opens = kept[index], _FENCE.match(kept[index])
        if fence or opens:
            closes = fence and opens and opens[1].startswith(fence) and line.strip() == opens[1]
            fence = "" if closes else fence or (opens[1] if opens else "")
        elif index <= last_end and (
            start := next((m for m in _COMMENT_OR_CODE.finditer(line) if m[0] == "<!--"), None)
        ):
            rest = (
                [line[start.end() :], *kept[index + 1 : last_end + 1]]
                if "-->" not in line[start.end() :]
                else [line[start.end() :]]
            )
            if (length := next((n for n, text in enumerate(rest) if "-->" in text), None)) is not None:
                joined = line[: start.start()] + rest[length].partition("-->")[2]
                kept[index : index + length + 1] = [joined, *[""] * length]
                continue
        index += 1
    return kept
