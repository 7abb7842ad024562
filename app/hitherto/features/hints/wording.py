"""What the judge reads in one claim. The lists of words are English; the rest holds for any language."""

import re

from msgspec import Struct

from hitherto.text.negation import is_negated
from hitherto.text.words import terms, words

READ = 600  # characters; a long text is judged by its opening
# As a subject or a predicate, these name nothing.
_UNNAMED = frozenset(
    "note notes memory_entry memory fact facts info detail details context general observation".split()
)


def _any_of(listed: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(listed.split()).replace('_', ' ')})\b")


_CHANGES = _any_of(
    r"""switch(?:ed|ing) mov(?:ed|ing) migrat(?:ed|ing) chang(?:ed|ing) replac(?:ed|es|ing) relocated renamed swapped
    (?:up|down)graded updated bumped raised lowered increased decreased reduced extended shortened doubled halved cut
    scaled rescheduled postponed delayed pushed slipped promoted transferred reassigned converted reverted ported
    handed t(?:ook|akes|aken)_over (?:gone|went)_(?:over|up|down|back) down_to rolled_back became turned
    stopped quit left dropped cancell?ed ended closed
    (?<!is_)sold removed retired deprecated abandoned ditched discontinued
    disabled lifted g[ai]ven?_up pulled_out shut_down broke_up divorced resigned fixed resolved repaired recovered
    finished no_longer any_?more instead now nowadays these_days going_forward from_next as_of again actually
    rewrote traded deleted healed correction used_to previously formerly"""
)
_BEGINS = _any_of("new started began joined got bought signed accepted just since after currently recently old settled")
_ADDS = _any_of("also too$ as_well another additionally in_addition besides second_one added")
# Of these, one thing seldom excludes another.
_MANY = _any_of(
    r"""likes? loves? enjoys? hates? dislikes? knows? speaks? supports owns? visited met read watched tried allergic
    allerg(?:y|ies) interested interests? hobb(?:y|ies) skills? afraid depends includes? contains? accepts? offers?
    reported mentioned friends? tags? rules? issues? lessons? features? todo member never
    went bought ate attended saw learne?[dt] good_at"""
)
# These say little of which property is meant, so what follows them may be any.
_VAGUE = _any_of("prefers? preferences? uses? has have wants? needs? plays? takes? does")
# What people most often have one of, and say in words that share no stem. Each counts as one more term.
_TOPICS = {
    "#home": _any_of(
        r"""(?:lives?|living|lived|based|settled|resides?)_(?:in|at|near|outside)
        (?:moved|moving|relocated)_(?:back_)?to apartment flat residence address"""
    ),
    "#job": _any_of(
        r"""work(?:s|ing|ed)?_(?:at|for|as) job employ(?:er|ed|s) hired joined promoted role career resigned retired
        laid_off freelanc\w+ position"""
    ),
    "#diet": _any_of(r"diet vegan vegetarian pescatarian keto paleo omnivore meat eats? eating"),
    "#plan": _any_of(r"plan tier subscri\w+ (?:up|down)graded premium membership"),
    "#partner": _any_of("married engaged dating single divorced broke_up separated"),
    "#name": _any_of("name (?:be|is)_called call_(?:me|him|her|them) goes_by renamed titled?"),
    "#contact": _any_of("contact reached reach_(?:me|him|her|them) talk_to"),
    "#boss": _any_of("manager boss reports?_to supervisor"),
    "#lead": _any_of("owner owned leads? led run_by responsible in_charge took_over handed"),
    "#price": _any_of("costs? prices? budget spend fees? rent"),
    "#due": _any_of("deadline due"),
    "#limit": _any_of("limit(?:s|ed)? cap(?:s|ped)? max maximum up_to"),
    "#travel": _any_of("drives? car commutes? cycles?"),
}
# "Maya's sister lives in Glasgow" is not about Maya.
_RELATIVE = re.compile(
    r"^(?:\w+ ){0,2}(?:s|my|his|her|their|our) (?:\w+ )?(sister|brother|mother|mum|mom|father|dad|parents|son|daughter"
    r"|wife|husband|partner|aunt|uncle|cousin|friend|roommate|colleague|neighbou?r|grand\w+)\b"
)
_KINDS_OF_VALUE = {
    "number": re.compile(r"\b\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve)\b"),
    "day": _any_of(r"(?:mon|tues|wednes|thurs|fri|satur|sun)days? weekdays? weekends? daily weekly monthly"),
    "month": _any_of("january february march april may june july august september october november december"),
}
_DISLIKES = _any_of("hates? dislikes?")
_LETTER_A = re.compile(r"(?<=\w )A\b")  # in "plan A" it is no stop word
_TOKEN = re.compile(r"\w+(?:[.:/_-]\w+)*")


class Wording(Struct):
    sequence: list[str]  # every word of the statement, stemmed
    content: list[str]  # those that are no stop word and no cue
    terms: set[str]  # and those of the subject, predicate and value
    names: set[str]  # terms that are capitalised or have a digit
    subject: frozenset[str]  # empty unless one was given, and likewise the next two
    predicate: frozenset[str]
    value: frozenset[str]
    topics: set[str]
    relative: str
    kinds_of_value: set[str]
    changes: set[str]
    begins: bool
    adds: bool
    many: set[str]
    vague: set[str]
    negated: bool


def read_wording(statement: str, subject: str, predicate: str, value: str, language: str) -> Wording:
    text = _LETTER_A.sub("Aa", statement[:READ])
    plain = " ".join(words(text))
    labelled = f"{plain} {' '.join(words(predicate))}"

    def named(name: str) -> frozenset[str]:
        given = name != statement and name.lower() not in _UNNAMED
        return frozenset(terms(name[:READ], language) or words(name[:READ]) if given else ())

    content = terms(_ADDS.sub("", _CHANGES.sub("", plain)), language)
    names = [token for token in _TOKEN.findall(text)[1:] if token != token.lower() or any(map(str.isdigit, token))]
    topics = {topic for topic, pattern in _TOPICS.items() if pattern.search(labelled)}
    return Wording(
        sequence=terms(text, language, keep_stop_words=True),
        content=content,
        terms={*content, *topics, *named(subject), *named(predicate), *named(value)},
        names=set(terms(" ".join(names), language)),
        subject=named(subject),
        predicate=named(predicate),
        value=named(value),
        topics=topics,
        relative=found[1] if (found := _RELATIVE.match(plain)) else "",
        kinds_of_value={kind for kind, pattern in _KINDS_OF_VALUE.items() if pattern.search(plain)},
        changes=set(_CHANGES.findall(plain)),
        begins=bool(_BEGINS.search(plain)),
        adds=bool(_ADDS.search(plain)) and not _CHANGES.search(plain.replace("now", "")),
        many={word.removesuffix("s") for word in _MANY.findall(labelled)},
        vague=set(terms(" ".join(_VAGUE.findall(labelled)), language, keep_stop_words=True)),
        negated=is_negated(text) or bool(_DISLIKES.search(plain)),
    )
