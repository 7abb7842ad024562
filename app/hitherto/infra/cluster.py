"""A Citus cluster: putting the tables where they belong, and knowing where else erased rows may be."""

from collections.abc import Iterable

from msgspec.structs import replace

from hitherto.infra.database import Database, Row, Session
from hitherto.settings import Settings
from hitherto.wire.errors import Code, HithertoError, setup_error
from hitherto_sql.cluster import inline_visible

_ONLY_ON_ONE_SERVER = {
    "prepared_statements": "a cluster plans every query anew",
    "hnsw": "a cluster builds no vector indexes",
    "shard_moves": "a cluster moves no space to a shard of its own",
}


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


def fit_settings(session: Session, settings: Settings) -> Settings:
    """What a cluster cannot have is off there, and is refused if it was asked for."""
    if not session.connection.distributed:
        return settings
    for name, reason in _ONLY_ON_ONE_SERVER.items():
        if getattr(settings, name) == "on":
            raise setup_error(f"{reason}, so HITHERTO_{name.upper()} cannot be on")
    return replace(settings, **dict.fromkeys(_ONLY_ON_ONE_SERVER, "off"))


async def spread(owner: Session) -> None:
    """Distribute each table that is not yet where it belongs, and give every node the routines."""
    await owner.fetch("keep_to_this_server")  # no worker could take a routine before it has the tables
    await owner.fetch("create_cluster_routines")
    await _run(owner, map(inline_visible, await owner.column("routine_definitions")))
    await owner.fetch("reach_all_nodes")
    await _run(owner, await owner.column("routines_to_send", on_workers=True))
    await _run(owner, await owner.column("distributing_statements"))  # a table takes along the routines that it needs
    await _run(owner, await owner.column("routines_to_send", on_workers=False))


async def _run(owner: Session, statements: Iterable[str]) -> None:
    for statement in statements:
        await owner.connection.execute(statement)


async def reachable_work(database: Database, outage: HithertoError) -> list[Row]:
    """The queues and tenants that have due jobs on the nodes which answer. Of one server, an outage leaves nothing."""
    async with database.session() as session:
        if not session.connection.distributed:
            raise outage
        return await session.fetch("reachable_due_jobs")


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
