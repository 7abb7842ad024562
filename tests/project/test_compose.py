"""The Compose file's own commands and environment, run on native servers, with only its addresses changed."""

import asyncio
import json
import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from hitherto.infra import schema
from hitherto.wire.errors import HithertoError
from tests.support.api import ONE, Api, claim
from tests.support.deployment import clean_environment, eventually, free_port, programs, sql
from tests.support.machine import certify, require_program

ROOT = Path(__file__).parents[2]
USER = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None


def compose_config(folder):
    """With the project's files in that folder, beside its .env if it has one."""
    shutil.copy(ROOT / "docker-compose.yml", folder)
    shutil.copytree(ROOT / "deploy", folder / "deploy")
    compose = next(programs("docker-compose", ["docker-compose"]).parent.rglob("docker-compose"), None)
    command = [compose, "-f", folder / "docker-compose.yml", "config", "--format", "json"]
    return subprocess.run(command, capture_output=True, text=True, env={"PATH": os.environ["PATH"]})


class Native:
    def __init__(self, cleanup):
        self.cleanup, self.folder = cleanup, Path(tempfile.mkdtemp(prefix="hitherto-compose-", dir="/tmp"))
        cleanup.callback(shutil.rmtree, self.folder)
        subprocess.run(["make", "-f", ROOT / "Makefile", ".env"], cwd=self.folder, check=True)
        with (self.folder / ".env").open("a") as settings:
            settings.write("HITHERTO_POOL_SIZE=7\n")
        self.services = json.loads(compose_config(self.folder).stdout)["services"]
        self.processes = []
        self.ports = {port: free_port() for port in ("5432", "6379", "8080", "9090")}
        if USER:
            os.chown(self.folder, USER, -1)

    def localised(self, text):
        text = re.sub(r"@(postgres|redis):", "@127.0.0.1:", text).replace("0.0.0.0", "127.0.0.1")
        return re.sub(r"\b(5432|6379|8080|9090)\b", lambda port: str(self.ports[port[0]]), text)

    def process(self, service, command, user=None, **changes):
        environment = {name: self.localised(value) for name, value in self.services[service]["environment"].items()}
        environment["PATH"] = f"{Path(sys.executable).parent}:{programs()}:{os.environ['PATH']}"
        command = [self.localised(str(part)).replace("redis-", "valkey-") for part in command]
        process = subprocess.Popen(command, env=clean_environment() | environment | changes, user=user, cwd=self.folder)
        self.processes.append(process)
        self.cleanup.callback(lambda: (process.terminate(), process.wait()))
        return process

    def run(self, service, *command, **options):
        assert self.process(service, command, **options).wait() == 0

    def psql(self, user, *arguments, status=0):
        command = ["psql", "-h", self.folder, "-p", "5432", "-U", user, "-d", "postgres", *arguments]
        assert self.process("postgres", command).wait() == status

    def up(self, service, *more, **options):
        process = self.process(service, [*self.services[service]["command"], *more], **options)
        check = self.services[service]["healthcheck"]["test"][1:]
        eventually(lambda: process.poll() is not None or self.process(service, check).wait() == 0)
        assert process.poll() is None
        return process


@pytest.fixture(scope="module")
def native():
    with ExitStack() as cleanup:
        stack = Native(cleanup)
        # What the image's entry point does, and a certificate besides.
        stack.run(
            "postgres",
            "initdb",
            "-D",
            "data",
            "-U",
            "postgres",
            "-E",
            "UTF8",
            "--auth-host=scram-sha-256",
            "--no-sync",
            user=USER,
        )
        stack.run("postgres", *certify("data/server.key", "data/server.crt"), user=USER)
        stack.up("postgres", "-D", "data", "-p", "5432", "-k", stack.folder, "--ssl=on", user=USER)
        [script] = [volume["source"] for volume in stack.services["postgres"]["volumes"] if volume["type"] == "bind"]
        # First as a managed service's administrator, for whom the service installs pgvector. Then as the image does.
        stack.psql("postgres", "-c", "CREATE ROLE admin LOGIN CREATEROLE CREATEDB")
        stack.psql("admin", "-f", script, status=3)
        stack.psql("postgres", "-d", "hitherto", "-c", "CREATE EXTENSION vector")
        for user in ("admin", "admin", "postgres"):
            stack.psql(user, "-f", script)
        stack.up("redis", "--bind", "127.0.0.1")
        stack.run("migrate", *stack.services["migrate"]["command"])
        for service in ("worker", "scheduler"):
            stack.ports["9090"] = free_port()  # each has a container of its own
            stack.up(service)
        yield stack
        for process in stack.processes:  # all at once, as each takes seconds to stop
            if process.args[0] == "hitherto":
                process.terminate()


def exercise(native, name, **changes):
    native.ports["8080"] = free_port()
    native.up("api", **changes)
    url, key = (
        f"http://127.0.0.1:{native.ports['8080']}",
        native.services["api"]["environment"]["HITHERTO_OPERATOR_KEY"],
    )
    assert Api(url).refused("spaces")["status"] == 401
    spaces = [Api(url, Api(url, key).create_tenant(name=f"{name}{n}")["key"]).new_space(**ONE) for n in range(2)]
    for turn in range(3):
        for number, space in enumerate(spaces):
            space.add(claim(f"c{number}{turn}", valid_from=turn))
    assert [space.ids("deploys") for space in spaces] == [["c02"], ["c12"]]
    return spaces[0]


