"""A connection comes back to the pool clean or not at all, and the rate limit seldom waits for Redis."""

import asyncio

import asyncpg
import pytest

from hitherto.infra.broker import Broker
from hitherto.infra.database import Database
from hitherto.settings import Settings
from hitherto.wire.errors import HithertoError


@pytest.fixture
async def database(service):
    """With one connection, so that losing its place would stop the test."""
    database = Database(service.settings["database_url"], Settings(pool_size=1, pool_timeout_ms=20_000))
    yield database
    await database.close()


async def backend(database):
    """The process that serves the pool, which must be left in no transaction and with no tenant."""
    async with database.session() as session:
        assert not session.connection.is_in_transaction()
        assert await session.connection.fetchval("SELECT hitherto.current_tenant()") is None
        return await session.value("backend_pid")


@pytest.mark.parametrize("read_only", [True, False])
async def test_a_connection_outlives_a_failed_transaction(database, read_only):
    first = await backend(database)
    for statement, failure in [("SELECT 1 / 0", asyncpg.DivisionByZeroError), ("SELECT", KeyError)]:
        with pytest.raises(failure):
            async with database.transaction(1, read_only=read_only) as session:
                await session.connection.execute(statement)
                raise KeyError
        assert await backend(database) == first


async def test_cancelling_frees_the_place_and_stops_the_statement(database):
    started, first = asyncio.Event(), await backend(database)

    async def sleep():
        async with database.transaction(1) as session:
            await session.connection.execute("SELECT pg_advisory_xact_lock(9)")
            started.set()
            await session.connection.execute("SELECT pg_sleep(600)")

    running, waiting = asyncio.create_task(sleep()), asyncio.create_task(sleep())
    await started.wait()
    waiting.cancel(), running.cancel()
    await asyncio.wait([running, waiting])
    assert await backend(database) != first
    async with database.transaction(1) as session:
        await session.connection.execute("SET LOCAL lock_timeout = '20s'; SELECT pg_advisory_xact_lock(9)")


@pytest.mark.parametrize("read_only", [True, False])
async def test_a_cut_connection_is_an_outage_and_is_replaced(database, read_only):
    first = await backend(database)
    with pytest.raises(HithertoError, match="unavailable"):
        async with database.transaction(1, read_only=read_only) as session:
            await session.connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")
    assert await backend(database) != first


async def test_waiting_for_a_connection_ends_in_an_error(service):
    database = Database(service.settings["database_url"], Settings(pool_size=1, pool_timeout_ms=1500))
    async with database.session():
        with pytest.raises(HithertoError, match="busy"):
            await backend(database)
    assert await backend(database)
    await database.close()


async def test_processes_share_a_rate_that_each_takes_in_batches(deployment):
    brokers, redis = [Broker(deployment.settings["broker_url"]) for _ in range(2)], deployment.redis()

    def clock():
        seconds, microseconds = redis.time()
        return seconds + microseconds / 1e6

    def scripts_run():
        return redis.info("commandstats").get("cmdstat_eval", {"calls": 0})["calls"]

    started, before, served = clock(), scripts_run(), 0
    while not await brokers[served % 2].seconds_to_wait(1, 1000):
        served += 1
    assert 950 <= served <= 1040 * (1 + clock() - started) + 40 and scripts_run() - before < served / 4
    assert not any(await asyncio.gather(*(brokers[0].seconds_to_wait(2, 1000) for _ in range(100))))
    before = scripts_run()
    assert not await brokers[0].seconds_to_wait(3, 1000) and scripts_run() == before
    for broker in brokers:
        await broker.close()
