"""Backing up the embedded stack: a tar file with a dump of the database, and the hash key that it needs.

Beside it lies a copy of the erasure ledger, which the stack keeps current, so that a restore brings nobody back.
"""

import io
import os
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from hitherto.embedded import folder
from hitherto.embedded.programs import ensure_programs
from hitherto.embedded.stack import Stack, ledger_of, settings_for
from hitherto.files.atomic import replacing
from hitherto.files.ledger import keep_copy
from hitherto.settings import Settings
from hitherto.wire.errors import setup_error

_DUMP, _KEY, _ORIGIN = "database.dump", "hash.key", "origin"


def ledger_beside(backup: Path) -> Path:
    return backup.with_name(f"{backup.name}.ledger")


def _run(program: Path, *arguments: str | Path) -> None:
    done = subprocess.run([program, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise setup_error(f"{program.name} failed: {done.stderr.strip()[-400:]}")


def back_up(settings: Settings, file: IO[bytes], say: Callable[[str], None]) -> None:
    """A consistent snapshot, whether or not the stack is running."""
    data = settings.data_folder
    if not (data / "postgres").exists():
        raise setup_error(f"there is no database in {data}; name the data folder with --data-dir")
    with ExitStack() as cleanup:
        stack = folder.running(data) or {}
        reached = (
            settings_for(settings, stack["sockets"])
            if "sockets" in stack
            else cleanup.enter_context(Stack(settings, say)).settings
        )
        dump = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir=data)), _DUMP)
        _run(
            ensure_programs(settings.cache_folder, say) / "pg_dump",
            "-Fc",
            "-x",
            "-f",
            dump,
            reached.require("maintenance_url"),
        )
        with tarfile.open(fileobj=file, mode="w|") as archive:
            for name, content in ((_KEY, settings.load_hash_key().encode()), (_ORIGIN, bytes(ledger_of(settings)))):
                member = tarfile.TarInfo(name)
                member.size, member.mode = len(content), 0o600
                archive.addfile(member, io.BytesIO(content))
            archive.add(dump, _DUMP)


def restore(settings: Settings, path: Path, say: Callable[[str], None]) -> bool:
    """Built beside its final place and moved there last, so that a failure leaves no half of a database.

    Returns whether a ledger was found, which the first start then replays.
    """
    data = settings.data_folder
    with folder.claim(data), tempfile.TemporaryDirectory(dir=data) as draft:
        if (data / "postgres").exists():
            raise setup_error(f"{data} holds a database already; restore into an empty folder with --data-dir")
        try:
            with tarfile.open(path) as archive:
                for name in (_KEY, _DUMP):
                    with Path(draft, name).open("wb") as target:
                        shutil.copyfileobj(archive.extractfile(name) or io.BytesIO(), target)
                noted = archive.extractfile(_ORIGIN) if _ORIGIN in archive.getnames() else None
                origin = Path(os.fsdecode(noted.read())) if noted else None
        except (tarfile.TarError, KeyError):
            raise setup_error(f"{path} is cut short, or was not written by `hitherto backup`") from None
        with Stack(Settings(data_dir=draft, cache_dir=settings.cache_dir), say) as stack:
            _run(
                stack.programs / "pg_restore", "-1", "-d", stack.settings.require("maintenance_url"), Path(draft, _DUMP)
            )
        Path(draft, _KEY).chmod(0o600)
        found = _take_ledger(ledger_of(settings), ledger_beside(path), origin)
        for name in (_KEY, "postgres"):
            Path(draft, name).replace(data / name)
    return found


def _take_ledger(own: Path, beside: Path, origin: Path | None) -> bool:
    """Of two copies of one ledger, the longer is the later."""
    found = [path for path in (beside, origin) if path and path.is_file()]
    if not found:
        return False
    # While the original is there, the backup is the original's, and an erasure in this copy must not touch it.
    succeeds = origin not in found or origin == own
    with max(found, key=lambda path: path.stat().st_size).open("rb") as latest, replacing(own, private=True) as target:
        shutil.copyfileobj(latest, target)
    if succeeds:
        with suppress(OSError):  # the backup may be on a medium that cannot be written
            keep_copy(own, beside)
    return True
