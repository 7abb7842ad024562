"""The state of a slot, as a function of its claims, corrections and end marks. MEMORY.md gives the rules."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from msgspec import Struct

from hitherto_sql.names import Lifecycle, Rule

FOREVER = 2**62  # "no end"; its negative is "no start"
UNDATED = -FOREVER


class Superseder(Struct):
    """A standing claim, or its end mark, that ends another by `supersedes` or by a replacement."""

    item_id: int
    name: str
    start: int
    marked_revision: int | None = None  # of the end mark or the replacement, which a later correction can overrule
    rule: Rule = Rule.SUPERSEDES


class Contender(Struct, kw_only=True):
    item_id: int
    name: str
    value: int | None
    start: int = UNDATED
    start_implied: bool = False  # by a correction, or as it has no date and starts where it replaced another
    end: int = FOREVER
    eligible: bool = True  # actual, settled, not hypothesized, under a single-valued predicate
    authority: int = 0
    correction: Lifecycle | None = None
    corrected_revision: int = 0
    corrected_end: int | None = None  # of a correction to superseded that gives one
    superseders: Sequence[Superseder] = ()
    marked_revision: int | None = None  # set on an end mark: when its claim was erased


class Verdict(Struct):
    lifecycle: Lifecycle
    holds_from: int
    valid_to: int
    competes: bool
    successor_id: int | None = None
    rule: Rule = Rule.NONE


def reconcile(slot: Sequence[Contender]) -> dict[int, Verdict]:
    """A verdict for each contender, whatever their order, in O(n log n) for each level of authority."""
    verdicts = {contender.item_id: judge_alone(contender) for contender in slot}
    competing = sorted((c for c in slot if verdicts[c.item_id].competes), key=lambda c: (c.start, c.name))
    claims = [c for c in competing if c.marked_revision is None]
    dated = [c for c in claims if c.start != UNDATED]
    _end_at_later_values(dated, verdicts)
    _end_at_marks(dated, [c for c in competing if c.marked_revision is not None], verdicts)
    if len(dated) < len(claims):
        _hold_undated_after_history(claims, verdicts)
    _dispute_overlaps(claims, verdicts)
    return verdicts


def judge_alone(claim: Contender) -> Verdict:
    """What a claim's own dates, correction and superseders decide, before it meets the rest of its slot."""
    if claim.correction is Lifecycle.RETRACTED:
        return Verdict(Lifecycle.RETRACTED, claim.start, claim.end, competes=False)
    verdict = Verdict(claim.correction or Lifecycle.ACTIVE, claim.start, claim.end, claim.eligible)
    holds = claim.correction is not Lifecycle.SUPERSEDED or claim.corrected_end is not None
    if claim.corrected_end is not None:
        verdict.valid_to = min(claim.end, claim.corrected_end)
    superseders = [other for other in claim.superseders if _binds(other.marked_revision, claim)]
    if superseders:
        first = min(superseders, key=lambda other: (other.start, other.marked_revision is not None, other.name))
        end = verdict.valid_to if first.start == UNDATED else min(verdict.valid_to, first.start)
        _end(verdict, end, first.item_id, first.rule)
        holds = holds and first.start > claim.start
    if not holds or verdict.valid_to <= claim.start:
        verdict.lifecycle, verdict.holds_from, verdict.competes = (Lifecycle.SUPERSEDED, verdict.valid_to, False)
    if claim.marked_revision is not None:  # it ends others when its claim would have, and holds nothing itself
        return Verdict(Lifecycle.ACTIVE, claim.start, claim.start, verdict.competes)
    return verdict


def _binds(marked_revision: int | None, claim: Contender) -> bool:
    """An end mark or a replacement gives way to a correction to active that came after it."""
    restored = claim.correction is Lifecycle.ACTIVE
    return marked_revision is None or not (restored and claim.corrected_revision > marked_revision)


