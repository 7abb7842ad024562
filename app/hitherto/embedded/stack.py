"""PostgreSQL, Valkey and a worker on private unix sockets, as children of this process."""

import json
import os
import pwd
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Self
from urllib.parse import quote

from msgspec.structs import replace

from hitherto.embedded import folder, keeper
from hitherto.embedded.keeper import Program
from hitherto.embedded.programs import ensure_programs
from hitherto.settings import PREFIX, Settings
from hitherto.wire.errors import setup_error

OWNER_ROLE = "hitherto_owner"
SERVICE_ROLE = "hitherto"

# Old log segments are deleted rather than reused, and errors print no values, so that erasure can be whole.
POSTGRES_SETTINGS = {
    "wal_recycle": "off",
    "wal_compression": "lz4",
    "log_error_verbosity": "terse",
    "log_min_error_statement": "panic",
    "shared_buffers": "512MB",
    "max_wal_size": "2GB",
    "work_mem": "32MB",
    "maintenance_work_mem": "512MB",
    "autovacuum_naptime": "10s",
}
_INITDB_OPTIONS = "-E UTF8 --locale=C --locale-provider=builtin --builtin-locale=C.UTF-8 --auth=trust"
_START_SECONDS = 300  # recovery after a crash can take a while


def _url(sockets: Path | str, role: str, database: str = "postgres") -> str:
    return f"postgresql://{role}@/{database}?host={quote(str(sockets))}"


def ledger_of(settings: Settings) -> Path:
    return Path(settings.ledger_file or settings.data_folder / "ledger.jsonl").resolve()


def settings_for(settings: Settings, sockets: Path | str) -> Settings:
    """The settings that reach the stack whose sockets are in this folder."""
    return replace(
        settings,
        data_dir=str(settings.data_folder),
        ledger_file=str(ledger_of(settings)),
        database_url=_url(sockets, SERVICE_ROLE),
        maintenance_url=_url(sockets, OWNER_ROLE),
        broker_url=f"redis+socket://{sockets}/valkey.sock",
    )


