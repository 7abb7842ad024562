"""Antfly in process, with its default durable commits."""

import tempfile
import time
import uuid
from contextlib import contextmanager

import antfly_embedded
from peer_common import serve


def patiently(work, *arguments):
    deadline = time.monotonic() + 120
    while True:
        try:
            return work(*arguments)
        except antfly_embedded.AntflyError as failure:
            busy = isinstance(failure, antfly_embedded.BusyError) or "Busy" in str(failure)
            if not busy or time.monotonic() > deadline:
                raise
            time.sleep(0.002)


@contextmanager
def prepare(config, batch):
    with tempfile.TemporaryDirectory() as folder, antfly_embedded.create(f"{folder}/bench.aflite") as database:

        def call(action, body):
            request = {"action": action, "body": body}
            if action != "recall":
                request["idempotency_key"] = uuid.uuid4().hex
            return patiently(database.memory, "bench", request)

        def rest(_):
            """It works on for up to a minute after a load, even when it says it is idle, and is slower meanwhile."""
            patiently(database.run_until_idle)
            deadline, quiet = time.monotonic() + 600, 0
            while quiet < 3 and time.monotonic() < deadline:
                before = time.process_time()
                time.sleep(1)
                quiet = quiet + 1 if time.process_time() - before < 0.05 else 0

        # Without deterministic reconciliation it would supersede nothing, and so do less than Hitherto.
        config |= {"features": {"reconciliation": "deterministic"}}
        call("create", config | {"max_output_items": batch, "max_input_bytes": 4 * 2**20})
        yield {
            "observe": lambda body: call("observe", body)["revision"],
            "recall": lambda body: len(call("recall", body)["items"]),
            "rest": rest,
        }


if __name__ == "__main__":
    serve(prepare)
