"""Starting erasures of every kind, and reporting on them."""

from typing import Any
from uuid import UUID, uuid4

from hitherto.core.call import Call
from hitherto.core.jobs.receipts import poll, require_key
from hitherto.core.memory.cursors import seal, unseal
from hitherto.core.memory.scope import find_space
from hitherto.core.memory.selectors import tombstone_key
from hitherto.core.memory.write import Write, add_job
from hitherto.features.erasure.preview import covered_spaces, preview
from hitherto.features.erasure.tombstones import bury
from hitherto.features.tenants.tenants import as_tenant
from hitherto.infra.database import Row, Session
from hitherto.infra.hashing import Hasher
from hitherto.wire.base import Json, Named, Nothing, Page
from hitherto.wire.codec import to_hash, to_json
from hitherto.wire.erasure import Counts, Erase, Erasure, Erasures, Forget, Selectors
from hitherto.wire.errors import Code
from hitherto.wire.receipts import UNFINISHED, Progress
from hitherto_sql.names import Kind


async def start(
    session: Session, kind: str, by: str, space_ids: list[int], plan: Json, **options: Any
) -> tuple[UUID, int]:
    """Insert an erasure and its job, and return their ids. `plan` says what to find, and holds no content."""
    erasure_id = options.get("erasure_id") or uuid4()
    cursor = {**plan, "erasure": str(erasure_id), "spaces": space_ids}
    job_kind = "delete_spaces" if kind in ("space", "tenant") else "erase"
    job_id = await add_job(session, job_kind, cursor, branch_id=None, operation_id=options.get("operation_id"))
    await session.fetch(
        "insert_erasure",
        id=erasure_id,
        kind=kind,
        by=by,
        job_id=job_id,
        request_hash=options.get("request_hash"),
        scrub=kind not in ("forget", "expiry") and options.get("scrub", True),
    )
    return erasure_id, job_id


async def forget(write: Write, request: Forget) -> None:
    if request.all or request.source_ids:
        write.caller.require("admin", "forget a source or all")
    states = []
    for kind, field in ((Kind.CLAIM, "assertion_ids"), (Kind.EVIDENCE, "evidence_ids")):
        states += await write.find_all(kind, {f"{field}[{i}]": name for i, name in enumerate(getattr(request, field))})
    for item in (await write.items(state.item_id for state in states)).values():
        write.caller.require_change(item.owner, item.private, "an item to forget")
    await bury(write, [tombstone_key(write, "source", source) for source in request.source_ids])
    plan = {
        "ids": [state.item_id for state in states],
        "terms": [write.hasher.key("source_ids", source) for source in request.source_ids],
        "all_until": write.space.last_id if request.all else 0,
        "cascades": True,
    }
    spaces, principal = [write.space.space_id], write.caller.principal
    erasure_id, write.job_id = await start(write, "forget", principal, spaces, plan, operation_id=write.operation_id)
    write.report.result = {"erasure_id": str(erasure_id)}
    write.queues.add("jobs")


async def _identify(session: Session, call: Call, request: object) -> tuple[Json, Row | None]:
    """The id and hash of a request, and its erasure if the key has been used before. The key is optional."""
    if call.key is None:
        return {}, None
    hasher = Hasher(call.service.hash_key)
    scope = (call.caller.tenant_id.to_bytes(4), call.caller.principal.encode(), require_key(call))
    erasure_id = UUID(bytes=hasher.digest(*scope)[:16], version=4)
    request_hash = hasher.digest(erasure_id.bytes, to_hash(call.action, call.space, request))
    await session.fetch("lock_tenant")
    earlier = await session.row("erasure_by_id", id=erasure_id)
    if earlier and earlier["request_hash"] != request_hash:
        raise Code.IDEMPOTENCY_CONFLICT.error("this Idempotency-Key was used for another request; use a new one")
    return {"erasure_id": erasure_id, "request_hash": request_hash}, earlier


def _refuse_branch(call: Call) -> None:
    if call.branch:
        raise Code.INVALID_REQUEST.at("branch", "this covers every branch; send none")


async def erase(call: Call, request: Erase) -> Erasure:
    _refuse_branch(call)
    if request.dry_run:
        return await preview(call, request)
    async with call.service.database.transaction(call.caller.tenant_id) as session:
        options, earlier = await _identify(session, call, request)
        if not earlier:
            covered = {space.space_id: space.shard for space in await covered_spaces(session, call, request)}
            if request.spaces is None and call.caller.spaces is None:
                covered |= {row["space_id"]: row["shard"] for row in await session.fetch("spaces_being_deleted")}
            space_ids, plan = list(covered), {"selects": True, "shards": sorted(set(covered.values()))}
            options["erasure_id"], _ = await start(
                session, "erasure", call.caller.principal, space_ids, plan, scrub=request.scrub, **options
            )
            selectors = {name: value for name, value in to_json(request).items() if name in Selectors.__struct_fields__}
            named = None if request.spaces is None and call.caller.spaces is None else space_ids
            await session.fetch("insert_selector", id=options["erasure_id"], space_ids=named, selectors=selectors)
    return await follow(call, call.caller.tenant_id, options["erasure_id"])


async def delete_space(call: Call, request: Nothing) -> Erasure:
    _refuse_branch(call)
    async with call.service.database.transaction(call.caller.tenant_id) as session:
        options, earlier = await _identify(session, call, request)
        if not earlier:
            space = await find_space(session, call, lock=True)
            options["erasure_id"] = await start_deleting(session, call.caller.principal, [space.space_id], **options)
    return await follow(call, call.caller.tenant_id, options["erasure_id"])


async def start_deleting(session: Session, by: str, space_ids: list[int] | None, **options: Any) -> UUID:
    """Take spaces out of reach at once; None means the whole tenant. A job then deletes their rows."""
    whole = space_ids is None
    if whole:
        await session.fetch("retire_tenant")
    retired = await session.column("retire_spaces", ids=space_ids)
    return (await start(session, "tenant" if whole else "space", by, retired, {"tenant": whole}, **options))[0]


async def delete_tenant(call: Call, _request: Nothing) -> Erasure:
    async with as_tenant(call) as session:
        erasure_id = await start_deleting(session, call.caller.principal, None)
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
    call.service.bell.ring()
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


def _uuid(text: str) -> UUID | None:
    try:
        return UUID(text)
    except ValueError:
        return None


async def get_erasure(call: Call, request: Named) -> Erasure:
    return await _read(call, call.caller.tenant_id, _uuid(request.id))


async def get_any_erasure(call: Call, request: Named) -> Erasure:
    async with call.service.database.session() as session:
        tenant_id = await session.value("find_erasure", id=_uuid(request.id))
    return await _read(call, tenant_id, _uuid(request.id))


async def list_erasures(call: Call, request: Page) -> Erasures:
    hasher = Hasher(call.service.hash_key)
    time, last = unseal(hasher, b"erasures", request.cursor) if request.cursor else (2**62, str(UUID(int=0)))
    by = None if call.caller.spaces is None else call.caller.principal
    async with call.service.database.transaction(call.caller.tenant_id, read_only=True) as session:
        rows = await session.fetch("list_erasures", time=time, last=UUID(last), by=by, limit=request.limit + 1)
    page = [_describe(row) for row in rows[: request.limit]]
    cursor = seal(hasher, b"erasures", [page[-1].requested_at, page[-1].id]) if len(rows) > len(page) else None
    return Erasures(items=page, next_cursor=cursor)
