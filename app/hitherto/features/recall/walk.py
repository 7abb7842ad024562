"""Following links from the entities that a question names: a beam search, with one statement for each hop."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from hitherto.core.memory.identity import Names, load_names, may_be_name
from hitherto.features.recall.links import LinkReader
from hitherto.features.recall.mentions import Mention, canonical, longest, possible_names
from hitherto.features.recall.outdated import Outdated
from hitherto.features.recall.selection import Selection
from hitherto.features.recall.trails import Guide, Link, Trail
from hitherto.text.words import terms
from hitherto.wire.recall import Period

BEAM = 8  # paths that are taken further at each hop
_MOST_KEPT = 128  # paths of one length
_MOST_HUBS = 3  # that are searched at each hop
_LIKELY_SEEDS = 3
_BELOW = 1e-3
_NO_SUBJECT = "note"


class Bounds(NamedTuple):
    hops: int
    nodes: int = 512
    edges: int = 4096


class Walk:
    def __init__(
        self, selection: Selection, guide: Guide, vector: Sequence[float] | None, bounds: Bounds, period: Period | None
    ) -> None:
        self.selection, self.guide, self.bounds, self.period = selection, guide, bounds, period
        self.reader = LinkReader(selection, vector)
        self.outdated = Outdated({})
        self.trails: list[Trail] = []
        self.nodes: dict[str, str] = {}  # a name of each that a trail has reached
        self.edges: set[int] = set()
        self.hops = 0
        self.omitted = 0  # paths that were not taken further, and hubs that were not read whole
        self._searched: set[str] = set()

    async def start(self, names: Names, seeds: Iterable[Mention]) -> list[Trail]:
        """From those of the seeds that have links."""
        nodes = {seed: canonical(names, seed.name) for seed in seeds if not names.is_shared(seed.name)}
        await self.reader.read(
            names, {node: seed.name for seed, node in nodes.items() if node not in self.reader.links}
        )
        found = longest(seed for seed, node in nodes.items() if self.reader.links[node] or node in self.reader.hubs)
        return list({nodes[seed]: self.guide.start(seed, nodes[seed]) for seed in found}.values())

    async def start_from_question(
        self, names: Names, subjects: Sequence[str], shared: Collection[Mention], *, anywhere: bool
    ) -> tuple[Names, list[Trail]]:
        """From the names in it, and from those of the best matches' `subjects` that it names in part.

        If it names nothing, a walk that may start `anywhere` takes the first of those.
        """
        guide = self.guide
        tried = possible_names(guide.query, guide.language)
        tried += [] if names.folds else [mention._replace(name=mention.name.lower()) for mention in tried]
        trails = await self.start(names, [one for one in tried if one.name.lower() != _NO_SUBJECT])
        taken = [*shared, *(trail.seed for trail in trails)]
        free = [cue for cue in guide.cues if not any(one.start <= cue.start < one.end for one in taken)]
        likely = []
        for subject in [one for one in dict.fromkeys(subjects) if one != _NO_SUBJECT][:_LIKELY_SEEDS]:
            own = terms(subject, guide.language)
            if (said := [cue for cue in free if cue.term in own]) and 2 * len(said) >= len(own):
                likely.append(Mention(subject, said[0].start, said[: len(own)][-1].end))
            elif anywhere and not taken:
                likely.append(Mention(subject, 0, 0))
        if likely:
            more = await load_names(self.selection.scope, [seed.name for seed in likely])
            names = names.changed(more.items.values())
            trails += await self.start(names, [seed for seed in likely if seed.end] or likely)
        return names, trails

    async def run(self, names: Names, trails: list[Trail], matches: Collection[int]) -> None:
        """Leaves every path in `trails`, best first. `matches` are claims that are worth trying at a hub."""
        self.nodes = {trail.nodes[0]: trail.end for trail in trails[: self.bounds.nodes]}
        self.omitted += len(trails) - len(self.nodes)
        trails = [trail for trail in trails if trail.nodes[0] in self.nodes]
        while trails:
            self.hops += 1
            await self._read_ends(names, trails, matches)
            steps = (self.guide.steps(one, list(self.reader.links[one.nodes[-1]].values())) for one in trails)
            longer = sorted((trail for some in steps for trail in some), key=self._order)
            self.omitted += len(longer[_MOST_KEPT:])
            del longer[_MOST_KEPT:]
            names = await load_names(self.selection.scope, filter(may_be_name, {trail.end for trail in longer}))
            longer = self._admit(names, longer)
            self.trails += longer
            trails = self._to_take_further(names, longer) if self.hops < self.bounds.hops else []
        self.omitted += len(self._searched)
        self.trails = sorted(_below_newer(self.trails), key=self._order)

    def _order(self, trail: Trail) -> tuple[float, int, list[str]]:
        return -round(trail.score, 6), len(trail.links), [self.reader.rows[one.item_id]["name"] for one in trail.links]

    async def _read_ends(self, names: Names, trails: Sequence[Trail], matches: Collection[int]) -> None:
        reader = self.reader
        await reader.read(names, {one.nodes[-1]: one.end for one in trails if one.nodes[-1] not in reader.links})
        at_hubs = [one for one in trails if one.nodes[-1] in reader.hubs and one.nodes[-1] not in self._searched]
        if at_hubs:
            best = sorted(at_hubs, key=self._order)[:_MOST_HUBS]
            wanted = {one.nodes[-1]: (one.end, self.guide.left_over(one)) for one in reversed(best)}
            await reader.search(names, wanted, matches)
            self._searched.update(one.nodes[-1] for one in at_hubs)
        fresh, reader.fresh = reader.fresh, []
        for link in fresh:
            self.guide.read(link)
        hints = await Outdated.among(self.selection, {link.item_id for link in fresh}, self.period)
        self.outdated = Outdated({**self.outdated.steps, **hints.steps})
        for trail in trails if self.outdated.steps else ():
            _mark_outdated(reader.links[trail.nodes[-1]].values(), self.outdated)

    def _admit(self, names: Names, trails: Iterable[Trail]) -> list[Trail]:
        """Those that stay within the bounds, each with the node that it has reached.

        None makes a cycle, or joins what two end users have said, as their names need not mean the same.
        """
        admitted = []
        for trail in trails:
            link, node = trail.links[-1], canonical(names, trail.end)
            if node in trail.nodes or len({0, *(one.user_key for one in trail.links)}) > 2:
                continue
            too_wide = node not in self.nodes and len(self.nodes) >= self.bounds.nodes
            if too_wide or (link.item_id not in self.edges and len(self.edges) >= self.bounds.edges):
                self.omitted += 1
                continue
            self.nodes.setdefault(node, trail.end)
            self.edges.add(link.item_id)
            admitted.append(trail._replace(nodes=(*trail.nodes, node)))
        return admitted

    def _to_take_further(self, names: Names, trails: Iterable[Trail]) -> list[Trail]:
        """The best of those that end at a name, and have not yet accounted for the whole question."""
        going: dict[tuple[str, frozenset[int]], Trail] = {}
        for trail in trails:
            link = trail.links[-1]
            is_name = link.far != _NO_SUBJECT if link.inward else self.reader.rows[link.item_id]["leads_on"]
            # A question that is only a name asks for all that is around it.
            if is_name and (trail.left or trail.guesses == len(trail.links)) and not names.is_shared(link.far):
                going.setdefault((trail.nodes[-1], trail.left), trail)
        self.omitted += max(len(going) - BEAM, 0)
        return list(going.values())[:BEAM]


def _mark_outdated(links: Collection[Link], hints: Outdated) -> None:
    """Among the links of one entity. The newer answers whatever the older one does, however it is worded."""
    by_id = {link.item_id: link for link in links}
    for link in links:
        if (step := hints.steps.get(link.item_id)) and (newer := by_id.get(step["newer_id"])):
            link.outdated_by, newer.cues = newer.item_id, link.cues | newer.cues


def _below_newer(trails: Sequence[Trail]) -> list[Trail]:
    """With each path through a likely outdated link put below the best path through the newer one."""
    lowered = list(trails)
    for _ in {link.item_id for trail in trails for link in trail.links if link.outdated_by}:  # hints come in chains
        best = {link.item_id: one.score for one in sorted(lowered, key=lambda t: t.score) for link in one.links}
        excess = [
            max([0, *(one.score - best[k.outdated_by] + _BELOW for k in one.links if k.outdated_by in best)])
            for one in lowered
        ]
        if max(excess) < _BELOW / 2:
            break
        lowered = [one._replace(score=one.score - over) for one, over in zip(lowered, excess, strict=True)]
    return lowered
