"""Applying migrations, and checking that a database is fit to serve from."""

import asyncio
import re
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

import asyncpg

import hitherto_sql
from hitherto.infra.cluster import check_placement, fit_settings, spread
from hitherto.infra.connecting import open_connection
from hitherto.infra.database import Database, Session
from hitherto.infra.hashing import Hasher
from hitherto.settings import Settings
from hitherto.wire.errors import Code, HithertoError, setup_error
from hitherto_sql.cluster import migration_for_cluster

_RIGHTS_NEEDED = (
    "An administrator must run CREATE EXTENSION vector and create the role in HITHERTO_DATABASE_URL. The role in "
    "HITHERTO_MAINTENANCE_URL needs CREATE on the database, or a schema `hitherto` of its own, and USAGE on "
    "pgvector's schema."
)
# How long each try of an additive migration waits for a lock, as requests queue behind that wait. Autovacuum gives way
# only to a wait of a second.
LOCK_WAITS_MS = (100, 200, 400, 1200) * 10
_WATCH_SECONDS = 1


@asynccontextmanager
async def visit(url: str, code: Code = Code.SETUP) -> AsyncIterator[Session]:
    """One connection, whose failures are put to a person. It sets nothing, so it may go through any pooler."""
    try:
        connection = await open_connection(url, 10)
    except ssl.SSLCertVerificationError as failure:
        advice = "name the file of its issuer with sslrootcert in the URL"
        raise code.error(f"PostgreSQL's certificate is not trusted ({failure.verify_message}); {advice}") from failure
    except (OSError, ValueError, asyncpg.PostgresError, asyncpg.InterfaceError) as failure:
        raise code.error(f"cannot connect to PostgreSQL: {str(failure) or 'timed out'}") from failure
    try:
        session = Session(connection, {})
        await session.find_cluster()
        yield session
    finally:
        await connection.close()


@asynccontextmanager
async def connect(url: str, code: Code = Code.SETUP) -> AsyncIterator[Session]:
    """The owner's connection for maintenance, with our search path and no time limit."""
    async with visit(url, code) as session:
        await session.fetch("become_maintenance", local=False)
        await session.find_pgvector()
        yield session


@asynccontextmanager
async def owner_transaction(url: str) -> AsyncIterator[Session]:
    """The same for one transaction, which leaves nothing behind on a pooler's connection."""
    async with visit(url) as session, session.connection.transaction(isolation="read_committed"):
        await session.fetch("become_maintenance", local=True)
        yield session


async def migrate(owner_url: str, service_url: str) -> list[str]:
    """Apply what is missing, and let the service's role and no other use it. Returns the names applied.

    It is one transaction under one lock: a failure changes nothing, and a second run waits for the first.
    """
    for lock_ms in LOCK_WAITS_MS:
        try:
            async with owner_transaction(owner_url) as session:
                return await _migrate(session, owner_url, service_url, lock_ms)
        except (asyncpg.LockNotAvailableError, asyncpg.DeadlockDetectedError):
            await asyncio.sleep(2 * lock_ms / 1000)
        except asyncpg.PostgresError as failure:
            refused = isinstance(failure, asyncpg.InsufficientPrivilegeError)
            hint = _RIGHTS_NEEDED if refused else getattr(failure, "hint", None) or ""
            raise setup_error(f"the migration failed and changed nothing: {failure.args[0]}. {hint}") from failure
    raise setup_error(
        "the migration changed nothing, as a long transaction is using its tables, such as a dump or a scrub; "
        "run it again when that has ended"
    )


async def _migrate(session: Session, owner_url: str, service_url: str, lock_ms: int) -> list[str]:
    role = await _service_role(session, owner_url, service_url)
    await session.fetch("lock_migrations")
    await check_placement(session)
    await _prepare(session)
    if session.connection.distributed:
        await session.fetch("reach_all_nodes")
    if missing := await _missing_migrations(session):
        if all(migration.additive for migration in missing):
            await session.fetch("limit_lock_waits", ms=lock_ms)
        await session.fetch("interrupt_moves")
    for migration in missing:
        await _apply(session, migration)
    await session.fetch("create_partitions")
    for statement in await session.column("confine_definers"):
        await session.connection.execute(statement)
    await _admit(session, role, _Login.of(service_url).password)
    return [migration.name for migration in missing]


async def _apply(session: Session, migration: hitherto_sql.Migration) -> None:
    sql = session.located(migration.sql)
    if session.connection.distributed:
        for statement in migration_for_cluster(sql):
            await session.connection.execute(statement)
        await spread(session)
    else:
        await session.connection.execute(sql)
    await session.fetch("record_migration", name=migration.name, hash=_hash(migration), additive=migration.additive)


async def pending_migrations(owner_url: str) -> list[hitherto_sql.Migration]:
    """What `migrate` would apply. The release kept its list in another schema."""
    async with visit(owner_url) as session:
        try:
            return await _missing_migrations(session)
        except asyncpg.UndefinedTableError:
            done = await session.value("format_1_migrations")
            return hitherto_sql.migrations()[done:]
        except asyncpg.InsufficientPrivilegeError as failure:
            raise setup_error(
                "this role may not read the schema; put its owner in HITHERTO_MAINTENANCE_URL"
            ) from failure


