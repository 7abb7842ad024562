"""A fault run: `make chaos ARGS="SECONDS TENANTS"`. It stays on loopback, and stops by itself."""

import itertools
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from random import Random

import psutil

import hitherto
from tests.support import naive
from tests.support.api import new_tenant, observation
from tests.support.deployment import Deployment, embedded_servers, eventually, free_port


class Tenant:
    """Writes through both APIs, and remembers all that was acknowledged."""

    def __init__(self, urls, seed):
        self.random, self.claims, self.writes = Random(seed), [], 1
        self.api = new_tenant(urls[0]).but(space="shared-name")
        self.api.create(space=self.api.space, config=naive.CONFIG)
        self.clients = [hitherto.connect(url, api_key=self.api.key, retry_seconds=120) for url in urls]

    def call(self, action, **options):
        return self.random.choice(self.clients).execute(self.api.space, action, **options)

    def write(self, action, **options):
        self.writes += 1
        return self.call(action, **options)

    def observe(self, branch=""):
        made = naive.random_claim(
            self.random, f"c{len(self.claims)}", self.claims, span=200, subjects="stuvw", undated=0.02
        )
        self.claims.append(made)
        self.write(
            "observe", body=observation(naive.on_the_wire(made) | {"metadata": {"of": self.api.tenant}}), branch=branch
        )

    def work(self, until):
        while time.monotonic() < until:
            choice = self.random.random()
            if choice < 0.15:
                self.write("branch", id=(name := f"b{self.writes}"))
                self.observe(name), self.observe(name)
                self.write("merge", id=name)
            elif choice < 0.25 and self.claims:
                target = self.random.choice(self.claims)
                target.correction = self.random.choice(["retracted", "active"])
                body = {
                    "lifecycle": target.correction,
                    "reason": "chaos",
                    "expected_revision": self.call("get", id=target.id)["revision"],
                }
                self.write("correct", id=target.id, body=body)
            elif choice < 0.5:
                items = self.call("recall", body={"query": "deploys", "include_history": True})["items"]
                assert all(item["memory"]["assertion"]["metadata"] == {"of": self.api.tenant} for item in items)
            else:
                self.observe()

    def verify(self):
        assert self.api.timeline() == naive.timeline(self.claims)
        # Each write makes one revision, so one applied twice or lost would show here.
        assert self.api.inspect()["state"]["revision"] == self.writes + 1


def run(seconds=120, tenants=12):
    with embedded_servers() as servers, Deployment(servers, lease_ms=1000) as deployment:
        ports = [free_port(), free_port()]
        workers = [deployment.start_worker(concurrency=1) for _ in range(2)]
        apis = [deployment.start_api(port) for port in ports]
        everyone = [Tenant([api.url for api in apis], seed) for seed in range(tenants)]

        def kill_api(index):
            deployment.kill(apis[index])
            # It refuses to start while the database is down, as it cannot check its role.
            eventually(lambda: deployment.run("migrate", maintenance_url=deployment.owner_url).returncode == 0)
            apis[index] = deployment.start_api(ports[index])

        def kill_worker(index):
            deployment.kill(workers[index])
            workers[index] = deployment.start_worker(concurrency=1)

        def kill_server(name):  # the stack's keeper starts it again
            keeper = next(
                child for child in psutil.Process().children() if str(servers.stack.sockets) in child.cmdline()
            )
            eventually(lambda: [child for child in keeper.children() if child.name() == name])[0].kill()

        faults = [
            (kill_worker, 0),
            (kill_server, "valkey-server"),
            (kill_worker, 1),
            (kill_api, 0),
            (kill_server, "postgres"),
            (kill_api, 1),
        ]
        until = time.monotonic() + seconds
        with ThreadPoolExecutor(tenants) as pool:
            working = [pool.submit(tenant.work, until) for tenant in everyone]
            for kills, (fault, target) in enumerate(itertools.cycle(faults)):
                if kills >= len(faults) and time.monotonic() > until and kills % len(faults) != 5:
                    break
                time.sleep(0.7)
                fault(target)
        logged = [line for log in deployment.logs.iterdir() for line in log.read_text().splitlines()]
        assert not (crashes := [line for line in logged if "_crashed" in line]), crashes[0]
        for future in working:
            future.result()
        eventually(lambda: not deployment.sql("SELECT FROM job WHERE phase <> 'succeeded'"))
        for tenant in everyone:
            tenant.verify()
        return sum(tenant.writes for tenant in everyone), kills


if __name__ == "__main__":
    print("{} acknowledged writes and {} kills: nothing lost, doubled or leaked.".format(*run(*map(int, sys.argv[1:]))))
