"""Performing actions in this process, to see each statement that they run."""

import json
import time
from contextlib import asynccontextmanager
from typing import Any, NamedTuple
from unittest.mock import patch

import hitherto_sql
from hitherto.core.call import Call, Service
from hitherto.features.tenants.auth import authenticate
from hitherto.infra.database import Session
from hitherto.server.operations import FOLLOW_UPS, perform
from hitherto.settings import Settings
from hitherto.wire.actions import ACTIONS
from hitherto.wire.codec import decode, encode
from tests.support.api import unique
from tests.support.plans import scans


class Statement(NamedTuple):
    name: str
    values: dict[str, Any]
    rows: list[Any]
    seconds: float


class Tracer:
    def __init__(self, service, space):
        self.service, self.space, self.statements = service, space, []
        self.answer = None  # of the last request

    def watch(self, run):
        async def watched(session, name, /, *runs, **values):
            started = time.perf_counter()
            rows = await run(session, name, *runs, **values)
            taken = time.perf_counter() - started
            self.statements.append(Statement(name, session.bound | values, rows or [], taken))
            return rows

        return watched

    async def __call__(self, action, body):
        """The named statements of one request, from the lookup of its key on."""
        self.statements, space = [], self.space
        caller = await authenticate(self.service, space.key)
        call = Call(service=self.service, caller=caller, action=action, space=space.space, key=unique())
        request = decode(json.dumps(body).encode(), ACTIONS[action].request)
        self.answer = json.loads(encode(await perform(ACTIONS[action], call, request)))
        return self.statements

    async def scans(self, statement):
        """How a statement reads its tables when it is run again."""
        query = hitherto_sql.query(statement.name, statement.values)
        async with self.service.database.transaction(statement.values["tenant_id"]) as session:
            arguments = [statement.values[key] for key in query.parameters]
            sql = session.text_of(query)
            [plan] = await session.connection.fetchval(f"EXPLAIN (ANALYZE, FORMAT JSON) {sql}", *arguments)
        return list(scans(plan["Plan"]))


@asynccontextmanager
async def tracing(deployment, space):
    tracer = Tracer(Service(Settings(**deployment.settings), FOLLOW_UPS), space)
    await authenticate(tracer.service, space.key)  # connects
    try:
        with patch.multiple(Session, fetch=tracer.watch(Session.fetch), stream=tracer.watch(Session.stream)):
            yield tracer
    finally:
        await tracer.service.close()
