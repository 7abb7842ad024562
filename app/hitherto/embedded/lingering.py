"""Keeps a stack up between the hooks of a coding agent, which come and go. Run as a module, with the data folder.

It holds a share of the stack, and gives that up once no hook has touched its lock file for long.
"""

import fcntl
import os
import sys
import time
from pathlib import Path

from hitherto.embedded import folder
from hitherto.embedded.sharing import Share
from hitherto.settings import Settings
from hitherto.wire.errors import HithertoError

_LOCK = "hooks.lock"


def prolong(data: Path) -> bool:
    """Returns whether a process is keeping the stack up."""
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (data / _LOCK).open("a") as lock:
        os.utime(lock.fileno())
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def linger(data: Path, idle_seconds: float) -> None:
    with (data / _LOCK).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        share = Share(str(data))
        os.utime(lock.fileno())  # a first start may have taken minutes
        while folder.running(data) and time.time() - os.fstat(lock.fileno()).st_mtime < idle_seconds:
            time.sleep(min(idle_seconds / 4, 1))
    share.leave()


if __name__ == "__main__":
    try:
        linger(Path(sys.argv[1]), Settings.load().idle_ms / 1000)
    except HithertoError as failure:
        sys.exit(failure.message)
