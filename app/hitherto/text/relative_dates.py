"""The periods that a question counts from now, such as "last Tuesday". All text is in lower case."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from hitherto.text.spans import NEAR_DAYS, NUMBERS, STEPS, WEEKDAYS, calendar_span, unit_span
from hitherto.wire.times import DAY, MONTHS


def _either(phrases: Iterable[str]) -> str:
    return "|".join(phrases).replace(" ", "[ ]")


MONTH = rf"(?:{'|'.join(MONTHS)})\b\.?"
_STEPS = STEPS | {"previous": -1, "past": -1, "this past": -1, "coming": 1, "this coming": 1}
_COUNTS = NUMBERS | {"a couple of": 2, "couple of": 2, "a couple": 2, "couple": 2, "a few": 3, "few": 3}
_LENGTHS = {"minute": DAY // 1440, "hour": DAY // 24, "day": DAY, "week": 7 * DAY, "fortnight": 14 * DAY}
_COUNT = rf"(?:\d{{1,3}}|(?:twenty|thirty|forty|fifty)[ -](?:{'|'.join([*NUMBERS][:9])})|{_either(_COUNTS)})"
_UNIT, _STEP = "|".join([*_LENGTHS, "month", "quarter", "year"]), _either(_STEPS)
_DAY_OF_MONTH = r"\d\d?(?:st|nd|rd|th)?"
_LEADS = "|".join(f"(?<=\\b{word}[ ])" for word in "on by since until before after from".split())
RELATIVE = re.compile(
    rf"""\b(?:
        (?:the\s)?(?P<near>{_either(NEAR_DAYS)})
      | the\s(?P<before_last>week|weekend|month|year)\sbefore\slast
      | (?P<distance>{_COUNT})\s(?P<distant_unit>{_UNIT}|weekend)s?\s(?P<way>ago|back|from\snow)(?:\stoday)?
      | (?:the\s|(?=past)|(?=\w+\s{_COUNT}\s))(?P<reach>last|past|previous|next|coming)\s
        (?:(?P<length>{_COUNT})\s)?(?P<long_unit>{_UNIT})s?
      | (?:(?P<step>{_STEP})\s|{_LEADS})(?P<weekday>{"|".join(WEEKDAYS)})
        (?:\s(?P<of_week>last|this|next)\sweek)?
      | (?P<unit_step>{_STEP}|(?<=over\s)the|(?<=at\s)the)\s
        (?P<unit>weekend|(?<!the\s)(?:week|month|quarter|year))
      | (?:(?P<month_lead>in|during|last|this|next)\s|{_LEADS})
        (?:(?:the\s)?(?P<day_before>{_DAY_OF_MONTH})\s(?:of\s)?)?(?P<month>{MONTH})(?:\s(?P<day_after>{_DAY_OF_MONTH}))?
        (?:\s(?:of\s)?(?P<of_year>last|this|next)\syear)?
    )(?!\w)""",
    re.VERBOSE,
)


def relative_span(found: re.Match[str], now: int, *, ahead: bool) -> tuple[int, int] | None:
    """A weekday or a month that stands alone is the latest one, or if the question looks `ahead` the next."""
    if found["near"]:
        return unit_span(now, "day", NEAR_DAYS[found["near"]])
    if found["before_last"]:
        return unit_span(now, found["before_last"], -2)
    if found["unit"]:
        return unit_span(now, found["unit"], _STEPS.get(found["unit_step"], 0 if ahead else -1))
    if found["distance"]:
        return _distant(now, found["distant_unit"], _count(found["distance"]) * (1 if "now" in found["way"] else -1))
    if found["reach"]:
        other_end = _moved(now, found["long_unit"], _count(found["length"] or "a") * _STEPS[found["reach"]])
        return (min(now, other_end), max(now, other_end)) if other_end != now else None
    if found["weekday"]:
        monday, step, day = unit_span(now, "week", 0)[0], found["step"], WEEKDAYS.index(found["weekday"])
        spans = [unit_span(monday, "day", day + 7 * weeks) for weeks in (-1, 0, 1)]
        week = found["of_week"] or (step if step == "this" else None)
        return spans[STEPS[week] + 1] if week else _nearest(spans, now, step, ahead)
    year, month = datetime.fromtimestamp(now / 1000, UTC).year, MONTHS[found["month"].rstrip(".")]
    day = int((found["day_before"] or found["day_after"] or "0").rstrip("stndrh"))
    if found["of_year"] or found["month_lead"] == "this":
        return calendar_span(year + STEPS[found["of_year"] or "this"], month, day)
    spans = [span for away in range(-4, 5) if (span := calendar_span(year + away, month, day))]
    return _nearest(spans, now, found["month_lead"], ahead) if spans else None


def _count(words: str) -> int:
    return int(words) if words.isdecimal() else _COUNTS.get(words) or sum(NUMBERS[w] for w in re.split("[ -]", words))


def _moved(now: int, unit: str, count: int) -> int:
    """The same time of day, and as far as that month has one the same day of the month."""
    if unit in _LENGTHS:
        return now + count * _LENGTHS[unit]
    start, end = unit_span(now, "month", count * {"quarter": 3, "year": 12}.get(unit, 1))
    return min(start + now - unit_span(now, "month", 0)[0], end - DAY + now % DAY)


def _distant(now: int, unit: str, count: int) -> tuple[int, int]:
    if unit in ("minute", "hour", "fortnight"):
        return unit_span(_moved(now, unit, count), "week" if unit == "fortnight" else "day", 0)
    return unit_span(now, unit, count)


def _nearest(spans: list[tuple[int, int]], now: int, step: str | None, ahead: bool) -> tuple[int, int] | None:
    way = _STEPS.get(step or "")
    if way == 1 or (ahead and not way):
        return min((span for span in spans if span[0 if way else 1] > now), default=None)
    return max((span for span in spans if span[1 if way else 0] <= now), default=None)
