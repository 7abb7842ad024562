"""The owner's connections to each node of a cluster, and turning a database into a distributed one."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

import asyncpg

from hitherto.infra.database import Session
from hitherto.infra.schema import connect, owner_transaction
from hitherto.wire.errors import Code, HithertoError, setup_error
from hitherto_sql.cluster import inline_visible


class Node(NamedTuple):
    number: int  # Citus's `groupid`, which is 0 for the coordinator
    name: str
    session: Session


@asynccontextmanager
async def visit_nodes(owner: Session, url: str, code: Code = Code.SETUP) -> AsyncIterator[list[Node]]:
    """None if the database is on one server. They are all reached, or this fails."""
    if not owner.connection.distributed:
        yield []
        return
    async with _visit_all(owner, url, code) as nodes:
        yield nodes


@asynccontextmanager
async def _visit_all(owner: Session, url: str, code: Code) -> AsyncIterator[list[Node]]:
    async with AsyncExitStack() as visits:
        nodes = []
        for number, host, port in await owner.fetch("cluster_nodes"):
            name = f"the worker {host}:{port}" if number else "the coordinator"
            try:
                session = await visits.enter_async_context(connect(_at(url, host, port) if number else url, code))
            except HithertoError as failure:
                raise code.error(f"{name}: {failure.message}") from failure
            await session.fetch("become_node")
            nodes.append(Node(number, name, session))
        yield nodes


def _at(url: str, host: str, port: int) -> str:
    """The same login and database on another server."""
    parts = urlsplit(url)
    login, at, _ = parts.netloc.rpartition("@")
    options = dict(parse_qsl(parts.query)) | {"host": f"[{host}]" if ":" in host else host, "port": str(port)}
    return f"{parts.scheme}://{login}{at}{parts.path}?{urlencode(options)}"


async def faults_of(node: Node) -> list[str]:
    return [f"{node.name} {fault}" for fault in await node.session.column("node_faults")]


async def distribute(url: str) -> bool:
    """Spread a migrated database over its cluster, by tenant, in one transaction. False if that was done before."""
    try:
        async with owner_transaction(url) as owner:
            await owner.fetch("lock_migrations")
            if await owner.find_cluster():
                return False
            await _check_cluster(owner, url)
            await owner.fetch("keep_to_this_server")  # the tables take along the functions that they need
            await owner.fetch("create_cluster_routines")
            for definition in await owner.column("routine_definitions"):
                await owner.connection.execute(inline_visible(definition))
            await owner.fetch("reach_all_nodes")
            for statement in await owner.column("distributing_statements"):
                await owner.connection.execute(statement)
    except asyncpg.PostgresError as failure:
        raise setup_error(f"distributing failed, and the data is still on one server: {failure.args[0]}") from failure
    return True


async def _check_cluster(owner: Session, url: str) -> None:
    if not await owner.value("has_citus"):
        raise setup_error("cannot distribute: this database has no Citus; have an administrator create that extension")
    if obstacle := await owner.value("distributing_obstacle"):
        raise setup_error(f"cannot distribute: {obstacle}")
    async with _visit_all(owner, url, Code.SETUP) as nodes:
        if faults := [fault for node in nodes for fault in await faults_of(node)]:
            raise setup_error(f"cannot distribute: {'; '.join(faults)}")
