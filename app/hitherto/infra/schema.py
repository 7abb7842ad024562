"""Applying migrations, and checking that a database is fit to serve from."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from hashlib import sha256
from urllib.parse import parse_qs, unquote, urlsplit

import asyncpg

import hitherto_sql
from hitherto.infra.database import Session
from hitherto.infra.hashing import Hasher
from hitherto.infra.pool import Connection
from hitherto.wire.errors import Code, setup_error


@asynccontextmanager
async def connect(url: str, code: Code = Code.SETUP) -> AsyncIterator[Session]:
    """One connection for setting up, whose failures are put to a person."""
    try:
        connection = await asyncpg.connect(url, timeout=10, statement_cache_size=0, connection_class=Connection)
    except (OSError, ValueError, asyncpg.PostgresError, asyncpg.InterfaceError) as failure:
        raise code.error(f"cannot connect to PostgreSQL: {failure or 'timed out'}") from failure
    try:
        yield Session(connection, {})
    finally:
        await connection.close()


async def migrate(owner_url: str, service_url: str) -> list[str]:
    """Apply what is missing and let the service's role use it. Returns the names applied.

    It is one transaction under one lock: a failure changes nothing, and a second run waits for the first.
    """
    async with connect(owner_url) as session:
        if (encoding := await session.value("server_encoding")) != "UTF8":
            raise setup_error(f"the database's encoding is {encoding}; create one with ENCODING 'UTF8'")
        try:
            async with session.connection.transaction():
                await session.fetch("lock_migrations")
                await session.fetch("create_migration_table")
                missing = await _missing_migrations(session)
                if missing:
                    await session.fetch("interrupt_moves")
                for migration in missing:
                    await session.connection.execute(migration.sql)
                    await session.fetch("record_migration", name=migration.name, hash=_hash(migration))
                await session.fetch("create_partitions")
                await _admit_role(session, service_url)
        except asyncpg.PostgresError as failure:
            hint = getattr(failure, "hint", None) or ""
            if isinstance(failure, asyncpg.InsufficientPrivilegeError):
                hint = (
                    "Have an administrator run CREATE EXTENSION vector and create the role in HITHERTO_DATABASE_URL, "
                    "and make the role in HITHERTO_MAINTENANCE_URL the database's owner."
                )
            raise setup_error(f"the migration failed and changed nothing: {failure.args[0]}. {hint}") from failure
    return [migration.name for migration in missing]


async def _admit_role(session: Session, service_url: str) -> None:
    url = urlsplit(service_url)
    role = unquote(url.username or "") or parse_qs(url.query).get("user", [""])[0]
    if role and role != await session.value("current_role_name"):
        for statement in await session.column("role_statements", role=role, password=unquote(url.password or "")):
            await session.connection.execute(statement)


def _hash(migration: hitherto_sql.Migration) -> bytes:
    return sha256(migration.sql.encode()).digest()


async def _missing_migrations(session: Session) -> list[hitherto_sql.Migration]:
    applied = {row["name"]: row["hash"] for row in await session.fetch("applied_migrations")}
    known = hitherto_sql.migrations()
    if newer := applied.keys() - {migration.name for migration in known}:
        raise setup_error(f"the database has migration {min(newer)}, which this version lacks; upgrade Hitherto")
    for migration in known:
        if applied.get(migration.name, _hash(migration)) != _hash(migration):
            raise setup_error(f"migration {migration.name} differs from the one applied to this database")
    return [migration for migration in known if migration.name not in applied]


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


async def check_hash_key(session: Session, hash_key: str) -> None:
    fingerprint = Hasher(hash_key).digest(b"fingerprint")
    await session.fetch("offer_fingerprint", fingerprint=fingerprint)
    if await session.value("key_fingerprint") != fingerprint:
        raise setup_error(
            "this database was written with another hash key; set HITHERTO_HASH_KEY to that key "
            "(if it was never set, it is in hash.key in the data folder of the first server)"
        )


async def check_database(url: str, hash_key: str) -> None:
    async with connect(url) as session:
        await check_role(session)
        await check_migrations(session)
        await check_hash_key(session, hash_key)
