"""Running named queries, and the one place where a transaction is given its tenant."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import asyncpg
import msgspec
from pgvector.asyncpg import register_vector

import hitherto_sql
from hitherto.infra.connecting import open_connection
from hitherto.infra.pool import NO_TENANT, Connection, Pool
from hitherto.infra.waiting import LockedError
from hitherto.settings import Settings
from hitherto.wire.codec import encode_stored
from hitherto.wire.errors import Code
from hitherto_sql.cluster import for_cluster

Row = asyncpg.Record

_CUT_OFF = (
    OSError,  # timeouts too
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,  # a connection that the server has cut in the middle of a message
    asyncpg.PostgresConnectionError,
    asyncpg.ReadOnlySQLTransactionError,  # a server that is no longer the primary
)
_UNAVAILABLE = (
    *_CUT_OFF,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.TransactionRollbackError,
)
# In bytes of JSON, which stand for the time that Python spends on what it reads: the whole is some 20 ms.
_LIGHT_ALLOWANCE, _ROW_WEIGHT = 2**20, 400

# Local to the transaction, so nothing survives on a pooled connection. Queries are written for one plan
# each (see the migrations), which is made once and does not turn into a table scan while a shard is young.
# Memoize must stay off: above a lateral subquery with a correlated InitPlan, as in `slot_windows`,
# PostgreSQL 18.6 gave one row the values of another.
_PLANS = ("enable_seqscan = off", "enable_bitmapscan = off", "enable_memoize = off", "jit = off")
PLANNER_SETTINGS = ("plan_cache_mode = force_generic_plan", *_PLANS)
_START = ("BEGIN {mode}", "search_path = hitherto, pg_temp", "statement_timeout = {timeout:d}")
_OF_TENANT = ("hitherto.tenant_id = {tenant_id:d}", "lock_timeout = {lock_ms:d}")
_BEGIN = ("; SET LOCAL ".join([*_START, *_OF_TENANT, *PLANNER_SETTINGS]),)
# Citus sends its workers each SET together with all else in its string, so those that are meant for them go apart.
_BEGIN_ON_CLUSTER = (
    "; SET LOCAL ".join([*_START, "plan_cache_mode = force_custom_plan", "citus.propagate_set_commands = local"]),
    "; ".join(f"SET LOCAL {setting}" for setting in (*_OF_TENANT, *_PLANS)),
)


class TooHeavyError(Exception):
    """A light transaction has met more than it may work on. It is rolled back, to be run where it holds up nobody."""


class Session:
    """Runs named queries on one connection. `bound` fills the parameters that a call leaves out."""

    def __init__(self, connection: Connection, bound: Mapping[str, Any], queues: set[str] | None = None) -> None:
        self.connection = connection
        self.bound = bound
        self.queues = set[str]() if queues is None else queues

    def bind(self, **values: Any) -> "Session":
        return Session(self.connection, {**self.bound, **values}, self.queues)

    def wake(self, queue: str) -> None:
        """Have that queue's workers woken, once the transaction has committed."""
        self.queues.add(queue)

    def weigh(self, size: int) -> None:
        """Count work against a light transaction's allowance, before it is done. Rows count by themselves."""
        self.connection.allowance -= size
        if self.connection.allowance < 0:
            raise TooHeavyError

    def located(self, sql: str) -> str:
        return hitherto_sql.locate_pgvector(sql, self.connection.vector_schema)

    async def find_pgvector(self) -> str | None:
        """The name of its schema, which this connection's queries use from now on. None before the first migration."""
        if not (schema := await self.row("vector_schema")):
            return None
        self.connection.vector_schema = schema["quoted"]
        return str(schema["name"])

    async def find_cluster(self) -> bool:
        """Whether the database is distributed, which this connection's queries allow for from now on."""
        self.connection.distributed = bool(await self.value("is_distributed"))
        return self.connection.distributed

    def text_of(self, query: hitherto_sql.Query) -> str:
        return self.located(for_cluster(query.sql) if self.connection.distributed else query.sql)

    async def is_pooled(self) -> bool:
        """A pooler shows by announcing a process id of its own."""
        return bool(await self.value("backend_pid") != self.connection.get_server_pid())

    async def fetch(self, name: str, /, **values: Any) -> list[Row]:
        values = {**self.bound, **values}
        query = hitherto_sql.query(name, values)
        rows = await self.connection.fetch(self.text_of(query), *[values[key] for key in query.parameters])
        self.weigh(len(rows) * _ROW_WEIGHT)
        return rows

    async def stream(self, name: str, runs: Iterable[Mapping[str, Any]], /, **values: Any) -> None:
        """Run a statement with the values of each of `runs`, which are sent as they come, in one round trip."""
        values = {**self.bound, **values}
        query = hitherto_sql.query(name, values)
        rows = ([run[key] if key in run else values[key] for key in query.parameters] for run in runs)
        await self.connection.executemany(self.text_of(query), rows)

    async def row(self, name: str, /, **values: Any) -> Row | None:
        rows = await self.fetch(name, **values)
        return rows[0] if rows else None

    async def value(self, name: str, /, **values: Any) -> Any:
        rows = await self.fetch(name, **values)
        return rows[0][0] if rows else None

    async def column(self, name: str, /, **values: Any) -> list[Any]:
        return [row[0] for row in await self.fetch(name, **values)]


