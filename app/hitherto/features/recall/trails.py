"""Scoring a path by how much of the question it accounts for. It has no I/O; docs/recall.md gives the rules."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from hitherto.features.recall.cues import Cue, acts, are_akin, read_cues
from hitherto.features.recall.mentions import Mention
from hitherto.text.negation import is_negated
from hitherto.text.words import terms

NAME_WORD = 1.5  # for each word of the name that a path starts from
WORD = 1.0  # for the first word of the question that a step accounts for
FURTHER_WORD = 0.5
STEP = 0.3  # what any step costs
GUESS = 0.55  # for a step that has no word of the question, while a phrase of it is left over
ECHO = 0.2  # for one that has only words that earlier steps took
INWARD = 0.15  # against a step from a value to its subject
BLIND_INWARD = 0.5
TURNING = 0.4  # against going on from a value to another subject that has it
OUT_OF_ORDER = 0.4
WRONG_WAY = 0.9
DOUBT = 0.6  # against a denial, and what is only planned, supposed or likely outdated
MEANING = 0.8


class Link(Struct, gc=False):
    """A claim, as seen from one of its ends."""

    item_id: int
    mark: int
    near: str
    far: str
    inward: bool
    predicate: str
    statement: str
    doubtful: bool = False
    disputed: bool = False
    cosine: float | None = None
    meaning: float = 0  # how its cosine stands among those of the other links, from -1 to 1
    outdated_by: int | None = None
    cues: dict[int, bool | None] = {}  # those of the question that it has, and whether its near end acts in each


class Trail(NamedTuple):
    seed: Mention
    nodes: tuple[str, ...]
    links: tuple[Link, ...]
    left: frozenset[int]  # the cues that it has not accounted for
    open_phrases: frozenset[int]  # those of which it has accounted for no word
    earned: float
    guesses: int = 0
    last_cue: int | None = None
    last_matched: bool = False

    @property
    def score(self) -> float:
        return self.earned + GUESS * min(self.guesses, len(self.open_phrases))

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

    def akin_to(self, term: str) -> list[int]:
        if term not in self._akin:
            self._akin[term] = [at for at, cue in enumerate(self.cues) if are_akin(cue.term, term)]
        return self._akin[term]

    def start(self, seed: Mention, node: str) -> Trail:
        own = {at for at, cue in enumerate(self.cues) if seed.start <= cue.start < seed.end}
        left = frozenset(range(len(self.cues))) - own
        # A capital is some evidence of a name. Any word may happen to be the value of a claim.
        proper = 1 + (not self.query[seed.start : seed.end].islower())
        earned = NAME_WORD * proper * len(own) * min(len(own) / (len(terms(seed.name, self.language)) or 1), 1)
        return Trail(seed, (node,), (), left, frozenset(self.cues[at].phrase for at in left), earned)

    def read(self, link: Link) -> None:
        """Fill in the cues that a link has, outside the name that it is reached by."""
        text = link.statement
        start = text.lower().find(link.near.lower())
        end = start + len(link.near)
        rest = text if start < 0 else f"{text[:start]} {text[end:]}"
        link.doubtful |= is_negated(rest.replace(link.far, " "))
        found = terms(f"{rest} {link.predicate} {link.far}", self.language)
        link.cues = {at: None for term in found for at in self.akin_to(term)}
        if link.cues and start >= 0:
            for own in read_cues(text, self.language):
                if not start <= own.start < end:
                    link.cues |= dict.fromkeys(self.akin_to(own.term), acts(text, start, end, own))

    def steps(self, trail: Trail, links: Sequence[Link]) -> Iterator[Trail]:
        """The trail with each of the links at its end added, but for their nodes."""
        seed = trail.seed
        asked = {at: acts(self.query, seed.start, seed.end, self.cues[at]) for at in trail.left}
        nearest_first = sorted(trail.left, key=lambda at: abs(self.cues[at].start - seed.start))
        # Word order is weak evidence, so it only chooses between links that have the same word.
        rightly = {at for link in links for at, way in link.cues.items() if way is asked.get(at, ...)}
        for link in links:
            once: dict[str, int] = {}  # a word that is said twice asks for two steps
            for at in nearest_first:
                if at in link.cues:
                    once.setdefault(self.cues[at].term, at)
            taken = list(once.values())
            wrong = any(at in rightly and link.cues[at] is (not asked[at]) for at in taken)
            yield self._step(trail, link, taken, -WRONG_WAY * wrong)

    def _step(self, trail: Trail, link: Link, taken: Sequence[int], gain: float) -> Trail:
        gain += MEANING * link.meaning - STEP - DOUBT * (link.doubtful or link.outdated_by is not None)
        if taken:
            gain += WORD + FURTHER_WORD * (len(taken) - 1) - OUT_OF_ORDER * self._goes_back(trail, taken)
        elif link.cues:
            gain += ECHO
        if link.inward:
            gain -= INWARD if taken else BLIND_INWARD
        if trail.links and link.inward != (last := trail.links[-1]).inward and link.predicate == last.predicate:
            gain -= TURNING
        return Trail(
            trail.seed,
            trail.nodes,
            (*trail.links, link),
            trail.left.difference(taken),
            trail.open_phrases - {self.cues[at].phrase for at in taken},
            trail.earned + gain,
            trail.guesses + (not taken),
            taken[0] if taken else trail.last_cue,
            bool(taken),
        )

    def _goes_back(self, trail: Trail, taken: Collection[int]) -> bool:
        """A question is read outwards from its name: "the manager of the owner of X" asks for the owner first."""
        if trail.last_cue is None:
            return False
        low, high = sorted([self.cues[trail.last_cue].start, trail.seed.start])
        return all(low < self.cues[at].start < high for at in taken)

    def left_over(self, trail: Trail) -> list[Cue]:
        return [self.cues[at] for at in sorted(trail.left)]


def weigh_meaning(links: Collection[Link]) -> None:
    """Models differ in the range of their cosines, so each counts by its place among the others."""
    cosines = [link.cosine for link in links if link.cosine is not None]
    if len(cosines) > 1 and (spread := max(cosines) - min(cosines)):
        mean = sum(cosines) / len(cosines)
        for link in links:
            link.meaning = 0 if link.cosine is None else (link.cosine - mean) / spread
