"""A space that outgrows its shard."""

import asyncio
import itertools
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import asyncpg
import pytest
from msgspec.structs import replace

import hitherto_sql
from hitherto.core.call import Service
from hitherto.core.jobs.job import JobKind
from hitherto.core.jobs.runner import Runner
from hitherto.features.embedding.indexing import request_indexes
from hitherto.features.erasure import moving
from hitherto.infra import schema
from hitherto.infra.database import PLANNER_SETTINGS
from hitherto.server.operations import FOLLOW_UPS
from hitherto.settings import Settings
from tests.support.api import ONE, claim, new_tenant, observation, unique
from tests.support.deployment import OPERATOR_KEY, Deployment, embedded_servers, eventually

STAGES = ["mirror", "copy", "switch", "unmirror", "clear", "rewrite"]
NO_WAIT = {"Prefer": "wait=0"}
LARGE = 30  # items; a space from `large_space` has more, and its neighbours have fewer


@pytest.fixture(scope="module")
def servers():
    """Never in containers, as these tests read the server's files."""
    with embedded_servers() as running:
        yield running


@pytest.fixture(scope="module")
def shared(servers):
    """Its worker does all jobs but moves, which wait in a queue of their own for `Move`."""
    with Deployment(servers, scrub_delay_ms=1) as deployment:
        deployment.sql("""CREATE FUNCTION divert() RETURNS trigger LANGUAGE plpgsql
                          AS $$ BEGIN NEW.queue := 'by hand'; RETURN NEW; END $$""")
        deployment.sql("""CREATE TRIGGER divert BEFORE INSERT ON job FOR EACH ROW WHEN (NEW.kind = 'move')
                          EXECUTE FUNCTION divert()""")
        deployment.start_worker(maintenance_url=deployment.owner_url)
        deployment.start_api()
        yield deployment
        assert "_crashed" not in "".join(path.read_text() for path in deployment.logs.iterdir())


class Move:
    """The move of a new large space, which goes on only when it is told to."""

    def __init__(self, deployment):
        self.deployment = deployment
        self.settings = Settings(**deployment.settings, maintenance_url=deployment.owner_url, shard_items=LARGE)
        self.neighbour = new_tenant(deployment.url).new_space(**ONE)
        self.neighbour.add(claim("next-door"))
        self.space = large_space(deployment)
        [(self.space_id, self.tenant_id, self.source)] = deployment.sql(
            "SELECT space_id, tenant_id, shard FROM space WHERE name = $1", self.space.space
        )

    def start(self):
        asyncio.run(moving.move_if_outgrown(self.settings))
        [(self.target,)] = self.deployment.sql(
            "SELECT shard FROM shard WHERE dedicated_to = $1 AND source IS NOT NULL", self.space_id
        )
        return self

    def run_until(self, reached):
        """Step until `reached` says so of the cursor, or the job has ended."""
        asyncio.run(asyncio.wait_for(self._run_until(reached), 60))

    def run_to(self, stage):
        self.run_until(lambda cursor: cursor.stage == stage)

    def finish(self):
        self.run_until(lambda _: False)

    async def _run_until(self, reached):
        stopped = False

        async def step(job):
            nonlocal stopped
            if stopped := reached(job.cursor):
                async with job.step():
                    return job.postpone(0)
            await moving.step(job)
            stopped = job.phase == "succeeded"

        service = Service(self.settings, FOLLOW_UPS)
        try:
            while not stopped:
                if not await Runner(service, [JobKind(moving.Moving, step)]).run_one("by hand"):
                    await asyncio.sleep(0.02)
        finally:
            await service.close()

    def rows(self, shard):
        """The tenant's rows in a shard, by table, less their shard."""
        with self.deployment.transaction() as run:
            query = "SELECT (to_jsonb(r) - 'shard')::text FROM {}_{} r WHERE tenant_id = $1 ORDER BY 1"
            tables = [name for (name,) in run("SELECT name FROM sharded_table")]
            found = {name: [row for (row,) in run(query.format(name, shard), self.tenant_id)] for name in tables}
        return {name: rows for name, rows in found.items() if rows}


