"""The tests that `make test-citus` leaves out, and why. Each is named by how its id begins, after `tests/`."""

NO_SERVERS = "it uses no database, or starts an embedded stack or the servers of the Compose file for itself"
LEFT_OUT = {
    "on a cluster a space stays in its shard, and gets no HNSW index": [
        "features/test_moving.py",
        "features/test_cost.py::test_a_large_space_gets_an_index",
    ],
    "it is about the plans and the prepared statements of one server": [
        "infra/test_queries.py",
        "infra/test_later_migrations.py::test_a_new_column",
    ],
    "it makes a database as a managed service hands it out, or as the release left it, which is on one server": [
        "infra/test_schema.py::test_a_managed_database",
        "infra/test_schema.py::test_a_database_of_the_release",
        "infra/test_schema.py::test_what_stands_in_the_way",
        "infra/test_cluster_form.py",
    ],
    "it restores the dump of one server": [
        "features/test_scrub.py::test_replaying_the_ledger",
        "features/test_backups.py::test_an_api_does_not_serve_a_restored_database",
    ],
}


def reason_to_leave_out(test):
    if "servers" not in test.fixturenames:
        return NO_SERVERS
    name = test.nodeid.removeprefix("tests/")
    return next((reason for reason, beginnings in LEFT_OUT.items() if name.startswith(tuple(beginnings))), None)
