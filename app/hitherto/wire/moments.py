"""`now` and `today` as times."""

import time
from functools import cache
from typing import Any, Self

from msgspec import Struct, inspect

from hitherto.wire.base import Time
from hitherto.wire.times import DAY

WORDS = ("now", "today")


class Moment(Time):
    """A time that keeps the word for it. The word is what is hashed, so a request sent again is the same request."""

    word: str

    @classmethod
    def of(cls, word: str, now: int | None = None) -> Self:
        now = time.time_ns() // 1_000_000 if now is None else now
        moment = cls(now if word == "now" else now - now % DAY)
        moment.word = word
        return moment


def counted_from(now: int, said: int) -> int:
    """The time that `said` means by another clock."""
    return Moment.of(said.word, now) if isinstance(said, Moment) else said


def set_clock(request: Any, now: int) -> bool:
    """Count every moment in a request from `now`. Returns whether there was one."""
    found = False
    for name in _timed_fields(type(request)) if isinstance(request, Struct) else ():
        value = getattr(request, name)
        if isinstance(value, Moment):
            setattr(request, name, counted_from(now, value))
            found = True
        elif isinstance(value, list):
            for member in value:
                found |= set_clock(member, now)
    return found


@cache
def _timed_fields(kind: type) -> list[str]:
    struct = inspect.type_info(kind)
    assert isinstance(struct, inspect.StructType)
    return [field.name for field in struct.fields if _holds_time(field.type)]


def _holds_time(kind: inspect.Type) -> bool:
    match kind:
        case inspect.Metadata(type=inner) | inspect.ListType(item_type=inner):
            return _holds_time(inner)
        case inspect.UnionType(types=members):
            return any(map(_holds_time, members))
        case inspect.StructType(cls=struct):
            return bool(_timed_fields(struct))
    return isinstance(kind, inspect.CustomType)
