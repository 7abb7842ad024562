"""`hitherto import`."""

import tempfile
from array import array
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from typing import IO

import click

from hitherto.cli.shell import (
    branch_option,
    call,
    chunks_of,
    encoding_option,
    ensure_space,
    json_option,
    plain,
    print_json,
    progress,
    say,
    space_option,
    user_option,
)
from hitherto.files.rows import RowReader, as_column
from hitherto.files.tables import Table
from hitherto.files.text import text_file
from hitherto.wire import actions
from hitherto.wire.base import Json
from hitherto.wire.errors import HithertoError, NotFoundError, setup_error
from hitherto.wire.zones import find_zone

visibility_option = click.option(
    "--visibility", type=click.Choice(["private", "team"]), default="private", help="Who may read what is stored."
)


def zone_named(name: str | None) -> tzinfo | None:
    zone = find_zone(name) if name else None
    if name and not zone:
        raise click.BadParameter("name a zone such as UTC or Europe/Berlin", param_hint="--timezone")
    return zone


@click.command("import")
@click.argument("file")
@space_option
@click.option("--one", multiple=True, metavar="PREDICATE", help="It has one value at a time; may be repeated.")
@click.option("--skip-invalid", is_flag=True, help="Store the valid rows even if others are not.")
@click.option("--date-format", help="dmy, mdy, excel, or a pattern such as %d/%m/%y.")
@click.option("--timezone", help="The zone of times that have no offset.")
@click.option("--subject-column", metavar="NAME", help="For a wide table: each other column is a predicate.")
@encoding_option
@visibility_option
@user_option
@branch_option
@json_option
def import_(
    file: str,
    space: str,
    one: Sequence[str],
    skip_invalid: bool,
    date_format: str | None,
    timezone: str | None,
    subject_column: str | None,
    encoding: str | None,
    visibility: str,
    user_id: str | None,
    branch: str,
    as_json: bool,
) -> None:
    """Load claims from CSV, JSON Lines or a JSON array; - is standard input.

    The columns are subject, predicate and value, and optionally valid_from, valid_to, statement, id and
    evidence. The space is created if it does not exist.
    """
    zone = zone_named(timezone)
    with text_file(file, encoding, say) as source, tempfile.TemporaryFile() as spool:
        table = Table(source, subject_column)
        reader = RowReader(
            table,
            date_format=date_format,
            zone=zone,
            visibility=visibility,
            single_valued=_single_valued(space, one),
            user=user_id,
        )
        lines, invalid = _spool(reader, spool)
        for heading, column in sorted(table.renamed.items()):
            say(f"The column {heading} is read as {column}.")
        if table.ignored:
            say(f"Not imported, as they mean nothing here: the columns {', '.join(sorted(table.ignored))}.")
        if invalid and not skip_invalid:
            raise _refusal(invalid)
        for predicate in sorted(set(one) - reader.predicates):
            say(f"No row has the predicate {predicate}, which --one names.")
        _declare(space, one)
        with _reporting(lambda line: f"{table.unit} {lines[line - 1]}") as report:
            receipt = upload(spool, space=space, branch=branch, user=user_id, skip_invalid=skip_invalid)
            report(receipt["result"])
    result = receipt["result"]
    result["invalid"] += invalid
    if as_json:
        return print_json(receipt)
    known = receipt["progress"]["done"] - result["claims"]
    click.echo(
        f"Imported {result['claims']} claim{'s' * (result['claims'] != 1)} into {space}."
        + f" {known} rows added nothing new." * (known > 0)
        + f" Skipped {result['invalid']} invalid rows." * bool(result["invalid"])
        + f" {who_can_read(reader.visibilities, user_id)}" * bool(result["claims"])
    )


def who_can_read(visibilities: Collection[str], user_id: str | None) -> str:
    if "team" not in visibilities:
        told = "They are private: only you and admins can read them. --visibility team shares them."
    elif "private" in visibilities:
        told = "Your team can read those marked team; the rest are private."
    else:
        told = "Your team can read them."
    return told + f" They are in the memory of the user {plain(user_id)}." * bool(user_id)


def _spool(reader: RowReader, spool: IO[bytes]) -> tuple[Sequence[int], int]:
    """Write the valid rows as JSON Lines. Returns their lines in the file, and how many were invalid."""
    lines, invalid = array("I"), 0
    with progress("Reading") as show:
        for line, outcome in reader:
            if isinstance(outcome, str):
                invalid += 1
                say(f"{reader.table.unit} {line}: {outcome}")
            else:
                spool.write(outcome + b"\n")
                lines.append(line)
                if len(lines) % 1000 == 0:
                    show({"progress": {"done": len(lines), "total": 0}})
    return lines, invalid


def upload(spool: IO[bytes], *, space: str, branch: str, user: str | None, skip_invalid: bool = False) -> Json:
    with progress("Storing") as show:
        body = {"skip_invalid": skip_invalid}
        receipt: Json = call(
            actions.IMPORT, body, space=space, branch=branch, user=user, upload=chunks_of(spool), on_progress=show
        )
    for warning in receipt["warnings"]:
        say(f"Warning: {warning}")
    return receipt


@contextmanager
def _reporting(place: Callable[[int], str]) -> Iterator[Callable[[Json], None]]:
    """Prints the rows that the server found invalid, by their place in the file."""

    def report(result: Json) -> None:
        for problem in result["errors"]:
            say(f"{place(problem['line'])}: {as_column(problem['error'])}")
        if unlisted := result["invalid"] - len(result["errors"]):
            say(f"... and {unlisted} more")

    try:
        yield report
    except HithertoError as failure:
        if "errors" not in failure.details:
            raise
        report(failure.details)
        raise _refusal(failure.details["invalid"], failure.details.get("stored", 0)) from None


def _refusal(invalid: int, stored: int = 0) -> HithertoError:
    outcome = f"only the first {stored} were stored" if stored else "nothing was stored"
    return setup_error(f"{invalid} invalid row{'s' * (invalid > 1)}, so {outcome}. Mend them, or give --skip-invalid.")


def _single_valued(space: str, one: Sequence[str]) -> set[str]:
    """The predicates whose later values will end earlier ones, once those of `one` are declared."""
    try:
        config = call(actions.INSPECT, space=space)["state"]["config"]
    except NotFoundError:
        return set(one)
    declared = {predicate["name"] for predicate in config["predicates"] if predicate["cardinality"] == "one"}
    return set() if config["features"]["reconciliation"] == "explicit" else {*declared, *one}


def _declare(space: str, single_valued: Sequence[str]) -> None:
    config = ensure_space(space, config={})["config"]
    predicates = {predicate["name"]: predicate for predicate in config["predicates"]}
    wanted = predicates | {
        name: predicates.get(name, {"name": name}) | {"cardinality": "one"} for name in single_valued
    }
    if wanted != predicates:
        call(actions.CONFIGURE, {"config": {"predicates": list(wanted.values())}}, space=space)
    if single_valued and config["features"]["reconciliation"] == "explicit":
        say('--one has no effect while the space\'s reconciliation is "explicit".')


COMMANDS = [import_]
