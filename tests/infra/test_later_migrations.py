"""Migrations that a later release might bring, applied while this one runs."""

import asyncio
import re
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count, product, repeat
from unittest.mock import patch

import pytest
from click.testing import CliRunner

import hitherto_sql
from hitherto.cli import running
from hitherto.infra import schema
from hitherto.settings import Settings
from hitherto.wire.errors import HithertoError
from hitherto_sql import Migration
from tests.infra.test_queries import QUERIES
from tests.support.api import ONE, claim, new_tenant, observation
from tests.support.deployment import eventually, is_up

TABLES = """SELECT relname FROM pg_class WHERE relnamespace = 'hitherto'::regnamespace AND relrowsecurity
            AND NOT relispartition"""
NEW_THINGS = """
    CREATE TABLE label (
        tenant_id integer NOT NULL, shard integer NOT NULL, item_id bigint NOT NULL, label text NOT NULL,
        PRIMARY KEY (item_id, tenant_id, shard)
    ) PARTITION BY LIST (shard);
    CALL protect('label');
    CALL create_partitions();
    CREATE TABLE quota (tenant_id integer PRIMARY KEY REFERENCES tenant, spaces bigint NOT NULL);
    CALL protect('quota');
    INSERT INTO quota SELECT tenant_id, count(*) FROM space GROUP BY tenant_id RETURNING 1;
    CREATE INDEX item_by_later ON item (later, tenant_id, shard) WHERE later > forever();
    ALTER TABLE pin ADD until bigint DEFAULT forever();
    ALTER TABLE pin ADD CONSTRAINT pin_ends CHECK (until <= forever());
    CREATE FUNCTION doubled(n bigint) RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN 2 * n; END';
    CREATE FUNCTION count_quotas() RETURNS bigint LANGUAGE sql SECURITY DEFINER RETURN (SELECT count(*) FROM quota);
"""
BREAKING = Migration("9002_breaking", "-- additive: no\nALTER TABLE pin RENAME reason TO why;")


def a_column_for_every_table(deployment):
    addition = "ALTER TABLE {} ADD later integer NOT NULL DEFAULT 0, ALTER later SET STATISTICS 0;"
    return [addition.format(name) for (name,) in deployment.sql(TABLES)]


def adding(deployment):
    return Migration("9001_adding", "".join(a_column_for_every_table(deployment)) + NEW_THINGS)


def migrate(deployment, *later, options=()):
    """What the command prints, in a release that has these migrations too."""
    settings = deployment.settings | {"maintenance_url": deployment.owner_url}
    with patch.object(hitherto_sql, "migrations", return_value=[*hitherto_sql.migrations(), *later]):
        environment = {f"HITHERTO_{name.upper()}": str(value) for name, value in settings.items()}
        return CliRunner().invoke(running.migrate, options, env=environment, catch_exceptions=False).output


@contextmanager
def traffic(space):
    """Yields what waits for a few more requests to succeed. One may be told to try again, and fail in no other way."""
    stop, acknowledged = threading.Event(), []

    def send():
        for number in count():
            written = space.send("observe", observation(claim(f"c{number}", f"v{number}", number)))
            read = space.send("recall", {"query": "deploys"})
            assert all(one.is_success or one.status_code == 503 for one in (written, read)), (written.text, read.text)
            acknowledged.extend([f"c{number}"] if written.is_success and read.is_success else [])
            if stop.wait(0.01):
                return

    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(send)

        def go_on():
            enough = len(acknowledged) + 3
            eventually(lambda: len(acknowledged) >= enough or (sending.done() and sending.result()))

        try:
            yield go_on
        finally:
            stop.set()
        sending.result()
    assert set(acknowledged) <= set(space.memories())


def test_processes_serve_through_a_migration_that_adds_and_refuse_after_one_that_does_not(deployment, monkeypatch):
    deployment.start_worker(1), deployment.start_api()
    space, added = new_tenant(deployment.url).new_space(**ONE), adding(deployment)
    assert "Would apply 9001_adding.\nThat only adds" in migrate(deployment, added, options=["--dry-run"])
    with traffic(space) as go_on:
        with deployment.transaction() as run, monkeypatch.context() as hurried:
            run("SELECT FROM item")
            hurried.setattr(schema, "LOCK_WAITS_MS", (20, 20))
            with pytest.raises(HithertoError, match="a long transaction is using its tables"):
                migrate(deployment, added)
            go_on()
        assert "Applied 9001_adding.\nThat only adds" in migrate(deployment, added)
        go_on()
    assert is_up(deployment.url) and asyncio.run(schema.check_database(Settings(**deployment.settings)))
    assert migrate(deployment) == "The database is up to date.\n"

    # What newer processes may store meanwhile.
    deployment.sql("""UPDATE tenant SET limits = limits || '{"max_labels": 1}'""")
    deployment.sql("""INSERT INTO job (tenant_id, kind, queue, run_at, cursor, caller)
                      SELECT tenant_id, 'later', 'jobs', 0, '{}', '{}' FROM tenant RETURNING 1""")
    assert space.load([observation(claim("imported", subject="Ann"))])["phase"] == "succeeded"
    assert [tuple(job) for job in deployment.sql("SELECT phase, lease FROM job WHERE kind = 'later'")] == [
        ("pending", None)
    ]

    assert "Older processes cannot serve after 9002_breaking" in migrate(deployment, added, BREAKING)
    refusal = "the database has migration 9002_breaking, which this version cannot serve; upgrade Hitherto"
    assert not is_up(deployment.url) and refusal in space.send("recall").text
    eventually(lambda: refusal in (deployment.logs / "worker.log").read_text())
    with pytest.raises(HithertoError, match=refusal):
        asyncio.run(schema.check_database(Settings(**deployment.settings)))
    assert "_crashed" not in "".join(path.read_text() for path in deployment.logs.iterdir())


async def test_a_new_column_changes_the_result_of_no_query(deployment):
    """PostgreSQL would refuse the statement that a running process has prepared."""
    additions = await asyncio.to_thread(a_column_for_every_table, deployment)
    async with schema.connect(deployment.owner_url) as owner:

        async def results():
            found = {}
            for name, options in product(QUERIES, (0, 1)):
                query = hitherto_sql.query(name, defaultdict(repeat(options).__next__, shard=1, dimensions=1))
                if "*" in query.sql.replace("count(*)", "") and name not in ON_CITUS_ONLY:
                    found[name, options] = (await owner.connection.prepare(owner.text_of(query))).get_attributes()
            return found

        before = await results()
        await owner.connection.execute("".join(additions))
        after = await results()
    changed = sorted({name for name, options in before if before[name, options] != after[name, options]})
    assert len(before) > 100 and not changed, f"{changed} must name the columns that they return"


ON_CITUS_ONLY = ("routine_definitions", "routines_to_send", "distributing_statements")
TAKING_AWAY = re.compile(r"\b(DROP (?!NOT NULL)|RENAME |ALTER (COLUMN )?\w+ (TYPE|SET NOT NULL))")


def test_a_migration_that_takes_something_away_says_so():
    after_the_release = hitherto_sql.migrations()[7:]
    assert TAKING_AWAY.search(BREAKING.sql) and not BREAKING.additive
    assert not [one.name for one in after_the_release if one.additive and TAKING_AWAY.search(one.sql)]
