"""Admitting evidence and claims. Every way in passes through here."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat

from msgspec.structs import replace

from hitherto.core.caller import Audience
from hitherto.core.embedders import EXTERNAL
from hitherto.core.memory.bodies import CLAIM_RELATIONS, body_of, place_in_thread
from hitherto.core.memory.identity import load_names, plain_names
from hitherto.core.memory.model import Draft, Item, Link, State
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.storing import store
from hitherto.core.memory.tombstones import tombstone_key
from hitherto.core.memory.vectors import check_offered
from hitherto.core.memory.write import Write
from hitherto.core.reconcile.rules import FOREVER
from hitherto.features.intake.declarations import Declarations, bodies_of
from hitherto.text.screening import moved_by_redaction
from hitherto.wire.base import Json
from hitherto.wire.claims import Citation, Claim, Entity, Evidence, Mention, Observation, SupportSet
from hitherto.wire.errors import Code, HithertoError
from hitherto_sql.names import Kind, Lifecycle, Relation

Name = tuple[int, str]  # an item's kind and id

_CONFLICTS = {
    Kind.EVIDENCE: Code.EVIDENCE_CONFLICT,
    Kind.CLAIM: Code.ASSERTION_CONFLICT,
    Kind.MENTION: Code.ENTITY_CONFLICT,
}


def defined_names(observation: Observation) -> list[Name]:
    evidence = [(Kind.EVIDENCE, evidence.id) for evidence in observation.evidence]
    entities = [(Kind.ENTITY, entity.id) for entity in observation.entities]
    mentions = [(Kind.MENTION, mention.id) for mention in observation.mentions]
    return [*evidence, *[(Kind.CLAIM, claim.id) for claim in observation.assertions], *entities, *mentions]


def mentioned_names(observation: Observation) -> list[Name]:
    names = defined_names(observation)
    for claim in observation.assertions:
        for ground in _grounds(claim):
            names += [(Kind.EVIDENCE, citation.id) for citation in ground.evidence]
            names += zip(repeat(Kind.CLAIM), ground.depends_on)
        for field in CLAIM_RELATIONS.values():
            names += zip(repeat(Kind.CLAIM), getattr(claim, field))
    return names + [(Kind.EVIDENCE, cited.id) for _, part in naming_parts(observation) for cited in part.evidence]


def naming_parts(observation: Observation) -> Iterator[tuple[Kind, Entity | Mention]]:
    yield from zip(repeat(Kind.ENTITY), observation.entities)
    yield from zip(repeat(Kind.MENTION), observation.mentions)


def parts_of(observation: Observation) -> Iterator[tuple[int, str, Json]]:
    user = {} if observation.user_id is None else {"user_id": observation.user_id}
    yield from ((Kind.EVIDENCE, evidence.id, body_of(evidence) | user) for evidence in observation.evidence)
    yield from ((Kind.CLAIM, claim.id, body_of(claim) | user) for claim in observation.assertions)
    yield from ((Kind.ENTITY, one.id, body | user) for one in observation.entities for _, body in bodies_of(one))
    yield from ((Kind.MENTION, one.id, {"entity": one.entity_id} | user) for one in observation.mentions)


async def buried(scope: Scope, observations: Sequence[Observation]) -> set[Name]:
    """The ids in these observations that were erased, and those of their evidence from a forgotten source."""
    if not scope.space.usage.has_tombstones:
        return set()
    keys = [(tombstone_key(scope, *name), name) for one in observations for name in mentioned_names(one)]
    evidence = (evidence for one in observations for evidence in one.evidence)
    keys += [(tombstone_key(scope, "source", e.source_id or e.id), (Kind.EVIDENCE, e.id)) for e in evidence]
    found = set(await scope.column("find_tombstones", keys=[key for key, _ in keys]))
    return {name for key, name in keys if key in found}


def _grounds(claim: Claim) -> list[Claim | SupportSet]:
    return [claim, *claim.support_sets]


class Intake:
    """Call `load`, then `admit` for each observation, then `store`."""

    def __init__(self, write: Write) -> None:
        self.write = write
        self.known = dict[Name, Draft]()
        self.admitted: list[Draft] = []
        self.repeated: list[Draft] = []
        self.buried: set[Name] = set()
        self.declarations = Declarations(write)
        self.names = plain_names(write)  # the reconciler regroups the drafts; only `supersedes` has to know sooner

    async def load(self, observations: Sequence[Observation]) -> None:
        self.buried = await buried(self.write, observations)
        if claims := [claim for one in observations for claim in one.assertions if claim.supersedes]:
            self.names = await load_names(self.write.unfiltered, {claim.subject for claim in claims})
        await self.declarations.load(observations)
        await self.load_known({name for observation in observations for name in mentioned_names(observation)})

    async def load_known(self, names: set[Name]) -> None:
        states = await self.write.unfiltered.states_named(names)  # an id is taken even by what the caller cannot see
        items = await self.write.unfiltered.items(state.item_id for state in states.values())
        self.known.update({name: Draft(items[state.item_id], state) for name, state in states.items()})

    def assume(self, observation: Observation) -> None:
        """Treat an observation that has been admitted before, but not stored, as stored."""
        evidence = (self._draft_evidence(one, observation.user_id) for one in observation.evidence)
        for draft in chain(evidence, (self.draft_claim(one, observation.user_id) for one in observation.assertions)):
            self.known.setdefault((draft.item.kind, draft.item.name), draft)
        for mention in observation.mentions:
            self.known.setdefault((Kind.MENTION, mention.id), self._draft_mention(mention, observation.user_id))
        for entity in observation.entities:
            for item, _, _ in self.declarations.drafts(entity, observation.user_id):
                self.declarations.note(item)

    def admit(self, observation: Observation) -> None:
        """Take all of the observation, or raise and take none of it."""
        start = len(self.admitted)
        repeated_evidence = {evidence.id for evidence in observation.evidence if observation.note}
        try:
            for index, evidence in enumerate(observation.evidence):
                self._admit_evidence(evidence, observation.user_id, f"evidence[{index}].")
            for index, entity in enumerate(observation.entities):
                self._admit_entity(entity, observation.user_id, f"entities[{index}].")
            for index, claim in enumerate(observation.assertions):
                self._admit_claim(claim, observation.user_id, f"assertions[{index}].", repeated_evidence)
            for index, mention in enumerate(observation.mentions):
                self._admit_mention(mention, observation.user_id, f"mentions[{index}].")
        except HithertoError:
            for item, _, _ in self.admitted[start:]:
                self.known.pop((item.kind, item.name), None)
                self.declarations.drop(item)
            del self.admitted[start:]
            raise

    def _take(self, draft: Draft) -> None:
        self.known[draft.item.kind, draft.item.name] = draft
        self.admitted.append(draft)
        self.declarations.note(draft.item)

    async def store(self, more: Sequence[Draft] = ()) -> None:
        await store(self.write, [*self.admitted, *more])
        self.write.observed += [*self.admitted, *self.repeated]

    def _draft(self, kind: Kind, request: Evidence | Claim, user_id: str | None) -> Draft:
        write, private = self.write, request.visibility == "private"
        item = write.new_item(kind, request.id, body_of(request), private=private, said=request, user_id=user_id)
        return Draft(item, self.names.identify(item, write.first_state(item)))

    def _draft_evidence(self, evidence: Evidence, user_id: str | None) -> Draft:
        names_itself = evidence.source_id == evidence.id
        return self._draft(Kind.EVIDENCE, replace(evidence, source_id=None) if names_itself else evidence, user_id)

    def draft_claim(self, claim: Claim, user_id: str | None) -> Draft:
        draft = self._draft(Kind.CLAIM, claim, user_id)
        draft.state.valid_to = FOREVER if claim.valid_to is None else claim.valid_to
        return Draft(draft.item, draft.state, claim.embedding)

    def _is_new(self, item: Item, at: str) -> bool:
        if not (known := self.known.get((item.kind, item.name))):
            if (item.kind, item.name) in self.buried:
                raise Code.FORGOTTEN.at(f"{at}id", "it or its source was erased, and stays refused")
            if item.body.get("expires_at", FOREVER) <= self.write.now:
                raise Code.FORGOTTEN.at(f"{at}expires_at", "has passed already")
            return True
        if known.item.owner != item.owner:
            raise Code.PRODUCER_CONFLICT.at(f"{at}id", "belongs to another principal; choose another id")
        if known.item.user_key != item.user_key:
            raise _CONFLICTS[Kind(item.kind)].at(f"{at}id", "is taken, as all users share the ids; use a new id")
        if known.item.digest != item.digest:
            problem = "is taken by different content, and what is stored never changes; use a new id"
            raise _CONFLICTS[Kind(item.kind)].at(f"{at}id", problem)
        self.repeated += [known] if known.state.known_from else []
        return False

    def _admit_evidence(self, evidence: Evidence, user_id: str | None, at: str) -> None:
        draft = self._draft_evidence(evidence, user_id)
        if self._is_new(draft.item, at):
            place_in_thread(self.write.hasher, draft.item, draft.item)
            self._take(draft)

    def declared_by(self, citations: Sequence[Citation], at: str, audience: Audience) -> list[Link]:
        """The links of an item that goes when the first evidence that it cites does."""
        first, *others = self.cite(citations, at, audience)
        return [first._replace(note=True), *others]

    def _admit_entity(self, entity: Entity, user_id: str | None, at: str) -> None:
        drafts = self.declarations.drafts(entity, user_id)
        links = self.declared_by(entity.evidence, at, drafts[0].item.audience)
        if self.declarations.is_new(entity, drafts[0].item, at):
            for draft in drafts:
                draft.item.links = [*links]
                self._take(draft)
            self.declarations.check_distinct([draft.item for draft in drafts], at)

    def add_aliases(self, entity: Entity, user_id: str | None) -> None:
        """Only those of an entity that is known already."""
        for draft in self.declarations.drafts(entity, user_id):
            if draft.item.body.get("how") == "alias":
                draft.item.links = self.declared_by(entity.evidence, "", draft.item.audience)
                self._take(draft)

    def _draft_mention(self, mention: Mention, user_id: str | None) -> Draft:
        body, private = {"entity": mention.entity_id}, mention.visibility == "private"
        item = self.write.new_item(Kind.MENTION, mention.id, body, private=private, said=mention, user_id=user_id)
        return Draft(item, self.write.first_state(item))

    def _admit_mention(self, mention: Mention, user_id: str | None, at: str) -> None:
        draft = item, _, _ = self._draft_mention(mention, user_id)
        if self._is_new(item, at):
            self.declarations.check_known(mention.entity_id, item, f"{at}entity_id")
            item.links = self.declared_by(mention.evidence, at, item.audience)
            self._take(draft)

    def _admit_claim(self, claim: Claim, user_id: str | None, at: str, repeated_evidence: set[str]) -> None:
        draft = item, state, _ = self.draft_claim(claim, user_id)
        if not self._is_new(item, at):
            return
        self.declarations.check_types(claim, item, at)
        check_offered(self.write, claim.embedding, claim.embedding_model, at)
        embedder = self.write.space.vectors.active.model
        if embedder and embedder.provider == EXTERNAL and claim.embedding is None:
            raise Code.EXTERNAL_VECTOR_REQUIRED.at(f"{at}embedding", "is required, as the space's embedder is external")
        for number, ground in enumerate(_grounds(claim)):
            within = f"{at}support_sets[{number - 1}]." if number else at
            item.links += self.cite(ground.evidence, within, item.audience, number)
            for index, name in enumerate(ground.depends_on):
                premise = self._premise(item, name, f"{within}depends_on[{index}]")
                item.links.append(Link(Relation.DEPENDS_ON, premise.item_id, name, number))
                state.dependent = True
        for relation, field in CLAIM_RELATIONS.items():
            for index, name in enumerate(getattr(claim, field)):
                path = f"{at}{field}[{index}]"
                if relation is Relation.SUPERSEDES:
                    self._check_supersedes(claim, state, name, path)
                item.links.append(
                    Link(relation, self._target(Kind.CLAIM, name, path, item.audience).item.item_id, name)
                )
        if claim.evidence[0].id in repeated_evidence:
            item.links[0] = item.links[0]._replace(note=True)
        place_in_thread(self.write.hasher, item, self.known[Kind.EVIDENCE, claim.evidence[0].id].item)
        self._take(draft)

    def cite(self, citations: Sequence[Citation], at: str, audience: Audience, ground: int = 0) -> list[Link]:
        links = []
        for index, citation in enumerate(citations):
            path = f"{at}evidence[{index}]"
            evidence = self._target(Kind.EVIDENCE, citation.id, path, audience, Code.EVIDENCE_REQUIRED).item
            span = (citation.span.start, citation.span.end) if citation.span else (None, None)
            if citation.span:
                _check_span(evidence.body["text"], citation.span.start, citation.span.end, f"{path}.span")
            links.append(Link(Relation.CITES, evidence.item_id, citation.id, ground, *span))
        return links

    def _target(self, kind: Kind, name: str, path: str, audience: Audience, missing: Code = Code.NOT_FOUND) -> Draft:
        """Whoever is in the `audience` of an item has to be in that of what it refers to."""
        if not (known := self.known.get((kind, name))) or known.item.user_key not in (0, audience.user_key):
            raise missing.at(path, f"no {kind.name.lower()} has this id; store it first, or earlier in this request")
        self.write.caller.require_sight(known.item.audience, path)
        if known.item.private and audience.reader is None:
            raise Code.VISIBILITY_CONFLICT.at(path, 'is private, so nothing of visibility "team" may refer to it')
        return known

    def _premise(self, claim: Item, name: str, path: str) -> Item:
        if name == claim.name:
            raise Code.DEPENDENCY_CYCLE.at(path, "a claim cannot depend on itself")
        item, state, _ = self._target(Kind.CLAIM, name, path, claim.audience, Code.DEPENDENCY_MISSING)
        if state.lifecycle == Lifecycle.RETRACTED or state.valid_to <= max(self.write.now, state.holds_from):
            raise Code.DEPENDENCY_STALE.at(path, "has ended or is retracted; depend on a claim that holds")
        return item

    def _check_supersedes(self, claim: Claim, state: State, name: str, path: str) -> None:
        if name == claim.id:
            raise Code.INVALID_SUPERSESSION.at(path, "a claim cannot supersede itself")
        target, theirs, _ = self._target(Kind.CLAIM, name, path, Audience(self.write.caller.principal, state.user_key))
        if (claim.modality, claim.stability) != ("actual", "settled") or claim.role == "hypothesized":
            problem = "only an actual, settled claim that is not hypothesized can supersede another"
        elif theirs.slot != state.slot:
            problem = "must have the same subject, predicate, scope, environment, task, visibility and user"
        elif claim.valid_from is not None and theirs.valid_from > claim.valid_from:
            problem = "starts later than the claim that would supersede it"
        else:
            return self.write.caller.require_change(target, path)  # now, so that an import can skip this line alone
        raise Code.INVALID_SUPERSESSION.at(path, problem)


def _check_span(text: str, start: int, end: int, path: str) -> None:
    encoded = text.encode()
    if not 0 <= start < end <= len(encoded):
        raise Code.INVALID_SPAN.at(path, f"must have 0 <= start < end <= {len(encoded)}, in UTF-8 bytes")
    if any(edge < len(encoded) and encoded[edge] & 0xC0 == 0x80 for edge in (start, end)):
        raise Code.INVALID_SPAN.at(path, "splits a character; offsets count UTF-8 bytes")
    if moved_by_redaction(encoded, end):
        raise Code.INVALID_SPAN.at(path, "reaches text that redaction has moved; cite it without a span")
