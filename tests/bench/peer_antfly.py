"""Antfly in process, with its default durable commits, loaded in its largest batches and timed only at rest."""

import tempfile
import time
import uuid

import antfly_embedded
from peer_common import answer, timed

BATCH = 256


def come_to_rest():
    """It works on in the background for minutes after a load, and is several times slower meanwhile."""
    deadline, quiet = time.monotonic() + 600, 0
    while quiet < 3 and time.monotonic() < deadline:
        before = time.process_time()
        time.sleep(1)
        quiet = quiet + 1 if time.process_time() - before < 0.1 else 0


def measure(config, load, observations, by_subject, by_words):
    with tempfile.TemporaryDirectory() as folder, antfly_embedded.create(f"{folder}/bench.aflite") as database:

        def call(action, body):
            request = {"action": action, "body": body}
            if action != "recall":
                request["idempotency_key"] = uuid.uuid4().hex
            deadline = time.monotonic() + 30
            while True:
                try:
                    return database.memory("bench", request)
                except antfly_embedded.AntflyError as failure:
                    busy = isinstance(failure, antfly_embedded.BusyError) or "Busy" in str(failure)
                    if not busy or time.monotonic() > deadline:
                        raise
                    time.sleep(0.002)

        def recall(bodies):
            ms, answers = timed(lambda body: call("recall", body), bodies)
            assert any(found["items"] for found in answers), "no recall found anything"
            return ms

        # Without deterministic reconciliation it would supersede nothing, and so do less than Hitherto.
        config |= {"features": {"reconciliation": "deterministic"}}
        call("create", config | {"max_output_items": BATCH, "max_input_bytes": 4 * 2**20})
        started = time.perf_counter()
        for start in range(0, len(load), BATCH):
            batch = load[start : start + BATCH]
            call("observe", {part: [item for one in batch for item in one[part]] for part in batch[0]})
        rate = len(load) / (time.perf_counter() - started)
        database.run_until_idle()
        come_to_rest()
        figures = {"load": rate, "by_subject": recall(by_subject), "by_words": recall(by_words)}
        return figures | {"observations": timed(lambda body: call("observe", body), observations)[0]}


if __name__ == "__main__":
    answer(measure)
