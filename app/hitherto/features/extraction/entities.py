"""From a model's reply to entities. A guess that would regroup stored claims is proposed, and never applied."""

from contextlib import suppress
from hashlib import sha256
from typing import Any

from hitherto.core.memory.identity import load_names
from hitherto.core.memory.model import Item
from hitherto.core.memory.selectors import running_erasures
from hitherto.core.memory.write import Write
from hitherto.features.extraction.chat import strict_object
from hitherto.features.extraction.claims import span_of
from hitherto.features.identity.entity_proposals import open_proposal
from hitherto.features.identity.naming import known_to
from hitherto.features.intake.admission import Intake, parts_of
from hitherto.wire.claims import Citation, Entity, Mention, Observation
from hitherto.wire.codec import decode, encode
from hitherto.wire.entity_proposals import ProposeEntity
from hitherto.wire.errors import HithertoError
from hitherto_sql.names import Kind

INSTRUCTIONS = """In "entities", list the people, organisations, places, products and systems that "text" names.
"name" is the name as "text" or "subjects" has it, and the one to use in claims. "type" is one word in lower case.
"aliases" are the other names that "text" itself gives to the same thing; never a pronoun or a description."""

_TEXT = {"type": "string"}
SCHEMA = {
    "type": "array",
    "items": strict_object(quote=_TEXT, name=_TEXT, type=_TEXT, aliases={"type": "array", "items": _TEXT}),
}
_MOST_ENTITIES, _MOST_ALIASES = 64, 8


def entities_in(proposed: Any, evidence: Item, part: tuple[int, int]) -> list[Entity]:
    """Those that quote the evidence and are valid, with the aliases that it has too."""
    found, text = [], evidence.body["text"]
    for said in proposed[:_MOST_ENTITIES] if isinstance(proposed, list) else ():
        if isinstance(said, dict) and span_of(text, part, said.get("quote")):
            aliases = said["aliases"][:_MOST_ALIASES] if isinstance(said.get("aliases"), list) else []
            fields = {"id": said.get("name"), "name": said.get("name"), "type": said.get("type") or "concept"}
            fields["aliases"] = [alias for alias in aliases if span_of(text, part, alias)]
            fields |= {"evidence": [{"id": evidence.name}], "visibility": "private" if evidence.private else "team"}
            with suppress(HithertoError, UnicodeError):
                (entity := decode(encode(fields), Entity)).check()
                found.append(entity)
    return found


async def store_entities(write: Write, entities: list[Entity], evidence: Item, model: str) -> int:
    """Each goes through ordinary screening and admission, and is dropped if it fails them."""
    stored, erasing = 0, await running_erasures(write)
    for entity in entities:
        said = Observation(evidence=[], entities=[entity], user_id=evidence.user_id)
        try:
            erasing.refuse(parts_of(said := write.screened(said)))
            intake, doubtful = await _admit(write, said, evidence)
        except HithertoError:
            continue
        await intake.store()
        stored += bool(intake.admitted)
        for alias in doubtful:
            merge = ProposeEntity(action="merge", source=alias, to=entity.id, user_id=evidence.user_id)
            merge.evidence = [Citation(evidence.name)]
            await open_proposal(write, merge, private=evidence.private, model=model)
    return stored


async def _admit(write: Write, said: Observation, evidence: Item) -> tuple[Intake, list[str]]:
    """A new entity is declared, and a known one mentioned. Also returns the aliases that mean something already."""
    [entity], intake = said.entities, Intake(write)
    await intake.load([said])
    declarations, audience = intake.declarations, evidence.audience
    names, spelt = declarations.names, declarations.names.spelt
    grouping = names.grouping(audience)
    aliases = [a for a in entity.aliases if grouping.canonical(spelt(a)) != grouping.canonical(spelt(entity.id))]
    # A team's alias would regroup what is private too, so everybody's claims count.
    readers = await known_to(write.unfiltered, names, aliases)
    entity.aliases = [alias for alias, known in zip(aliases, readers, strict=True) if not known]
    if names.is_shared(entity.id):
        return intake, []
    seen = await known_to(
        write.for_user(evidence.user_key), await load_names(write.for_user(evidence.user_key), aliases), aliases
    )
    doubtful = [alias for alias, known in zip(aliases, seen, strict=True) if known & {None, audience.reader}]
    if spelt(entity.id) in grouping.declared or len(grouping.path(spelt(entity.id))) > 1:
        name = "x" + sha256(encode([evidence.uid, entity.id])).hexdigest()[:14]
        mention = Mention(id=name, entity_id=entity.id, evidence=entity.evidence, visibility=entity.visibility)
        await intake.load_known({(Kind.MENTION, name)})
        intake.admit(Observation(evidence=[], mentions=[mention], user_id=said.user_id))
        intake.add_aliases(entity, said.user_id)
    else:
        intake.admit(said)
    return intake, doubtful