@pytest.fixture
def move(shared):
    move = Move(shared)
    yield move
    assert move.neighbour.ids("deploys") == ["next-door"]
    assert_no_move_is_left(shared)


def large_space(deployment):
    space = new_tenant(deployment.url).new_space(**ONE)
    space.add(*(claim(f"old{n}", valid_from=n + 1, subject=f"s{n % 4}") for n in range(20)))
    space.put_record("old", text="An old record.", embedding=[1, 0])
    space.pin("old1"), space.access(memory_ids=["old2"]), space.checkpoint_lineage("before")
    # Read without the state that closes the inherited value, the branch's own would clash with that.
    space.call("branch", {"id": "open"})
    space.but(branch="open").add(claim("on-branch", valid_from=100, subject="s0"))
    return space


def answers(space):
    views = (space, space.but(branch="open"))
    found = space.search_records(embedding=[1, 0], k=1)["items"]
    return [view.timeline() for view in views], space.ids(subject="s1"), found, space.usage("old1")["pinned"]


def assert_no_move_is_left(deployment):
    assert not deployment.sql("SELECT FROM job WHERE kind = 'move'")
    assert not deployment.sql("SELECT FROM space WHERE other_shard IS NOT NULL")
    assert not deployment.sql("SELECT FROM pg_proc WHERE proname LIKE 'mirror%'")


@contextmanager
def erasures_paused(deployment):
    """They stop when they have found their rows. Yields a function that waits until one has."""
    deployment.sql("""CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql
                      AS $$ BEGIN NEW.phase := 'pending'; NEW.run_at := forever(); RETURN NEW; END $$""")
    deployment.sql("""CREATE TRIGGER pause BEFORE UPDATE OF cursor ON job FOR EACH ROW
                      WHEN (NEW.kind = 'erase' AND NEW.cursor ->> 'stage' = 'delete') EXECUTE FUNCTION pause()""")
    try:
        yield lambda: eventually(lambda: deployment.sql("SELECT FROM job WHERE run_at = forever()"))
    finally:
        deployment.sql("DROP FUNCTION pause CASCADE")
        deployment.sql("UPDATE job SET run_at = 0 WHERE run_at = forever()")


def files_holding(servers, text):
    def holds(path):
        try:
            return path.is_file() and text.encode() in path.read_bytes()
        except FileNotFoundError:
            return False

    return [path for path in servers.stack.settings.data_folder.rglob("*") if holds(path)]


def test_every_sharded_table_can_move(shared):
    query = hitherto_sql.query("unmovable_tables", {})
    assert not shared.sql(query.sql, 1)
    with shared.transaction() as run:
        run("CREATE TABLE ownerless (shard integer PRIMARY KEY) PARTITION BY LIST (shard)")
        assert [name for (name,) in run(query.sql, 1)] == ["ownerless"]


def test_the_mirror_finds_each_row_by_its_primary_key(shared):
    with shared.transaction() as run:
        for setting in PLANNER_SETTINGS:
            run(f"SET LOCAL {setting}")
        for table in run(hitherto_sql.query("moved_tables", {}).sql, 1):
            first, *rest = re.split(r"OLD\.\S+", table["is_old"])
            condition = first + "".join(f"${number}{text}" for number, text in enumerate(rest, 1))
            run(f"PREPARE in_{table['name']} AS DELETE FROM {table['new_table']} WHERE {condition}")
            plan = run(f"EXPLAIN EXECUTE in_{table['name']} ({', '.join(['NULL'] * len(rest))})")
            assert f"{table['new_table']}_pkey" in plan[1][0]


