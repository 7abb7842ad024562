"""Real servers and real Hitherto processes, for tests and benchmarks."""

import asyncio
import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

import asyncpg
import httpx

from hitherto.embedded.programs import SPECS, ensure_programs
from hitherto.embedded.stack import OWNER_ROLE, POSTGRES_SETTINGS, Stack
from hitherto.infra import schema
from hitherto.settings import Settings

OPERATOR_KEY = "operator-key-for-tests"
HITHERTO = [sys.executable, "-m", "hitherto"]
POSTGRES = os.environ.get("TEST_POSTGRES", "18")  # the major version of the servers that tests share
# Not `hitherto`, which would find the schema of that name through the default search path.
SERVICE_ROLE = "service"
_PATH = {"search_path": "hitherto, public"}  # for the tests' own statements
_ONE_NODE = _PATH | {"citus.enable_ddl_propagation": "off", "citus.show_shards_for_app_name_prefixes": "*"}
_numbers = itertools.count(1)


def clean_environment(**settings):
    kept = {k: v for k, v in os.environ.items() if not k.startswith("HITHERTO_") or k == "HITHERTO_CACHE_DIR"}
    return kept | {f"HITHERTO_{name.upper()}": str(value) for name, value in settings.items() if value is not None}


def programs(name=f"postgresql-{POSTGRES}", specs=(f"postgresql {POSTGRES}.*", *SPECS[1:])):
    return ensure_programs(Settings(cache_dir=os.environ.get("HITHERTO_CACHE_DIR")).cache_folder, print, name, specs)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(look, seconds=60):
    """What `look` returns, once that is true."""
    began = time.monotonic()
    while not (seen := look()):
        waited = time.monotonic() - began
        assert waited < seconds, "waited in vain"
        time.sleep(min(0.02 + waited / 20, 0.2))  # looking takes processor time from what is waited for
    return seen


