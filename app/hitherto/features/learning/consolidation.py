"""The consolidation report: claims that need a person's or an agent's attention. It changes nothing."""

from collections.abc import Iterator

from hitherto.core.memory.cursors import next_cursor, resume
from hitherto.core.memory.model import State
from hitherto.core.memory.scope import Scope
from hitherto.core.reconcile.rules import UNDATED
from hitherto.features.claims.memories import LIFECYCLES, describe
from hitherto.features.identity.listing import alike_but_apart, count_entities
from hitherto.features.recall.listing import select_in_order
from hitherto.features.recall.selection import Selection
from hitherto.features.recall.utility import usages
from hitherto.infra.database import Row
from hitherto.wire.claims import MAX_LISTED, Memory
from hitherto.wire.learning import Consolidate, Consolidation, Count, Finding, FindingKind, MemoryUsage, Statistics
from hitherto.wire.recall import Filters
from hitherto_sql.names import Lifecycle

_SCAN = 1024  # claims looked at for one page
_ACTIONS: dict[FindingKind, str] = {
    "duplicate": "propose_supersession",
    "dispute": "review_supersession",
    "unordered": "add_valid_from",
    "unverified": "verify",
    "stale": "verify",
    "harmful": "correct",
    "dangling_link": "fix_link",
    "promote": "pin",
    "spelling": "curate_entity",
}


async def consolidate(scope: Scope, request: Consolidate) -> Consolidation:
    scope, (after, skip) = await resume(scope, request, request.cursor, ("", 0))
    states = await select_in_order(Selection(scope, Filters(include_history=True)), after, _SCAN + 1)
    more, states = len(states) > _SCAN, states[:_SCAN]
    # A dispute about the past still makes a dated recall ambiguous.
    open_ = [state for state in states if state.holds_at(scope.now) or state.lifecycle == Lifecycle.DISPUTED]
    used = await usages(scope, (state.item_id for state in open_))
    surroundings = await scope.fetch("surroundings", states=open_, now=scope.now, most=MAX_LISTED)
    findings = [
        Finding(
            kind=kind,
            reason=reason,
            suggested_action=_ACTIONS[kind],
            memory_ids=[state.name, *others],
            target_id=target,
        )
        for state, memory, around in zip(open_, await describe(scope, open_), surroundings, strict=True)
        for kind, reason, others, target in _examine(
            state, memory, used[state.item_id], around, scope.now - request.stale_after_ms
        )
    ]
    findings = [*findings, *([] if more else await _spellings(scope))][skip:]
    omitted = max(len(findings) - request.limit, 0)
    position = [after, skip + request.limit] if omitted else [states[-1].name, 0] if more else None
    return Consolidation(
        findings=findings[: request.limit],
        stats=await _statistics(scope),
        scanned=len(states),
        omitted=omitted,
        complete=not position,
        next_cursor=next_cursor(scope, request, position) if position else None,
        revision=scope.revision,
        config_generation=scope.branch.generation,
    )


async def _spellings(scope: Scope) -> list[Finding]:
    """One for each name that folding would join to the first of its spellings, which is the `target_id`."""
    return [
        Finding(
            kind="spelling",
            reason="These subjects differ only in spelling. Merge them, or turn on features.fold_names.",
            suggested_action=_ACTIONS["spelling"],
            memory_ids=[row["name"], first["name"]],
            entity_id=row["subject"],
            target_id=first["subject"],
        )
        for first, *others in await alike_but_apart(scope)
        for row in others
        if row["subject_key"] != first["subject_key"]
    ]


def _examine(
    state: State, memory: Memory, usage: MemoryUsage, around: Row, fresh_after: int
) -> Iterator[tuple[FindingKind, str, list[str], str | None]]:
    """A finding about several claims is made once, at the lowest id."""
    claim, utility = memory.assertion, usage.utility
    if len(twins := around["restatements"] or []) > 1 and twins[0] == claim.id:
        yield "duplicate", "These state the same value in the same slot.", twins[1:], None
    if state.lifecycle == Lifecycle.DISPUTED and claim.id < min(memory.conflicts_with, default=claim.id + " "):
        yield "dispute", memory.reason or "It is disputed.", memory.conflicts_with, None
    if state.competes and state.valid_from == UNDATED:
        yield "unordered", "It has no valid_from, so another value can only dispute it.", [], None
    if usage.last_verified_at is None and (state.provisional or claim.role in ("inferred", "hypothesized")):
        doubt = "provisional" if state.provisional else claim.role
        yield "unverified", f"It is {doubt} and was never verified.", [], None
    if memory.stale:
        yield "stale", "A claim that it depends on no longer holds.", [], None
    elif max(state.recorded_from, usage.last_recalled_at or 0, usage.last_verified_at or 0) < fresh_after:
        yield "stale", "It has been neither used nor verified within stale_after_ms.", [], None
    if utility.failures >= 2 and utility.failures > utility.successes:
        tasks = utility.failures + utility.successes
        yield "harmful", f"{utility.failures} of the {tasks} tasks that used it failed.", [], None
    for target in around["dangling"] or ():
        yield "dangling_link", f"It refers to something that is {'retracted' if target else 'erased'}.", [], target
    if not usage.pinned and utility.successes >= 3 and utility.score >= 0.5:
        yield "promote", f"{utility.successes} tasks that used it succeeded.", [], None


async def _statistics(scope: Scope) -> Statistics:
    rows = await scope.fetch("statistics")

    def counts(column: str) -> list[Count]:
        totals: dict[str, int] = {}
        for row in rows:
            name = LIFECYCLES[row[column]] if column == "lifecycle" else row[column]
            totals[name] = totals.get(name, 0) + row["memories"]
        return [Count(name, total) for name, total in sorted(totals.items())]

    return Statistics(
        memories=sum(row["memories"] for row in rows),
        pinned=sum(row["pinned"] for row in rows),
        entities=await count_entities(scope),
        by_kind=counts("kind"),
        by_lifecycle=counts("lifecycle"),
        by_stability=counts("stability"),
        by_producer=counts("producer"),
    )
