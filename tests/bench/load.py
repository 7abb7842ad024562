"""Long slots, many tenants, many connections, and footprint: `python -m tests.bench.load`."""

import asyncio
import re
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

import psutil
import uvloop

from tests.bench.measure import Wire, medians, report, running, synthetic
from tests.support.api import ONE, claim, new_tenant, observation
from tests.support.embedded import serving

LOAD_SECONDS = 10
BYTES = "SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class WHERE relispartition AND relkind = 'r'"


def long_slots(deployment, tenant):
    space = tenant.new_space(**ONE)
    space.load((observation(claim(f"v{n}", f"v{n}", n * 1000, subject="long")) for n in range(5000)), skip_invalid=True)
    space.load((observation(claim(f"r{n}", "same", n, subject="restated")) for n in range(5000)), skip_invalid=True)
    deployment.sql("VACUUM")
    wire = Wire(space)

    def write(name, subject, start):
        return lambda t: wire.post(
            "/observations", observation(claim(f"{name}{t}", None, start(t), subject=subject(t)))
        )

    fresh, append, backfill = medians(
        write("f", lambda t: f"fresh{t}", lambda t: t),
        write("a", lambda _: "long", lambda t: 10**7 + t),
        write("b", lambda _: "long", lambda t: t * 7919 % 5000 * 1000 + 500),
        rounds=100,
    )
    report("Write, a fresh slot -> the end of 5,000 versions", fresh, append, 2)
    report("Write, a fresh slot -> a backfill among 5,000", fresh, backfill, 2)
    reads = [
        lambda _, subject=subject: wire.post("/recall", {"subject": subject}) for subject in ("fresh1", "restated")
    ]
    report("Recall, one claim -> restated 5,000 times", *medians(*reads, rounds=50), 5)


def many_tenants(deployment, tenant):
    def new_space(_):
        space = new_tenant(deployment.url).new_space(**ONE)
        space.add(*map(synthetic, range(100)))
        return space

    with ThreadPoolExecutor(3) as pool:
        spaces = list(pool.map(new_space, range(1000)))
    deployment.sql("VACUUM")
    wire = Wire(tenant)

    def recall(space, turn):
        wire.api = space
        wire.post("/recall", {"subject": f"service{turn % 20}"})

    report(
        "Subject recall, one tenant -> 1,000",
        *medians(lambda t: recall(spaces[0], t), lambda t: recall(spaces[t % 1000], t), rounds=1000),
        1.1,
    )
    urls = {1: deployment.url, 2: deployment.start_api(options=["--processes", "2"]).url}
    for connections, processes in product((1, 16, 64), urls):
        taken = uvloop.run(under_load(urls[processes], spaces, connections))
        rate, p99 = len(taken) / LOAD_SECONDS, statistics.quantiles(taken, n=100)[98]
        print(f"{connections} connections, --processes {processes}: {rate:.0f}/s, p99 {p99:.1f} ms", flush=True)


async def under_load(url, spaces, connections):
    """The milliseconds of each recall after a warm-up. The client is bare, as it shares the server's cores."""
    address, body, taken = urlsplit(url), '{"subject": "service1"}', []
    counted_from = time.perf_counter() + 2

    async def client(random):
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        while (started := time.perf_counter()) < counted_from + LOAD_SECONDS:
            space = random.choice(spaces)
            headers = f"Host: {address.netloc}\r\nAuthorization: Bearer {space.key}\r\nContent-Length: {len(body)}"
            writer.write(f"POST /memory/v1/spaces/{space.space}/recall HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200"), head
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            if started >= counted_from:
                taken.append((time.perf_counter() - started) * 1000)
        writer.close()

    await asyncio.gather(*(client(Random(number)) for number in range(connections)))
    return taken


def footprint(deployment, tenant):
    model, random = {"provider": "external", "model": "any", "revision": "1", "dimensions": 384}, Random(0)
    space = tenant.new_space(**ONE, features={"semantic_recall": True}, models={"embedder": model})
    claims = (
        synthetic(n, embedding=[round(random.random(), 4) for _ in range(384)], embedding_model=model)
        for n in range(5000)
    )
    space.load(map(observation, claims), skip_invalid=True)
    deployment.sql("VACUUM FULL staged_1")
    print(
        f"A claim with its evidence and vector: {deployment.sql(BYTES)[0][0] / 5000 / 1024:.1f} KB (target at most 6)"
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            started = time.perf_counter()
            with serving(Path(folder, "data")):
                ready = time.perf_counter() - started
    print(f"A warm serve is ready in {ready:.1f} s (target at most 3)")
    with running() as (deployment, tenant):
        for part in (footprint, long_slots, many_tenants):
            part(deployment, tenant)
        print(f"The API: {psutil.Process(deployment.api.pid).memory_info().rss / 2**20:.0f} MB (target at most 200)")


if __name__ == "__main__":
    main()
