"""The times that English words in evidence can mean. All are local, and today's date plays no part."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from hitherto.text.periods import dated_span
from hitherto.text.spans import NEAR_DAYS, NUMBERS, STEPS, WEEKDAYS, calendar_span, unit_span
from hitherto.wire.times import DAY, MONTHS, day_start

COUNTABLE = range(day_start(1000), day_start(9000))  # no count from here leaves the years that datetime has

_NEAR_DAYS = NEAR_DAYS | {"now": 0}

_STEP, _WEEKDAY = "|".join(STEPS), "|".join(WEEKDAYS)
_ROUGHLY = "about|around|almost|nearly|over"
_AMOUNT = rf"(?:(?P<count>\d{{1,3}}|{'|'.join(NUMBERS)}) (?:more )?|(?<=another ))(?P<unit>day|week|month|year)s?"
_DURATION = re.compile(rf"(?:(?:for|the|past|last|next|another|{_ROUGHLY}) )*{_AMOUNT}(?: now)?")
_LEAD = re.compile(
    rf"(?:(?:since|until|till|up|to|through|from|in|on|by|as of|starting|effective|for|the|{_ROUGHLY}) )*"
    r"(?:(?P<edge>start of|beginning of|end of|before|after) (?:the )?|beginning (?:in |on )?)?"
)
_TIME_OF_DAY = re.compile(r"(?<!this)(?<!last) (?:morning|afternoon|evening|night)$| at (?:\d.*|noon)$|[t ]\d\d?:.*$")
_LEADING_WEEKDAY = re.compile(rf"^(?:{_WEEKDAY}) (?:the )?")
_DISTANCE = re.compile(rf"{_AMOUNT}(?: (?:(?P<ago>ago)|from now|from today))?")
_UNIT = re.compile(rf"(?P<step>{_STEP}) (?P<unit>week|month|year)")
_RECURRING = re.compile(
    rf"(?:(?P<step>{_STEP}) )?(?:(?P<weekday>{_WEEKDAY})|(?:(?P<day_before>\d\d?) (?:of )?)?"
    rf"(?P<month>{'|'.join(MONTHS)})(?: (?:the )?(?P<day_after>\d\d?))?(?: (?:of )?(?P<year>{_STEP}) year)?)"
)


class Span(NamedTuple):
    start: int
    end: int


def plain(words: str) -> str:
    """The form that the other functions take."""
    return " ".join(re.sub(r"(?<=\d)(st|nd|rd|th)\b|[.,]", " ", words[:100].lower()).split())


def lasting(words: str, origin: int | None, sign: int) -> Span | None:
    """The instant at the other end of "for two weeks"."""
    if origin is None or not (found := _DURATION.fullmatch(words)):
        return None
    start, end = _away(found, origin, sign)
    if end - start > DAY:  # a month: keep the day, as far as it has one
        start = min(start + origin - origin % DAY - unit_span(origin, "month", 0)[0], end - DAY)
    return Span(start, start)


def periods(words: str, now: int | None, near: int | None) -> list[Span]:
    """In order, those that the words may name: one, or for words such as "June" those around `near`."""
    if _DURATION.fullmatch(words) or not (lead := _LEAD.match(words)):
        return []
    phrase = _LEADING_WEEKDAY.sub("", _TIME_OF_DAY.sub("", words[lead.end() :]))
    dated = dated_span(phrase)
    spans = [dated] if dated else _relative(phrase, now) or _recurring(phrase, now, near)
    return [_edge(lead["edge"], start, end) for start, end in spans if start in COUNTABLE]


def _edge(edge: str | None, start: int, end: int) -> Span:
    edges = {None: (start, end), "end of": (end - DAY, end), "before": (start, start), "after": (end, end)}
    return Span(*edges.get(edge, (start, start + DAY)))


def _away(amount: re.Match[str], origin: int, sign: int) -> tuple[int, int]:
    """Weeks are counted in days and years in months, so that a year after December is not the next January."""
    count = sign * (NUMBERS.get(amount["count"] or "a") or int(amount["count"]))
    unit, each = {"week": ("day", 7), "year": ("month", 12)}.get(amount["unit"], (amount["unit"], 1))
    return unit_span(origin, unit, count * each)


def _relative(phrase: str, now: int | None) -> list[tuple[int, int]]:
    if now is None:
        return []
    if phrase in _NEAR_DAYS:
        return [unit_span(now, "day", _NEAR_DAYS[phrase])]
    if found := _UNIT.fullmatch(phrase):
        return [unit_span(now, found["unit"], STEPS[found["step"]])]
    found = _DISTANCE.fullmatch(phrase)
    return [_away(found, now, -1 if found["ago"] else 1)] if found else []


def _recurring(phrase: str, now: int | None, near: int | None) -> list[tuple[int, int]]:
    if phrase in ("week", "month", "year") and near is not None:
        return [unit_span(near, phrase, away) for away in (-1, 0, 1)]
    found = _RECURRING.fullmatch(phrase)
    if not found or (origin := now if found["step"] or found["year"] else near) is None:
        return []
    moment = datetime.fromtimestamp(origin / 1000, UTC)
    if found["weekday"]:
        ahead = WEEKDAYS.index(found["weekday"]) - moment.weekday()
        spans = [unit_span(origin, "day", ahead + weeks * 7) for weeks in (-1, 0, 1, 2)]
    else:
        month, day = MONTHS[found["month"]], int(found["day_before"] or found["day_after"] or 0)
        years = [STEPS[found["year"]]] if found["year"] else range(-4, 5)  # far enough for a 29 February
        spans = [span for away in years if (span := calendar_span(moment.year + away, month, day))]
    if found["step"] == "last":
        return [span for span in spans if span[1] <= origin]
    return [span for span in spans if span[0] > origin] if found["step"] == "next" else spans