def _end(verdict: Verdict, at: int, successor_id: int, rule: Rule) -> None:
    verdict.valid_to, verdict.successor_id, verdict.rule = at, successor_id, rule
    if verdict.lifecycle is Lifecycle.ACTIVE:
        verdict.lifecycle = Lifecycle.SUPERSEDED


def _next_other_value(claims: Sequence[Contender]) -> list[int]:
    """For each position, the first later one with another value, or the length."""
    following = [len(claims)] * len(claims)
    for index in range(len(claims) - 2, -1, -1):
        differs = claims[index + 1].value != claims[index].value
        following[index] = index + 1 if differs else following[index + 1]
    return following


def _end_at_later_values(dated: Sequence[Contender], verdicts: dict[int, Verdict]) -> None:
    for authority in {claim.authority for claim in dated}:
        able = [claim for claim in dated if claim.authority >= authority]
        starts, other_value = [claim.start for claim in able], _next_other_value(able)
        for claim in (claim for claim in able if claim.authority == authority):
            index = bisect_right(starts, claim.start)
            if index < len(able) and able[index].value == claim.value:
                index = other_value[index]
            if index < len(able) and starts[index] < verdicts[claim.item_id].valid_to:
                _end(verdicts[claim.item_id], starts[index], able[index].item_id, Rule.LATER_VALUE)


def _end_at_marks(dated: Iterable[Contender], marks: Sequence[Contender], verdicts: dict[int, Verdict]) -> None:
    starts = [mark.start for mark in marks]
    for claim in dated if marks else ():
        later = (marks[index] for index in range(bisect_right(starts, claim.start), len(marks)))
        mark = next((mark for mark in later if _binds(mark.marked_revision, claim)), None)
        if mark and mark.start < verdicts[claim.item_id].valid_to:
            _end(verdicts[claim.item_id], mark.start, mark.item_id, Rule.LATER_VALUE)


class _LatestEnd:
    """The latest end seen so far among the claims that do not have a given value."""

    def __init__(self) -> None:
        self._value: int | None = None
        self._latest = self._runner_up = UNDATED

    def add(self, value: int | None, end: int) -> None:
        if value == self._value:
            self._latest = max(self._latest, end)
        elif end > self._latest:
            self._value, self._latest, self._runner_up = value, end, self._latest
        else:
            self._runner_up = max(self._runner_up, end)

    def other_than(self, value: int | None) -> int:
        return self._runner_up if value == self._value else self._latest


def _hold_undated_after_history(claims: Sequence[Contender], verdicts: dict[int, Verdict]) -> None:
    ended = [claim for claim in reversed(claims) if verdicts[claim.item_id].successor_id is not None]
    undated = [claim for claim in claims if claim.start == UNDATED]
    ends = _LatestEnd()
    for claim in sorted(undated, key=lambda claim: verdicts[claim.item_id].valid_to):
        verdict = verdicts[claim.item_id]
        while ended and ended[-1].start < verdict.valid_to:
            earlier = ended.pop()
            ends.add(earlier.value, verdicts[earlier.item_id].valid_to)
        verdict.holds_from = min(ends.other_than(claim.value), verdict.valid_to)


def _dispute_overlaps(claims: Sequence[Contender], verdicts: dict[int, Verdict]) -> None:
    holding = [claim for claim in claims if verdicts[claim.item_id].holds_from < verdicts[claim.item_id].valid_to]
    holding.sort(key=lambda claim: verdicts[claim.item_id].holds_from)
    ends = _LatestEnd()
    for claim, following in zip(holding, _next_other_value(holding), strict=True):
        verdict = verdicts[claim.item_id]
        next_start = verdicts[holding[following].item_id].holds_from if following < len(holding) else FOREVER
        if ends.other_than(claim.value) > verdict.holds_from or next_start < verdict.valid_to:
            verdict.lifecycle = Lifecycle.DISPUTED
        ends.add(claim.value, verdict.valid_to)
