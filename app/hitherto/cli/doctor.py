"""`hitherto doctor`: checks a deployment, and says what to mend."""

from collections.abc import AsyncIterator, Awaitable

import asyncpg
import httpx

from hitherto.agents.coding.checks import Finding, examine_agents
from hitherto.cli.model_checks import examine_models
from hitherto.embedded import folder
from hitherto.embedded.stack import settings_for
from hitherto.features.embedding import indexing
from hitherto.features.erasure.scrub import log_obstacle
from hitherto.infra import cluster, nodes, schema
from hitherto.infra.bell import JOBS, MAINTENANCE
from hitherto.infra.broker import Broker, read_url
from hitherto.infra.database import Session
from hitherto.settings import Settings
from hitherto.wire.errors import HithertoError

_SLOW_SECONDS = 60
_PATIENCE = 10  # seconds
_TESTED = (17, 18)
_NO_WORKER = "no worker is running tasks; start `hitherto worker`, or see in its log why it runs none"


def _judge(good: object, if_good: str, otherwise: str, severity: str = "FAIL") -> Finding:
    return ("ok", if_good) if good else (severity, otherwise)


async def _passes(check: Awaitable[None], if_good: str) -> Finding:
    try:
        await check
    except HithertoError as failure:
        return "FAIL", failure.message
    return "ok", if_good


async def examine(settings: Settings, server: str | None = None) -> AsyncIterator[Finding]:
    """`server` is where clients go. It is asked if there is no database to look at."""
    for finding in (of_agents := list(examine_agents())):
        yield finding
    if not settings.database_url:
        if server:
            async for finding in _server(server):
                yield finding
        if "sockets" not in (stack := folder.running(settings.data_folder) or {}):
            if not of_agents and not server:
                advice = "start `hitherto serve`, or set HITHERTO_DATABASE_URL or HITHERTO_URL"
                yield "FAIL", f"nothing runs on {settings.data_folder}; {advice}"
            return
        yield "ok", f"looking at the embedded stack in {settings.data_folder}, as HITHERTO_DATABASE_URL is not set"
        settings = settings_for(settings, stack["sockets"])
    else:
        yield "ok", "looking at the deployment that HITHERTO_DATABASE_URL names"
        yield _judge(
            settings.hash_key, "the hash key is set", "set HITHERTO_HASH_KEY, to hash.key in the data folder", "warn"
        )
        yield _judge(
            settings.operator_key, "the operator's key is set", "set HITHERTO_OPERATOR_KEY to create tenants", "warn"
        )
    if settings.previous_operator_key:
        advice = "unset HITHERTO_PREVIOUS_OPERATOR_KEY once nothing uses it"
        yield "warn", f"the operator's previous key is still accepted; {advice}"
    for part in (_database, _broker, _maintenance, examine_models):
        try:
            async for finding in part(settings):
                yield finding
        except HithertoError as failure:
            yield "FAIL", failure.message
        except asyncpg.PostgresConnectionError as failure:
            yield "FAIL", f"a server of the database does not answer: {failure.args[0].splitlines()[0]}"


async def _server(url: str) -> AsyncIterator[Finding]:
    yield "ok", f"looking at {url}, as HITHERTO_URL names it; for its roles and schema, run doctor where it runs"
    try:
        async with httpx.AsyncClient(timeout=_PATIENCE) as client:
            response = await client.get(f"{url.rstrip('/')}/readyz")
        state = response.raise_for_status().json()
        broker, workers = state["broker"], state["workers"]
    except httpx.HTTPStatusError:
        yield "FAIL", f"it is not ready (status {response.status_code}); check the address, or run doctor where it runs"
    except (httpx.HTTPError, httpx.InvalidURL) as failure:
        yield "FAIL", f"it does not answer ({str(failure) or 'timed out'}); start it, or check HITHERTO_URL"
    except (ValueError, KeyError, TypeError):
        yield "FAIL", "what answers there is not Hitherto; check HITHERTO_URL"
    else:
        yield "ok", "it reaches its database, whose schema is up to date"
        yield _judge(broker, "it reaches Redis", "it does not reach Redis; check its HITHERTO_BROKER_URL")
        if broker:
            yield _judge(workers, "a worker is running", _NO_WORKER)


