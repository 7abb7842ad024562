"""Changing a space's config, and reconciling what is stored under the new rules."""

from typing import Any

from hitherto.errors import HithertoError, error
from hitherto.jobs.job import Job
from hitherto.memory.model import Rules, parse_config
from hitherto.memory.settle import settle
from hitherto.memory.write import Write
from hitherto.spaces.spaces import save_config
from hitherto.wire.codec import decode, encode, to_json
from hitherto.wire.spaces import Config, Configure

_SCAN_FACTOR = 20  # looking at an item costs far less than reconciling one


async def configure(write: Write, request: Configure) -> None:
    if write.branch.ancestors:
        raise error(
            "InvalidMemoryRequest",
            "branch: configure works on main only; a fork keeps the rules it began with",
        )
    write.expect_revision(request.expected_revision)
    try:
        config = decode(encode(_merge_patch(to_json(write.config), request.config)), Config)
        config.check()
    except HithertoError as invalid:
        raise error(invalid.code, f"config.{invalid.message}") from None
    settled = write.space.settled and parse_config(encode(config).decode())[1] == write.branch.rules
    await save_config(write, config, settled=settled)
    if not settled:
        cursor = {"generation": write.revision, "after": write.space.main_id, "until": write.space.last_id}
        await write.enqueue("configure", cursor, lane=f"configure {write.space.space_id}")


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


async def step(job: Job) -> None:
    """First list the slots that the change of rules concerns, then reconcile them a batch at a time."""
    async with job.write() as write:
        cursor, generation = job.cursor, job.cursor["generation"]
        write.revises = False
        if cursor["after"] < cursor["until"]:
            until = min(cursor["after"] + write.batch_size * _SCAN_FACTOR, cursor["until"])
            history = [parse_config(text)[1] for text in await write.column("configs_since_settled")]
            job.total += await write.value(
                "unsettle_predicates",
                after=cursor["after"],
                until=until,
                at=generation,
                predicates=_concerned(history),
            )
            cursor["after"] = until
        elif slots := await write.column("take_unsettled", at=generation, limit=write.batch_size):
            await settle(write, [], slots=slots)
            job.done += len(slots)
            write.revises = True
        else:
            # If the config has changed again, the job behind this one settles the space.
            await write.fetch("mark_settled", generation=generation, at=write.space.revision)
            job.finish({"slots": job.done})


def _concerned(history: list[Rules]) -> list[str]:
    """The predicates whose states may differ between any two of these rules."""
    sets = [rules.single_valued for rules in history]
    same_authorities = all(rules.authorities == history[0].authorities for rules in history)
    always_single = frozenset.intersection(*sets) if same_authorities else frozenset()
    return sorted(frozenset.union(*sets) - always_single)
