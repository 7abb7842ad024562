"""The job of an erasure, a forget or an expiry. It sifts the spaces, and takes each that may hold something through:

find → delete → staged → reconcile → verify → find again. It moves on only when a find has found nothing.
"""

from hitherto.core.call import Call
from hitherto.core.caller import SYSTEM
from hitherto.core.jobs.job import Job, SpaceGoneError
from hitherto.core.ledger import save_ledger
from hitherto.core.memory.model import Space
from hitherto.core.memory.regrouping import Keys, begin_regrouping
from hitherto.core.memory.scope import HIDDEN, branch_by_id
from hitherto.core.memory.selectors import Matcher
from hitherto.core.memory.settle import settle
from hitherto.core.memory.write import Write
from hitherto.core.queue import add_job
from hitherto.features.erasure.deleting import Batch, doom, strip_reasons
from hitherto.features.erasure.finding import find, sift, sift_size
from hitherto.features.erasure.other_names import other_names
from hitherto.features.erasure.plan import Deleting, Erasing, Term
from hitherto.features.erasure.requests import start_deleting
from hitherto.features.erasure.scrub import NAMING_TABLES, SELECTOR_TABLE, Scrubbing
from hitherto.features.erasure.telling import Told, tell_of_success
from hitherto.features.intake.admission import Name, defined_names
from hitherto.features.intake.staged import prune, read_staged, selected_names
from hitherto.infra.cluster import check_placement, has_stray_copies
from hitherto.infra.database import Session
from hitherto.wire.codec import convert, encode
from hitherto.wire.erasure import Selectors
from hitherto.wire.errors import Code
from hitherto_sql.names import Cause, ChangeKind

_BRANCHES_A_STEP = 20


async def step(job: Job[Erasing]) -> None:
    cursor = job.cursor
    if cursor.unsifted:
        return await _sift(job)
    if not cursor.spaces:
        return await conclude(job, [SELECTOR_TABLE] * cursor.selects + [NAMING_TABLES] * cursor.keys)
    job.space_id = cursor.spaces[0]
    try:
        async with job.write() as write:
            cursor.shards = sorted({*cursor.shards, *write.space.shards})  # a move may begin between any two steps
            await _STAGES[cursor.stage](job, write)
    except SpaceGoneError:  # its own deletion sees to all of it, but has to end first
        async with job.step() as session:
            cursor.shards = sorted({*cursor.shards, *await session.column("shards_of_moves", id=job.space_id)})
            if row := await session.row("space_by_id", id=job.space_id):
                await session.fetch("abandon_doomed", shard=row["shard"])
                job.postpone(200)
            else:
                _next_space(job)


async def _sift(job: Job[Erasing]) -> None:
    """A space that is being written is not passed over, as that write may not have seen the erasure."""
    async with job.step() as session:
        cursor, matcher = job.cursor, await _selectors(job, session)
        ids, cursor.unsifted = cursor.unsifted[: sift_size(matcher)], cursor.unsifted[sift_size(matcher) :]
        idle = [Space.from_row(row) for row in await session.fetch("idle_spaces", ids=ids)]
        holding = await sift(session, Call(service=job.service, caller=job.caller, action=job.kind), idle, matcher)
        cursor.spaces += sorted(set(ids) - {space.space_id for space in idle} | holding)
        # What was purged or refused may have left bytes in any of them.
        cursor.shards = sorted({*cursor.shards, *(shard for space in idle for shard in space.shards)})


def _next_space(job: Job[Erasing]) -> None:
    job.cursor.spaces, job.cursor.stage = job.cursor.spaces[1:], "begin"


def _go_to(job: Job[Erasing], stage: str) -> None:
    job.cursor.stage, job.cursor.position = stage, [0, 0]


async def _selectors(job: Job[Erasing], session: Session) -> Matcher:
    bodies = await session.column("selectors_of", id=job.cursor.erasure) if job.cursor.selects else []
    return Matcher(*(convert(body, Selectors) for body in bodies))


async def _matcher(job: Job[Erasing], write: Write) -> Matcher:
    cursor = job.cursor
    if not cursor.ledger:
        return await _selectors(job, write)
    entries = await write.fetch("ledger_of", space_uid=cursor.source_uid or write.space.uid, whats=["selector"])
    entries += (
        await write.fetch("selectors_since", space_uid=write.space.uid, since=cursor.since) if cursor.since else []
    )
    return Matcher.from_ledger(job.service.hash_key, entries)


async def _begin(job: Job[Erasing], write: Write) -> None:
    cursor = job.cursor
    if write.space.usage.old_languages and write.branch.rules.folds and cursor.selects:
        return job.postpone(200)  # until every name is posted in its folded form too
    cursor.passes, cursor.found, cursor.at = 1, 0, None
    # Before any alias is deleted.
    cursor.other_names = list((await other_names(write, await _selectors(job, write))).terms)
    if cursor.ledger:
        await write.fetch("restore_tombstones", space_uid=write.space.uid)
        write.space.usage.has_tombstones = True
    _go_to(job, "find")
    await _find(job, write)


async def _find(job: Job[Erasing], write: Write) -> None:
    cursor = job.cursor
    found = await find(write, cursor, await _matcher(job, write), cursor.position)
    if found and cursor.selects and write.call.space.startswith(HIDDEN):
        # Rows cannot be taken out of half an archive, as the other half refers to them. So its restore is called off.
        await start_deleting(write, write.caller, [write.space.space_id])
        return
    job.total += await doom(write, found.items, Cause.SELECTED) + await doom(write, found.listed, Cause.LISTED)
    if cursor.passes > 1:  # by when the reasons that go whole, with their claims, have gone
        cursor.count(await strip_reasons(write, found.reasons))
    cursor.found += len(found)
    if found.position:
        cursor.position = found.position
    elif cursor.found or cursor.passes == 1:
        cursor.passes, cursor.found = cursor.passes + 1, 0
        _go_to(job, "delete")
    else:
        _next_space(job)


