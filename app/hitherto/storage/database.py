"""The connection pool, and the one place where a transaction is given its tenant."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import asyncpg
import msgspec

import hitherto_sql
from hitherto.errors import error
from hitherto.settings import Settings
from hitherto.storage.admission import Admission
from hitherto.wire.codec import encode

Row = asyncpg.Record
if TYPE_CHECKING:
    Connection = asyncpg.Connection[Row] | asyncpg.pool.PoolConnectionProxy[Row]

_UNAVAILABLE = (
    OSError,  # timeouts too
    asyncpg.InternalClientError,  # a connection that the server has cut in the middle of a message
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.TransactionRollbackError,
    asyncpg.LockNotAvailableError,
    asyncpg.ReadOnlySQLTransactionError,
)

# Local to the transaction, so nothing survives on a pooled connection. Queries are written for one plan
# each (see the migrations), which is made once and does not turn into a table scan while a shard is young.
# Memoize must stay off: above a lateral subquery with a correlated InitPlan, as in `slot_windows`,
# PostgreSQL 18.6 gave one row the values of another.
PLANNER_SETTINGS = (
    "plan_cache_mode = force_generic_plan",
    "enable_seqscan = off",
    "enable_bitmapscan = off",
    "enable_memoize = off",
    "jit = off",
)
_BEGIN = "; SET LOCAL ".join(
    ["BEGIN {mode}", "hitherto.tenant_id = {tenant_id:d}", "statement_timeout = {timeout:d}", *PLANNER_SETTINGS]
)


class Session:
    """Runs named queries on one connection. `bound` fills the parameters that a call leaves out."""

    def __init__(self, connection: "Connection", bound: Mapping[str, Any]) -> None:
        self.connection = connection
        self.bound = bound

    def bind(self, **values: Any) -> "Session":
        return Session(self.connection, {**self.bound, **values})

    async def fetch(self, name: str, /, **values: Any) -> list[Row]:
        values = {**self.bound, **values}
        query = hitherto_sql.query(name, values)
        return await self.connection.fetch(query.sql, *[values[key] for key in query.parameters])

    async def for_each(
        self, name: str, ids: Iterable[int], /, each: Mapping[str, Sequence[Any]] = {}, **values: Any
    ) -> None:
        """Run a statement once for each `:id`, in one round trip. `each` has other values that go with the ids."""
        values = {**self.bound, **values}
        query = hitherto_sql.query(name, values)
        columns = {"id": list(ids), **each}
        count = len(columns["id"])
        rows = (
            zip(*(columns.get(key) or [values[key]] * count for key in query.parameters), strict=True) if count else ()
        )
        await self.connection.executemany(query.sql, rows)

    async def row(self, name: str, /, **values: Any) -> Row | None:
        rows = await self.fetch(name, **values)
        return rows[0] if rows else None

    async def value(self, name: str, /, **values: Any) -> Any:
        rows = await self.fetch(name, **values)
        return rows[0][0] if rows else None

    async def column(self, name: str, /, **values: Any) -> list[Any]:
        return [row[0] for row in await self.fetch(name, **values)]


class Database:
    def __init__(self, pool: "asyncpg.Pool[Row]", settings: Settings) -> None:
        self._pool = pool
        self._settings = settings
        self._admit = Admission(settings)

    @classmethod
    async def open(cls, url: str, settings: Settings) -> Self:
        """Connections are made on demand, so this succeeds while the database is down."""
        pool = await asyncpg.create_pool(
            url,
            min_size=0,
            max_size=settings.pool_size,
            max_queries=2**62,
            timeout=settings.pool_timeout_ms / 1000,
            connect=partial(_connect, settings.prepared_statements),
            max_cached_statement_lifetime=0,
            init=_use_msgspec,
            reset=_keep,
        )
        return cls(pool, settings)

    async def close(self) -> None:
        try:
            await asyncio.wait_for(self._pool.close(), 5)
        except TimeoutError:
            self._pool.terminate()

    @asynccontextmanager
    async def session(self, for_tenant: int | None = None) -> AsyncIterator[Session]:
        """A connection with no tenant, which sees no tenant's rows but may call the definer functions."""
        try:
            timeout = self._settings.pool_timeout_ms / 1000
            async with self._admit(for_tenant), self._pool.acquire(timeout=timeout) as connection:
                yield Session(connection, {})
        except (*_UNAVAILABLE, asyncpg.InterfaceError) as failure:
            if isinstance(failure, ValueError):  # the driver's word for an argument of the wrong type
                raise
            message = "the database is unavailable or busy; send the same request again"
            raise error("Unavailable", message, retry_after=1) from failure

    @asynccontextmanager
    async def transaction(self, tenant_id: int, *, read_only: bool = False) -> AsyncIterator[Session]:
        """A read sees one snapshot throughout; a write sees what committed before each statement."""
        mode = "ISOLATION LEVEL REPEATABLE READ READ ONLY" if read_only else "ISOLATION LEVEL READ COMMITTED"
        begin = _BEGIN.format(mode=mode, tenant_id=tenant_id, timeout=self._settings.statement_timeout_ms)
        async with self.session(tenant_id) as session:
            connection = session.connection
            await connection.execute(begin)
            try:
                yield Session(connection, {"tenant_id": tenant_id})
            except Exception:
                await connection.execute("ROLLBACK")
                raise
            await connection.execute("COMMIT")


async def _connect(prepared_statements: str, *arguments: Any, **options: Any) -> "asyncpg.Connection[Row]":
    """A pooler in transaction mode may lose prepared statements. It shows by announcing a process id of its own."""
    if prepared_statements != "on":
        connection: asyncpg.Connection[Row] = await asyncpg.connect(*arguments, **options, statement_cache_size=0)
        if (
            prepared_statements == "off"
            or await Session(connection, {}).value("backend_pid") != connection.get_server_pid()
        ):
            return connection
        await connection.close()
    direct: asyncpg.Connection[Row] = await asyncpg.connect(*arguments, **options, statement_cache_size=1024)
    return direct


async def _use_msgspec(connection: "asyncpg.Connection[Row]") -> None:
    decode = msgspec.json.decode
    await connection.set_type_codec("json", schema="pg_catalog", format="binary", encoder=encode, decoder=decode)
    await connection.set_type_codec(
        "jsonb",
        schema="pg_catalog",
        format="binary",
        encoder=lambda value: b"\x01" + encode(value),
        decoder=lambda data: decode(data[1:]),
    )


async def _keep(_connection: object) -> None:
    """Nothing is set for a session, so the pool's reset would be a wasted round trip."""
