import pytest

from hitherto.wire.times import DAY
from tests.support.api import claim, observation


def test_now_and_today_are_the_time_of_the_write_and_hold_at_once(space):
    receipt = space.add(claim("a", valid_from="today", valid_to="9000", predicate="p"), claim("b", valid_from="now"))
    now = receipt["created_at"]
    assert [space.get(id)["assertion"]["valid_from"] for id in "ab"] == [now - now % DAY, now]
    assert space.ids() == space.ids(valid_at="now", known_at="NOW") == ["a", "b"]
    assert space.refused("observe", observation(claim("c", valid_from="now", valid_to="now")))["status"] == 400


def test_a_request_that_says_now_is_the_same_request_later(space):
    said = claim("a", valid_from="now", source={"event_time": "now"})
    assert space.add(said, key="k") == space.add(said, key="k")
    start = space.get("a")["assertion"]["valid_from"]
    space.add(said), space.add(said, headers={"Prefer": "respond-async"})
    assert (
        space.load([observation(said), observation(claim("b", valid_from="now", predicate="p"))])["result"]["claims"]
        == 1
    )
    assert space.get("a")["assertion"]["valid_from"] == start < space.get("b")["assertion"]["valid_from"]
    assert list(space.memories(valid_at="now", known_at="now", limit=1)) == ["a", "b"]


def test_filters_by_value_and_by_what_exists(space):
    space.add(
        claim("a", predicate="p", kind="lesson", metadata={"n": {"gt": 3}, "ticket": None}),
        claim("b", "42", subject="staging", metadata={"ticket": []}),
        claim("c", predicate="q"),
    )

    def briefed(**filters):
        return [item["id"] for item in space.brief(**filters)["items"]]

    assert space.ids(value="42") == space.ids("deploys", value="42") == list(space.memories(value="42")) == ["b"]
    assert space.ids(where={"ticket": {"$exists": True}}) == ["a", "b"]
    assert briefed(where={"ticket": {"$exists": False}}) == ["c"]
    assert briefed(subject="staging") == ["b"]
    assert briefed(kind="lesson") == space.ids(where={"n": {"gt": {"$eq": 3}}}) == ["a"]


@pytest.mark.parametrize(
    ("where", "named"), [({"n": {"gt": 3}}, "$gt"), ({"or": [{"n": 1}]}, "$or"), ({"n": {"$exists": 1}}, "$exists")]
)
def test_a_misspelt_operator_is_refused_by_name(space, where, named):
    refusal = space.refused("recall", {"where": where})
    assert refusal["field"] == "where" and named in refusal["error"]
