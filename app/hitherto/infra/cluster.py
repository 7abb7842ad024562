"""What is known of a Citus cluster: whether the tables are where they belong, and where else erased rows may be."""

from hitherto.infra.database import Session
from hitherto.settings import Settings
from hitherto.wire.errors import Code, setup_error


async def check_placement(session: Session, code: Code = Code.SETUP) -> None:
    """An erasure asks after its work and before it records a level: a copy that is made later lacks its rows."""
    distributed = session.connection.distributed
    if not await session.value("has_citus"):
        if distributed:
            raise code.error("this database was distributed, and this server has no Citus; restore it to a cluster")
    elif not await session.value("is_coordinator"):
        raise code.error("the database's URL leads to a Citus worker; name the coordinator")
    elif table := await session.value("misplaced_tables", distributed=distributed):
        if distributed:
            raise code.error(f"the table {table} is not where `hitherto migrate --distribute` put it; put it back")
        raise code.error(
            f"Citus has distributed the table {table}, so an erasure cannot prove that its rows are gone; "
            "take it back with undistribute_table(), and use `hitherto migrate --distribute`"
        )


def check_settings(session: Session, settings: Settings) -> None:
    if session.connection.distributed:
        if settings.prepared_statements == "on":
            raise setup_error("a cluster plans every query anew, so HITHERTO_PREPARED_STATEMENTS cannot be on")
        if settings.hnsw == "on":
            raise setup_error("a cluster builds no vector indexes, so HITHERTO_HNSW cannot be on")


async def has_stray_copies(session: Session) -> bool:
    """Whether Citus is moving rows, or has yet to drop those that it moved. Deletions do not reach such a copy."""
    return bool(await session.value("has_citus") and await session.value("has_stray_copies"))


async def unreached_logs(session: Session, settings: Settings) -> str | None:
    """Why a place that no scrub reaches may hold erased rows. Nothing records which tables a worker once held."""
    if not await session.value("has_citus"):
        return None
    if not session.connection.distributed:
        earlier = await session.value("has_made_shards")
        return (
            "Citus has distributed tables here before, and its logs or statistics may hold the rows"
            if earlier
            else None
        )
    if left := set(await session.column("workers_that_left")) - set(settings.wiped_workers.split(",")):
        advice = "wipe its disk and add its number to HITHERTO_WIPED_WORKERS"
        return f"the Citus worker {min(left)} has left the cluster, and its log may hold the rows; {advice}"
    return None
