"""Tables that were distributed by hand, on real Citus. `make test-citus` runs these."""

import pytest

from tests.support.api import claim, new_tenant
from tests.support.deployment import Deployment, eventually
from tests.support.doctor import findings

WAIT = {"Prefer": "wait=0"}
BY_HAND = {
    "item": "create_distributed_table('item', 'tenant_id')",
    "selector": "create_reference_table('selector')",
    "turn": "citus_add_local_table_to_metadata('turn')",
}


@pytest.fixture
def deployment(servers):
    """Migrated, and not distributed."""
    with Deployment(servers, migrated=False, lease_ms=1000) as fresh:
        servers.migrate(fresh.database)
        yield fresh


def distribute_by_hand(deployment, table, call):
    """Citus refuses a subquery in a policy."""
    for (name,) in deployment.sql(
        "SELECT $1::text::regclass::text UNION SELECT relid::text FROM pg_partition_tree($1)", table
    ):
        deployment.sql(f"ALTER POLICY own_tenant ON {name} USING (tenant_id = current_tenant())")
    deployment.sql(f"SELECT {call}")


@pytest.mark.parametrize("table", BY_HAND)
def test_a_table_that_was_distributed_by_hand_is_refused(deployment, table):
    distribute_by_hand(deployment, table, BY_HAND[table])
    refusal = f"Citus has distributed the table {table}"
    assert f"FAIL {refusal}" in findings(**deployment.settings)
    for command in (["serve", "--port", "0"], ["worker"], ["scheduler"], ["migrate"]) if table == "item" else ():
        done = deployment.run(*command, maintenance_url=deployment.owner_url)
        assert done.returncode == 1 and refusal in done.stderr


def test_a_running_erasure_reports_no_level_that_it_cannot_prove(deployment):
    deployment.start_api(), deployment.start_worker(maintenance_url=deployment.owner_url)
    space = new_tenant(deployment.url).new_space()
    space.add(claim("a", subject="Ann"), claim("b", subject="Bob"))
    unscrubbed = space.erase(subjects=["Ann"], scrub=False)["id"]
    distribute_by_hand(deployment, "staged_name", "create_distributed_table('staged_name', 'tenant_id')")
    begun = space.send("erase", {"subjects": ["Bob"]}, headers=WAIT).json()["id"]
    deployment.sql("UPDATE job SET run_at = 0 WHERE kind = 'scrub'")
    for id, level in ((begun, None), (unscrubbed, "erased")):
        eventually(lambda id=id: "Citus has distributed" in (space.erasure(id)["note"] or ""))
        assert space.erasure(id)["level"] == level

    deployment.sql("SELECT undistribute_table('staged_name')")
    for worker in deployment.servers.workers:
        deployment.servers.coordinator.sql(
            deployment.database, "SELECT citus_remove_node('127.0.0.1', $1)", worker.port
        )
    ended = eventually(lambda: (erasure := space.erasure(begun))["phase"] == "succeeded" and erasure)
    assert ended["level"] == "scrubbed" and "distributed tables here before" in ended["note"]


def test_a_table_that_was_distributed_with_no_workers_may_have_left_statistics(servers, monkeypatch):
    monkeypatch.setattr(servers, "workers", [])
    with Deployment(servers, migrated=False) as alone:
        servers.migrate(alone.database)
        assert "ok erasures can reach wal_cleared" in findings(**alone.settings, maintenance_url=alone.owner_url)
        servers.coordinator.sql(alone.database, "UPDATE pg_dist_node SET shouldhaveshards = true")
        distribute_by_hand(alone, "pin", "create_distributed_table('pin', 'tenant_id')")
        alone.sql("SELECT undistribute_table('pin')")
        assert "statistics may hold the rows" in findings(**alone.settings, maintenance_url=alone.owner_url)
