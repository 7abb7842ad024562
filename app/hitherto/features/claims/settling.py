"""Settling a dispute: one claim is right, and each of its rivals gives up the time that the two share."""

from collections import Counter

from hitherto.core.memory.model import State
from hitherto.core.memory.write import Write
from hitherto.core.reconcile.rules import UNDATED
from hitherto.features.claims.writing import apply_corrections, draft_correction
from hitherto.wire.base import Json
from hitherto.wire.claims import Settlement
from hitherto.wire.errors import Code
from hitherto_sql.names import Kind, Lifecycle

_MOST_RIVALS = 10_000  # as the space is locked meanwhile


async def settle_dispute(write: Write, request: Settlement) -> None:
    write.check_size(write.call.size)
    kept = await write.find(Kind.CLAIM, request.id)
    if kept.lifecycle != Lifecycle.DISPUTED:
        raise Code.REVISION_CONFLICT.at("id", "is not disputed, or no longer; read it again")
    rivals = await _rivals(write, kept)
    if (shown := request.shown_revision) is not None and any(s.known_from > shown for s in (kept, *rivals)):
        raise Code.REVISION_CONFLICT.at("shown_revision", "the dispute has changed since; read it again")
    corrections = await write.items(state.correction_id for state in (kept, *rivals))

    def present(state: State) -> Json:
        """What its latest correction says of it. A new one takes that one's place, so it has to say it again."""
        body = corrections[state.correction_id].body if state.correction_id else {"lifecycle": "active"}
        return {name: body[name] for name in ("lifecycle", "starts_at", "ends_at") if name in body}

    outcomes = [_giving_way(rival, kept, present(rival)) for rival in rivals]
    states, bodies = rivals, [body for _, body in outcomes]
    if present(kept)["lifecycle"] == "disputed":  # else the rules make it active, once it has no rival
        states, bodies = [*states, kept], [*bodies, present(kept) | {"lifecycle": "active"}]
    pairs = zip(states, bodies, strict=True)
    drafts = [draft_correction(write, state, body | {"reason": request.reason}) for state, body in pairs]
    await apply_corrections(write, states, drafts)
    write.report.result = {"retracted": 0, "ended": 0, "postponed": 0, **Counter(name for name, _ in outcomes)}


async def _rivals(write: Write, kept: State) -> list[State]:
    if not kept.competes:  # it was only marked as disputed
        return []
    rows = await write.fetch("holding_in_slot", slot=kept.slot, first=kept.holds_from, last=kept.valid_to - 1)
    rivals = [state for state in map(State.from_row, rows) if state.competes and state.value_key != kept.value_key]
    if len(rivals) > _MOST_RIVALS:
        raise Code.WORK_LIMIT.at("id", f"has over {_MOST_RIVALS} rivals; let its predicate have many values")
    return rivals


def _giving_way(rival: State, kept: State, present: Json) -> tuple[str, Json]:
    """What becomes of a rival, and the correction that does it.

    A claim holds for one stretch of time. So a dated one that reaches past both ends of the kept one ends where that
    starts, as it would before any successor. An undated one has no known past to keep, and goes on afterwards.
    """
    starts_before, ends_after = rival.holds_from < kept.holds_from, rival.valid_to > kept.valid_to
    is_dated = rival.valid_from != UNDATED or "starts_at" in present
    if starts_before and (is_dated or not ends_after):
        return "ended", present | {"lifecycle": "superseded", "ends_at": kept.holds_from}
    if ends_after:
        return "postponed", present | {"starts_at": kept.valid_to}
    return "retracted", {"lifecycle": "retracted"}
