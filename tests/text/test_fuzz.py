"""Seeded jumbles of the pieces that each parser knows."""

from random import Random

from hitherto.text.excerpts import best_part
from hitherto.text.finer_terms import finer_terms
from hitherto.text.names import fold
from hitherto.text.periods import find_period
from hitherto.text.screening import redacted
from hitherto.text.time_words import lasting, periods, plain
from hitherto.text.words import terms
from hitherto.wire.times import DAY, EARLIEST, LATEST, parse_time
from tests.text.test_screening import FAKE

MARKS = [*" \n\t.,:;=-_/\\@#+*`'\"’“”()[]{}<>|$&：İßǅ١²\u0301\u200d", ", ", ": ", "://", "**"]
SECRETS = f"""password token API_KEY passphrase secret Authorization Bearer Cookie --password curl -u value
    os.getenv your [REDACTED] hunter2 word {FAKE} ghp_{"a1" * 12} hitherto_{"0f" * 24} AKIA{"A1" * 8}""".split()
TIMES = """in on of the last this next past since before after between and ago from now two twenty one a few couple 0 3
    29 31st 999 0000 1024 2026 9999 2026-02 2026-13-45 q4 feb may Jan day days week weekend month years hour tuesday
    today yesterday 2026年 2月""".split()
WORDS = "C# c++ v1.2.3 fetchTotal HTTPServer Will IT don't 차는 بالمكتبة והספר 東京 ｆｕｌｌ Zoë x 12".split()


def jumbles(pieces, count, *, spaced=0.3):
    random = Random(0)
    for _ in range(count):
        parts = random.choices(pieces, k=random.randint(1, 9))
        gaps = (
            " " if random.random() < spaced else "".join(random.choices(MARKS, k=random.randint(0, 2))) for _ in parts
        )
        yield "".join(part + gap for part, gap in zip(parts, gaps, strict=True))


def test_what_was_redacted_passes_and_a_labelled_secret_goes_whatever_is_around_it():
    for text in jumbles(SECRETS, 3000):
        assert redacted(redacted(text)) == redacted(text), text
        assert "s3cr3t" not in redacted(f"{text}\n\npassword=s3cr3t\n{text}"), text


def test_a_period_is_never_empty_and_is_named_by_words_of_the_question():
    found = 0
    for index, text in enumerate(jumbles(TIMES, 6000, spaced=0.9)):
        now = parse_time("2024-01-01T09:00Z") + index % 800 * DAY
        if period := find_period(text, now):
            found += 1
            assert EARLIEST <= period.valid_from < period.valid_to <= LATEST + 1, text
            assert period.text in " ".join(text.split())
        spans = [*periods(plain(text), now, now), *filter(None, [lasting(plain(text), now, 1)])]
        assert all(start <= end for start, end in spans), text
    assert found > 500


def test_a_text_has_the_terms_that_it_asks_for_and_an_excerpt_is_a_part_of_it():
    for text in jumbles(WORDS, 1500):
        assert finer_terms(text, "english", asked=True) <= finer_terms(text, "english"), text
        assert all(terms(text, "english")) and fold(text)
        part = best_part(text * 5, text[:12], "english", 30)
        assert len(part) <= 30 and part in text * 5
