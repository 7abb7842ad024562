"""`hitherto serve` with no settings, as a newcomer runs it."""

import subprocess
from contextlib import contextmanager

import psutil

from tests.support.deployment import HITHERTO, clean_environment, eventually, free_port, is_up


@contextmanager
def serving(folder, **settings):
    port, log = free_port(), folder.with_suffix(".log")
    with log.open("w") as output:
        command = [*HITHERTO, "serve", "--port", str(port), "--data-dir", str(folder)]
        process = subprocess.Popen(command, env=clean_environment(**settings), stderr=output)
    process.url, process.log, process.port = f"http://127.0.0.1:{port}", log, port
    try:
        eventually(lambda: process.poll() is not None or is_up(process.url), 120)
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        process.terminate()
        process.wait(60)


def family(process):
    return psutil.Process(process.pid).children(recursive=True)


def have_ended(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(ended, processes))
