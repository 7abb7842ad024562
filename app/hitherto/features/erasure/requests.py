"""Starting erasures of every kind, and reporting on them."""

from collections.abc import Awaitable, Callable
from uuid import UUID, uuid4

from hitherto.core.call import Call
from hitherto.core.caller import Caller
from hitherto.core.jobs.receipts import poll, require_key
from hitherto.core.memory.cursors import seal, unseal
from hitherto.core.memory.model import Space
from hitherto.core.memory.scope import find_space
from hitherto.core.memory.selectors import Matcher
from hitherto.core.memory.write import Write
from hitherto.core.queue import add_job
from hitherto.features.erasure.held import covered_spaces
from hitherto.features.erasure.plan import Deleting, Erasing, Removing
from hitherto.features.erasure.preview import is_as_previewed, preview
from hitherto.features.tenants.tenants import as_tenant
from hitherto.features.webhooks.webhooks import unsubscribe
from hitherto.infra.database import Row, Session
from hitherto.infra.hashing import Hasher
from hitherto.wire.base import Named, Nothing, Page, as_uuid
from hitherto.wire.codec import to_hash
from hitherto.wire.erasure import Counts, Erase, Erasure, Erasures, Selectors
from hitherto.wire.errors import Code
from hitherto.wire.receipts import UNFINISHED, Progress


async def start(
    session: Session, kind: str, by: Caller, plan: Removing, *, scrub: bool = True, request_hash: bytes | None = None
) -> int:
    """Insert an erasure and its job, and return the job's id."""
    operation_id = session.operation_id if isinstance(session, Write) else None
    job_id = await add_job(session, plan, by, branch_id=None, operation_id=operation_id)
    values = {"kind": kind, "by": by.principal, "request_hash": request_hash, "scrub": scrub}
    await session.fetch("insert_erasure", id=plan.erasure, job_id=job_id, **values)
    return job_id


async def _start_once(
    call: Call, request: object, begin: Callable[[Session, UUID, bytes | None], Awaitable[object]]
) -> Erasure:
    """Call `begin` with the id and hash of the request, unless its key has been used. The key is optional."""
    erasure_id, request_hash, earlier = uuid4(), None, None
    async with call.acting() as session:
        if call.key is not None:
            hasher = Hasher(call.service.hash_key)
            scope = (call.caller.tenant_id.to_bytes(4), call.caller.principal.encode(), require_key(call))
            erasure_id = UUID(bytes=hasher.digest(*scope)[:16], version=4)
            request_hash = hasher.digest(erasure_id.bytes, to_hash(call.action, call.space, request))
            await session.fetch("lock_tenant")
            earlier = await session.row("erasure_by_id", id=erasure_id)
        if not earlier:
            await begin(session, erasure_id, request_hash)
        elif earlier["request_hash"] != request_hash:
            raise Code.IDEMPOTENCY_CONFLICT.error("this Idempotency-Key was used for another request; use a new one")
        call.target = str(erasure_id)
    return await follow(call, call.caller.tenant_id, erasure_id)


def _refuse_branch(call: Call) -> None:
    if call.branch:
        raise Code.INVALID_REQUEST.at("branch", "this covers every branch; send none")


async def erase(call: Call, request: Erase) -> Erasure:
    _refuse_branch(call)
    if request.dry_run:
        call.action = "preview_erasure"  # in the audit trail
        return await preview(call, request)
    as_previewed = request.fingerprint is None or await is_as_previewed(call, request)

    async def begin(session: Session, erasure_id: UUID, request_hash: bytes | None) -> None:
        if not as_previewed:  # only here, as a retry finds the rows gone and must still get its receipt
            raise Code.RESOURCE_CHANGED.at(
                "fingerprint", "what would go has changed since the preview; preview it again"
            )
        everywhere = request.spaces is None and call.caller.spaces is None
        spaces = await covered_spaces(session, call, request)
        plan = Erasing(erasure=erasure_id, unsifted=[space.space_id for space in spaces], selects=True)
        plan.named = [] if everywhere else [*plan.unsifted]
        going = [Space.from_row(row) for row in await session.fetch("spaces_being_deleted")] if everywhere else []
        plan.spaces = [space.space_id for space in going]
        plan.shards = sorted({shard for space in (*spaces, *going) for shard in space.shards})
        within = request.spaces or call.caller.spaces
        plan.keys = bool(await session.fetch("erase_keys_of_users", user_ids=request.user_ids, spaces=within))
        matcher = Matcher(request)
        for uid in [await session.value("tenant_uid")] if everywhere else [space.uid for space in spaces]:
            await matcher.record(session, call.service.hash_key, uid)
        await start(session, "erasure", call.caller, plan, scrub=request.scrub, request_hash=request_hash)
        selectors = {name: getattr(request, name) for name in Selectors.__struct_fields__}
        named = None if everywhere else plan.unsifted
        await session.fetch("insert_selector", id=erasure_id, space_ids=named, selectors=selectors)

    return await _start_once(call, request, begin)