def test_a_space_that_is_read_and_written_while_it_moves_loses_and_doubles_nothing(shared, move):
    space, done, rounds = move.space, threading.Event(), []
    before, revision = answers(space), space.inspect()["state"]["revision"]

    def write():
        for n in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            space.add(claim(f"new{n}", valid_from=2 * n + 1, subject="busy"))
            space.put_record(f"r{n % 3}", text=f"Version {n}.", embedding=[0, n + 1])
            space.call("branch", {"id": f"b{n}"})
            space.but(branch=f"b{n}").add(claim(f"merged{n}", valid_from=2 * n + 2, subject="busy"))
            space.merge(f"b{n}")
            rounds.append(n)

    def read():
        while not done.is_set():
            assert answers(space)[1:] == before[1:] and move.neighbour.ids("deploys") == ["next-door"]

    move.start()
    with ThreadPoolExecutor(2) as pool:
        working = [pool.submit(write), pool.submit(read)]
        try:
            for stage in STAGES:
                move.run_to(stage)
                space.load([observation(claim(f"imported-{stage}", subject=stage))])
            move.finish()
        finally:
            done.set()
    for future in working:
        future.result()

    names = [name for n in rounds for name in (f"new{n}", f"merged{n}")]
    added = {name: ("superseded", end, later) for end, (name, later) in enumerate(itertools.pairwise(names), 2)}
    added |= dict.fromkeys([names[-1], *(f"imported-{stage}" for stage in STAGES)], ("active", None, None))
    assert answers(space) == ([before[0][0] | added, before[0][1]], *before[1:])
    assert space.inspect()["state"]["revision"] == revision + 5 * len(rounds) + len(STAGES)
    assert not move.rows(move.source)
    assert not shared.sql("SELECT FROM pg_trigger WHERE tgenabled = 'D'")

    newcomer = space.new_space()
    assert shared.sql("SELECT shard FROM space WHERE name = $1", newcomer.space)[0][0] == move.source
    asyncio.run(moving.move_if_outgrown(move.settings))
    assert not shared.sql("SELECT FROM shard WHERE source IS NOT NULL")


def test_the_copy_is_exact_despite_a_rewrite_and_writers_that_take_no_lock(shared, move):
    space, waiting = move.space, []
    for _ in range(2):
        [(job_id,)] = shared.sql(
            """INSERT INTO job (tenant_id, kind, queue, space_id, run_at, cursor, caller)
               VALUES ($1, 'import', 'nobody', $2, 0, '{}', '{}') RETURNING job_id""",
            *(move.tenant_id, move.space_id),
        )
        waiting.append(job_id)
    stage = f"INSERT INTO staged VALUES ({move.tenant_id}, {move.source}, $1, $2, 'a line')"
    end_job = f"""WITH ended AS (DELETE FROM job WHERE job_id = $1)
                  DELETE FROM staged WHERE shard = {move.source} AND job_id = $1"""
    shared.sql(stage, waiting[0], 1), shared.sql(stage, waiting[1], 1)
    move.start().run_until(lambda cursor: "embedding" in cursor.tables_done)
    # As if a scrub had moved all the items to pages that were already passed.
    done = [name for (name,) in shared.sql("SELECT name FROM sharded_table WHERE name < 'item'")]
    shared.sql(
        """UPDATE job SET cursor = cursor || jsonb_build_object('tables_done', $1::text[], 'page', 999, 'pages', 999)
           WHERE kind = 'move'""",
        done,
    )
    move.run_to("switch")
    space.fix("old3", "retracted"), space.delete_record("old"), space.access(memory_ids=["old2"]), space.discard("open")
    space.release_checkpoint("before"), space.purge(before_revision=space.inspect()["state"]["revision"])
    shared.sql(end_job, waiting[0]), shared.sql(stage, waiting[1], 2)
    eventually(lambda: not shared.sql("SELECT FROM job WHERE queue = 'jobs' AND phase IN ('pending', 'running')"))
    assert move.rows(move.source) == move.rows(move.target)

    move.run_to("unmirror")
    with pytest.raises(asyncpg.SerializationError):
        shared.sql(stage, waiting[1], 3)
    shared.sql("DELETE FROM job WHERE job_id = $1", waiting[1])
    move.finish()
    assert not move.rows(move.source) and len(move.rows(move.target)["staged"]) == 2