def is_up(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/readyz", verify=False).status_code == 200


def sql(url, query, *values, server_settings=_PATH):
    async def run():
        connection = await asyncpg.connect(url, server_settings=server_settings)
        try:
            return await connection.fetch(query, *values)
        finally:
            await connection.close()

    return asyncio.run(run())


@contextmanager
def transaction(url, server_settings=_PATH):
    """Yields a function that runs statements in one open transaction."""
    loop = asyncio.new_event_loop()
    connection = loop.run_until_complete(asyncpg.connect(url, server_settings=server_settings))
    try:
        loop.run_until_complete(connection.execute("BEGIN"))
        yield lambda query, *values: loop.run_until_complete(connection.fetch(query, *values))
    finally:
        loop.run_until_complete(connection.close())
        loop.close()


class Servers:
    """PostgreSQL and Redis. `url(role, database)` and `broker(number)` say where."""

    migrate_options = ()
    part_suffix = ""  # after a table's name, as a pattern for the names of those that hold its rows

    def __init__(self, url, broker):
        self.url, self.broker = url, broker
        self.free_brokers = list(range(16))  # no two deployments share one, or they would take each other's messages

    @cached_property
    def template(self):
        """A migrated database. Copying it is several times quicker than migrating another."""
        sql(self.url(OWNER_ROLE), "CREATE DATABASE migrated")
        self.migrate("migrated")
        return "migrated"

    def superuser_urls(self, database):
        """One for each server that the database is on."""
        return [self.url(OWNER_ROLE, database)]

    def migrate(self, database):
        asyncio.run(schema.migrate(self.url(OWNER_ROLE, database), self.url(SERVICE_ROLE, database)))

    def create_database(self, name, migrated):
        sql(self.url(OWNER_ROLE), f"CREATE DATABASE {name} TEMPLATE {self.template if migrated else 'template1'}")

    def drop_database(self, name):
        sql(self.url(OWNER_ROLE), f"DROP DATABASE {name} WITH (FORCE)")


def _docker_answers():
    import docker

    with suppress(Exception):
        return docker.from_env(timeout=2).ping()


@contextmanager
def real_servers():
    """In containers where Docker runs, and on the embedded stack where it does not."""
    with _containers() if _docker_answers() else embedded_servers() as servers:
        yield servers


@contextmanager
def embedded_servers():
    folder = tempfile.mkdtemp(prefix="hitherto-test-")
    try:
        with Stack(Settings(data_dir=folder), programs=programs()) as stack:
            servers = Servers(stack.url, lambda number: f"{stack.settings.broker_url}?virtual_host={number}")
            servers.stack = stack
            yield servers
    finally:
        shutil.rmtree(folder)


@contextmanager
def _containers():
    from testcontainers.postgres import PostgresContainer
    from testcontainers.redis import RedisContainer

    options = " ".join(f"-c {name}={value}" for name, value in POSTGRES_SETTINGS.items())
    image = f"pgvector/pgvector:0.8.7-pg{POSTGRES}"
    postgres = PostgresContainer(image, username=OWNER_ROLE, password="test", dbname="postgres")
    with postgres.with_command(f"postgres {options}"), RedisContainer("redis:8.4.2") as redis:
        database_at = f"{postgres.get_container_host_ip()}:{postgres.get_exposed_port(5432)}"
        redis_at = f"{redis.get_container_host_ip()}:{redis.get_exposed_port(6379)}"
        yield Servers(
            lambda role, database="postgres": f"postgresql://{role}:test@{database_at}/{database}",
            lambda number: f"redis://{redis_at}/{number}",
        )


class Deployment:
    """A migrated database of its own, on which processes run apart, as they do when hosted."""

    def __init__(self, servers, migrated=True, **settings):
        number = next(_numbers)
        self.servers, self.database, self.processes = servers, f"test_{number}", []
        self.logs = Path(tempfile.mkdtemp(prefix="hitherto-logs-"))
        servers.create_database(self.database, migrated)
        self.owner_url = servers.url(OWNER_ROLE, self.database)
        self._broker = servers.free_brokers.pop()
        self.settings = {
            "database_url": servers.url(SERVICE_ROLE, self.database),
            "broker_url": servers.broker(self._broker),
            "operator_key": OPERATOR_KEY,
            "hash_key": "hash-key-for-tests",
            **settings,
        }
        with self.redis() as broker:
            broker.flushdb()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            self.kill(process)
        self.servers.drop_database(self.database)
        self.servers.free_brokers.append(self._broker)
        shutil.rmtree(self.logs)

    def run(self, *arguments, check=False, **settings):
        environment = clean_environment(**self.settings | settings)
        done = subprocess.run([*HITHERTO, *arguments], env=environment, capture_output=True, text=True, timeout=60)
        assert not (check and done.returncode), done.stderr
        return done

    def start(self, *arguments, program=HITHERTO, **settings):
        with (self.logs / f"{arguments[0]}.log").open("ab") as log:
            environment = clean_environment(**self.settings | settings)
            process = subprocess.Popen(
                [*program, *arguments], env=environment, stdout=log, stderr=log, start_new_session=True
            )
        self.processes.append(process)
        return process

    def start_api(self, port=None, options=(), **settings):
        port = port or free_port()
        process = self.start("serve", "--port", str(port), *options, **settings)
        self.url = process.url = f"http://127.0.0.1:{port}"
        eventually(lambda: is_up(self.url) or process.poll() is not None)
        assert process.poll() is None, (self.logs / "serve.log").read_text()
        return process

    def start_worker(self, concurrency=2, **settings):
        return self.start("worker", "--concurrency", str(concurrency), **settings)

    @staticmethod
    def kill(process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def sql(self, query, *values):
        return sql(self.owner_url, query, *values)

    def on_every_node(self, query, *values):
        """As a superuser, on each server of the database by itself. Returns the rows of all."""
        urls = self.servers.superuser_urls(self.database)
        return [row for url in urls for row in sql(url, query, *values, server_settings=_ONE_NODE)]

    @contextmanager
    def locking_tables(self, pattern):
        """As a scrub does, which on a cluster locks their parts on each node."""
        named = "SELECT relname FROM pg_class WHERE relname ~ $1 AND relkind = 'r'"
        with ExitStack() as transactions:
            for url in self.servers.superuser_urls(self.database):
                run = transactions.enter_context(transaction(url, _ONE_NODE))
                for (table,) in run(named, f"^{pattern}{self.servers.part_suffix}$"):
                    run(f"LOCK {table}")
            yield

    @contextmanager
    def locking_rows(self, table, condition="true", strength="UPDATE"):
        """Tenant by tenant, as a cluster locks rows in no other way."""
        with self.transaction() as run:
            for (tenant_id,) in run("SELECT tenant_id FROM tenant"):
                run(f"SELECT 1 FROM {table} WHERE tenant_id = {tenant_id} AND {condition} FOR {strength}")
            yield run

    def waits_for_a_lock(self):
        return bool(self.on_every_node("SELECT FROM pg_locks WHERE NOT granted"))

    def transaction(self, url=None):
        return transaction(url or self.owner_url)

    def redis(self):
        import redis

        url = self.servers.broker(self._broker)
        return redis.Redis.from_url(url.replace("redis+socket", "unix").replace("virtual_host", "db"))
