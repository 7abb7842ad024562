"""Writing MEMORY.md, and finding the entry that a Replaces line names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar

from hitherto.files.cues import split_date
from hitherto.files.markdown_text import escape, escape_inline
from hitherto.files.memory_reader import parse
from hitherto.wire.files import Entry

TITLE = "# Memory"
MAX_FILE_BYTES = 16 * 2**20

T = TypeVar("T")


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


class Named(Generic[T]):
    """Things that stand for entries, by what a Replaces line may call them: date and topic, or one of the two."""

    def __init__(self, things: Iterable[tuple[Entry, T]]) -> None:
        self._things: dict[tuple[str | None, str], list[T]] = defaultdict(list)
        for entry, thing in things:
            topics = {_folded(entry.topic or ""), ""}
            for name in {(date, topic) for date in (entry.date, None) for topic in topics} - {(None, "")}:
                self._things[name].append(thing)

    def by(self, replaces: str) -> list[T]:
        date, topic = split_date(replaces.strip("[]\"'`* "))
        return self._things.get((date, _folded(topic)), [])


def _folded(topic: str) -> str:
    return topic.casefold().rstrip(".")
