"""Rights are checked on what a call changes, by whichever path."""

from random import Random

import pytest

from tests.support.api import ONE, claim, observation
from tests.support.deployment import eventually
from tests.support.endpoint import LETTERS

TEAM = {"visibility": "team"}


@pytest.fixture
def alice(space):
    return space.new_key(principal="alice")


@pytest.fixture
def bob(space):
    return space.new_key(principal="bob")


def fork(api, id="x", **fields):
    api.call("branch", {"id": id, **fields})
    return api.but(branch=id)


@pytest.mark.parametrize("visibility", ["private", "team"])
@pytest.mark.parametrize("corrector", ["owner", "admin"])
def test_a_revert_cannot_bring_back_someone_elses_correction(space, alice, bob, visibility, corrector):
    added = alice.add(claim("hers", visibility=visibility))["revision"]
    author = alice if corrector == "owner" else space
    retracted = author.fix("hers", "retracted")["revision"]
    author.fix("hers", "active")
    x = fork(bob)
    for revision in (retracted, added, added - 1):
        assert x.refused("revert_lineage", {"revision": revision})["status"] == 403
    bob.merge("x")
    assert alice.get("hers")["lifecycle"] == "active"


def test_a_team_branch_keeps_what_others_put_on_it_and_merges_their_own_changes(alice, bob):
    alice.add(claim("old", predicate="uses"))
    x = fork(bob, **TEAM)
    start = x.inspect()["state"]["revision"]
    (hers := alice.but(branch="x")).add(claim("new", predicate="uses"))
    hers.fix("old", "retracted")
    assert (
        x.refused("revert_lineage", {"revision": start})["status"]
        == bob.refused("discard", {"id": "x"})["status"]
        == 403
    )
    later = x.inspect()["state"]["revision"]
    x.add(claim("his")), x.revert_lineage(revision=later), bob.merge("x")
    assert (alice.ids(), bob.ids()) == (["new"], [])


def test_a_forget_cascades_only_as_far_as_its_caller_may_change(space, alice, bob):
    for id, forgetter, left in [("a", alice, {"bob-a"}), ("b", space, set())]:
        alice.add(claim(id, predicate="uses", **TEAM), claim(f"alice-{id}", predicate="uses", depends_on=[id]))
        bob.add(claim(f"bob-{id}", predicate="uses", depends_on=[id]))
        forgetter.forget(assertion_ids=[id])
        assert {name for name in space.memories() if name.endswith(id)} == left
    assert bob.explain("bob-a")["missing_evidence"] and bob.ids() == ["bob-a"]


def test_a_revert_cannot_lift_the_end_mark_on_someone_elses_claim(space, alice, bob):
    before = alice.add(claim("a", "A", 1, **TEAM))["revision"]
    alice.add(claim("b", "B", 2, **TEAM)), alice.forget(assertion_ids=["b"], evidence_ids=["ev-b"])
    assert fork(bob).refused("revert_lineage", {"revision": before})["status"] == 403


def test_what_a_reader_cannot_see_moves_no_score_or_count(space, alice, bob):
    turn = {"source": {"thread_id": "t"}, "predicate": "said"}
    texts = ["the zebra ate", "a zebra and a lion slept", "the lion ate a long and hearty meal"]
    for n, text in enumerate(texts):
        place = {"source": {"thread_id": "t", "ordinal": n * 10}}
        bob.add(claim(f"b{n}", statement=text, visibility=["private", "team"][n % 2], **turn | place))
    space.put_record("r", text="zebra"), space.put_record("s", text="lion")

    def seen():
        answer = bob.recall(query="zebra lion ate", debug=True)
        records = bob.search_records(query="zebra lion")["items"]
        return [(item["score"], item["debug"]) for item in answer["items"]], answer["scanned"], records

    before = seen()
    between = {"source": {"thread_id": "t", "ordinal": 5}, "statement": "zebra zebra"}
    alice.add(*(claim(f"a{n}", **turn | between) for n in range(20)))
    (hidden := fork(alice)).add(*(claim(f"t{n}", **turn | between, **TEAM) for n in range(20)))
    hidden.put_records(records=[{"id": f"r{n}", "text": "lion"} for n in range(20)])
    assert seen() == before
    (copy := space.but(space="copy")).call("restore", content=space.send("export").content)
    assert (
        bob.but(space=copy.space).recall(query="zebra lion ate")["items"] == bob.recall(query="zebra lion ate")["items"]
    )
    assert len(fork(hidden, "open", **TEAM).but(key=bob.key).search_records(query="lion", k=99)["items"]) == 21
    alice.merge("x")
    assert seen() != before and len(bob.search_records(query="lion", k=99)["items"]) == 21
    space.erase(mentions=["zebra zebra"], record_ids=[f"r{n}" for n in range(20)], scrub=False)
    assert seen()[0] == before[0]


def test_nor_does_it_count_as_unembedded(tenant, endpoint):
    endpoint.scripts["down"] = lambda _: (503, {})
    space = tenant.new_space(features={"semantic_recall": True}, models={"embedder": LETTERS | {"model": "down"}})
    alice, bob = space.new_key(principal="alice"), space.new_key(principal="bob")
    alice.add(claim("a"), claim("b")), bob.add(claim("c"))
    assert [api.recall()["unembedded"] for api in (alice, bob, space)] == [2, 1, 3]
    space.delete_space()


