"""What one tenant does holds neither the event loop, nor the connections, nor the workers that another needs."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from hitherto.core.call import Call, Service
from hitherto.core.caller import Caller
from hitherto.infra.waiting import LockedError, WaitingRoom, Wanted
from hitherto.server import operations
from hitherto.server.http.app import create_app
from hitherto.server.loops import SIDE_LOOPS, Loops
from hitherto.settings import Settings
from hitherto.wire import actions
from tests.support.api import claim, json_lines, new_tenant, observation
from tests.support.deployment import eventually

WAITING = """SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'
             AND clock_timestamp() - query_start > '300 ms'"""


def test_only_requests_to_locked_spaces_wait(deployment):
    deployment.start_api(pool_size=6, pool_timeout_ms=60_000)
    busy = [new_tenant(deployment.url).new_space() for _ in range(2)]
    deployment.sql("INSERT INTO shard SELECT max(shard) + 1 FROM shard"), deployment.sql("CALL create_partitions()")
    other = new_tenant(deployment.url).new_space()
    beside = busy[0].new_space()

    def others_are_served_while(lock, request, *also):
        with ThreadPoolExecutor(16) as pool, lock:
            waiting = [pool.submit(request, space, n) for space in busy for n in range(8)]
            eventually(lambda: len(deployment.on_every_node(WAITING)) == 2)
            assert all(space.remember(text="free") and space.ids() for space in (other, beside))
            assert other.request("GET", "/readyz").status_code == 200 and all(look() for look in also)
            assert not any(future.done() for future in waiting)
        return [future.result() for future in waiting]

    def write(space, n):
        return space.add(claim(f"c{n}"))["revision"]

    revisions = others_are_served_while(
        deployment.locking_rows("space", "shard = 1", "NO KEY UPDATE"), write, busy[0].recall
    )
    assert sorted(revisions) == sorted([*range(3, 11)] * 2)
    found = others_are_served_while(deployment.locking_tables("state_1"), lambda space, _: len(space.ids()))
    assert found == [8] * 16
    # This lock is met in the middle of each write, after it has stored its items.
    others_are_served_while(deployment.locking_tables("revision_1"), lambda space, n: write(space, n + 8))
    assert [len(space.memories()) for space in busy] == [16, 16]


def test_a_wait_for_a_lock_ends_in_a_retryable_error_and_a_job_gives_its_worker_back(deployment):
    deployment.start_api(statement_timeout_ms=1500)
    busy, other = (new_tenant(deployment.url).new_space() for _ in range(2))
    receipt = busy.send("import", content=json_lines([observation(claim("a"))]), headers={"Prefer": "wait=0"}).json()
    with deployment.locking_rows("space", f"name = '{busy.space}'", "NO KEY UPDATE"):
        deployment.start_worker(concurrency=1)
        refusal = busy.refused("remember", {"text": "late"})
        assert (refusal["status"], refusal["retryable"]) == (503, True) and "busy" in refusal["error"]
        eventually(lambda: deployment.on_every_node(WAITING))
        assert other.load([observation(claim("a"))])["result"]["claims"] == 1
        waiting = busy.operation(receipt["id"])
        assert (waiting["attempts"], waiting["error_code"]) == (0, None)
    assert eventually(busy.ids) == ["a"]


async def test_one_of_a_line_waits_in_the_database_and_the_rest_follow_it_together():
    room, wanted = WaitingRoom(Settings()), Wanted(1, "s", read_only=False)
    deadline, entered, lock_freed = asyncio.get_running_loop().time() + 60, [], asyncio.Event()
    followers = asyncio.Barrier(4)

    async def transaction(*, held_up):
        async with room.turn(wanted, deadline, held_up=held_up) as lock_ms:
            entered.append(lock_ms)
            await (followers.wait() if lock_freed.is_set() else lock_freed.wait())

    line = asyncio.gather(*(transaction(held_up=n < 2) for n in range(5)))
    await asyncio.sleep(0)
    with pytest.raises(LockedError):
        async with room.turn(wanted, 0, held_up=False):
            pass
    assert len(entered) == 1
    lock_freed.set()
    await line
    assert entered[0] > max(entered[1:])


@pytest.fixture
async def where(service, space, monkeypatch):
    """Sends a request to an API in this process, and gives the kinds of loop on which it was performed."""
    threads, authorize = [], operations.authorize
    monkeypatch.setattr(operations, "authorize", lambda *who: threads.append(threading.get_ident()) or authorize(*who))
    app, events, done = create_app(Settings(**service.settings)), asyncio.Queue(), asyncio.Queue()
    life = asyncio.create_task(app({"type": "lifespan"}, events.get, done.put))
    await events.put({"type": "lifespan.startup"}), await done.get()
    headers = {"Authorization": f"Bearer {space.key}"}
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://test", headers=headers) as http:

        async def send(method, path, body=None):
            threads.clear()
            url, key = path.replace("~", f"/memory/v1/spaces/{space.space}"), {"Idempotency-Key": str(hash(str(body)))}
            send.response = await http.request(method, url, json=body, headers=key)
            assert send.response.is_success and b'"isError":true' not in send.response.content, send.response.text
            return ["main" if thread == threading.get_ident() else "side" for thread in threads]

        yield send
    await events.put({"type": "lifespan.shutdown"}), await life


async def test_what_is_or_proves_heavy_leaves_the_main_loop(where, space):
    def tool(name, **arguments):
        params = {"name": f"memory_{name}", "arguments": {"space": space.space, **arguments}}
        return "POST", "/memory/v1/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}

    long = "word " * 12_000
    assert await where("POST", "~/remember", {"text": "short"}) == await where(*tool("recall")) == ["main"]
    assert await where("POST", "~/recall", {"query": "word " * 3000}) == ["main"]
    assert await where("POST", "~/remember", {"text": long}) == await where(*tool("remember", text=long)) == ["side"]
    assert await where("POST", "~/consolidation") == await where(*tool("memory_md")) == ["side"]
    assert await where("GET", "~/export") == ["side"] and b"Manifest" in where.response.content.title()
    space.load(observation(claim(f"c{n}", statement=long, predicate="says")) for n in range(20))
    assert await where(*tool("list")) == await where("GET", "~/memories") == ["main", "side"]
    assert where.response.json() == json.loads(space.send("list").content)


async def test_a_write_that_proves_heavy_is_applied_once(where, space):
    space.load((observation(claim(f"c{n}")) for n in range(2700)), skip_invalid=True)
    before = space.inspect()["state"]["revision"]
    assert await where("POST", "~/observations", observation(claim("new"))) == ["main", "side"]
    assert where.response.json()["revision"] == before + 1 and space.get("new")["conflicts_total"] == 2700


async def test_a_tenant_that_blocks_its_loop_leaves_the_others_free(service):
    main = Service(Settings(**service.settings), [])
    loops, release = Loops(main), threading.Event()

    def run(tenant_id, block):
        async def work(_call):
            assert not block or release.wait(60)
            return threading.get_ident()

        call = Call(service=main, caller=Caller(tenant_id, "someone", frozenset()), action="diff")
        return asyncio.ensure_future(loops.run(actions.DIFF, call, work))

    with ExitStack() as cleanup:
        cleanup.callback(release.set)
        blocked = [run(1, block=True) for _ in range(SIDE_LOOPS + 1)]
        free = await asyncio.gather(*(run(tenant_id, block=False) for tenant_id in range(2, SIDE_LOOPS + 1)))
    assert len({*await asyncio.gather(*blocked), *free}) == SIDE_LOOPS
    await loops.close(), await main.close()
