"""A distributed database, on real Citus. `make test-citus` runs these."""

import math
import re
import struct
import threading
from collections import defaultdict
from contextlib import suppress
from itertools import count, product, repeat
from random import Random
from unittest.mock import patch
from uuid import uuid4

import asyncpg
import pytest

import hitherto_sql
from hitherto.embedded.stack import OWNER_ROLE
from hitherto.infra.database import Database
from hitherto.settings import Settings
from tests.features.test_scrub import WAIT, Canaries, plant
from tests.infra.test_later_migrations import adding, migrate
from tests.infra.test_queries import QUERIES
from tests.support.api import ONE, claim, new_tenant, observation
from tests.support.citus import ADMINISTRATOR
from tests.support.deployment import SERVICE_ROLE, Deployment, eventually, free_port, sql, transaction
from tests.support.doctor import findings

PATIENCE = 600  # seconds
pytestmark = pytest.mark.timeout(2 * PATIENCE)


class Person(Canaries):
    def __init__(self, space):
        super().__init__()
        self.random, self.space = Random(space.space), space
        vector = [self.random.uniform(-1, 1) for _ in range(32)]
        self.stored = struct.pack("<8e", *(round(number / math.hypot(*vector), 7) for number in vector[:8]))
        space.add(claim("bystander", statement="Somebody else stays."))
        plant(space, self, vector)

    def left_in(self, *folders):
        return self.found_in(*folders, vector=self.stored)

    def erase(self):
        selectors = {"subjects": [self.subject], "data_subjects": [self.person], "mentions": [self.only_a_selector]}
        return self.space.send("erase", selectors, headers=WAIT).json()["id"]


@pytest.fixture(scope="module")
def cluster(servers):
    """It was filled on one server, and then distributed."""
    with Deployment(servers, migrated=False, lease_ms=3000) as deployment:
        servers.migrate(deployment.database)
        owner, port = {"maintenance_url": deployment.owner_url}, free_port()
        processes = [deployment.start_worker(concurrency=1), deployment.start_api(port)]
        deployment.early = Person(new_tenant(deployment.url).new_space(**ONE))
        before = deployment.early.space.memories()
        assert "stop the APIs" in deployment.run("migrate", "--distribute", **owner).stderr
        for process in processes:
            deployment.kill(process)
        eventually(
            lambda: (
                not deployment.sql(
                    "SELECT FROM pg_stat_activity WHERE usename = $1 AND datname = current_database()", SERVICE_ROLE
                )
            )
        )
        assert "Distributed it" in deployment.run("migrate", "--distribute", check=True, **owner).stdout
        assert "already" in deployment.run("migrate", "--distribute", check=True, **owner).stdout
        deployment.start_worker(**owner, shard_spaces=4), deployment.start_api(port)
        assert deployment.early.space.memories() == before
        yield deployment
        assert "_crashed" not in "".join(path.read_text() for path in deployment.logs.iterdir())


def administer(cluster, query, *values):
    return cluster.servers.coordinator.sql(cluster.database, query, *values)


def home_of(cluster, space):
    """The tenant's id, the Citus shard of `space` that it is in, and that shard's worker."""
    [(tenant_id,)] = cluster.sql("SELECT tenant_id FROM tenant WHERE name = $1", space.tenant)
    [(shard, port)] = cluster.sql(f"""SELECT shardid, nodeport FROM pg_dist_shard_placement
                                      WHERE shardid = get_shard_id_for_distribution_column('space', {tenant_id})""")
    return tenant_id, shard, next(worker for worker in cluster.servers.workers if worker.port == port)


def move(cluster, space):
    _, shard, source = home_of(cluster, space)
    [target] = set(cluster.servers.workers) - {source}
    moving = "SELECT citus_move_shard_placement($1::bigint, '127.0.0.1', $2::integer, '127.0.0.1', $3::integer)"
    administer(cluster, moving, shard, source.port, target.port)
    return target


def space_on(cluster, worker):
    tenant = eventually(lambda: home_of(cluster, new := new_tenant(cluster.url))[2] is worker and new, PATIENCE)
    return tenant.new_space(**ONE)


