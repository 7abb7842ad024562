"""Replacing a file so that a reader, or a crash, finds the old one or the new one whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def replacing(target: Path, *, private: bool = False) -> Iterator[IO[bytes]]:
    """A `private` file can be read by its owner alone, from its first byte on and whatever it replaces."""
    target = target.resolve()  # a link stays a link
    if target.exists() and not target.is_file():  # such as /dev/stdout
        with target.open("wb") as device:
            yield device
        return
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}")
    try:
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600 if private else 0o666)) as file:
            if target.exists() and not private:
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
