"""Idempotent writes and their receipts."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from hitherto.core.call import Call
from hitherto.core.caller import Audience
from hitherto.core.jobs.conflicts import name_conflicts
from hitherto.core.memory.cursors import seal, unseal
from hitherto.core.memory.model import Branch, Space
from hitherto.core.memory.scope import Scope, find_branch, find_space, in_space, require_open, space_by_id
from hitherto.core.memory.write import NotReadyError, Report, Write
from hitherto.infra.database import Row, Session
from hitherto.wire.base import Named, Strict
from hitherto.wire.codec import convert, to_hash
from hitherto.wire.errors import Code, error
from hitherto.wire.moments import set_clock
from hitherto.wire.receipts import UNFINISHED, JobCause, ListOperations, Progress, Receipt, Receipts
from hitherto_sql.names import Kind

Request = TypeVar("Request")
Locate = Callable[[Session, Call, Any], Awaitable[tuple[Space, Branch]]]

MAX_KEY_BYTES = 256


def require_key(call: Call) -> bytes:
    key = (call.key or "").encode(errors="surrogateescape")
    if not 0 < len(key) <= MAX_KEY_BYTES:
        message = f"a write needs an Idempotency-Key header of 1 to {MAX_KEY_BYTES} bytes, the same on each retry"
        raise Code.IDEMPOTENCY_KEY_REQUIRED.error(message)
    return key


async def selected_branch(session: Session, call: Call, _request: object) -> tuple[Space, Branch]:
    space = await find_space(session, call, lock=True)
    return space, await find_branch(session, call, space, call.branch)


async def write_once(
    call: Call,
    request: Request,
    apply: Callable[[Write, Request], Awaitable[None]],
    locate: Locate = selected_branch,
    *,
    needs_open: bool = True,
) -> Receipt:
    """Apply a write unless its key has been used, and wait a while for any job that it leaves.

    `locate` locks the space and picks the branch that scopes the key. Retries queue on that lock, so the
    first applies and the rest find its receipt.
    """
    key, said = require_key(call), to_hash(call.action, request)
    who = [name.encode() for name in (call.caller.principal, call.caller.bound_to) if name]

    async def attempt() -> tuple[Space, Receipt]:
        async with call.acting() as session:
            space, branch = await locate(session, call, request)
            write = Write(session, call, space, branch)
            write.operation_id = write.hasher.digest(branch.branch_id.to_bytes(8), *who, key)
            write.request_hash = write.hasher.digest(said)
            if not (receipt := await _replay(write)):
                if needs_open:
                    require_open(branch, space.now)
                # Reads go by the database's clock. By this server's, a claim from "now" might not hold yet.
                if isinstance(request, Strict) and set_clock(request, write.created_at):
                    request.check()
                async with write:
                    write.always_revises = True
                    await apply(write, write.screened(request) if call.screened else request)
                receipt = _receipt(write.operation)
            return space, await _with_similar(write, receipt)

    try:
        written = await call.patiently(attempt)
    except NotReadyError as waiting:
        call.vectors = await waiting.vectors
        written = await call.patiently(attempt)
    return await _wait(call, *written)


async def _replay(write: Write) -> Receipt | None:
    if not (row := await write.row("operation_by_id", id=write.operation_id)):
        return None
    if row["phase"] == "failed" and error(row["error_code"], "").status < 429:
        await write.fetch("free_operation", id=write.operation_id, job_id=row["job_id"])
        return None
    if row["request_hash"] != write.request_hash:
        raise Code.IDEMPOTENCY_CONFLICT.error("this Idempotency-Key was used for another request; use a new one")
    return _receipt(row)


def _receipt(row: Row) -> Receipt:
    report: Report = convert(row["report"], Report)
    receipt = Receipt(
        id=row["operation_id"].hex(),
        request_hash=row["request_hash"].hex(),
        action=row["action"],
        owner=row["owner"],
        branch=row["branch"] or "",
        revision=row["job_revision"] or row["revision"],
        config_generation=row["generation"],
        created_at=row["revised_at"] or row["created_at"],
        intake_screening=report.screening,
        warnings=report.warnings,
        result={**(row["result"] or {}), **(report.result or {})} or None,
    )
    if row["phase"]:
        receipt.phase, receipt.attempts = row["phase"], row["attempts"]
        receipt.error_code, receipt.error_message = row["error_code"], row["error"]
        receipt.progress = Progress(row["done"], max(row["done"], row["total"]))
        receipt.assertions_ready = receipt.phase == "succeeded"
        receipt.next_retry_at = row["run_at"] if receipt.phase == "pending" and receipt.error_code else None
    return receipt


async def poll(wait: float, look: Callable[[], Awaitable[bool]], longest_pause: float = 0.1) -> None:
    """Call `look` ever less often, holding no connection in between, until it is true or time is up."""
    deadline, pause = time.monotonic() + wait, 0.005
    while (left := deadline - time.monotonic()) > 0:
        await asyncio.sleep(min(pause, left))
        pause = min(pause * 1.3, longest_pause)
        if await look():
            return


async def _wait(call: Call, space: Space, receipt: Receipt) -> Receipt:
    async def has_ended() -> bool:
        nonlocal receipt
        async with call.looking() as session:
            moved = await space_by_id(session, space.space_id)
            row = await in_space(session, moved or space).row(
                "operation_by_id", id=bytes.fromhex(receipt.id), reader=call.caller.reader, users=None
            )
        receipt = _receipt(row) if row else receipt
        return not row or receipt.phase not in UNFINISHED

    if receipt.phase in UNFINISHED:
        await poll(call.wait, lambda: call.patiently(has_ended))
    if {"clashes", "similar_ids"}.intersection(receipt.result or ()):
        receipt = await call.patiently(partial(operation, call, Named(id=receipt.id)))
    if receipt.phase == "failed":
        details = {**(receipt.result or {}), "operation_id": receipt.id}
        raise error(receipt.error_code or Code.INTERNAL, receipt.error_message or "", **details)
    if receipt.phase == "running":
        receipt.phase = "pending"
    return receipt


async def _find(scope: Scope, receipt_id: str) -> Row:
    row = None
    if re.fullmatch("[0-9a-f]{64}", receipt_id):
        row = await scope.row("operation_by_id", id=bytes.fromhex(receipt_id))
    if not row or not scope.caller.sees(Audience(row["owner"])):
        raise Code.NOT_FOUND.at("id", "no operation has this id; give the id of a receipt, not its key")
    return row


async def _with_similar(scope: Scope, receipt: Receipt) -> Receipt:
    """A receipt keeps row ids. They are named when it is read, so that erasure reaches them."""
    if receipt.result and "similar_ids" in receipt.result:
        items = await scope.items(ids := receipt.result.pop("similar_ids"))
        claims = [items[item_id] for item_id in ids if item_id in items and items[item_id].kind == Kind.CLAIM]
        receipt.result["similar"] = [
            {"id": claim.name, "statement": claim.body["statement"], "recorded_at": claim.created_at}
            for claim in claims
        ]
    return receipt


async def _cause(scope: Scope, job_id: int) -> JobCause | None:
    branch, item_id = await scope.row("job_cause", job_id=job_id) or (None, None)
    if item := (await scope.items([item_id])).get(item_id or 0):
        return JobCause(kind=Kind(item.kind).wire_name, id=item.name, source_id=item.body.get("source_id"))
    return JobCause(kind="branch", id=branch) if branch else None


async def _named(scope: Scope, row: Row) -> Receipt:
    receipt = _receipt(row)
    if receipt.error_code:
        receipt.cause = await _cause(scope, row["job_id"])
    if receipt.result and "clashes" in receipt.result:
        receipt.result["conflicts"] = await name_conflicts(scope, receipt.result.pop("clashes"))
    return await _with_similar(scope, receipt)


async def _whole_space(session: Session, call: Call) -> Scope:
    """Receipts belong to the space, so they can be read after their branch has closed."""
    space = await find_space(session, call)
    return Scope(session, call, space, space.main, space.revision)


async def operation(call: Call, request: Named) -> Receipt:
    async with call.looking() as session:
        scope = await _whole_space(session, call)
        return await _named(scope, await _find(scope, request.id))


async def operations(call: Call, request: ListOperations) -> Receipts:
    async with call.looking() as session:
        scope = await _whole_space(session, call)
        time, last = unseal(scope.hasher, b"operations", request.cursor) if request.cursor else (2**62, "")
        of_jobs = request.phase not in (None, "succeeded")
        query = "list_job_operations" if of_jobs else "list_operations"
        rows = await scope.fetch(
            query, time=time, last=bytes.fromhex(last), phase=request.phase, limit=request.limit + 1
        )
        page = rows[: request.limit]
        items = [await _named(scope, row) for row in page]
        total = await scope.value("count_job_operations", phase=request.phase) if of_jobs else None
    position = [page[-1]["created_at"], page[-1]["operation_id"].hex()] if len(rows) > len(page) else None
    cursor = position and seal(scope.hasher, b"operations", position)
    return Receipts(items=items, next_cursor=cursor or None, total=total)


async def retry(call: Call, request: Named) -> Receipt:
    async with call.acting() as session:
        scope = await _whole_space(session, call)
        row = await _find(scope, request.id)
        if row["phase"] in (None, "succeeded", "cancelled"):
            raise Code.OPERATION_CONFLICT.error("this operation has not failed, so there is nothing to retry")
        if queue := await scope.value("retry_job", job_id=row["job_id"]):
            scope.wake(queue)
        receipt = _receipt(await _find(scope, request.id))
    return await _wait(call, scope.space, receipt)


async def dismiss(call: Call, request: Named) -> Receipt:
    async with call.acting() as session:
        scope = await _whole_space(session, call)
        row = await _find(scope, request.id)
        if row["phase"] not in ("failed", "cancelled"):
            raise Code.OPERATION_CONFLICT.error("this operation has not failed, so there is nothing to dismiss")
        if row["phase"] == "failed" and not await scope.row("dismiss_job", job_id=row["job_id"]):
            raise Code.OPERATION_CONFLICT.error("the space needs this job to finish; mend its cause, and retry it")
        return await _named(scope, await _find(scope, request.id))