async def delete_space(call: Call, request: Nothing) -> Erasure:
    _refuse_branch(call)

    async def begin(session: Session, erasure_id: UUID, request_hash: bytes | None) -> None:
        space = await find_space(session, call, lock=True)
        await start_deleting(session, call.caller, [space.space_id], erasure_id, request_hash)

    return await _start_once(call, request, begin)


async def start_deleting(
    session: Session,
    by: Caller,
    ids: list[int] | None,
    erasure_id: UUID | None = None,
    request_hash: bytes | None = None,
) -> UUID:
    """Take spaces out of reach at once; None means the whole tenant. A job then deletes their rows."""
    if whole := ids is None:
        await session.fetch("retire_tenant")
    await unsubscribe(session, ids)
    plan = Deleting(erasure=erasure_id or uuid4(), spaces=await session.column("retire_spaces", ids=ids), tenant=whole)
    await start(session, "tenant" if whole else "space", by, plan, request_hash=request_hash)
    return plan.erasure


async def delete_tenant(call: Call, _request: Nothing) -> Erasure:
    async with as_tenant(call) as session:
        call.target = str(erasure_id := await start_deleting(session, call.caller, None))
    return await follow(call, session.bound["tenant_id"], erasure_id)


def _describe(row: Row) -> Erasure:
    working = "running" if row["level"] or row["done"] or row["job_phase"] == "running" else "pending"
    unserved = row["level"] and row["job_phase"] == "pending" and not row["leased"] and not row["finished_at"]
    return Erasure(
        id=str(row["erasure_id"]),
        kind=row["kind"],
        phase="succeeded" if row["finished_at"] else working,  # type: ignore[arg-type]
        level=row["level"],
        verified=row["level"] is not None,
        counts=Counts(**(row["counts"] or row["cursor"].get("counts", {}))),
        requested_by=row["requested_by"],
        requested_at=row["requested_at"],
        finished_at=row["finished_at"],
        note=row["error"] or row["note"] or ("waiting for a worker that has the owner's role" if unserved else None),
        progress=None if row["level"] else Progress(row["done"], max(row["done"], row["total"])),
    )


async def _read(call: Call, tenant_id: int | None, erasure_id: UUID | None) -> Erasure:
    async with call.service.database.transaction(tenant_id or 0, read_only=True) as session:
        row = await session.row("erasure_by_id", id=erasure_id)
    if not row or (call.caller.spaces is not None and row["requested_by"] != call.caller.principal):
        raise Code.NOT_FOUND.at("id", "no erasure has this id")
    return _describe(row)


async def follow(call: Call, tenant_id: int, erasure_id: UUID) -> Erasure:
    """The erasure once it has ended, or once the caller has waited as long as it prefers."""
    erasure = await _read(call, tenant_id, erasure_id)

    async def has_ended() -> bool:
        nonlocal erasure
        erasure = await _read(call, tenant_id, erasure_id)
        return erasure.phase not in UNFINISHED

    if erasure.phase in UNFINISHED:
        await poll(call.wait, has_ended)
    if erasure.phase == "running":
        erasure.phase = "pending"
    return erasure


async def get_erasure(call: Call, request: Named) -> Erasure:
    return await _read(call, call.caller.tenant_id, as_uuid(request.id))


async def get_any_erasure(call: Call, request: Named) -> Erasure:
    async with call.service.database.session() as session:
        tenant_id = await session.value("find_erasure", id=as_uuid(request.id))
    return await _read(call, tenant_id, as_uuid(request.id))


async def list_erasures(call: Call, request: Page) -> Erasures:
    hasher = Hasher(call.service.hash_key)
    time, last = unseal(hasher, b"erasures", request.cursor) if request.cursor else (2**62, str(UUID(int=0)))
    by = None if call.caller.spaces is None else call.caller.principal
    async with call.looking() as session:
        rows = await session.fetch("list_erasures", time=time, last=UUID(last), by=by, limit=request.limit + 1)
        total = await session.value("count_erasures", by=by)
    page = [_describe(row) for row in rows[: request.limit]]
    cursor = seal(hasher, b"erasures", [page[-1].requested_at, page[-1].id]) if len(rows) > len(page) else None
    return Erasures(items=page, next_cursor=cursor, total=total)
