"""Prometheus metrics. No label holds anything that a tenant chose."""

import os
from collections.abc import Iterable, Iterator

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

MEDIA_TYPE = "text/plain; version=0.0.4"
SHARED_COUNTS = "PROMETHEUS_MULTIPROC_DIR"  # names a folder; the library reads it when it is imported
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

REQUESTS = Histogram("hitherto_request_seconds", "Time to answer", ["method", "route", "status"], buckets=_BUCKETS)
STEPS = Histogram("hitherto_job_step_seconds", "Time for one step of a job", ["kind"], buckets=_BUCKETS)
FAILURES = Counter("hitherto_job_failures", "Steps that raised an error", ["kind", "code"])

STATISTICS = {
    "jobs_due": "Jobs that are running or could be",
    "job_wait_seconds": "How long the longest-waiting due job has waited for a worker",
    "jobs_retrying": "Jobs whose last step failed",
    "jobs_failed": "Jobs that gave up, other than for being refused",
    "unembedded_items": "Items that wait for a vector",
    "embedding_lag_seconds": "How long the slowest space has had items waiting for a vector",
    "erasures_overdue": "Erasures that have not reached their last level within a day",
    "database_up": "Whether PostgreSQL answers",
    "broker_up": "Whether Redis answers",
}


class _Statistics(Collector):
    def __init__(self, rows: Iterable[tuple[str, str | None, float]]) -> None:
        self.rows = rows

    def collect(self) -> Iterator[GaugeMetricFamily]:
        families = {name: GaugeMetricFamily(f"hitherto_{name}", text) for name, text in STATISTICS.items()}
        for name, kind, value in self.rows:
            families[name].add_sample(f"hitherto_{name}", {"kind": kind} if kind else {}, value)
        yield from families.values()


def own_metrics() -> bytes:
    """Of this process, and of those that were started with it."""
    if SHARED_COUNTS not in os.environ:
        return generate_latest(REGISTRY)
    multiprocess.MultiProcessCollector(together := CollectorRegistry())  # type: ignore[no-untyped-call]
    return generate_latest(together)


def exposition(statistics: Iterable[tuple[str, str | None, float]]) -> bytes:
    """With the deployment's statistics, which every API reports alike."""
    return own_metrics() + generate_latest(_Statistics(statistics))
