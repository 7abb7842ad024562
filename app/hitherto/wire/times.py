"""Times are epoch milliseconds from year -4000 to 9999, a wider range than `datetime` has."""

import re
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

DAY = 86_400_000
_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:end]: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, None)} | {"sept": 9}
_CYCLE_DAYS = 146_097  # the Gregorian calendar repeats every 400 years
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ISO = re.compile(
    r"([+-]?\d{4})(?:-(\d\d)(?:-(\d\d)"
    r"(?:[Tt ](\d\d):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?\s?([Zz]|[+-]\d\d(?::?[0-5]\d)?)?)?)?)?",
    re.ASCII,
)


def day_start(year: int, month: int = 1, day: int = 1) -> int:
    cycles, year_in_cycle = divmod(year - 2000, 400)
    return ((date(2000 + year_in_cycle, month, day) - _EPOCH.date()).days + cycles * _CYCLE_DAYS) * DAY


EARLIEST = day_start(-4000)
LATEST = day_start(10000) - 1


def parse_time(value: object) -> int:
    """Epoch milliseconds from an integer or ISO 8601 text. A ValueError says what would be right."""
    if isinstance(value, str):
        value = _parse_iso(value)
    if not isinstance(value, int) or isinstance(value, bool):
        raise ValueError("a time is an integer of epoch milliseconds or ISO 8601 text such as 2026-03-02")
    if not EARLIEST <= value <= LATEST:
        raise ValueError("the time must lie in the years -4000 to 9999")
    return value


def _parse_iso(text: str) -> int:
    found = _ISO.fullmatch(text)
    if not found:
        raise ValueError("not an ISO 8601 time; write 2026, 2026-03, 2026-03-02 or 2026-03-02T09:30:00Z")
    year, month, day, hour, minute, second, fraction, offset = found.groups()
    try:
        ms = day_start(int(year), int(month or 1), int(day or 1))
    except ValueError:
        raise ValueError("no such date in the calendar; check the month and the day") from None
    if hour is None:
        return ms
    if offset is None:
        raise ValueError("a time of day needs an offset; add Z for UTC, or one such as +01:00")
    shift = offset[1:].replace(":", "").ljust(4, "0")
    if int(hour) > 23 or int(minute) > 59 or int(second or 0) > 59 or int(shift[:2]) > 23:
        raise ValueError("no such time of day; hours run to 23, minutes and seconds to 59")
    east = (int(shift[:2]) * 60 + int(shift[2:])) * (-1 if offset[0] == "-" else 1)
    seconds = (int(hour) * 60 + int(minute) - east) * 60 + int(second or 0)
    return ms + seconds * 1000 + int((fraction or "").ljust(3, "0")[:3])


@lru_cache(maxsize=1024)
def format_time(ms: int) -> str:
    """The shortest of day, second and millisecond that `parse_time` reads back exactly."""
    cycles, rest = divmod(ms, _CYCLE_DAYS * DAY)
    moment = _EPOCH + timedelta(0, 0, rest * 1000)
    year, text = moment.year + cycles * 400, moment.isoformat(timespec="milliseconds")
    end = 10 if ms % DAY == 0 else 19 if ms % 1000 == 0 else 23
    return f"{'-' if year < 0 else ''}{abs(year):04d}{text[4:end]}{'Z' if end > 10 else ''}"


def format_day(ms: int) -> str:
    return format_time(ms - ms % DAY)


def looks_like_seconds(ms: int) -> bool:
    """Whether this is January 1970 as milliseconds, but 1990 to 2100 as seconds."""
    return 631_152_000 <= ms < 4_102_444_800 and ms % DAY != 0


def unmistakable(ms: int | None) -> int | str | None:
    """A time as a request may give it."""
    return format_time(ms) if ms and looks_like_seconds(ms) else ms
