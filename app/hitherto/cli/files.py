"""MEMORY.md files and archives."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import click

from hitherto.cli.importing import visibility_option
from hitherto.cli.shell import (
    all_users_option,
    branch_option,
    call,
    chunks_of,
    encoding_option,
    ensure_space,
    output,
    output_option,
    plain,
    say,
    space_option,
    user_option,
)
from hitherto.files import lint as linter
from hitherto.files.memory_md import MAX_FILE_BYTES, TITLE
from hitherto.files.memory_reader import parse
from hitherto.files.origins import locate
from hitherto.files.outline import Document
from hitherto.files.text import text_file
from hitherto.wire import actions
from hitherto.wire.errors import setup_error

date_format_option = click.option(
    "--date-format", type=click.Choice(["dmy", "mdy"]), help="For dates such as 02/03/2026."
)


def _read(name: str, encoding: str | None = None) -> str:
    with text_file(name, encoding, say) as file:
        return file.read(MAX_FILE_BYTES)


@click.group("memory-md")
def memory_md() -> None:
    """Keep a space's facts in a MEMORY.md file."""


@memory_md.command("export")
@space_option
@output_option
@click.option("--force", is_flag=True, help="Overwrite what the space does not hold, such as comments.")
@date_format_option
@encoding_option
@user_option
@all_users_option
@branch_option
def export_entries(
    space: str, path: str, force: bool, date_format: str | None, encoding: str | None, branch: str, **whose: Any
) -> None:
    """Write the current, settled facts. A file keeps its own title and introduction."""
    present = parse(_read(path, encoding), date_format) if path != "-" and Path(path).is_file() else Document()
    if not force and (present.entries or present.problems):
        lines = call(actions.COMPARE_ENTRIES, {"entries": present.entries, **whose}, space=space, branch=branch)[
            "lines"
        ]
        if lines := sorted(lines + [line for line, _ in present.problems]):
            raise setup_error(
                f"{path} has entries that were never imported (line {', '.join(map(str, lines[:20]))}), so it was left "
                f"as it is. Run `hitherto memory-md import` on it first, or give --force to drop them."
            )
    if not force and (lost := present.only_in_file()):
        for line, what in lost[:20]:
            say(f"{path}:{line}: {what}")
        raise setup_error(
            f"{path} has text that an export would drop, so it was left as it is. Give --force to drop it."
        )
    received = io.BytesIO()
    call(actions.MEMORY_MD, whose, space=space, branch=branch, sink=received.write)
    text = received.getvalue().decode()
    kept = present.introduction + text.removeprefix(TITLE)
    with output(path, private=False) as file:  # it belongs in a repository
        file.write(
            (kept if present.introduction and parse(kept).introduction == present.introduction else text).encode()
        )


@memory_md.command("import")
@click.argument("file")
@space_option
@click.option("--prune", is_flag=True, help="Retire the entries that have left the file.")
@click.option("--force", is_flag=True, help="Prune even if the file has no entries.")
@click.option("--source", metavar="NAME", help="Know the file by this name, wherever it is.")
@date_format_option
@encoding_option
@visibility_option
@user_option
@branch_option
def import_entries(
    file: str, space: str, branch: str, source: str | None, date_format: str | None, encoding: str | None, **body: Any
) -> None:
    """Store each entry of FILE as a claim. The space is created if it does not exist."""
    document = parse(_read(file, encoding), date_format)
    for line, what in document.left_out:
        say(f"{file}:{line}: left out, {what}")
    for line, problem in document.problems:
        say(f"{file}:{line}: {problem}")
    if document.problems:
        raise setup_error("nothing was imported; mend those lines first")
    ensure_space(space)
    source, origins = locate(file, source)
    body |= {"entries": document.entries, "withdrawn": document.withdrawn, "source": source, "origins": origins}
    counts = call(actions.IMPORT_ENTRIES, body, space=space, branch=branch)["result"]
    told = ", ".join(
        f"{count} {name.replace('erased', 'skipped as erased')}" for name, count in sorted(counts.items()) if count
    )
    read = len(document.entries)
    click.echo(f"Read {read} {'entry' if read == 1 else 'entries'}: {told or 'nothing changed'}.")


@memory_md.command()
@click.argument("files", nargs=-1, required=True)
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@date_format_option
@encoding_option
def lint(files: Sequence[str], strict: bool, date_format: str | None, encoding: str | None) -> None:
    """Check FILES. It needs no server, and fails if there is an error."""
    failed = False
    for file in files:
        agents = Path(file).parent / "AGENTS.md"
        document = parse(_read(file, encoding), date_format)
        for finding in linter.lint(document, _read(str(agents)) if agents.is_file() else ""):
            click.echo(plain(f"{file}:{finding.line}: {finding.severity}: {finding.message}"))
            failed |= strict or finding.severity == "error"
    sys.exit(int(failed))


@click.command()
@space_option
@output_option
@click.option(
    "--format", type=click.Choice(["archive", "csv", "jsonl"]), default="archive", help="All of it, or flat claims."
)
@user_option
@all_users_option
@branch_option
def export(space: str, path: str, branch: str, **body: Any) -> None:
    """Write a whole space as an archive, or its claims as a table."""
    with output(path) as file:
        call(actions.EXPORT, body, space=space, branch=branch, sink=file.write)


@click.command()
@click.argument("file", type=click.File("rb"))
@space_option
def restore(file: IO[bytes], space: str) -> None:
    """Make a new space from the archive FILE."""
    restored = call(actions.RESTORE, space=space, upload=chunks_of(file))
    for warning in restored["warnings"]:
        say(f"Warning: {warning}")
    click.echo(f"Restored {restored['items']} items into {plain(space)}, at revision {restored['revision']}.")


COMMANDS = [memory_md, export, restore]
