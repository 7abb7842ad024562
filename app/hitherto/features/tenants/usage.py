"""Usage by day. Each process counts in memory, and saves its counts every few seconds and when it stops."""

import asyncio
import time
from collections import defaultdict

from hitherto.core.call import Call, Service
from hitherto.features.tenants.tenants import tenant_id_of
from hitherto.infra.database import Row
from hitherto.infra.logs import log
from hitherto.infra.meter import today
from hitherto.wire.errors import Code, HithertoError
from hitherto.wire.tenants import AskUsage, DailyUsage, DayOfUsage
from hitherto.wire.times import DAY

_DEFAULT_DAYS, _MOST_DAYS = 30, 366
_SAVE_SECONDS = 5
_REST_PER_WORK = 20  # so that saving takes a small part of a process's time, however many tenants it serves
_LOCK_MS = 3000


async def save(service: Service, tenant_id: int | None = None) -> None:
    """What this process has counted and not yet saved, and how much each of those tenants stores now."""
    for reading in service.meter.unsaved(tenant_id):
        async with service.database.transaction(reading.tenant_id, lock_ms=_LOCK_MS) as session:
            if await session.value("hold_tenant") is not None:  # of a deleted tenant nothing is kept
                [stored] = await session.fetch("tenant_usage")
                await session.fetch("save_stored", day=reading.day, items=stored["items"], bytes=stored["bytes"])
                counts = {"actions": [*reading.requests], "requests": [*reading.requests.values()]}
                await session.fetch("save_request_counts", day=reading.day, meter=service.meter.id, **counts)
        service.meter.mark_saved(reading)


async def try_saving(service: Service) -> None:
    """What cannot be saved now stays in the meter."""
    try:
        await save(service)
    except HithertoError as failure:
        log.warning("usage_unsaved", code=failure.code)
    except Exception:  # noqa: BLE001 (the boundary of a task)
        log.exception("usage_crashed")


async def keep_saving(service: Service) -> None:
    taken = 0.0
    while True:
        await asyncio.sleep(min(max(_SAVE_SECONDS, taken * _REST_PER_WORK), 300))
        started = time.monotonic()
        await try_saving(service)
        service.meter.forget_past_days()
        taken = time.monotonic() - started


async def read(call: Call, request: AskUsage) -> DailyUsage:
    if call.caller.spaces is not None:
        raise Code.FORBIDDEN.error("usage covers every space, and this key is limited to some")
    present = today()
    first, last = _period(request, present)
    tenant_id = await tenant_id_of(call)
    await save(call.service, tenant_id)
    async with call.service.database.transaction(tenant_id, read_only=True) as session:
        rows = await session.fetch("usage_days", first=first, last=last)
        counts = await session.fetch("request_counts", first=first, last=last)
        [stored_now] = await session.fetch("tenant_usage")
    measured = {row["day"]: row for row in rows if row["items"] is not None} | {present: stored_now}
    tokens = {row["day"]: row["model_tokens"] for row in rows}
    requests = defaultdict[int, dict[str, int]](dict)
    for day, action, count in counts:
        requests[day][action] = count
    days: list[DayOfUsage] = []
    stored: Row = measured[min(measured)]
    for day in range(max(first, min(measured)), last + 1, DAY):  # nothing is known of the days before the first
        stored = measured.get(day, stored)
        totals = {"items": stored["items"], "bytes": stored["bytes"], "model_tokens": tokens.get(day, 0)}
        days.append(DayOfUsage(day=day, requests=requests[day], **totals))
    return DailyUsage(days)


def _period(request: AskUsage, present: int) -> tuple[int, int]:
    last = present if request.to is None else request.to // DAY * DAY
    first = min(last, present) - (_DEFAULT_DAYS - 1) * DAY if request.from_ is None else request.from_ // DAY * DAY
    if request.to is not None and first > last:
        raise Code.INVALID_REQUEST.at("from", "must not be later than to")
    if (last := min(last, present)) - first >= _MOST_DAYS * DAY:
        raise Code.INVALID_REQUEST.at("from", f"must be at most {_MOST_DAYS} days before to; ask for a year at a time")
    return first, last
