"""When a claim holds, from the English words that its evidence uses. Today's date plays no part."""

import re
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from hitherto.text.periods import calendar_span, dated_span, unit_span
from hitherto.text.zones import find_zone, from_local, to_local
from hitherto.wire.base import Json
from hitherto.wire.times import DAY, MONTHS, day_start

TENSES = ("past", "present", "future")
Way = Literal["back", "on"]

_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {word: number for number, word in enumerate(_NUMBER_WORDS.split(), 1)} | {"a": 1, "an": 1}
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_NEAR_DAYS = {
    **dict.fromkeys(["now", "today", "tonight", "this morning", "this afternoon", "this evening"], 0),
    "yesterday": -1,
    "last night": -1,
    "day before yesterday": -2,
    "tomorrow": 1,
    "day after tomorrow": 2,
}
_COUNTABLE = range(day_start(1000), day_start(9000))  # no count from here leaves the years that datetime has
_STEPS = {"last": -1, "this": 0, "next": 1}

_LEAD = re.compile(
    r"(?:(?:since|until|till|up|to|through|from|in|on|by|as of|starting|effective|around|about|for|the) )*"
    r"(?:(?P<edge>start|beginning|end) of (?:the )?|beginning (?:in |on )?)?"
)
_AMOUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_NUMBERS)}) (?P<unit>day|week|month|year)s?"
_DURATION = re.compile(rf"(?:for )?(?:the )?(?:past |last |next |another )?{_AMOUNT}(?: now)?")
_DISTANCE = re.compile(rf"{_AMOUNT}(?: (?:(?P<ago>ago)|from now|from today))?")
_UNIT = re.compile(r"(?:(?P<step>last|this|next) )?(?P<unit>week|month|year)")
_RECURRING = re.compile(
    rf"(?:(?P<step>last|this|next) )?(?:(?P<weekday>{'|'.join(_WEEKDAYS)})|(?:(?:{'|'.join(_WEEKDAYS)}) )?"
    rf"(?:(?P<day_before>\d\d?) (?:of )?)?(?P<month>{'|'.join(MONTHS)})(?: (?:the )?(?P<day_after>\d\d?))?)"
)


class _Span(NamedTuple):
    """In local time."""

    start: int
    end: int


def validity(since: str, until: str, tense: str, evidence: Json) -> tuple[int | None, int | None]:
    """`valid_from` and `valid_to`. The tense says which June "June" is. Words that name no time count as none."""
    zone, told_at = find_zone(evidence.get("timezone") or "UTC") or UTC, evidence.get("event_time")
    now = to_local(zone, told_at) if told_at is not None and told_at in _COUNTABLE else None
    since, until = _plain(since), _plain(until)
    first, last = _ended(since, until, now) if tense == "past" else _ongoing(since, until, now, tense == "future")
    end = last and last.end
    # What has ended did so at some time in the period. Its start leaves no overlap with what began in that period.
    if (
        last
        and tense == "past"
        and not re.search(r"\b(through|end)\b", until)
        and not (first and first.start >= last.start)
    ):
        end = last.start
    valid_to = None if end is None else from_local(zone, end)
    if first:
        return from_local(zone, first.start), valid_to
    holds_when_told = valid_to is None or (tense != "past" and told_at is not None and told_at < valid_to)
    return told_at if holds_when_told else None, valid_to


def _plain(words: str) -> str:
    return " ".join(re.sub(r"(?<=\d)(st|nd|rd|th)\b|[.,]", " ", words[:100].lower()).split())


def _ended(since: str, until: str, now: int | None) -> tuple[_Span | None, _Span | None]:
    last = _named(until, now, now, "back")
    first = _named(since, now, last.start if last else now, "back") or _lasting(since, last and last.start, -1)
    return first, last or _lasting(until, first and first.start, 1)


def _ongoing(since: str, until: str, now: int | None, future: bool) -> tuple[_Span | None, _Span | None]:
    first = _named(since, now, now, "on" if future else "back") or _lasting(since, None if future else now, -1)
    known = [time for time in (now, first and first.start) if time is not None]
    last = _named(until, now, max(known, default=None), "on") or _lasting(until, first.start if first else now, 1)
    return first, last


def _lasting(words: str, origin: int | None, sign: int) -> _Span | None:
    """The other end of "for two weeks"."""
    if origin is None or not (found := _DURATION.fullmatch(words)):
        return None
    other_end = _away(found, origin, sign).start
    return _Span(other_end, other_end)


def _away(amount: re.Match[str], origin: int, sign: int) -> _Span:
    """Weeks are counted in days and years in months, so that a year after December is not the next January."""
    count = sign * (_NUMBERS.get(amount["count"]) or int(amount["count"]))
    unit, each = {"week": ("day", 7), "year": ("month", 12)}.get(amount["unit"], (amount["unit"], 1))
    return _Span(*unit_span(origin, unit, count * each))


def _named(words: str, now: int | None, near: int | None, way: Way) -> _Span | None:
    """The period that the words name. One that recurs is the first met on going that way from `near`."""
    if _DURATION.fullmatch(words) or not (lead := _LEAD.match(words)):
        return None
    phrase = words[lead.end() :]
    span = dated_span(phrase) or _relative(phrase, now) or _recurring(phrase, now, near, way)
    if not span or span[0] not in _COUNTABLE:
        return None
    start, end = span
    if lead["edge"]:
        return _Span(end - DAY, end) if lead["edge"] == "end" else _Span(start, start + DAY)
    return _Span(start, end)


def _relative(phrase: str, now: int | None) -> tuple[int, int] | None:
    if now is None:
        return None
    if phrase in _NEAR_DAYS:
        return unit_span(now, "day", _NEAR_DAYS[phrase])
    if found := _UNIT.fullmatch(phrase):
        return unit_span(now, found["unit"], _STEPS[found["step"] or "this"])
    if found := _DISTANCE.fullmatch(phrase):
        return _away(found, now, -1 if found["ago"] else 1)
    return None


def _recurring(phrase: str, now: int | None, near: int | None, way: Way) -> tuple[int, int] | None:
    if not (found := _RECURRING.fullmatch(phrase)) or (origin := now if found["step"] else near) is None:
        return None
    spans = _occurrences(found, origin)
    if found["step"] in ("last", "next"):
        way = "back" if found["step"] == "last" else "on"
        spans = [(start, end) for start, end in spans if not start <= origin < end]
    if way == "back":
        return max((span for span in spans if span[0] <= origin), default=None)
    return min((span for span in spans if span[1] > origin), default=None)


def _occurrences(found: re.Match[str], origin: int) -> list[tuple[int, int]]:
    moment = datetime.fromtimestamp(origin / 1000, UTC)
    if found["weekday"]:
        ahead = _WEEKDAYS.index(found["weekday"]) - moment.weekday()
        return [unit_span(origin, "day", ahead + weeks * 7) for weeks in (-1, 0, 1)]
    month, day = MONTHS[found["month"]], int(found["day_before"] or found["day_after"] or 0)
    years = range(moment.year - 4, moment.year + 5)  # far enough for a 29 February
    return [span for year in years if (span := calendar_span(year, month, day))]
