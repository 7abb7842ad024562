"""Usage by day. Each process counts in memory, and saves its counts every few seconds and when it stops."""

import asyncio
import random
import time
from collections import defaultdict

from hitherto.core.call import Call, Service
from hitherto.features.tenants.tenants import tenant_id_of
from hitherto.infra.database import Row
from hitherto.infra.logs import log
from hitherto.infra.meter import Reading, today
from hitherto.wire.errors import Code, HithertoError
from hitherto.wire.tenants import AskUsage, DailyUsage, DayOfUsage
from hitherto.wire.times import DAY

_DEFAULT_DAYS, _MOST_DAYS = 30, 366
_SAVE_SECONDS, _LONGEST_REST_SECONDS = 5, 60
_REST_PER_WORK = 20  # so that saving takes a small part of a process's time, however many tenants it serves
_LOCK_MS = 3000
_MOST_LOST_SECONDS = 4


async def _save(service: Service, reading: Reading) -> None:
    """A tenant's counts, and how much it stores now."""
    async with service.database.transaction(reading.tenant_id, lock_ms=_LOCK_MS) as session:
        if await session.value("hold_tenant") is not None:  # of a deleted tenant nothing is kept
            [stored] = await session.fetch("tenant_usage")
            await session.fetch("save_stored", day=reading.day, items=stored["items"], bytes=stored["bytes"])
            counts = {"actions": [*reading.requests], "requests": [*reading.requests.values()]}
            await session.fetch("save_request_counts", day=reading.day, meter=service.meter.id, **counts)
    service.meter.mark_saved(reading)


async def save_all(service: Service) -> None:
    """What cannot be saved now stays in the meter. One tenant's failure stops no other, unless it took long."""
    readings, lost_seconds = service.meter.unsaved(), 0.0
    random.shuffle(readings)
    for reading in readings:
        started = time.monotonic()
        try:
            await _save(service, reading)
        except Exception as failure:  # noqa: BLE001 (the boundary of a task)
            log.warning("usage_unsaved", tenant=reading.tenant_id, exc_info=not isinstance(failure, HithertoError))
            if (lost_seconds := lost_seconds + time.monotonic() - started) > _MOST_LOST_SECONDS:
                return


async def keep_saving(service: Service) -> None:
    taken = 0.0
    while True:
        await asyncio.sleep(min(max(_SAVE_SECONDS, taken * _REST_PER_WORK), _LONGEST_REST_SECONDS))
        started = time.monotonic()
        await save_all(service)
        service.meter.forget_past_days()
        taken = time.monotonic() - started


async def read(call: Call, request: AskUsage) -> DailyUsage:
    if call.caller.spaces is not None:
        raise Code.FORBIDDEN.error("usage covers every space, and this key is limited to some")
    present = today()
    first, last = _period(request, present)
    tenant_id = await tenant_id_of(call)
    for reading in call.service.meter.unsaved(tenant_id):
        await _save(call.service, reading)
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
