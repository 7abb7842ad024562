"""Exporting the ledger of all tenants, and erasing again from it after a restore."""

from collections.abc import AsyncIterator
from uuid import UUID

from hitherto.core.call import Call
from hitherto.core.caller import Caller
from hitherto.core.memory.selectors import Matcher
from hitherto.features.erasure.plan import Erasing
from hitherto.features.erasure.requests import follow, start, start_deleting
from hitherto.features.intake.upload import split_lines
from hitherto.files.ledger import END, HEADER, PART_ENTRIES
from hitherto.infra.database import Database, Session
from hitherto.wire.actions import Download
from hitherto.wire.base import Nothing
from hitherto.wire.codec import decode, encode
from hitherto.wire.erasure import LedgerEntry, Replayed
from hitherto.wire.errors import Code, HithertoError


async def tenants_by_uid(database: Database) -> dict[UUID, int]:
    async with database.session() as session:
        return {row["uid"]: row["tenant_id"] for row in await session.fetch("list_tenant_uids")}


async def export(call: Call, _request: Nothing) -> Download:
    tenants = await tenants_by_uid(call.service.database)

    async def lines() -> AsyncIterator[bytes]:
        yield HEADER + b"\n"
        count = 0
        for tenant_id in tenants.values():
            last = {"space_uid": UUID(int=0), "uid": UUID(int=0), "what": ""}
            while True:
                async with call.service.database.transaction(tenant_id, read_only=True) as session:
                    rows = await session.fetch("ledger_after", limit=PART_ENTRIES, **last)
                if not rows:
                    break
                yield b"".join(encode(LedgerEntry(**row)) + b"\n" for row in rows)
                count, last = count + len(rows), {name: rows[-1][name] for name in last}
        yield END % count + b"\n"

    return Download(lines())


async def read_entries(chunks: AsyncIterator[bytes]) -> AsyncIterator[LedgerEntry]:
    number, count, ended = 0, 0, False
    async for line in split_lines(chunks, 1024):
        number += 1
        if not (text := (line if line is not None else b"?").removeprefix(b"\xef\xbb\xbf").strip()):
            continue
        if text in (HEADER, END % count):  # several parts may follow one another
            count, ended = 0, text != HEADER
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


async def merge_entries(database: Database, entries: AsyncIterator[LedgerEntry]) -> tuple[int, list[int]]:
    """Returns their number and their tenants. A tenant that the restored database lacks has nothing to erase."""
    tenants, count = await tenants_by_uid(database), 0
    waiting: dict[int, list[LedgerEntry]] = {}

    async def flush(tenant_id: int) -> None:
        async with database.transaction(tenant_id) as session:
            await session.fetch("merge_ledger", entries=waiting[tenant_id])
        waiting[tenant_id] = []

    async for entry in entries:
        count += 1
        if tenant_id := tenants.get(entry.tenant):
            waiting.setdefault(tenant_id, []).append(entry)
            if len(waiting[tenant_id]) >= PART_ENTRIES:
                await flush(tenant_id)
    for tenant_id in waiting:
        await flush(tenant_id)
    return count, list(waiting)


async def _erase_keys_again(session: Session, hash_key: str) -> bool:
    """Those that were made for a user before an erasure of that user from all spaces."""
    bound = await session.fetch("keys_of_users")
    entries = await session.fetch("ledger_of", space_uid=await session.value("tenant_uid"), whats=["selector"])
    erased = Matcher.from_ledger(hash_key, entries)
    user_ids = [user_id for user_id, made_at in bound if erased.selects(("user_ids", user_id), made_at)]
    return bool(await session.fetch("erase_keys_of_users", user_ids=user_ids, spaces=None))


async def erase_again(session: Session, by: Caller, hash_key: str) -> list[UUID]:
    """Start the erasures that the ledger of the session's tenant calls for, and revoke the keys that it lists."""
    await session.fetch("revoke_listed_keys")
    if await session.row("tenant_in_ledger"):
        return [await start_deleting(session, by, None)]
    listed, started = await session.fetch("spaces_in_ledger"), []
    if whole := [row["space_id"] for row in listed if row["whole"]]:
        started.append(await start_deleting(session, by, whole))
    keys, partly = await _erase_keys_again(session, hash_key), [row["space_id"] for row in listed if not row["whole"]]
    if partly or keys:
        await start(session, "replay", by, plan := Erasing(spaces=partly, ledger="own", keys=keys))
        started.append(plan.erasure)
    return started


async def replay(call: Call, _request: Nothing) -> Replayed:
    assert call.upload
    count, tenant_ids = await merge_entries(call.service.database, read_entries(call.upload))
    async with call.acting():  # first, as the erasures start in many tenants' transactions
        pass
    call.wait, erasures = 0, []
    for tenant_id in tenant_ids:
        async with call.service.database.transaction(tenant_id) as session:
            started = await erase_again(session, call.caller, call.service.hash_key)
        erasures += [await follow(call, tenant_id, erasure_id) for erasure_id in started]
    return Replayed(entries=count, erasures=erasures)
