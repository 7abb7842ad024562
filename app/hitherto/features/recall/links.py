"""Reading the links at the entities that a walk has reached. No entity costs more than a fixed amount."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from hitherto.core.memory.identity import Names
from hitherto.core.memory.postings import spellings
from hitherto.core.memory.vectors import unit
from hitherto.features.recall.cues import Cue, likely_forms
from hitherto.features.recall.mentions import written_names
from hitherto.features.recall.selection import Selection
from hitherto.features.recall.trails import Link
from hitherto.infra.database import Row
from hitherto.text.words import terms

MOST_OUTWARD, MOST_INWARD = 32, 12  # links taken at one entity, in no order
_MOST_READ = 128  # to find those among, where filters leave some out
_LEAPS, _HITS = 256, 8  # for each word that is looked for at a hub
_MOST_WORDS = 8


class End(NamedTuple):
    """One side of an entity: the claims about it, or those that point at it."""

    node: str
    inward: bool


class LinkReader:
    """Keeps each row that it has read, and the links of each node."""

    def __init__(self, selection: Selection, vector: Sequence[float] | None) -> None:
        self.selection = selection
        self.rows: dict[int, Row] = {}
        self.links = defaultdict[str, dict[tuple[int, bool], Link]](dict)
        self.hubs = defaultdict[str, dict[int, End]](dict)  # the keys under which some links were left unread
        self.fresh: list[Link] = []
        self._meaning: dict[str, Any] = {
            "with_vector": bool(vector),
            "vector": vector and unit(vector),
            "generation": selection.scope.space.vectors.active.generation,
        }

    def _keep(self, row: Row, end: End) -> None:
        """Claims that restate one another are one link."""
        if (row["mark"], end.inward) not in self.links[end.node]:
            near, far = (row["value"], row["subject"]) if end.inward else (row["subject"], row["value"])
            link = Link(row["item_id"], row["mark"], near, far, end.inward, row["predicate"], row["statement"])
            link.doubtful, link.disputed, link.cosine = row["doubtful"], row["disputed"], row["cosine"]
            link.user_key = row["user_key"]
            self.rows[link.item_id], self.links[end.node][link.mark, end.inward] = row, link
            self.fresh.append(link)

    async def read(self, names: Names, nodes: Mapping[str, str]) -> None:
        """`nodes` gives a name of each."""
        ends: dict[int, End] = {}
        for node, name in nodes.items():
            self.links[node] = {}
            ends |= dict.fromkeys(sorted(names.subject_keys(name)), End(node, inward=False))
            ends |= dict.fromkeys(sorted(names.object_keys(name)), End(node, inward=True))
        if not ends:
            return
        keys, inward = list(ends), [end.inward for end in ends.values()]
        most = [MOST_INWARD if one else MOST_OUTWARD for one in inward]
        rows = await self.selection.fetch(
            "links_at", keys=keys, inward=inward, most=most, read=_MOST_READ, **self._meaning
        )
        taken = Counter([row["place"] for row in rows])
        for row in rows:
            place, met = row["place"], row["met"]
            end = ends[keys[place]]
            if row["item_id"]:
                self._keep(row, end)
            if met == _MOST_READ or met > taken[place] == most[place]:
                self.hubs[end.node][keys[place]] = end

    async def search(self, names: Names, wanted: Mapping[str, tuple[str, list[Cue]]], ids: Collection[int]) -> None:
        """At some hubs, each with a name, the links that have one of its cues or are among `ids`."""
        scope, pairs = self.selection.scope, set[tuple[int, int]]()

        def posted(term: str) -> list[int]:
            return spellings(scope, scope.hasher.key("term", term))

        for name, cues in wanted.values():
            forms = {form for cue in cues[:_MOST_WORDS] for form in likely_forms(cue.term)}
            for own in _name_terms(names, name, scope.config.language):
                pairs.update(pair for form in forms - {own} for pair in zip(posted(form), posted(own), strict=True))
        ends = {key: end for node in wanted for key, end in self.hubs[node].items()}
        values = {"words": [word for word, _ in pairs], "names": [name for _, name in pairs], **self._meaning}
        for row in await self.selection.fetch(
            "links_by_words", keys=list(ends), ids=list(ids), leaps=_LEAPS, hits=_HITS, **values
        ):
            for key in {row["subject_key"], row["object_key"]} & ends.keys():
                self._keep(row, ends[key])


def _name_terms(names: Names, name: str, language: str) -> Iterable[str]:
    """For each of an entity's first few names, the term that is likely the rarest: a number, or else the longest."""
    members = names.members(name)
    written = [other for other in written_names(names) if names.spelt(other) in members]
    each = (terms(one, language) or terms(one, language, keep_stop_words=True) for one in [name, *written[:3]])
    return {max(found, key=lambda term: (not term.isalpha(), len(term))) for found in each if found}
