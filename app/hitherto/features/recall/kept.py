"""What a process keeps of a space's indexes between searches, so that it reads them from the database only once.

It is numbers and no text, and it only proposes items, which the database then checks. New items have higher ids, so
a part is brought up to date by reading its end. Any other change gives the space a new `index_version`, and nothing
that was read before is used again.
"""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, NamedTuple, TypeVar

from hitherto.core.memory.scope import Scope

T = TypeVar("T")
_OVERHEAD = 600  # bytes of Python's own for each part
WEIGHT_A_BYTE = 1 / 8  # against a light transaction's allowance, as these bytes are handled in C


class _Part(NamedTuple):
    version: Hashable
    read_to: int
    content: Any  # never changed in place, as all the loops of a process share it
    size: int


class _LastUsed:
    def __init__(self) -> None:
        self._parts, self._size, self._lock = OrderedDict[Hashable, _Part](), 0, threading.Lock()

    def get(self, key: Hashable) -> _Part | None:
        with self._lock:
            if part := self._parts.get(key):
                self._parts.move_to_end(key)
            return part

    def put(self, key: Hashable, part: _Part, most_bytes: int) -> None:
        with self._lock:
            if old := self._parts.pop(key, None):
                self._size -= old.size
            self._parts[key] = part
            self._size += part.size
            while self._size > most_bytes:
                self._size -= self._parts.popitem(last=False)[1].size


_kept = _LastUsed()


def room(scope: Scope) -> int:
    return scope.call.service.settings.search_cache_mb * 2**20


def kept(scope: Scope, name: Hashable, empty: T) -> tuple[T, int]:
    """The part, and the id up to which it is whole. That may be past what this transaction sees."""
    space = scope.space
    part = _kept.get((space.space_id, space.uid, name))
    return (part.content, part.read_to) if part and part.version == space.index_version else (empty, space.main_id)


def keep(scope: Scope, name: Hashable, content: object, read_to: int, size: int) -> None:
    """`read_to` must not pass `Space.committed_id`: a write may be rolled back, and its ids be given to other items."""
    space = scope.space
    if space.index_version == space.committed_version:
        part = _Part(space.index_version, read_to, content, size + _OVERHEAD)
        _kept.put((space.space_id, space.uid, name), part, room(scope))
