"""`hitherto ingest`."""

from pathlib import Path

import click

from hitherto.cli.importing import visibility_option, zone_named
from hitherto.cli.ingestion import Ingestion
from hitherto.cli.shell import (
    branch_option,
    call,
    encoding_option,
    ensure_space,
    plain,
    progress,
    space_option,
    user_option,
)
from hitherto.client.flows import Target
from hitherto.client.ingesting import ModelDownError
from hitherto.files.dates import DateReader
from hitherto.files.notes import EVIDENCE_BYTES, NOTE_BYTES, NoteMaker
from hitherto.wire import actions
from hitherto.wire.base import MAX_ID_BYTES, Visibility
from hitherto.wire.codec import convert
from hitherto.wire.errors import setup_error
from hitherto.wire.spaces import Config
from hitherto.wire.times import DAY
from hitherto.wire.zones import from_local


@click.command()
@click.argument("file")
@space_option
@click.option("--source", metavar="ID", help="The source_id to store. By default, each file's full path.")
@click.option("--event-time", metavar="TIME", help="When it was written, for what has no time of its own.")
@click.option("--timezone", help="Where it was written, such as Europe/Berlin.")
@encoding_option
@visibility_option
@user_option
@branch_option
def ingest(
    file: str,
    space: str,
    source: str | None,
    event_time: str | None,
    timezone: str | None,
    encoding: str | None,
    visibility: Visibility,
    user_id: str | None,
    branch: str,
) -> None:
    """Store a document, a transcript or an export; a folder or a zip of them; or - for standard input.

    It reads text and Markdown, transcripts of Claude Code and Codex, exports of ChatGPT, Claude.ai and mem0, the
    graph of the MCP memory server, and the message arrays of the OpenAI, Anthropic, Google and Vercel SDKs.

    Each paragraph or turn becomes a note, or claims in a space with a language model. Secrets are redacted.
    Run again, it adds only what is new, and ends what a document no longer says.
    """
    moment = _moment(event_time, timezone)
    if source and len(source.encode()) > MAX_ID_BYTES:
        raise click.BadParameter(f"is longer than {MAX_ID_BYTES} bytes", param_hint="--source")
    if file != "-" and not Path(file).exists():
        raise setup_error(f"cannot read {file}: there is no such file or folder")
    config: Config = convert(ensure_space(space)["config"], Config)
    caller, managed = call(actions.WHOAMI), config.processing != "external"
    size, user = EVIDENCE_BYTES if managed else NOTE_BYTES, user_id or caller["user_id"]
    maker = NoteMaker("", "", config.intake_screening, visibility, managed, size, user, moment, timezone)
    with progress("Megabytes read") as show:
        work = Ingestion(
            Target(space, branch), caller["principal"], maker, source, encoding, zone_named(timezone), show
        )
        try:
            work.read(file)
        except ModelDownError:
            work.report(f"{work.name}: the model keeps failing, so the rest was not sent")
    click.echo(
        plain(_summary(work, source or ("standard input" if file == "-" else str(Path(file).resolve()))), lines=True)
    )
    if work.problems:
        raise setup_error(f"{_some(work.problems, 'part')} could not be stored. Running this again retries.")


def _moment(text: str | None, timezone: str | None) -> int | None:
    zone = zone_named(timezone)
    try:
        moment = DateReader(zone=zone).read(text or "")
    except ValueError as failure:
        advice = str(failure).partition(";")[0]
        raise click.BadParameter(f"{advice}; write one such as 2026-03-02T09:00Z", param_hint="--event-time") from None
    is_a_day = moment is not None and moment % DAY == 0 and ":" not in (text or "")
    return from_local(zone, moment) if zone and moment is not None and is_a_day else moment


def _some(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _summary(work: Ingestion, source: str) -> str:
    tally = work.sender.tally
    outcome = f"Stored {tally.notes} new notes"
    if work.maker.managed:
        outcome = f"Extracted {tally.extracted} new claims" + f" and {outcome.lower()}" * bool(tally.notes)
    users = sorted(tally.users - {work.maker.user})
    remarks = [
        (True, f"{outcome} from {tally.passages} passages of {source}."),
        (work.redacted, f"Redacted secrets in {_some(work.redacted, 'passage')}."),
        (tally.ended, f"Ended {_some(tally.ended, 'claim')} of an earlier version, which stays in history."),
        (tally.erased, f"Left out {_some(tally.erased, 'passage')} that had been erased."),
        (tally.dropped, f"Dropped {_some(tally.dropped, 'claim')} of the model as unquoted, invalid or known."),
        (work.passed_over, f"Passed over {_some(work.passed_over, 'file')} of other kinds."),
        (users, f"To recall what belongs to {_some(len(users), 'end user')}, give --user ID or --all-users."),
    ]
    return "\n".join(remark for wanted, remark in remarks if wanted)


COMMANDS = [ingest]
