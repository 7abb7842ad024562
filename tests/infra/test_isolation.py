"""What the database guarantees, whatever the Python does."""

import asyncpg
import pytest

from hitherto.embedded.stack import OWNER_ROLE
from tests.support.api import ONE, claim, json_lines, new_tenant, observation
from tests.support.deployment import eventually
from tests.support.endpoint import LETTERS

# These hold no tenant's data, and the service's role cannot change them.
SHARED_TABLES = {"migration", "shard", "deployment"}
TABLES = """SELECT relname, relispartition, relrowsecurity AND relforcerowsecurity AS forced FROM pg_class
            WHERE relkind IN ('r', 'p') AND relnamespace = 'hitherto'::regnamespace"""


def fill_every_table(deployment, tenant):
    space = tenant.new_space(**ONE, features={"semantic_recall": True}, models={"embedder": LETTERS})
    space.add(claim("a", "A", 1), claim("b", "B", 2))
    space.load([observation(claim("c", "C", 3))])
    space.pin("a")
    space.call("branch", {"id": "x"})
    space.checkpoint_lineage("c")
    space.access(memory_ids=["a"])
    eventually(lambda: space.recall()["unembedded"] == 0)
    [(tenant_id,)] = deployment.sql("SELECT tenant_id FROM tenant WHERE name = $1", tenant.tenant)
    space.add(claim("d", source={"expires_at": "2999"}))
    space.forget(assertion_ids=["d"])
    deployment.sql("INSERT INTO doomed VALUES ($1, 1, 0, 1, 1)", tenant_id)
    deployment.sql("INSERT INTO selector VALUES ($1, gen_random_uuid(), '{}', '{}')", tenant_id)
    space.remember(text="The port is 3000."), space.remember(text="The port is now 4000.")
    space.send("export")
    space.own_usage()
    deployment.sql("INSERT INTO webhook VALUES ($1, gen_random_uuid(), '', '{}', NULL, 0)", tenant_id)
    deployment.sql(
        "INSERT INTO delivery VALUES ($1, gen_random_uuid(), 0, gen_random_uuid(), 0, '{}', 'failed', 0)", tenant_id
    )
    # Rows that exist only while a job runs.
    deployment.sql("INSERT INTO staged VALUES ($1, 1, 0, 1, '')", tenant_id)
    deployment.sql("INSERT INTO staged_name VALUES ($1, 1, 0, 1, 1)", tenant_id)
    deployment.sql("INSERT INTO unsettled VALUES ($1, 1, 0, 1, 1)", tenant_id)
    return tenant_id


def test_no_table_lets_one_tenant_at_anothers_rows(service):
    ours, theirs = (fill_every_table(service, new_tenant(service.url)) for _ in range(2))
    tables = [table for table in service.sql(TABLES) if table["relname"] not in SHARED_TABLES]
    assert len(tables) > 20 and all(table["forced"] for table in tables)
    with service.transaction(service.settings["database_url"]) as run:
        run("SET LOCAL citus.propagate_set_commands = local")

        def is_refused(statement, *values, by=asyncpg.InsufficientPrivilegeError):
            run("SAVEPOINT attempt")
            with pytest.raises(by):
                run(statement, *values)
            run("ROLLBACK TO attempt")

        for table in SHARED_TABLES:
            is_refused(f"DELETE FROM {table}")
        for name, is_partition, _ in tables:
            if is_partition:
                is_refused(f"SELECT FROM {name}")
                continue
            assert service.sql(f"SELECT FROM {name} WHERE tenant_id = $1", theirs), f"the test leaves {name} empty"
            run("SET LOCAL hitherto.tenant_id = ''")
            assert not run(f"SELECT FROM {name}")
            run(f"SET LOCAL hitherto.tenant_id = {ours}")
            assert {row[0] for row in run(f"SELECT tenant_id FROM {name}")} == {ours}
            assert not run(f"UPDATE {name} SET tenant_id = tenant_id WHERE tenant_id = $1 RETURNING 1", theirs)
            assert not run(f"DELETE FROM {name} WHERE tenant_id = $1 RETURNING 1", theirs)
            by_policy_or_citus = asyncpg.InsufficientPrivilegeError, asyncpg.FeatureNotSupportedError
            is_refused(f"UPDATE {name} SET tenant_id = $1", theirs, by=by_policy_or_citus)
            [(columns,)] = run(
                """SELECT string_agg(quote_ident(attname), ',') FROM pg_attribute WHERE attrelid = $1::text::regclass
                   AND attnum > 0 AND attname <> 'tenant_id' AND attgenerated = '' AND attidentity = ''""",
                name,
            )
            [(row,)] = run(f"SELECT to_json(t) FROM {name} t LIMIT 1")
            copied = f"SELECT $1::integer, {columns} FROM json_populate_record(NULL::{name}, $2)"
            is_refused(f"INSERT INTO {name} (tenant_id, {columns}) {copied} RETURNING 1", theirs, row)
            is_refused(f"TRUNCATE {name}")


