"""One tenant's recall while another does the largest things that are allowed: `python -m tests.bench.neighbours`.

The quiet tenant and the probe of /healthz each have a process, so that the noisy client's own work is not counted.
"""

import argparse
import http.client
import multiprocessing
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from random import Random
from urllib.parse import urlsplit

from tests.bench.measure import filled, running, synthetic, words
from tests.support.api import ONE, claim, new_tenant, observation

MOST_TIMES, MOST_STALL_MS = 5, 50
_PAUSE = 0.005


def probe(url, request, orders):
    """Repeats a request from one order to the next, and then answers with the milliseconds and the errors."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    while orders.recv():
        connection.close()  # it may have been idle for too long
        taken, errors = [], 0
        while not (taken and orders.poll(_PAUSE)):
            started = time.perf_counter()
            connection.request(*request)
            response = connection.getresponse()
            response.read()
            taken.append((time.perf_counter() - started) * 1000)
            errors += response.status != 200
        orders.recv()
        orders.send((sorted(taken), errors))


class Neighbour:
    def __init__(self, space):
        path, headers = f"/memory/v1/spaces/{space.space}/recall", {"Authorization": f"Bearer {space.key}"}
        self.pipes, self.quiet, self.missed = [], None, False
        for request in (("POST", path, b'{"subject": "service7"}', headers), ("GET", "/healthz")):
            ours, theirs = multiprocessing.Pipe()
            multiprocessing.Process(target=probe, args=(space.url, request, theirs), daemon=True).start()
            self.pipes.append(ours)

    def _order(self):
        for pipe in self.pipes:
            pipe.send(True)

    @contextmanager
    def during(self, what):
        """The first use is the quiet one."""
        self._order()
        started = time.perf_counter()
        yield
        seconds = time.perf_counter() - started
        self._order()
        (recalls, errors), (probes, _) = (pipe.recv() for pipe in self.pipes)
        p99 = recalls[len(recalls) * 99 // 100]
        self.quiet = self.quiet or p99
        missed = errors or p99 > MOST_TIMES * self.quiet or probes[-1] > MOST_STALL_MS
        self.missed |= bool(missed)
        print(
            f"{what:<44}{seconds:7.2f} s {len(recalls):6} recalls {errors:3} errors  p99 {p99:7.1f} ms"
            f" {p99 / self.quiet:6.1f} times  /healthz at most {probes[-1]:6.0f} ms{'  MISSED' if missed else ''}",
            flush=True,
        )


def succeeds(response):
    assert response.is_success, response.text[:500]
    return response


def branches(tenant, during, size):
    space, claims = tenant.new_space(**ONE), size(49_000)
    space.call("branch", {"id": "x"})
    with during(f"import of {claims} claims"):
        space.but(branch="x").load((observation(synthetic(n)) for n in range(claims)), skip_invalid=True)
    with during("diff, 20 pages of 1"):
        cursor = {}
        for _ in range(20):
            cursor = {"cursor": space.diff("x", limit=1, **cursor)["next_cursor"]}
    with during("diff, 20 pages of 256"):
        cursor = {}
        for _ in range(20):
            cursor = {"cursor": more} if (more := space.diff("x", **cursor)["next_cursor"]) else {}
    with during("merge"):
        space.merge("x")
    with during("MEMORY.md export"):
        succeeds(space.send("memory_md"))
    with during("export and restore"):
        succeeds(space.but(space="copy").send("restore", content=succeeds(space.send("export")).content))


def merges(tenant, during, size):
    spaces, records = [tenant.new_space(), new_tenant(tenant.url).new_space()], size(100_000)
    for space in spaces:
        space.call("branch", {"id": "x"})
        for start in range(0, records, 10_000):
            batch = [{"id": f"r{n}", "text": "record"} for n in range(start, min(start + 10_000, records))]
            space.but(branch="x").put_records(records=batch)

    def write(space):
        while not all(merge.done() for merge in merging):
            space.send("remember", {"text": "meanwhile"})

    with during(f"two merges of {records} records, 12 writers"), ThreadPoolExecutor(14) as pool:
        merging = [pool.submit(space.merge, "x") for space in spaces]
        list(pool.map(write, spaces * 6))
    assert all(merge.result() for merge in merging)


def previews(tenant, during, size):
    tenant = new_tenant(tenant.url)  # an erasure covers all of a tenant's spaces
    tenant.new_space().load(observation(synthetic(n)) for n in range(500))
    mentions = [f"person{n} surname{n}" for n in range(size(1000))]
    with during(f"preview of {len(mentions)} mentions"):
        tenant.erase(mentions=mentions, dry_run=True)
    with during("access request"):
        succeeds(tenant.send("access_request", {"mentions": ["deploys"]}))


def disputes(tenant, during, size):
    space, values = tenant.new_space(**ONE), size(20_000)
    space.load((observation(claim(f"c{n}")) for n in range(values)), skip_invalid=True)
    with during(f"consolidation of {values} undated values"):
        succeeds(space.send("consolidate"))
    with during("explain and write among them"):
        space.explain("c1"), space.add(claim("another"))


def chains(tenant, during, size):
    space, length = tenant.new_space(), size(1500)
    links = (claim(f"d{n}", depends_on=[f"d{n - 1}"] if n else []) for n in range(length))
    space.load(map(observation, links), skip_invalid=True)
    with during(f"explain the last of a chain of {length}"):
        space.explain(f"d{length - 1}")


def bodies(tenant, during, size):
    space, random, numbers = tenant.new_space(), Random(0), count()
    vector = [round(random.random(), 5) for _ in range(330)]
    records = [{"id": f"r{n}", "text": words(random, 30), "embedding": vector} for n in range(size(10_000))]
    with during(f"put_records of {len(records)} with vectors"):
        space.put_records(records=records)
    with during("search_records for all of them"):
        succeeds(space.send("search_records", {"embedding": vector, "k": len(records), "include_embedding": True}))
    with during("put_records of 3 MB by MCP"):
        call = {"name": "memory_put_records", "arguments": {"space": space.space, "records": records[:1000]}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        succeeds(space.request("POST", "/memory/v1/mcp", json=message))
    entries = [{"fact": f"{n} {words(random, 20)}"} for n in range(size(50_000))]
    with during(f"MEMORY.md import of {len(entries)} entries"):
        succeeds(tenant.new_space().send("import_entries", {"entries": entries}))
    texts = (words(random, 12_000)[:65_000] for _ in range(size(256)))
    space.load(observation(claim(f"c{next(numbers)}", statement=text)) for text in texts)
    with during("recall and list of statements of 64 KiB"):
        space.recall(limit=256, token_budget=8192), succeeds(space.send("list", {"limit": 256}))
    with during("a 16 KiB question, a where of 1,000 terms"):
        space.recall(query=words(random, 3000)[:16_384]), space.recall(where={"n": {"$in": list(range(999))}})


PARTS = {part.__name__: part for part in (branches, merges, previews, disputes, chains, bodies)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="the part of the largest allowed sizes to use")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    with running() as (deployment, tenant):
        quiet = filled(deployment, new_tenant(deployment.url), 1000)
        quiet.request("POST", "/memory/v1/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "ping"})  # loads the SDK
        with ThreadPoolExecutor(8) as pool:  # opens the connections that a server in use has
            list(pool.map(lambda _: quiet.recall(subject="service7"), range(200)))
        neighbour = Neighbour(quiet)
        print(f"Wanted: no errors, a p99 within {MOST_TIMES} times the quiet one, no stall over {MOST_STALL_MS} ms")
        with neighbour.during("quiet"):
            time.sleep(5)
        for name in options.only:
            PARTS[name](tenant, neighbour.during, lambda most: max(int(most * options.scale), 30))
    sys.exit(neighbour.missed)


if __name__ == "__main__":
    main()
