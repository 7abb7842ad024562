"""Saying that something changed: replaces, only_value, replacements, ended_at, and restatements retired as one."""

import time
from random import Random

import pytest

from tests.support import naive
from tests.support.api import claim, unique
from tests.support.deployment import eventually

DAY = 86_400_000


@pytest.fixture
def space(tenant):
    return tenant.new_space()


def note(space, text, **fields):
    return space.remember(text=text, **fields)["result"]["memory_id"]


def engine(space, value, **fields):
    return note(space, f"The database is {value}.", subject="db", predicate="engine", value=value, **fields)


def rows_left(service, space):
    query = "SELECT kind FROM item WHERE item_id >> 36 = (SELECT space_id FROM space WHERE name = $1)"
    return [row["kind"] for row in service.sql(query, space.space)]


def restored(space):
    copy = space.but(space=unique("copy"))
    copy.call("restore", content=space.send("export").content)
    return copy


def test_a_note_replaces_one_in_another_slot_from_the_time_of_its_write(space):
    npm = note(space, "We use npm.", subject="frontend", predicate="package_manager")
    receipt = space.remember(text="We switched to pnpm.", replaces=[npm])
    pnpm, at = receipt["result"]["memory_id"], receipt["created_at"]
    assert space.timeline() == {npm: ("superseded", at, pnpm), pnpm: ("active", None, None)}
    assert space.get(pnpm)["assertion"]["valid_from"] == space.get(npm)["superseded_valid_at"] == at
    assert (space.ids(), space.ids(valid_at=at - 1)) == ([pnpm], [npm])


def test_said_afterwards_it_counts_from_when_the_successor_was_written(space):
    first, second, third = (note(space, f"The port is {port}.") for port in (1, 2, 3))
    space.replace(third, replaces=[second]), space.replace(second, replaces=[first], reason="It moved.")
    starts = [space.get(id)["recorded_from"] for id in (second, third)]
    assert [space.ids(valid_at=at) for at in (starts[0] - 1, *starts)] == [[first], [second], [third]]
    assert space.get(first)["reason"] == "It moved."
    reasons = [n["record"]["reason"] for n in space.explain(first)["nodes"] if n["resource"]["kind"] == "decision"]
    assert any(f"{second} replaced it" in reason and "It moved" in reason for reason in reasons)
    [root, *_] = space.explain(second)["nodes"]
    assert [edge["target"]["id"] for edge in root["links"] if edge["relation"] == "replaces"] == [first]
    assert restored(space).memories() == space.memories()


def test_the_words_of_a_replaced_note_lead_to_the_last_of_its_successors(space):
    npm, _ = note(space, "We use npm as the package manager."), note(space, "Ann is the release manager.")
    pnpm = note(space, "We switched to pnpm.", replaces=[note(space, "Now it is yarn.", replaces=[npm])])
    assert space.ids("Which package manager do we use?")[0] == pnpm
    assert space.ids("package", valid_at="2020") == [npm] and space.ids("package", kind="lesson") == []


def test_only_value_ends_what_holds_in_the_slot_at_its_start(space):
    past = engine(space, "Oracle", valid_from="2019", valid_to="2020")
    mysql, other = engine(space, "MySQL"), note(space, "The cache is Redis.", subject="cache", predicate="engine")
    postgres = engine(space, "PostgreSQL", valid_from="2025-06", only_value=True)
    assert set(space.ids()) == {postgres, other}
    assert space.get(mysql)["superseded_by"] == postgres and space.get(past)["superseded_by"] is None
    assert space.refused("remember", {"text": "x", "only_value": True})["field"] == "only_value"


