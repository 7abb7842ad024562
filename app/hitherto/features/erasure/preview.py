"""A dry run: what an erasure would remove, and what would still mention the person."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import accumulate

from hitherto.core.call import Call
from hitherto.core.memory.cursors import seal, unseal
from hitherto.core.memory.model import Item, Space
from hitherto.core.memory.selectors import BY_NAME, Matcher, tags
from hitherto.features.erasure.held import Held, covered_spaces, held_in
from hitherto.features.erasure.other_names import OtherNames
from hitherto.features.erasure.showing import Showing
from hitherto.infra.hashing import Hasher
from hitherto.text.names import composed, fold
from hitherto.wire.erasure import Counts, Erase, Erasure, MentionsLeft, OtherName, Sample, Selectors
from hitherto.wire.errors import Code

_PAGE_SIZE, _MOST_GROUPS = 20, 1000
_MOST_READ = 400_000  # items, in looking for mentions that nobody asked about


class _Spellings:
    """The other spellings of the selected names, by space, and whether the erasure takes what is stored under each."""

    def __init__(self, request: Erase) -> None:
        self._given = set(map(composed, [*request.subjects, *request.data_subjects]))
        self._folded = set(map(fold, self._given))
        self.found: dict[tuple[str, str], bool] = {}

    def note(self, held: Held, *, erased: bool) -> None:
        if isinstance(item := held.item, Item):
            for selector, name in tags(item.kind, item.name, item.body):
                if selector in BY_NAME and name not in self._given and fold(name) in self._folded:
                    self.found.setdefault((held.space, name), erased)


async def preview(call: Call, request: Erase) -> Erasure:
    counts, showing, now = Counter[str](), Showing(), int(time.time() * 1000)
    async with call.looking() as session:
        spaces = await covered_spaces(session, call, request)
    by_space = defaultdict[str, Counter[str]](Counter)
    others, spellings = dict[str, OtherNames](), _Spellings(request)
    async for held in held_in(call, spaces, Matcher(request), names=others):
        spellings.note(held, erased=True)
        counts[held.counted] += 1
        by_space[held.space][held.counted] += 1
        showing.add(held)
    (groups, rows), fingerprint = showing.grouped(), showing.fingerprint(call)
    sample, cursor = _page(call, request, rows, fingerprint)
    mentions_left = await _mentions_left(call, request, spaces, by_space, spellings)
    names = {(space, name): "unmerged" for space, found in others.items() for name in found.unmerged}
    names |= {place: "grouped" if erased else "spelt_alike" for place, erased in spellings.found.items()}
    names |= {(space, name): "grouped" for space, found in others.items() for name in found.grouped}
    return Erasure(
        id=None,
        kind="erasure",
        phase="succeeded",
        level=None,
        verified=False,
        counts=Counts(**counts),
        requested_by=call.caller.principal,
        requested_at=now,
        finished_at=now,
        dry_run=True,
        sample=sample,
        groups=groups[:_MOST_GROUPS],
        groups_total=len(groups),
        next_cursor=cursor,
        fingerprint=fingerprint,
        mentions_left=mentions_left,
        names=[OtherName(space, name, how, how == "grouped") for (space, name), how in sorted(names.items())],
    )


def _page(call: Call, request: Erase, rows: list[Sample], fingerprint: str) -> tuple[list[Sample], str | None]:
    hasher = Hasher(call.service.hash_key)
    start, earlier = unseal(hasher, b"preview", request.cursor) if request.cursor else (0, fingerprint)
    if earlier != fingerprint:
        raise Code.CURSOR_STALE.at("cursor", "what would go has changed since the first page; preview it again")
    end = start + (request.limit or _PAGE_SIZE)
    return rows[start:end], seal(hasher, b"preview", [end, fingerprint]) if end < len(rows) else None


async def is_as_previewed(call: Call, request: Erase) -> bool:
    async with call.looking() as session:
        spaces = await covered_spaces(session, call, request)
    showing = Showing()
    async for held in held_in(call, spaces, Matcher(request)):
        showing.add(held)
    return showing.fingerprint(call) == request.fingerprint


async def _mentions_left(
    call: Call, request: Erase, spaces: list[Space], going: Mapping[str, Counter[str]], spellings: _Spellings
) -> MentionsLeft | None:
    """What more would go if the person's names were given as mentions too."""
    names = dict.fromkeys([*request.subjects, *request.data_subjects])
    mentions = [name for name in names if name not in request.mentions and any(map(str.isalnum, name))]
    if not mentions:
        return None
    spaces = sorted(spaces, key=lambda space: space.usage.items)
    read = spaces[: sum(total <= _MOST_READ for total in accumulate(space.usage.items for space in spaces))]
    counts = Counter[str]()
    async for held in held_in(call, read, Matcher(request, Selectors(mentions=mentions))):
        spellings.note(held, erased=False)
        counts[held.counted] += 1
    for space in read:
        counts -= going.get(space.name or "", Counter())
    return MentionsLeft(mentions=mentions, counts=Counts(**counts), unread_spaces=len(spaces) - len(read))
