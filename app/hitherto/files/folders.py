"""The files that `ingest` reads in a folder or a zip."""

import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile, ZipInfo, is_zipfile

from hitherto.wire.errors import setup_error

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
MAX_MEMBER_BYTES = 8 * 2**30
_SUFFIXES = (*JSON_SUFFIXES, ".md", ".markdown", ".txt", ".rst", ".zip")
_PASSED_OVER = ("subagents", "tool-results", "node_modules", "__MACOSX")
_BESIDE_AN_EXPORT = ("user.json", "users.json", "chat.html", "message_feedback.json", "shared_conversations.json")
_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json")


@dataclass
class Member:
    path: str  # the full path of the file on disk, which for a member of a zip is the zip's
    name: str  # within the folder or the zip
    size: int
    on_disk: Callable[[], AbstractContextManager[str]]
    zipped: bool = False


def as_it_is(path: str) -> Callable[[], AbstractContextManager[str]]:
    return lambda: nullcontext(path)


@dataclass
class Listing:
    members: list[Member] = field(default_factory=list)
    others: int = 0  # files of other kinds


def is_zip(path: Path) -> bool:
    """An Office file is a zip too, and is refused as no text."""
    if not path.is_file() or path.suffix.lower() in (".docx", ".xlsx", ".pptx", ".odt", ".ods"):
        return False
    return path.suffix.lower() == ".zip" or is_zipfile(path)


def _is_passed_over(name: str) -> bool:
    return name.startswith(".") or name in _PASSED_OVER


def _wanted(names: list[str]) -> list[str]:
    """Beside an export's conversations lie settings, feedback and attachments, none of which was said."""
    paths = [PurePosixPath(name) for name in sorted(names)]
    exports = {path.parent for path in paths if _CONVERSATIONS.fullmatch(path.name)}
    exports &= {path.parent for path in paths if path.name in _BESIDE_AN_EXPORT}
    return [
        str(path)
        for path in paths
        if path.suffix.lower() in _SUFFIXES and (_CONVERSATIONS.fullmatch(path.name) or not exports & {*path.parents})
    ]


def list_folder(folder: Path) -> Listing:
    def refuse(failure: OSError) -> None:
        raise setup_error(f"cannot read {failure.filename}: {failure.strerror}")

    names = []
    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not _is_passed_over(name)]
        paths = (Path(parent, name) for name in files if not _is_passed_over(name))
        names += [path.relative_to(folder).as_posix() for path in paths if path.is_file()]
    wanted = {name: (folder / name).resolve() for name in _wanted(names)}
    members = [Member(str(p), name, p.stat().st_size, as_it_is(str(p))) for name, p in wanted.items()]
    return Listing(members, len(names) - len(members))


@contextmanager
def opened_zip(path: Path, name: str) -> Iterator[Listing]:
    try:
        archive = ZipFile(path)
    except OSError as failure:
        raise setup_error(f"cannot read {name}: {failure.strerror}") from None
    except (BadZipFile, NotImplementedError, ValueError):
        raise setup_error(f"{name} is cut short or is no zip file; download it again") from None
    with archive:
        files = {str(PurePosixPath(info.filename)): info for info in archive.infolist() if not info.is_dir()}
        names = [inner for inner in files if not any(map(_is_passed_over, PurePosixPath(inner).parts))]
        members = [
            Member(str(path), inner, files[inner].file_size, partial(_unpacked, archive, files[inner]), zipped=True)
            for inner in _wanted(names)
        ]
        yield Listing(members, len(names) - len(members))


@contextmanager
def _unpacked(archive: ZipFile, info: ZipInfo) -> Iterator[str]:
    """One member at a time is on disk, and never under a name that the zip chose."""
    if info.file_size > MAX_MEMBER_BYTES:
        raise setup_error(f"{info.filename} unpacks to more than {MAX_MEMBER_BYTES // 2**30} GiB")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "member")
        try:
            with archive.open(info) as packed, path.open("wb") as file:
                shutil.copyfileobj(packed, file)
        except (BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError) as failure:
            raise setup_error(f"{info.filename} cannot be unpacked: {failure}") from None
        yield str(path)
