"""The one task, and the sweeper that makes up for messages and workers that were lost."""

import asyncio
import itertools
import threading
import time
from collections.abc import Sequence
from functools import cache

from celery import Celery, shared_task, signals

from hitherto.core.call import Service
from hitherto.core.jobs.runner import Runner, is_cancelled
from hitherto.features.embedding.indexing import request_indexes
from hitherto.features.erasure.moving import move_if_outgrown
from hitherto.features.erasure.scrub import add_shard_if_full
from hitherto.features.tenants import usage
from hitherto.infra import logs
from hitherto.infra.bell import MAINTENANCE, WORK, celery_app
from hitherto.infra.broker import ALIVE_SECONDS, Broker
from hitherto.infra.logs import log
from hitherto.server import collector
from hitherto.server.operations import FOLLOW_UPS, JOB_KINDS
from hitherto.settings import Settings
from hitherto.wire.errors import HithertoError

SWEEP_SECONDS = 1.0
_SWEEPS_A_SURVEY = 5
_SWEEPS_A_SIGN_OF_LIFE = 3
_TASK_SECONDS = 2.0  # then other queues get a turn, and a worker that is asked to stop can


def create_app(settings: Settings, queues: Sequence[str]) -> Celery:
    """A child that is spawned rather than forked inherits only the app's configuration, and imports its task anew."""
    app = celery_app(settings.require("broker_url"))
    app.conf.include = [__name__]

    def start_sweeper(**_: object) -> None:
        log.info("worker_ready", queues=queues, hnsw=settings.hnsw, shard_moves=settings.shard_moves)
        threading.Thread(target=lambda: asyncio.run(_sweep(settings, queues)), name="sweeper", daemon=True).start()

    signals.worker_ready.connect(start_sweeper, weak=False)
    return app


@signals.setup_logging.connect
def _keep_our_logs(**_: object) -> None:
    """Celery sets up logging of its own unless something listens to this."""
    logs.configure()


@cache
def _process() -> tuple[asyncio.AbstractEventLoop, Runner]:
    """One loop and one pool for each child process, made in that process."""
    collector.calm()
    loop = asyncio.new_event_loop()  # it runs between tasks too, for the jobs that wait for a model or a receiver
    threading.Thread(target=loop.run_forever, name="jobs", daemon=True).start()
    service = Service(Settings.load(), FOLLOW_UPS)
    asyncio.run_coroutine_threadsafe(usage.keep_saving(service), loop)
    return loop, Runner(service, JOB_KINDS)


@signals.worker_process_shutdown.connect
def _save_usage(**_: object) -> None:
    """Jobs change what a tenant stores."""
    if _process.cache_info().currsize:
        loop, runner = _process()
        asyncio.run_coroutine_threadsafe(usage.save_all(runner.service), loop).result()


@shared_task(name=WORK)
def work(queue: str) -> None:
    loop, runner = _process()
    asyncio.run_coroutine_threadsafe(_work(runner, queue), loop).result()


async def _work(runner: Runner, queue: str) -> None:
    """Only a task gives the sign of life, so a worker that can run none does not look well."""
    deadline = time.monotonic() + _TASK_SECONDS
    await runner.service.broker.report_alive(queue)
    pulse = asyncio.create_task(_stay_alive(runner.service.broker, queue))
    try:
        while await runner.run_one(queue):
            if time.monotonic() > deadline:
                return runner.service.bell.ring(queue)
    except HithertoError as failure:  # the lease lapses, and the sweeper finds the job again
        log.warning("work_interrupted", code=failure.code)
    finally:
        pulse.cancel()
        await asyncio.wait([pulse])
        await runner.service.database.drain()


async def _stay_alive(broker: Broker, queue: str) -> None:
    """Through a step that takes long, such as a scrub."""
    while not is_cancelled():
        await asyncio.sleep(ALIVE_SECONDS / 3)
        await broker.report_alive(queue)


async def _sweep(settings: Settings, queues: Sequence[str]) -> None:
    runner = Runner(Service(settings, FOLLOW_UPS), JOB_KINDS)
    for turn in itertools.count():
        try:
            due = await runner.sweep()
            for queue in queues:
                if queue in due or turn % _SWEEPS_A_SIGN_OF_LIFE == 0:
                    runner.service.bell.ring(queue)
            if MAINTENANCE in queues and turn % _SWEEPS_A_SURVEY == 0:
                await add_shard_if_full(settings)
                await move_if_outgrown(settings)
                await request_indexes(settings)
        except HithertoError as failure:
            log.warning("sweep_failed", reason=failure.message)
        except Exception:  # noqa: BLE001 (without its sweeper a worker would look well and miss jobs)
            log.warning("sweep_failed", exc_info=True)
        await asyncio.sleep(SWEEP_SECONDS)
