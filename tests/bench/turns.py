"""Timing by turns. A shared machine's speed drifts twofold within minutes, and must meet both sides alike."""

import json
import os
import signal
import statistics
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

NO_TELEMETRY = {
    "MEM0_TELEMETRY": "False",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
}
TURNS = 10


@contextmanager
def peer(python, name, **task):
    """Gives `ask(work, inputs)`, which answers like `timings`. Between its turns the peer is stopped."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as errors:
        environment = os.environ | NO_TELEMETRY | {"MEM0_DIR": folder, "TMPDIR": folder, "PYTHONPATH": ""}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors, "text": True}
        process = subprocess.Popen([python, Path(__file__).with_name(f"peer_{name}.py")], env=environment, **pipes)

        def ask(work, inputs):
            process.send_signal(signal.SIGCONT)
            print(json.dumps([work, inputs]), file=process.stdin, flush=True)
            answer = process.stdout.readline()
            process.send_signal(signal.SIGSTOP)
            if not answer:
                raise BrokenPipeError
            return json.loads(answer)

        try:
            print(json.dumps(task), file=process.stdin, flush=True)
            yield ask
        except BrokenPipeError:
            errors.seek(0)
            raise SystemExit(f"{name} failed: {errors.read().strip()[-600:]}") from None
        finally:
            process.kill()
            process.wait()


def by_turns(*sides):
    """Each side is `(measure, inputs)`, where `measure(some)` answers like `timings`.

    Returns, for each side, its median and all its results. The first input of a turn only warms the caches.
    """
    taken, results = [[] for _ in sides], [[] for _ in sides]
    for turn in range(TURNS):
        for (measure, inputs), own, returned in zip(sides, taken, results, strict=True):
            times, answers = measure(inputs[turn * len(inputs) // TURNS : (turn + 1) * len(inputs) // TURNS])
            own += times[1:]
            returned += answers
    return [(statistics.median(own), returned) for own, returned in zip(taken, results, strict=True)]
