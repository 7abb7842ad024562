"""Managing webhooks. A key that is limited to some spaces reaches only the webhooks that keep within them."""

import asyncio
from contextlib import suppress
from uuid import UUID, uuid4

import httpx

from hitherto.core.call import Call
from hitherto.core.memory.cursors import seal, unseal
from hitherto.core.memory.events import wake_jobs
from hitherto.core.queue import add_job
from hitherto.features.tenants.keys import lock_tenant, spaces_within
from hitherto.features.webhooks.delivering import Delivering, message_id, secret_of
from hitherto.infra import receivers
from hitherto.infra.database import Row, Session
from hitherto.infra.hashing import Hasher
from hitherto.wire.base import Named, Nothing, as_uuid
from hitherto.wire.codec import convert
from hitherto.wire.errors import Code, HithertoError
from hitherto.wire.webhooks import (
    EVENT_TYPES,
    MAX_WEBHOOKS,
    CreateWebhook,
    Deliveries,
    Delivery,
    Event,
    ListDeliveries,
    NewWebhook,
    Webhook,
    Webhooks,
)

_LOOK_UP_SECONDS = 3


async def create(call: Call, request: CreateWebhook) -> NewWebhook:
    spaces, webhook_id = spaces_within(call.caller, request.spaces), uuid4()
    events = [kind for kind in EVENT_TYPES if kind in (request.events or EVENT_TYPES)]
    await _check_url(call, request.url)
    async with call.acting() as session:
        await lock_tenant(session)
        if len(await session.fetch("list_webhooks", spaces=None)) >= MAX_WEBHOOKS:
            raise Code.QUOTA_EXCEEDED.error(f"a tenant may have {MAX_WEBHOOKS} webhooks; delete one")
        job_id = await add_job(session, Delivering(webhook_id), call.caller, chore=True)
        await session.fetch(
            "insert_webhook", id=webhook_id, url=request.url, events=events, spaces=spaces, job_id=job_id
        )
        call.target = str(webhook_id)
    return NewWebhook(str(webhook_id), secret_of(call.service.hash_key, call.caller.tenant_id, webhook_id))


async def _check_url(call: Call, text: str) -> None:
    """To tell of a mistake early; each delivery checks for itself. A name with no address may yet get one."""
    try:
        url = httpx.URL(text)
    except (httpx.InvalidURL, ValueError):
        raise Code.INVALID_REQUEST.at("url", "has a host or a port that is not valid") from None
    with suppress(OSError):
        async with asyncio.timeout(_LOOK_UP_SECONDS):
            if not await receivers.allowed_addresses(url, call.service.settings.load_webhook_networks()):
                raise Code.INVALID_REQUEST.at("url", receivers.NOT_PUBLIC)


async def list_webhooks(call: Call, _request: Nothing) -> Webhooks:
    async with call.looking() as session:
        return Webhooks([Webhook(**row) for row in await session.fetch("list_webhooks", spaces=call.caller.spaces)])


def _unknown() -> HithertoError:
    return Code.NOT_FOUND.at("id", "no webhook has this id")


async def delete(call: Call, request: Named) -> Webhook:
    """Its job then deletes its deliveries, and ends."""
    async with call.acting() as session:
        if not (row := await session.row("delete_webhook", id=as_uuid(request.id), spaces=call.caller.spaces)):
            raise _unknown()
        fields = dict(row)
        await wake_jobs(session, [fields.pop("job_id")])
        call.target = row["id"]
        return Webhook(**fields)


async def unsubscribe(session: Session, space_ids: list[int] | None) -> None:
    """From spaces that are about to lose their names; None means the whole tenant."""
    for space_id in space_ids or ():
        if row := await session.row("space_by_id", id=space_id):
            await session.fetch("unsubscribe_space", name=row["name"])
    await wake_jobs(session, await session.column("delete_webhooks", all=space_ids is None))


async def list_deliveries(call: Call, request: ListDeliveries) -> Deliveries:
    hasher, webhook_id = Hasher(call.service.hash_key), as_uuid(request.id)
    time, last = unseal(hasher, b"deliveries", request.cursor) if request.cursor else (2**62, str(UUID(int=0)))
    async with call.looking() as session:
        if not await session.row("webhook_url", id=webhook_id, spaces=call.caller.spaces):
            raise _unknown()
        rows = await session.fetch("list_deliveries", id=webhook_id, time=time, last=last, limit=request.limit + 1)
    page = rows[: request.limit]
    position = [page[-1]["created_at"], str(page[-1]["delivery_id"])] if len(rows) > len(page) else None
    return Deliveries(
        items=[*map(_describe, page)], next_cursor=seal(hasher, b"deliveries", position) if position else None
    )


def _describe(row: Row) -> Delivery:
    return Delivery(
        id=message_id(row["delivery_id"]),
        event=convert(row["event"], Event),
        next_retry_at=row["run_at"] if row["phase"] == "pending" else None,
        **{name: row[name] for name in ("phase", "attempts", "created_at", "attempted_at", "status", "error")},
    )