def test_a_private_branchs_name_is_shown_to_nobody_else(alice, bob):
    (hidden := fork(alice, "layoffs")).add(claim("a", "A", 1, **TEAM))
    x = fork(hidden, **TEAM).but(key=bob.key)
    hidden.add(claim("sequel", "B", 2, **TEAM)), x.add(claim("own", "C", 3, **TEAM))
    assert [branch["parent"] for branch in alice.branches()["items"]] == ["", "layoffs"]
    shown = [bob.branches(), x.lineage(), x.changes(start="beginning"), x.explain("a"), bob.diff("x")]
    assert "layoffs" not in str(shown) and "sequel" not in str(shown)
    alice.merge("layoffs")
    assert "layoffs" not in str(bob.explain("a")) and "layoffs" in str(alice.explain("a"))


def test_vectors_count_toward_the_quota_of_bytes(service, space):
    operator = space.but(key=service.settings["operator_key"])

    def used():
        return operator.set_limits(limits={"max_bytes": 3000})["usage"]["bytes"]

    space.put_record("a", embedding=[1.0] * 1000)
    assert 2000 <= used() < 2100
    assert space.refused("put_record", {"id": "b", "embedding": [1.0] * 1000})["code"] == "MemoryQuotaExceeded"
    space.erase(record_ids=["a"], scrub=False)
    assert used() == 0
    embedded = space.new_space(features={"semantic_recall": True}, models={"embedder": LETTERS})
    embedded.put_record("c", text="x")
    eventually(lambda: used() == len('{"text":"x"}') + 2 * 26)
    embedded.configure(config={"features": {"semantic_recall": False}})
    eventually(lambda: used() == len('{"text":"x"}'))


class Writer:
    """Makes any call that a key with `write` can, on any branch, and minds no refusal."""

    def __init__(self, api, random, theirs):
        self.api, self.random, self.ids, self.points = api, random, list(theirs), []

    def step(self, number):
        pick, api = self.random.choice, self.api
        branches = [branch["id"] for branch in api.branches()["items"]]
        on, id, name = api.but(branch=pick(["", *branches, *branches])), pick(self.ids), pick([*branches, "none"])
        revision = self.random.randint(2, api.inspect()["state"]["revision"])
        links = {pick(["supersedes", "depends_on", "motivates"]): [pick(self.ids)]} if number % 2 else {}
        # In a slot of its own, as the rules rightly let a later team claim end an earlier one.
        subject = "production" if "supersedes" in links else "bob"
        own = claim(
            pick([f"b{number}", f"b{number}", id]), "Z", 50, subject=subject, visibility=pick(["private", "team"])
        )
        own |= links | ({"predicate": "uses"} if "supersedes" in links else {})
        current = on.send("get", {"id": id}).json().get("revision", 0)
        action, body = pick(
            [
                *[("observe", observation(own))] * 3,
                (
                    "correct",
                    {"id": id, "expected_revision": current, "lifecycle": pick(["retracted", "active"]), "reason": "x"},
                ),
                ("forget", {pick(["assertion_ids", "evidence_ids"]): [pick([id, f"ev-{id}"])]}),
                ("branch", {"id": f"x{number}", "visibility": pick(["private", "team"])}),
                ("branch", {"id": f"x{number}", "revision": revision}),
                *[("revert_lineage", {"revision": revision})] * 3,
                *[("merge", {"id": name, "strategy": pick(["reconcile", "branch_wins"])})] * 2,
                ("discard", {"id": name}),
                ("import_entries", {"entries": [{"topic": "t", "fact": f"Fact {number}."}], "prune": True, **TEAM}),
            ]
        )
        response = on.attempt(action, body, headers={"Prefer": "wait=60"})
        assert response.status_code < 500, response.text
        if action == "observe" and response.is_success:
            self.ids.append(own["id"])
        return action, response.status_code


@pytest.mark.parametrize("seed", range(4))
def test_whatever_a_write_key_does_others_claims_read_as_before(tenant, seed):
    space, random = tenant.new_space(**ONE), Random(seed)
    alice, bob = space.new_key(principal="alice"), space.new_key(principal="bob")
    alice.import_entries(entries=[{"topic": "t", "fact": "Fact of Alice."}], **TEAM)
    for n in range(8):
        fields = {
            "predicate": random.choice(["deploys_with", "uses"]),
            "visibility": random.choice(["private", "team"]),
        }
        alice.add(claim(f"a{n}", f"v{n}", n, **fields))
        random.choice([alice, space]).fix(
            f"a{random.randint(0, n)}", random.choice(["retracted", "active", "disputed"])
        )
    shared = fork(bob, "shared", **TEAM).but(key=alice.key)
    shared.add(claim("on-branch", predicate="needs"))

    def hers(api):
        return {id: memory for id, memory in api.memories().items() if memory["owner"] == "alice"}

    before, writer = hers(alice), Writer(bob, random, hers(alice))
    outcomes = {writer.step(number) for number in range(70)}
    after = hers(alice)
    assert after.pop("on-branch", None) or "on-branch" in shared.memories()
    assert after == before and all(alice.evidence(f"ev-a{n}") for n in range(8))
    assert {("revert_lineage", 403), ("merge", 200), ("observe", 200)} <= outcomes
