"""A hook's failures go here, as its output belongs to the agent. `hitherto doctor` shows the last."""

import time
from contextlib import suppress
from typing import IO

from hitherto.agents.coding.places import log_file

_MOST_BYTES = 2**20


def open_log() -> IO[str]:
    path = log_file()
    full = path.exists() and path.stat().st_size > _MOST_BYTES
    return path.open("w" if full else "a", encoding="utf-8", errors="replace")


def log(message: str) -> None:
    with suppress(OSError), open_log() as file:
        print(time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), " ".join(message.split()), file=file)
