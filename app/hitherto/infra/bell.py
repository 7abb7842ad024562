"""Waking the workers. A message names a queue and nothing else, so losing Redis loses nothing."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from hitherto.infra.broker import read_url
from hitherto.infra.logs import log

if TYPE_CHECKING:
    from celery import Celery

WORK = "hitherto.work"
JOBS = "jobs"
MAINTENANCE = "maintenance"  # for jobs that need the owner's role


def celery_app(broker_url: str) -> "Celery":
    from celery import Celery  # slow to import, and a server should not wait for it to start

    app = Celery("hitherto", broker=read_url(broker_url), set_as_current=False)
    app.conf.update(
        task_default_queue=JOBS,
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 5},
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
    )
    return app


class Bell:
    """Rings from a thread of its own, so that no request waits for Redis or fails with it."""

    def __init__(self, broker_url: str) -> None:
        self._broker_url = broker_url
        self._wanted: set[str] = set()
        self._changed = threading.Condition()
        self._closed = False
        threading.Thread(target=self._publish, name="bell", daemon=True).start()

    def ring(self, queue: str) -> None:
        with self._changed:
            self._wanted.add(queue)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _publish(self) -> None:
        app = celery_app(self._broker_url)
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._wanted or self._closed)
                queues, self._wanted = self._wanted, set()
            if self._closed:
                break
            try:
                for queue in queues:
                    app.send_task(WORK, (queue,), queue=queue)
            except Exception as failure:  # noqa: BLE001 (the sweeper rings again)
                log.warning("broker_unreachable", cause=type(failure).__name__)
        with suppress(OSError):
            app.close()
