"""Erasing from the lines that wait for a job."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from hitherto.core.memory.bodies import CLAIM_RELATIONS
from hitherto.core.memory.selectors import Matcher, tombstone_key
from hitherto.core.memory.write import Write
from hitherto.features.erasure.tombstones import bury
from hitherto.features.intake.admission import Name, buried, defined_names, mentioned_names, parts_of, read_staged
from hitherto.wire.claims import Claim, Observation, SupportSet
from hitherto.wire.codec import encode
from hitherto_sql.names import Kind


class Pruned(NamedTuple):
    lines: int
    stored: list[int]  # evidence that the pruned claims cited
    position: list[int] | None  # where to go on


def selected_names(observation: Observation, matcher: Matcher) -> set[Name]:
    """What is selected in the line, with the evidence and copies that go with it."""
    names = {(kind, name) for kind, name, body in parts_of(observation) if matcher.matches(kind, name, body)}
    texts = {evidence.text for evidence in observation.evidence if (Kind.EVIDENCE, evidence.id) in names}
    for claim in observation.assertions:
        if (Kind.CLAIM, claim.id) in names or claim.statement in texts:
            names |= {(Kind.CLAIM, claim.id), *((Kind.EVIDENCE, citation.id) for citation in claim.evidence)}
    return names


def _without(claim: Claim, gone: set[Name]) -> Claim | None:
    """A claim cannot be stored with no evidence, so one that loses all of it is dropped."""

    def kept(names: list[str]) -> list[str]:
        return [name for name in names if (Kind.CLAIM, name) not in gone]

    grounds = [
        SupportSet(evidence=cited, depends_on=kept(ground.depends_on))
        for ground in (SupportSet(evidence=claim.evidence, depends_on=claim.depends_on), *claim.support_sets)
        if (cited := [citation for citation in ground.evidence if (Kind.EVIDENCE, citation.id) not in gone])
    ]
    if not grounds or (Kind.CLAIM, claim.id) in gone:
        return None
    links = {field: kept(getattr(claim, field)) for field in CLAIM_RELATIONS.values()}
    return replace(
        claim, evidence=grounds[0].evidence, depends_on=grounds[0].depends_on, support_sets=grounds[1:], **links
    )


async def prune(write: Write, matcher: Matcher, position: Sequence[int], everything_before: int) -> Pruned:
    """Prune a batch of the space's staged lines.

    Jobs with an id below `everything_before` lose all their lines.
    """
    rows = await write.fetch("staged_of_space", job=position[0], after=position[1], limit=write.batch_size)
    lines = [(row, read_staged(row["body"])) for row in rows]
    gone = await buried(write, [observation for _, observation in lines])
    selected = {
        name
        for row, observation in lines
        for name in (
            defined_names(observation) if row["job_id"] < everything_before else selected_names(observation, matcher)
        )
    }
    await bury(write, [tombstone_key(write, *name) for name in selected | gone])
    gone |= selected
    changed = [(row, observation) for row, observation in lines if not gone.isdisjoint(mentioned_names(observation))]
    for row, observation in changed:
        observation.evidence = [
            evidence for evidence in observation.evidence if (Kind.EVIDENCE, evidence.id) not in gone
        ]
        observation.assertions = [kept for claim in observation.assertions if (kept := _without(claim, gone))]
        await write.fetch("restage_line", job=row["job_id"], line=row["line"], body=encode(observation))
    stored = [state.item_id for state in (await write.states_named(selected)).values()]
    return Pruned(len(changed), stored, [rows[-1]["job_id"], rows[-1]["line"]] if rows else None)
