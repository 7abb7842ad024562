"""Leaving what a write has stored to a space's language model, if it has one."""

from collections.abc import Iterable, Sequence

from hitherto.core.memory.storing import Draft
from hitherto.core.memory.write import Write
from hitherto.wire.base import Json
from hitherto_sql.names import Kind


def _cursor(write: Write, ids: list[int]) -> Json:
    return {"ids": ids, "grants": sorted(write.caller.grants), "max_attempts": write.config.max_attempts}


def _to_extract(write: Write, drafts: Iterable[Draft]) -> list[int]:
    everything = write.config.processing == "managed"
    return [
        state.item_id
        for item, state, _ in drafts
        if item.kind == Kind.EVIDENCE and (everything or item.body.get("managed"))
    ]


async def request_extraction(
    write: Write, stored: Sequence[Draft], *, for_receipt: bool, repeated: Iterable[Draft] = ()
) -> None:
    """`for_receipt` keeps the write's receipt pending until the claims are ready.

    Evidence that is `repeated` is extracted from only if that failed before, on whichever branch.
    """
    ids = _to_extract(write, stored)
    if again := _to_extract(write, repeated):
        ids += await write.column("take_over_failed_extractions", ids=again)
    if ids and for_receipt:
        await write.enqueue("extract", _cursor(write, ids), total=len(ids))
    elif ids:
        await write.start_chore(
            "extract", _cursor(write, ids), listed=True, branch_id=write.branch.branch_id, total=len(ids)
        )


async def request_judging(write: Write, stored: Sequence[Draft]) -> None:
    ids = [draft.state.item_id for draft in stored if draft.item.kind == Kind.CLAIM]
    if ids and write.config.features.reconciliation == "model":
        await write.start_chore(
            "judge", _cursor(write, ids), listed=True, branch_id=write.branch.branch_id, total=len(ids)
        )
