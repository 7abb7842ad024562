"""Applying migrations, and checking that a database is fit to serve from."""

import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

import asyncpg

import hitherto_sql
from hitherto.infra.cluster import check_placement, check_settings
from hitherto.infra.connecting import open_connection
from hitherto.infra.database import Session
from hitherto.infra.hashing import Hasher
from hitherto.settings import Settings
from hitherto.wire.errors import Code, HithertoError, setup_error

_RIGHTS_NEEDED = (
    "An administrator must run CREATE EXTENSION vector and create the role in HITHERTO_DATABASE_URL. The role in "
    "HITHERTO_MAINTENANCE_URL needs CREATE on the database, or a schema `hitherto` of its own, and USAGE on "
    "pgvector's schema."
)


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
    try:
        async with owner_transaction(owner_url) as session:
            role = await _service_role(session, owner_url, service_url)
            await session.fetch("lock_migrations")
            await check_placement(session)
            await _prepare(session)
            if missing := await _missing_migrations(session):
                if session.connection.distributed:
                    raise setup_error(f"migration {missing[0].name} cannot be applied to a distributed database")
                await session.fetch("interrupt_moves")
            for migration in missing:
                await session.connection.execute(session.located(migration.sql))
                await session.fetch("record_migration", name=migration.name, hash=_hash(migration))
            if session.connection.distributed:
                await session.fetch("reach_all_nodes")
            await session.fetch("create_partitions")
            for statement in await session.column("confine_definers"):
                await session.connection.execute(statement)
            await _admit(session, role, _Login.of(service_url).password)
    except asyncpg.PostgresError as failure:
        refused = isinstance(failure, asyncpg.InsufficientPrivilegeError)
        hint = _RIGHTS_NEEDED if refused else getattr(failure, "hint", None) or ""
        raise setup_error(f"the migration failed and changed nothing: {failure.args[0]}. {hint}") from failure
    return [migration.name for migration in missing]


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


async def check_database(settings: Settings) -> None:
    async with visit(settings.require("database_url")) as session:
        await check_placement(session)
        check_settings(session, settings)
        await check_role(session)
        await check_migrations(session)
        await check_pgvector(session, await session.value("current_role_name"))
        await check_hash_key(session, settings.load_hash_key())