def test_a_worker_moves_a_space_unasked_though_it_is_killed_in_each_stage(deployment):
    deployment.start_api()
    space, neighbour = large_space(deployment), new_tenant(deployment.url).new_space(**ONE)
    neighbour.add(claim("next-door"))
    before = answers(space)
    # Stops the worker when it has done the work of a stage, and has not yet saved that.
    deployment.sql("CREATE TABLE gate (stage text)")
    deployment.sql("""CREATE FUNCTION wait_at_gate() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
                      BEGIN
                          WHILE coalesce(NEW.cursor ->> 'stage', 'end') IN (TABLE gate) LOOP
                              PERFORM pg_sleep(0.01);
                          END LOOP;
                          RETURN NULL;
                      END $$""")
    deployment.sql("""CREATE TRIGGER gate AFTER UPDATE OF cursor OR DELETE ON job FOR EACH ROW WHEN (OLD.kind = 'move')
                      EXECUTE FUNCTION wait_at_gate()""")
    at_gate = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    settings = {"maintenance_url": deployment.owner_url, "shard_items": LARGE, "lease_ms": 300}
    for stage, following in itertools.pairwise([*STAGES, "end"]):
        deployment.sql("INSERT INTO gate VALUES ($1)", following)
        worker = deployment.start_worker(1, **settings)
        eventually(lambda: deployment.sql(at_gate))
        deployment.kill(worker)
        deployment.sql("DELETE FROM gate")
        eventually(lambda: not deployment.sql(at_gate))
        space.put_record(stage, text="Written while no worker ran.")
        assert answers(space) == before
    deployment.start_worker(1, **settings)
    eventually(lambda: not deployment.sql("SELECT FROM job WHERE kind = 'move'"))
    assert_no_move_is_left(deployment)
    assert answers(space) == before and neighbour.ids("deploys") == ["next-door"]
    assert {record["id"] for record in space.list_records()["items"]} == {"old", *STAGES}
    homes = "SELECT DISTINCT item_id >> 36, shard, dedicated_to FROM item JOIN shard USING (shard) ORDER BY 1"
    assert [tuple(row) for row in deployment.sql(homes)] == [(1, 3, 1), (2, 1, None)]


def test_an_erasure_in_any_stage_reports_no_level_early_and_leaves_no_byte(servers, shared, move):
    space, canaries = move.space, {stage: unique("canary") for stage in ("copy", "switch", "unmirror")}
    for stage, canary in canaries.items():
        space.put_record(stage, text=canary, data_subjects=[stage])

    def erase(stage):
        assert files_holding(servers, canaries[stage])
        return space.send("erase", {"data_subjects": [stage]}, headers=NO_WAIT).json()["id"]

    def assert_gone(stage, erasure):
        eventually(lambda: space.erasure(erasure)["level"] == "wal_cleared")
        assert not files_holding(servers, canaries[stage])

    move.start().run_until(lambda cursor: "item" in cursor.tables_done)
    assert_gone("copy", erase("copy"))
    move.run_to("switch")
    assert_gone("switch", erase("switch"))

    move.run_to("unmirror")
    waiting = erase("unmirror")
    concluding = """SELECT FROM job WHERE kind = 'erase' AND phase = 'pending'
                    AND cursor -> 'spaces' = '[]' AND cursor -> 'unsifted' = '[]'"""
    eventually(lambda: shared.sql(concluding))
    assert "unmirror" not in {record["id"] for record in space.list_records()["items"]}
    move.neighbour.erase(subjects=["nobody"], scrub=False)
    assert space.erasure(waiting)["level"] is None
    move.run_to("rewrite")
    assert_gone("unmirror", waiting)
    move.finish()


def test_an_erasure_after_the_move_need_not_know_of_the_old_shard(servers, shared, move):
    canary = unique("canary")
    move.space.put_record("r", text=canary, data_subjects=["ann"])
    move.start().finish()
    [before] = shared.sql(old_file := f"SELECT pg_relation_filenode('item_{move.source}')")
    assert files_holding(servers, canary)
    assert move.space.erase(data_subjects=["ann"])["level"] == "wal_cleared"
    assert not files_holding(servers, canary) and shared.sql(old_file) == [before]


