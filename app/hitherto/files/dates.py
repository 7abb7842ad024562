"""Dates as people spell them. A spelling that could mean two days is never guessed at."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime, tzinfo

from hitherto.wire.times import MONTHS, day_start, parse_time
from hitherto.wire.zones import from_local

_NO_DATE = {"", "-", "–", "—", "null", "none", "n/a", "na", "nan", "nat", "#n/a", "\\n", "present", "ongoing"}
_CLOCK = re.compile(
    r"(?:,?\s+(?:at\s+)?|T)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([ap]\.?m\.?)?\s*(z|utc|gmt|[+-]\d\d:?(?:\d\d)?)?$",
    re.I,
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+", re.I)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d\d?)(?:[-/.月] ?(\d\d?)[.日]?|月)?|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})")
_PATTERN_WORDS = {"YYYY": "%Y", "YY": "%y", "MMM": "%b", "MM": "%m", "DD": "%d", "M": "%m", "D": "%d"}
_EXCEL_EPOCH = day_start(1899, 12, 30)


class AmbiguousDateError(ValueError):
    """The file as a whole needs an option, so skipping this row would not be right."""


class DateReader:
    """`all_dates` gives every date in the file, and is asked only if the order of day and month matters."""

    def __init__(
        self, all_dates: Callable[[], Iterable[str]] = tuple, date_format: str | None = None, zone: tzinfo | None = None
    ) -> None:
        self._all_dates = all_dates
        self._zone = zone
        self._format = date_format or ""
        self._day_first = {"dmy": True, "mdy": False}.get(self._format.lower())
        if "%" not in self._format and re.search("[^a-z]", self._format, re.I):
            self._format = re.sub("|".join(_PATTERN_WORDS), lambda word: _PATTERN_WORDS[word[0]], self._format.upper())
        if self._format and "%" not in self._format and self._format.lower() not in ("dmy", "mdy", "excel"):
            raise AmbiguousDateError("--date-format takes dmy, mdy, excel, or a pattern such as %d/%m/%Y")

    def read(self, text: str) -> int | None:
        """Epoch milliseconds, or None for a cell that says there is no date. Raises ValueError."""
        text = " ".join(text.split())
        if text.lower() in _NO_DATE:
            return None
        if (formatted := self._by_format(text)) is not None:
            return formatted
        if re.fullmatch(r"-?\d+(\.0+)?", text) and len(text) != 8:
            return _number(int(text.partition(".")[0]))
        day, clock = _split_clock(text)
        start = self._day(day)
        return self._at(start, clock) if clock else start

    def _by_format(self, text: str) -> int | None:
        if self._format.lower() == "excel" and re.fullmatch(r"\d{5}(\.\d+)?", text):
            return _EXCEL_EPOCH + round(float(text) * 86_400) * 1000
        if self._format == "%s" and text.isdecimal():
            return parse_time(int(text) * 1000)
        try:
            moment = datetime.strptime(text, self._format) if "%" in self._format else None  # noqa: DTZ007
        except (ValueError, re.error):
            return None
        if moment and not moment.tzinfo:
            clock = _CLOCK.search(moment.strftime("T%H:%M:%S.%f"))
            return self._at(day_start(moment.year, moment.month, moment.day), clock) if clock else None
        return round(moment.timestamp() * 1000) if moment else None

    def _day(self, text: str) -> int:
        if found := _YEAR_FIRST.fullmatch(text):
            return _calendar(*(int(part) for part in found.groups() if part))
        if found := _YEAR_LAST.fullmatch(text):
            first, second, year = map(int, found.groups())
            possible = min(first, second) <= 12
            day_first = first != second and possible and self._is_day_first(text)
            return _calendar(year, second, first) if day_first else _calendar(year, first, second)
        if found := re.fullmatch(r"(\d\d?)[-/.](\d{4})", text):
            return _calendar(int(found[2]), int(found[1]))
        if re.fullmatch(r"\d\d?[-/.](\d\d?|[A-Za-z]{3})[-/.]\d\d", text):
            raise AmbiguousDateError(f"{text} has no century; say how to read it, as in --date-format %d/%m/%y")
        return _named_month(text) if re.search("[A-Za-z]{3}", text) else parse_time(text)

    def _is_day_first(self, text: str) -> bool:
        if "%d" in self._format and "%m" in self._format:
            return self._format.index("%d") < self._format.index("%m")
        if self._day_first is None:
            spelled = (_YEAR_LAST.fullmatch(_split_clock(other.strip())[0]) for other in self._all_dates())
            pairs = {(int(found[1]), int(found[2])) for found in spelled if found}
            pairs |= {(int(found[1]), int(found[2])) for found in [_YEAR_LAST.fullmatch(text)] if found}
            orders = {first > 12 for first, second in pairs if (first > 12) != (second > 12)}
            if len(orders) != 1:
                why = "the file has dates in both orders" if orders else "no date in the file shows which"
                raise AmbiguousDateError(
                    f"in {text} the day and the month could be swapped, and {why}; "
                    "give --date-format dmy or --date-format mdy"
                )
            self._day_first = orders.pop()
        return self._day_first

    def _at(self, day: int, clock: re.Match[str]) -> int:
        hour, minute, second, half, offset = clock.groups()
        if half and not 1 <= int(hour) <= 12:
            raise ValueError("no such time of day")
        hours = int(hour) % 12 + 12 * (half[0] in "pP") if half else int(hour)
        zone = "Z" if not offset or offset.isalpha() else offset
        since_midnight = parse_time(f"1970-01-01T{hours:02d}:{minute}:{second or '00'}{zone}")
        if offset or not (since_midnight or self._zone):  # a spreadsheet adds 00:00 to a plain date
            return parse_time(day + since_midnight)
        if not self._zone:
            raise AmbiguousDateError("a time of day has no offset; give --timezone, such as UTC or Europe/Berlin")
        return parse_time(from_local(self._zone, day + since_midnight))


def _split_clock(text: str) -> tuple[str, re.Match[str] | None]:
    text = _WEEKDAY.sub("", text[:100])
    clock = _CLOCK.search(text)
    return text[: clock.start()] if clock else text, clock


def _calendar(year: int, month: int = 1, day: int = 1) -> int:
    return parse_time(f"{year:+05d}-{month:02d}-{day:02d}")


def _number(number: int) -> int:
    if abs(number) < 10**4:
        return _calendar(number)
    if 10**4 <= number < 10**5:
        raise AmbiguousDateError(f"{number} may be a spreadsheet's day number; if so, give --date-format excel")
    if abs(number) < 10**10:
        raise AmbiguousDateError(f"{number} may be epoch seconds; if so, give --date-format %s")
    return parse_time(number)


def _named_month(text: str) -> int:
    words = re.findall(r"[a-z]+|\d+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|\bof\b", "", text.lower()))
    months = [MONTHS[word] for word in words if word in MONTHS]
    years, days = (
        [w for w in words if w.isdecimal() and len(w) == 4],
        [w for w in words if w.isdecimal() and len(w) < 3],
    )
    if len(months) != 1 or len(years) != 1 or len(days) > 1 or len(words) != 2 + len(days):
        raise ValueError("not a date; write one such as 2026-03-02, or give --date-format")
    return _calendar(int(years[0]), months[0], *map(int, days))
