"""The period that an English question asks about."""

import re

from hitherto.text.relative_dates import MONTH, RELATIVE, relative_span
from hitherto.text.spans import calendar_span, months_span
from hitherto.text.words import is_stop_word
from hitherto.wire.recall import Period
from hitherto.wire.times import EARLIEST, LATEST, MONTHS

_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_LEADS_TO_A_DATE = r"in|during|of|on|at|by|since|until|around|before|after|between|from|to|and|year|early|late|mid"
_DATES = re.compile(
    rf"""\b(?:
        (?P<iso>\d{{4}}-\d\d(?:-\d\d)?(?![\d-])|\d{{4}}/\d\d?/\d\d?(?![\d/]))
      | (?P<named>(?:{_DAY}\s(?:of\s)?)?{MONTH}(?:\s{_DAY})?(?:,\s?|\s|\sof\s)\d{{4}})\b
      | q(?P<quarter>[1-4])\s(?:of\s)?(?P<quarter_year>\d{{4}})\b
      | the\s(?P<decade>[12]\d\d0)s\b
      | (?P<lead>{_LEADS_TO_A_DATE})\s(?P<year>\d{{4}})\b(?![-/.,]\d)
    )|(?P<han>\d{{4}}年(?:\d\d?月(?:\d\d?日)?)?)""",
    re.VERBOSE,
)
_CONTEXT = 48  # characters on each side, which say whether a match is a date
_ENDS_A_NAME = re.compile(
    r"(?:[a-z][\d.]*[-/\\.]|(?<!date)(?<=[a-z])[:=]|[@#_]|\b(?:version|model|ticket|invoice|tag|branch) )\Z"
)
_GOES_ON_AS_A_NAME = re.compile(r"[-./\\@][a-z]|[_(]|(?!t\d)[a-z]")
_MEASURE = re.compile(
    r"\b(?:(?:size|length|width|height|depth|limit|count|total|number|value|port|timeout|budget|price|cost|rate|score"
    r"|dimension|resolution|batch|buffer|quota|cap|fee|amount|sum|salary|rent|code|id|offset|seed|token|window"
    r"|weight|speed|distance|threshold|interval|delay|row|line|page|error|listen|balance|average)s?"
    r"|capacity|latency|population|quantity|max|maximum|min|minimum|(?:multipl|divid|increas|decreas|reduc)\w+)\b"
)
_UNIT = re.compile(
    r" ?(?:%|[€$£]|x ?\d)| (?:ms|[kmgt]i?b|px|dpi|[kmg]?hz|rpm|k[mg]|usd|eur|gbp|people|feet|[a-z]*(?:second|byte)s?"
    r"|(?:bit|word|row|token|line|step|item|user|request|record|file|character|char|pixel|minute|hour|day|year|epoch"
    r"|iteration|attempt|call|dollar|euro|point|mile|meter|metre|page|message|test|case|run|sample|unit|time|error"
    r"|connection|dimension|commit|event|document|chunk|customer|order|job|node)s|retries|tries|entries|queries)\b"
)
_PART_OF_A_YEAR = re.compile(
    r"\b(?:as|spring|summer|autumn|fall|winter|start|beginning|middle|end|half|quarter|rest|all|class|months?) \Z"
)
_NO_TIME_BEFORE = re.compile(
    r"\b(?:my|your|his|her|its|our|their|every|each)(?: very)? \Z|\w(?<!what)(?<!who)(?<!it)['’]s \Z"
)
_NO_TIME_AFTER = re.compile(r" (?:of|at (?:school|college|university))\b")
_WITHIN = re.compile(r"\b(?:in|over|during|for|within|from|of|since) \Z")
_LOOKS_AHEAD = re.compile(r"\b(?:will|due|going to|upcoming|planned|scheduled)\b")
_OPEN_ENDED = re.compile(r"(?<!day )(?<!week )\b(before|until|after|since) $")


