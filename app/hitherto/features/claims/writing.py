"""Corrections and outcomes."""

from msgspec.structs import replace

from hitherto.core.memory.bodies import body_of
from hitherto.core.memory.model import Draft, Item, Link, State
from hitherto.core.memory.settle import settle
from hitherto.core.memory.storing import store
from hitherto.core.memory.tombstones import tombstone_key
from hitherto.core.memory.write import Write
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
    await intake.load_names({(Kind.EVIDENCE, citation.id) for citation in correction.evidence})
    item = draft_correction(write, state, body_of(correction))
    item.links += intake.cite(correction.evidence, "", claim.private)
    await write.insert_items([item])
    await settle(write, [replace(state, correction_id=item.item_id)])


def draft_correction(write: Write, state: State, body: Json) -> Item:
    """Only the latest correction counts, so one that is silent on stability carries the present one on."""
    body = {"stability": "provisional" if state.provisional else "settled", **body}
    corrects = Link(Relation.CORRECTS, state.item_id, state.name)
    said = [write.revision, state.item_id]
    return write.new_item(Kind.CORRECTION, "", body, private=state.reader is not None, said=said, links=[corrects])


async def record_outcome(write: Write, outcome: Outcome) -> None:
    write.check_size(write.call.size)
    item = write.new_item(Kind.OUTCOME, outcome.id, body_of(outcome), private=True, said=outcome)
    if taken := (await write.unfiltered.states_named([(Kind.OUTCOME, outcome.id)])).get((Kind.OUTCOME, outcome.id)):
        if (await write.unfiltered.item(taken.item_id)).digest != item.digest:
            raise Code.OUTCOME_CONFLICT.at("id", "is taken by a different outcome; use a new id")
        return
    if await write.row("find_tombstones", keys=[tombstone_key(write, Kind.OUTCOME, outcome.id)]):
        raise Code.FORGOTTEN.at("id", "was erased, and stays refused; use a new id")
    paths = {f"used_memory_ids[{index}]": name for index, name in enumerate(outcome.used_memory_ids)}
    used = await write.find_all(Kind.CLAIM, paths)
    item.links = list(dict.fromkeys(Link(Relation.USED, state.item_id, state.name) for state in used))
    await store(write, [Draft(item, write.first_state(item))])
