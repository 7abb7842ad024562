import subprocess
import sys
import threading
from datetime import UTC, datetime

import httpx
import psutil
import pytest

import hitherto
from hitherto.client import flows
from hitherto.embedded import folder
from hitherto.wire import actions
from tests.support.api import ONE, new_tenant
from tests.support.deployment import eventually, free_port
from tests.support.embedded import have_ended


def test_the_typed_methods_and_actions_by_name(tenant):
    with hitherto.connect(tenant.url, api_key=tenant.key) as db:
        memory = db.space("agent", **ONE)
        ids = {
            memory.remember(f"Note {n}.", valid_from=datetime(2020, 1, 1, tzinfo=UTC), subject="Ann") for n in range(5)
        }
        assert {found.assertion.id for found in memory.memories(limit=2, valid_at=datetime.now(UTC))} == ids
        assert memory.correct(min(ids), "retracted", "wrong").action == "correct"
        with memory.branch("lost") as lost, memory.branch("kept") as kept:
            lost.remember("Lost."), kept.remember("Kept."), kept.keep()
        assert [branch["id"] for branch in db.execute("agent", "branches")["items"]] == ["kept"]
        envelope = {"action": "recall", "body": {"query": "kept"}, "branch": "kept"}
        assert db.memory("agent", envelope)["context"] == memory.on("kept").recall("kept").context != ""
        assert db.execute("agent", "get", id=min(ids))["lifecycle"] == "retracted"
        assert db.erase(subjects=["Ann"], scrub=False).counts.claims == 5
        with pytest.raises(hitherto.NotFoundError):
            memory.get(min(ids))
        with pytest.raises(hitherto.InvalidError, match="offset"):
            memory.recall(valid_at=datetime(2020, 1, 1))  # noqa: DTZ001


async def test_the_async_client_has_the_same_methods(tenant):
    async with await hitherto.connect_async(tenant.url, api_key=tenant.key) as db:
        memory = await db.space("agent")
        async with memory.branch() as trial:
            id = await trial.remember("Merged.")
            await trial.merge()
        assert [found.assertion.id async for found in memory.memories()] == [id]


async def test_memory_is_callable_and_has_execute_on_both_clients(tenant):
    envelope = {"action": "recall", "body": {"subject": "production"}}
    with hitherto.connect(tenant.url, api_key=tenant.key) as client:
        client.space("agent", **ONE).remember("It runs in Dublin.", subject="production")
        client.space("agent").remember("It runs on a laptop.", subject="staging")
        found = client.memory.execute("agent", "recall", body={"subject": "production"})
        assert [item["memory"]["assertion"]["statement"] for item in found["items"]] == ["It runs in Dublin."]
        assert client.memory("agent", envelope) == found
    async with await hitherto.connect_async(tenant.url, api_key=tenant.key) as client:
        assert await client.memory.execute("agent", "recall", body={"subject": "production"}) == found
        assert await client.memory("agent", envelope) == found


def test_create_starts_a_new_folder_and_refuses_it_from_then_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with hitherto.create("agent.aflite") as db:
        receipt = db.memory("agent", {"action": "create", "body": {}, "idempotency_key": "k"})
        assert db.space("agent").revision() == receipt["revision"]
    with pytest.raises(hitherto.HithertoError, match="holds data already"):
        hitherto.create("agent.aflite")


def test_create_refuses_a_url_and_leaves_other_files_alone(tenant, tmp_path):
    with pytest.raises(hitherto.HithertoError, match="not a URL"):
        hitherto.create(tenant.url)
    (file := tmp_path / ".notes").write_text("Mine.")
    for taken in (tmp_path, file):
        with pytest.raises(hitherto.HithertoError, match="holds data already"):
            hitherto.create(taken)
    assert list(tmp_path.iterdir()) == [file]


def test_a_retry_keeps_its_key_and_honours_retry_after():
    flow = flows.call(actions.REMEMBER, flows.Target("s"), {"text": "x"}, patience=30)
    key = next(flow).headers["Idempotency-Key"]
    assert (
        flow.send(httpx.Response(429, json={"code": "MemoryOverloaded", "error": "slow"}, headers={"Retry-After": "7"}))
        == 7
    )
    assert next(flow).headers["Idempotency-Key"] == key


def test_a_write_outlasts_a_restart_of_the_server(deployment):
    api = deployment.start_api(port := free_port())
    with hitherto.connect(api.url, api_key=new_tenant(api.url).key) as db:
        memory = db.space("s")
        deployment.kill(api)
        (restart := threading.Thread(target=deployment.start_api, args=[port])).start()
        assert memory.get(memory.remember("Kept.")).assertion.statement == "Kept."
        restart.join()


def test_programs_share_a_folder_whose_stack_opens_no_port_and_ends_with_the_last(tmp_path):
    script = f"import hitherto; db = hitherto.connect({str(tmp_path)!r})"
    script += "; db.space('s').remember('Theirs.'); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        with hitherto.connect(tmp_path) as db:
            other.stdout.readline()
            server = psutil.Process(int(folder.running(tmp_path)["pid"]))
            family = [server, *server.children(recursive=True)]
            assert not server.net_connections("tcp")
            other.kill(), other.wait()
            assert "Theirs." in db.space("s").recall().context
        assert folder.running(tmp_path) is None
        eventually(lambda: have_ended(family))


def test_importing_the_package_loads_no_server_code():
    loaded = subprocess.check_output(
        [sys.executable, "-c", "import hitherto, sys; print(*sys.modules)"], text=True
    ).split()
    assert not {"asyncpg", "litestar", "celery", "numpy", "mcp", "hitherto_sql", "hitherto.core"} & set(loaded)


def test_a_users_handle_stamps_every_call(tenant):
    with hitherto.connect(tenant.url, api_key=tenant.key) as db:
        support = db.space("support")
        ann = support.user("ann")
        oslo = ann.remember("Lives in Oslo.", valid_from="2020")
        with ann.branch() as trial:
            rome = trial.remember("Lives in Rome.", replaces=oslo, similar=1)
            trial.merge()
        assert type(oslo) is str and isinstance(rome.similar, list)
        bern = ann.remember("Lives in Bern.", valid_from="now")
        ann.replace(bern, rome)
        assert [found.assertion.id for found in ann.memories()] == [bern] and ann.get(rome).superseded_by == bern
        assert not support.recall().items and not support.user("bob").brief().items
        support.correct(bern, "superseded", "left", ended_at="now", user_id="ann")
        assert not ann.recall().items
        for other in ({"user_id": "bob"}, {"all_users": True}):
            with pytest.raises(hitherto.AccessError):
                ann.recall(**other)
        with pytest.raises(hitherto.InvalidError):
            support.user(None)
        db.space("plain", language="german")
    features = [tenant.but(space=name).inspect()["state"]["config"]["features"] for name in ("support", "plain")]
    assert [one["semantic_recall"] for one in features] == [True, False]
