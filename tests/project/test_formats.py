"""What is stored keeps its meaning. The files in `data/format-1` are never made again: a new format adds a folder."""

import json

import pytest

from hitherto.wire.base import Strict
from hitherto.wire.codec import to_hash
from tests.support.api import claim, observation
from tests.support.upgrade import DATA

TURN = {"thread_id": "standup", "author": "Zoë", "data_subjects": ["zoe"]}
QUOTE = {"id": "ev-terraform", "span": {"start": 0, "end": 4}}
SENT = observation(
    claim("helm", "Helm", "2026-01-05", source=TURN, metadata={"b": 1, "a": [0.5]}),
    claim("terraform", "Terraform", "2026-03-02", source=TURN, evidence=[QUOTE]),
    claim("office", "東京", predicate="office", statement="Generously organized cafés opened in 東京都 and Москва."),
    claim("rollback", "manual", predicate="rolls_back", depends_on=["terraform"]),
)
KEYS = """
    SELECT i.name, ARRAY(SELECT unnest(i.terms) ORDER BY 1) AS terms, i.thread_key, i.author_key,
           s.subject_key, s.slot, s.value_key, s.fact_key
    FROM item i JOIN state s USING (tenant_id, item_id) JOIN tenant t USING (tenant_id) WHERE t.name = $1
"""
# Terms that workers add to stored claims: those of the kind and the predicate, and a value's folded form.
ADDED_TERMS = {"helm": 3, "terraform": 3, "office": 2, "rollback": 4, "o": 1}


@pytest.fixture
def restored(tenant):
    space = tenant.but(space="restored")
    space.call("restore", content=(DATA / "format-1/small.archive").read_bytes())
    return space


def test_an_archive_of_format_1_opens_whole(restored):
    assert restored.timeline() == {
        "helm": ("superseded", 1772409600000, "terraform"),
        "terraform": ("active", None, None),
        "office": ("active", None, None),
        "rollback": ("active", None, None),
    }
    assert restored.ids("rolls back") == ["rollback"] == restored.ids("rollsBack")
    assert restored.but(branch="trial").get("office")["lifecycle"] == "retracted"
    assert restored.usage("terraform")["pinned"] and restored.usage("terraform")["utility"]["successes"] == 1
    assert restored.search_records(embedding=[1, 0])["items"][0]["text"] == "A record."
    assert restored.refused("observe", observation(claim("forgotten")))["code"] == "MemoryForgotten"


def test_what_it_holds_is_recognised_when_it_is_sent_again(restored):
    before = restored.memories()
    restored.call("observe", SENT)
    assert restored.memories() == before


def test_keys_and_terms_are_those_that_databases_hold(service, restored):
    """If this fails, stored claims can no longer be found, reconciled or erased: the change needs a migration."""
    stored = json.loads((DATA / "format-1/small-keys.json").read_text())
    rows = [dict(row) for row in service.sql(KEYS, restored.tenant)]
    for row in rows:
        added = set(row["terms"]) - set(stored[row["name"]]["terms"])
        assert len(added) == ADDED_TERMS.get(row["name"], 0), f"{row['name']} has gained other terms"
        row["terms"] = [term for term in row["terms"] if term not in added]
    assert {row["name"] for row in rows} == stored.keys()
    changed = {
        f"{column} of {row['name']}"
        for row in rows
        for column, key in stored[row["name"]].items()
        if row[column] != key
    }
    assert not changed, f"these are no longer derived as they were: {', '.join(sorted(changed))}"


def test_a_new_field_changes_no_stored_hash():
    class Part(Strict, kw_only=True):
        id: str

    class LaterPart(Part, kw_only=True):
        tags: list[str] = []

    class Request(Strict, kw_only=True):
        parts: list[Part]

    def hashed(part):
        return to_hash(Request(parts=[part]))

    assert hashed(Part(id="a")) == hashed(LaterPart(id="a")) != hashed(LaterPart(id="a", tags=["b"]))