def find_period(question: str, now: int) -> Period | None:
    """Several dates give the span that covers them. Days are UTC, and "last month" counts from `now`."""
    text = " ".join(question.split())
    lowered = "".join(letter.lower()[0] for letter in text)  # keeps every offset
    spans: list[tuple[re.Match[str], int, int]] = []
    for found in _DATES.finditer(lowered):
        if (spans or found["lead"] not in ("to", "and")) and _is_date(found) and (span := _absolute(found)):
            spans.append((found, *span))
    if not spans:
        ahead = bool(_LOOKS_AHEAD.search(lowered))
        for found in RELATIVE.finditer(lowered):
            if _is_time(found, text) and (span := relative_span(found, now, ahead=ahead)):
                spans.append((found, *span))
    if not spans:
        return None
    first = spans[0][0]
    begins = first.start("year") if first.groupdict().get("year") else first.start()
    start, end = min(span[1] for span in spans), max(span[2] for span in spans)
    if len(spans) == 1 and (lead := _OPEN_ENDED.search(lowered[:begins])):
        start, end = {"before": (EARLIEST, start), "until": (EARLIEST, end), "after": (end, LATEST)}.get(
            lead[1], (start, LATEST)
        )
        begins = lead.start()
    return Period(text[begins : spans[-1][0].end()], start, end)


def dated_span(phrase: str) -> tuple[int, int] | None:
    """The period of a lower-case phrase that is a date with a year, and nothing more."""
    found = next(filter(None, (_DATES.fullmatch(lead + phrase) for lead in ("", "in ", "the "))), None)
    return _absolute(found) if found else None


def _around(found: re.Match[str], text: str) -> tuple[str, str]:
    return text[max(found.start() - _CONTEXT, 0) : found.start()], text[found.end() : found.end() + _CONTEXT]


def _is_date(found: re.Match[str]) -> bool:
    """Rather than a part of a name, as in "model-2024-08-06", or an amount, as in "a size of 1024"."""
    before, after = _around(found, found.string)
    if found["han"]:
        return True
    if _GOES_ON_AS_A_NAME.match(after) or (found["iso"] and _ENDS_A_NAME.search(before)):
        return False
    if not (lead := found["lead"]):
        return True
    if _UNIT.match(after):
        return False
    if lead in ("in", "during", "since", "year", "early", "late", "mid") or _PART_OF_A_YEAR.search(before):
        return True
    year, near = int(found["year"]), before.split()[-4:]
    if 1990 < year < 2040 and year != 2000 and lead in ("before", "after", "until", "between", "and"):
        return True
    if _MEASURE.search(" ".join(near)) or year % 256 == 0 or (lead == "of" and {"a", "an"} & {*near[-3:]}):
        return False
    return 1900 < year < 2040 if lead in ("on", "at") else year < 2100 and (year % 100 != 0 or year >= 1800)


def _is_time(found: re.Match[str], text: str) -> bool:
    """Rather than "today.md", "her last year at school" or "in Jan's report". `text` has its capitals."""
    before, after = _around(found, text)
    if _GOES_ON_AS_A_NAME.match(after.lower()) or _ENDS_A_NAME.search(before.lower()):
        return False
    if found["month"]:
        if found["day_before"] or found["day_after"]:
            return not _UNIT.match(after)
        surname = re.match(r" ([A-Z][a-z]+)", after) if not found[0].endswith(".") else None
        is_person = after.startswith(("'s", "’s")) or (surname and not is_stop_word(surname[1].lower(), "english"))
        # "By Jan" and "from April" name people as often as months.
        is_doubtful = not found["month_lead"] and not before.lower().endswith(("since ", "until ", "before ", "after "))
        return not is_person and not is_doubtful and found[0].rstrip(".") != "this may"
    if found["near"] or found["distance"]:
        return True
    if found["reach"] == "last" and not found["length"] and not _WITHIN.search(before.lower()):
        return False  # "the last year that she lived there"
    is_a_part = _NO_TIME_AFTER.match(after.lower()) and not (found["length"] or found[0].startswith("this"))
    return not is_a_part and not _NO_TIME_BEFORE.search(before.lower())


def _absolute(found: re.Match[str]) -> tuple[int, int] | None:
    if found["quarter"]:
        return months_span(int(found["quarter_year"]), int(found["quarter"]) * 3 - 2, 3)
    if found["decade"]:
        return months_span(int(found["decade"]), 1, 120)
    numbers = [int(number) for number in re.findall(r"\d+", found[0])]
    if found["named"]:
        month = next(MONTHS[word] for word in re.findall("[a-z]+", found[0]) if word in MONTHS)
        return calendar_span(numbers[-1], month, *numbers[:-1][:1])
    return calendar_span(*numbers) if numbers[0] < 2200 else None  # a port or a count is no year
