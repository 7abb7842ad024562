"""Telling Markdown's structure from a fact's text, so that no fact can pass for structure."""

import re
from collections.abc import Callable, Iterator

FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?:[\w-]+:.*\n)(?:.*\n)*?(?:---|\.\.\.)[ \t]*(?:\n|$)")
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
OPEN_BOX = r"(?:\[[ \xa0/?!<>~-]?](?![(\[:])|[☐⬜🔲]|\**(?:TODO|FIXME)\**:)"
ITEM_MARKER = r"\s*+(?:>\s*+)*+(?:(?:[-+*]|\d{1,9}[.)])\s++)"
TASK_START = rf"{ITEM_MARKER}?\s*+(?:\**+\[?\d{{4}}-\d\d-\d\d[]*: —–-]++)?"
_BEFORE_BOX = re.compile(rf"^({TASK_START})(\\*+)(?={OPEN_BOX})")
_INLINE = r"(?=<!--|(?<!~)~~(?!~)|<(?:del|s|strike)>)"
_ODD_MARKER = re.compile(r"(\s*+)(?:([-+*•◦▪‣●○■]|\d{1,9}[.)]|#{1,6})\s|([•◦▪‣●]))")
# The start of a line that would be a heading, rule, fence, tag or field, even inside a list or a quotation.
_STRUCTURE = re.compile(
    r"(\s*+(?:(?:>|[-+*]\s|\d{1,9}[.)]\s)\s*+)*)(\\*+)"
    r"(?=#|```|~~~|<(?!!--|(?:del|s|strike)>)|[-=_*][-=_*\s]*+$|\[[^]]*+]:|[*_]*+(?:replaces|supersedes|date|topic|fact)[*_]*+\s*+:)",
    re.IGNORECASE,
)
_COMMENT_OR_CODE = re.compile(r"\\<!--|(?<!`)(`++)[^`]++\1|<!--")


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
    return re.sub(_INLINE, r"\\", text)


def unescape_inline(text: str) -> str:
    return re.sub(rf"\\{_INLINE}", "", text)


def _escape_line(line: str) -> str:
    line = _BEFORE_BOX.sub(r"\1\\\2", escape_inline(line))
    return f"{found[1]}\\{line[found.end(1) :]}" if (found := _STRUCTURE.match(line)) else line


def _unescape_line(line: str) -> str:
    found = _STRUCTURE.match(line)
    line = found[1] + line[found.end(1) + 1 :] if found and found[2] else line
    return unescape_inline(_BEFORE_BOX.sub(lambda box: box[1] + box[2][1:], line))


def escape(fact: str, *, keep_fences: bool) -> str:
    return _outside_fences(fact, _escape_line) if keep_fences else "\n".join(map(_escape_line, fact.split("\n")))


def unescape(text: str) -> str:
    return _outside_fences(text, _unescape_line)


def plain_markers(lines: list[str]) -> list[str]:
    """The lines with the bullets and spaces that word processors and web pages write made Markdown's own."""

    def plain(line: str) -> str:
        spaced = line if "#" in line else line.replace("&nbsp;", "\xa0")  # an exported fact must not become a heading
        if not (found := _ODD_MARKER.match(spaced)) or found[0].isascii() or not spaced[found.end() :].strip():
            return line
        marker = found[2] if found[2] and found[2].isascii() else "-"
        return f"{' ' * len(found[1].expandtabs(4))}{marker} {spaced[found.end() :].lstrip()}"

    return [line if in_code else plain(line) for line, in_code in zip(lines, fenced(lines), strict=True)]


def blank_comments(lines: list[str]) -> tuple[list[str], list[tuple[int, str]]]:
    """The lines without their comments, and each comment with its line. Code keeps them, as does an endless `<!--`."""
    kept, comments, fence = list(lines), [], ""
    last_end = max((number for number, line in enumerate(lines) if "-->" in line), default=-1)
    for index in range(last_end + 1):
        line, opens = kept[index], _FENCE.match(kept[index])
        if fence or opens:
            closes = fence and opens and opens[1].startswith(fence) and line.strip() == opens[1]
            fence = "" if closes else fence or (opens[1] if opens else "")
            continue
        pieces, number, start, at = [], index, 0, 0
        while found := _COMMENT_OR_CODE.search(line, at):
            at = found.end()
            if found[0] != "<!--":
                continue
            if number == last_end and line.find("-->", at) < 0:
                break
            pieces.append(line[start : found.start()])
            begins, said = number, []
            while (end := line.find("-->", at)) < 0:
                said.append(line[at:])
                number += 1
                line, kept[number], at = kept[number], "", 0
            comments.append((begins, " ".join([*said, line[at:end]])))
            start = at = end + 3
        kept[index] = "".join([*pieces, line[start:]])
    return kept, comments
