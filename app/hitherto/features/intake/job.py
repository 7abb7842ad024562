"""The import job: check every staged line, then store them a batch at a time."""

from typing import Literal

from hitherto.core.jobs.job import Job
from hitherto.core.memory.scope import require_open
from hitherto.core.memory.selectors import erasures_since
from hitherto.core.memory.write import Write
from hitherto.core.queue import JobCursor
from hitherto.features.intake.admission import Intake, Name, defined_names, mentioned_names
from hitherto.features.intake.problems import Problems
from hitherto.features.intake.staged import prune_matches, read_staged
from hitherto.wire.claims import Observation
from hitherto.wire.errors import HithertoError, error
from hitherto_sql.names import Kind

_BATCH_BYTES = 2**20


class Importing(JobCursor, tag="import"):
    stage: Literal["upload", "check", "store", "discard", "refused"]
    began_at: int | None = None  # of its upload
    line: int = 0
    skip: bool = False  # the invalid lines
    numbered: bool = True  # an error names its line
    refusal: tuple[str, str] | None = None  # the code and the message that the job will end with


async def step(job: Job[Importing]) -> None:
    """A refused import first drops its staged lines, and only then fails, so that it leaves no content."""
    cursor = job.cursor
    async with job.write() as write:
        if write.space.erasing:  # the erasure prunes the staged lines first
            return job.postpone(200)
        try:
            await {"check": _check, "store": _store}.get(cursor.stage, _discard)(job, write)
        except _RefusedError as refused:
            cause = refused.args[0]
            cursor.stage, cursor.refusal, job.result = "discard", (cause.code, cause.message), cause.particulars or None
    if cursor.stage == "refused" and cursor.refusal:
        raise error(*cursor.refusal)


class _RefusedError(Exception):
    """Carries the error that the job will end with."""


async def _next_batch(job: Job[Importing], write: Write) -> dict[int, Observation]:
    try:
        require_open(write.branch, write.now)
    except HithertoError as closed:
        raise _RefusedError(closed) from None
    rows = await write.fetch("staged_batch", after=job.cursor.line, limit=write.batch_size, bytes=_BATCH_BYTES)
    batch = {row["line"]: read_staged(row["body"]) for row in rows}
    if job.cursor.began_at and (erased := await erasures_since(write, job.cursor.began_at)):
        await prune_matches(write, list(batch.values()), erased)  # for the evidence of claims that came after it
    return batch


def _admit(job: Job[Importing], intake: Intake, batch: dict[int, Observation]) -> Problems:
    problems = Problems.from_result(job.result)
    for line, observation in batch.items():
        try:
            intake.admit(observation)
        except HithertoError as invalid:
            if not job.cursor.numbered:
                raise _RefusedError(invalid) from None
            problems.add(line, invalid)
    job.result = {**(job.result or {}), **problems.as_result()}
    job.cursor.line = max(batch)
    return problems


async def _check(job: Job[Importing], write: Write) -> None:
    """Admit a batch as if the lines before it were stored, and store nothing."""
    if not (batch := await _next_batch(job, write)):
        if (problems := Problems.from_result(job.result)).count:
            raise _RefusedError(problems.refusal())
        job.cursor.stage, job.cursor.line = "store", 0
        return

    def key(name: Name) -> int:
        return write.hasher.key("name", str(name[0]), name[1])

    intake, names = Intake(write), {name for observation in batch.values() for name in mentioned_names(observation)}
    await intake.load(list(batch.values()))
    names |= {(Kind.ENTITY, name) for name in intake.declarations.wanted}
    for row in await write.fetch("staged_definitions", keys=[key(name) for name in names]):
        intake.assume(read_staged(row["body"]))
    _admit(job, intake, batch)
    defined = [(key(name), line) for line, observation in batch.items() for name in defined_names(observation)]
    await write.fetch("stage_names", keys=[k for k, _ in defined], lines=[line for _, line in defined])


async def _store(job: Job[Importing], write: Write) -> None:
    if not (batch := await _next_batch(job, write)):
        return await _discard(job, write)
    intake = Intake(write)
    await intake.load(list(batch.values()))
    problems = _admit(job, intake, batch)
    if problems.count and not job.cursor.skip:  # another writer got in between the check and here
        raise _RefusedError(problems.refusal(stored=job.done))
    await intake.store()
    await write.fetch("unstage_lines", lines=list(batch))
    assert job.result
    for kind, counted in ((Kind.EVIDENCE, "evidence"), (Kind.CLAIM, "claims")):
        job.result[counted] = job.result.get(counted, 0) + sum(known.item.kind == kind for known in intake.admitted)
    job.done += len(batch)


async def _discard(job: Job[Importing], write: Write) -> None:
    if await write.value("discard_staged", limit=write.batch_size * 20):
        return
    if job.cursor.refusal:
        job.cursor.stage = "refused"
    else:
        job.finish({"evidence": 0, "claims": 0, **(job.result or {})})
