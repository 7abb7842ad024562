"""Scoring a path by how much of the question it accounts for. It has no I/O; docs/recall.md gives the rules."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from hitherto.features.recall.cues import Cue, acts, are_akin, in_phrases, place_of, read_cues
from hitherto.features.recall.mentions import WORD, Mention
from hitherto.text.negation import is_negated
from hitherto.text.words import terms

NAME_WORD = 1.5  # for each word of the name that a path starts from
STEP = 0.4  # what any step costs
PHRASE = 1.0  # for a step that is the first to account for a phrase that asks for one
FURTHER_WORD = 0.3  # for each other word that it is the first to account for
GUESS = 0.5  # for a step that accounts for no such phrase, while one is left over
LAST_GUESS = 0.5  # the same, at the end of a path, where the phrase must lie beyond those accounted for
ANSWER = 0.3  # for ending with a word of the phrase that the question opens with
INWARD = 0.2  # against a step from a value to its subject
BLIND_INWARD = 0.7  # the same, if it is a guess
TURNING = 0.4  # against going on from a value to another subject that has it
OUT_OF_ORDER = 0.4
WRONG_WAY = 0.9
DOUBT = 0.6  # against a denial, and what is only planned, supposed or likely outdated
MEANING = 0.3  # against a guess that is farther from the question's vector than another at the same entity
_LONGEST_NAME = 6  # words; a longer value is a text
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")  # as in "isMarriedTo"


class Link(Struct, gc=False):
    """A claim, as seen from one of its ends."""

    item_id: int
    mark: int
    near: str
    far: str
    inward: bool
    predicate: str
    statement: str
    user_key: int = 0
    doubtful: bool = False
    disputed: bool = False
    cosine: float | None = None
    outdated_by: int | None = None
    cues: dict[int, bool | None] = {}  # those of the question that it has, and whether its near end acts in each


class Trail(NamedTuple):
    seed: Mention
    cues: Mapping[int, Cue]  # those outside the seed
    nodes: tuple[str, ...]
    links: tuple[Link, ...]
    left: frozenset[int]  # the cues that it has not accounted for
    open_phrases: frozenset[int]  # those that ask for a step, and of which it has accounted for no word
    earned: float
    score: float  # with what holds only if it ends here
    guesses: int = 0
    last_guesses: int = 0  # those since it last accounted for a phrase
    last_cue: Cue | None = None

    @property
    def end(self) -> str:
        return self.links[-1].far if self.links else self.seed.name


class Guide:
    """A question, as it judges steps."""

    def __init__(self, query: str, language: str, aside: str = "") -> None:
        self.query, self.language = query, language
        start = query.find(aside)  # a date has been read already
        self.cues = [cue for cue in read_cues(query, language) if not start <= cue.start < start + len(aside)]
        self._akin: dict[str, list[int]] = {}

    def _akin_to(self, word: str) -> list[int]:
        if word not in self._akin:
            own = terms(f"{word} {_HUMP.sub(' ', word)}", self.language)
            self._akin[word] = [at for at, cue in enumerate(self.cues) if any(are_akin(cue.term, one) for one in own)]
        return self._akin[word]

    def start(self, seed: Mention, node: str) -> Trail:
        own = {at for at, cue in enumerate(self.cues) if seed.start <= cue.start < seed.end}
        cues = in_phrases(self.query, self.cues, seed.start, seed.end)
        # A capital is some evidence of a name. Any word may happen to be the value of a claim.
        proper = 1 + (not self.query[seed.start : seed.end].islower())
        earned = NAME_WORD * proper * len(own) * min(len(own) / (len(terms(seed.name, self.language)) or 1), 1)
        phrases = frozenset(cue.phrase for cue in cues.values() if cue.is_step)
        return Trail(seed, cues, (node,), (), frozenset(cues), phrases, earned, earned)

    def read(self, link: Link) -> None:
        """Fill in the cues that a link has, outside the name that it is reached by."""
        text = link.statement
        near, far = place_of(link.near, text), place_of(link.far, text)
        named = [self._akin_to(word) for word in WORD.findall(link.far)]
        # "Head of state" does not ask for the United States of America.
        counts = link.far == text or len(named) > _LONGEST_NAME or 2 * sum(map(bool, named)) >= len(named)
        found = [*(named if counts else ()), *map(self._akin_to, WORD.findall(link.predicate))]
        link.cues = {at: None for cues in found for at in cues}
        for word in WORD.finditer(text):
            start = word.start()
            if (cues := self._akin_to(word[0])) and start not in near and start not in far:
                way = acts(text, near.start, near.stop, Cue("", *word.span())) if near else None
                link.cues |= dict.fromkeys(cues, way)
        link.doubtful |= is_negated(text) and is_negated(text.replace(link.near, " ").replace(link.far, " "))

    def steps(self, trail: Trail, links: Sequence[Link]) -> Iterator[Trail]:
        """The trail with each of the links at its end added, but for their nodes."""
        seed = trail.seed
        links = [link for link in links if all(link.mark != passed.mark for passed in trail.links)]
        asked = {at: acts(self.query, seed.start, seed.end, self.cues[at]) for at in trail.left}
        nearest_first = sorted(trail.left, key=lambda at: abs(self.cues[at].start - seed.start))
        # Word order is weak evidence, so it only chooses between links that have the same word.
        rightly = {at for link in links for at, way in link.cues.items() if way is asked.get(at, ...)}
        cosines = [link.cosine for link in links if link.cosine is not None and not link.inward]
        best, spread = max(cosines, default=0), max(cosines, default=0) - min(cosines, default=0)
        for link in links:
            once: dict[str, int] = {}  # a word that is said twice asks for two steps
            for at in nearest_first:
                if at in link.cues:
                    once.setdefault(self.cues[at].term, at)
            wrong = any(at in rightly and link.cues[at] is (not asked[at]) for at in once.values())
            # Models differ in the range of their cosines, so each counts by its place among the others.
            distance = max(best - link.cosine, 0) / spread if spread and link.cosine is not None else 0
            yield _step(trail, link, list(once.values()), wrong_way=wrong, distance=distance)

    def left_over(self, trail: Trail) -> list[Cue]:
        return [self.cues[at] for at in sorted(trail.left)]


def _step(trail: Trail, link: Link, taken: Sequence[int], *, wrong_way: bool, distance: float) -> Trail:
    """`taken` are the cues that the link is the first to have, from the nearest to the seed."""
    cues, last = trail.cues, trail.links[-1] if trail.links else None
    closing = [cues[at] for at in taken if cues[at].phrase in trail.open_phrases]
    gain = FURTHER_WORD * (len(taken) - bool(closing)) - STEP - WRONG_WAY * wrong_way
    gain -= DOUBT * (link.doubtful or link.outdated_by is not None)
    if closing:
        gain += PHRASE - INWARD * link.inward - OUT_OF_ORDER * (not any(_is_beyond(trail, cue) for cue in closing))
    else:
        gain -= BLIND_INWARD * link.inward + MEANING * distance
    if last and link.inward != last.inward and link.predicate == last.predicate:
        gain -= TURNING
    longer = trail._replace(
        links=(*trail.links, link),
        left=trail.left.difference(taken),
        open_phrases=trail.open_phrases - {cue.phrase for cue in closing},
        earned=trail.earned + gain,
        guesses=trail.guesses + (not closing),
        last_guesses=0 if closing else trail.last_guesses + 1,
        last_cue=closing[0] if closing else trail.last_cue,
    )
    return longer._replace(score=longer.earned + _for_ending(longer))


def _is_beyond(trail: Trail, cue: Cue) -> bool:
    """A question is read outwards from its name: "the manager of the owner of X" asks for the owner first."""
    low, high = sorted([(trail.last_cue or trail.seed).start, trail.seed.start])
    return not low < cue.start < high


def _for_ending(trail: Trail) -> float:
    """A question may ask for a step in other words than the claim has, as "nationality" does for "citizen"."""
    earlier = min(trail.guesses - trail.last_guesses, len(trail.open_phrases))
    beyond = {cue.phrase for cue in trail.cues.values() if cue.phrase in trail.open_phrases and _is_beyond(trail, cue)}
    last = min(trail.last_guesses, len(beyond), len(trail.open_phrases) - earlier)
    opening = [cue for at in trail.links[-1].cues if (cue := trail.cues.get(at)) and not cue.phrase]
    # "Where did the owner of X die?" opens with a phrase that is not what it asks for.
    name_is_last = all(cue.start < trail.seed.start for cue in trail.cues.values())
    answers = any(name_is_last or not cue.is_step for cue in opening)
    return GUESS * earlier + LAST_GUESS * last + ANSWER * answers
