"""Telling webhooks that an erasure has succeeded."""

from uuid import UUID

from hitherto.core.memory.events import Notice, Place, emit
from hitherto.core.memory.model import Space
from hitherto.infra.database import Session

Told = list[tuple[int, int | None]]  # spaces, each with its revision before the erasure if that changed it


async def tell_of_success(session: Session, hash_key: str, erasure_id: UUID, spaces: Told) -> None:
    """One event for each of the spaces that are still there. With none, one event that names no space."""
    before = dict(spaces)
    found = [Space.from_row(row) for row in await session.fetch("spaces_by_id", ids=[*before])]
    places: list[Place | None] = [Place.since(space, before[space.space_id]) for space in found]
    details = {"erasure_id": str(erasure_id)}
    await emit(session, hash_key, [Notice("erasure.succeeded", place, details) for place in places or [None]])
