"""Reading an archive from a stream, and proving it whole."""

from collections import Counter
from collections.abc import AsyncIterator
from hashlib import sha256

import msgspec

from hitherto.features.intake.upload import split_lines
from hitherto.features.portable.archive_format import FORMAT, READ_VERSIONS, VERSION, AnyLine, Line, Manifest
from hitherto.wire.errors import Code, HithertoError

_MAX_LINE_BYTES = 64 * 2**20
_decode = msgspec.json.Decoder(AnyLine).decode


def damaged(why: str) -> HithertoError:
    return Code.INVALID_ARCHIVE.error(f"the archive is refused, and nothing was restored: {why}")


def _version(line: bytes) -> int:
    try:
        header = msgspec.json.decode(line, type=dict[str, object])
    except (ValueError, RecursionError):
        header = {}
    if header.get("format") != FORMAT:
        raise damaged("it does not begin as a Hitherto archive does; flat claims go through import")
    if not isinstance(version := header.get("version"), int) or version not in READ_VERSIONS:
        raise damaged(f"its format is later than version {VERSION}, the last that this server reads")
    if line.endswith(b"\r"):
        raise damaged("its line ends were changed; copy it as a binary file")
    return version


async def read_lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[tuple[Line, int]]:
    """Each row with its size. The archive is known to be whole only once this has ended without an error."""
    checksum, counts, number, ended = sha256(), Counter[str](), 0, False
    async for text in split_lines(chunks, _MAX_LINE_BYTES):
        number += 1
        if text is None or ended:
            raise damaged(f"line {number} is too long, or comes after the manifest")
        if number == 1:
            version = _version(text)
        else:
            try:
                line = _decode(text)
            except (ValueError, RecursionError):
                raise damaged(f"line {number} is cut short or altered") from None
            if ended := isinstance(line, Manifest):
                if line != Manifest(version=version, lines=counts, sha256=checksum.hexdigest()):
                    raise damaged("its content does not match its manifest, so it was altered")
                continue
            counts[type(line).__name__] += 1
            yield line, len(text)
        checksum.update(text + b"\n")
    if not ended:
        raise damaged("it is cut short: there is no manifest at its end")
