"""The periods that English words name, and the one that a question asks about."""

import re
from datetime import UTC, datetime

from hitherto.wire.recall import Period
from hitherto.wire.times import DAY, EARLIEST, LATEST, MONTHS, day_start

_MONTH = rf"(?:{'|'.join(MONTHS)})\b\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_LEADS_TO_A_DATE = r"in|during|of|on|at|by|since|until|around|before|after|between|from|to|and|year|early|late|mid"
_DATES = re.compile(
    rf"""\b(?:
        (?P<iso>\d{{4}}-\d\d(?:-\d\d)?)(?![\d-])
      | (?P<named>(?:{_DAY}\s(?:of\s)?)?{_MONTH}(?:\s{_DAY})?(?:,\s?|\s|\sof\s)\d{{4}})\b
      | q(?P<quarter>[1-4])\s(?:of\s)?(?P<quarter_year>\d{{4}})\b
      | the\s(?P<decade>[12]\d\d0)s\b
      | (?P<lead>{_LEADS_TO_A_DATE})\s(?P<year>\d{{4}})\b(?![-/.,]\d)(?!\s(?:ms|[kmg]b|[a-z]+seconds|bytes|words|rows))
    )|(?P<han>\d{{4}}年(?:\d\d?月(?:\d\d?日)?)?)""",
    re.VERBOSE,
)
_RELATIVE = re.compile(
    rf"\b(?:yesterday|last (?P<last>week|month|year)|(?P<count>\d{{1,3}}|an?) (?P<unit>day|week|month|year)s? ago"
    rf"|(?:in|during|last) (?P<month>{_MONTH}))(?!\w)"
)


def find_period(question: str, now: int) -> Period | None:
    """Several dates give the span that covers them. Days are UTC, and "last month" counts from `now`."""
    text = " ".join(question.split())
    lowered = "".join(letter.lower()[0] for letter in text)  # keeps every offset
    spans: list[tuple[re.Match[str], int, int]] = []
    for found in _DATES.finditer(lowered):
        if (spans or found["lead"] not in ("to", "and")) and (span := _absolute(found)):
            spans.append((found, *span))
    if not spans and (relative := _RELATIVE.search(lowered)):
        spans.append((relative, *_relative(relative, now)))
    if not spans:
        return None
    first = spans[0][0]
    begins = first.start("year") if first.groupdict().get("year") else first.start()
    start, end = min(span[1] for span in spans), max(span[2] for span in spans)
    if len(spans) == 1 and (lead := re.search(r"(?<!day )(?<!week )\b(before|until|after|since) $", lowered[:begins])):
        start, end = {"before": (EARLIEST, start), "until": (EARLIEST, end), "after": (end, LATEST)}.get(
            lead[1], (start, LATEST)
        )
        begins = lead.start()
    return Period(text[begins : spans[-1][0].end()], start, end)


def _months(year: int, month: int, count: int = 1) -> tuple[int, int]:
    first, last = divmod(year * 12 + month - 1, 12), divmod(year * 12 + month - 1 + count, 12)
    return day_start(first[0], first[1] + 1), day_start(last[0], last[1] + 1)


def calendar_span(year: int, month: int = 0, day: int = 0) -> tuple[int, int] | None:
    try:
        start = day_start(year, month or 1, day or 1)
    except ValueError:
        return None
    return (start, start + DAY) if day else _months(year, month or 1, 1 if month else 12)


def dated_span(phrase: str) -> tuple[int, int] | None:
    """The period of a lower-case phrase that is a date with a year, and nothing more."""
    found = next(filter(None, (_DATES.fullmatch(lead + phrase) for lead in ("", "in ", "the "))), None)
    return _absolute(found) if found else None


def unit_span(now: int, unit: str, away: int) -> tuple[int, int]:
    """The calendar day, week, month or year that is so many of them away from `now`."""
    moment = datetime.fromtimestamp(now / 1000, UTC)
    if unit == "year":
        return _months(moment.year + away, 1, 12)
    if unit == "month":
        return _months(moment.year, moment.month + away)
    days = 7 if unit == "week" else 1
    start = now - now % DAY + (away * days - (moment.weekday() if unit == "week" else 0)) * DAY
    return start, start + days * DAY


def _absolute(found: re.Match[str]) -> tuple[int, int] | None:
    if found["quarter"]:
        return _months(int(found["quarter_year"]), int(found["quarter"]) * 3 - 2, 3)
    if found["decade"]:
        return _months(int(found["decade"]), 1, 120)
    numbers = [int(number) for number in re.findall(r"\d+", found[0])]
    if found["named"]:
        month = next(MONTHS[word] for word in re.findall("[a-z]+", found[0]) if word in MONTHS)
        return calendar_span(numbers[-1], month, *numbers[:-1][:1])
    return calendar_span(*numbers) if numbers[0] < 2200 else None  # a port or a count is no year


def _relative(found: re.Match[str], now: int) -> tuple[int, int]:
    if found["month"]:
        month, moment = MONTHS[found["month"].rstrip(".")], datetime.fromtimestamp(now / 1000, UTC)
        past = month >= moment.month if found[0].startswith("last") else month > moment.month
        return _months(moment.year - past, month)
    count = int(found["count"]) if (found["count"] or "").isdecimal() else 1
    return unit_span(now, found["last"] or found["unit"] or "day", -count)
