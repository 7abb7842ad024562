"""The erasure ledger as a file that only grows, and the copies of it that lie beside backups.

It is a run of parts, each a header, entries and their count, exactly as an exported ledger is one such part.
"""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from hitherto.files.atomic import replacing

HEADER = b'{"format":"hitherto-ledger","version":1}'
END = b'{"entries":%d}'
PART_ENTRIES = 5000

_TAIL_BYTES = 4 * 2**20  # more than two parts
_LAST_WHOLE = re.compile(rb'.*^([^\n]*)\n\{"entries":\d+\}\n', re.DOTALL | re.MULTILINE)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], bytes | None]]:
    """The file, locked and with any part that a crash cut short taken off, and its last entry."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a+b", opener=_private) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        size, whole = file.seek(0, os.SEEK_END), None
        for length in (1024, _TAIL_BYTES):
            start = file.seek(max(size - length, 0))
            if whole := _LAST_WHOLE.match(file.read()):
                break
        if whole or not start:
            file.truncate(start + whole.end() if whole else 0)
        yield file, whole[1] if whole and whole[1] != HEADER else None


def last_entry(path: Path) -> bytes | None:
    with _opened(path) as (_, entry):
        return entry


def append(path: Path, entries: Sequence[bytes]) -> list[Path]:
    """Returns the copies that could not be reached. They catch up at a later call."""
    with _opened(path) as (file, _):
        if entries:
            file.write(b"\n".join([HEADER, *entries, END % len(entries), b""]))
            file.flush()
            os.fsync(file.fileno())
        return [copy for copy in _copies(path) if not _catch_up(file, copy)]


def keep_copy(path: Path, copy: Path) -> None:
    """Write a copy, which every later `append` keeps current for as long as it is there."""
    with _opened(path) as (file, _), replacing(copy, private=True) as target:
        file.seek(0)
        shutil.copyfileobj(file, target)
        # One whose folder is missing may be on a disk that will be back.
        kept = [other for other in _copies(path) if other.exists() or not other.parent.exists()]
        with replacing(_list_of_copies(path)) as listing:
            listing.write(b"\0".join(map(bytes, {*kept, copy.resolve()})))


def _list_of_copies(path: Path) -> Path:
    return path.with_name(f"{path.name}.copies")


def _copies(path: Path) -> list[Path]:
    listing = _list_of_copies(path)
    return [Path(os.fsdecode(name)) for name in listing.read_bytes().split(b"\0")] if listing.exists() else []


def _catch_up(file: IO[bytes], copy: Path) -> bool:
    try:
        with copy.open("r+b") as target:
            file.seek(target.seek(0, os.SEEK_END))
            shutil.copyfileobj(file, target)
            target.flush()
            os.fsync(target.fileno())
    except OSError:
        return False
    return True
