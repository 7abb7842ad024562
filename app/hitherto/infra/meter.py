"""Counting requests in memory, so that none pays a statement for it. features/tenants/usage.py saves the counts."""

import threading
import time
from collections import Counter, defaultdict
from typing import NamedTuple
from uuid import uuid4

from hitherto.wire.times import DAY


def today() -> int:
    return time.time_ns() // 1_000_000 // DAY * DAY


class Reading(NamedTuple):
    tenant_id: int
    day: int
    requests: dict[str, int]  # all that this meter has counted on that day, by action
    tick: int


class Meter:
    """One for each process, shared by its threads."""

    def __init__(self) -> None:
        self.id = uuid4()
        self._lock = threading.Lock()
        self._requests = defaultdict[tuple[int, int], Counter[str]](Counter)  # by tenant and day
        self._unsaved: dict[tuple[int, int], int] = {}  # with the tick of the last change
        self._tick = 0

    def count(self, tenant_id: int, action: str | None = None) -> None:
        """With no action, it only notes that what the tenant stores may have changed."""
        with self._lock:
            key = tenant_id, today()
            self._tick += 1
            self._unsaved[key] = self._tick
            if action:
                self._requests[key][action] += 1

    def unsaved(self, tenant_id: int | None = None) -> list[Reading]:
        with self._lock:
            return [
                Reading(*key, dict(self._requests.get(key, ())), tick)
                for key, tick in self._unsaved.items()
                if tenant_id in (None, key[0])
            ]

    def mark_saved(self, reading: Reading) -> None:
        with self._lock:
            if self._unsaved.get(key := (reading.tenant_id, reading.day)) == reading.tick:
                del self._unsaved[key]

    def forget_past_days(self) -> None:
        """Yesterday is kept, in case the clock is set back over midnight."""
        with self._lock:
            yesterday = today() - DAY
            for key in [key for key in self._requests if key[1] < yesterday and key not in self._unsaved]:
                del self._requests[key]