def test_there_is_no_default_secret_and_no_open_port(native, tmp_path):
    assert "make .env" in compose_config(tmp_path).stderr
    assert {port["host_ip"] for service in native.services.values() for port in service.get("ports", ())} == {
        "127.0.0.1"
    }
    owners = {name for name, service in native.services.items() if "HITHERTO_MAINTENANCE_URL" in service["environment"]}
    assert owners == {"migrate", "scheduler"}


def test_one_image_is_built_others_are_pinned_and_settings_reach_it_without_the_owners_password(native):
    ours = {name: service for name, service in native.services.items() if service["image"] == "hitherto"}
    assert [name for name in ours if "build" in ours[name]] == ["migrate"]
    assert {(one["pull_policy"], one["environment"]["HITHERTO_POOL_SIZE"]) for one in ours.values()} == {("never", "7")}
    assert all(re.search(r":\d+\.\d+\.\d+", native.services[name]["image"]) for name in native.services.keys() - ours)
    for secret in map(native.services["postgres"]["environment"].get, ["POSTGRES_PASSWORD", "OWNER_PASSWORD"]):
        assert secret not in json.dumps([ours["api"], ours["worker"]])


def test_the_stack_erases_to_the_last_level_with_no_superuser(native):
    assert exercise(native, "plain").erase(subjects=["production"])["level"] == "wal_cleared"
    eventually(lambda: native.process("scheduler", ["hitherto", "doctor"]).wait() == 0)


def test_tls_and_an_owner_who_may_not_switch_the_log(native):
    url = native.localised(native.services["api"]["environment"]["HITHERTO_DATABASE_URL"])
    space = exercise(
        native, "tls", HITHERTO_DATABASE_URL=f"{url}?sslmode=verify-ca&sslrootcert={native.folder}/data/server.crt"
    )
    native.psql("postgres", "-c", "REVOKE pg_checkpoint FROM hitherto_owner")
    erasure = space.erase(subjects=["production"])
    assert erasure["level"] == "scrubbed" and "may not switch the log" in erasure["note"]


def test_a_url_as_providers_write_it_works_or_its_option_is_named(native, monkeypatch):
    url = native.localised(native.services["api"]["environment"]["HITHERTO_DATABASE_URL"])

    async def is_encrypted(options):
        async with schema.visit(f"{url}?{options}") as session:
            return await session.connection.fetchval("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")

    verified = ["sslrootcert=system", "sslmode=require&channel_binding=require"]
    for options, named in [
        *((options, "not trusted .*sslrootcert") for options in verified),
        ("sslmode=require&sslrootcert=system", "needs sslmode=verify-full"),
        ("sslmode=verify-full&sslrootcert=missing.pem", "sslrootcert .* missing.pem"),
        ("connect_timeout=soon", "connect_timeout"),
        ("application_name=a&pgbouncer=true", "the option pgbouncer"),
    ]:
        with pytest.raises(HithertoError, match=named):
            asyncio.run(is_encrypted(options))
    monkeypatch.setenv("SSL_CERT_FILE", str(native.folder / "data/server.crt"))
    for options in [*verified, "connect_timeout=5&channel_binding=prefer&gssencmode=disable&options=-c%20jit%3Doff"]:
        assert asyncio.run(is_encrypted(options))


def test_through_pgbouncer_in_transaction_mode_under_a_user_name_that_is_no_role(native):
    pgbouncer, port = require_program("pgbouncer"), free_port()
    password = native.services["postgres"]["environment"]["SERVICE_PASSWORD"]
    (native.folder / "users").write_text(f'"app.project" "{password}"\n')
    settings = f"listen_addr=127.0.0.1 listen_port={port} unix_socket_dir="
    settings += " auth_type=scram-sha-256 auth_file=users pool_mode=transaction"
    lines = [
        "[databases]",
        f"hitherto = host=127.0.0.1 port={native.ports['5432']} pool_size=1 user=app password={password}",
        "[pgbouncer]",
        *settings.split(),
    ]
    (native.folder / "pgbouncer.ini").write_text("\n".join(lines))
    native.process("postgres", [pgbouncer, "pgbouncer.ini"], user=USER)
    eventually(lambda: native.process("postgres", ["pg_isready", "-h", "127.0.0.1", "-p", port]).wait() == 0)
    # The server's role is not `hitherto`, which would find the schema of that name through the default search path.
    native.psql("postgres", "-c", f"CREATE ROLE app LOGIN PASSWORD '{password}'")
    pooled = f"postgresql://app.project:{password}@127.0.0.1:{port}/hitherto"
    native.run("migrate", "hitherto", "migrate", HITHERTO_DATABASE_URL=pooled)
    native.psql("postgres", "-c", "GRANT app TO hitherto")  # or the stack's workers would have lost their rights
    space = exercise(native, "pooled", HITHERTO_DATABASE_URL=pooled)
    space.call("branch", {"id": "x"}), space.merge("x")
    assert space.explain("c00")["complete"]
    space.put_record("r", text="pooled")
    assert Api(space.url, native.services["api"]["environment"]["HITHERTO_OPERATOR_KEY"]).audit()["items"]
    # The pooler has one connection to the server, on which nothing of ours may have stayed.
    assert sql(pooled, "SHOW search_path", server_settings=None)[0][0] == '"$user", public'
