"""PostgreSQL and Valkey, fetched from conda-forge once into the cache folder."""

import asyncio
import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from hitherto.wire.errors import setup_error

SPECS = ["postgresql 18.*", "pgvector", "valkey-server"]
_TIMEOUT_SECONDS = 1800


def ensure_programs(
    cache: Path, say: Callable[[str], None], name: str = "postgresql-18", specs: Sequence[str] = SPECS
) -> Path:
    """The folder of the programs."""
    prefix = cache / name
    marker = prefix / ".complete"  # written last, so an interrupted install is done again
    if marker.exists():
        return prefix / "bin"
    try:
        for folder in reversed([cache, *cache.parents]):
            if not folder.exists():
                folder.mkdir(exist_ok=True)
                folder.chmod(0o755)  # under root, another user runs the programs
        lock = (cache / "install.lock").open("w")
    except OSError as failure:
        raise setup_error(f"cannot write to {cache} ({failure.strerror}); set HITHERTO_CACHE_DIR") from None
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not marker.exists():
            say(f"First run: fetching PostgreSQL 18, pgvector and Valkey (about 55 MB) into {cache}")
            _install_in_child(prefix, specs)
            marker.touch()
    return prefix / "bin"


def _install_in_child(prefix: Path, specs: Sequence[str]) -> None:
    """The installer can crash as its interpreter exits, so it gets a process that skips that."""
    shutil.rmtree(prefix, ignore_errors=True)
    command = [sys.executable, "-P", "-m", __name__, str(prefix), str(os.getpid()), *specs]
    try:
        child = subprocess.run(command, stdout=subprocess.PIPE, text=True, umask=0o022, timeout=_TIMEOUT_SECONDS)
        cause = child.returncode and (child.stdout.strip() or f"the installer ended with status {child.returncode}")
    except subprocess.TimeoutExpired:
        cause = "it timed out"
    if cause:
        raise setup_error(
            f"the download from conda-forge failed: {cause}\nCheck the network and HTTPS_PROXY and run this "
            "again, or set HITHERTO_DATABASE_URL and HITHERTO_BROKER_URL to use servers of your own."
        )


async def _install(prefix: Path, specs: Sequence[str]) -> None:
    import rattler

    gateway = rattler.Gateway(cache_dir=prefix.parent / "index")
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=machine)
    print(f"Installing {len(records)} packages", file=sys.stderr)
    await rattler.install(records, prefix, cache_dir=prefix.parent / "packages", show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    from hitherto.embedded.keeper import die_with

    die_with(int(sys.argv[2]), 9)
    try:
        asyncio.run(_install(Path(sys.argv[1]), sys.argv[3:]))
    except (Exception, KeyboardInterrupt) as failure:  # noqa: BLE001 (the boundary of a process)
        print(" ".join(str(failure).split()), flush=True)
        os._exit(1)
    os._exit(0)
