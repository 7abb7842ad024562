"""Recalled claims as lines for a prompt, and a cautious count of their tokens."""

import re
from functools import lru_cache

from hitherto.text.words import phrase
from hitherto.wire.recall import Recalled
from hitherto.wire.times import DAY, format_time

MOST_CHARACTERS_A_TOKEN = 10  # the cheapest text is words of eleven letters and a space, at 1.2 each
_MAX_SOURCES = 3
_LONGEST_CACHED = 32
_PIECES = re.compile(r"([A-Za-z]+(?![A-Za-z0-9]))|([0-9]+(?![A-Za-z0-9]))|([A-Za-z0-9]+|[^ ])")
_PLAIN = re.compile(r"[A-Z]?[a-z]+")
_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_UNSAYABLE = re.compile(r"[^aeiouy]{4}|[aeiou]{3}|[qzj](?![aeiou])|^[^aeiouy]{2,3}$")
_ENGLISH_ENDING = re.compile(
    r"([ts]ion|ment|ing|ed|ly|[ae]nce|it(y|ie)|ure|ive|[ai]ble|[cnrt]al|ous|ful|ness|ght|ter|ate)s?$"
)


def context_line(item: Recalled) -> str:
    """One line, whatever the statement holds, so that no claim can pass itself off as two."""
    memory, claim = item.memory, item.memory.assertion
    start, end = claim.valid_from, claim.valid_to
    notes = [
        f"part of a text of {len(claim.statement):,} characters" if item.excerpt else "",
        memory.lifecycle if memory.lifecycle in ("disputed", "retracted") else "",
        claim.modality if claim.modality != "actual" else "",
        "hypothesized" if claim.role == "hypothesized" else "",
        "provisional" if claim.stability == "provisional" else "",
        "historical" if item.historical else "",
        "stale" if memory.stale else "",
        f"likely outdated by {item.likely_outdated_by}" if item.likely_outdated_by else "",
        f"by {item.shared_by}" if item.shared_by else "",
        f"recorded {format_time(memory.recorded_from // DAY * DAY)}" if start is None else f"from {format_time(start)}",
        "" if end is None else f"until {format_time(end)}",
    ]
    sources = [citation.id for citation in item.citations[:_MAX_SOURCES]]
    more = f" +{item.citations_total - len(sources)}" if item.citations_total > len(sources) else ""
    notes.append(f"cites {', '.join(sources)}{more}" if sources else "")
    aside = "; ".join(filter(None, notes))
    text = f"… {item.excerpt} …" if item.excerpt else claim.statement
    named = claim.subject == "note" or phrase(claim.subject) in phrase(text)
    subject = "" if named else f"{claim.subject}:"
    return " ".join(f"[{claim.id}] {subject} {text} ({aside})".split())


def estimate_tokens(text: str) -> int:
    """Meant never to fall short of a subword tokenizer's count; docs/recall.md says what was measured.

    What reads like a word is priced by its length. Anything else is priced by the byte, which is the worst
    that a byte-level tokenizer can do.
    """
    total = sum([(_price_short if len(run) <= _LONGEST_CACHED else _price_run)(run) for run in text.split(" ")])
    return int(total) + 2  # one for rounding, and one for the end of the line


def _price_run(run: str) -> float:
    """Of what stands between two spaces. A space is free before anything but another space."""
    if _PLAIN.fullmatch(run):
        return _price(run)
    total = 0.0
    for word, digits, other in _PIECES.findall(run):
        if word:
            total += sum(map(_price, _PARTS.findall(word)))
        else:
            total += len(digits) * 0.6 + 0.6 if digits else len(other.encode())
    return total or 1


_price_short = lru_cache(maxsize=2**15)(_price_run)


def _price(part: str) -> float:
    if part.isupper():
        return 0.6 + len(part) * 0.55
    if len(part) > 4 and _ENGLISH_ENDING.search(part):
        return 1.2 + 0.5 * part[0].isupper() + 0.3 * max(len(part) - 11, 0)
    if _UNSAYABLE.search(part.lower()):
        return 0.5 + len(part) * 0.55
    return max(1.2, len(part) * 0.44 if part[0].isupper() else 1.2 + (len(part) - 6) * 0.25)
