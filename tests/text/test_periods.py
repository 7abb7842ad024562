import pytest

from hitherto.text.periods import find_period
from hitherto.wire.times import format_time, parse_time


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("married in 1994?", "1994-01-01 1995-01-01"),
        ("on 3rd of March, 2026", "2026-03-03 2026-03-04"),
        ("as of Dec. 31, 2025", "2025-12-31 2026-01-01"),
        ("status 2026-02", "2026-02-01 2026-03-01"),
        ("in Q4 2025", "2025-10-01 2026-01-01"),
        ("between 2001 and 2003", "2001-01-01 2004-01-01"),
        ("before 2020", "-4000-01-01 2020-01-01"),
        ("last month", "2025-12-01 2026-01-01"),
        ("in May", "2025-05-01 2025-06-01"),
        ("2 days ago", "2026-01-13 2026-01-14"),
        ("2025年3月住在哪里", "2025-03-01 2025-04-01"),
        ("listens on 8080", None),
        ("may I use 2048 tokens", None),
        ("on 2026-02-30", None),
        ("What changed in the last 3 days?", "2026-01-12T12:00:00Z 2026-01-15T12:00:00Z"),
        ("over the past two weeks", "2026-01-01T12:00:00Z 2026-01-15T12:00:00Z"),
        ("errors, last 24 hours", "2026-01-14T12:00:00Z 2026-01-15T12:00:00Z"),
        ("in the past month", "2025-12-15T12:00:00Z 2026-01-15T12:00:00Z"),
        ("What broke two weeks ago?", "2025-12-29 2026-01-05"),
        ("2 weeks ago", "2025-12-29 2026-01-05"),
        ("twenty-one days ago", "2025-12-25 2025-12-26"),
        ("a couple of days ago", "2026-01-13 2026-01-14"),
        ("What shipped last Tuesday?", "2026-01-13 2026-01-14"),
        ("last Thursday", "2026-01-08 2026-01-09"),
        ("What broke on Monday?", "2026-01-12 2026-01-13"),
        ("What is due on Monday?", "2026-01-19 2026-01-20"),
        ("on Tuesday last week", "2026-01-06 2026-01-07"),
        ("next Friday", "2026-01-16 2026-01-17"),
        ("since Monday", "2026-01-12 9999-12-31T23:59:59.999Z"),
        ("Where did Orla hike last weekend?", "2026-01-10 2026-01-12"),
        ("over the weekend", "2026-01-10 2026-01-12"),
        ("this weekend", "2026-01-17 2026-01-19"),
        ("What is due today?", "2026-01-15 2026-01-16"),
        ("in today's standup", "2026-01-15 2026-01-16"),
        ("What's next week like?", "2026-01-19 2026-01-26"),
        ("What merged this week?", "2026-01-12 2026-01-19"),
        ("last quarter", "2025-10-01 2026-01-01"),
        ("What failed the day before yesterday?", "2026-01-13 2026-01-14"),
        ("the day after tomorrow", "2026-01-17 2026-01-18"),
        ("on March 3rd", "2025-03-03 2025-03-04"),
        ("in March last year", "2025-03-01 2025-04-01"),
        ("in Jan?", "2026-01-01 2026-02-01"),
        ("in the summer of 2019", "2019-01-01 2020-01-01"),
        ("the war of 1812", "1812-01-01 1813-01-01"),
        ("Who was king in 1024?", "1024-01-01 1025-01-01"),
        ("What was the price before 2020?", "-4000-01-01 2020-01-01"),
        ("at 2025-04-09T10:00Z", "2025-04-09 2025-04-10"),
        ("Which buffer has a size of 1024?", None),
        ("a batch of 2000", None),
        ("Who raised the limit from 2000 to 2048?", None),
        ("It fails after 1500 requests", None),
        ("a film at 1080", None),
        ("Who uses model-2024-08-06?", None),
        ("gpt-4o-2024-08-06", None),
        ("api-version=2024-02-01", None),
        ("What is in 2025-04-09.md?", None),
        ("logs/2025-04-09", None),
        ("What is in Jan's report?", None),
        ("in April Okoye’s team", None),
        ("a review by Jan", None),
        ("this may fail", None),
        ("her last year at school", None),
        ("the last day of the sprint", None),
        ("What does date.today() give?", None),
        ("on Tuesdays", None),
        ("What was the last year that she lived there?", None),
    ],
)
def test_the_period_of_a_question_asked_on_a_thursday(question, expected):
    period = find_period(question, parse_time("2026-01-15T12:00Z"))
    assert (period and f"{format_time(period.valid_from)} {format_time(period.valid_to)}") == expected


def test_on_a_sunday_last_weekend_is_the_one_that_has_ended():
    assert find_period("last weekend", parse_time("2026-01-18T12:00Z")).valid_to == parse_time("2026-01-12")
