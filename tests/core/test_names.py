"""A new member of a stored enum fails here until someone has decided how each rule treats it."""

import re

import hitherto_sql
from hitherto.core.queue import JobCursor
from hitherto.features.erasure.deleting import COUNTED
from hitherto.server.operations import JOB_KINDS
from hitherto_sql import names
from hitherto_sql.names import Kind, Relation

SETS = {
    "searched": names.SEARCHED,
    "states": names.WITH_STATES,
    "refused": names.REFUSED_ONCE_ERASED,
    "counted": COUNTED,
    "owned": names.OWNED,
    "judgement": names.JUDGEMENTS,
    "naming": names.NAMING,
    "about entities": names.ABOUT_ENTITIES,
}


def test_each_relation_is_in_exactly_one_set():
    sets = (names.GROUNDS, names.BETWEEN_CLAIMS, names.ERASED_WITH_TARGET, names.REASON_ERASED_WITH_TARGET)
    assert sorted(relation for one in sets for relation in one) == sorted(Relation)


def test_each_kind_keeps_its_number_and_its_sets():
    assert {(kind.value, kind.name, *(name for name in SETS if kind in SETS[name])) for kind in Kind} == {
        (1, "EVIDENCE", "states", "refused", "counted", "owned"),
        (2, "CLAIM", "searched", "states", "refused", "counted", "owned"),
        (3, "RECORD", "searched", "states", "counted"),
        (4, "OUTCOME", "states", "refused", "counted", "owned"),
        (5, "CORRECTION", "counted", "judgement"),
        (6, "END_MARK", "states"),
        (7, "PROPOSAL", "states", "counted"),
        (8, "REPLACEMENT", "states", "counted", "judgement"),
        (9, "ENTITY", "states", "counted", "owned", "naming", "about entities"),
        (10, "ALIAS", "states", "counted", "owned", "naming", "about entities"),
        (11, "MENTION", "states", "counted", "owned", "about entities"),
        (12, "SUPPRESSION", "states", "counted", "owned", "about entities"),
        (13, "ENTITY_PROPOSAL", "states", "counted", "owned", "about entities"),
        (14, "RELATIONSHIP_PROPOSAL", "states", "counted", "owned", "about entities"),
    }


def test_queries_name_the_numbers_that_they_compare():
    bare = re.compile(r"\b(kind|relation|lifecycle|rule|cause)( \+ 0)? *(=|<>|[<>]=?|IN \() *\d")
    assert [found[0] for text in hitherto_sql._read("queries").values() for found in bare.finditer(text)] == []


def test_every_kind_of_job_has_a_step():
    def tagged(base):
        return {
            found for kind in base.__subclasses__() for found in {kind, *tagged(kind)} if found.__struct_config__.tag
        }

    assert tagged(JobCursor) == {kind.cursor for kind in JOB_KINDS}