def test_a_change_dated_today_comes_after_the_others_of_today(space):
    engine(space, "MySQL"), engine(space, "MariaDB", only_value=True)
    last = engine(space, "PostgreSQL", valid_from=int(time.time() * 1000) // DAY * DAY, only_value=True)
    assert space.ids() == [last]


@pytest.mark.parametrize(
    ("older", "newer"),
    [({"valid_from": "2020"}, {"valid_from": "2024"}), ({}, {}), ({}, {"valid_from": "2999"})],
    ids=["dated", "undated", "future"],
)
def test_an_earlier_claim_cannot_replace_a_later_one(space, older, newer):
    first, second = engine(space, "MySQL", **older), engine(space, "PostgreSQL", **newer)
    refusal = space.refused("replace", {"id": first, "replaces": [second]})
    assert (refusal["code"], refusal["field"]) == ("MemoryInvalidSupersession", "replaces[0]")
    space.replace(second, replaces=[first])
    for circle in ({"id": first, "replaces": [second]}, {"id": second, "replaces": [second]}):
        assert space.refused("replace", circle)["code"] == "MemoryInvalidSupersession"


def test_a_refused_remember_stores_nothing(space):
    assert space.refused("remember", {"text": "x", "replaces": ["nope"]})["field"] == "replaces[0]"
    late = engine(space, "MySQL", valid_from="2024")
    assert space.refused("remember", {"text": "x", "replaces": [late], "valid_from": "2020"})["status"] < 500
    assert list(space.memories()) == [late]


def test_it_is_undone_by_retracting_the_successor_or_restoring_the_old(space):
    old = engine(space, "MySQL")
    new = note(space, "We moved to PostgreSQL.", replaces=[old])
    space.fix(new, "retracted")
    assert space.ids() == [old]
    space.fix(new, "active")
    assert space.ids() == [new]
    space.fix(old, "active")
    assert set(space.ids()) == {old, new}
    space.replace(new, replaces=[old])
    assert space.ids() == [new]


@pytest.mark.parametrize("retracted", [False, True])
def test_forgetting_the_successor_changes_no_other_answer_and_leaves_nothing_in_the_end(service, space, retracted):
    old, new = engine(space, "MySQL"), note(space, "We moved to CANARY.")
    space.replace(new, replaces=[old], reason="CANARY is faster.")
    if retracted:
        space.fix(new, "retracted")
    before = space.timeline()[old][:2]
    space.forget(assertion_ids=[new])
    for api in (space, restored(space)):
        api.fix(old, "disputed")  # which reconciles it again
        assert api.timeline()[old][1:] == (before[1], None)
        assert "CANARY" not in api.send("export").text
        api.forget(assertion_ids=[old])
        assert rows_left(service, api) == []


def test_forgetting_the_old_claim_keeps_its_successors_start(service, space):
    old, new = note(space, "We use CANARY."), note(space, "We use pnpm.")
    space.replace(new, replaces=[old], reason="CANARY was slow.")
    space.forget(assertion_ids=[old]), space.fix(new, "active")
    assert space.ids(valid_at="2020") == [] and "CANARY" not in space.send("export").text
    space.forget(all=True)
    assert rows_left(service, space) == []


def test_erasing_a_mention_in_the_reason_keeps_the_replacement(space):
    old, new = engine(space, "MySQL"), engine(space, "PostgreSQL")
    space.replace(new, replaces=[old], reason="Ann Lee said so.")
    space.erase(mentions=["Ann Lee"], scrub=False)
    assert space.ids() == [new] and space.get(old)["reason"] is None


def test_a_replacement_stays_on_its_branch_until_a_merge_and_a_revert_undoes_it(space):
    old, new = engine(space, "MySQL"), engine(space, "PostgreSQL")
    before = space.call("branch", {"id": "trial"})["revision"]
    space.but(branch="trial").replace(new, replaces=[old])
    assert len(space.ids()) == 2 and space.but(branch="trial").ids() == [new]
    assert old in [change["id"] for change in space.diff("trial")["changed"]]
    space.merge("trial")
    assert space.ids() == [new]
    space.revert_lineage(revision=before)
    assert len(space.ids()) == len(space.ids(valid_at="2020")) == 2


def test_replacing_takes_the_rights_of_a_correction(space):
    ann, bob = space.new_key(principal="ann"), space.new_key(principal="bob")
    curator = space.new_key(principal="cat", grants=["read", "write", "curator"])
    shared, private = engine(ann, "MySQL", visibility="team"), engine(ann, "SQLite")
    for body in ({"replaces": [shared]}, {"replaces": [private]}, {"only_value": True, "visibility": "team"}):
        assert bob.refused("remember", {"text": "x", "subject": "db", "predicate": "engine", **body})["status"] == 403
    hidden = note(curator, "CANARY")
    curator.replace(hidden, replaces=[shared], reason="CANARY")
    assert bob.get(shared)["lifecycle"] == "superseded"
    for answer in (bob.get(shared), bob.explain(shared), bob.history(shared), bob.changes(start="beginning")):
        assert "CANARY" not in str(answer) and hidden not in str(answer)


def test_ended_at_ends_a_claim_and_keeps_its_past(space):
    id = engine(space, "MySQL", valid_from="2020")
    body = {"id": id, "expected_revision": space.get(id)["revision"], "reason": "Shut down."}
    assert space.refused("correct", body | {"lifecycle": "superseded", "ended_at": "2019"})["field"] == "ended_at"
    assert space.refused("correct", body | {"lifecycle": "retracted", "ended_at": "2023"})["field"] == "ended_at"
    space.fix(id, "superseded", ended_at="2023")
    assert (space.ids(), space.ids(valid_at="2022")) == ([], [id])


@pytest.mark.parametrize("how", ["replace", "retract", "end", "forget"])
def test_what_recall_shows_as_one_item_is_retired_as_one(space, how):
    ann, bob = space.new_key(principal="ann"), space.new_key(principal="bob")
    *_, last = [note(ann, "We use npm.", visibility="team") for _ in range(3)]
    bobs = note(bob, "We use npm.", visibility="team")
    {
        "replace": lambda: note(ann, "We use pnpm.", replaces=[last]),
        "retract": lambda: ann.fix(last, "retracted"),
        "end": lambda: ann.fix(last, "superseded", ended_at="2021"),
        "forget": lambda: ann.forget(assertion_ids=[last]),
    }[how]()
    assert list(bob.memories(include_history=False)) == [bobs]
    if how != "forget":
        ann.fix(last, "active")
        assert len(bob.memories(include_history=False)) == 4


def test_claims_under_the_callers_own_ids_are_corrected_one_by_one(space):
    space.add(claim("one", "Helm"), claim("two", "Helm"))
    space.fix("one", "retracted")
    assert space.ids() == ["two"]


def test_a_note_takes_a_scope_and_an_expiry(space):
    id = note(space, "The freeze is on.", scope="ops", expires_at=int(time.time() * 1000) + 500)
    assert space.ids(scope="ops") == [id]
    eventually(lambda: not space.memories())


@pytest.mark.parametrize("seed", range(8))
def test_replacements_and_corrections_in_any_order_give_the_naive_states(tenant, seed):
    random, single = Random(seed), seed % 2 == 0
    space, claims = tenant.new_space(**naive.CONFIG if single else {}), {}
    for step in range(1, 45):
        one, other = (random.choice([*claims.values()] or [None]) for _ in range(2))
        if len(claims) < 3 or (roll := random.random()) < 0.35:
            made = naive.random_claim(random, f"c{step:02}", [], span=40, subjects=("a", "b"), undated=0.4)
            made.start = made.start and made.start * 100 + step  # no two start together, so no tie needs breaking
            made.end = made.end and made.end * 100 + 99
            made.written = space.add(naive.on_the_wire(made))["created_at"]
            claims[made.id] = made
        elif roll < 0.8:
            if space.send("replace", {"id": one.id, "replaces": [other.id]}).is_success:
                one.replaces += ((other.id, step),)
        else:
            one.correction, one.corrected_at = random.choice(["retracted", "active"]), step
            space.fix(one.id, one.correction)
        assert space.timeline() == naive.timeline([*claims.values()], single), step
    assert any(made.replaces for made in claims.values())
