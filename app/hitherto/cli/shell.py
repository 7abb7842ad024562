"""What the commands share: reaching the server, and printing."""

import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import IO, Any, TypeVar

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from hitherto.agents.coding.places import destination
from hitherto.client import flows
from hitherto.client.transport import DEFAULT_URL, Transport
from hitherto.files.atomic import replacing
from hitherto.wire import actions
from hitherto.wire.actions import Action
from hitherto.wire.base import Json
from hitherto.wire.errors import Code, HithertoError, setup_error
from hitherto.wire.spaces import IN_PASSING
from hitherto.wire.times import format_time

T = TypeVar("T")

space_option = click.option("--space", "-s", required=True, envvar="HITHERTO_SPACE", help="The space's name.")
branch_option = click.option("--branch", "-b", default="", help="A branch other than main.")
output_option = click.option("--output", "-o", "path", default="-", metavar="FILE", help="Where to write.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the server's JSON.")
encoding_option = click.option("--encoding", help="The file's encoding, if it is guessed wrongly.")
all_users_option = click.option("--all-users", is_flag=True, default=None, help="Read the memory of every end user.")


def _user(_context: object, _option: object, user: str | None) -> str | None:
    if user == "":  # most likely a variable that is not set
        raise click.BadParameter("is empty")
    return user


def _time(_context: object, _option: object, text: str | None) -> str | int | None:
    """On a command line, more than four digits are epoch milliseconds."""
    return int(text) if text and len(text.lstrip("-")) > 4 and text.lstrip("-").isdecimal() else text


def time_option(name: str, help: str) -> Callable[[Any], Any]:
    return click.option(name, metavar="TIME", callback=_time, help=help)


user_option = click.option("--user", "user_id", metavar="ID", callback=_user, help="Act for this end user.")

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
PATIENCE = 30


def _socket_of(data: Path) -> str | None:
    """A stack that hooks or programs have started opens no port."""
    if not (data / "stack.lock").exists():
        return None
    from hitherto.embedded.folder import running

    return (running(data) or {}).get("api")


@cache
def _transport(operator: bool) -> Transport:
    key = os.environ.get("HITHERTO_OPERATOR_KEY" if operator else "HITHERTO_API_KEY")
    if operator and not key:
        raise setup_error("set HITHERTO_OPERATOR_KEY, to the same secret for the server and for this command")
    to = destination()
    if operator:  # its key goes to no server that was saved for another purpose
        to = to._replace(url=os.environ.get("HITHERTO_URL"))
    transport = Transport(to.url or DEFAULT_URL, key or to.api_key)
    try:  # a server that is not there is reported at once; one that goes away later is waited for
        transport.run(flows.ping())
    except HithertoError as failure:
        if not to.url and (socket := _socket_of(to.data)):
            return Transport("http://localhost", key, socket=socket)
        raise setup_error(f"{failure.message}\nStart one with `hitherto serve`, or set HITHERTO_URL.") from None
    return transport


def run(flow: flows.Flow[T]) -> T:
    return _transport(False).run(flow)


def call(
    action: Action[Any, Any],
    body: Json | None = None,
    *,
    space: str = "",
    branch: str = "",
    tenant: str = "",
    user: str | None = None,
    **options: Any,
) -> Any:
    given = {name: value for name, value in (body or {}).items() if value is not None}
    flow = flows.call(action, flows.Target(space, branch, tenant, user), given, patience=PATIENCE, **options)
    return _transport(action.grants == "operator").run(flow)


def pages(action: Action[Any, Any], body: Json | None = None, **target: str) -> Iterator[Json]:
    cursor = None
    while True:
        page = call(action, {**(body or {}), "cursor": cursor}, **target)
        yield page
        if not (cursor := page.get("next_cursor")):
            return


def ensure_space(space: str, config: Json = IN_PASSING) -> Json:
    """The space's state. It is created with `config` if it does not exist."""
    try:
        state: Json = call(actions.INSPECT, space=space)["state"]
    except HithertoError as failure:
        if failure.code != Code.SPACE_NOT_FOUND:
            raise
        call(actions.CREATE, {"space": space, "config": config})
        return ensure_space(space, config)
    return state


@contextmanager
def output(path: str, *, private: bool = True) -> Iterator[IO[bytes]]:
    """Standard output for `-`. A file is replaced only once all of it has been written."""
    try:
        with nullcontext(sys.stdout.buffer) if path == "-" else replacing(Path(path), private=private) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as failure:
        raise setup_error(f"cannot write {path}: {failure.strerror}") from None


def chunks_of(file: IO[bytes]) -> Callable[[], Iterator[bytes]]:
    """An upload that can start again. A pipe is copied first."""
    if not file.seekable():
        pipe, file = file, tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the command)
        shutil.copyfileobj(pipe, file)

    def chunks() -> Iterator[bytes]:
        file.seek(0)
        return iter(lambda: file.read(2**16), b"")

    return chunks


def plain(text: object, *, lines: bool = False) -> str:
    """Text that cannot steer a terminal."""
    flat = str(text) if lines else " ".join(str(text).split())
    return _CONTROLS.sub("\ufffd", flat)


def say(text: str) -> None:
    """A note for the person, kept apart from the output."""
    click.echo(plain(text, lines=True), err=True)


def print_json(value: object) -> None:
    """In UTF-8 whatever the terminal has, as JSON must be."""
    click.echo(json.dumps(value, indent=2, ensure_ascii=False).encode(errors="backslashreplace"))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text("" if cell is None else plain(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def print_listing(
    action: Action[Any, Any], as_json: bool, headings: list[str], row: Callable[[Json], list[Any]], **target: str
) -> None:
    """Every page of a list."""
    items = [item for page in pages(action, None, **target) for item in page["items"]]
    print_json({"items": items}) if as_json else print_table(headings, map(row, items))


def when(ms: int | None) -> str:
    return "" if ms is None else format_time(ms - ms % 1000 if ms > 10**11 else ms)


@contextmanager
def progress(description: str) -> Iterator[Callable[[Json], None]]:
    """A progress bar, moved by receipts. Away from a terminal it prints a line now and then."""
    console = Console(stderr=True)
    columns = [TextColumn(description), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()]
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task, tenths = bar.add_task("", total=None), 0

        def show(receipt: Json) -> None:
            nonlocal tenths
            done, total = (receipt.get("progress") or {"done": 0, "total": 0}).values()
            bar.update(task, completed=done, total=total or None)
            if not console.is_terminal and total and done * 10 // total > tenths:
                tenths = done * 10 // total
                say(f"{description} {done}/{total}")

        yield show