def ended(space, erasure):
    return eventually(lambda: (now := space.erasure(erasure))["phase"] == "succeeded" and now, PATIENCE)


def test_no_file_of_any_node_holds_a_person_who_was_stored_before_distributing(cluster):
    person, folder = cluster.early, cluster.servers.folder
    worker = home_of(cluster, person.space)[2]
    for node in cluster.servers.nodes:
        node.sql(cluster.database, "ANALYZE"), node.sql(cluster.database, "CHECKPOINT")
    assert "statement" in person.left_in(worker.folder / "base") & person.left_in(cluster.servers.coordinator.folder)
    with transaction(worker.url(OWNER_ROLE, cluster.database)) as run:
        run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"), run("SELECT 1")
        erasure = person.erase()
        eventually(lambda: str(worker.port) in (person.space.erasure(erasure)["note"] or ""), PATIENCE)
        assert person.space.erasure(erasure)["level"] == "erased"
    assert ended(person.space, erasure)["level"] == "wal_cleared"
    assert person.left_in(folder) == set() and person.space.ids("somebody") == ["bystander"]


def test_nor_one_whose_tenant_was_moved(cluster):
    person, workers = Person(new_tenant(cluster.url).new_space(**ONE)), cluster.servers.workers
    administer(cluster, "ANALYZE")
    _, shard, source = home_of(cluster, person.space)
    with transaction(source.url(ADMINISTRATOR, cluster.database)) as run:
        run(f"SELECT 1 FROM space_{shard}")  # its lock keeps Citus from dropping the old copy
        move(cluster, person.space)
        administer(cluster, "ANALYZE")
        assert all("statement" in person.left_in(worker.folder) for worker in workers)
        erasure = person.erase()
        concluding = (
            "SELECT FROM job WHERE kind = 'erase' AND cursor -> 'spaces' = '[]' AND phase = 'pending' AND done > 0"
        )
        eventually(lambda: cluster.sql(concluding), PATIENCE)
        assert person.space.erasure(erasure)["level"] is None
    assert ended(person.space, erasure)["level"] == "wal_cleared"
    assert person.left_in(cluster.servers.folder) == set() and person.space.ids("somebody") == ["bystander"]


def test_tenants_are_apart_for_one_who_connects_straight_to_a_worker(cluster):
    worker = cluster.servers.workers[0]
    spaces = [space_on(cluster, worker) for _ in range(2)]
    for space in spaces:
        space.add(claim("a"))
    ours, theirs = (home_of(cluster, space)[0] for space in spaces)
    tables = worker.sql(
        cluster.database,
        """
        SELECT logicalrelid::text, shard_name(logicalrelid, shardid)
        FROM pg_dist_shard JOIN pg_dist_shard_placement USING (shardid) WHERE nodeport = $1""",
        worker.port,
    )
    with transaction(worker.url(SERVICE_ROLE, cluster.database)) as run:

        def is_refused(statement):
            run("SAVEPOINT attempt")
            with pytest.raises(asyncpg.InsufficientPrivilegeError):
                run(statement)
            run("ROLLBACK TO attempt")

        run("SET LOCAL citus.propagate_set_commands = local")
        assert not run("SELECT 1 FROM item") and not run("SELECT 1 FROM api_key")
        run(f"SET LOCAL hitherto.tenant_id = {ours}")
        for table in ("item", "space", "api_key"):
            assert {row[0] for row in run(f"SELECT tenant_id FROM {table}")} == {ours}
        seen = set()
        for table, shard in tables:
            if re.search(r"_\d+$", table):  # a partition
                is_refused(f"SELECT FROM {shard}")
            else:
                seen |= {row[0] for row in run(f"SELECT tenant_id FROM {shard}")}
        assert seen == {ours}
        is_refused(f"INSERT INTO turn VALUES ({theirs}, now())")


