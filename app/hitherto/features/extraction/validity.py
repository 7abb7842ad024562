"""When a claim holds, from its tense and the words that its evidence has for its start and its end."""

import re
from datetime import UTC

from hitherto.text.time_words import COUNTABLE, Span, lasting, periods, plain
from hitherto.wire.base import Json
from hitherto.wire.times import DAY
from hitherto.wire.zones import find_zone, from_local, to_local

TENSES = ("past", "present", "future")
_RANGE = re.compile(r"(?<!\bup) (?=(?:to|until|till|through) )| ?– ?")


def validity(
    since: str, until: str, tense: str, evidence: Json, *, is_event: bool = False
) -> tuple[int | None, int | None]:
    """`valid_from` and `valid_to`. The tense says which June "June" is. Words that name no time count as none."""
    zone, told_at = find_zone(evidence.get("timezone") or "UTC") or UTC, evidence.get("event_time")
    now = to_local(zone, told_at) if told_at is not None and told_at in COUNTABLE else None
    since, until = _RANGE.split(plain(since))[0], _RANGE.split(plain(until))[-1]
    bounds = _ended(since, until, now) if tense == "past" else _ongoing(since, until, now, tense == "future")
    start, end = (None if bound is None else from_local(zone, bound) for bound in bounds)
    if end is None and tense == "past" and not is_event:  # it was over by then; an event stays a fact
        end = told_at
    if start is None:
        return told_at if end is None or (told_at is not None and told_at < end) else None, end
    return start, end if end is not None and start < end else None


def _back_from(origin: int | None, spans: list[Span]) -> Span | None:
    """The first that is met on going that way, or else the nearest."""
    return max(
        (span for span in spans if origin is not None and span.start <= origin), default=min(spans, default=None)
    )


def _on_from(origin: int | None, spans: list[Span]) -> Span | None:
    return min((span for span in spans if origin is not None and span.end > origin), default=max(spans, default=None))


def _ended(since: str, until: str, now: int | None) -> tuple[int | None, int | None]:
    starts = periods(since, now, None)
    if len(starts) == 1 and starts[0].end - starts[0].start <= 31 * DAY:  # "from June 2019 to August"
        last = _on_from(starts[0].start, periods(until, now, starts[0].start))
    else:
        last = _back_from(now, periods(until, now, now))
    near = last.start if last else now
    first = _back_from(near, periods(since, now, near)) or lasting(since, last and last.start, -1)
    start = first and first.start
    if not (last := last or lasting(until, start, 1)):
        return start, None
    # It ended at some time in the period. The period's start leaves no overlap with what began in it.
    to_its_end = re.search(r"\b(through|end)\b", until) or (start is not None and start >= last.start)
    return start, last.end if to_its_end else last.start


def _ongoing(since: str, until: str, now: int | None, future: bool) -> tuple[int | None, int | None]:
    starts = periods(since, now, now)
    first = _on_from(now, starts) if future else _back_from(now, starts) or lasting(since, now, -1)
    start = first and first.start
    near = max((time for time in (now, start) if time is not None), default=None)
    counted_from = near if start is None or re.search(r"\b(next|another|more)\b", until) else start
    last = _on_from(near, periods(until, now, near)) or lasting(until, counted_from, 1)
    return start, last and last.end