def test_an_erasure_that_began_before_the_move_scrubs_the_new_shard_too(servers, shared, move):
    canary = unique("canary")
    move.space.put_record("r", text=canary, data_subjects=["ann"])
    with erasures_paused(shared) as await_pause:
        erasure = move.space.send("erase", {"data_subjects": ["ann"]}, headers=NO_WAIT).json()["id"]
        await_pause()
        move.start().run_to("switch")
        assert canary in str(move.rows(move.target)["item"])
    eventually(lambda: move.space.erasure(erasure)["level"] == "wal_cleared")
    assert not files_holding(servers, canary)
    move.finish()


def test_a_space_gets_its_graph_again_in_the_new_shard(shared, move):
    def graphs():
        asyncio.run(request_indexes(replace(move.settings, hnsw="on", hnsw_items=20)))
        eventually(lambda: not shared.sql("SELECT FROM job WHERE kind = 'index'"))
        found = shared.sql("SELECT tablename FROM pg_indexes WHERE indexname LIKE $1", f"hnsw\\_{move.space_id}\\_%")
        return [table for (table,) in found]

    assert graphs() == [f"embedding_{move.source}"]
    move.start().run_to("unmirror")
    assert graphs() == []
    move.finish()
    assert graphs() == [f"embedding_{move.target}"]


def test_a_caller_who_waits_for_a_job_gets_its_receipt_from_the_new_shard(shared, move):
    with ThreadPoolExecutor(1) as pool, erasures_paused(shared) as await_pause:
        answer = pool.submit(move.space.send, "forget", {"assertion_ids": ["old1"]}, headers={"Prefer": "wait=60"})
        await_pause()
        move.start().finish()
    assert answer.result().json()["phase"] == "succeeded" and "old1" not in move.space.memories()


@pytest.mark.parametrize(("stage", "whole_tenant"), [("copy", True), ("switch", False), ("unmirror", False)])
def test_a_space_that_is_deleted_midway_leaves_no_byte(servers, move, stage, whole_tenant):
    canary, operator = unique("canary"), move.space.but(key=OPERATOR_KEY)
    move.space.put_record("r", text=canary)
    move.start().run_until(lambda cursor: cursor.stage == stage and (stage != "copy" or "item" in cursor.tables_done))
    assert files_holding(servers, canary)
    caller, action = (operator, "delete_tenant") if whole_tenant else (move.space, "delete_space")
    location = caller.send(action, headers=NO_WAIT).headers["location"]
    if stage != "switch":  # else the move meets the deletion half done
        eventually(lambda: not move.deployment.sql("SELECT FROM space WHERE space_id = $1", move.space_id))
    move.finish()
    eventually(lambda: caller.request("GET", location).json()["level"] == "wal_cleared")
    assert not files_holding(servers, canary)
    assert not move.rows(move.source) and not move.rows(move.target)


def test_a_migration_calls_a_move_off_and_the_next_one_succeeds(shared, move, monkeypatch):
    before = answers(move.space)
    move.start().run_to("switch")
    later = hitherto_sql.Migration(
        "9999_later", "ALTER TABLE pin RENAME reason TO why; ALTER TABLE pin RENAME why TO reason"
    )
    monkeypatch.setattr(hitherto_sql, "migrations", lambda known=hitherto_sql.migrations: [*known(), later])
    assert asyncio.run(schema.migrate(shared.owner_url, shared.settings["database_url"])) == [later.name]
    shared.sql("DELETE FROM migration WHERE name = $1", later.name)
    monkeypatch.undo()
    move.space.put_record("later", text="No mirror saw this.")
    move.finish()
    assert not move.rows(move.target)
    move.start().finish()
    assert not move.rows(move.source) and answers(move.space) == before and move.space.get_record("later")
