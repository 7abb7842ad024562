"""The audit trail. It names keys, spaces and erasures by id, so it holds nothing to erase."""

from hitherto.core.call import Call
from hitherto.core.memory.cursors import seal, unseal
from hitherto.infra.hashing import Hasher
from hitherto.infra.logs import log
from hitherto.wire.base import Page
from hitherto.wire.receipts import Receipt
from hitherto.wire.tenants import AuditEntry, AuditTrail


async def record(call: Call, response: object) -> None:
    """Called before the caller has the answer, so nothing is handed out that the trail lacks."""
    target = (
        (response.result or {}).get("erasure_id") if isinstance(response, Receipt) else getattr(response, "id", None)
    )
    tenant_id, key_id = call.tenant_id or call.caller.tenant_id, call.caller.key_id
    async with call.service.database.transaction(tenant_id) as session:
        await session.fetch("insert_audit", action=call.action, key_id=key_id, space=call.space, target=target)
    log.info("audit", action=call.action, tenant=tenant_id, key=key_id and str(key_id), target=target)


async def read(call: Call, request: Page) -> AuditTrail:
    hasher = Hasher(call.service.hash_key)
    before = unseal(hasher, b"audit", request.cursor) if request.cursor else 2**62
    async with call.service.database.session() as session:
        rows = await session.fetch("read_audit", before=before, limit=request.limit + 1)
    page = [AuditEntry(**row) for row in rows[: request.limit]]
    return AuditTrail(items=page, next_cursor=seal(hasher, b"audit", page[-1].id) if len(rows) > len(page) else None)