def test_a_plan_that_was_kept_shows_one_tenant_nothing_of_another(cluster):
    ids = [home_of(cluster, new_tenant(cluster.url).new_space())[0] for _ in range(2)]
    with cluster.transaction(cluster.settings["database_url"]) as run:
        run("SET LOCAL citus.propagate_set_commands = local"), run("PREPARE kept AS SELECT tenant_id FROM space")
        run(f"SET LOCAL hitherto.tenant_id = {ids[0]}")
        assert [row[0] for row in run("EXECUTE kept")] == ids[:1]
        run(f"SET LOCAL hitherto.tenant_id = {ids[1]}")
        assert ids[0] not in [row[0] for row in run("EXECUTE kept")]


def test_a_full_shard_is_followed_by_another(cluster):
    tenant = new_tenant(cluster.url)
    for _ in range(4):
        tenant.new_space()
    eventually(lambda: len(cluster.sql("TABLE shard")) > 1, PATIENCE)
    (space := tenant.new_space(**ONE)).add(claim("a", "A", 1), claim("b", "B", 2))
    assert (
        space.ids("deploys") == ["b"] and cluster.sql("SELECT shard FROM space WHERE name = $1", space.space)[0][0] > 1
    )


GUARDED_STATES = """
    SELECT count(*), count(c.oid) FROM pg_dist_shard JOIN pg_dist_shard_placement USING (shardid)
    LEFT JOIN pg_constraint c ON contype = 'x'
        AND conname = replace(logicalrelid::text, 'state', 'one_value_at_a_time') || '_' || shardid
    WHERE nodeport = $1 AND logicalrelid::text ~ '^state_'"""


def test_a_rebalance_under_writes_loses_nothing(cluster):
    spaces = [space_on(cluster, worker) for worker in cluster.servers.workers]
    drained, acknowledged, statuses, stop = cluster.servers.workers[0], defaultdict(set), set(), threading.Event()

    def write():
        for number in count():
            for space in spaces:
                statuses.add(
                    status := space.send("observe", observation(claim(f"c{number}", None, number))).status_code
                )
                acknowledged[space] |= {f"c{number}"} if status < 300 else set()
            if stop.wait(0.2):
                return

    writer = threading.Thread(target=write)
    writer.start()
    try:
        for holds_shards in (False, True):
            administer(
                cluster,
                "SELECT citus_set_node_property('127.0.0.1', $1, 'shouldhaveshards', $2)",
                drained.port,
                holds_shards,
            )
            administer(cluster, "SELECT rebalance_table_shards(rebalance_strategy => 'by_shard_count')")
            assert holds_shards or home_of(cluster, spaces[0])[2] is not drained
    finally:
        stop.set(), writer.join()
    for worker in cluster.servers.workers:  # a partition's own constraint has moved with it
        [(tables, guarded)] = worker.sql(cluster.database, GUARDED_STATES, worker.port)
        assert tables == guarded > 0
    assert statuses <= {200, 201, 503}
    for space in spaces:
        assert len(acknowledged[space]) > 2 and acknowledged[space] <= set(space.memories())


def test_with_a_worker_down_only_its_tenants_wait_and_nothing_is_lost(cluster):
    lost, other = cluster.servers.workers
    theirs, ours = space_on(cluster, lost), space_on(cluster, other)
    theirs.add(claim("acknowledged"))
    deferred = theirs.send("observe", observation(claim("deferred")), headers={"Prefer": "respond-async"}).json()["id"]
    lost.crash()
    try:
        assert theirs.refused("recall")["status"] == 503
        assert theirs.refused("observe", observation(claim("refused")))["status"] == 503
        ours.add(claim("a", "A", 1), claim("b", "B", 2)), ours.call("branch", {"id": "x"}), ours.new_space()
        assert ours.ids("deploys") == ours.but(branch="x").ids(subject="production") == ["b"] and ours.explain("a")
        ours.load(observation(claim(f"imported{n}", subject="Ann", source={"source_id": "crm"})) for n in range(3))
        assert len(ours.ids(subject="Ann")) == 3
        erasure = ours.send("erase", {"source_ids": ["crm"]}, headers=WAIT).json()["id"]
        eventually(lambda: ours.erasure(erasure)["level"] == "erased", PATIENCE)  # a scrub needs every node
        assert not ours.ids(subject="Ann")
        found = findings(**cluster.settings, maintenance_url=cluster.owner_url)
        assert f"FAIL the worker 127.0.0.1:{lost.port}" in found
    finally:
        lost.start()
    eventually(lambda: theirs.send("recall").is_success)
    eventually(lambda: theirs.operation(deferred)["phase"] == "succeeded", PATIENCE)
    assert set(theirs.memories()) == {"acknowledged", "deferred"} and ended(ours, erasure)["level"] == "wal_cleared"


