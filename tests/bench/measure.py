"""Shared by the benchmarks: a running service, synthetic claims, and timings taken side by side."""

import http.client
import statistics
import time
import uuid
from contextlib import contextmanager
from itertools import accumulate
from random import Random
from urllib.parse import urlsplit

import msgspec

from tests.support.api import ONE, claim, new_tenant, observation
from tests.support.deployment import Deployment, embedded_servers

_random = Random(0)
WORDS = [
    "".join(_random.choices("bcdfghklmnprstvz", k=3)) + _random.choice(["ana", "ick", "ot"]) for _ in range(20_000)
]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


@contextmanager
def running(**settings):
    """A hosted deployment: durable commits, row-level security, and a real key."""
    with embedded_servers() as servers, Deployment(servers, **settings) as deployment:
        deployment.start_worker(maintenance_url=deployment.owner_url)
        deployment.api = deployment.start_api()
        yield deployment, new_tenant(deployment.url)


def words(random, count):
    return " ".join(random.choices(WORDS, cum_weights=_ZIPF, k=count))


def synthetic(number, **fields):
    """Five versions of each subject, with eight words of a Zipf vocabulary."""
    subject = f"service{number // 5}"
    statement = f"{subject} deploys with tool{number}: {words(Random(number), 8)}"
    made = claim(f"c{number}", f"tool{number}", 10**12 + number % 5 * 10**9, subject=subject, statement=statement)
    return made | fields


def filled(deployment, tenant, count, **config):
    space = tenant.new_space(**ONE, **config)
    for start in range(0, count, 50_000):  # each part ends within the time that a test's caller waits
        space.load((observation(synthetic(n)) for n in range(start, min(start + 50_000, count))), skip_invalid=True)
    deployment.sql("VACUUM")
    return space


class Wire:
    """One kept-alive connection, which encodes and decodes as the Python client does."""

    def __init__(self, api):
        self.api, self.connection = api, http.client.HTTPConnection(urlsplit(api.url).netloc)

    def post(self, path, body):
        headers = {"Authorization": f"Bearer {self.api.key}", "Idempotency-Key": uuid.uuid4().hex}
        headers |= {"X-Antfly-Memory-Branch": self.api.branch, "Prefer": "wait=60"}
        url = f"/memory/v1/spaces/{self.api.space}{path}"
        self.connection.request("POST", url, msgspec.json.encode(body), headers)
        response = self.connection.getresponse()
        answer = msgspec.json.decode(response.read())
        assert response.status == 200, answer
        return answer


def medians(*works, rounds=300, warm=20):
    """The median milliseconds of each `work(round)`. They take turns, so the machine's noise meets all alike."""
    timings = [[] for _ in works]
    for turn in range(warm + rounds):
        for work, taken in zip(works, timings, strict=True):
            started = time.perf_counter()
            work(turn)
            taken.append((time.perf_counter() - started) * 1000)
    return [statistics.median(taken[warm:]) for taken in timings]


def report(what, base, other, most=None, unit="ms"):
    verdict = "" if most is None else f"  (target at most {most}: {'met' if other / base <= most else 'MISSED'})"
    print(f"{what}: {base:.2f} {unit} -> {other:.2f} {unit}, {other / base:.2f} times{verdict}", flush=True)
