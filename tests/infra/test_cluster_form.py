"""What can be held of a cluster on one server. tests/citus has the rest."""

from collections import defaultdict
from itertools import product, repeat

import pytest

import hitherto_sql
from hitherto.infra.nodes import distribute
from hitherto.infra.schema import visit
from hitherto.wire.errors import HithertoError
from hitherto_sql.cluster import for_cluster, migration_for_cluster
from tests.infra.test_queries import QUERIES


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (1)"),
        ("WITH a AS (SELECT ')') SELECT 1", "WITH a AS (SELECT ')') SELECT 1"),
        ("INSERT INTO t SELECT 1", "WITH written AS (INSERT INTO t SELECT 1 RETURNING 1) SELECT 1 WHERE false"),
        (
            "WITH a (n) AS (INSERT INTO t SELECT 'RETURNING') DELETE FROM u RETURNING n",
            "WITH a (n) AS (INSERT INTO t SELECT 'RETURNING' RETURNING 1) , written AS (DELETE FROM u RETURNING n) "
            "SELECT * FROM written",
        ),
    ],
)
def test_writes_become_steps(given, expected):
    assert for_cluster(given) == expected


def test_a_migration_is_cut_between_its_statements_and_sets_no_statistics():
    whole = [
        "-- It's a table; a new one.\nCREATE TABLE t (a text DEFAULT ';')",
        "DO $x$ BEGIN EXECUTE $$SELECT 1;$$; END $x$",
        "CREATE FUNCTION f() RETURNS integer BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2;\nEND",
    ]
    altering = "ALTER TABLE t ADD b text,\n ALTER b SET STATISTICS 0;ALTER TABLE t ALTER a SET STATISTICS 0; -- so\n"
    assert migration_for_cluster(";".join([*whole, altering])) == [*whole, "ALTER TABLE t ADD b text"]


async def test_a_query_has_the_same_parameters_and_columns_in_its_form_for_a_cluster(service):
    async with visit(service.settings["database_url"]) as session, session.connection.transaction():
        await session.connection.execute("SET LOCAL search_path = hitherto, pg_temp")
        await session.find_pgvector()
        for name, options in product(QUERIES, (0, 1)):
            query = hitherto_sql.query(name, defaultdict(repeat(options).__next__, shard=1, dimensions=1)).sql
            if ":shard" in hitherto_sql.expand(name):
                one, many = [
                    await session.connection.prepare(session.located(sql)) for sql in (query, for_cluster(query))
                ]
                assert "visible(" not in many.get_query() and one.get_parameters() == many.get_parameters(), name
                assert one.get_attributes() in ((), many.get_attributes()), name


async def test_distributing_needs_citus(service):
    with pytest.raises(HithertoError, match="this database has no Citus"):
        await distribute(service.owner_url)
