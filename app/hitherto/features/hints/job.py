"""Judging on workers: the claims of bulk writes, those that had to wait for vectors, and those from before hints."""

from collections import defaultdict

from hitherto.core.jobs.job import Job
from hitherto.core.memory.model import state_and_item
from hitherto.core.memory.scope import Scope, branch_by_id
from hitherto.core.memory.write import Write
from hitherto.core.queue import Upkeep
from hitherto.features.hints.rivals import Hint, hints_among, judge_claim, store_hints

_LOOKED_AT, _JUDGED = 2000, 32  # items and claims in one step
_PAUSE_MS = 250
_PATIENCE = 40  # pauses in which no vector was made


class Hinting(Upkeep, tag="hint"):
    embedded_to: int = 0
    pauses: int = 0
    by_words_to: int = 0  # how far it has judged without waiting for the vectors


async def judge_later(write: Write, after: int) -> None:
    """Have every claim after this id judged."""
    usage = write.space.usage
    if usage.judged_to is None:  # else the job is still at work: it ends only by setting this to None
        await write.start_chore(Hinting())
    usage.judged_to = min(after, usage.judged_to or after)


async def step(job: Job[Hinting]) -> None:
    """It judges outside the space's lock. If the embedder is down, it judges by words, and later again."""
    cursor = job.cursor
    async with job.reading() as scope:
        embedding, start = scope.space.vectors.active, scope.space.usage.judged_to
        stalled = cursor.embedded_to == embedding.done_to
        cursor.embedded_to, cursor.pauses = embedding.done_to, cursor.pauses + 1 if stalled else 0
        ready_to = embedding.done_to if embedding.waiting else scope.space.last_id
        early = bool(embedding.waiting) and ready_to <= (start or 0)
        after = max(start or 0, cursor.by_words_to if early else 0)
        is_on = start is not None and scope.config.features.outdated_hints
        waits = is_on and early and (cursor.pauses < _PATIENCE or after >= scope.space.last_id)
        last_id = scope.space.last_id if early else ready_to
        ids, hints, until = await _judge_some(scope, after, last_id) if is_on and not waits else ([], [], after)
    if waits:
        async with job.step():
            return job.postpone(_PAUSE_MS if cursor.pauses < _PATIENCE else 20 * _PAUSE_MS)
    async with job.write() as write:
        usage = write.space.usage
        if ids:
            await write.fetch("withdraw_hints", ids=ids)
            await store_hints(write, hints)
        if is_on and early:
            cursor.by_words_to = until
        elif not write.config.features.outdated_hints or start is None:
            usage.judged_to = None
        elif usage.judged_to == start:  # else a write has asked to start earlier
            usage.judged_to = until if until < write.space.last_id else None
        if usage.judged_to is None:
            job.finish()


async def _judge_some(scope: Scope, after: int, last_id: int) -> tuple[list[int], list[Hint], int]:
    """The claims that were judged, their hints, and the id to go on after."""
    declared = {predicate.name: predicate.cardinality for predicate in scope.config.predicates}
    many = [name for name, cardinality in declared.items() if cardinality == "many"]
    rows = await scope.fetch(
        "claims_to_judge", after=after, until=last_id, many=many, declared=list(declared), limit=_LOOKED_AT
    )
    claims = [row for row in rows if row["branch_id"]][:_JUDGED]
    until = rows[-1]["item_id"] if len(rows) == _LOOKED_AT else last_id
    until = claims[-1]["item_id"] if len(claims) == _JUDGED else until
    ids, by_branch, hints = [row["item_id"] for row in claims], defaultdict(list), []
    for item_id, branch_id in claims:
        by_branch[branch_id].append(item_id)
    generation = scope.space.vectors.active.generation
    vectors = {row[0]: row[1] for row in await scope.fetch("vectors_of", ids=ids, generation=generation)}
    for branch_id, some in by_branch.items():
        view = scope.at(scope.revision, await branch_by_id(scope, scope.space, branch_id))
        for state, item in map(state_and_item, await view.fetch("seen_by_item", ids=some)):
            hints += hints_among(await judge_claim(view, state, item, vectors.get(item.item_id)))
    return ids, hints, until
