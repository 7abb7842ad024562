"""The lines that wait for a job, and taking out of them what has been erased."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import asdict, replace

from hitherto.core.memory.bodies import CLAIM_RELATIONS
from hitherto.core.memory.selectors import Matcher
from hitherto.core.memory.tombstones import bury, tombstone_key
from hitherto.core.memory.write import Write
from hitherto.features.intake.admission import Name, buried, mentioned_names, naming_parts, parts_of
from hitherto.wire.claims import Claim, Entity, Evidence, Mention, Observation, SupportSet
from hitherto.wire.codec import read
from hitherto_sql.names import Kind


class _Staged(Struct):
    evidence: list[Evidence]
    assertions: list[Claim]
    entities: list[Entity] = []
    mentions: list[Mention] = []
    note: bool = False
    user_id: str | None = None


def read_staged(body: bytes) -> Observation:
    """An observation that was vetted and staged. One made from an assertions request has no evidence."""
    return Observation(**asdict(read(body, _Staged)))


def selected_names(observation: Observation, matcher: Matcher) -> set[Name]:
    """What is selected in the line, with the evidence and copies that go with it."""
    names = {(kind, name) for kind, name, body in parts_of(observation) if matcher.matches(kind, name, body)}
    texts = {evidence.text for evidence in observation.evidence if (Kind.EVIDENCE, evidence.id) in names}
    for claim in observation.assertions:
        if (Kind.CLAIM, claim.id) in names or any(text in claim.statement for text in texts):
            names |= {(Kind.CLAIM, claim.id), *((Kind.EVIDENCE, citation.id) for citation in claim.evidence)}
    for kind, part in naming_parts(observation):
        if (kind, part.id) in names:
            names |= {(Kind.EVIDENCE, citation.id) for citation in part.evidence}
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


def _stays(kind: Kind, part: Entity | Mention, gone: set[Name]) -> bool:
    """As once it is stored, it goes with its first evidence and only loses any other."""
    if (kind, part.id) in gone or (Kind.EVIDENCE, part.evidence[0].id) in gone:
        return False
    part.evidence = [citation for citation in part.evidence if (Kind.EVIDENCE, citation.id) not in gone]
    return True


async def prune(write: Write, lines: Sequence[Observation], selected: set[Name]) -> list[int]:
    """Take out what is selected or was erased before, and refuse it from now on. Returns the positions changed."""
    gone = await buried(write, lines) | selected
    await bury(
        write, [tombstone_key(write, *name) for name in gone if name[0] != Kind.ENTITY]
    )  # it may be declared anew
    changed = [index for index, line in enumerate(lines) if not gone.isdisjoint(mentioned_names(line))]
    for line in (lines[index] for index in changed):
        line.evidence = [evidence for evidence in line.evidence if (Kind.EVIDENCE, evidence.id) not in gone]
        line.assertions = [kept for claim in line.assertions if (kept := _without(claim, gone))]
        line.entities = [entity for entity in line.entities if _stays(Kind.ENTITY, entity, gone)]
        line.mentions = [mention for mention in line.mentions if _stays(Kind.MENTION, mention, gone)]
    return changed


async def prune_matches(write: Write, lines: Sequence[Observation], erased: Matcher) -> list[int]:
    return await prune(write, lines, {name for line in lines for name in selected_names(line, erased)})
