"""What an erasure and its scrub cost: `python -m tests.bench.erasure`."""

import statistics
import threading
import time

from tests.bench.measure import Wire, filled, report, running, synthetic
from tests.support.api import new_tenant, observation
from tests.support.deployment import eventually

BUFFERS = """SELECT sum(heap_blks_hit + heap_blks_read + coalesce(idx_blks_hit + idx_blks_read, 0))::bigint
             FROM pg_statio_user_tables WHERE relname <> 'job'"""


def settled_buffers(deployment):
    """Backends report their counts when they end."""
    deployment.sql("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = 'hitherto'")
    return deployment.sql(BUFFERS)[0][0]


def buffers_to_erase(deployment, space):
    space.load(observation(synthetic(10**7 + n, subject="Ann", predicate=f"p{n % 10}")) for n in range(100))
    deployment.sql("VACUUM")
    deployment.sql("ALTER SYSTEM SET autovacuum = off"), deployment.sql("SELECT pg_reload_conf()")
    before = settled_buffers(deployment)
    assert space.erase(subjects=["Ann"], scrub=False)["counts"]["claims"] == 100
    return settled_buffers(deployment) - before


def reads_during(work, *spaces):
    """The milliseconds of each subject recall made on each space while `work` runs."""
    timings, done = [[] for _ in spaces], threading.Event()

    def read(space, taken):
        wire = Wire(space)
        while not done.wait(0.01):
            started = time.perf_counter()
            wire.post("/recall", {"subject": "service1"})
            taken.append((time.perf_counter() - started) * 1000)

    threads = [threading.Thread(target=read, args=pair) for pair in zip(spaces, timings, strict=True)]
    for thread in threads:
        thread.start()
    try:
        work()
    finally:
        done.set()
    for thread in threads:
        thread.join()
    return timings


def seconds_among(tenant, spaces):
    """To erase one claim from a tenant with that many spaces."""
    for number in range(spaces):
        tenant.new_space().add(synthetic(number))
    started = time.perf_counter()
    assert tenant.erase(subjects=["tool7"], scrub=False)["counts"]["claims"] == 1
    return time.perf_counter() - started


def report_spaces():
    with running() as (deployment, tenant):
        few = seconds_among(new_tenant(deployment.url), 20)
        report("Erasing one claim, among 20 -> 2,000 spaces", few, seconds_among(tenant, 2000), unit="s")


def main():
    report_spaces()
    with running() as small:
        few = buffers_to_erase(small[0], filled(*small, 1000))
    with running() as (deployment, tenant):
        large = filled(deployment, tenant, 100_000)
        report("Erasing 100 claims, of 1,000 -> 100,000", few, buffers_to_erase(deployment, large), 1.5, "buffers")
        eventually(lambda: len(deployment.sql("TABLE shard")) == 2)
        elsewhere = filled(deployment, tenant, 1000)
        [idle] = reads_during(lambda: time.sleep(3), elsewhere)
        started = time.perf_counter()
        same, other = reads_during(lambda: large.erase(subjects=["service7"], spaces=[large.space]), large, elsewhere)
        print(f"Scrub of a shard of 100,000 claims: {time.perf_counter() - started:.1f} s to wal_cleared")
        blocked = [taken / 1000 for taken in same if taken > 100]
        print(f"Reads on that shard waited {sum(blocked):.1f} s in all, and {max(same) / 1000:.1f} s at the longest")
        report("Reads on another shard, idle -> during, median", statistics.median(idle), statistics.median(other))
        report("Reads on another shard, idle -> during, slowest", max(idle), max(other))


if __name__ == "__main__":
    main()
