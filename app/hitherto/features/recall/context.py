"""Recalled claims as lines for a prompt."""

from hitherto.text.words import phrase
from hitherto.wire.recall import Recalled
from hitherto.wire.times import DAY, format_time

_MAX_SOURCES = 3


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
