"""The writes that an agent makes: observations, corrections and outcomes."""

from msgspec.structs import replace

from hitherto.core.memory.bodies import body_of
from hitherto.core.memory.model import Item, Link, State
from hitherto.core.memory.selectors import running_erasures, tombstone_key
from hitherto.core.memory.settle import settle
from hitherto.core.memory.storing import Draft, store
from hitherto.core.memory.write import Write
from hitherto.features.claims.models import request_extraction, request_judging
from hitherto.features.intake.admission import Intake, parts_of, vet
from hitherto.text.screening import screen
from hitherto.wire.base import Json
from hitherto.wire.claims import AddClaims, Correction, Observation, Outcome, Remember
from hitherto.wire.codec import encode
from hitherto.wire.errors import Code
from hitherto_sql.names import Kind, Relation


async def observe(write: Write, observation: Observation) -> None:
    write.check_size(write.call.size)
    observation = vet(observation, write.config, write.report)
    if write.call.defer and write.config.processing == "external":  # else the receipt has to follow the extraction
        (await running_erasures(write)).refuse(parts_of(observation))
        # An import of one line. The lane keeps a premise ahead of the claim that depends on it.
        cursor = {"stage": "store", "grants": sorted(write.caller.grants), "numbered": False}
        job_id = await write.enqueue("import", cursor, lane=f"observe {write.branch.branch_id}", total=1)
        await write.fetch("stage_lines", job_id=job_id, lines=[1], bodies=[encode(observation)])
        write.revises = False
        return
    intake = Intake(write)
    await intake.load([observation])
    repeated = [known for one in observation.evidence if (known := intake.known.get((Kind.EVIDENCE, one.id)))]
    intake.admit(observation)
    await intake.store()
    await request_extraction(write, intake.admitted, for_receipt=True, repeated=repeated)
    await request_judging(write, intake.admitted)


async def remember(write: Write, request: Remember) -> None:
    request = screen(request, write.config.intake_screening, write.report.screening)  # names the caller's fields
    name = (write.operation_id or b"").hex()[:14]
    write.report.result = {"memory_id": f"m{name}", "evidence_id": f"e{name}"}
    await observe(write, request.as_observation(f"m{name}", f"e{name}"))


async def add_claims(write: Write, request: AddClaims) -> None:
    await observe(write, Observation(evidence=[], assertions=request.assertions))


async def correct(write: Write, correction: Correction) -> None:
    write.check_size(write.call.size)
    correction = screen(correction, write.config.intake_screening, write.report.screening)
    state = await write.find(Kind.CLAIM, correction.id)
    claim = await write.item(state.item_id)
    write.caller.require_change(claim.owner, claim.private, "id")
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
    outcome = screen(outcome, write.config.intake_screening, write.report.screening)
    item = write.new_item(Kind.OUTCOME, outcome.id, body_of(outcome), private=True, said=outcome)
    if taken := (await write.states_named([(Kind.OUTCOME, outcome.id)])).get((Kind.OUTCOME, outcome.id)):
        if (await write.item(taken.item_id)).digest != item.digest:
            raise Code.OUTCOME_CONFLICT.at("id", "is taken by a different outcome; use a new id")
        return
    if await write.row("find_tombstones", keys=[tombstone_key(write, Kind.OUTCOME, outcome.id)]):
        raise Code.FORGOTTEN.at("id", "was erased, and stays refused; use a new id")
    paths = {f"used_memory_ids[{index}]": name for index, name in enumerate(outcome.used_memory_ids)}
    used = await write.find_all(Kind.CLAIM, paths)
    item.links = list(dict.fromkeys(Link(Relation.USED, state.item_id, state.name) for state in used))
    await store(write, [Draft(item, write.first_state(item))])
