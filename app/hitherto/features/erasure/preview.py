"""A dry run: what an erasure would remove, and what would still mention the person."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import accumulate

from hitherto.core.call import Call
from hitherto.core.memory.model import Space
from hitherto.core.memory.selectors import Matcher
from hitherto.features.erasure.held import covered_spaces, held_in, summary
from hitherto.wire.erasure import Counts, Erase, Erasure, MentionsLeft, Sample, Selectors

_SAMPLES, _SAMPLE_LENGTH = 20, 200
_MOST_READ = 400_000  # items, in looking for mentions that nobody asked about


async def preview(call: Call, request: Erase) -> Erasure:
    counts, sample, now = Counter[str](), list[Sample](), int(time.time() * 1000)
    async with call.looking() as session:
        spaces = await covered_spaces(session, call, request)
    by_space = defaultdict[str, Counter[str]](Counter)
    async for held in held_in(call, spaces, Matcher(request)):
        counts[held.counted] += 1
        by_space[held.space][held.counted] += 1
        if len(sample) < _SAMPLES:
            sample.append(shown := summary(held))
            shown.text = shown.text[:_SAMPLE_LENGTH]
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
        mentions_left=await _mentions_left(call, request, spaces, by_space),
    )


async def _mentions_left(
    call: Call, request: Erase, spaces: list[Space], going: Mapping[str, Counter[str]]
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
        counts[held.counted] += 1
    for space in read:
        counts -= going.get(space.name or "", Counter())
    return MentionsLeft(mentions=mentions, counts=Counts(**counts), unread_spaces=len(spaces) - len(read))
