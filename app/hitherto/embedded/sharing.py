"""A stack that programs start on demand and share. It stops when the last of them has gone, however it went.

Each user holds a shared lock on one file. The stack stops when it can take that lock alone, and keeps it
until it has, so a newcomer either joins a live stack or waits to start the next.
"""

import fcntl
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from hitherto.embedded import folder
from hitherto.wire.errors import HithertoError, setup_error

_USERS = "users.lock"
_SERVER_ONLY = (
    "HITHERTO_DATABASE_URL",
    "HITHERTO_BROKER_URL",
    "HITHERTO_MAINTENANCE_URL",
    "HITHERTO_OPERATOR_KEY",
    "HITHERTO_PREVIOUS_OPERATOR_KEY",
)


def take_if_unused(data: Path) -> IO[str] | None:
    users = (data / _USERS).open("a")
    with suppress(BlockingIOError):
        fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return users
    users.close()
    return None


class Share:
    """One program's use of the stack on a folder. With no folder, a new one that goes with the stack."""

    def __init__(self, where: str | None) -> None:
        self.data = Path(where or tempfile.mkdtemp(prefix="hitherto-data-")).expanduser().resolve()
        try:
            (self.data / "logs").mkdir(mode=0o700, parents=True, exist_ok=True)
            self._users = (self.data / _USERS).open("a")
        except OSError as failure:
            raise setup_error(f"cannot use {self.data} for data: {failure.strerror}") from None
        fcntl.flock(self._users, fcntl.LOCK_SH)
        self._process: subprocess.Popen[bytes] | None = None
        self._throwaway, self._joining = where is None, threading.Lock()
        try:
            self._stack = self._await_stack()
        except HithertoError:
            self._users.close()
            raise

    @property
    def socket(self) -> str:
        return self._stack["api"]

    def rejoin(self) -> str:
        """The socket of the stack that is on the folder now. If the last one has stopped, another is started."""
        with self._joining:
            if not self._users.closed and (self.data / "logs").exists():
                self._stack = self._await_stack()
        return self.socket

    def _await_stack(self) -> dict[str, str]:
        log, started = self.data / "logs" / "api.log", False
        while "api" not in (stack := folder.running(self.data) or {}):
            if not stack and not started:
                started = True
                environment = {name: value for name, value in os.environ.items() if name not in _SERVER_ONLY}
                command = [sys.executable, "-P", "-m", "hitherto", "serve", f"--data-dir={self.data}", "--for-clients"]
                with log.open("ab") as output:
                    self._process = subprocess.Popen(
                        [*command, "throwaway" if self._throwaway else "kept"],
                        env=environment,
                        stdin=subprocess.DEVNULL,
                        stdout=output,
                        stderr=output,
                        start_new_session=True,
                    )
            elif not stack and self._process and self._process.poll() is not None:
                raise setup_error(
                    f"the embedded stack did not start: {log.read_text().rpartition('Error: ')[2][-800:]}"
                )
            time.sleep(0.02)
        return stack

    def leave(self) -> None:
        if self._users.closed:
            return
        self._users.close()
        deadline = time.monotonic() + 30
        while "for_clients" in self._stack and folder.running(self.data) == self._stack and time.monotonic() < deadline:
            if self._others_remain():
                return
            time.sleep(0.02)
        if self._process and "for_clients" in self._stack:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(10)

    def _others_remain(self) -> bool:
        """A shared lock can be had beside other users, but not beside a stack that is stopping."""
        with suppress(OSError):
            if alone := take_if_unused(self.data):
                alone.close()
                return False
            with (self.data / _USERS).open() as users:
                fcntl.flock(users, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return True
        return False
