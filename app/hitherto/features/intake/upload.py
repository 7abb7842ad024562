"""Receiving an import: lines are vetted as they arrive and staged in short transactions."""

from collections.abc import AsyncIterator
from hashlib import sha256

from hitherto.core.call import Call
from hitherto.core.jobs.receipts import require_key, write_once
from hitherto.core.memory.scope import Scope, reading, space_by_id
from hitherto.core.memory.selectors import Matcher, erasures_since, running_erasures
from hitherto.core.memory.write import Report, Write, check_quota
from hitherto.core.queue import add_job
from hitherto.core.users import adopt
from hitherto.features.intake.admission import parts_of
from hitherto.features.intake.checks import vet
from hitherto.features.intake.job import Importing
from hitherto.features.intake.problems import Problems
from hitherto.features.intake.staged import prune_matches, read_staged
from hitherto.infra.bell import JOBS
from hitherto.text.screening import screen
from hitherto.wire.claims import Import, Observation
from hitherto.wire.codec import decode, encode
from hitherto.wire.errors import Code, HithertoError
from hitherto.wire.receipts import Receipt

MAX_UPLOAD_BYTES = 8 * 2**30
_CHUNK_BYTES = 2**20
_ABANDONED_MS = 600_000  # an upload silent for this long is thrown away by its job


async def start_import(call: Call, request: Import) -> Receipt:
    require_key(call)
    async with reading(call) as scope:
        upload = _Upload(scope, await running_erasures(scope), request.user_id)
    assert call.upload
    try:
        await upload.begin()
        async for line in split_lines(call.upload, scope.config.max_input_bytes):
            await upload.add(line)
        await upload.flush()
        if upload.erased:
            upload.report.warn(f"what an erasure during the upload matched was left out, in {upload.erased} lines")
        if upload.problems.count and not request.skip_invalid:
            raise upload.problems.refusal()

        async def enqueue(write: Write, _request: object) -> None:
            unchecked = request.skip_invalid or upload.staged == 1
            if write.branch.branch_id != scope.branch.branch_id or not await write.row(
                "start_upload_job",
                job_id=upload.job_id,
                operation_id=write.operation_id,
                cursor=Importing("store" if unchecked else "check", upload.began_at, skip=request.skip_invalid),
                total=upload.staged,
                result=upload.problems.as_result(),
            ):
                raise Code.UNAVAILABLE.error("the upload took too long, or its space was replaced; send it again")
            write.job_id, write.report, write.always_revises = upload.job_id, upload.report, False
            write.wake(JOBS)

        return await write_once(call, [request, upload.checksum.hexdigest()], enqueue)
    finally:
        await upload.discard_unless_started()


async def split_lines(chunks: AsyncIterator[bytes], longest: int) -> AsyncIterator[bytes | None]:
    """Each line, or None for one that is too long, of which no more than `longest` bytes are ever held."""
    parts: list[bytes] = []
    length = received = 0
    async for chunk in chunks:
        if (received := received + len(chunk)) > MAX_UPLOAD_BYTES:
            raise Code.INPUT_TOO_LARGE.error(f"the upload exceeds {MAX_UPLOAD_BYTES} bytes; split it")
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield b"".join([*parts, end]) if length + len(end) <= longest else None
            parts, length = [], 0
        if (length := length + len(rest)) <= longest:
            parts.append(rest)
    if length:
        yield b"".join(parts) if length <= longest else None


class _Upload:
    def __init__(self, scope: Scope, erasing: Matcher, user_id: str | None) -> None:
        self.erasing, self.user_id = erasing, user_id
        self.call, self.space, self.branch_id = scope.call, scope.space, scope.branch.branch_id
        self.batch_size = scope.batch_size
        self.began_at = scope.now
        self.job_id: int | None = None
        self.checksum = sha256()
        self.report = Report()
        self.problems = Problems()
        self.line = self.erased = self.received = self.staged = self.waiting_bytes = 0
        self.waiting: dict[int, bytes] = {}

    async def add(self, line: bytes | None) -> None:
        self.line += 1
        if line is not None and not line.strip():
            return None
        try:
            if line is None:
                raise Code.INPUT_TOO_LARGE.error("is longer than the space's max_input_bytes")
            observation = decode(line, Observation)
            adopt(observation, self.user_id)
            observation.check()
            self.erasing.refuse(parts_of(observation))
            vet(observation, config := self.space.config)
            body = self.waiting[self.line] = encode(screen(observation, config.intake_screening, self.report.screening))
        except HithertoError as invalid:
            self.checksum.update(line or b"\n")
            return self.problems.add(self.line, invalid)
        self.checksum.update(body)
        self.waiting_bytes += len(body)
        if len(self.waiting) >= self.batch_size or self.waiting_bytes >= _CHUNK_BYTES:
            await self.flush()

    async def begin(self) -> None:
        """The job exists before any line does, so an erasure that passes the space over has been seen by `flush`."""
        async with self.call.service.database.transaction(self.call.caller.tenant_id) as session:
            place = {"space_id": self.space.space_id, "branch_id": self.branch_id}
            self.job_id = await add_job(session, Importing("upload"), self.call.caller, delay=_ABANDONED_MS, **place)

    async def flush(self) -> None:
        """Under the space's lock, so that an erasure either finds these lines or is found here."""
        async with self.call.service.database.transaction(self.call.caller.tenant_id) as session:
            alive = await session.row("delay_upload_job", job_id=self.job_id, delay=_ABANDONED_MS)
            space = await space_by_id(session, self.space.space_id, lock=True)
            if not space:
                raise Code.SPACE_NOT_FOUND.error("the space was deleted during the upload")
            if not alive:
                raise Code.UNAVAILABLE.error("the upload paused for too long; send it again")
            self.received += self.waiting_bytes
            # Roughly, as lines are larger than what they store. This only keeps a tenant from staging without end.
            await check_quota(session, self.call.caller.limits, 0, self.received // 8)
            bodies = [*self.waiting.values()]
            async with Write(session, self.call, space, space.main) as write:
                if erased := await erasures_since(write, self.began_at):
                    lines = [*map(read_staged, bodies)]
                    self.erased += len(await prune_matches(write, lines, erased))
                    bodies = [*map(encode, lines)]
                await write.fetch("stage_lines", job_id=self.job_id, lines=[*self.waiting], bodies=bodies)
        self.staged += len(self.waiting)
        self.waiting, self.waiting_bytes = {}, 0

    async def discard_unless_started(self) -> None:
        if self.job_id:
            async with self.call.service.database.transaction(self.call.caller.tenant_id) as session:
                if await session.row("delay_upload_job", job_id=self.job_id, delay=0):
                    session.wake(JOBS)
