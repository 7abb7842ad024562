"""The owner's connections to each node of a database, of which one server is the only one."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode, urlsplit

import asyncpg

from hitherto.infra.cluster import spread
from hitherto.infra.database import Session
from hitherto.infra.schema import connect, owner_transaction
from hitherto.wire.errors import Code, HithertoError, setup_error

STATISTICS = "pg_statistic"


@dataclass
class Node:
    """One server, which has every table itself, and keeps no statistics of them."""

    name: str
    session: Session

    def locate(self, message: str) -> str:
        return message

    async def faults(self) -> list[str]:
        return []

    async def holders(self, tables: list[str]) -> list[str]:
        """Its own tables that may have bytes of these."""
        return tables

    async def finish_deleting(self, tables: list[str], erased_xid: int) -> int:
        """Delete what it has derived from them. Returns its transaction by which that and the erasure were done."""
        return erased_xid


@dataclass
class _CitusNode(Node):
    """It has parts of the tables under other names, gathers statistics of them, and counts its own transactions."""

    number: int  # Citus's `groupid`, which is 0 for the coordinator
    coordinator: Session

    def locate(self, message: str) -> str:
        return f"on {self.name}, {message}"

    async def faults(self) -> list[str]:
        return [f"{self.name} {fault}" for fault in await self.session.column("node_faults")]

    async def holders(self, tables: list[str]) -> list[str]:
        parts = await self.coordinator.fetch("placements", tables=tables, node=self.number)
        return [*(name for name, is_parent in parts if not is_parent), STATISTICS]

    async def finish_deleting(self, tables: list[str], erased_xid: int) -> int:
        parts = await self.coordinator.column("placements", tables=tables, node=self.number)
        for statements in await self.session.column("forget_statistics_statements", tables=parts):
            await self.session.connection.execute(statements)
        return int(await self.session.value("new_xid"))


@asynccontextmanager
async def visit_nodes(owner: Session, url: str, code: Code = Code.SETUP) -> AsyncIterator[list[Node]]:
    """They are all reached, or this fails."""
    if not owner.connection.distributed:
        yield [Node("the server", owner)]
        return
    async with _visit_cluster(owner, url, code) as nodes:
        yield nodes


@asynccontextmanager
async def _visit_cluster(owner: Session, url: str, code: Code) -> AsyncIterator[list[Node]]:
    async with AsyncExitStack() as visits:
        nodes: list[Node] = []
        for number, host, port in await owner.fetch("cluster_nodes"):
            name = f"the worker {host}:{port}" if number else "the coordinator"
            try:
                session = await visits.enter_async_context(connect(_at(url, host, port) if number else url, code))
            except HithertoError as failure:
                raise code.error(f"{name}: {failure.message}") from failure
            await session.fetch("become_node")
            nodes.append(_CitusNode(name, session, number, owner))
        yield nodes


def _at(url: str, host: str, port: int) -> str:
    """The same login and database on another server."""
    parts = urlsplit(url)
    login, at, _ = parts.netloc.rpartition("@")
    options = dict(parse_qsl(parts.query)) | {"host": f"[{host}]" if ":" in host else host, "port": str(port)}
    return f"{parts.scheme}://{login}{at}{parts.path}?{urlencode(options)}"


async def distribute(url: str) -> bool:
    """Spread a migrated database over its cluster, by tenant, in one transaction. False if that was done before."""
    try:
        async with owner_transaction(url) as owner:
            await owner.fetch("lock_migrations")
            if await owner.find_cluster():
                return False
            await _check_cluster(owner, url)
            await spread(owner)
    except asyncpg.PostgresError as failure:
        raise setup_error(f"distributing failed, and the data is still on one server: {failure.args[0]}") from failure
    return True


async def _check_cluster(owner: Session, url: str) -> None:
    if not await owner.value("has_citus"):
        raise setup_error("cannot distribute: this database has no Citus; have an administrator create that extension")
    if obstacle := await owner.value("distributing_obstacle"):
        raise setup_error(f"cannot distribute: {obstacle}")
    async with _visit_cluster(owner, url, Code.SETUP) as nodes:
        if faults := [fault for node in nodes for fault in await node.faults()]:
            raise setup_error(f"cannot distribute: {'; '.join(faults)}")
