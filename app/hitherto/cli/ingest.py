"""`hitherto ingest`. A passage's id comes from what it says, so a file can be ingested again as it grows."""

import json
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path

import click

from hitherto.cli.importing import upload, visibility_option, zone_named
from hitherto.cli.shell import branch_option, call, ensure_space, progress, say, space_option, user_option
from hitherto.files.dates import DateReader
from hitherto.files.passages import Passage, passages
from hitherto.files.text import text_file
from hitherto.text.parts import part_end
from hitherto.text.screening import holds_secret
from hitherto.wire import actions
from hitherto.wire.base import MAX_ID_BYTES, Json
from hitherto.wire.claims import Evidence, Observation, note
from hitherto.wire.codec import convert, encode
from hitherto.wire.errors import Code, HithertoError, setup_error
from hitherto.wire.spaces import Config, Screening
from hitherto.wire.times import DAY
from hitherto.wire.zones import from_local

_MAX_FILE_BYTES = 64 * 2**20
_NOTE_BYTES = 1500  # in any script, such a note fits the default token_budget
_EVIDENCE_BYTES = 24_000
_MAX_FAILURES = 3  # of the model on new passages in a row, after which the fault is hardly a passage's
_KEPT_AS_STORED = ("ordinal", "event_time", "timezone")


@click.command()
@click.argument("file")
@space_option
@click.option("--source", metavar="ID", help="Names it as a source and a thread. By default, the file's full path.")
@click.option("--event-time", metavar="TIME", help='When it was written, from which "yesterday" is counted.')
@click.option("--timezone", help="Where it was written, such as Europe/Berlin.")
@visibility_option
@user_option
@branch_option
def ingest(
    file: str,
    space: str,
    source: str | None,
    event_time: str | None,
    timezone: str | None,
    visibility: str,
    user_id: str | None,
    branch: str,
) -> None:
    """Store text, Markdown or a chat transcript in the OpenAI messages form.

    A space with a language model extracts claims from it. Any other stores each turn or paragraph as a note.
    Run again, it adds what is new in the file and retries what failed.
    """
    when = {"event_time": _moment(event_time, timezone), "timezone": timezone}
    with text_file(file, note=say) as opened:
        text = opened.read(_MAX_FILE_BYTES)
        found = list(passages(text, opened.name))
    source = source or (str(Path(file).resolve()) if file != "-" and Path(file).is_file() else f"piped-{_id(text)}")
    if len(source.encode()) > MAX_ID_BYTES:
        raise setup_error(f"the source's name is longer than {MAX_ID_BYTES} bytes; give a shorter one with --source")
    config: Config = convert(ensure_space(space)["config"], Config)
    managed = config.processing != "external"
    shared = {"source_id": source, "thread_id": source, "managed": managed, "visibility": visibility}
    parts = _parts(found, _EVIDENCE_BYTES if managed else _NOTE_BYTES, config.intake_screening)
    evidence = [said | when for said in _evidence(parts, shared, user_id)]
    added, left = (_extract if managed else _store_notes)(evidence, {"space": space, "branch": branch, "user": user_id})
    outcome = f"Extracted {added} new claims" if managed else f"Stored {added} new notes"
    click.echo(f"{outcome} from {len(evidence)} passages of {source}.")
    if left:
        raise setup_error(f"{left} passages were left out. Running this again tries them again.")


def _moment(text: str | None, timezone: str | None) -> int | None:
    zone = zone_named(timezone)
    try:
        moment = DateReader(zone=zone).read(text or "")
    except ValueError as failure:
        advice = str(failure).partition(";")[0]
        raise click.BadParameter(f"{advice}; write one such as 2026-03-02T09:00Z", param_hint="--event-time") from None
    is_a_day = moment is not None and moment % DAY == 0 and ":" not in (text or "")
    return from_local(zone, moment) if zone and moment is not None and is_a_day else moment


def _id(content: object) -> str:
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:14]


def _evidence(parts: Iterable[Passage], shared: Json, user: str | None) -> Iterator[Json]:
    whose = [user] if user else []  # an id is unique in a space, and two users may say the same
    repeats = Counter[str]()
    for ordinal, part in enumerate(part for part in parts if part.text):
        said = shared | part._asdict()
        repeats[content := _id(said)] += 1
        yield said | {"id": _id([content, repeats[content], *whose]), "ordinal": ordinal}


def _parts(found: Iterable[Passage], most_bytes: int, screening: Screening) -> Iterator[Passage]:
    """A passage with a secret stays whole, as the server would not know a piece of one."""
    for author, text in found:
        start = 0
        size = len(text) * 4 if holds_secret(text, screening) else most_bytes
        while start < len(text):
            fitting = text[start : start + size].encode()[:size].decode(errors="ignore")
            end = part_end(text, start, len(fitting))
            yield Passage(author, text[start:end].strip())
            start = end


def _as_stored(said: Json, target: Json) -> Json | None:
    """The passage with the place and the time that it was stored with, since evidence never changes."""
    try:
        stored = call(actions.EVIDENCE, {"id": said["id"]}, **target)["evidence"]
    except HithertoError as failure:
        if failure.code != Code.NOT_FOUND:
            raise
        return None
    return said | {name: stored[name] for name in _KEPT_AS_STORED}


def _report(number: int, message: str) -> None:
    say(f"passage {number}: {message}")


def _store_notes(evidence: list[Json], target: Json) -> tuple[int, int]:
    """How many were added, and how many left out."""

    def load(batch: Iterable[Json]) -> Json:
        with tempfile.TemporaryFile() as spool:
            spool.writelines(encode(_as_note(said)) + b"\n" for said in batch)
            result: Json = upload(spool, skip_invalid=True, **target)["result"]
        return result

    result = load(evidence)
    added = result["claims"]
    if result["invalid"]:  # perhaps only because their place or time has changed
        result = load(_as_stored(said, target) or said for said in evidence)
    for problem in result["errors"]:
        _report(problem["line"], problem["error"])
    return added, result["invalid"]


def _as_note(said: Json) -> Observation:
    turn = {"statement": f"{said['author']}: {said['text']}", "subject": said["author"], "kind": "episodic"}
    return note(Evidence(**said), valid_from=said["event_time"], **turn if said["author"] else {})


def _extract(evidence: list[Json], target: Json) -> tuple[int, int]:
    """How many claims were added, and how many passages left out. Evidence sent again retries what failed."""
    added = dropped = done = failures = 0
    with progress("Extracting") as show:
        for number, said in enumerate(evidence, 1):
            stored = _as_stored(said, target)
            try:
                result = call(actions.OBSERVE, {"evidence": [stored or said]}, **target)["result"] or {}
                added, dropped = added + result.get("claims", 0), dropped + result.get("dropped", 0)
                done, failures = done + 1, 0
            except HithertoError as failure:
                of_the_model = failure.code == Code.MODEL_UNAVAILABLE
                if not (of_the_model or failure.status == 413 or (failure.field or "").startswith("evidence[")):
                    raise
                _report(number, failure.message)
                failures += of_the_model and not stored
            if failures == _MAX_FAILURES:
                break
            show({"progress": {"done": number, "total": len(evidence)}})
    if dropped:
        say(f"{dropped} claims of the model were dropped, as unquoted, invalid or already known.")
    return added, len(evidence) - done


COMMANDS = [ingest]