def test_tenants_that_share_one_connection_and_one_worker_stay_apart(deployment):
    deployment.start_worker(concurrency=1)
    deployment.start_api(pool_size=1)
    spaces = [new_tenant(deployment.url).but(space="same") for _ in range(2)]
    for space in spaces:
        space.create(space="same", config=ONE)
    for turn in range(4):
        for space in spaces:
            lines = json_lines([observation(claim(f"c{turn}", space.tenant))])
            space.send("import", content=lines, key=f"k{turn}", headers={"Prefer": "respond-async"})
    for space in spaces:
        eventually(lambda space=space: len(space.memories()) == 4)
        assert {memory["assertion"]["value"] for memory in space.memories().values()} == {space.tenant}


def test_two_values_cannot_hold_at_one_instant(service, space):
    space.add(claim("first", "A", 1000), claim("second", "B", 2000))
    with service.transaction() as run, pytest.raises(asyncpg.ExclusionViolationError, match="exclusion"):
        run("UPDATE state SET valid_to = 2001 WHERE name = 'first' AND valid_from = 1000 AND known_to = forever()")


def test_nor_can_a_branch_hold_a_value_against_one_that_it_inherits(service, space):
    space.add(claim("inherited", "A", 1000))
    space.call("branch", {"id": "x"})
    space.but(branch="x").add(claim("overlay", "B", 2000))
    [(tenant_id,)] = service.sql("SELECT tenant_id FROM tenant WHERE name = $1", space.tenant)
    with service.transaction(service.settings["database_url"]) as run:
        run("SET LOCAL citus.propagate_set_commands = local"), run(f"SET LOCAL hitherto.tenant_id = {tenant_id}")
        [state] = run("SELECT * FROM state WHERE name = 'overlay'")
        run("DELETE FROM state WHERE branch_id = $1", state["branch_id"])
        state = {column: value for column, value in state.items() if column != "valid"}
        places = ", ".join(f"${number + 1}" for number in range(len(state)))
        with pytest.raises(asyncpg.ExclusionViolationError, match="two values at one instant"):
            run(f"INSERT INTO state ({', '.join(state)}) VALUES ({places})", *state.values())


def test_validity_is_exact_at_the_ends_of_the_calendar(service, space):
    space.add(claim("ancient", "A", "-4000-01-01T00:00:00.001Z", "9999-12-31T23:59:59.999Z"))
    [(valid,)] = service.sql("SELECT valid::text FROM state WHERE name = 'ancient'")
    assert valid == '["4001-01-01 00:00:00.001+00 BC","9999-12-31 23:59:59.999+00")'


@pytest.mark.parametrize("command", ["serve", "worker"])
def test_a_role_that_could_bypass_the_policies_is_refused(service, command):
    roles = {"bypasser": "BYPASSRLS", "member": f"IN ROLE {OWNER_ROLE}"}
    for name, power in roles.items():
        service.on_every_node(f"CREATE ROLE {command}_{name} LOGIN PASSWORD 'test' {power}")
    for role in [OWNER_ROLE, *(f"{command}_{name}" for name in roles)]:
        arguments = [command, "--port", "0"] if command == "serve" else [command]
        done = service.run(*arguments, database_url=service.servers.url(role, service.database))
        assert done.returncode == 1 and "could bypass row-level security" in done.stderr


def test_another_hash_key_is_refused(service):
    done = service.run("serve", "--port", "0", hash_key="not-the-key-that-was-used")
    assert done.returncode == 1 and "another hash key" in done.stderr