async def _delete(job: Job[Erasing], write: Write) -> None:
    cursor = job.cursor
    if not (rows := await write.fetch("waiting_doomed", limit=write.batch_size)):
        _go_to(job, "staged")
        return await _prune_staged(job, write)
    cursor.at = cursor.at or write.revision
    if not cursor.changed or cursor.changed[-1][0] != write.space.space_id:
        cursor.changed.append((write.space.space_id, write.space.revision))
    causes = {row["item_id"]: row["cause"] for row in rows}
    batch = Batch(write, causes, cascades=cursor.cascades, unsettled_at=cursor.at)
    if await batch.run():
        job.done += len(rows)
    job.total += batch.added
    cursor.regrouped = cursor.regrouped.and_also(batch.regrouped)
    job.cursor.count(batch.counts)
    write.announce(ChangeKind.CONTEXT_INVALIDATED)


async def _prune_staged(job: Job[Erasing], write: Write) -> None:
    cursor, matcher = job.cursor, await _matcher(job, write)
    rows = await write.fetch(
        "staged_of_space", job=cursor.position[0], after=cursor.position[1], limit=write.batch_size
    )
    matcher.add_terms(write.hasher, (term.key for term in cursor.other_names if term == Term(term.key)))
    lines, selected = [read_staged(row["body"]) for row in rows], set[Name]()
    for row, line in zip(rows, lines, strict=True):
        whole = cursor.all_until and row["job_id"] < job.job_id
        selected.update(defined_names(line) if whole else selected_names(line, matcher))
    changed = await prune(write, lines, selected)
    for index in changed:
        await write.fetch(
            "restage_line", job=rows[index]["job_id"], line=rows[index]["line"], body=encode(lines[index])
        )
    cursor.count({"staged_lines": len(changed)})
    cursor.found += len(changed)  # so that there is another pass, over lines that these refer to
    cited = (state.item_id for state in (await write.states_named(selected)).values())
    if await doom(write, cited, Cause.FOLLOWS):
        _go_to(job, "delete")
    elif rows:
        cursor.position = [rows[-1]["job_id"], rows[-1]["line"]]
    else:
        _go_to(job, "reconcile")


async def _reconcile(job: Job[Erasing], write: Write) -> None:
    """Every open branch needs this, as none sees what its parent does after the fork."""
    cursor = job.cursor
    branch_id, after = cursor.position
    if not branch_id:
        branch_id, after = write.space.main_id, -(2**63)
    for _ in range(_BRANCHES_A_STEP):
        slots = await write.column("unsettled_after", at=cursor.at, after=after, limit=write.batch_size)
        regroups = bool(cursor.regrouped.subjects)
        if slots or regroups:
            async with write.another(await branch_by_id(write, write.space, branch_id)) as on_branch:
                doubted = await begin_regrouping(on_branch, cursor.regrouped) if after == -(2**63) else []
                await settle(on_branch, [], slots=slots, doubted=doubted)
            if len(slots) == write.batch_size:
                after = slots[-1]
                break
        any_slots = bool(slots) or regroups or after > -(2**63)
        if not (branch_id := any_slots and await write.value("next_open_branch", after=branch_id)):
            # Forks from before this revision will reconcile these slots for themselves.
            if cursor.at != write.space.revision and (slots := await write.column("undate_unsettled", at=cursor.at)):
                await write.fetch("date_unsettled", slots=slots, until=write.space.revision)
            cursor.at, cursor.regrouped = None, Keys()
            return _go_to(job, "verify")
        after = -(2**63)
    cursor.position = [branch_id, after]


async def _verify(job: Job[Erasing], write: Write) -> None:
    """Looks for the rows again, in a later transaction than the one that deleted them."""
    rows = await write.fetch("verify_doomed", limit=write.batch_size)
    if any(row["left_over"] for row in rows):
        raise Code.INTERNAL.error("rows of an erased item are still there, so the erasure cannot be verified")
    if len(rows) < write.batch_size:
        _go_to(job, "find")


_STAGES = {
    "begin": _begin,
    "find": _find,
    "delete": _delete,
    "staged": _prune_staged,
    "reconcile": _reconcile,
    "verify": _verify,
}


async def conclude(job: Job[Erasing] | Job[Deleting], other_tables: list[int]) -> None:
    """The rows are gone. Drop the selectors, and leave the bytes to a scrub."""
    async with job.step() as session:
        cursor = job.cursor
        if await session.value("has_stale_rows", shards=cursor.shards) or await has_stray_copies(session):
            return job.postpone(200)  # the move deletes them
        await check_placement(session, Code.UNAVAILABLE)
        spaces: Told = [*cursor.changed] or [(space_id, None) for space_id in cursor.named]
        if await session.value("waits_for_scrub", id=cursor.erasure):
            scrub_id = await add_job(session, Scrubbing(cursor.erasure, to_tell=spaces), SYSTEM)
        else:
            await tell_of_success(session, job.service.hash_key, cursor.erasure, spaces)
            delay = job.service.settings.scrub_delay_ms
            scrub_id = await add_job(session, Scrubbing(cursor.erasure), SYSTEM, delay=delay)
        outcome = {"counts": cursor.counts, "unscrubbed": [*cursor.shards, *other_tables]}
        xid = await session.value("new_xid")
        await session.fetch("conclude_erasure", id=cursor.erasure, scrub_id=scrub_id, xid=xid, **outcome)
        await save_ledger(session, job.service.settings)
        job.cursor = type(cursor)(erasure=cursor.erasure)
        job.finish({"counts": cursor.counts})
