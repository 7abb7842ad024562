"""Limits, monitoring and faults."""

import json
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import httpx
import psutil

from tests.support import chaos
from tests.support.api import Api, claim, json_lines, new_tenant, observation
from tests.support.deployment import OPERATOR_KEY, eventually, free_port
from tests.support.embedded import serving


def test_nothing_is_lost_while_every_part_is_killed():
    writes, kills = chaos.run(seconds=16, tenants=4)
    assert writes > 20 and kills >= 6


def test_the_rate_limit_is_shared_and_lapses_with_redis(deployment):
    first, second = deployment.start_api(), deployment.start_api()
    tenant = new_tenant(first.url)
    tenant.but(key=OPERATOR_KEY).set_limits(limits={"requests_per_second": 1})
    assert tenant.send("spaces").status_code == 200
    refused = tenant.but(url=second.url).send("spaces")
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert new_tenant(first.url).send("spaces").status_code == 200
    space = tenant.but(url=deployment.start_api(broker_url=f"redis://127.0.0.1:{free_port()}").url).new_space()
    assert space.add(claim("a")) and space.ids() == ["a"]
    assert space.request("GET", "/readyz").json()["status"] == "degraded"


def test_several_processes_share_a_port_and_their_counts_and_stop_together(deployment):
    api = deployment.start_api(options=["--processes", "2"])
    children = [child for child in psutil.Process(api.pid).children() if "spawn_main" in " ".join(child.cmdline())]
    for paused in children:  # so that the other has to answer
        paused.suspend()
        eventually(lambda paused=paused: paused.status() == psutil.STATUS_STOPPED)
        assert httpx.get(f"{api.url}/healthz", timeout=30).status_code == 200
        paused.resume()
    eventually(lambda: '_count{method="GET",route="/healthz",status="200"} 2' in httpx.get(f"{api.url}/metrics").text)
    assert httpx.get(f"{api.url}/memory/v1/spaces").status_code == 401
    api.terminate()
    assert api.wait(30) == 0 and not any(child.is_running() for child in children)


def test_quotas_stop_growth_but_not_corrections(space):
    space.but(key=OPERATOR_KEY).set_limits(limits={"max_items": 3, "max_branches": 0})
    space.add(claim("a"))
    assert space.refused("observe", observation(claim("b")))["code"] == "MemoryQuotaExceeded"
    assert space.refused("import", content=json_lines([observation(claim("b"))]))["code"] == "MemoryQuotaExceeded"
    assert space.refused("branch", {"id": "x"})["code"] == "MemoryQuotaExceeded"
    space.fix("a", "retracted"), space.fix("a", "active"), space.forget(evidence_ids=["ev-a"])
    assert space.add(claim("b"))


def test_overload_is_refused_at_once_spares_others_and_sigterm_drains(deployment):
    api = deployment.start_api(pool_size=4, max_queued=8, pool_timeout_ms=60_000)
    busy, other = new_tenant(api.url).new_space(), new_tenant(api.url).new_space()
    with ThreadPoolExecutor(5) as pool, deployment.locking_rows("space", f"name = '{busy.space}'") as run:
        writes = [pool.submit(busy.add, claim(f"c{n}")) for n in range(5)]
        eventually(deployment.waits_for_a_lock)
        refusal = next(as_completed(writes))
        writes.remove(refusal)
        assert "overloaded" in str(refusal.exception()) and other.add(claim("a"))
        api.send_signal(signal.SIGTERM)
        time.sleep(0.3)
        run("ROLLBACK")
    assert sorted(write.result()["revision"] for write in writes) == [3, 4, 5, 6] and api.wait(30) == 0


def test_a_backlog_does_not_hold_up_another_tenant(deployment):
    deployment.start_api(batch_size=2)
    big, small = (new_tenant(deployment.url).new_space() for _ in range(2))
    for turn in range(3):
        lines = json_lines(observation(claim(f"c{turn}-{n}")) for n in range(600))
        big.send("import", content=lines, headers={"Prefer": "wait=0"})
    small.call("branch", {"id": "x"})
    deployment.start_worker(concurrency=1, batch_size=2)
    small.merge("x"), small.erase(subjects=["Ann"], scrub=False)
    assert big.operations(phase="succeeded")["items"][0]["action"] == "create"


def test_metrics_logs_and_the_audit_trail_hold_no_content(deployment):
    deployment.start("worker", "--monitor", str(port := free_port()))
    deployment.start_api()
    space = new_tenant(deployment.url).new_space()
    (
        space.load([observation(claim("canary"))]),
        space.get("canary"),
        space.send("export"),
        space.forget(assertion_ids=["canary"]),
    )
    metrics = space.request("GET", "/metrics").text + httpx.get(f"http://127.0.0.1:{port}/metrics").text
    assert (
        'route="/memory/v1/spaces/{space}/memories/{id}"' in metrics and 'step_seconds_count{kind="import"}' in metrics
    )
    for name in re.findall(r"hitherto_\w+", (Path(__file__).parents[2] / "deploy/alerts.yml").read_text()):
        assert name in metrics
    proxied = {"X-Forwarded-For": "203.0.113.9"}
    assert [api.request("GET", "/metrics", proxied).status_code for api in (space, space.but(key=OPERATOR_KEY))] == [
        401,
        200,
    ]
    trail = Api(deployment.url, OPERATOR_KEY).audit()["items"]
    assert [(entry["action"], entry["tenant"]) for entry in trail] == [
        (a, space.tenant) for a in ("forget", "export", "create_tenant")
    ]
    logs = "".join(path.read_text() for path in deployment.logs.iterdir())
    assert not [secret for secret in ("canary", space.space, space.key, OPERATOR_KEY) if secret in metrics + logs]
    assert all(
        "request_id" in event for line in logs.splitlines() if '"request"' in line and (event := json.loads(line))
    )


def test_a_backup_of_the_embedded_stack_is_restored(tmp_path):
    with serving(tmp_path / "old") as server:
        space = Api(server.url).new_space()
        space.add(claim("a"))
        space.cli("backup", tmp_path / "backup", "--data-dir", tmp_path / "old")
        eventually(lambda: space.cli("doctor", "--data-dir", tmp_path / "old", check=False).returncode == 0)
    assert (
        "already"
        in space.cli("backup", "--restore", tmp_path / "backup", "--data-dir", tmp_path / "old", check=False).stderr
    )
    space.cli("backup", "--restore", tmp_path / "backup", "--data-dir", tmp_path / "new")
    with serving(tmp_path / "new") as server:
        assert space.but(url=server.url).ids("deploys") == ["a"]
