"""What the wording of a line in a MEMORY.md file says about its part there."""

import re

from hitherto.wire.times import MONTHS

_MONTH = rf"(?:{'|'.join(MONTHS)})[.,]?"
_DAY = (
    r"-?\d{4}[-/.]\d\d?[-/.]\d\d?(?:T[\d:.]+(?:Z|[+-]\d\d:\d\d))?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    rf"|\d\d?(?:st|nd|rd|th)? {_MONTH} \d{{4}}|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}"
)
_DATE = rf"{_DAY}|\d{{4}}-\d\d(?![\d-])|YYYY-MM-DD"
_OURS = re.compile(rf"({_DATE}|\d{{4}}) — (.+)")
LEADING_DATE = re.compile(
    rf"[*_\[(`]*({_DATE})(?!\w)(?: \d\d:\d\d(?::\d\d)?\b)?[*_\])`]*\s*(?:[:|—–：-]+[*_]*\s*)?(.*)", re.I | re.S
)
_TRAILING_DATE = re.compile(
    rf"(?:[(\[](?:as of|added|updated|recorded)?:? ?({_DATE})[)\]]|[—–:-] ({_DATE}))[*_.]*$", re.I
)
INNER_DATE = re.compile(rf"(?<![\w./-])({_DAY}|\d{{4}}年\d\d?月\d\d?日)(?![^\W_]|[./-]\d)", re.I)
FIELD = re.compile(
    r"\s*+(?:[-+*]\s+)?[*_]*+(date|topic|fact|replaces|supersedes)[*_]*\s*[:：][*_]*(?:\s+|$|(?=\w))(.*)", re.I
)
_LABEL = re.compile(r"(?:\*\*|__)([^*\n]{1,80}?)(?::(?:\*\*|__)|(?:\*\*|__)\s*[:—–-])\s*(.+)", re.S)
_LINK = re.compile(r"\[([^]\n]+)]\(([^)\n]*)\)\s*(?:[:—–-]+\s*(.+))?", re.S)
PLACEHOLDER = re.compile(
    r"[\W_]*|\[[^]]*]|<(?!\w+://)[^>]*>|\{.*}"
    r"|[*_(]*(?:tbd|todo|n/a|none|empty|(?:none|nothing|no \w++)[\w ]* yet)[.*_)]*"
    r"|[*_]*last (?:updated|modified|reviewed)\b.*|_\(?[^_]+_|\*?\([^)]*\)\*?",
    re.I,
)
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
WEEKDAY = re.compile(rf"\W*{_WEEKDAY}\W*", re.I)
_OF_ANY_TITLE = re.compile(
    r"\b(?:memory|memories|notes?|index|log|journal|daily|project|agents?|claude|long.term|persistent|auto|my|our|the"
    rf"|md|for|of|on|from|about|{_WEEKDAY})\b",
    re.I,
)
# Words under which a line no longer says that something is so.
_TURNING = re.compile(
    r"\b(?:never|not?|\w+n['’]?ts|\w+n['’]t|dont|cannot|avoid\w*|forbidden|banned|prohibited|disallowed|unsupported"
    r"|deprecated|obsolete|outdated|old|former\w*|previous\w*|rejected|abandoned|dropped|removed|superseded|wrong|false"
    r"|myths?|mistakes?|anti.?patterns?|bad|out of scope|off.limits|to.?dos?|backlog|planned|plans|ideas?|proposed"
    r"|proposals?|maybe|pending|next steps|wish\w*|unverified|unconfirmed|questions?|if|when|unless|only|before|after"
    r"|nie(?:mals)?|nicht|jamais|pas|nunca|mai|não|никогда|нельзя|не)\b|禁止|不要|[❌🚫⛔✗]",
    re.I,
)
_POINTS_AHEAD = re.compile(
    r"\b(?:following|follows?\W*$|below|these|(?:this|next) list|(?:of|do) this\b)|^\W*(?:things|what|here)\b"
    r"|\b(?:never|not|avoid)(?: \w+)?\W*$",
    re.I,
)


def first_words(fact: str) -> str:
    """A topic for a fact that has none."""
    return " ".join(re.split(r"[.!?:;,]\s|[。，\n]", fact.strip())[0].split()[:5])[:48].strip(" .") or "Note"


def split_date(text: str) -> tuple[str | None, str]:
    """The date at either end of a heading or bullet, as written, and the rest."""
    if found := _OURS.fullmatch(text) or LEADING_DATE.fullmatch(text):
        return found[1], found[2].strip()
    if found := _TRAILING_DATE.search(text, max(len(text) - 60, 0)):
        return found[1] or found[2], text[: found.start()].strip()
    return None, text


def split_recorded(text: str) -> tuple[str | None, str]:
    """Like `split_date`, but the date stays where it is what the text tells, as in "Launch: 2026-05-01"."""
    date, rest = split_date(text)
    told = date and (text.startswith((f"{date} is ", f"{date} was ")) or text[len(rest) :].startswith(f": {date}"))
    return (None, text) if told else (date, rest)


def split_label(text: str) -> tuple[str | None, str, str]:
    """The bold label or link that a text begins with, the rest, and where the link leads."""
    if found := _LABEL.fullmatch(text):
        return found[1].strip(), found[2], ""
    if found := _LINK.fullmatch(text):
        return found[1].strip(), found[3] or found[1], found[2]
    return None, text, ""


def is_field(line: str, *names: str) -> bool:
    return bool((found := FIELD.match(line)) and found[1].lower() in names)


def says_something(title: str) -> bool:
    """Whether a title tells what its file is about, as "Billing service" does and "Project memory" does not."""
    return any(map(str.isalpha, _OF_ANY_TITLE.sub("", INNER_DATE.sub("", title))))


def ends_in_colon(text: str) -> bool:
    return text.rstrip("*_ ").endswith((":", "："))


def qualifies(heading: str) -> bool:
    """Whether what stands under the heading would be misread without it."""
    return ends_in_colon(heading) or bool(_TURNING.search(heading))


def leads_in(text: str) -> bool:
    """Whether a paragraph that stands just above a list is about that list."""
    is_sentence = text.rstrip("*_ )").endswith(tuple(".!。！"))
    return not is_sentence or text.endswith(("..", "**")) or bool(_POINTS_AHEAD.search(text[-300:]))
