"""Time zones. A local time is counted in milliseconds, as if its zone were UTC."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def find_zone(name: str) -> tzinfo | None:
    """The zone with a name such as Europe/Berlin, or an offset such as +01:00."""
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    with suppress(ValueError):
        return datetime.strptime(name, "%z").tzinfo
    return None


def _offset(zone: tzinfo, ms: int) -> int:
    moment = _EPOCH + timedelta(milliseconds=min(max(ms, -(6 * 10**13)), 25 * 10**13))  # the years datetime has
    return int((moment.astimezone(zone).utcoffset() or timedelta()).total_seconds() * 1000)


def to_local(zone: tzinfo, ms: int) -> int:
    return ms + _offset(zone, ms)


def from_local(zone: tzinfo, local: int) -> int:
    return local - _offset(zone, local - _offset(zone, local))
