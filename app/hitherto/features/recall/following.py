"""Where following links meets the rest of recall: whether to walk, from where, and what the paths do to the order."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from hitherto.core.memory.scope import Scope
from hitherto.features.recall.cues import place_of
from hitherto.features.recall.mentions import Mention
from hitherto.features.recall.outdated import Outdated
from hitherto.features.recall.question import Question
from hitherto.features.recall.ranking import Candidate
from hitherto.features.recall.selection import Selection
from hitherto.features.recall.trails import NAME_WORD, PHRASE, Guide, Trail
from hitherto.features.recall.utility import utilities
from hitherto.features.recall.walk import Bounds, Walk
from hitherto.wire.recall import MAX_HOPS, Path, Recall

_UNASKED_PATHS = 5  # that "auto" may put among the matches
_MOST_PATHS = 256


class Scored(NamedTuple):
    trail: Trail
    score: float


def _bounds(request: Recall) -> Bounds:
    if graph := request.graph:
        return Bounds(graph.max_hops, graph.max_nodes, graph.max_edges)
    return Bounds(request.hops if isinstance(request.hops, int) else MAX_HOPS)


async def follow(scope: Scope, question: Question, vector: Sequence[float] | None, ranked: Sequence[Candidate]) -> Walk:
    """In the period that the question names, or else, or if that gives no path, at the time that the request does."""
    request, aliases = question.request, question.aliases
    guide = Guide(request.query, scope.config.language, question.period.text if question.period else "")
    unasked = request.hops == "auto"
    for then in [question.period, None] if question.period else [None]:
        selection = Selection(scope, replace(request, include_history=False), period=then)
        selection.parameters["collapses"] = Selection(scope, request).collapses  # so that marks agree with the matches'
        walk = Walk(selection, guide, vector, _bounds(request), then)
        if unasked and len(guide.cues) < 3:  # a name and two steps
            break
        if seeds := request.seeds:
            names, trails = aliases.names, await walk.start(aliases.names, [_as_named(guide, seed) for seed in seeds])
        else:
            subjects = [candidate.subject for candidate in ranked]
            names, trails = await walk.start_from_question(
                aliases.names, subjects, aliases.shared, anywhere=not unasked
            )
        await walk.run(names, [one for one in trails if not unasked or len(one.left) > 1], question.ranking.candidates)
        if walk.trails:
            break
    return walk


def _as_named(guide: Guide, seed: str) -> Mention:
    """One that the question does not name stands after it, as in "the manager of the owner of" it."""
    place = place_of(seed, guide.query)
    return Mention(seed, place.start, place.stop)


async def best_paths(scope: Scope, request: Recall, walk: Walk) -> list[Scored]:
    """Scores lie between 0 and 1, but for utility, and grow with the share of the question that is accounted for."""
    trails = walk.trails[:_MOST_PATHS]
    if request.hops == "auto":
        needed = trails and len(trails[0].links) > 1
        trails = [trail for trail in trails[:_UNASKED_PATHS] if needed and len(trail.links) > 1]
    learnt = await utilities(scope, walk.edges) if request.utility_weight and trails else {}
    whole, paths = NAME_WORD + PHRASE * len(walk.guide.cues), []
    for trail in trails:
        useful = sum(learnt[link.item_id].score for link in trail.links) / len(trail.links) if learnt else 0
        score = round(1 / (1 + 4 ** (1 - 2 * trail.score / whole)) + request.utility_weight * useful, 6)
        if request.min_score is None or score >= request.min_score:
            paths.append(Scored(trail, score))
    return sorted(paths, key=lambda path: -path.score)


def in_path_order(question: Question, walk: Walk, paths: Sequence[Scored], ranked: list[Candidate]) -> list[Candidate]:
    """The claims of the paths, then the other matches. Each scores as its best path does, and none above the last."""
    if not paths:
        return ranked
    ranking, order = question.ranking, list[tuple[Candidate, float]]()
    if question.request.hops == "auto" and paths[0].trail.last_guesses:
        # The last step is a guess, so the best match keeps its place.
        order += [(candidate, paths[0].score) for candidate in ranked[:1]]
    newer = {row["older_id"]: row for row in walk.outdated.newer()}
    for trail, score in paths:
        ids = [link.item_id for link in trail.links]
        # What outdates a link need not be one itself. It comes after the path, so as not to break the chain.
        rows = [*(walk.reader.rows[id] for id in ids), *(newer[id] for id in ids if id in newer)]
        order += [(ranking.candidate(row), score) for row in rows]
    order += [(candidate, min(candidate.score, paths[-1].score)) for candidate in ranked]
    question.outdated = Outdated({**question.outdated.steps, **walk.outdated.steps})
    merged: dict[int, Candidate] = {}
    for candidate, score in order:
        if candidate.mark not in merged:
            candidate.path, candidate.score = score - candidate.score, score
            merged[candidate.mark] = candidate
    return list(merged.values())


def paths_shown(walk: Walk, paths: Sequence[Scored], page: Mapping[int, str], earlier: set[int]) -> list[Path]:
    """Those that this page completes. `page` has the id of each of its items, by mark."""
    shown = []
    for trail, score in paths:
        marks = {link.mark for link in trail.links} - earlier
        if marks and marks <= page.keys():
            ids = [page.get(link.mark) or walk.reader.rows[link.item_id]["name"] for link in trail.links]
            shown.append(Path(ids, score, any(link.disputed for link in trail.links)))
    return shown
