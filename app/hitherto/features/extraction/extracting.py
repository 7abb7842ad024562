"""The job that extracts claims, from one part of one item of evidence at each step."""

from typing import Any

from hitherto.core.jobs.job import Job
from hitherto.core.memory.model import Item
from hitherto.core.memory.scope import Scope, require_open
from hitherto.core.memory.selectors import running_erasures
from hitherto.core.memory.write import Write
from hitherto.features.extraction import claims as of_claims
from hitherto.features.extraction import entities as of_entities
from hitherto.features.extraction.chat import Asking, TooLongError, ask, strict_object, unusable
from hitherto.features.intake.admission import Intake, parts_of
from hitherto.features.recall.arms import by_words, query_terms
from hitherto.features.recall.selection import Selection
from hitherto.text.parts import part_end
from hitherto.wire.base import Json
from hitherto.wire.claims import Claim, Entity, Observation
from hitherto.wire.errors import HithertoError
from hitherto.wire.recall import Filters
from hitherto.wire.spaces import Features, Model
from hitherto_sql.names import Kind

_PART, _SMALLEST_PART = 6000, 400  # characters
_MAX_CLAIMS = 256
_CONTEXT = 1000  # characters of each neighbouring turn


class Extracting(Asking, tag="extract"):
    ids: list[int]  # of evidence; the job's `done` counts through them
    offset: int = 0  # in the present one
    size: int = _PART


async def follow_up(write: Write) -> None:
    """A caller's receipt stays pending until the claims are ready. Evidence sent again counts if it had failed."""
    wanted = [
        state
        for item, state, _ in write.observed
        if item.kind == Kind.EVIDENCE and (write.config.processing == "managed" or item.body.get("managed"))
    ]
    ids = [state.item_id for state in wanted if not state.known_from]
    if again := [state.item_id for state in wanted if state.known_from]:
        ids += await write.column("take_over_failed_extractions", ids=again)
    columns: Json = {"total": len(ids), "max_attempts": write.config.max_attempts, "branch_id": write.branch.branch_id}
    if ids and write.request_hash:
        await write.enqueue(Extracting(ids), **columns)
    elif ids:
        await write.start_chore(Extracting(ids), listed=True, **columns)


def may_inform(other: Item, about: Item) -> bool:
    """What goes into a prompt may come out in a claim, so it must be no more private than that claim."""
    return other.audience.reader in (None, about.audience.reader) and other.user_key in (0, about.user_key)


async def _prompt_data(scope: Scope, evidence: Item, text: str) -> Json:
    scope = scope.for_user(evidence.user_key)
    place = {"thread_key": evidence.thread_key, "position": evidence.position}
    near = await scope.items(await scope.states(await scope.column("evidence_around", **place)))
    turns = sorted((item for item in near.values() if may_inform(item, evidence)), key=lambda item: item.position or 0)
    similar = await by_words(Selection(scope, Filters()), query_terms(scope, text), 40)
    known = (await scope.items(row["item_id"] for row in similar)).values()

    def said(before: bool) -> list[Json]:
        chosen = (turn.body for turn in turns if ((turn.position or 0) < (evidence.position or 0)) == before)
        return [{"author": body.get("author"), "text": body["text"][:_CONTEXT]} for body in chosen]

    declared = [predicate.name for predicate in scope.config.predicates[:200]]
    return {
        "subjects": sorted({item.body["subject"] for item in known if may_inform(item, evidence)}),
        "predicates": sorted({*declared, *(item.body["predicate"] for item in known if may_inform(item, evidence))}),
        "before": said(before=True),
        "after": said(before=False),
        "author": evidence.body.get("author"),
        "text": text,
    }


async def _standing(scope: Scope, item_id: int) -> Item | None:
    item = (await scope.items(await scope.states([item_id]))).get(item_id)
    return item if item and not (await running_erasures(scope)).matches(item.kind, item.name, item.body) else None


async def _ask(job: Job[Extracting], model: Model, features: Features, data: Json) -> Json:
    """The lists that the space has turned on."""
    wanted = {"claims": of_claims} if features.assertion_distillation or not features.entity_extraction else {}
    wanted |= {"entities": of_entities} if features.entity_extraction else {}
    schema = strict_object(**{name: module.SCHEMA for name, module in wanted.items()})
    reply = await ask(job, model, "\n".join(module.INSTRUCTIONS for module in wanted.values()), data, schema)
    if not isinstance(reply.get(first := next(iter(wanted))), list):
        raise unusable(f"it has no list of {first}")
    return {name: reply.get(name) for name in wanted}


async def step(job: Job[Extracting]) -> None:
    cursor, claims, end = job.cursor, list[Claim](), None
    proposed, entities, producer = list[Any](), list[Entity](), ""
    start, size = cursor.offset, cursor.size
    async with job.reading() as scope:
        require_open(scope.branch, scope.now)
        model = scope.config.models.extractor or scope.config.models.generator
        if (evidence := await _standing(scope, cursor.ids[job.done])) and model:
            text = evidence.body["text"]
            part = start, part_end(text, start, size)
            data = await _prompt_data(scope, evidence, text[slice(*part)])
    if evidence and model:
        try:
            reply = await _ask(job, model, scope.config.features, data)
        except TooLongError:
            if part[1] - start <= _SMALLEST_PART:
                raise
            async with job.step():
                cursor.size = (part[1] - start) // 2
            return
        proposed, producer = reply.get("claims", []), f"model:{model.model}"[:200]
        claims = of_claims.claims_in(proposed[:_MAX_CLAIMS], evidence, part, producer)
        entities = of_entities.entities_in(reply.get("entities"), evidence, part)
        end = part[1] if part[1] < len(text) else None
    async with job.write() as write:
        require_open(write.branch, write.now)
        # Looked for again under the lock: evidence erased during the call yields nothing.
        evidence = await _standing(write, cursor.ids[job.done])
        named = await of_entities.store_entities(write, entities, evidence, producer) if evidence and entities else 0
        stored = await _store(write, claims, evidence.user_id) if evidence else 0
        counts = {"claims": stored, "dropped": len(proposed) - stored}
        counts |= {"entities": named} if write.config.features.entity_extraction else {}
        job.result = {name: (job.result or {}).get(name, 0) + count for name, count in counts.items()}
        cursor.offset, job.done = end or 0, job.done + (end is None)
        if job.done == len(cursor.ids):
            job.finish()


async def _store(write: Write, claims: list[Claim], user_id: str | None) -> int:
    """Each goes through ordinary screening and admission, and is dropped if it fails them."""
    intake, erasing = Intake(write), await running_erasures(write)
    await intake.load([Observation(evidence=[], assertions=claims)])
    for claim in claims:
        for link in (claim.motivates, claim.rejected_in_favor_of):
            link[:] = [name for name in link if (Kind.CLAIM, name) in intake.known]
        try:
            observation = write.screened(Observation(evidence=[], assertions=[claim], user_id=user_id))
            erasing.refuse(parts_of(observation))
            intake.admit(observation)
        except HithertoError:
            continue
    await intake.store()
    return len(intake.admitted)
