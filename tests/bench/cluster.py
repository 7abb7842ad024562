"""What a cluster costs beside one server: `HITHERTO_TEST_CITUS=... python -m tests.bench.cluster [CLAIMS]`."""

import sys
import time
from contextlib import suppress
from pathlib import Path
from random import Random
from statistics import median

from hitherto.embedded.stack import OWNER_ROLE
from tests.bench.measure import Wire, filled, report, synthetic, words
from tests.support.api import new_tenant, observation
from tests.support.citus import citus_servers
from tests.support.deployment import Deployment, embedded_servers, sql

_TURNS, _BATCH = 5, 20


def processor_ms(folder):
    """Of each process of the server in this folder. Unlike the clock's time, it holds while others use the cores."""
    server, taken = (folder / "postmaster.pid").read_text().split()[0], {}
    for pid in Path(f"/proc/{server}/task/{server}/children").read_text().split():
        with suppress(OSError):
            taken[pid] = int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e6
    return taken


class Side:
    """`nodes` has the folder and the address of each server, the coordinator first."""

    def __init__(self, deployment, nodes, claims):
        self.folders = [folder for folder, _ in nodes]

        def stored():
            size = "SELECT pg_database_size(current_database())"
            return sum(sql(url(OWNER_ROLE, deployment.database), size)[0][0] for _, url in nodes)

        worker, _ = deployment.start_worker(), deployment.start_api()
        empty = stored()
        self.wire = Wire(filled(deployment, new_tenant(deployment.url), claims))
        self.bytes_a_claim = (stored() - empty) / claims
        deployment.kill(worker)  # so that only requests are measured

    def run(self, path, bodies):
        """The time of each request, and each server's processor time for all."""
        before, timings = [processor_ms(folder) for folder in self.folders], []
        for body in bodies:
            started = time.perf_counter()
            self.wire.post(path, body)
            timings.append((time.perf_counter() - started) * 1000)
        after = zip(before, map(processor_ms, self.folders), strict=True)
        return timings, [sum(ms - first.get(pid, 0) for pid, ms in last.items()) for first, last in after]


def compare(sides, what, path, body):
    timings, processor = [[] for _ in sides], [[] for _ in sides]
    for turn in range(_TURNS + 1):  # the first only warms up
        for side, taken, spent in zip(sides, timings, processor, strict=True):
            times, servers = side.run(path, [body(turn * _BATCH + number) for number in range(_BATCH)])
            if turn:
                taken += times
                spent.append(servers)
    report(f"{what}, median", *map(median, timings))
    one, cluster = ([sum(server) / _TURNS / _BATCH for server in zip(*spent, strict=True)] for spent in processor)
    report(f"{what}, the database's processor time", sum(one), sum(cluster))
    print(f"{what}, of that on the coordinator: {cluster[0]:.2f} ms", flush=True)


def main(claims=5000):
    with embedded_servers() as one, citus_servers() as cluster, Deployment(one) as alone, Deployment(cluster) as spread:
        sides = [
            Side(alone, [(one.stack.data / "postgres", one.url)], claims),
            Side(spread, [(node.folder, node.url) for node in cluster.nodes], claims),
        ]
        report("A claim with its evidence", *(side.bytes_a_claim / 1000 for side in sides), unit="KB")
        compare(
            sides, "Recall by subject", "/recall", lambda turn: {"subject": f"service{turn * 7919 % (claims // 5)}"}
        )
        compare(sides, "Recall by words", "/recall", lambda turn: {"query": words(Random(turn), 3)})
        compare(sides, "Write", "/observations", lambda turn: observation(synthetic(claims + turn)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
