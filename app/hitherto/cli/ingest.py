"""`hitherto ingest`."""

import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import click

from hitherto.cli.importing import upload, visibility_option
from hitherto.cli.shell import branch_option, call, ensure_space, progress, say, space_option
from hitherto.errors import setup_error
from hitherto.files.text import text_file
from hitherto.wire import actions
from hitherto.wire.base import Json

_MAX_FILE_BYTES = 64 * 2**20
_LONGEST = 8000  # characters in one item of evidence
_BATCH = 6  # at most four bytes a character, that fits the default max_input_bytes


def _messages(text: str, name: str) -> list[Any] | None:
    with suppress(ValueError, RecursionError):
        whole = json.loads(text)
        if isinstance(found := whole.get("messages") if isinstance(whole, dict) else whole, list):
            return found
    with suppress(ValueError, RecursionError, AttributeError, TypeError):
        lines = [json.loads(line) for line in text.split("\n") if line.strip()]
        return [message for line in lines for message in line.get("messages", [line])]
    if name.lower().endswith((".json", ".jsonl")):
        raise setup_error(f"{name} is not valid JSON in the form of a list of messages")
    return None


def _pieces(text: str, name: str) -> Iterator[tuple[str | None, str]]:
    """Each turn with its speaker, or each paragraph with any heading above it."""
    if (messages := _messages(text, name)) is None:
        heading = ""
        for paragraph in filter(None, map(str.strip, re.split(r"\n\s*\n", text))):
            if re.fullmatch(r"#{1,6} .*", paragraph):
                heading += f"{paragraph}\n"
            else:
                yield None, heading + paragraph
                heading = ""
        yield None, heading.strip()
    for number, message in enumerate(messages or (), 1):
        if not isinstance(message, dict) or "role" not in message:
            raise setup_error(f"{name}, message {number}: needs a role and content")
        content = message.get("content") or ""
        parts = (
            [part.get("text", "") for part in content if isinstance(part, dict)]
            if isinstance(content, list)
            else [content]
        )
        if message["role"] not in ("system", "developer"):  # those are instructions, not what was said
            yield str(message.get("name") or message["role"]), "\n".join(map(str, filter(None, parts))).strip()


@click.command()
@click.argument("file")
@space_option
@click.option("--event-time", metavar="TIME", help='When it was written, from which "yesterday" is counted.')
@click.option("--timezone", help="Where it was written, such as Europe/Berlin.")
@visibility_option
@branch_option
def ingest(file: str, space: str, branch: str, **fields: Any) -> None:
    """Store text, Markdown or a chat transcript in the OpenAI messages form.

    A space with a language model extracts claims from it. Any other stores each turn or paragraph as a note.
    """
    with text_file(file, note=say) as source:
        name = Path(source.name).name
        whole = list(_pieces(source.read(_MAX_FILE_BYTES), name))
    evidence: list[Json] = []
    for author, text in whole:
        for part in re.findall(rf"(?s).{{1,{_LONGEST}}}(?:\s|\Z)|.{{{_LONGEST}}}", text):
            said = fields | {
                "text": part,
                "author": author,
                "source_id": name,
                "thread_id": name,
                "ordinal": len(evidence),
            }
            evidence.append(said | {"id": sha256(json.dumps(said, sort_keys=True).encode()).hexdigest()[:14]})
    if ensure_space(space)["config"]["processing"] == "external":
        with tempfile.TemporaryFile() as spool:
            spool.writelines(json.dumps(_as_note(said)).encode() + b"\n" for said in evidence)
            added = upload(spool, space=space, branch=branch)["result"]["claims"]
        return click.echo(f"Stored {added} new notes from {len(evidence)} passages.")
    added = 0
    with progress("Extracting") as show:
        for start in range(0, len(evidence), _BATCH):
            batch = [said | {"managed": True} for said in evidence[start : start + _BATCH]]
            added += (call(actions.OBSERVE, {"evidence": batch}, space=space, branch=branch)["result"] or {}).get(
                "claims", 0
            )
            show({"progress": {"done": start + len(batch), "total": len(evidence)}})
    click.echo(f"Extracted {added} new claims from {len(evidence)} passages.")


def _as_note(said: Json) -> Json:
    text = f"{said['author']}: {said['text']}" if said["author"] else said["text"]
    note = {
        "id": said["id"],
        "subject": said["author"] or "note",
        "predicate": "note",
        "value": text,
        "statement": text,
    }
    note |= {"kind": "episodic" if said["author"] else "semantic", "valid_from": said["event_time"]}
    return {
        "evidence": [said],
        "assertions": [note | {"visibility": said["visibility"], "evidence": [{"id": said["id"]}]}],
    }


COMMANDS = [ingest]