async def _prepare(session: Session) -> None:
    if (encoding := await session.value("server_encoding")) != "UTF8":
        raise setup_error(f"the database's encoding is {encoding}; create one with ENCODING 'UTF8'")
    if await session.value("schema_is_foreign"):
        raise setup_error(
            "the schema `hitherto` belongs to another role or application; put its owner in HITHERTO_MAINTENANCE_URL, "
            "or else rename it or use another database"
        )
    await session.fetch("keep_to_this_server")
    await session.fetch("create_extensions")
    await session.find_pgvector()
    await session.fetch("create_migration_table")
    await session.fetch("skip_function_checks")


class _Login(NamedTuple):
    user: str
    password: str
    server: str

    @classmethod
    def of(cls, url: str) -> "_Login":
        parts = urlsplit(url)
        options = dict(parse_qsl(parts.query))
        return cls(
            unquote(parts.username or "") or options.get("user", ""),
            unquote(parts.password or "") or options.get("password", ""),
            f"{parts.netloc.rpartition('@')[2]} {options.get('host')} {options.get('port')}",
        )


async def _service_role(owner: Session, owner_url: str, service_url: str) -> str | None:
    """The role that the URL logs in as, or will once it exists. None if that is the owner.

    It need not be the URL's user name, to which a pooler may want a project added, as in `role.project`.
    """
    role, owner_role = None, await owner.value("current_role_name")
    with suppress(HithertoError):
        async with visit(service_url) as service:
            role = await service.value("current_role_name")
    if role is None:
        ours, theirs = _Login.of(owner_url), _Login.of(service_url)
        role = theirs.user.removesuffix(ours.user.removeprefix(owner_role))
        if not role or (re.search("[.@]", role) and theirs.server != ours.server):
            raise setup_error(
                "HITHERTO_DATABASE_URL cannot log in, and its user name does not say for certain which role it means; "
                "create that role with LOGIN and its password, and run this again"
            )
    return None if role == owner_role else str(role)


async def _admit(session: Session, named: str | None, password: str) -> None:
    """If no role is named, the one that served before goes on serving."""
    roles = [named] if named else await session.column("admitted_roles")
    await session.fetch("revoke_rights")
    for role in roles:
        await session.connection.execute(
            ";".join(await session.column("role_statements", role=role, password=password))
        )
        if grant := await session.value("missing_vector_grant", role=role):
            await session.connection.execute(grant)  # which only warns if the owner may not pass the right on
            await check_pgvector(session, role)


async def check_pgvector(session: Session, role: str) -> None:
    if grant := await session.value("missing_vector_grant", role=role):
        raise setup_error(f"the role {role} cannot use pgvector; have an administrator run: {grant}")


def _hash(migration: hitherto_sql.Migration) -> bytes:
    return sha256(migration.sql.encode()).digest()


async def _missing_migrations(session: Session) -> list[hitherto_sql.Migration]:
    """A database may be ahead of this version, but only by migrations that added to it."""
    applied = {row["name"]: row for row in await session.fetch("applied_migrations")}
    known = {migration.name: migration for migration in hitherto_sql.migrations()}
    missing = [migration for name, migration in known.items() if name not in applied]
    for name, row in sorted(applied.items(), reverse=True):
        if name not in known and (missing or not row["additive"]):
            raise setup_error(f"the database has migration {name}, which this version cannot serve; upgrade Hitherto")
        if name in known and row["hash"] != _hash(known[name]):
            raise setup_error(f"migration {name} differs from the one applied to this database")
    return missing


async def check_role(session: Session) -> None:
    if power := await session.value("role_power"):
        raise setup_error(
            f"the role in HITHERTO_DATABASE_URL {power}, so it could bypass row-level security. "
            "Put this URL in HITHERTO_MAINTENANCE_URL, name a new role in HITHERTO_DATABASE_URL, "
            "and run `hitherto migrate`, which creates that role."
        )


async def check_migrations(session: Session) -> None:
    try:
        current = not await _missing_migrations(session)
    except (asyncpg.UndefinedTableError, asyncpg.InsufficientPrivilegeError):
        current = False
    if not current:
        raise setup_error("the database is not ready for this version and role; run `hitherto migrate`")


class SchemaWatch:
    """Stops a running process, within a second, from working on a schema that it cannot serve."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._next_look = 0.0
        self._refusal: str | None = None

    async def check(self, *, afresh: bool = False) -> None:
        if afresh or time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + _WATCH_SECONDS  # first, so that one request looks for all
            async with self._database.session() as session:
                try:
                    await check_migrations(session)
                    self._refusal = None
                except HithertoError as failure:
                    self._refusal = failure.message
        if self._refusal:
            raise Code.UNAVAILABLE.error(self._refusal)


def fingerprint_of(hash_key: str) -> bytes:
    return Hasher(hash_key).digest(b"fingerprint")


async def check_hash_key(session: Session, hash_key: str) -> None:
    fingerprint = fingerprint_of(hash_key)
    await session.fetch("offer_fingerprint", fingerprint=fingerprint)
    if await session.value("key_fingerprint") != fingerprint:
        raise setup_error(
            "this database was written with another hash key; set HITHERTO_HASH_KEY to that key "
            "(if it was never set, it is in hash.key in the data folder of the first server), "
            "or run `hitherto rekey` to its end, which changes the data over to this key"
        )


async def check_database(settings: Settings) -> Settings:
    """Returns the settings as they hold on this database."""
    async with visit(settings.require("database_url")) as session:
        await check_placement(session)
        settings = fit_settings(session, settings)
        await check_role(session)
        await check_migrations(session)
        await check_pgvector(session, await session.value("current_role_name"))
        await check_hash_key(session, settings.load_hash_key())
    return settings
