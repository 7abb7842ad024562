"""Remember: one text as a note, which may say what it replaces."""

from hitherto.core.memory.identity import load_names, may_be_name
from hitherto.core.memory.model import State
from hitherto.core.memory.write import Write
from hitherto.features.claims.replacing import draft_replacements, find_replaced
from hitherto.features.intake.admission import Intake
from hitherto.features.intake.observing import admit, observe
from hitherto.wire.claims import Observation, Remember
from hitherto.wire.times import DAY
from hitherto_sql.names import Kind


async def remember(write: Write, request: Remember) -> None:
    name = (write.operation_id or b"").hex()[:14]
    write.report.result = {"memory_id": f"m{name}", "evidence_id": f"e{name}"}
    if request.similar:
        write.similar, write.report.result["similar_ids"] = request.similar, []
    observation = request.as_observation(f"m{name}", f"e{name}")
    if not (request.replaces or request.only_value):
        return await observe(write, observation)
    replaced, [claim] = await find_replaced(write, request.replaces), observation.assertions
    if request.only_value:
        replaced |= await _other_values(write, observation)
    claim.valid_from = _start(write, request.valid_from, [*replaced.values()])
    claim.check()
    intake = await admit(write, observation)
    await intake.store(await draft_replacements(write, intake.known[Kind.CLAIM, claim.id], replaced, ""))


async def _other_values(write: Write, observation: Observation) -> dict[str, State]:
    [claim] = observation.assertions
    intake = Intake(write)
    intake.names = await load_names(write.unfiltered, filter(may_be_name, [claim.subject, claim.value]))
    _, state, _ = intake.draft_claim(claim, observation.user_id)
    first = write.created_at if claim.valid_from is None else claim.valid_from
    rows = await write.fetch("holding_in_slot", slot=state.slot, first=first, last=_end_of_day(write, first))
    others = (other for other in map(State.from_row, rows) if other.value_key != state.value_key)
    return {f"only_value[{index}]": other for index, other in enumerate(others)}


def _end_of_day(write: Write, time: int) -> int:
    """Today's date, with no time of day, may mean any moment so far."""
    return write.created_at if time == write.created_at - write.created_at % DAY else time


def _start(write: Write, given: int | None, replaced: list[State]) -> int:
    """A change that is dated today comes after the others of today."""
    if given is None or any(given < old.holds_from <= _end_of_day(write, given) for old in replaced):
        return write.created_at
    return given
