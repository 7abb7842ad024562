"""Events for webhooks. Each is a row in the transaction of its cause; features/webhooks sends them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple
from uuid import uuid4

from hitherto.core.memory.cursors import PAST_ALL, feed_purpose, seal
from hitherto.core.memory.model import Branch, Space, State
from hitherto.core.memory.scope import HIDDEN, space_by_id
from hitherto.core.memory.write import Write
from hitherto.infra.bell import JOBS
from hitherto.infra.database import Session
from hitherto.infra.hashing import Hasher
from hitherto.wire.changes import Happened
from hitherto.wire.webhooks import Event, EventData, EventType
from hitherto_sql.names import Kind, Lifecycle

_STANDING = (Lifecycle.ACTIVE, Lifecycle.DISPUTED)
_EVENT_OF: dict[Happened, EventType] = {
    "added": "claim.added",
    "restored": "claim.added",
    "ended": "claim.ended",
    "disputed": "claim.disputed",
}


class Place(NamedTuple):
    """Where an event is to be looked up: in the feed of a branch, after the revision `after` and up to `revision`."""

    space: Space
    branch: Branch
    after: int
    revision: int

    @classmethod
    def since(cls, space: Space, after: int | None = None) -> "Place":
        return cls(space, space.main, space.revision if after is None else after, space.revision)


class Notice(NamedTuple):
    type: EventType
    place: Place | None
    details: Mapping[str, str | None]  # the other fields of `EventData`


def what_happened(before: State | None, after: State) -> list[Happened]:
    """To a claim, between two of its states. What says most comes first."""
    was, now = before.lifecycle if before else Lifecycle.ACTIVE, after.lifecycle
    is_shorter = before is not None and after.valid_to < before.valid_to
    found: dict[Happened, bool] = {
        "added": before is None,
        "corrected": before is not None and before.correction_id != after.correction_id,
        "disputed": now == Lifecycle.DISPUTED != was,
        "restored": now == Lifecycle.ACTIVE != was or (was == Lifecycle.RETRACTED and now == Lifecycle.DISPUTED),
        "ended": is_shorter or (was in _STANDING and now not in _STANDING) or now == Lifecycle.RETRACTED != was,
    }
    return [what for what, did in found.items() if did]


def note_claims(write: Write, before: Mapping[int, State], changed: Iterable[State]) -> None:
    """A branch is a trial, so its claims make events only once they are merged into main."""
    if write.space.has_webhooks and not write.branch.ancestors:
        for state in changed:
            if state.kind == Kind.CLAIM:
                happened = what_happened(before.get(state.item_id), state)
                write.events |= {_EVENT_OF[what]: {} for what in happened if what in _EVENT_OF}


async def follow_up(write: Write) -> None:
    """The space's row says whether the tenant has a webhook, so one that has none pays no statement."""
    if write.events and write.space.has_webhooks:
        place = Place(write.space, write.branch, write.revision - 1, write.revision)
        await emit(
            write, write.call.service.hash_key, [Notice(kind, place, more) for kind, more in write.events.items()]
        )


async def tell_of_failure(
    session: Session, hash_key: str, space_id: int | None, operation_id: bytes | None, code: str
) -> None:
    space = await space_by_id(session, space_id)
    details = {"operation_id": operation_id.hex() if operation_id else None, "error_code": code}
    await emit(session, hash_key, [Notice("job.failed", Place.since(space) if space else None, details)])


async def emit(session: Session, hash_key: str, notices: Sequence[Notice]) -> None:
    """An event about no space goes only to the webhooks that are limited to none."""
    webhooks = await session.fetch("listening_webhooks", types=list({notice.type for notice in notices}))
    deliveries, job_ids = [], set()
    for notice in notices if webhooks else ():
        event, space_id = _event(hash_key, notice), notice.place and notice.place.space.space_id
        if (event.data.space or "").startswith(HIDDEN):
            continue
        for webhook_id, types, spaces, job_id in webhooks:
            if event.type in types and (spaces is None or event.data.space in spaces):
                deliveries.append(
                    {"webhook_id": webhook_id, "delivery_id": uuid4(), "space_id": space_id, "event": event}
                )
                job_ids.add(job_id)
    if deliveries:
        await session.fetch("insert_deliveries", deliveries=deliveries)
        await wake_jobs(session, job_ids)


async def wake_jobs(session: Session, job_ids: Iterable[int]) -> None:
    if ids := list(job_ids):
        await session.fetch("wake_jobs", ids=ids)
        session.wake(JOBS)


def _event(hash_key: str, notice: Notice) -> Event:
    data = EventData(space=None, revision=None, cursor=None, **notice.details)
    if notice.place:
        space, branch, after, data.revision = notice.place
        data.space, data.branch = space.name, branch.name or None
        data.cursor = seal(Hasher(hash_key, space.salt), feed_purpose(branch.branch_id), [after, PAST_ALL])
    return Event(type=notice.type, timestamp=datetime.now(UTC).isoformat(timespec="milliseconds"), data=data)
