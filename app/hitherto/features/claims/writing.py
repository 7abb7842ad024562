"""Corrections and outcomes."""

from collections.abc import Sequence

from msgspec.structs import replace

from hitherto.core.memory.bodies import body_of
from hitherto.core.memory.model import Draft, Item, Link, State
from hitherto.core.memory.settle import settle
from hitherto.core.memory.storing import store
from hitherto.core.memory.tombstones import tombstone_key
from hitherto.core.memory.write import Write
from hitherto.core.reconcile.rules import FOREVER
from hitherto.features.claims.memories import corrected_start
from hitherto.features.claims.restatements import restatements_of
from hitherto.features.intake.admission import Intake
from hitherto.wire.base import Json
from hitherto.wire.claims import Correction, Outcome
from hitherto.wire.errors import Code
from hitherto_sql.names import Kind, Relation


async def correct(write: Write, correction: Correction) -> None:
    write.check_size(write.call.size)
    state = await write.find(Kind.CLAIM, correction.id)
    claim = await write.item(state.item_id)
    if correction.expected_revision != state.known_from:
        problem = f"the memory is at revision {state.known_from}; read it again"
        raise Code.REVISION_CONFLICT.at("expected_revision", problem)
    intake = Intake(write)
    await intake.load_known({(Kind.EVIDENCE, citation.id) for citation in correction.evidence})
    body = body_of(replace(correction, user_id=None, ended_at=None, started_at=None))
    if (start := await _start(write, correction, state, claim)) is not None:
        body["starts_at"] = start
    if correction.ended_at is not None:
        if correction.ended_at < body.get("starts_at", state.valid_from):
            raise Code.INVALID_REQUEST.at("ended_at", "is before the claim's valid_from; if it never held, retract it")
        body["ends_at"] = correction.ended_at
    cited = intake.cite(correction.evidence, "", claim.audience)
    states = [state, *await restatements_of(write, [state])]
    items = [draft_correction(write, one, body) for one in states]
    for item in items:
        item.links += cited
    await apply_corrections(write, states, items)


async def _start(write: Write, correction: Correction, state: State, claim: Item) -> int | None:
    """Ending or disputing a claim keeps the later start that it was given. Making it active undoes that too."""
    if correction.started_at is not None:
        if not state.valid_from <= correction.started_at < claim.body.get("valid_to", FOREVER):
            raise Code.INVALID_REQUEST.at("started_at", "must lie within the claim's own dates")
        return correction.started_at
    if correction.lifecycle in ("superseded", "disputed"):
        return corrected_start(None, state, await write.items([state.correction_id]))
    return None


async def apply_corrections(write: Write, states: Sequence[State], items: Sequence[Item]) -> None:
    await write.insert_items(items)
    await settle(write, [replace(one, correction_id=item.item_id) for one, item in zip(states, items, strict=True)])


def draft_correction(write: Write, state: State, body: Json) -> Item:
    """Only the latest correction counts, so one that is silent on stability carries the present one on."""
    body = {"stability": "provisional" if state.provisional else "settled", **body}
    for bound in body.keys() & {"starts_at", "ends_at"}:
        body[bound] = max(body[bound], state.valid_from)
    corrects = Link(Relation.CORRECTS, state.item_id, state.name)
    said = [write.revision, state.item_id]
    return write.new_item(Kind.CORRECTION, "", body, private=state.reader is not None, said=said, links=[corrects])


async def record_outcome(write: Write, outcome: Outcome) -> None:
    write.check_size(write.call.size)
    item = write.new_item(
        Kind.OUTCOME, outcome.id, body_of(outcome), private=True, said=outcome, user_id=outcome.user_id
    )
    if taken := (await write.unfiltered.states_named([(Kind.OUTCOME, outcome.id)])).get((Kind.OUTCOME, outcome.id)):
        if (await write.unfiltered.item(taken.item_id)).digest != item.digest:
            raise Code.OUTCOME_CONFLICT.at("id", "is taken by a different outcome; use a new id")
        return
    if await write.row("find_tombstones", keys=[tombstone_key(write, Kind.OUTCOME, outcome.id)]):
        raise Code.FORGOTTEN.at("id", "was erased, and stays refused; use a new id")
    paths = {f"used_memory_ids[{index}]": name for index, name in enumerate(outcome.used_memory_ids)}
    used = await write.find_all(Kind.CLAIM, paths)
    if users := {state.user_key for state in used} - {0, item.user_key}:
        raise Code.INVALID_REQUEST.at("user_id", f"is needed, as the task used the memory of {len(users)} end user")
    item.links = list(dict.fromkeys(Link(Relation.USED, state.item_id, state.name) for state in used))
    await store(write, [Draft(item, write.first_state(item))])
