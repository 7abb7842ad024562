"""Backing up the embedded stack: a tar file with a dump of the database, and the hash key that it needs."""

import io
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from hitherto.embedded import folder
from hitherto.embedded.programs import ensure_programs
from hitherto.embedded.stack import Stack, settings_for
from hitherto.settings import Settings
from hitherto.wire.errors import setup_error

_DUMP, _KEY = "database.dump", "hash.key"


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
            key, member = settings.load_hash_key().encode(), tarfile.TarInfo(_KEY)
            member.size, member.mode = len(key), 0o600
            archive.addfile(member, io.BytesIO(key))
            archive.add(dump, _DUMP)


def restore(settings: Settings, path: Path, say: Callable[[str], None]) -> None:
    """Built beside its final place and moved there last, so that a failure leaves no half of a database."""
    data = settings.data_folder
    with folder.claim(data), tempfile.TemporaryDirectory(dir=data) as draft:
        if (data / "postgres").exists():
            raise setup_error(f"{data} holds a database already; restore into an empty folder with --data-dir")
        try:
            with tarfile.open(path) as archive:
                for name in (_KEY, _DUMP):
                    with Path(draft, name).open("wb") as target:
                        shutil.copyfileobj(archive.extractfile(name) or io.BytesIO(), target)
        except (tarfile.TarError, KeyError):
            raise setup_error(f"{path} is cut short, or was not written by `hitherto backup`") from None
        with Stack(Settings(data_dir=draft, cache_dir=settings.cache_dir), say) as stack:
            _run(
                stack.programs / "pg_restore", "-1", "-d", stack.settings.require("maintenance_url"), Path(draft, _DUMP)
            )
        Path(draft, _KEY).chmod(0o600)
        for name in (_KEY, "postgres"):
            Path(draft, name).replace(data / name)
