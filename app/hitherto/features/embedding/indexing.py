"""An HNSW index for each large space, built by the owner without blocking writes.

A graph is never shared: a small space would be lost in it. An index is only ever a faster way to the nearest
pool, so searching is right with one, without one, and while one is built.
"""

from hitherto.core.caller import SYSTEM
from hitherto.core.jobs.job import Job
from hitherto.core.queue import Upkeep
from hitherto.infra.bell import MAINTENANCE
from hitherto.infra.database import Session
from hitherto.infra.schema import connect
from hitherto.settings import Settings
from hitherto.wire.codec import encode
from hitherto.wire.errors import Code

_RETRY_MS = 1000


class Indexing(Upkeep, tag="index"):
    queue = MAINTENANCE


async def is_on(owner: Session, settings: Settings) -> bool:
    """Earlier versions of pgvector had faults in HNSW."""
    return settings.hnsw == "on" or (settings.hnsw == "auto" and await owner.value("pgvector_has_sound_hnsw"))


async def request_indexes(settings: Settings) -> None:
    """Start a job for each large space that lacks its index."""
    async with connect(settings.require("maintenance_url")) as owner:
        if await is_on(owner, settings):
            await owner.fetch("request_indexes", least=settings.hnsw_items, caller=encode(SYSTEM).decode())


async def drop_indexes(owner: Session, shard: int, space_id: int | None = None) -> None:
    """A scrub does this first, or it would build every graph again under its exclusive lock."""
    for statement in await owner.column("drop_index_statements", number=shard, space=space_id):
        await owner.connection.execute(statement)


async def step(job: Job[Indexing]) -> None:
    async with connect(job.service.settings.require("maintenance_url"), code=Code.UNAVAILABLE) as owner:
        if built := await owner.value("try_scrub_lock"):
            async with job.reading() as scope:  # under the lock, without which no space changes its shard
                space, embedding = scope.space, scope.space.vectors.active
            await drop_indexes(owner, space.shard, space.space_id)  # of an old generation, or half built
            shape = {"generation": embedding.generation, "dimensions": embedding.dimensions}
            for statement in await owner.column("index_statements", number=space.shard, space=space.space_id, **shape):
                await owner.connection.execute(statement)
    async with job.step():
        job.finish() if built else job.postpone(_RETRY_MS)
