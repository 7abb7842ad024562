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

import chardet

from hitherto.wire.errors import setup_error

UNDECODED = re.compile("\udcff")
_NOT_TEXT = re.compile("[\0\udcff]")
_ASCII = bytes(range(128))
_SAMPLE_BYTES = 2**16

codecs.register_error("hitherto.mark", lambda failure: ("\udcff", failure.end))


@dataclass
class TextFile:
    """Can be read any number of times. Bytes that do not decode come through as matches of UNDECODED."""

    name: str
    path: Path
    encoding: str

    def open(self) -> TextIO:
        return self.path.open(encoding=self.encoding, errors="hitherto.mark", newline="")

    def read(self, most_bytes: int) -> str:
        """All of it, with line ends made `\\n`."""
        if self.path.stat().st_size > most_bytes:
            raise setup_error(f"{self.name} is larger than {most_bytes // 2**20} MiB; split it")
        with self.open() as stream:
            return self.checked(re.sub("\r\r?\n|\r", "\n", stream.read()).removesuffix("\x1a"))

    def checked(self, text: str, first_line: int = 1) -> str:
        """A part of the file, unless it holds what is not text."""
        if not (found := _NOT_TEXT.search(text)):
            return text
        line = first_line + text.count("\n", 0, found.start())
        cause = "a NUL character" if found[0] == "\0" else f"bytes that are not {self.encoding.removesuffix('-sig')}"
        raise setup_error(f"{self.name}, line {line}: holds {cause}; mend the line, or give --encoding")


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
            name = "standard input" if name == "-" else name
            chosen = codecs.lookup(encoding or _detect(name, path)).name
            file = TextFile(name, path, "utf-8-sig" if chosen in ("utf-8", "ascii") else chosen)
            file.open().close()
        except OSError as failure:
            raise setup_error(f"cannot read {name}: {failure.strerror}") from None
        except LookupError:
            raise setup_error(f"{encoding} is not the name of an encoding") from None
        if not encoding and not file.encoding.startswith("utf"):
            note(f"{name} is read as {chosen}. If that is wrong, give --encoding.")
        try:
            yield file
        except UnicodeEncodeError:  # it came from writing, not from this file
            raise
        except UnicodeError:
            raise setup_error(f"{name} is not {chosen} text; give --encoding, or save it as UTF-8") from None


def _detect(name: str, path: Path) -> str:
    # DOS, Mac and Baltic code pages win by chance on short Western files, which are far more common.
    sample = _without_damage(_sample(path))
    found = chardet.detect(
        sample, encoding_era=chardet.EncodingEra.MODERN_WEB, exclude_encodings=["cp1257"], compat_names=False
    )
    if not found["encoding"] and found["mime_type"] != "application/octet-stream":
        raise setup_error(f"{name} is {found['mime_type']}, not text; save it as text or CSV first")
    return found["encoding"] or "utf-8"  # reading then names the line that is not text


def _without_damage(sample: bytes) -> bytes:
    """One stray byte would rule UTF-8 out, and so garble every letter that is whole."""
    text = sample.decode(errors="hitherto.mark")
    damaged = text.count("\udcff")
    whole = len(text) - len(text.encode("ascii", errors="ignore")) - damaged
    return text.encode(errors="ignore") if whole >= 2 * damaged else sample


def _sample(path: Path) -> bytes:
    """The part of a file that can show its encoding: where it stops being ASCII, or else its start."""
    with path.open("rb") as stream:
        while block := stream.read(_SAMPLE_BYTES):
            if not block.isascii():
                plain = len(block) - len(block.lstrip(_ASCII))
                return block[max(plain // 1024 - 1, 0) * 1024 :] + stream.read(chardet.DEFAULT_MAX_BYTES)
        stream.seek(0)
        return stream.read(_SAMPLE_BYTES)
