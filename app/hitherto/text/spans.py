"""Stretches of the calendar, and the English words for them. Days are UTC, and weeks begin on Monday."""

from datetime import UTC, datetime

from hitherto.wire.times import DAY, day_start

_NUMBER_WORDS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty"""
NUMBERS = {word: number for number, word in enumerate(_NUMBER_WORDS.split(), 1)} | {"a": 1, "an": 1}
NUMBERS |= {"thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "ninety": 90}
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
NEAR_DAYS = {"day before yesterday": -2, "yesterday": -1, "today": 0, "tomorrow": 1, "day after tomorrow": 2}
NEAR_DAYS |= {"last night": -1, "tonight": 0, "this morning": 0, "this afternoon": 0, "this evening": 0}
STEPS = {"last": -1, "this": 0, "next": 1}


def months_span(year: int, month: int, count: int = 1) -> tuple[int, int]:
    first, last = divmod(year * 12 + month - 1, 12), divmod(year * 12 + month - 1 + count, 12)
    return day_start(first[0], first[1] + 1), day_start(last[0], last[1] + 1)


def calendar_span(year: int, month: int = 0, day: int = 0) -> tuple[int, int] | None:
    try:
        start = day_start(year, month or 1, day or 1)
    except ValueError:
        return None
    return (start, start + DAY) if day else months_span(year, month or 1, 1 if month else 12)


def unit_span(now: int, unit: str, away: int) -> tuple[int, int]:
    """The calendar day, week, weekend, month, quarter or year that is so many of them away from `now`."""
    moment = datetime.fromtimestamp(now / 1000, UTC)
    if size := {"month": 1, "quarter": 3, "year": 12}.get(unit):
        return months_span(moment.year, ((moment.month - 1) // size + away) * size + 1, size)
    today = now - now % DAY
    if unit == "day":
        return today + away * DAY, today + (away + 1) * DAY
    monday = today + (away * 7 - moment.weekday()) * DAY
    return monday + (5 * DAY if unit == "weekend" else 0), monday + 7 * DAY
