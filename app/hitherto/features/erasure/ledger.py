"""Exporting the ledger of all tenants, and erasing again from it after a restore."""

from collections.abc import AsyncIterator
from uuid import UUID

from hitherto.core.call import Call
from hitherto.features.erasure.plan import Erasing
from hitherto.features.erasure.requests import follow, start, start_deleting
from hitherto.features.intake.upload import split_lines
from hitherto.wire.actions import Download
from hitherto.wire.base import Nothing
from hitherto.wire.codec import decode, encode
from hitherto.wire.erasure import LedgerEntry, Replayed
from hitherto.wire.errors import Code, HithertoError

_PAGE = 5000
_HEADER = b'{"format":"hitherto-ledger","version":1}'
_END = b'{"entries":%d}'


async def _tenants(call: Call) -> dict[UUID, int]:
    async with call.service.database.session() as session:
        return {row["uid"]: row["tenant_id"] for row in await session.fetch("list_tenant_uids")}


async def export(call: Call, _request: Nothing) -> Download:
    tenants = await _tenants(call)

    async def lines() -> AsyncIterator[bytes]:
        yield _HEADER + b"\n"
        count = 0
        for uid, tenant_id in tenants.items():
            last = {"space_uid": UUID(int=0), "uid": UUID(int=0), "what": ""}
            while True:
                async with call.service.database.transaction(tenant_id, read_only=True) as session:
                    rows = await session.fetch("ledger_after", limit=_PAGE, **last)
                if not rows:
                    break
                yield b"".join(encode(LedgerEntry(tenant=uid, **row)) + b"\n" for row in rows)
                count, last = count + len(rows), {name: rows[-1][name] for name in last}
        yield _END % count + b"\n"

    return Download(lines())


async def _entries(call: Call) -> AsyncIterator[LedgerEntry]:
    assert call.upload
    number, count, ended = 0, 0, False
    async for line in split_lines(call.upload, 1024):
        number += 1
        if not (text := (line if line is not None else b"?").removeprefix(b"\xef\xbb\xbf").strip()):
            continue
        if text == _HEADER or text == _END % count:  # several exports may follow one another
            count, ended = 0, text != _HEADER
            continue
        try:
            yield decode(text, LedgerEntry)
        except HithertoError:
            raise Code.INVALID_REQUEST.error(
                f"line {number}: is not from a ledger, or lines before it are missing"
            ) from None
        count, ended = count + 1, False
    if not ended:
        raise Code.INVALID_REQUEST.error("the ledger is cut short, so nothing was erased; replay a whole one")


async def replay(call: Call, _request: Nothing) -> Replayed:
    """A tenant that the restored database does not know has nothing to erase."""
    tenants, database = await _tenants(call), call.service.database
    waiting: dict[int, list[LedgerEntry]] = {}
    count = 0

    async def flush(tenant_id: int) -> None:
        async with database.transaction(tenant_id) as session:
            await session.fetch("merge_ledger", entries=waiting[tenant_id])
        waiting[tenant_id] = []

    async for entry in _entries(call):
        count += 1
        if tenant_id := tenants.get(entry.tenant):
            waiting.setdefault(tenant_id, []).append(entry)
            if len(waiting[tenant_id]) >= _PAGE:
                await flush(tenant_id)
    started = []
    async with call.acting():  # first, as the erasures are in many tenants' transactions
        pass
    for tenant_id in waiting:
        await flush(tenant_id)
        async with database.transaction(tenant_id) as session:
            by = call.caller
            if await session.row("tenant_in_ledger"):
                started.append((tenant_id, await start_deleting(session, by, None)))
                continue
            listed = await session.fetch("spaces_in_ledger")
            if whole := [row["space_id"] for row in listed if row["whole"]]:
                started.append((tenant_id, await start_deleting(session, by, whole)))
            if partly := [row["space_id"] for row in listed if not row["whole"]]:
                await start(session, "replay", by, plan := Erasing(spaces=partly, ledger="own"))
                started.append((tenant_id, plan.erasure))
    call.wait = 0
    return Replayed(entries=count, erasures=[await follow(call, *erasure) for erasure in started])
