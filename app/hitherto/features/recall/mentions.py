"""The names in a question, and the other names of the entities that they mean."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from hitherto.core.memory.identity import Names, edge_of, load_names, may_be_name
from hitherto.core.memory.scope import Scope
from hitherto.text.words import UNSPACED, terms
from hitherto.wire.recall import Recall

_MOST_WORDS = 64  # of a question
_LONGEST_NAME = 10
_ARTICLES = ("the", "a", "an")
WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])+")
_CLOSING = re.compile(r"[.!)+#]{1,2}")  # as in "Apple Inc." and "C++"


class Mention(NamedTuple):
    """A name, and the characters of the question that stand for it."""

    name: str
    start: int
    end: int

    def is_within(self, other: "Mention") -> bool:
        return other.start <= self.start and self.end <= other.end and self[1:] != other[1:]


def possible_names(query: str, language: str) -> list[Mention]:
    """Every run of words that could be one. Names are stored as hashes, so each has to be tried."""
    words = list(WORD.finditer(query))[:_MOST_WORDS]
    # A capital makes a name of a stop word, as in "The Who", unless it only opens the question.
    slight = [(word[0].islower() or not at) and not terms(word[0], language) for at, word in enumerate(words)]
    found = []
    for at, first in enumerate(words):
        if slight[at] and first[0].lower() not in _ARTICLES:
            continue
        start = first.start() - (query[first.start() - 1 : first.start()] in ("#", "@"))
        for last, is_slight in zip(words[at : at + _LONGEST_NAME], slight[at:], strict=False):
            closing = _CLOSING.match(query, last.end())
            ends = () if is_slight else range(last.end(), (closing or last).end() + 1)
            found += [Mention(query[begin:end], begin, end) for end in ends for begin in {start, first.start()}]
    return [mention for mention in found if may_be_name(mention.name)]


def longest(mentions: Iterable[Mention]) -> list[Mention]:
    """Less any that is only a part of another."""
    found = list(mentions)
    return [one for one in found if not any(map(one.is_within, found))]


def canonical(names: Names, name: str) -> str:
    """As the reader groups it, with their private aliases and those of their user."""
    own = max(names.audiences, key=lambda one: (one.reader or "", abs(one.user_key))) if names.items else None
    return names.grouping(own).canonical(names.spelt(name)) if own else names.spelt(name)


def written_names(names: Names) -> list[str]:
    """Those of the entities and aliases, as they were given. `Names` itself answers with folded ones."""
    return sorted({name for item in names.items.values() for name in edge_of(item)[1:]})


def shared_alias(field: str, alias: str) -> str:
    return f'{field}: "{alias}" is an alias of more than one entity, and so means none; use the name of one'


class Aliases(NamedTuple):
    """What the entities of a space add to a question."""

    names: Names
    members: set[str]  # of the groups that it names, as `names.spelt` gives them
    other_names: list[str]  # the same, as they were written, less those in the question
    shared: list[Mention]


async def read_aliases(scope: Scope, query: str, seeds: Iterable[str] = ()) -> Aliases:
    tried = possible_names(query, scope.config.language) if scope.space.usage.regroups else []
    names = await load_names(scope, [*(mention.name for mention in tried), *seeds])
    written = written_names(names)
    known = set(map(names.spelt, written))
    found = longest(mention for mention in tried if names.spelt(mention.name) in known)
    shared = [mention for mention in found if names.is_shared(mention.name)]
    members = {member for mention in found if mention not in shared for member in names.members(mention.name)}
    others = members - {names.spelt(mention.name) for mention in found}
    return Aliases(names, members, [name for name in written if names.spelt(name) in others], shared)


def shared_aliases(request: Recall, names: Names) -> list[str]:
    given = [("subject", request.subject), ("value", request.value)]
    given += [("graph.entity_seeds", seed) for seed in (request.graph.entity_seeds if request.graph else ())]
    return [shared_alias(field, name) for field, name in given if name and names.is_shared(name)]
