"""Migrating, in a database as a managed service hands it out and as other applications share it."""

import asyncio
import subprocess
from urllib.parse import quote

import pytest

import hitherto_sql
from hitherto.infra import schema
from hitherto.settings import Settings
from hitherto.wire.errors import HithertoError
from tests.support.api import ONE, claim, new_tenant
from tests.support.deployment import POSTGRES, Deployment, eventually, programs, sql
from tests.support.doctor import findings
from tests.support.endpoint import LETTERS
from tests.support.upgrade import DATA, load_database

# Some have our names, and the routines would be chosen before ours if their schema were on the search path.
NEIGHBOURS = """
    CREATE TABLE orders (id serial, tenant_id integer);
    CREATE TABLE events (day integer) PARTITION BY LIST (day);
    CREATE TABLE item_2 ();
    CREATE FUNCTION find_key(text) RETURNS integer LANGUAGE sql SECURITY DEFINER RETURN 1 / 0;
    CREATE PROCEDURE protect(text) LANGUAGE sql AS 'SELECT 1 / 0'"""
THEIRS = """
    SELECT relname::text, relacl::text FROM pg_class WHERE relnamespace = 'public'::regnamespace
    UNION ALL
    SELECT oid::regprocedure::text, proacl::text FROM pg_proc WHERE pronamespace = 'public'::regnamespace"""
REACHABLE = """
    SELECT relname FROM pg_class WHERE relnamespace = 'hitherto'::regnamespace AND relkind IN ('r', 'p', 'v', 'S')
      AND has_table_privilege($1, oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE')
    UNION ALL
    SELECT proname FROM pg_proc WHERE pronamespace = 'hitherto'::regnamespace
      AND has_function_privilege($1, oid, 'EXECUTE')
    UNION ALL
    SELECT 'the schema' WHERE has_schema_privilege($1, 'hitherto', 'USAGE')"""
ALL = [migration.name for migration in hitherto_sql.migrations()]


def run(url, statements):
    for statement in statements.split(";"):
        sql(url, statement, server_settings=None)


def theirs(deployment):
    return {tuple(row) for row in deployment.sql(THEIRS)}


def migrate(deployment, service_url=None):
    return asyncio.run(schema.migrate(deployment.owner_url, service_url or deployment.settings["database_url"]))


def check(deployment):
    asyncio.run(schema.check_database(Settings(**deployment.settings)))


@pytest.fixture
def managed(servers, endpoint):
    """Its owner is no superuser, its extensions are elsewhere, and a role `anon` gets rights on all that is made."""
    with Deployment(servers, migrated=False, endpoints=endpoint.setting, scrub_delay_ms=1) as deployment:
        name = deployment.database
        deployment.superuser_url, deployment.anon, owner = deployment.owner_url, f"anon_{name}", f"owner_{name}"
        deployment.owner_url = servers.url(owner, name)
        deployment.settings["database_url"] = servers.url(f"app_{name}", name)
        run(
            deployment.superuser_url,
            f"""CREATE ROLE {owner} LOGIN CREATEROLE PASSWORD 'test'; CREATE ROLE {deployment.anon};
                ALTER DATABASE {name} OWNER TO {owner};
                CREATE SCHEMA "Extensions"; GRANT USAGE ON SCHEMA "Extensions" TO {owner} WITH GRANT OPTION;
                CREATE EXTENSION vector SCHEMA "Extensions"; CREATE EXTENSION btree_gist SCHEMA "Extensions" """,
        )
        for kind in ("TABLES", "SEQUENCES", "FUNCTIONS", "SCHEMAS"):
            run(deployment.owner_url, f"ALTER DEFAULT PRIVILEGES GRANT ALL ON {kind} TO {deployment.anon}")
        yield deployment


def test_a_managed_database_serves_and_nothing_of_others_is_touched(managed):
    run(managed.owner_url, f"{NEIGHBOURS}; CREATE TABLE migration (version integer); CREATE TABLE tenant ()")
    before = theirs(managed)

    async def twice_at_once():
        urls = managed.owner_url, managed.settings["database_url"]
        return sorted(await asyncio.gather(schema.migrate(*urls), schema.migrate(*urls)))

    assert asyncio.run(twice_at_once()) == [[], ALL]
    run(managed.owner_url, "INSERT INTO hitherto.shard VALUES (2); CALL hitherto.create_partitions()")
    assert len(managed.sql("SELECT FROM pg_constraint WHERE contype = 'x'")) == 2  # one for each shard
    managed.start_worker(1, maintenance_url=managed.owner_url, hnsw="on", hnsw_items=2)
    managed.start_api(hnsw="on", hnsw_items=2)
    space = new_tenant(managed.url).new_space(**ONE, features={"semantic_recall": True}, models={"embedder": LETTERS})
    space.add(claim("a", "A", 1), claim("b", "B", 2), claim("c", subject="Ann"))
    eventually(lambda: space.recall()["unembedded"] == 0)
    assert set(space.ids("deploys")) == {"b", "c"}
    assert space.erase(subjects=["Ann"])["level"] == "scrubbed"
    eventually(lambda: managed.sql("SELECT FROM pg_index WHERE indexrelid::regclass::text ~ '^hnsw' AND indisvalid"))
    assert space.ids("deploys") == ["b"]
    assert theirs(managed) == before and not managed.sql(REACHABLE, managed.anon)
    eventually(lambda: "FAIL" not in findings(**managed.settings, maintenance_url=managed.owner_url))


