"""Time zones. A local time is counted in milliseconds, as if its zone were UTC."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from hitherto.wire.times import LATEST, day_start

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def find_zone(name: str) -> tzinfo | None:
    """The zone with a name such as Europe/Berlin, or an offset such as +01:00."""
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    with suppress(ValueError):
        return datetime.strptime(name, "%z").tzinfo
    return None


def _offset(moment: datetime) -> int:
    return round((moment.utcoffset() or timedelta()).total_seconds() * 1000)


def to_local(zone: tzinfo, ms: int) -> int:
    return ms + _offset((_EPOCH + timedelta(milliseconds=ms)).astimezone(zone))


def from_local(zone: tzinfo, local: int) -> int:
    """A time that the clocks skip or repeat is read by the offset from before they changed."""
    moment = _EPOCH + timedelta(milliseconds=min(max(local, day_start(1)), LATEST))  # the years datetime has
    return local - _offset(moment.replace(tzinfo=zone))
