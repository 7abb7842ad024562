"""The data folder, which one stack at a time may use."""

import fcntl
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from hitherto.wire.errors import setup_error

_RELEASE_SECONDS = 30


def claim(folder: Path) -> IO[str]:
    """Lock the folder, until every process that holds the returned file has closed it."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "logs").mkdir(mode=0o700, exist_ok=True)
        lock = (folder / "stack.lock").open("a+")
    except OSError as failure:
        raise setup_error(
            f"cannot use {folder} for data ({failure.strerror}); choose another with --data-dir"
        ) from None
    deadline = time.monotonic() + _RELEASE_SECONDS
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            lock.truncate(0)
            announce(lock)
            return lock
        # If its owner is dead, the lock is held by a keeper that is still stopping the servers.
        if (owner := running(folder)) or time.monotonic() > deadline:
            lock.close()
            who = f"process {owner['pid']}" if owner else "a stack that is not stopping"
            raise setup_error(
                f"the data folder {folder} is in use by {who}; stop it, or choose another with --data-dir"
            )
        time.sleep(0.05)


def announce(lock: IO[str], **addresses: str) -> None:
    """Say in the lock file who runs the stack, and where its sockets are.

    The last whole line holds. Lines are only added, so a reader never finds a live stack's file empty.
    """
    lock.write(json.dumps({"pid": str(os.getpid()), **addresses}) + "\n")
    lock.flush()


def running(folder: Path) -> dict[str, str] | None:
    """What the stack that is running on the folder has announced, if one is."""
    try:
        with (folder / "stack.lock").open() as lock:
            *_, last_line, _unfinished = lock.read().split("\n")
            announced: dict[str, str] = json.loads(last_line)
            os.kill(int(announced["pid"]), 0)
            with suppress(OSError):  # a killed process that nobody has waited for yet is not running
                if Path(f"/proc/{announced['pid']}/stat").read_text().rpartition(") ")[2].startswith("Z"):
                    return None
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return announced
    except (OSError, ValueError):
        pass
    return None
