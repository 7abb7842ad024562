import os

import pytest
from hypothesis import HealthCheck, settings

from tests.citus.left_out import reason_to_leave_out
from tests.support.api import ONE, new_tenant
from tests.support.citus import citus_servers
from tests.support.deployment import Deployment, real_servers
from tests.support.endpoint import ScriptedEndpoint

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

ON_CLUSTER = bool(os.environ.get("HITHERTO_TEST_CITUS"))


def pytest_collection_modifyitems(config, items):
    if ON_CLUSTER:
        config.hook.pytest_deselected(items=[test for test in items if reason_to_leave_out(test)])
        items[:] = [test for test in items if not reason_to_leave_out(test)]


@pytest.fixture(scope="session")
def servers():
    with citus_servers() if ON_CLUSTER else real_servers() as running:
        yield running


@pytest.fixture(scope="session")
def endpoint():
    with ScriptedEndpoint() as scripted:
        yield scripted


@pytest.fixture(scope="session")
def service(servers, endpoint):
    """An API and a worker that most tests share, each test as a tenant of its own."""
    settings = {"endpoints": endpoint.setting, "shard_spaces": 10_000, "webhook_networks": "127.0.0.1/32"}
    with Deployment(servers, **settings) as deployment:
        deployment.start_worker(maintenance_url=deployment.owner_url)
        deployment.start_api()
        yield deployment
        logs = "".join(path.read_text() for path in deployment.logs.iterdir())
        assert not [line for line in logs.splitlines() if "_crashed" in line]


@pytest.fixture
def tenant(service):
    return new_tenant(service.url)


@pytest.fixture
def space(tenant):
    return tenant.new_space(**ONE)


@pytest.fixture
def deployment(servers):
    """A database with no process on it yet, for tests that start and kill their own."""
    with Deployment(servers, lease_ms=1000) as fresh:
        yield fresh
