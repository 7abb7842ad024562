"""Keeping the ledger in a file apart from the database."""

from pathlib import Path

from hitherto.files import ledger as file
from hitherto.infra.database import Session
from hitherto.infra.logs import log
from hitherto.settings import Settings
from hitherto.wire.codec import encode
from hitherto.wire.erasure import LedgerEntry
from hitherto.wire.errors import Code


async def save_ledger(session: Session, settings: Settings, what: str | None = None) -> None:
    """Called before an erasure or a revocation is acknowledged, so that a restore can undo neither."""
    while settings.ledger_file:
        rows = await session.fetch("mark_saved", what=what, limit=file.PART_ENTRIES)
        try:
            unreached = file.append(Path(settings.ledger_file), [encode(LedgerEntry(**row)) for row in rows])
        except OSError as failure:
            raise Code.UNAVAILABLE.error(f"the ledger's file cannot be written: {failure.strerror}") from failure
        if unreached:
            log.warning("ledger_copy_unreachable", copies=len(unreached))
        if len(rows) < file.PART_ENTRIES:
            return
