"""Changing a space's config, and reconciling what is stored under the new rules."""

from typing import Any

from hitherto.core.jobs.job import Job
from hitherto.core.memory.model import Item, Rules, parse_config
from hitherto.core.memory.postings import Indexer
from hitherto.core.memory.settle import settle
from hitherto.core.memory.write import Write
from hitherto.core.queue import JobCursor
from hitherto.features.embedding.job import change_embedder, pending_config
from hitherto.features.identity.relationships import check_stored
from hitherto.text.words import LANGUAGES
from hitherto.wire.codec import decode, encode, to_json
from hitherto.wire.errors import Code, HithertoError, error
from hitherto.wire.spaces import Config, Configure

_SCAN_FACTOR = 20  # looking at an item costs far less than reconciling one


class Configuring(JobCursor, tag="configure"):
    gives_up, filtered = False, False
    generation: int  # 0 if no config has changed: a migration wants the items posted again
    until: int  # the last id that there was
    after: int  # the slots are listed up to this id
    indexed: int  # and the words are posted again up to this one
    regrouped: int | None = None  # and the names are folded, or no longer, up to this one


async def configure(write: Write, request: Configure) -> None:
    if write.branch.ancestors:
        raise Code.INVALID_REQUEST.at("branch", "configure works on main only; a fork keeps the rules it began with")
    write.expect_revision(request.expected_revision)
    space, old = write.space, write.config
    try:
        present = to_json(pending_config(old, space.vectors) or old)
        config = decode(encode(_merge_patch(present, request.config)), Config)
        config.check()
    except HithertoError as invalid:
        raise error(invalid.code, f"config.{invalid.message}", field=f"config.{invalid.field}") from None
    config.features.fold_names = config.features.fold_names is not False
    await check_stored(write, config)
    refolds = config.features.fold_names != old.features.fold_names
    space.usage.regroups |= refolds
    if config.language != old.language or refolds:
        space.usage.old_languages.append(old.language)
    same_rules = parse_config(encode(config).decode())[1] == write.branch.rules
    settled = space.settled and same_rules and not space.usage.old_languages
    if not settled:
        indexed = space.main_id if space.usage.old_languages else space.last_id
        await write.enqueue(
            Configuring(write.revision, space.last_id, space.main_id, indexed, space.main_id if refolds else None),
            lane=f"configure {space.space_id}",
        )
    await write.save_config(await adopt(write, config), settled=settled)


async def adopt(write: Write, config: Config) -> Config:
    """Check a config against what this server offers. Returns the part of it that applies at once."""
    if config.language not in LANGUAGES:
        raise Code.INVALID_CONFIG.at("config.language", f"must be one of {', '.join(LANGUAGES)}")
    for role in ("extractor", "generator", "decider"):
        if (model := getattr(config.models, role)) and model != getattr(write.config.models, role):
            write.call.service.endpoints.check(model, f"config.models.{role}")
    return await change_embedder(write, config)


def _merge_patch(target: Any, patch: Any) -> Any:
    """RFC 7396. A null removes the member, which gives it its default again."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None and name in merged:
            del merged[name]
        else:  # a null for an unknown name is kept, so that a misspelling is refused
            merged[name] = _merge_patch(merged.get(name), value)
    return merged


async def step(job: Job[Configuring]) -> None:
    """List the slots that new rules concern, reconcile them, and post the items again if their terms are old."""
    async with job.write() as write:
        cursor, generation = job.cursor, job.cursor.generation
        if cursor.regrouped is not None and cursor.regrouped < cursor.until:
            until = min(cursor.regrouped + write.batch_size * 2, cursor.until)
            states = await write.states(range(cursor.regrouped + 1, until + 1))
            await settle(write, [], doubted=list(states.values()))
            cursor.regrouped = until
        elif cursor.after < cursor.until:
            until = min(cursor.after + write.batch_size * _SCAN_FACTOR, cursor.until)
            history = [parse_config(text)[1] for text in await write.column("configs_since_settled")]
            span = {"after": cursor.after, "until": until, "at": generation}
            predicates = [p for p in await write.column("predicates_between", **span) if _is_concerned(p, history)]
            job.total += await write.value("unsettle_predicates", predicates=predicates, **span)
            cursor.after = until
        elif slots := await write.column("take_unsettled", at=generation, limit=write.batch_size):
            await settle(write, [], slots=slots)
            job.done += len(slots)
        elif cursor.indexed < cursor.until:
            cursor.indexed = await index_again(write, cursor.indexed, cursor.until)
        else:
            # If the config has changed again, the job behind this one settles the space.
            if write.space.generation == generation or write.space.settled:
                write.space.usage.old_languages = []
            await write.fetch("mark_settled", generation=generation, at=write.space.revision)
            job.finish({"slots": job.done})


async def index_again(write: Write, after: int, until: int) -> int:
    """Replace the postings of a batch of items by those that they would get now. Returns the id that it reached."""
    items = [
        Item.from_row(row) for row in await write.fetch("items_after", after=after, until=until, limit=write.batch_size)
    ]
    ids = [item.item_id for item in items]
    await write.stream("delete_postings", ({"id": item_id} for item_id in ids))
    await write.fetch("post_again", items=list(map(Indexer(write).postings, items)))
    write.space.usage.reposts += 1
    return ids[-1] if ids else until


def _is_concerned(predicate: str, history: list[Rules]) -> bool:
    """Whether its claims' states may differ between any two of these rules."""
    single = [rules.is_single_valued(predicate) for rules in history]
    return any(single) and not (all(single) and all(rules.authorities == history[0].authorities for rules in history))
