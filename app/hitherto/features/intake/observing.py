"""An observation that has been decoded and screened is checked, and then stored or left to a job."""

from hitherto.core.memory.selectors import running_erasures
from hitherto.core.memory.write import Write
from hitherto.features.intake.admission import Intake, parts_of
from hitherto.features.intake.checks import vet
from hitherto.features.intake.job import Importing
from hitherto.wire.claims import AddClaims, Observation
from hitherto.wire.codec import encode


async def observe(write: Write, observation: Observation) -> None:
    if write.call.defer and write.config.processing == "external":  # else the receipt has to follow the extraction
        _check(write, observation)
        return await _stage(write, observation)
    await (await admit(write, observation)).store()


async def admit(write: Write, observation: Observation) -> Intake:
    _check(write, observation)
    intake = Intake(write)
    await intake.load([observation])
    intake.admit(observation)
    return intake


def _check(write: Write, observation: Observation) -> None:
    write.check_size(write.call.size)
    vet(observation, write.config)


async def add_claims(write: Write, request: AddClaims) -> None:
    await observe(write, Observation(evidence=[], assertions=request.assertions, user_id=request.user_id))


async def _stage(write: Write, observation: Observation) -> None:
    """As an import of one line. The lane keeps a premise ahead of the claim that depends on it."""
    (await running_erasures(write)).refuse(parts_of(observation))
    job_id = await write.leave_to(Importing("store", numbered=False), lane=f"observe {write.branch.branch_id}", total=1)
    await write.fetch("stage_lines", job_id=job_id, lines=[1], bodies=[encode(observation)])
