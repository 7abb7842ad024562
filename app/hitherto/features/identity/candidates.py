"""The entities that may be the same as one, or linked to it. Each way of finding them looks at a bounded number."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from hitherto.core.memory.cursors import next_cursor, resume
from hitherto.core.memory.identity import may_be_name
from hitherto.core.memory.model import state_and_item
from hitherto.core.memory.scope import Scope
from hitherto.features.identity.directory import NO_SUBJECT, Directory, open_entity
from hitherto.features.identity.listing import START, entities_after
from hitherto.features.identity.views import DEFAULT_LINES, claims_around, view_of
from hitherto.features.recall.arms import by_meaning, by_words, query_terms
from hitherto.features.recall.selection import Selection
from hitherto.infra.database import Row
from hitherto.text.likeness import likeness, name_words
from hitherto.text.names import fold
from hitherto.wire.entities import AskCandidates, Candidate, Candidates, StoredEntity
from hitherto.wire.recall import Filters
from hitherto.wire.spaces import Predicate

_LISTED = 512  # entities whose names are compared whatever their words; in most spaces, all of them
_BY_WORDS = 128
_FACTS, _SHARERS = 32, 8  # of the entity's claims, and of the others that say what each does
_NAMES = 8  # of an entity
_LEAST_SHARED = 0.3
_MOST_NEIGHBOURS = 256


@dataclass
class _Lead:
    """What speaks for a candidate."""

    shared: float = 0  # each fact in common counts for less the more entities have it
    cosine: float | None = None
    by_words: bool = False
    name: float = 0
    reasons: list[str] = field(default_factory=list)

    @property
    def description(self) -> float:
        return self.shared / (1 + self.shared)

    @property
    def score(self) -> float:
        return 2 if self.name == 1 else self.name + self.description / 2 + (self.cosine or 0) / 4


def _names_of(found: StoredEntity) -> list[str]:
    entity = found.entity
    return [*dict.fromkeys([entity.name, entity.id, *entity.aliases])][:_NAMES]


async def _by_facts(selection: Selection, rows: Sequence[Row], leads: dict[str, _Lead]) -> None:
    """Those with the same value under the same predicate, and those that the same subject links in the same way."""
    for row in rows:
        state, claim = state_and_item(row)
        same, other = ("subject", "value") if row["points"] else ("value", "subject")
        keys = {"subjects": [state.subject_key] * row["points"], "objects": [state.object_key] * (not row["points"])}
        found = await selection.fetch("claims_around", scanned=_SHARERS * 4, limit=_SHARERS * 4, **keys)
        bodies = [state_and_item(one)[1].body for one in found]
        alike = (body for body in bodies if fold(body["predicate"]) == fold(claim.body["predicate"]))
        sharers = {body[other] for body in alike if may_be_name(body[other])}
        if len(sharers) <= _SHARERS and len(found) < _SHARERS * 4 and claim.body[same] != NO_SUBJECT:
            for name in sharers:  # two values of one subject are more often two things than one
                leads[name].shared += (0.25 if row["points"] else 1) / max(len(sharers) - 1, 1)


async def _by_meaning(selection: Selection, rows: Sequence[Row], leads: dict[str, _Lead]) -> bool:
    """Near the mean of the vectors of its claims, so no model is called. False if they have none."""
    scope, settings = selection.scope, selection.scope.config.semantic_discovery
    ids = [row["item_id"] for row in rows if not row["points"]]
    mean = await scope.value("mean_vector", ids=ids, generation=scope.space.vectors.active.generation)
    if not mean or not any(mean):
        return False
    near = await by_meaning(selection, mean, len(ids) + min(max(settings.neighbors, 1), _MOST_NEIGHBOURS))
    cosines = {row["item_id"]: row["score"] for row in reversed(near) if row["score"] >= settings.view_threshold}
    for item in (await scope.items(cosines)).values():
        lead = leads[item.body["subject"]]
        lead.cosine = max(lead.cosine or 0, cosines[item.item_id])
    return True


async def _gather(
    directory: Directory, seed: StoredEntity, selection: Selection
) -> tuple[dict[str, _Lead], list[str], bool]:
    """The leads by the names that claims have, the entity's own names, and whether vectors had a part."""
    scope, leads = directory.scope, defaultdict[str, _Lead](_Lead)
    own = [*dict.fromkeys([*_names_of(seed), *directory.written(seed.entity.id)])][: _NAMES * 2]
    listed, _ = await entities_after(scope, START, _LISTED)
    for name in (*listed, *(item.body["entity"] for item in directory.names.items.values())):
        leads[name] = _Lead()
    words = " ".join([*own, *(word for name in own for word in name_words(name))])
    matches = await by_words(selection, query_terms(scope, words), _BY_WORDS, widens=False)
    for item in (await scope.items(row["item_id"] for row in matches)).values():
        for name in filter(may_be_name, (item.body["subject"], item.body["value"])):
            if name != item.body["statement"]:
                leads[name].by_words = True
    rows = await claims_around(directory, seed.entity.id, selection, _FACTS)
    await _by_facts(selection, rows, leads)
    return leads, own, await _by_meaning(selection, rows, leads)


