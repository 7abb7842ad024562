"""Putting a claim's item and state together as the memory that a caller reads."""

from collections.abc import Collection, Mapping, Sequence

from hitherto.core.memory.bodies import citations, claim_of
from hitherto.core.memory.model import Item, State
from hitherto.core.memory.scope import Scope
from hitherto.core.reconcile.rules import FOREVER
from hitherto.features.claims.premises import find_stale
from hitherto.features.claims.rivals import find_conflicts
from hitherto.wire.claims import Disposition, LifecycleName, Memory, Provenance
from hitherto_sql.names import Kind, Lifecycle, Relation, Rule

LIFECYCLES: dict[int, LifecycleName] = {
    Lifecycle.ACTIVE: "active",
    Lifecycle.DISPUTED: "disputed",
    Lifecycle.SUPERSEDED: "superseded",
    Lifecycle.RETRACTED: "retracted",
}
_DISPUTE = "another value holds at the same time, and neither dates nor authority decide between them"


async def describe(
    scope: Scope,
    states: Sequence[State],
    valid_at: int | None = None,
    loaded: Sequence[Item] = (),
    stale: Collection[int] | None = None,
) -> list[Memory]:
    """`stale` is for a caller that judges premises in its own way."""
    items = {item.item_id: item for item in loaded}
    needed = (item_id for s in states for item_id in (s.item_id, s.successor_id, s.correction_id))
    items |= await scope.items(item_id for item_id in needed if item_id not in items)
    if stale is None:
        time = scope.now if valid_at is None else valid_at
        stale = await find_stale(scope, (state.item_id for state in states if state.dependent), time)
    disputed = [state for state in states if state.lifecycle == Lifecycle.DISPUTED and state.competes]
    conflicts = await find_conflicts(scope, disputed) if disputed else {}
    replaced = [state for state in states if state.rule == Rule.REPLACEMENT]
    causes = await _replacements(scope, replaced) if replaced else {}
    causes |= {
        s.item_id: items[s.successor_id] for s in states if s.rule == Rule.SUPERSEDES and s.successor_id in items
    }
    return [
        _memory(s, items, causes.get(s.item_id), s.item_id in stale, *conflicts.get(s.item_id, ([], 0))) for s in states
    ]


async def _replacements(scope: Scope, states: Sequence[State]) -> dict[int, Item]:
    """The replacement that ended each, if the reader may see it."""
    rows = await scope.fetch("replacements_of", ids=[s.item_id for s in states], relation=Relation.REPLACED)
    by_pair = {(item.links[0].target_id, item.links[1].target_id): item for item in map(Item.from_row, rows)}
    return {s.item_id: by_pair[s.item_id, s.successor_id] for s in states if (s.item_id, s.successor_id) in by_pair}


def _memory(
    state: State, items: Mapping[int, Item], ended_by: Item | None, stale: bool, conflicts: list[str], total: int
) -> Memory:
    item, successor = items[state.item_id], items.get(state.successor_id or 0)
    claim = claim_of(item)
    asserted_end, claim.valid_to = claim.valid_to, None if state.valid_to == FOREVER else state.valid_to
    asserted_start, claim.valid_from = claim.valid_from, corrected_start(claim.valid_from, state, items)
    claim.stability = "provisional" if state.provisional else "settled"
    memory = Memory(
        assertion=claim,
        asserted_valid_from=asserted_start,
        asserted_valid_to=asserted_end,
        lifecycle=LIFECYCLES[state.lifecycle],
        superseded_by=successor.name if successor and successor.kind == Kind.CLAIM else None,
        superseded_valid_at=_replaced_at(state, successor),
        conflicts_with=conflicts,
        conflicts_total=total,
        reason=_DISPUTE if total else None,
        revision=state.known_from,
        config_generation=state.generation,
        owner=item.owner,
        input_hash=item.digest.hex(),
        recorded_from=state.recorded_from,
        recorded_at=state.recorded_at,
        recorded_to=None,
        explicit_disposition=None,
        stale=stale,
        user_id=item.user_id,
    )
    said = [items.get(state.correction_id or 0), ended_by]
    if cause := max(filter(None, said), key=lambda item: item.revision, default=None):
        _add_disposition(memory, cause)
    return memory


def corrected_start(asserted: int | None, state: State, items: Mapping[int, Item]) -> int | None:
    """`items` has the state's correction, if there is one."""
    correction = items.get(state.correction_id or 0)
    return correction.body.get("starts_at", asserted) if correction else asserted


def _replaced_at(state: State, successor: Item | None) -> int | None:
    if state.rule == Rule.LATER_VALUE:
        return state.valid_to
    implied = state.valid_to if state.rule == Rule.REPLACEMENT else None
    return successor.body.get("valid_from", implied) if successor else implied


def _add_disposition(memory: Memory, cause: Item) -> None:
    """`cause` is the correction, the replacement, or the claim whose `supersedes` names this one."""
    memory.reason = cause.body.get("reason") or cause.body.get("reconciliation_reason") or memory.reason
    lifecycle = cause.body.get("lifecycle", "superseded")
    if lifecycle in ("superseded", "retracted"):
        memory.recorded_to = cause.created_at
    memory.explicit_disposition = Disposition(
        provenance=Provenance(
            principal=cause.owner,
            recorded_at=cause.created_at,
            evidence=citations(cause.grounds()[0]),
            forgotten=cause.kind == Kind.END_MARK or any(link.target_id is None for link in cause.links),
        ),
        lifecycle=lifecycle,
        valid_to=memory.assertion.valid_to,
        superseded_by=memory.superseded_by,
        superseded_valid_at=memory.superseded_valid_at,
        recorded_to=memory.recorded_to,
        conflicts_with=memory.conflicts_with,
        reason=memory.reason,
    )