class Database:
    def __init__(self, url: str, settings: Settings, wake: Callable[[str], None] = lambda _: None) -> None:
        self._wake = wake
        self._pool = Pool(partial(_connect, url, settings), settings)
        self._timeout = settings.statement_timeout_ms

    async def drain(self) -> None:
        """Call before the event loop pauses, or a transaction that nobody waits for could stay open meanwhile."""
        await self._pool.drain()

    async def close(self) -> None:
        await self._pool.close()

    def session(self) -> "_Loan":
        """A connection with no tenant, which sees no tenant's rows but may call the definer functions.

        It has no search path of ours either: behind a pooler, only a transaction can carry one.
        """
        return _Loan(self._pool, self._wake, NO_TENANT)

    def transaction(self, tenant_id: int, *, read_only: bool = False, lock_ms: int = 0, light: bool = False) -> "_Loan":
        """A read sees one snapshot throughout; a write sees what committed before each statement.

        Given `lock_ms`, a longer wait for a lock raises LockedError. A `light` one may raise TooHeavyError.
        """
        mode = "ISOLATION LEVEL REPEATABLE READ READ ONLY" if read_only else "ISOLATION LEVEL READ COMMITTED"
        begin = {"mode": mode, "tenant_id": tenant_id, "timeout": self._timeout, "lock_ms": lock_ms}
        return _Loan(self._pool, self._wake, tenant_id, begin, read_only, light)


@dataclass
class _Loan:
    """A connection for the length of a block, in a transaction if there is a `begin`."""

    _pool: Pool
    _wake: Callable[[str], None]
    _tenant_id: int
    _begin: Mapping[str, Any] | None = None
    _read_only: bool = False
    _light: bool = False

    async def __aenter__(self) -> Session:
        try:
            self._connection = await self._pool.take(self._tenant_id)
        except _UNAVAILABLE as failure:
            _report_outage(failure)
            raise
        self._connection.allowance = _LIGHT_ALLOWANCE if self._light else math.inf
        if self._begin:
            for commands in _BEGIN_ON_CLUSTER if self._connection.distributed else _BEGIN:
                await self._run(commands.format_map(self._begin))
        self._session = Session(self._connection, {"tenant_id": self._tenant_id} if self._begin else {})
        return self._session

    async def __aexit__(self, _kind: object, failure: BaseException | None, _trace: object) -> None:
        if failure and (isinstance(failure, _CUT_OFF) or not isinstance(failure, Exception)):
            self._pool.discard(self._tenant_id, self._connection)
        elif self._read_only:  # its answers stand however it ends, so the caller need not wait for that
            self._pool.end_later(self._tenant_id, self._connection, self._connection.execute("COMMIT"))
        else:
            if self._begin:
                await self._run("ROLLBACK" if failure else "COMMIT")
            self._pool.give_back(self._tenant_id, self._connection)
            for queue in () if failure else self._session.queues:
                self._wake(queue)
        _report_outage(failure)

    async def _run(self, command: str) -> None:
        try:
            await self._connection.execute(command)
        except BaseException as failure:
            self._pool.discard(self._tenant_id, self._connection)
            _report_outage(failure)
            raise


def _report_outage(failure: BaseException | None) -> None:
    if isinstance(failure, asyncpg.LockNotAvailableError):
        raise LockedError from failure
    # A ValueError is the driver's word for an argument of the wrong type.
    if isinstance(failure, _UNAVAILABLE) and not isinstance(failure, ValueError):
        message = "the database is unavailable or busy; send the same request again"
        raise Code.UNAVAILABLE.error(message, retry_after=1) from failure


async def _connect(url: str, settings: Settings) -> Connection:
    """A pooler in transaction mode may lose prepared statements, and on a cluster a plan is for one tenant."""

    async def connect(cached_statements: int) -> Connection:
        connection = await open_connection(url, settings.pool_timeout_ms / 1000, cached_statements)
        await _use_msgspec(connection)
        await Session(connection, {}).find_cluster()
        if schema := await Session(connection, {}).find_pgvector():
            await register_vector(connection, schema=schema)
        return connection

    if settings.prepared_statements != "on":
        connection = await connect(0)
        if settings.prepared_statements == "off" or connection.distributed or await Session(connection, {}).is_pooled():
            return connection
        await connection.close()
    return await connect(1024)


async def _use_msgspec(connection: Connection) -> None:
    def decode(data: bytes) -> Any:
        connection.allowance -= len(data)
        return msgspec.json.decode(data) if connection.allowance >= 0 else None  # `Session.fetch` then raises

    await connection.set_type_codec("json", schema="pg_catalog", format="binary", encoder=encode_stored, decoder=decode)
    await connection.set_type_codec(
        "jsonb",
        schema="pg_catalog",
        format="binary",
        encoder=lambda value: b"\x01" + encode_stored(value),
        decoder=lambda data: decode(data[1:]),
    )