def _by_entity(directory: Directory, leads: dict[str, _Lead], left_out: set[str]) -> list[tuple[StoredEntity, _Lead]]:
    found: dict[str, tuple[StoredEntity, _Lead]] = {}
    for name, lead in leads.items():
        canonical = directory.canonical(name)
        if canonical not in left_out and not directory.is_suppressed(name) and (entity := directory.meant(name)):
            _, total = found.setdefault(canonical, (entity, _Lead()))
            total.shared, total.by_words = total.shared + lead.shared, total.by_words or lead.by_words
            total.cosine = max(filter(None, [total.cosine, lead.cosine]), default=None)
    return list(found.values())


def _links(predicates: Sequence[Predicate], one: StoredEntity, other: StoredEntity) -> list[str]:
    """The relationships that the two entities' types allow, either way round."""
    types = [found.entity.type if found.declared else None for found in (one, other)]
    ways = (types, types[::-1])
    return [p.name for p in predicates if any(p.subject_type in (None, a) and p.object_type == b for a, b in ways)]


async def candidates(scope: Scope, request: AskCandidates) -> Candidates:
    scope, skip = await resume(scope, request, request.cursor, 0)
    near, seed = await open_entity(scope, request.id)
    selection = Selection(scope, Filters())
    leads, own, has_vectors = await _gather(near, seed, selection)
    directory = await Directory.of(scope, [seed.entity.id, *leads])
    is_identity, least = request.kind == "identity", scope.config.semantic_discovery.name_threshold
    relationships = [] if is_identity else [one for one in scope.config.typed_predicates if one.object_type]
    left_out = {near.canonical(request.id), NO_SUBJECT, *(near.distinct_from(request.id) if is_identity else ())}
    ranked = []
    for found, lead in _by_entity(directory, leads, left_out):
        best = max(likeness(one, other) for one in own for other in _names_of(found))
        lead.name = best.score if best.score >= least else 0
        signs = {best.reason: lead.name, "shared facts": lead.shared >= _LEAST_SHARED, "meaning": lead.cosine}
        lead.reasons = [reason for reason, holds in signs.items() if holds]
        one_type = found.entity.type == seed.entity.type or not (found.declared and seed.declared)
        if (one_type and lead.reasons) if is_identity else _links(relationships, seed, found):
            lead.shared += lead.by_words and not is_identity  # claims speak of both
            ranked.append((found, lead))
    ranked.sort(key=lambda pair: (-pair[1].score, -pair[1].description, pair[0].entity.id))
    omitted = max(len(ranked) - skip - request.limit, 0)
    items = [
        Candidate(
            entity=found,
            view=await view_of(directory, found.entity, DEFAULT_LINES, selection),
            match_score=lead.score,
            description_score=lead.description,
            name_similarity=lead.name,
            view_similarity=lead.cosine,
            semantic_discovered=lead.cosine is not None,
            predicates=_links(relationships, seed, found),
            reasons=lead.reasons,
        )
        for found, lead in ranked[skip : skip + request.limit]
    ]
    return Candidates(
        items=items,
        next_cursor=next_cursor(scope, request, skip + request.limit) if omitted else None,
        complete=not omitted,
        revision=scope.revision,
        seed=seed,
        seed_view=await view_of(near, seed.entity, DEFAULT_LINES, selection),
        kind=request.kind,
        relationship_predicates=relationships,
        config_generation=scope.branch.generation,
        omitted=omitted,
        semantic_discovery="indexed" if has_vectors else "not_indexed",
    )