class Stack:
    """While it is entered the servers run, and `settings` says how to reach them."""

    def __init__(
        self, settings: Settings, say: Callable[[str], None] = lambda _: None, programs: Path | None = None
    ) -> None:
        self.settings = settings
        self._given_programs = programs
        self.data = settings.data_folder
        self._say = say
        self._user = _server_user()
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            self._lock = cleanup.enter_context(folder.claim(self.data))
            self.programs = self._given_programs or ensure_programs(self.settings.cache_folder, self._say)
            self._check_programs()
            if not (self.data / "postgres").exists():
                self._create_cluster()
            # Sockets go in a folder of their own, as their paths may have only about 100 bytes.
            self.sockets = Path(tempfile.mkdtemp(prefix="hitherto-", dir="/tmp"))
            self._keeper = subprocess.Popen(
                [sys.executable, "-P", keeper.__file__, str(self.sockets)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[self._lock.fileno()],
                start_new_session=True,
            )
            cleanup.callback(self._keeper.communicate)  # closes its input and waits
            self._start_servers()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def url(self, role: str, database: str = "postgres") -> str:
        return _url(self.sockets, role, database)

    def announce(self, **addresses: str) -> None:
        folder.announce(self._lock, sockets=str(self.sockets), **addresses)

    def start_worker(self) -> None:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
        command = [sys.executable, "-P", "-m", "hitherto_workers", "--queues", "jobs,maintenance"]
        # Killing it is safe, as every job resumes from its last step.
        self._start("worker", command, self.data, signal.SIGKILL, None, inherited | self.settings.to_environment())

    def _start(
        self, name: str, command: list[str], cwd: Path, stop: int, user: int | None, environment: dict[str, str]
    ) -> None:
        program = Program(name, command, str(cwd), str(self.data / "logs" / f"{name}.log"), stop, user, environment)
        assert self._keeper.stdin
        self._keeper.stdin.write(json.dumps(asdict(program)).encode() + b"\n")
        self._keeper.stdin.flush()

    def _start_servers(self) -> None:
        cluster, broker = self.data / "postgres", self.sockets / "valkey.sock"
        self._give(self.sockets, self._user)
        self._give(cluster, self._user)
        options = POSTGRES_SETTINGS | {"listen_addresses": "", "unix_socket_directories": str(self.sockets)}
        postgres = [str(self.programs / "postgres"), "-D", self._reach(cluster)]
        postgres += [f"--{name}={value}" for name, value in options.items()]
        self._start("postgres", postgres, cluster, signal.SIGINT, self._user, {"LC_ALL": "C"})
        valkey = [str(self.programs / "valkey-server"), "--port", "0", "--save", "", "--unixsocket", str(broker)]
        self._start("valkey", valkey, self.sockets, signal.SIGTERM, self._user, {"LC_ALL": "C"})
        self._wait_until(lambda: broker.exists() and self._postgres_is_ready(cluster))
        self.settings = settings_for(self.settings, self.sockets)
        self.announce()

    def _postgres_is_ready(self, cluster: Path) -> bool:
        with suppress(OSError):
            lines = (cluster / "postmaster.pid").read_text().split("\n")
            return len(lines) > 7 and lines[4] == str(self.sockets) and lines[7].strip() == "ready"
        return False

    def _wait_until(self, ready: Callable[[], bool]) -> None:
        assert self._keeper.stdout
        deadline, exits = time.monotonic() + _START_SECONDS, list[str]()
        while not ready():
            if select.select([self._keeper.stdout], [], [], 0.01)[0]:
                exits += os.read(self._keeper.stdout.fileno(), 4096).decode().split() or ["postgres"]
            # A few failures are normal while the processes of a killed stack are still ending.
            if len(exits) >= 6 or time.monotonic() > deadline:
                log = self.data / "logs" / f"{exits[-1] if exits else 'postgres'}.log"
                tail = log.read_text(errors="replace").splitlines()[-4:] if log.exists() else []
                raise setup_error("\n".join([f"{log.stem} did not start. The end of {log}:", *tail]))

    def _check_programs(self) -> None:
        if self._user is None:
            return
        if closed := next((path for path in self.programs.parents if not path.stat().st_mode & 0o001), None):
            raise setup_error(
                f"PostgreSQL cannot run as root, and other users cannot enter {closed}, where its programs are. "
                f"Run `chmod o+x {closed}`, or set HITHERTO_CACHE_DIR to a folder outside it."
            )

    def _create_cluster(self) -> None:
        self._say(f"Creating a database in {self.data}")
        draft = self.data / "postgres.new"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        user = None if self._user is None else pwd.getpwnam("nobody").pw_uid  # initdb insists on a name
        self._give(draft, user)
        command = [str(self.programs / "initdb"), "-D", self._reach(draft), "-U", OWNER_ROLE, *_INITDB_OPTIONS.split()]
        done = subprocess.run(command, cwd=draft, env={"LC_ALL": "C"}, user=user, capture_output=True, text=True)
        if done.returncode:
            raise setup_error(f"could not create a database in {self.data}: {done.stderr.strip()}")
        draft.rename(self.data / "postgres")

    def _reach(self, cwd: Path) -> str:
        """A path to its working folder that the servers' user can follow, even inside root's home."""
        return "/proc/self/cwd" if self._user is not None and sys.platform == "linux" else str(cwd)

    @staticmethod
    def _give(tree: Path, user: int | None) -> None:
        if user is not None and tree.stat().st_uid != user:
            for path in [*tree.rglob("*"), tree]:  # the root last, so that an interrupted change is done again
                os.chown(path, user, user, follow_symlinks=False)


def _server_user() -> int | None:
    """PostgreSQL refuses root. Its stand-in is an id that no account has, so nobody else can get at the data."""
    if os.geteuid() != 0:
        return None
    taken = {entry.pw_uid for entry in pwd.getpwall()}
    return next(uid for uid in range(60_900, 61_100) if uid not in taken)
