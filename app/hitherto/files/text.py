"""Opening text in whatever encoding it was saved."""

import codecs
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from hitherto.wire.errors import setup_error

_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
]
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or zip file",
    b"\xd0\xcf\x11\xe0": "an Office file",
    b"\x1f\x8b": "compressed",
    b"%PDF": "a PDF",
}
UNDECODED = re.compile("[\udc80-\udcff]")
_DECODED = re.compile("[^\x00-\x7f\udc80-\udcff]")


@dataclass
class TextFile:
    """Can be read any number of times. Bytes that do not decode come through as matches of UNDECODED."""

    name: str
    path: Path
    encoding: str

    def open(self) -> TextIO:
        return self.path.open(encoding=self.encoding, errors="surrogateescape", newline="")

    def read(self, most_bytes: int) -> str:
        """All of it, with line ends made `\\n`."""
        if self.path.stat().st_size > most_bytes:
            raise setup_error(f"{self.name} is larger than {most_bytes // 2**20} MiB; split it")
        with self.open() as stream:
            text = re.sub("\r+\n|\r", "\n", stream.read())
        if found := UNDECODED.search(text) or re.search("\0", text):
            line = text.count("\n", 0, found.start()) + 1
            raise setup_error(f"{self.name}, line {line}: is not {self.encoding} text; save the file as UTF-8")
        return text


@contextmanager
def text_file(
    name: str, encoding: str | None = None, note: Callable[[str], None] = lambda _: None
) -> Iterator[TextFile]:
    """The file of this name, or standard input for `-`."""
    with ExitStack() as cleanup:
        try:
            path = Path(name)
            if name == "-" or (path.exists() and not path.is_file()):  # a pipe can be read only once
                spool = cleanup.enter_context(tempfile.NamedTemporaryFile())
                shutil.copyfileobj(sys.stdin.buffer if name == "-" else cleanup.enter_context(path.open("rb")), spool)
                spool.flush()
                path = Path(spool.name)
            chosen = codecs.lookup(encoding).name if encoding else _detect(name, path)
            path.open().close()
        except OSError as failure:
            raise setup_error(f"cannot read {name}: {failure.strerror}") from None
        except LookupError:
            raise setup_error(f"{encoding} is not the name of an encoding") from None
        if chosen == "cp1252" and not encoding:
            note(f"{name} is not UTF-8, so it is read as Windows-1252.")
        try:
            yield TextFile(
                "standard input" if name == "-" else name, path, "utf-8-sig" if chosen == "utf-8" else chosen
            )
        except UnicodeError:
            raise setup_error(f"{name} is cut short or is not {chosen} text; save it as UTF-8") from None


def _detect(name: str, path: Path) -> str:
    with path.open("rb") as stream:
        head = stream.read(4096)
    if kind := next((kind for magic, kind in _NOT_TEXT.items() if head.startswith(magic)), None):
        raise setup_error(f"{name} is {kind}, not text; save it as text or CSV first")
    if encoding := next((encoding for mark, encoding in _MARKS if head.startswith(mark)), None):
        return encoding
    if head.count(0) > len(head) // 8:
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    # Windows-1252 is almost never valid UTF-8 by chance, so a file with some of each is damaged UTF-8.
    valid = invalid = 0
    with TextFile(name, path, "utf-8").open() as text:
        while chunk := text.read(2**20):
            if not chunk.isascii():
                valid, invalid = valid + len(_DECODED.findall(chunk)), invalid + len(UNDECODED.findall(chunk))
    return "cp1252" if invalid > valid * 10 else "utf-8"
