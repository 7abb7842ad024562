import gzip

import pytest

from hitherto.files.text import text_file
from hitherto.wire.errors import HithertoError


@pytest.fixture
def read(tmp_path):
    def read(content, encoding=None):
        (path := tmp_path / "notes.md").write_bytes(content)
        with text_file(str(path), encoding) as file:
            return file.read(2**24)

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Сервер сборки стоит в Риге", "cp1251"),
        ("Kopie zapasowe są w Łodzi", "cp1250"),
        ("キャッシュは毎晩消える", "shift-jis"),
        ("Zoë works at Acme", "cp1252"),
        ("Café opens – “soon”", "cp1252"),
        ("서버는 서울에 있다", "euc-kr"),
        ("C++ +AGE-x a+b ~{ab~}", "ascii"),
        ("\x1b[31mred\x1b[0m", "ascii"),
        *(("Zoë in 東京", name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
    ],
)
def test_text_reads_the_same_however_it_was_saved(read, text, encoding):
    text = f"# Memory\n\n## Notes\n\n- {text}\n"
    assert read(text.encode(encoding)) == text


@pytest.mark.parametrize("before", [2**16 - 1, 199_999, 2**20])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1251"])
def test_the_first_letter_outside_ascii_may_come_late(read, before, encoding):
    text = ("word " * before)[:before] + "Сервер сборки стоит в Риге\n" * 10_000
    assert read(text.encode(encoding)) == text


def test_a_named_encoding_overrides_detection(read):
    assert read("fermé à Noël".encode("mac-roman"), "mac-roman") == "fermé à Noël"


@pytest.mark.parametrize(
    ("content", "encoding", "said"),
    [
        (b"One line.\nAnother \0 line.\n", None, "line 2: holds a NUL"),
        (b"One\r\nTwo\r\nZo\xeb\r\n", "utf-8", "line 3: holds bytes that are not utf-8"),
        ("One\nTwo".encode("utf-16")[:-1], "utf-16", "line 2: holds bytes that are not utf-16"),
        ("Zoë’s café\nBad ".encode() + b"\xff byte\n", None, "line 2: holds bytes that are not utf-8"),
        ("Сервер\nв Риге".encode()[:-3] + b" cut\n", None, "line 2: holds bytes that are not utf-8"),
        (gzip.compress(bytes(range(256)), mtime=0), None, "gzip, not text"),
        (b"text", "base64", "not the name of an encoding"),
    ],
)
def test_what_is_not_text_is_refused_with_its_place_and_cause(read, content, encoding, said):
    with pytest.raises(HithertoError, match=said):
        read(content, encoding)
