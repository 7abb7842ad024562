"""One run of `hitherto ingest`: reading each file, sending its notes, and counting what happened."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import tzinfo
from hashlib import file_digest
from pathlib import Path
from typing import TextIO

from hitherto.cli.shell import PATIENCE, run, say
from hitherto.client.documents import send_document
from hitherto.client.flows import Target
from hitherto.client.ingesting import Sender
from hitherto.files.folders import JSON_SUFFIXES, Listing, Member, as_it_is, is_zip, list_folder, opened_zip
from hitherto.files.json_stream import Unreadable
from hitherto.files.notes import Note, NoteMaker, as_id, digest
from hitherto.files.passages import Passage, paragraphs
from hitherto.files.text import TextFile, text_file
from hitherto.files.transcripts.reader import FORMATS, TranscriptReader
from hitherto.wire.base import Json
from hitherto.wire.errors import Code, HithertoError, setup_error

_MAX_DOCUMENT_BYTES = 64 * 2**20
_MOST_REPORTED = 20
_BEGINS_AS_JSON = re.compile(r'[\s\[]*\{\s*"|\s*\[\s*]\s*\Z')


class _UnknownFormatError(HithertoError):
    """Named alone, such a file is refused. Among others it is passed over."""


@dataclass
class Ingestion:
    target: Target
    principal: str
    maker: NoteMaker  # the pattern for each file's own
    source: str | None
    encoding: str | None
    zone: tzinfo | None
    show: Callable[[Json], None]
    name: str = ""  # of the file being read
    problems: int = 0
    redacted: int = 0  # passages
    files_read: int = 0
    passed_over: int = 0
    done: int = 0  # bytes
    total: int = 0

    def __post_init__(self) -> None:
        self.sender = Sender(self.target, self.principal, PATIENCE, self._refuse)

    def report(self, message: str) -> None:
        self.problems += 1
        if self.problems <= _MOST_REPORTED:
            say(message)

    def _refuse(self, note: Note, message: str) -> None:
        self.report(f"{self.name}, line {note.passage.line}: {message}")

    def read(self, file: str) -> None:
        path, piped = Path(file), file == "-"
        if not piped and (path.is_dir() or is_zip(path)):
            with nullcontext(list_folder(path)) if path.is_dir() else opened_zip(path.resolve(), file) as listing:
                self._read_all(listing, file.rstrip("/"))
            if not (self.files_read or self.problems):
                raise setup_error(f"{file} holds no text or Markdown, and nothing that is {FORMATS}")
        elif not piped and path.is_file():
            self.name, self.total = file, path.stat().st_size
            self._read_file(Member(str(path.resolve()), "", self.total, as_it_is(file)))
        else:
            self.name = "standard input" if piped else file
            self._read_file(Member("", "", 0, as_it_is(file)))

    def _read_all(self, listing: Listing, within: str, outer: Member | None = None) -> None:
        """A file that cannot be read holds up no other. A zip is opened inside another, and no deeper."""
        self.total += sum(member.size for member in listing.members)
        self.passed_over += listing.others
        for member in listing.members:
            self.name = f"{within}/{member.name}"
            if outer:
                member = replace(member, path=outer.path, name=f"{outer.name}/{member.name}")
            try:
                if not member.name.lower().endswith(".zip"):
                    self._read_file(member)
                elif outer and outer.zipped:
                    self.passed_over += 1
                else:
                    with member.on_disk() as path, opened_zip(Path(path), self.name) as inner:
                        self._read_all(inner, self.name, member)
            except _UnknownFormatError:
                self.passed_over += 1
            except HithertoError as failure:
                if failure.code != Code.SETUP:
                    raise
                self.report(failure.message)
            self.done += member.size

    @contextmanager
    def _opened(self, member: Member) -> Iterator[TextFile]:
        """Messages name the file as the user knows it, and not by where it was unpacked."""
        with member.on_disk() as path:

            def shown(message: str) -> str:
                return message.replace(path, self.name) if member.zipped else message

            try:
                with text_file(path, self.encoding, lambda message: say(shown(message))) as file:
                    file.name = self.name
                    yield file
            except HithertoError as failure:
                failure.message = shown(failure.message)
                raise

    def _read_file(self, member: Member) -> None:
        with self._opened(member) as file:
            source = self.source or as_id(member.path) or _piped_source(file)
            one_of_many = member.name and (self.source or member.zipped)
            path = f"{member.path}/{member.name}" if member.zipped else member.path
            maker = replace(
                self.maker,
                source=source,
                thread=f"{source}/{member.name}" if one_of_many else source,
                source_url=path.encode(errors="replace").decode() if path and path != source else None,
                ordinals=Counter(),
            )
            try:
                if _is_json(file):
                    self._send_transcript(file, maker)
                else:
                    notes = list(maker.notes(paragraphs(file.read(_MAX_DOCUMENT_BYTES))))
                    known_as = (maker.source_url or source) if path else None
                    run(send_document(self.sender, notes, known_as, extracting=maker.managed))
            finally:
                self.redacted += maker.redacted
        self.files_read += 1

    def _send_transcript(self, file: TextFile, maker: NoteMaker) -> None:
        reader, problems = TranscriptReader(self.zone), self.problems
        with file.open() as stream:
            notes = maker.notes(self._readable(reader.read(stream), stream))
            run(self.sender.send(notes, extracting=maker.managed))
        if line := reader.unreadable_time:
            say(f"{self.name}, line {line}: the time is neither ISO 8601 nor an epoch time, so it was not stored")
        if reader.recognised and reader.first_unknown:
            self.report(f"{self.name}, line {reader.first_unknown}: a message needs a role and content")
        elif not reader.recognised and reader.line and self.problems == problems:
            line = reader.first_unknown or 1
            raise _UnknownFormatError(Code.SETUP, f"{self.name}, line {line}: this is JSON, but not {FORMATS}")

    def _readable(self, found: Iterable[Passage | Unreadable], stream: TextIO) -> Iterator[Passage]:
        for number, one in enumerate(found):
            if isinstance(one, Unreadable):
                self.report(f"{self.name}, line {one.line}: {one.cause}")
            else:
                yield one
            if number % 100 == 0:
                done = self.done + stream.buffer.tell()
                self.show({"progress": {"done": done // 10**6, "total": self.total // 10**6}})


def _is_json(file: TextFile) -> bool:
    if file.name.lower().endswith((*JSON_SUFFIXES, ".md", ".markdown")):
        return file.name.lower().endswith(JSON_SUFFIXES)
    with file.open() as stream:
        return bool(_BEGINS_AS_JSON.match(stream.read(4096)))


def _piped_source(file: TextFile) -> str:
    """What has no path is known by its content."""
    if file.path.stat().st_size <= _MAX_DOCUMENT_BYTES:
        return f"piped-{digest(file.read(_MAX_DOCUMENT_BYTES))}"
    with file.path.open("rb") as stream:
        return f"piped-{file_digest(stream, 'sha256').hexdigest()[:14]}"
