"""A coordinator and two workers on loopback, from the programs in HITHERTO_TEST_CITUS."""

import asyncio
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

import asyncpg

from hitherto.embedded.stack import OWNER_ROLE, POSTGRES_SETTINGS
from hitherto.infra.nodes import distribute
from tests.support.deployment import SERVICE_ROLE, Servers, eventually, free_port, programs, sql

ADMINISTRATOR = "postgres"
_USER = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None  # PostgreSQL refuses root
_SETTINGS = POSTGRES_SETTINGS | {
    "shared_preload_libraries": "citus",
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "shared_buffers": "128MB",
    "scram_iterations": "1",
    "citus.local_hostname": "127.0.0.1",
    "wal_level": "logical",
    "citus.enable_unsafe_triggers": "on",
    "citus.defer_shard_delete_interval": "1s",
    "citus.shard_count": "4",
}
_OWNER_RIGHTS = "pg_switch_wal(), pg_ls_waldir(), pg_stat_file(text, boolean)"


class Node:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()

    def url(self, role, database="postgres"):
        return f"postgresql://{role}:test@127.0.0.1:{self.port}/{database}"

    def sql(self, database, query, *values, alone=False):
        """As an administrator. Citus repeats DDL on the other nodes, unless this one is to run it `alone`."""
        settings = {"search_path": "hitherto, public", "citus.enable_ddl_propagation": "off" if alone else "on"}
        return sql(self.url(ADMINISTRATOR, database), query, *values, server_settings=settings)

    def create(self):
        options = "-E UTF8 --locale=C --locale-provider=builtin --builtin-locale=C.UTF-8 --no-sync --auth=scram-sha-256"
        command = ["initdb", "-D", self.folder, "-U", ADMINISTRATOR, "--pwfile=password", *options.split()]
        assert self._run(*command, "-c", "scram_iterations=1").wait() == 0, self._log.read_text()

    def start(self):
        options = (f"--{name}={value}" for name, value in _SETTINGS.items())
        self.process = self._run("postgres", "-D", self.folder, "-p", str(self.port), *options)
        eventually(lambda: self.process.poll() is not None or self._answers())
        assert self.process.poll() is None, self._log.read_text()

    def crash(self):
        """With no checkpoint, and no goodbye to its clients."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    @property
    def _log(self):
        return self.folder.with_suffix(".log")

    def _run(self, program, *arguments):
        command = [Path(os.environ["HITHERTO_TEST_CITUS"]).resolve() / program, *arguments]
        environment = {"LC_ALL": "C", "PGPASSWORD": "test"}  # for the nodes to log in to one another
        with self._log.open("ab") as log:
            return subprocess.Popen(
                command, cwd=self.folder.parent, env=environment, user=_USER, stdout=log, stderr=log
            )

    def _answers(self):
        with suppress(OSError, asyncpg.CannotConnectNowError):
            return self.sql("postgres", "SELECT 1")


class Cluster(Servers):
    """Its owner is no superuser."""

    migrate_options = ("--distribute",)
    part_suffix = r"_\d+"

    def __init__(self, folder, broker):
        self.folder, self.nodes = folder, [Node(folder / name) for name in ("coordinator", "first", "second")]
        self.coordinator, *self.workers = self.nodes
        super().__init__(self.coordinator.url, broker)

    @cached_property
    def template(self):
        """A migrated database is distributed too."""
        self.create_database("migrated", migrated=False)
        self.migrate("migrated")
        asyncio.run(distribute(self.url(OWNER_ROLE, "migrated")))
        for node in self.nodes:  # Citus keeps connections of its own, and a template may have none
            node.sql("postgres", "ALTER DATABASE migrated ALLOW_CONNECTIONS false")
            node.sql("postgres", "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'migrated'")
        return "migrated"

    def create_database(self, name, migrated):
        template = self.template if migrated else "template1"
        for node in self.nodes:
            node.sql("postgres", f"CREATE DATABASE {name} OWNER {OWNER_ROLE} TEMPLATE {template}")
        if not migrated:
            self._join_nodes(name)

    def _join_nodes(self, database):
        for node in self.nodes:
            for extension in ("citus", "vector", "btree_gist"):
                node.sql(database, f"CREATE EXTENSION {extension}")
            node.sql(database, f"GRANT EXECUTE ON FUNCTION {_OWNER_RIGHTS} TO {OWNER_ROLE}")
        self.coordinator.sql(database, "SELECT citus_set_coordinator_host('127.0.0.1', $1)", self.coordinator.port)
        for worker in self.workers:
            self.coordinator.sql(database, "SELECT citus_add_node('127.0.0.1', $1)", worker.port)

    def superuser_urls(self, database):
        return [node.url(ADMINISTRATOR, database) for node in self.nodes]

    def drop_database(self, name):
        for node in self.nodes:
            node.sql("postgres", f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def citus_servers():
    assert os.environ.get("HITHERTO_TEST_CITUS"), "set HITHERTO_TEST_CITUS to the folder that has Citus's `postgres`"
    with ExitStack() as cleanup:
        folder = Path(tempfile.mkdtemp(prefix="hitherto-citus-"))
        cleanup.callback(shutil.rmtree, folder)
        (folder / "password").write_text("test")
        os.chown(folder, _USER or -1, -1)
        socket = folder / "valkey.sock"
        command = [programs() / "valkey-server", "--port", "0", "--save", "", "--unixsocket", socket]
        valkey = cleanup.enter_context(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL))
        cleanup.callback(valkey.terminate)
        cluster = Cluster(folder, lambda number: f"redis+socket://{socket}?virtual_host={number}")
        for node in cluster.nodes:
            node.create()
            node.start()
            cleanup.callback(node.crash)
            node.sql("postgres", f"CREATE ROLE {OWNER_ROLE} LOGIN BYPASSRLS PASSWORD 'test' IN ROLE pg_checkpoint")
            node.sql("postgres", f"GRANT SET ON PARAMETER session_replication_role TO {OWNER_ROLE}")  # to load a dump
            node.sql("postgres", f"CREATE ROLE {SERVICE_ROLE} LOGIN PASSWORD 'test'")
        yield cluster