def test_what_a_later_migration_makes_is_distributed_and_protected_too(servers):
    with Deployment(servers) as later:
        later.start_api()
        spaces = [space_on(later, worker) for worker in servers.workers]
        assert "Applied 9001_adding" in migrate(later, adding(later))
        later.sql("INSERT INTO shard VALUES (2)"), later.sql("CALL create_partitions()")
        groups = """SELECT count(DISTINCT colocationid), count(*) FROM pg_dist_partition
                    WHERE logicalrelid::text = ANY ('{space, quota, label, label_1, label_2}')"""
        assert tuple(later.sql(groups)[0]) == (1, 5)
        for space in spaces:
            space.add(claim("a"))
            tenant_id, _, worker = home_of(later, space)
            with later.transaction(later.settings["database_url"]) as run:
                (
                    run("SET LOCAL citus.propagate_set_commands = local"),
                    run(f"SET LOCAL hitherto.tenant_id = {tenant_id}"),
                )
                assert [tuple(row) for row in run("SELECT tenant_id, doubled(spaces) FROM quota")] == [(tenant_id, 2)]
                run("INSERT INTO label VALUES ($1, 2, 1, 'mine')", tenant_id)
                with pytest.raises(asyncpg.InsufficientPrivilegeError, match="row-level security"):
                    run("INSERT INTO label VALUES ($1, 2, 1, 'theirs')", tenant_id + 1)
            [(shard,)] = later.sql(
                f"SELECT shard_name('quota', get_shard_id_for_distribution_column('quota', {tenant_id}))"
            )
            assert worker.sql(later.database, f"TABLE {shard}")
            assert not sql(worker.url(SERVICE_ROLE, later.database), f"TABLE {shard}")
        assert sql(later.settings["database_url"], "SELECT count_quotas()")[0][0] >= 2
        found = findings(**later.settings, maintenance_url=later.owner_url)
        assert "ok only its two roles" in found and "ok every tenant table" in found and "ok all 3 nodes" in found


PLACED = """
    SELECT logicalrelid::text, partmethod::text FROM pg_dist_partition
    UNION ALL SELECT polrelid::regclass::text, pg_get_expr(polqual, polrelid) FROM pg_policy
    UNION ALL SELECT proname::text, pg_get_functiondef(oid) FROM pg_proc
    WHERE pronamespace = 'hitherto'::regnamespace"""


def test_the_migrations_since_the_first_that_a_cluster_could_have_give_what_distributing_gives(servers):
    def placed(deployment):
        return sorted(tuple(row) for row in deployment.on_every_node(PLACED) if not re.search(r"_\d{6}$", row[0]))

    with Deployment(servers, migrated=False) as early, Deployment(servers) as late:
        with patch.object(hitherto_sql, "migrations", return_value=hitherto_sql.migrations()[:10]):
            assert "Distributed it" in migrate(early, options=["--distribute"])
        early.sql(
            "INSERT INTO space SELECT 1, 1, 1, gen_random_uuid(), 'a', '', 'a', 0, '{}', 1, true, 1, 1, 1 RETURNING 1"
        )
        assert "Applied 0011" in migrate(early) and placed(early) == placed(late)


