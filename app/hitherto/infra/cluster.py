"""Noticing that Citus has put rows on other servers, where an erasure cannot prove that they are gone."""

from hitherto.infra.database import Session
from hitherto.wire.errors import Code


async def check_placement(session: Session, code: Code = Code.SETUP) -> None:
    """An erasure asks after its work and before it records a level: a copy that is made later lacks its rows."""
    if await session.value("has_citus") and (table := await session.value("tables_of_citus")):
        raise code.error(
            f"Citus has distributed the table {table}, so an erasure cannot prove that its rows are gone; "
            "bring Hitherto's tables back to one server with undistribute_table()"
        )


async def unreached_logs(session: Session) -> str | None:
    """Why a place that no scrub reaches may hold erased rows. Nothing records which tables were once distributed."""
    if await session.value("has_citus") and await session.value("has_made_shards"):
        return "Citus has distributed tables here before, and its logs or statistics may hold the rows"
    return None
