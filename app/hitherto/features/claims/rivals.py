"""Whom a disputed claim conflicts with. It is looked up on reading: stored, a dispute among n would take n² entries."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from hitherto.core.memory.model import State
from hitherto.core.memory.scope import Scope
from hitherto.infra.database import Row
from hitherto.wire.claims import MAX_LISTED

Conflicts = tuple[list[str], int]  # the first names, and how many there are in all


async def find_conflicts(scope: Scope, states: Sequence[State]) -> dict[int, Conflicts]:
    """Each slot is read once, however many of its claims are asked about."""
    holding = [state for state in states if state.holds_from < state.valid_to]
    claims, rivals = defaultdict(list), defaultdict(list)
    for state in holding:
        claims[state.slot].append(state)
    for row in await scope.fetch("rivals", states=holding) if holding else ():
        rivals[row["slot"]].append(row)
    return {item_id: found for slot in claims for item_id, found in _in_slot(claims[slot], rivals[slot])}


def _in_slot(claims: list[State], rivals: list[Row]) -> Iterator[tuple[int, Conflicts]]:
    """A set of rivals is an integer with a bit for each, in order of name, so no claim is compared with every rival."""
    begun = _below([rival["holds_from"] for rival in rivals], {claim.valid_to for claim in claims})
    ended = _below([rival["valid_to"] for rival in rivals], {claim.holds_from + 1 for claim in claims})
    values = [rival["value_key"] for rival in rivals]
    keys = {claim.value_key or 0 for claim in claims}
    lesser = _below(values, keys | {key + 1 for key in keys})
    for claim in claims:
        key = claim.value_key or 0
        agreeing = lesser[key + 1] & ~lesser[key]
        conflicting = begun[claim.valid_to] & ~ended[claim.holds_from + 1] & ~agreeing
        names = [rivals[place]["name"] for place in islice(_places(conflicting), MAX_LISTED)]
        yield claim.item_id, (names, conflicting.bit_count())


def _below(numbers: list[int], bounds: set[int]) -> dict[int, int]:
    """For each bound, the set of the places whose numbers are less."""
    waiting = sorted(range(len(numbers)), key=numbers.__getitem__, reverse=True)
    bits, sets = bytearray(len(numbers) // 8 + 1), {}
    for bound in sorted(bounds):
        while waiting and numbers[waiting[-1]] < bound:
            place = waiting.pop()
            bits[place // 8] |= 1 << place % 8
        sets[bound] = int.from_bytes(bits, "little")
    return sets


def _places(members: int) -> Iterator[int]:
    while members:
        lowest = members & -members
        yield lowest.bit_length() - 1
        members ^= lowest
