"""Which claims of a space the entries of a MEMORY.md file stand for, and which came from that file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from hitherto.core.memory.scope import Scope
from hitherto.core.memory.tombstones import statement_key
from hitherto.features.portable.entries import DAY_GIVEN, Held, load, one_line
from hitherto.files.cues import first_words
from hitherto.files.markdown_text import tidy
from hitherto.wire.files import Entry, ImportEntries


def topic_of(entry: Entry) -> str:
    return one_line(entry.topic or "") or first_words(entry.fact)


def _words(text: str) -> str:
    """The same for texts that differ only in their Markdown."""
    return " ".join(re.findall(r"\w[\w#+]*", text))


class Matching:
    """Which of a file's entries the space holds already, or has erased."""

    def __init__(self, held: list[Held], entries: Sequence[Entry], erased: set[str]) -> None:
        by_text = defaultdict(list)
        for one in held:
            # An entry with no date matches whichever day it was given, or importing tomorrow would add it again.
            for date in (one.entry.date, None):
                by_text[date, one.entry.topic, one.entry.fact].append(one)
        self.entries = [entry for entry in entries if erased.isdisjoint([entry.fact, *entry.parts])]
        self.same = [by_text[entry.date, topic_of(entry), entry.fact] for entry in self.entries]


async def match(scope: Scope, entries: Sequence[Entry], user_id: str | None) -> tuple[list[Held], Matching]:
    held, entries = await load(scope), [replace(entry, fact=tidy(entry.fact)) for entry in entries]
    keys = {statement_key(scope, text, user_id): text for entry in entries for text in (entry.fact, *entry.parts)}
    erased = {keys[key] for key in await scope.column("find_tombstones", keys=list(keys))}
    return held, Matching(held, entries, erased - {one.entry.fact for one in held})


class FileClaims:
    """A file is known by its source and its origins.

    A claim that was stored with no origins has only a base name, which many files share. It is taken for this file's
    if the file still holds a claim that was imported along with it.
    """

    def __init__(self, request: ImportEntries, held: list[Held], matching: Matching) -> None:
        self.source, self.origins = request.source, set(request.origins)
        self.base_name = PurePosixPath(request.source).name
        self.by_words = defaultdict(list)
        for one in held:
            if self._is_marked(one) or self._is_namesake(one):
                self.by_words[_words(one.entry.fact)].append(one)
        pairs = [(entry, one) for entry, same in zip(matching.entries, matching.same, strict=True) for one in same]
        reread = [one for entry in matching.entries for one in self.earlier_readings(entry)]
        self.revisions = {one.item.revision for one in [*reread, *(one for _, one in pairs)] if self._is_namesake(one)}
        self.copied = {_file_of(one) for entry, one in pairs if entry.date and not entry.parts}

    def _is_marked(self, one: Held) -> bool:
        return one.source == self.source and (not self.origins or not self.origins.isdisjoint(one.origins))

    def _is_namesake(self, one: Held) -> bool:
        return not one.origins and one.source == self.base_name

    def owns(self, one: Held) -> bool:
        return self._is_marked(one) or (self._is_namesake(one) and one.item.revision in self.revisions)

    def may_edit(self, one: Held) -> bool:
        return self._is_marked(one) or (self._is_namesake(one) and bool(self.revisions))

    def is_anothers(self, one: Held) -> bool:
        return bool(one.origins) and not self._is_marked(one)

    def may_have_exported(self, one: Held) -> bool:
        """Whether an entry with this claim's very date and topic has them from an export, and not by chance."""
        return not one.source or _file_of(one) in self.copied or bool(one.metadata.get(DAY_GIVEN))

    def earlier_readings(self, entry: Entry) -> list[Held]:
        """The file's claims that say a part of the entry, under a topic that the entry names too."""
        found = dict.fromkeys(one for part in entry.parts for one in self.by_words.get(_words(part), [])[:200])
        said = _words(f"{topic_of(entry)} {entry.fact}") if found else ""
        return [
            one
            for one in found
            if (one.entry.topic == first_words(one.entry.fact) or _words(one.entry.topic or "") in said)
            and (entry.date in (None, one.entry.date) or not one.origins or one.metadata.get(DAY_GIVEN))
        ]

    def saying(self, texts: Iterable[str]) -> list[Held]:
        """The file's claims of these texts, alone or after their context."""
        wanted = set(map(_words, texts)) - {""}
        return [
            one
            for claims in (self.by_words.values() if wanted else [])
            for one in claims
            if any(_words(ending) in wanted for ending in _endings(one.entry.fact))
        ]


def _file_of(one: Held) -> tuple[str | None, frozenset[str]]:
    return one.source, frozenset(one.origins)


def _endings(fact: str) -> list[str]:
    return [fact.split(": ", count)[-1] for count in range(4)]