def test_doctor_looks_at_every_node(cluster):
    settings, worker = cluster.settings | {"maintenance_url": cluster.owner_url}, cluster.servers.workers[1]
    healthy = findings(**settings)
    assert "ok all 3 nodes have" in healthy and "ok erasures can reach" in healthy
    worker.sql(cluster.database, f"REVOKE EXECUTE ON FUNCTION pg_ls_waldir() FROM {OWNER_ROLE}", alone=True)
    try:
        assert f"stop at scrubbed: on the worker 127.0.0.1:{worker.port}" in findings(**settings)
    finally:
        worker.sql(cluster.database, f"GRANT EXECUTE ON FUNCTION pg_ls_waldir() TO {OWNER_ROLE}", alone=True)
    worker.sql(cluster.database, f"ALTER ROLE {SERVICE_ROLE} BYPASSRLS", alone=True)
    try:
        assert f"FAIL the worker 127.0.0.1:{worker.port} lets the service's role bypass" in findings(**settings)
    finally:
        worker.sql(cluster.database, f"ALTER ROLE {SERVICE_ROLE} NOBYPASSRLS", alone=True)
    assert "HITHERTO_SHARD_MOVES cannot be on" in findings(**settings, shard_moves="on")
    assert "HITHERTO_HNSW cannot be on" in findings(**settings, hnsw="on")
    assert "cannot be on" in findings(**settings, prepared_statements="on")
    assert "name the coordinator" in findings(**settings | {"database_url": worker.url(SERVICE_ROLE, cluster.database)})


_SAMPLES = {"text": "1", "bool": True, "bytea": b"1", "uuid": uuid4(), "json": [], "jsonb": [], "halfvec": [1.0]}


def sample(name, type_name):
    if type_name.endswith("[]") or type_name.startswith("_"):
        return [] if "halfvec" in type_name else [sample(name, type_name.strip("_[]"))]
    return (
        {"path": "$.a == 1", "target": str(uuid4())}.get(name)
        if name in ("path", "target") and type_name == "text"
        else _SAMPLES.get(type_name, 1)
    )


async def test_citus_sends_each_query_of_memory_to_one_worker(cluster):
    database, tenant_id, reached = Database(cluster.settings["database_url"], Settings()), 2**30, defaultdict(set)
    ports = [str(worker.port) for worker in cluster.servers.workers]
    for name, options in product((name for name in QUERIES if ":shard" in hitherto_sql.expand(name)), (0, 1)):
        query = hitherto_sql.query(name, defaultdict(repeat(options).__next__, shard=1, dimensions=1))

        def note(_, message, name=name):
            reached[name].update(port for port in ports if f":{port} " in (message.detail or ""))

        with suppress(asyncpg.IntegrityConstraintViolationError):  # it has run, on values that make no sense
            async with database.transaction(tenant_id) as session:
                connection = session.connection
                await connection.execute("SET LOCAL citus.log_remote_commands = on")
                statement = await connection.prepare(text := session.text_of(query))
                types = zip(query.parameters, statement.get_parameters(), strict=True)
                values = [tenant_id if key == "tenant_id" else sample(key, kind.name) for key, kind in types]
                connection.add_log_listener(note)
                try:
                    await connection.execute(text, *values)
                finally:
                    await connection.execute("ROLLBACK; BEGIN")
                    connection.remove_log_listener(note)
    await database.close()
    assert not {name for name, workers in reached.items() if len(workers) > 1}
    assert len(set().union(*reached.values())) == 1


def test_erasures_stop_at_scrubbed_until_a_worker_that_left_is_said_to_be_wiped(cluster):
    leaver = cluster.servers.workers[1]
    administer(cluster, "SELECT citus_drain_node('127.0.0.1', $1, 'block_writes')", leaver.port)
    eventually(lambda: not administer(cluster, "TABLE pg_dist_cleanup"), PATIENCE)
    administer(cluster, "SELECT citus_remove_node('127.0.0.1', $1)", leaver.port)
    space = new_tenant(cluster.url).new_space()
    erasure = ended(space, space.send("erase", {"subjects": ["Ann"]}, headers=WAIT).json()["id"])
    assert erasure["level"] == "scrubbed" and "worker 2 has left" in erasure["note"]
    assert "ok erasures can reach" in findings(**cluster.settings, maintenance_url=cluster.owner_url, wiped_workers="2")
