"""Adding a job. It is a row in the caller's transaction, so it exists exactly if that commits."""

from typing import Any, ClassVar, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from hitherto.core.caller import SYSTEM, Caller
from hitherto.infra.bell import JOBS
from hitherto.infra.database import Session

_ATTEMPTS = 5


class Beside(NamedTuple):
    """How a kind of job that may wait long for another server runs beside the rest, in one process."""

    at_once: int  # of one tenant's
    in_line: int  # with those that wait for their turn; more are put off
    watched_seconds: float  # after which the worker goes on to the next job


ASKS_MODEL = Beside(at_once=2, in_line=6, watched_seconds=0.25)


class JobCursor(Struct):
    """A job's arguments, and how far it has come. Each kind of job has a subclass, whose tag names the kind.

    It is stored, so a later release must still read it. It holds ids and counts, and never content.
    """

    queue: ClassVar[str] = JOBS
    gives_up: ClassVar[bool] = True
    beside: ClassVar[Beside | None] = None
    filtered: ClassVar[bool] = True  # it reads only what its caller may


class Upkeep(JobCursor):
    """A job that is done for the space, and not as whoever happened to cause it."""

    gives_up = False


async def add_job(session: Session, cursor: JobCursor, caller: Caller, **columns: Any) -> int:
    values = dict.fromkeys(("space_id", "branch_id", "operation_id", "lane")) | {"total": 0, "delay": 0, "chore": False}
    values = {**values, "max_attempts": _ATTEMPTS if cursor.gives_up else None, **session.bound, **columns}
    caller = SYSTEM if isinstance(cursor, Upkeep) else replace(caller, bound_to=None)
    values |= {"kind": cursor.__struct_config__.tag, "caller": caller}
    job_id: int = await session.value("insert_job", queue=cursor.queue, cursor=cursor, **values)
    if not values["delay"]:
        session.wake(cursor.queue)
    return job_id
