"""A small process that keeps the stack's programs running for exactly as long as its standard input is open.

Each input line describes a program to start. However the owner ends, `kill -9` included, the pipe closes
and the programs are stopped in reverse order. If the keeper itself is killed, Linux signals them.
"""

import ctypes
import json
import os
import select
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_STOP_SECONDS = 10


def die_with(parent: int, signal_number: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal_number)
        if os.getppid() != parent:
            os._exit(1)


@dataclass
class Program:
    name: str
    command: list[str]
    folder: str
    log: str
    stop_signal: int
    user: int | None = None
    environment: dict[str, str] | None = None

    def start(self) -> "subprocess.Popen[bytes]":
        keeper = os.getpid()
        with Path(self.log).open("ab") as log:
            return subprocess.Popen(
                self.command,
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                user=self.user,
                group=self.user,
                extra_groups=None if self.user is None else [],
                start_new_session=True,
                preexec_fn=lambda: die_with(keeper, self.stop_signal),  # safe, as the keeper has one thread
            )


def _keep(running: list[tuple[Program, "subprocess.Popen[bytes]"]]) -> None:
    unread = b""
    while True:
        if select.select([0], [], [], 0.5)[0]:
            if not (chunk := os.read(0, 65536)):
                return
            *lines, unread = (unread + chunk).split(b"\n")
            running += [(program, program.start()) for program in (Program(**json.loads(line)) for line in lines)]
        for index, (program, process) in enumerate(running):
            if process.poll() is not None:
                with suppress(OSError):  # the owner listens only while the stack starts
                    os.write(1, f"{program.name}\n".encode())
                _kill_group(process)
                running[index] = program, program.start()


def _stop(program: Program, process: "subprocess.Popen[bytes]") -> None:
    process.send_signal(program.stop_signal)
    with suppress(subprocess.TimeoutExpired):
        process.wait(_STOP_SECONDS)
    _kill_group(process)


def _kill_group(process: "subprocess.Popen[bytes]") -> None:
    """Needed even when the program has ended: a child that it had only just forked does not follow it."""
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group that holds only zombies
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def main(run_folder: str) -> None:
    os.set_blocking(1, False)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    running: list[tuple[Program, subprocess.Popen[bytes]]] = []
    try:
        _keep(running)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        for program, process in reversed(running):
            _stop(program, process)
        shutil.rmtree(run_folder, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
