"""The one task, and the sweeper that makes up for messages and workers that were lost."""

import asyncio
import itertools
import threading
import time
from collections.abc import Sequence
from functools import cache

from celery import Celery, signals

from hitherto.core.call import Service
from hitherto.core.jobs.runner import Runner
from hitherto.features.embedding.indexing import request_indexes
from hitherto.features.erasure.moving import move_if_outgrown
from hitherto.features.erasure.scrub import add_shard_if_full
from hitherto.infra.bell import MAINTENANCE, WORK, celery_app
from hitherto.infra.logs import log
from hitherto.server.operations import FOLLOW_UPS, JOB_KINDS
from hitherto.settings import Settings
from hitherto.wire.errors import HithertoError

SWEEP_SECONDS = 1.0
_SWEEPS_A_SURVEY = 5
_TASK_SECONDS = 2.0  # then other queues get a turn, and a worker that is asked to stop can


def create_app(settings: Settings, queues: Sequence[str]) -> Celery:
    app = celery_app(settings.require("broker_url"))

    @cache
    def process() -> tuple[asyncio.AbstractEventLoop, Runner]:
        """One loop and one pool for each child process, made after the fork."""
        loop = asyncio.new_event_loop()  # it runs between tasks too, for the jobs that wait for a model
        threading.Thread(target=loop.run_forever, name="jobs", daemon=True).start()
        return loop, Runner(Service(settings, FOLLOW_UPS), JOB_KINDS)

    @app.task(name=WORK, shared=False)
    def work(queue: str) -> None:
        loop, runner = process()
        asyncio.run_coroutine_threadsafe(_work(runner, queue), loop).result()

    def start_sweeper(**_: object) -> None:
        log.info("worker_ready", queues=queues)
        threading.Thread(target=lambda: asyncio.run(_sweep(settings, queues)), name="sweeper", daemon=True).start()

    signals.worker_ready.connect(start_sweeper, weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps Celery from replacing ours
    return app


async def _work(runner: Runner, queue: str) -> None:
    deadline = time.monotonic() + _TASK_SECONDS
    try:
        while await runner.run_one(queue):
            if time.monotonic() > deadline:
                return runner.service.bell.ring(queue)
    except HithertoError as failure:  # the lease lapses, and the sweeper finds the job again
        log.warning("work_interrupted", code=failure.code)
    finally:
        await runner.service.database.drain()


async def _sweep(settings: Settings, queues: Sequence[str]) -> None:
    runner = Runner(Service(settings, FOLLOW_UPS), JOB_KINDS)
    for turn in itertools.count():
        try:
            for queue in set(await runner.sweep()) & set(queues):
                runner.service.bell.ring(queue)
            for queue in queues:
                await runner.service.broker.report_alive(queue)
            if MAINTENANCE in queues and turn % _SWEEPS_A_SURVEY == 0:
                await add_shard_if_full(settings)
                await move_if_outgrown(settings)
                await request_indexes(settings)
        except Exception:  # noqa: BLE001 (without its sweeper a worker would look well and miss jobs)
            log.warning("sweep_failed", exc_info=True)
        await asyncio.sleep(SWEEP_SECONDS)
