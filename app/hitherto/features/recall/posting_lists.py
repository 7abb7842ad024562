"""Each term's postings, kept in the process so that a common word is read from the database only once.

What is kept is hashes and numbers, and no text. It only proposes items, which the database then checks. New items
have higher ids, so a list is brought up to date by reading its end. Any other change to a space's postings changes
`Space.postings_version`, and nothing that was read before is used again.
"""

import threading
from collections import OrderedDict
from collections.abc import Collection, Hashable
from typing import NamedTuple

from hitherto.core.memory.scope import Scope
from hitherto.features.recall.bm25 import NO_POSTINGS, Postings

_OVERHEAD = 600  # bytes of Python's own for each list
_WEIGHT_A_BYTE = 1 / 8  # these bytes are handled in C


class _Kept(NamedTuple):
    version: Hashable
    read_to: int  # every posting up to this id is there
    postings: Postings

    @property
    def size(self) -> int:
        return self.postings.packed.nbytes + _OVERHEAD


class _Lists:
    """The ones used last. All the loops of a process share them, and no list is ever changed in place."""

    def __init__(self) -> None:
        self._kept, self._size, self._lock = OrderedDict[Hashable, _Kept](), 0, threading.Lock()

    def get(self, key: Hashable, version: Hashable) -> _Kept:
        with self._lock:
            if (kept := self._kept.get(key)) and kept.version == version:
                self._kept.move_to_end(key)
                return kept
        return _Kept(version, 0, NO_POSTINGS)

    def put(self, key: Hashable, kept: _Kept, most_bytes: int) -> None:
        with self._lock:
            if old := self._kept.pop(key, None):
                self._size -= old.size
            self._kept[key] = kept
            self._size += kept.size
            while self._size > most_bytes:
                self._size -= self._kept.popitem(last=False)[1].size


_lists = _Lists()


async def postings_of(scope: Scope, terms: Collection[int], corpora: list[int] | None) -> dict[int, Postings]:
    """Of the items in these corpora, or in all. Ids count from the start of the space."""
    space = scope.space
    version, last = space.postings_version, space.last_id - space.main_id
    place = space.space_id, space.uid, corpora and tuple(corpora)
    kept = {term: _lists.get((place, term), version) for term in terms}
    found = {term: one.postings.up_to(last) for term, one in kept.items()}
    if behind := {term: one.read_to for term, one in kept.items() if one.read_to < last}:
        values = {"terms": list(behind), "afters": list(behind.values()), "last_id": space.last_id}
        rows = await scope.fetch("postings_after", corpora=corpora, **values)
        found |= {term: found[term].followed_by(packed) for term, packed in rows}
        # What this transaction has written may yet be rolled back, and its ids be given to other items.
        committed_version, committed_id = space.committed
        most_bytes = scope.call.service.settings.postings_cache_mb * 2**20
        for term in behind if version == committed_version else ():
            read_to = committed_id - space.main_id
            _lists.put((place, term), _Kept(version, read_to, found[term].up_to(read_to)), most_bytes)
        scope.weigh(int(sum(len(packed or b"") for _, packed in rows) * _WEIGHT_A_BYTE))
    return found