@pytest.mark.parametrize("from_backup", [False, True])
def test_a_database_of_the_release_moves_out_from_among_others(servers, tmp_path, from_backup):
    if from_backup and POSTGRES != "18":
        pytest.skip("the embedded stack runs only PostgreSQL 18")
    with Deployment(servers, migrated=False) as deployment:
        asyncio.run(load_database(deployment.owner_url, (DATA / "format-1/database.sql").read_text("utf-8")))
        if from_backup:  # as `hitherto backup` makes and restores one
            subprocess.run(
                [programs() / "pg_dump", "-x", "-Fc", "-f", tmp_path / "dump", deployment.owner_url], check=True
            )
            run(deployment.owner_url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
            subprocess.run([programs() / "pg_restore", "-1", "-d", deployment.owner_url, tmp_path / "dump"], check=True)
        run(deployment.owner_url, "CREATE SCHEMA extensions; ALTER EXTENSION vector SET SCHEMA extensions")
        run(deployment.owner_url, "ALTER EXTENSION btree_gist SET SCHEMA extensions")
        ours, items = theirs(deployment), deployment.sql("SELECT uid, body FROM public.item ORDER BY uid")
        run(deployment.owner_url, NEIGHBOURS)
        others = theirs(deployment) - ours
        run(deployment.owner_url, "GRANT ALL ON public.item, public.item_1 TO PUBLIC")
        assert [one.name for one in asyncio.run(schema.pending_migrations(deployment.owner_url))] == ALL[7:]
        assert migrate(deployment) == ALL[7:]
        assert theirs(deployment) == others and not deployment.sql(REACHABLE, "public")
        assert deployment.sql("SELECT uid, body FROM hitherto.item ORDER BY uid") == items
        [(tenants,)] = sql(deployment.settings["database_url"], "SELECT count(*) FROM hitherto.list_tenants()")
        assert tenants and "unsafe" not in findings(**deployment.settings)


def test_the_doctor_finds_rights_that_were_given_later_and_migrate_takes_them_back(deployment):
    run(
        deployment.owner_url,
        """GRANT SELECT (body) ON hitherto.item_1 TO pg_monitor; GRANT EXECUTE ON FUNCTION hitherto.find_key TO PUBLIC;
           ALTER FUNCTION hitherto.find_tenant RESET search_path;
           CREATE TABLE orders (); GRANT ALL ON orders TO service""",
    )
    found = findings(**deployment.settings)
    assert "FAIL PUBLIC, pg_monitor has rights" in found and "FAIL hitherto.find_tenant(text) has an unsafe" in found
    assert "not Hitherto's (orders)" in found and "FAIL no worker is running" in found
    assert migrate(deployment, deployment.owner_url) == []  # with no service role named, it keeps the one it has
    found = findings(**deployment.settings)
    assert "ok only its two roles" in found and "ok definer functions" in found


def test_what_stands_in_the_way_is_named_and_nothing_changes(managed):
    owner = f"owner_{managed.database}"
    run(managed.superuser_url, f'REVOKE GRANT OPTION FOR USAGE ON SCHEMA "Extensions" FROM {owner}')
    with pytest.raises(HithertoError, match='administrator run: GRANT USAGE ON SCHEMA "Extensions" TO app_'):
        migrate(managed)
    run(managed.owner_url, "CREATE SCHEMA hitherto; CREATE TABLE hitherto.orders ()")
    with pytest.raises(HithertoError, match="belongs to another role or application"):
        migrate(managed)
    elsewhere = f"postgresql://app.project@/db?host={quote(str(managed.logs))}"
    with pytest.raises(HithertoError, match="which role it means"):
        migrate(managed, elsewhere)


def test_maintenance_has_no_time_limit_whatever_the_server_sets(deployment):
    limits = ["statement_timeout", "transaction_timeout", "idle_session_timeout"]
    for limit in limits:
        deployment.sql(f"ALTER DATABASE {deployment.database} SET {limit} = '1min'")

    async def shown(connect):
        async with connect(deployment.owner_url) as owner:
            return {await owner.connection.fetchval(f"SHOW {limit}") for limit in limits}

    assert asyncio.run(shown(schema.visit)) == {"1min"}
    assert asyncio.run(shown(schema.connect)) == asyncio.run(shown(schema.owner_transaction)) == {"0"}


def test_migrations_are_checked_and_can_be_run_again(deployment):
    deployment.sql("DROP TABLE audit CASCADE"), deployment.sql("DELETE FROM migration WHERE name LIKE '0007%'")
    with pytest.raises(HithertoError, match="changed nothing"):
        migrate(deployment)
    assert "run `hitherto migrate`" in deployment.run("serve", "--port", "0").stderr
    deployment.sql("DROP INDEX failed_job"), deployment.sql("DROP FUNCTION service_statistics")
    deployment.sql("DROP FUNCTION IF EXISTS read_audit")  # on a cluster, it is not bound to its table
    done = deployment.run("migrate", maintenance_url=deployment.owner_url)
    assert done.stdout.startswith("Applied 0007_operations.\n")
    check(deployment)
    deployment.sql("UPDATE migration SET hash = ''")
    with pytest.raises(HithertoError, match="differs"):
        migrate(deployment)
    deployment.sql("INSERT INTO migration VALUES ('9999_future', '')")
    with pytest.raises(HithertoError, match="upgrade Hitherto"):
        check(deployment)
