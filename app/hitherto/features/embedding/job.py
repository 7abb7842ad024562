"""Embedding on workers: new items as they come, and a whole space when its embedder changes."""

from msgspec.structs import replace

from hitherto.core.embedders import BUILTIN, EXTERNAL, embed
from hitherto.core.embedders.builtin import SOURCES
from hitherto.core.embedders.remote import learned_of
from hitherto.core.jobs.job import Job
from hitherto.core.memory.model import Embedding, Vectors
from hitherto.core.memory.postings import document
from hitherto.core.memory.scope import Scope
from hitherto.core.memory.vectors import embedder_of, embeds_on_server, insert_vectors
from hitherto.core.memory.write import Write
from hitherto.core.queue import ASKS_MODEL, Upkeep
from hitherto.infra.logs import log
from hitherto.wire.errors import Code
from hitherto.wire.spaces import Config

_BATCH_BYTES = 32_768


class Embed(Upkeep, tag="embed"):
    beside = ASKS_MODEL

    generation: int


class Dropping(Upkeep, tag="drop_vectors"):
    generation: int
    after: int
    until: int


async def follow_up(write: Write) -> None:
    """Leave the new items that came without a vector to a worker."""
    vectors, texts = write.space.vectors, [draft for draft in write.stored if document(draft.item)]
    if vectors.next:
        vectors.next.waiting += len(texts)
    if embeds_on_server(vectors.active) and (waiting := sum(not draft.vector for draft in texts)):
        if not vectors.active.waiting:  # else the job is still at work: it ends only by setting this to 0
            vectors.active.done_to = min(draft.item.item_id for draft in texts) - 1
            await write.start_chore(Embed(vectors.active.generation), listed=True)
        vectors.active.waiting += waiting


def with_embedder(config: Config, of: Config) -> Config:
    features = replace(config.features, semantic_recall=of.features.semantic_recall)
    return replace(config, features=features, models=replace(config.models, embedder=of.models.embedder))


def pending_config(config: Config, vectors: Vectors) -> Config | None:
    if not vectors.next:
        return None
    models = replace(config.models, embedder=vectors.next.model)
    return replace(config, models=models, embedding_generation=vectors.next.generation)


def warn_of_refused(scope: Scope) -> list[str]:
    """Only an admin is told, as the count takes in private items."""
    if not (refused := scope.space.vectors.active.refused) or scope.caller.reader or scope.caller.user_key:
        return []
    return [f"the embedder has refused {refused} of the space's texts, which are found by words only"]


async def change_embedder(write: Write, wanted: Config) -> Config:
    """Start moving the space to the embedder of `wanted`. Returns the config that applies meanwhile."""
    vectors, model = write.space.vectors, embedder_of(wanted)
    if vectors.next and model == vectors.next.model:
        return with_embedder(wanted, write.config)
    abandoned, vectors.next = vectors.next, None
    if abandoned:
        await _drop_later(write, abandoned)
    if model == vectors.active.model:
        return wanted
    await _check_change(write, wanted)
    documents = write.space.usage.documents
    new = Embedding(generation=write.revision, model=model, dimensions=model.dimensions if model else None)
    if documents and embeds_on_server(new):
        new.done_to, new.waiting = write.space.main_id, documents
        await write.enqueue(Embed(new.generation), total=documents)
        if vectors.active.model:
            vectors.next = new
            return with_embedder(wanted, write.config)
    await _activate(write, new)
    return wanted


async def _check_change(write: Write, wanted: Config) -> None:
    model, path = embedder_of(wanted), "config.models.embedder"
    if model and model.provider == BUILTIN.provider and model not in [source.model for source in SOURCES.values()]:
        raise Code.INVALID_CONFIG.at(path, f"give only the name of a built-in model: {' or '.join(SOURCES)}")
    if model and not model.dimensions:
        raise Code.INVALID_CONFIG.at(f"{path}.dimensions", "is required")
    if model and model.provider not in (BUILTIN.provider, EXTERNAL):
        write.call.service.endpoints.check(model, path)
    if not write.space.usage.documents:
        return
    if model and model.provider == EXTERNAL:
        problem = "the space holds items that the server cannot get the caller's vectors for; use a new space"
    elif await write.value("has_bare_vectors"):
        problem = "the space holds records that have a vector and no text, which cannot be embedded again"
    else:
        return
    raise Code.CONFIGURATION_TRANSITION.at(path, problem)


async def _activate(write: Write, new: Embedding) -> None:
    vectors = write.space.vectors
    old, vectors.active, vectors.next = vectors.active, new, None
    await _drop_later(write, old)


async def _drop_later(write: Write, embedding: Embedding) -> None:
    if embedding.dimensions:
        await write.start_chore(Dropping(embedding.generation, write.space.main_id, write.space.last_id))


def _target(job: Job[Embed], vectors: Vectors) -> Embedding | None:
    return next((e for e in (vectors.active, vectors.next) if e and e.generation == job.cursor.generation), None)


async def step(job: Job[Embed]) -> None:
    """Items are embedded in the order of their ids, so one number says how far a space has come."""
    async with job.reading() as scope:
        target = _target(job, scope.space.vectors)
        # A step is about one call, so that an endpoint which allows few calls a minute is never asked twice.
        batch = learned_of(target.model).batch if target and target.model else 1
        limits = {"limit": batch, "bytes": _BATCH_BYTES, "generation": job.cursor.generation}
        rows = await scope.fetch("unembedded", after=target.done_to, **limits) if target else []
    parts = (
        await embed(job.service, target.model, [row["text"] for row in rows])
        if rows and target and target.model
        else []
    )
    async with job.write() as write:
        if not (target := _target(job, write.space.vectors)):
            return job.finish({"abandoned": True})
        if rows:  # the insert skips any item that was erased meanwhile
            made = {row["item_id"]: vectors for row, vectors in zip(rows, parts, strict=True)}
            await insert_vectors(write, target.generation, made, within_quota=False)  # their items were let in
            target.done_to, target.waiting = rows[-1]["item_id"], max(target.waiting - len(rows), 1)
            if refused := sum(not vectors for vectors in parts):
                target.refused += refused
                log.warning("texts_refused", job=job.job_id, count=refused)
            job.done += len(rows)
            job.total = job.done + target.waiting
        # Under the space's lock, so that no write can add an item between this look and the end of the job.
        if not await write.fetch("unembedded", after=target.done_to, **limits | {"limit": 1}):
            await _complete(job, write, target)


async def _complete(job: Job[Embed], write: Write, target: Embedding) -> None:
    if not job.chore and not write.space.settled:
        return job.postpone(200)  # its receipt speaks for the whole of a configure
    target.waiting = 0
    if config := pending_config(write.config, write.space.vectors) if target is write.space.vectors.next else None:
        await _activate(write, target)
        await write.save_config(config, settled=True)
    job.finish({"embedded": job.done})


async def drop_step(job: Job[Dropping]) -> None:
    async with job.write() as write:
        cursor = job.cursor
        until = min(cursor.after + write.batch_size * 10, cursor.until)
        sizes = await write.column("drop_vectors", after=cursor.after, until=until, generation=cursor.generation)
        await write.charge(0, -sum(sizes), within_quota=False)
        cursor.after = until
        if until == cursor.until:
            job.finish()
