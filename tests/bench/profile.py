"""Where the time of a request goes, less HTTP."""

import statistics
import time
from collections import Counter
from unittest.mock import patch

import asyncpg
import uvloop

from hitherto.features.recall import meaning
from hitherto.wire.actions import ACTIONS
from tests.support.tracing import tracing


def print_profile(deployment, space, action, bodies):
    profiles = uvloop.run(_profile(deployment, space, action, bodies))[len(bodies) // 10 :]
    medians = {part: statistics.median(one[part] for one in profiles) * 1000 for part in profiles[-1]}
    print("    without HTTP, in ms:", ", ".join(f"{part} {ms:.2f}" for part, ms in medians.items()), flush=True)


async def _profile(deployment, space, action, bodies):
    profiles, execute, embed = [], asyncpg.Connection.execute, meaning.embed

    async def timed(part, work):
        started, profile = time.perf_counter(), profiles[-1]
        result = await work
        profile[part] += time.perf_counter() - started
        return result

    def executing(connection, command):
        work = execute(connection, command)
        awaited = command.startswith("BEGIN") or ACTIONS[action].keyed  # nobody waits for the COMMIT of a read
        return timed(command.split()[0], work) if awaited else work

    async with tracing(deployment, space) as trace:
        with (
            patch.object(asyncpg.Connection, "execute", executing),
            patch.object(meaning, "embed", lambda *given, **how: timed("the model", embed(*given, **how))),
        ):
            for body in bodies:
                profiles.append(profile := Counter())
                started = time.perf_counter()
                for statement in await trace(action, body):
                    profile[statement.name] += statement.seconds
                taken = time.perf_counter() - started
                profile.update({"Python": taken - profile.total(), "in all": taken})
    return profiles
