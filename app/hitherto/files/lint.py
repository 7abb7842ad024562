"""Checking a MEMORY.md file. The warnings go by English wording, and can be wrong."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hitherto.files.memory_md import Named
from hitherto.files.outline import Document
from hitherto.wire.files import Entry

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.S)
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\betc)(?<!\bvs)(?<!\b[DM]r)[.!?]+(?:\s+(?![a-z])|$)|[。！？]")
_READS_AS = {
    "a plan": r"\b(todo|next steps?|we (will|plan|intend|might|could|are going)|i (will|plan)"
    r"|(we|i)'ll|plans? to|let's|maybe|someday)\b",
    "a question": r"[?？](\s|$)",
    "a log of work": r"(^|[.!]\s+)((today|yesterday),? )?((i|we) (just |have )?)?"
    r"(fixed|added|implemented|refactored|updated|"
    r"removed|merged|finished|completed|ran|investigated|worked on|spent|debugged|deployed|wrote)\b",
}


class Finding(NamedTuple):
    line: int
    severity: str  # error or warning
    message: str


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def lint(document: Document, agents_md: str = "") -> list[Finding]:
    said = [
        words
        for part in re.split(r"\n\s*(?:\n|[-*#]+ )", agents_md)
        for s in _sentences(part)
        if len(words := _words(s)) > 2
    ]
    findings = [Finding(line, "error", message) for line, message in document.problems]
    named = Named((entry, entry) for entry in document.entries)
    for entry in document.entries:
        findings += [Finding(entry.line, "error", message) for message in _errors(entry, named)]
        findings += [Finding(entry.line, "warning", message) for message in _warnings(entry, said)]
    return sorted(findings)


def _errors(entry: Entry, named: Named[Entry]) -> Iterator[str]:
    yield from (f"the entry has no {part.title()}" for part in ("date", "topic") if not getattr(entry, part))
    for replaces in entry.replaces:
        if old := next((other for other in named.by(replaces) if other is not entry), None):
            yield f"the entry that it replaces is still in the file, at line {old.line}; remove that one"


def _warnings(entry: Entry, said: list[set[str]]) -> Iterator[str]:
    prose = re.sub(r"(?m)^\d+\. ", "", _CODE.sub("Code", entry.fact))
    sentences = _sentences(prose)
    if len(sentences) > 4:
        yield f"the Fact has {len(sentences)} sentences; say it in four or fewer"
    for kind, pattern in _READS_AS.items():
        if re.search(pattern, prose, re.IGNORECASE):
            yield f"the Fact reads as {kind}; an entry says what is settled"
    if any(
        len(words & other) >= 0.8 * len(words | other)
        for words in map(_words, _sentences(entry.fact))
        for other in said
    ):
        yield "the Fact repeats AGENTS.md, which an agent reads anyway"
