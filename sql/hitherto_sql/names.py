"""What the numbers in the tables mean. They are stored, so none may change. A query writes them as `@Kind.CLAIM`.

No rule rests on their order: it names one of the sets, and a test fails until a new member is put in its sets.
"""

from enum import IntEnum


class Kind(IntEnum):
    EVIDENCE = 1
    CLAIM = 2
    RECORD = 3
    OUTCOME = 4
    CORRECTION = 5
    END_MARK = 6
    PROPOSAL = 7
    REPLACEMENT = 8  # says that one claim ends where another starts
    ENTITY = 9
    ALIAS = 10  # says how one name relates to an entity: as an alias, merged into it, or distinct from it
    MENTION = 11  # says that some evidence speaks of an entity
    SUPPRESSION = 12  # hides an entity's claims from recall
    ENTITY_PROPOSAL = 13
    RELATIONSHIP_PROPOSAL = 14

    @property
    def wire_name(self) -> str:
        return "assertion" if self is Kind.CLAIM else self.name.lower()


SEARCHED = frozenset({Kind.CLAIM, Kind.RECORD})
WITH_STATES = frozenset(Kind) - {Kind.CORRECTION}  # the states of what it corrects name a correction
NAMING = frozenset({Kind.ENTITY, Kind.ALIAS})  # they decide how claims are grouped
ABOUT_ENTITIES = NAMING | {Kind.MENTION, Kind.SUPPRESSION, Kind.ENTITY_PROPOSAL, Kind.RELATIONSHIP_PROPOSAL}
OWNED = frozenset({Kind.EVIDENCE, Kind.CLAIM, Kind.OUTCOME}) | ABOUT_ENTITIES  # changing another's takes curator
JUDGEMENTS = frozenset({Kind.CORRECTION, Kind.REPLACEMENT})  # erasure takes their reason, and keeps what they did
REFUSED_ONCE_ERASED = frozenset({Kind.EVIDENCE, Kind.CLAIM, Kind.OUTCOME})  # by their ids


class Relation(IntEnum):
    CITES = 1
    DEPENDS_ON = 2
    SUPERSEDES = 3
    MOTIVATES = 4
    REJECTED_IN_FAVOR_OF = 5
    USED = 6
    CORRECTS = 7
    JUDGES = 8
    REPLACED = 9  # from a replacement to the claim that it ends
    SUCCESSOR = 10  # and to the one that takes over


GROUNDS = frozenset({Relation.CITES, Relation.DEPENDS_ON})  # what a claim stands on
BETWEEN_CLAIMS = frozenset({Relation.SUPERSEDES, Relation.MOTIVATES, Relation.REJECTED_IN_FAVOR_OF})
# The item is only about its target.
ERASED_WITH_TARGET = frozenset({Relation.USED, Relation.CORRECTS, Relation.JUDGES, Relation.SUCCESSOR})
REASON_ERASED_WITH_TARGET = frozenset({Relation.REPLACED})  # the item still gives its successor a start
# What decides whether a claim stands goes on deciding that of its end mark.
KEPT_FOR_MARKS = frozenset({Relation.SUPERSEDES, Relation.CORRECTS, Relation.REPLACED, Relation.SUCCESSOR})


class Lifecycle(IntEnum):
    ABSENT = 0
    ACTIVE = 1
    DISPUTED = 2
    SUPERSEDED = 3
    RETRACTED = 4


class Rule(IntEnum):
    """What ended a claim."""

    NONE = 0
    LATER_VALUE = 1
    SUPERSEDES = 2
    REPLACEMENT = 3


class ChangeKind(IntEnum):
    EVIDENCE_OBSERVED = 1
    ASSERTION_CHANGED = 2
    ASSERTION_SUPERSEDED = 3
    ASSERTION_RETRACTED = 4
    ASSERTION_DISPUTED = 5
    CONFIGURATION_CHANGED = 6
    CONTEXT_INVALIDATED = 7
    LINEAGE_CHANGED = 8
    RECORD_CHANGED = 9
    RECORD_DELETED = 10


class Cause(IntEnum):
    """Why an item is on an erasure's worklist."""

    SELECTED = 1
    FOLLOWS = 2
    LAST_MARK = 3
    LISTED = 4
