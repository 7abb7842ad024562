"""Each webhook has one job, which sends what is due and sleeps until more is.

A delivery is marked only after its receiver has answered, so it is made at least once. No transaction is open
meanwhile, and the job runs beside all others, so a slow receiver holds up only its own deliveries.
"""

import asyncio
import time
from base64 import b64encode
from datetime import UTC, datetime
from uuid import UUID

from standardwebhooks.webhooks import Webhook

from hitherto.core.jobs.job import Job
from hitherto.core.queue import Beside, Upkeep
from hitherto.infra import receivers
from hitherto.infra.database import Row, Session
from hitherto.infra.hashing import Hasher
from hitherto.wire.base import Json
from hitherto.wire.codec import canonical
from hitherto.wire.times import DAY
from hitherto.wire.webhooks import MAX_WEBHOOKS

KEPT = 1000  # of a webhook's deliveries that have ended
PATIENCE_MS = 3 * DAY
_AT_ONCE = 8
_FIRST_PAUSE_MS, _LONGEST_PAUSE_MS = 1000, DAY // 2
_NAP_MS = 200
_LONGEST_SLEEP_MS = 300_000  # a write leaves the waking to another that is at it, and that one may roll back
_GONE = 410


class Delivering(Upkeep, tag="deliver"):
    beside = Beside(at_once=MAX_WEBHOOKS, in_line=MAX_WEBHOOKS, watched_seconds=0)
    webhook: UUID


def secret_of(hash_key: str, tenant_id: int, webhook_id: UUID) -> str:
    return "whsec_" + b64encode(Hasher(hash_key).digest(b"webhook", tenant_id.to_bytes(4), webhook_id.bytes)).decode()


def message_id(delivery_id: UUID) -> str:
    return f"msg_{delivery_id.hex}"


def next_pause(attempts: int, age_ms: int, answer: receivers.Answer) -> int | None:
    """The milliseconds after a delivery's nth failure, or None if it is given up."""
    pause: int = min(max(_FIRST_PAUSE_MS * 3 ** (attempts - 1), answer.retry_after * 1000), _LONGEST_PAUSE_MS)
    return None if answer.status == _GONE or age_ms + pause > PATIENCE_MS else pause


async def step(job: Job[Delivering]) -> None:
    async with job.service.database.transaction(job.tenant_id, read_only=True) as session:
        url = await session.value("webhook_url", id=job.cursor.webhook, spaces=None)
        due = await session.fetch("due_deliveries", id=job.cursor.webhook, limit=_AT_ONCE) if url else []
    outcomes = await asyncio.gather(*(_attempt(job, url, delivery) for delivery in due))
    job.went_outside = bool(due)
    async with job.step() as session:
        session = session.bind(id=job.cursor.webhook)
        if outcomes:
            await _record(session, outcomes)
        if url and len(due) < _AT_ONCE:
            job.postpone(await _time_to_sleep(session))
        elif not url and not await session.fetch("clear_deliveries", limit=job.service.settings.batch_size):
            job.finish()


async def _attempt(job: Job[Delivering], url: str, delivery: Row) -> Json:
    """Returns the values of the query `record_attempt`."""
    id, now, body = message_id(delivery["delivery_id"]), datetime.now(UTC), canonical(delivery["event"])
    signer = Webhook(secret_of(job.service.hash_key, job.tenant_id, job.cursor.webhook))
    headers = {
        "content-type": "application/json",
        "user-agent": "Hitherto",
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(id, now, body.decode()),
    }
    answer = await receivers.post(url, body, headers, job.service.settings.load_webhook_networks())
    pause = next_pause(delivery["attempts"] + 1, _age(delivery["created_at"]), answer)
    phase = "succeeded" if not answer.error else "pending" if pause else "failed"
    return {**delivery, "phase": phase, "pause": pause or 0, "status": answer.status, "error": answer.error}


def _age(created_at: int) -> int:
    return time.time_ns() // 1_000_000 - created_at


async def _record(session: Session, outcomes: list[Json]) -> None:
    await session.stream("record_attempt", outcomes)
    # A receiver that hangs may never get through its backlog.
    if all(one["error"] for one in outcomes) and any(_age(one["created_at"]) > PATIENCE_MS for one in outcomes):
        await session.fetch("give_up_deliveries", age=PATIENCE_MS, error="the receiver failed until it was too late")
    await session.fetch("prune_deliveries", kept=KEPT)


async def _time_to_sleep(session: Session) -> int:
    """A transaction that adds a delivery holds the webhook's row, and cannot wake a job that is still running."""
    if not await session.row("lock_webhook_if_free"):
        return _NAP_MS
    due_in: int | None = await session.value("next_delivery_in")
    return _LONGEST_SLEEP_MS if due_in is None else min(max(due_in, 0), _LONGEST_SLEEP_MS)
