from tests.support.api import ONE, claim, json_lines, new_tenant, observation
from tests.support.deployment import eventually, sql

ASYNC = {"Prefer": "respond-async"}


def many(count):
    return [observation(claim(f"c{n}", f"v{n}", n, subject=f"s{n % 20}")) for n in range(count)]


def test_a_deferred_observation_is_pending_then_stored_in_order(space):
    first = space.send("observe", observation(claim("a", predicate="uses")), headers=ASYNC, key="k")
    assert (first.status_code, first.json()["phase"], first.json()["assertions_ready"]) == (202, "pending", False)
    space.add(claim("b", depends_on=["a"]), headers=ASYNC)
    replay = space.call("observe", observation(claim("a", predicate="uses")), key="k")
    assert (replay["id"], replay["revision"], replay["progress"]) == (first.json()["id"], 3, {"done": 1, "total": 1})


def test_a_refused_job_shows_why_and_frees_its_key(space):
    failed = space.attempt("observe", observation(claim("a", depends_on=["none"])), headers=ASYNC, key="k").json()
    assert (failed["phase"], failed["error_code"]) == ("failed", "MemoryDependencyMissing")
    assert [operation["id"] for operation in space.operations(phase="failed")["items"]] == [failed["id"]]
    assert space.add(claim("a"), key="k")["phase"] == "succeeded"


def test_an_import_with_a_late_bad_line_stores_nothing_unless_told_to_skip(service, space):
    lines = [*many(1100), observation(claim("c3", "changed")), observation(claim("d", depends_on=["c1099"]))]
    refusal = space.refused("import", content=json_lines(lines))
    assert [(problem["line"], problem["code"]) for problem in refusal["errors"]] == [(1101, "MemoryEvidenceConflict")]
    assert space.memories() == {}
    assert not service.sql("SELECT FROM staged JOIN tenant USING (tenant_id) WHERE name = $1", space.tenant)
    result = space.call("import", {"skip_invalid": True}, content=b"\n{broken\n" + json_lines(lines))["result"]
    assert (result["claims"], [problem["line"] for problem in result["errors"]]) == (1101, [2, 1103])


def test_a_killed_worker_and_a_flushed_redis_lose_nothing(deployment):
    deployment.settings["batch_size"] = 20
    deployment.start_api()
    space = new_tenant(deployment.url).new_space(**ONE)
    receipt = space.send("import", content=json_lines(many(600)), headers=ASYNC).json()
    eventually(deployment.redis().keys)
    deployment.redis().flushdb()
    # The step that stores line 301 will wait here, in the middle of its transaction.
    with deployment.locking_rows("staged", "line = 301"):
        worker = deployment.start_worker()
        eventually(deployment.waits_for_a_lock)
        deployment.kill(worker)
    deployment.redis().flushdb()
    assert space.operation(receipt["id"])["progress"] == {"done": 300, "total": 600}
    assert len(space.memories()) == 300
    deployment.start_worker()
    eventually(lambda: space.operation(receipt["id"])["phase"] == "succeeded")
    assert space.operation(receipt["id"])["result"]["claims"] == len(space.memories()) == 600
    assert deployment.sql("SELECT count(*) FROM item")[0][0] == 1200


def test_a_job_that_keeps_failing_is_visible_and_can_be_retried(deployment):
    deployment.start_worker()
    deployment.start_api()
    space = new_tenant(deployment.url).new_space()
    deployment.sql("ALTER TABLE item ADD CONSTRAINT broken CHECK (false)")
    receipt = space.attempt("observe", observation(claim("a")), headers=ASYNC).json()
    assert (receipt["phase"], receipt["error_code"], receipt["attempts"]) == ("failed", "InternalError", 5)
    deployment.sql("ALTER TABLE item DROP CONSTRAINT broken")
    assert space.retry(receipt["id"])["phase"] == "succeeded"
    assert space.ids() == ["a"]


def test_with_the_database_down_the_answer_is_retryable_and_service_resumes(deployment):
    deployment.start_api()
    space = new_tenant(deployment.url).new_space()
    elsewhere = deployment.servers.url("hitherto_owner")
    sql(elsewhere, f"ALTER DATABASE {deployment.database} CONNECTION LIMIT 0")
    deployment.on_every_node(
        """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
           WHERE datname = current_database() AND pid <> pg_backend_pid()"""
    )
    response = space.send("recall")
    assert (response.status_code, response.json()["retryable"], response.headers["retry-after"]) == (503, True, "1")
    assert (space.request("GET", "/healthz").status_code, space.request("GET", "/readyz").status_code) == (200, 503)
    sql(elsewhere, f"ALTER DATABASE {deployment.database} CONNECTION LIMIT -1")
    assert space.add(claim("a"))["revision"] == 3
