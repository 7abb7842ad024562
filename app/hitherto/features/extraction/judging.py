"""The job that asks a model how a new claim relates to those that the rules cannot place it against."""

from contextlib import suppress

from hitherto.core.jobs.job import Job
from hitherto.core.memory.model import Draft, Item, Link, State
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.storing import store
from hitherto.core.memory.write import Write
from hitherto.features.extraction.chat import Asking, ask, strict_object, unusable
from hitherto.features.extraction.proposals import VERDICTS, apply_verdict
from hitherto.text.words import terms
from hitherto.wire.base import Json
from hitherto.wire.errors import HithertoError
from hitherto.wire.times import format_time
from hitherto_sql.names import Kind, Lifecycle, Relation

_INSTRUCTIONS = """Say how the claim "first" relates to the claim "second", and why, in one sentence.
replaces: first makes second untrue. replaced_by: second makes first untrue.
restates: they say the same. unrelated: both can be true."""
_SCHEMA = strict_object(reason={"type": "string"}, verdict={"type": "string", "enum": list(VERDICTS)})
_RIVALS, _LOOKED_AT = 3, 200
_SIMILAR = 0.3
_PLACE = ("scope", "environment", "task", "modality")


class Judging(Asking, tag="judge"):
    ids: list[int]  # of claims; the job's `done` counts through them


async def follow_up(write: Write) -> None:
    if write.config.features.reconciliation != "model":
        return
    if ids := [state.item_id for _, state, _ in write.observed if state.kind == Kind.CLAIM and not state.known_from]:
        columns = {"branch_id": write.branch.branch_id, "total": len(ids), "max_attempts": write.config.max_attempts}
        await write.start_chore(Judging(ids), listed=True, **columns)


async def _rivals(scope: Scope, item_id: int) -> list[Item]:
    """The claim, then the older ones most worth comparing with it. Each pair is thus judged once."""
    if not (state := (await scope.states([item_id])).get(item_id)) or state.kind != Kind.CLAIM or not _stands(state):
        return []
    rows = await scope.fetch(
        "older_of_subject", subject_key=state.subject_key, users=[state.user_key], id=item_id, limit=_LOOKED_AT
    )
    others = [other for other in map(State.from_row, rows) if other.audience == state.audience and _stands(other)]
    items = await scope.items([item_id, *(other.item_id for other in others)])
    claim, declared = items[item_id], {predicate.name for predicate in scope.config.predicates}

    def words(item: Item) -> set[str]:
        language = scope.config.language
        return set(terms(item.body["statement"], language)) - set(terms(item.body["subject"], language))

    def likeness(other: State) -> float:
        item = items[other.item_id]
        if other.fact_key == state.fact_key or max(state.holds_from, other.holds_from) >= min(
            state.valid_to, other.valid_to
        ):
            return 0
        if other.slot == state.slot and other.competes and state.competes:
            return 2 * (other.value_key != state.value_key)
        if declared & {claim.body["predicate"], item.body["predicate"]} or any(
            claim.body.get(f) != item.body.get(f) for f in _PLACE
        ):
            return 0
        named_alike = other.slot == state.slot and claim.body["predicate"] != "note"
        return len(words(claim) & words(item)) / (len(words(claim) | words(item)) or 1) + _SIMILAR * named_alike

    ranked = sorted(((likeness(other), other.item_id) for other in others), reverse=True)[:_RIVALS]
    return [claim, *(items[other_id] for score, other_id in ranked if score >= _SIMILAR)]


def _stands(state: State) -> bool:
    return state.lifecycle != Lifecycle.RETRACTED and state.holds_from < state.valid_to


def _shown(claim: Item) -> Json:
    since = claim.body.get("valid_from")
    return {"statement": claim.body["statement"][:4000], "since": None if since is None else format_time(since)}


async def step(job: Job[Judging]) -> None:
    async with job.reading() as scope:
        model = scope.config.models.decider or scope.config.models.generator
        is_open = scope.branch.status_at(scope.now) == "open"
        claims = await _rivals(scope, job.cursor.ids[job.done]) if is_open else []
    replies = []
    for other in claims[1:] if model else ():
        assert model
        reply = await ask(job, model, _INSTRUCTIONS, {"first": _shown(claims[0]), "second": _shown(other)}, _SCHEMA)
        if reply.get("verdict") not in VERDICTS or not isinstance(reply.get("reason"), str):
            raise unusable("it has no verdict and reason")
        reason = reply["reason"][:1000].replace("\0", "").encode(errors="replace").decode()
        replies.append((other, {"verdict": reply["verdict"], "reason": reason, "model": model.model}))
    async with job.write() as write:
        for other, body in replies if write.branch.status_at(write.now) == "open" else ():
            await _propose(write, claims[0], other, body)
        job.done += 1
        if job.done == len(job.cursor.ids):
            job.finish()


async def _propose(write: Write, claim: Item, other: Item, body: Json) -> None:
    """Each proposal is a revision of its own, since a verdict may change what the next one finds."""
    states = await write.states([claim.item_id, other.item_id])
    if len(states) < 2 or not all(state.kind == Kind.CLAIM and _stands(state) for state in states.values()):
        return  # one was erased or settled during the call
    try:
        body = write.screened(body)
    except HithertoError:
        body["reason"] = ""
    async with write.another() as own:
        links = [Link(Relation.JUDGES, item.item_id, item.name) for item in (claim, other)]
        name = f"p{own.hasher.key('proposal', str(claim.uid), str(other.uid), str(own.revision)) % 2**56:014x}"
        item = own.new_item(
            Kind.PROPOSAL, name, body, private=claim.private, said=[name], links=links, user_id=claim.user_id
        )
        await store(own, [Draft(item, own.first_state(item))])
    if write.config.apply_verdicts:
        with suppress(HithertoError):  # what takes more rights, or goes against the dates, stays open for a person
            async with write.another() as own:
                await apply_verdict(own, (await own.states([item.item_id]))[item.item_id], None, "", by_model=True)
