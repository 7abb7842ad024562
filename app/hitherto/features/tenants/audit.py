"""The audit trail. It names keys, spaces and erasures by id, so it holds nothing to erase."""

from hitherto.core.call import Call
from hitherto.core.memory.cursors import seal, unseal
from hitherto.infra.hashing import Hasher
from hitherto.wire.base import Page
from hitherto.wire.tenants import AuditEntry, AuditTrail


async def read(call: Call, request: Page) -> AuditTrail:
    hasher = Hasher(call.service.hash_key)
    before = unseal(hasher, b"audit", request.cursor) if request.cursor else 2**62
    async with call.service.database.session() as session:
        rows = await session.fetch("read_audit", before=before, limit=request.limit + 1)
    page = [AuditEntry(**row) for row in rows[: request.limit]]
    return AuditTrail(items=page, next_cursor=seal(hasher, b"audit", page[-1].id) if len(rows) > len(page) else None)