async def _database(settings: Settings) -> AsyncIterator[Finding]:
    async with schema.visit(settings.require("database_url")) as session:
        [facts] = await session.fetch("server_facts")
        found = f"PostgreSQL {facts['version']} with pgvector {facts['pgvector']}"
        yield _judge(facts["version"] in _TESTED, found, f"{found}: only PostgreSQL 17 and 18 are tested", "warn")
        yield _judge(facts["fsync"], "commits are durable", "fsync is off, so a crash loses writes; turn it on")
        await cluster.check_placement(session)
        cluster.check_settings(session, settings)
        yield await _passes(schema.check_role(session), "the service's role cannot bypass row-level security")
        await schema.check_migrations(session)
        yield "ok", "the schema is up to date"
        exposed = ", ".join(facts["unprotected"])
        yield _judge(
            not exposed, "every tenant table has a forced policy", f"force row-level security again on {exposed}"
        )
        async for finding in _rights(session):
            yield finding
        yield await _passes(schema.check_hash_key(session, settings.load_hash_key()), "the hash key fits the data")
        for name, kind, value in await session.fetch("service_statistics"):
            if name == "job_wait_seconds" and value > _SLOW_SECONDS:
                yield "warn", f"a job of the kind {kind} has waited {value:.0f} s; add workers"
            elif name in ("jobs_failed", "jobs_retrying") and value:
                yield "warn", f"{value:.0f} jobs of the kind {kind} are failing; the workers' logs say why"
            elif name == "erasures_overdue" and value:
                yield "FAIL", f"{value:.0f} erasures are over a day old and unfinished; their notes say why"


async def _rights(service: Session) -> AsyncIterator[Finding]:
    others = ", ".join(await service.column("other_grantees"))
    mend = "run `hitherto migrate`, which"
    yield _judge(
        not others, "only its two roles have rights", f"{others} has rights in its schema; {mend} revokes them"
    )
    loose = ", ".join(await service.column("unconfined_definers"))
    yield _judge(not loose, "definer functions have a safe search path", f"{loose} has an unsafe path; {mend} sets it")
    role = await service.value("current_role_name")
    yield await _passes(schema.check_pgvector(service, role), "the service's role can use pgvector")
    if tables := await service.column("foreign_tables_granted"):
        advice = f"if an earlier `migrate` gave them, REVOKE ALL ON each FROM {role}"
        yield "warn", f"the service's role has rights on tables that are not Hitherto's ({', '.join(tables)}); {advice}"


async def _broker(settings: Settings) -> AsyncIterator[Finding]:
    broker = Broker(url := read_url(settings.require("broker_url")), _PATIENCE)
    if "ssl_cert_reqs=none" in url or "ssl_check_hostname=false" in url.lower():
        advice = "remove ssl_cert_reqs and ssl_check_hostname from HITHERTO_BROKER_URL"
        yield "warn", f"Redis's certificate is not fully checked; {advice}, and if need be add ssl_ca_certs=FILE"
    try:
        answers, advice = await broker.answers(), "check HITHERTO_BROKER_URL"
        if "CERTIFICATE_VERIFY_FAILED" in broker.last_failure:
            advice = "use the host that its certificate names, and give the issuer's with ?ssl_ca_certs=FILE"
        yield _judge(answers, "Redis answers", f"Redis does not answer ({broker.last_failure}); {advice}")
        if answers:
            yield _judge(await broker.is_served(JOBS), "a worker is running", _NO_WORKER)
            missing = "no scheduler is running, so no erasure is scrubbed; start `hitherto scheduler`"
            yield _judge(await broker.is_served(MAINTENANCE), "a scheduler is running", missing)
    finally:
        await broker.close()


async def _maintenance(settings: Settings) -> AsyncIterator[Finding]:
    if not settings.maintenance_url:
        yield "warn", "HITHERTO_MAINTENANCE_URL is not set here, so the owner's rights were not checked"
        return
    async with schema.owner_transaction(settings.maintenance_url) as owner:
        await schema.check_migrations(owner)
        if await owner.is_pooled():
            yield "warn", "HITHERTO_MAINTENANCE_URL leads to a pooler; use its session mode, or a direct connection"
        yield _judge(
            await owner.value("owns_tables"), "the maintenance role owns the tables", "use the role that ran migrate"
        )
        async with nodes.visit_nodes(owner, settings.maintenance_url) as reached:
            for node in reached:
                faults = await nodes.faults_of(node)
                yield _judge(not faults, f"{node.name} has the settings that a cluster needs", "; ".join(faults))
            obstacle = await log_obstacle(owner, reached, settings)
        yield _judge(not obstacle, "erasures can reach wal_cleared", f"erasures stop at scrubbed: {obstacle}", "warn")
        if reached:  # a cluster builds no vector indexes
            return
        [(large, indexed)] = await owner.fetch("count_indexes", least=settings.hnsw_items)
        if large:
            found = f"{indexed} of {large} spaces with {settings.hnsw_items} items or more have an HNSW index"
            why = "the scheduler builds the rest"
            if not await indexing.is_on(owner, settings):
                why = "the rest are scanned: set HITHERTO_HNSW=on, or auto with pgvector 0.8.4 or later"
            yield _judge(indexed == large, found, f"{found}; {why}", "warn")
