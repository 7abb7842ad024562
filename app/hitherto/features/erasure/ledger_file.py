"""Noticing when the database has fallen behind the ledger's file."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path
from uuid import UUID

from hitherto.core.caller import SYSTEM
from hitherto.core.ledger import save_ledger
from hitherto.features.erasure.ledger import erase_again, merge_entries, read_entries, tenants_by_uid
from hitherto.files import ledger as file
from hitherto.infra.database import Database
from hitherto.settings import Settings
from hitherto.wire.codec import decode
from hitherto.wire.erasure import LedgerEntry
from hitherto.wire.errors import setup_error

_POLL_SECONDS = 0.1


async def catch_up(settings: Settings, say: Callable[[str], None]) -> None:
    """Run before serving. If the database was restored from a backup, this returns once it has been erased again."""
    if not settings.ledger_file:
        return
    path, database = Path(settings.ledger_file), Database(settings.require("database_url"), settings)
    try:
        tenants = await tenants_by_uid(database)
        if not (last := file.last_entry(path)):
            for tenant_id in tenants.values():
                async with database.transaction(tenant_id) as session:
                    await session.fetch("mark_unsaved")
                    await save_ledger(session, settings)
        elif not await _is_saved(database, tenants, decode(last, LedgerEntry)):
            await _replay(database, tenants, path, settings, say)
    except OSError as failure:
        raise setup_error(f"cannot use the ledger's file {path}: {failure.strerror}") from None
    finally:
        await database.close()


async def _is_saved(database: Database, tenants: Mapping[UUID, int], entry: LedgerEntry) -> bool:
    """An entry counts as saved only once the erasure that brought it, or its replay, has ended."""
    async with database.transaction(tenants.get(entry.tenant, 0), read_only=True) as session:
        return bool(await session.value("entry_is_saved", uid=entry.uid, what=entry.what, space_uid=entry.space_uid))


async def _replay(
    database: Database, tenants: Mapping[UUID, int], path: Path, settings: Settings, say: Callable[[str], None]
) -> None:
    async def chunks() -> AsyncIterator[bytes]:
        with path.open("rb") as opened:
            for chunk in iter(lambda: opened.read(2**20), b""):
                yield chunk

    latest = {entry.tenant: entry async for entry in read_entries(chunks()) if entry.tenant in tenants}
    behind = {uid for uid, entry in latest.items() if not await _is_saved(database, tenants, entry)}
    _, tenant_ids = await merge_entries(database, (e async for e in read_entries(chunks()) if e.tenant in behind))
    started = []
    for tenant_id in tenant_ids:
        async with database.transaction(tenant_id) as session:
            if not (erasure_ids := await erase_again(session, SYSTEM, settings.load_hash_key())):
                await save_ledger(session, settings)  # as an erasure would have, at its end
        started += [(tenant_id, erasure_id) for erasure_id in erasure_ids]
    if started:
        say("The database is older than its ledger. Serving starts once a worker has repeated the erasures since.")
    for tenant_id, erasure_id in started:
        while True:
            async with database.transaction(tenant_id, read_only=True) as session:
                if (await session.fetch("erasure_by_id", id=erasure_id))[0]["level"]:
                    break
            await asyncio.sleep(_POLL_SECONDS)
