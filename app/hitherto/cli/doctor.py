"""`hitherto doctor`: checks a deployment, and says what to mend."""

from collections.abc import AsyncIterator, Awaitable

from hitherto.agents.coding.checks import Finding, examine_agents
from hitherto.cli.model_checks import examine_models
from hitherto.embedded import folder
from hitherto.embedded.stack import settings_for
from hitherto.features.embedding import indexing
from hitherto.infra import schema
from hitherto.infra.bell import JOBS, MAINTENANCE
from hitherto.infra.broker import Broker
from hitherto.settings import Settings
from hitherto.wire.errors import HithertoError

_SLOW_SECONDS = 60


def _judge(good: object, if_good: str, otherwise: str, severity: str = "FAIL") -> Finding:
    return ("ok", if_good) if good else (severity, otherwise)


async def _passes(check: Awaitable[None], if_good: str) -> Finding:
    try:
        await check
    except HithertoError as failure:
        return "FAIL", failure.message
    return "ok", if_good


async def examine(settings: Settings) -> AsyncIterator[Finding]:
    for finding in (of_agents := list(examine_agents())):
        yield finding
    if not settings.database_url:
        if "sockets" not in (stack := folder.running(settings.data_folder) or {}):
            if not of_agents:
                advice = "start `hitherto serve`, or set HITHERTO_DATABASE_URL"
                yield "FAIL", f"nothing runs on {settings.data_folder}; {advice}"
            return
        settings = settings_for(settings, stack["sockets"])
    else:
        yield _judge(
            settings.hash_key, "the hash key is set", "set HITHERTO_HASH_KEY, to hash.key in the data folder", "warn"
        )
        yield _judge(
            settings.operator_key, "the operator's key is set", "set HITHERTO_OPERATOR_KEY to create tenants", "warn"
        )
    for part in (_database, _broker, _maintenance, examine_models):
        try:
            async for finding in part(settings):
                yield finding
        except HithertoError as failure:
            yield "FAIL", failure.message


async def _database(settings: Settings) -> AsyncIterator[Finding]:
    async with schema.connect(settings.require("database_url")) as session:
        [facts] = await session.fetch("server_facts")
        found = f"PostgreSQL {facts['version']} with pgvector {facts['pgvector']}"
        yield _judge(facts["version"] >= 18, found, f"{found}: only PostgreSQL 18 is tested", "warn")
        yield _judge(facts["fsync"], "commits are durable", "fsync is off, so a crash loses writes; turn it on")
        yield await _passes(schema.check_role(session), "the service's role cannot bypass row-level security")
        await schema.check_migrations(session)
        yield "ok", "the schema is up to date"
        exposed = ", ".join(facts["unprotected"])
        yield _judge(
            not exposed, "every tenant table has a forced policy", f"force row-level security again on {exposed}"
        )
        yield await _passes(schema.check_hash_key(session, settings.load_hash_key()), "the hash key fits the data")
        for name, kind, value in await session.fetch("service_statistics"):
            if name == "job_wait_seconds" and value > _SLOW_SECONDS:
                yield "warn", f"a job of the kind {kind} has waited {value:.0f} s; add workers"
            elif name in ("jobs_failed", "jobs_retrying") and value:
                yield "warn", f"{value:.0f} jobs of the kind {kind} are failing; the workers' logs say why"
            elif name == "erasures_overdue" and value:
                yield "FAIL", f"{value:.0f} erasures are over a day old and unfinished; their notes say why"


async def _broker(settings: Settings) -> AsyncIterator[Finding]:
    broker = Broker(settings.require("broker_url"))
    try:
        yield _judge(
            answers := await broker.answers(), "Redis answers", "Redis does not answer; check HITHERTO_BROKER_URL"
        )
        if answers:
            yield _judge(
                await broker.is_served(JOBS), "a worker is running", "no worker is running; start `hitherto worker`"
            )
            missing = "no scheduler is running, so no erasure is scrubbed; start `hitherto scheduler`"
            yield _judge(await broker.is_served(MAINTENANCE), "a scheduler is running", missing)
    finally:
        await broker.close()


async def _maintenance(settings: Settings) -> AsyncIterator[Finding]:
    if not settings.maintenance_url:
        yield "warn", "HITHERTO_MAINTENANCE_URL is not set here, so the owner's rights were not checked"
        return
    async with schema.connect(settings.maintenance_url) as owner:
        await schema.check_migrations(owner)
        yield _judge(
            await owner.value("owns_tables"), "the maintenance role owns the tables", "use the role that ran migrate"
        )
        obstacle = await owner.value("log_obstacle")
        yield _judge(not obstacle, "erasures can reach wal_cleared", f"erasures stop at scrubbed: {obstacle}", "warn")
        [(large, indexed)] = await owner.fetch("count_indexes", least=settings.hnsw_items)
        if large:
            found = f"{indexed} of {large} spaces with {settings.hnsw_items} items or more have an HNSW index"
            why = "the scheduler builds the rest"
            if not await indexing.is_on(owner, settings):
                why = "the rest are scanned: set HITHERTO_HNSW=on, or auto with pgvector 0.8.4 or later"
            yield _judge(indexed == large, found, f"{found}; {why}", "warn")
