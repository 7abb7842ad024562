"""One thing has one identity: folding, aliases, merges, and erasure by every name."""

import unicodedata
from random import Random

import pytest

from hitherto.core.reconcile.grouping import Edge, Grouping
from hitherto.text.names import fold
from tests.support import naive
from tests.support.api import ONE, claim, observation, unique
from tests.support.deployment import eventually

UNFOLDED = ONE | {"features": {"fold_names": False}}


def owner(id, subject, since, **fields):
    return claim(id, f"team {id}", since, subject=subject, **fields)


def merge(space, source, to, **fields):
    return space.call("correct_entity", {"action": "merge", "from": source, "to": to, **fields})


def unmerge(space, source, **fields):
    return space.call("correct_entity", {"action": "unmerge", "from": source, **fields})


def restored(space):
    copy = space.but(space=unique("copy"))
    copy.call("restore", content=space.send("export").content)
    return copy


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("billing", "Billing", True),
        ("works_at", "worksAt", True),
        ("Ann  Lee", "ann-lee", True),
        ("Straße", "STRASSE", True),
        ("Zoë", unicodedata.normalize("NFD", "zoë"), True),
        ("Python 3", "python  3", True),
        ("aB3x", "Ab3X", False),
        ("user-1", "user_1", False),
        ("room 1-2", "room 12", False),
        ("C#", "C++", False),
        ("Zoë", "Zoe", False),
        ("-", "_", False),
    ],
)
def test_subjects_and_predicates_that_fold_alike_are_one(tenant, one, other, same):
    assert (fold(one) == fold(other)) is same
    space = tenant.new_space(predicates=[{"name": one, "cardinality": "one"}])
    space.add(claim("old", None, "2020", subject=one, predicate=one))
    space.add(claim("new", None, "2024", subject=other, predicate=other))
    assert space.ids(subject=one) == space.ids(predicate=one) == ["new" if same else "old"]
    assert space.get("new")["assertion"]["subject"] == other


def test_values_differ_by_case_unless_they_name_an_entity(space):
    space.add(claim("a", "Helm", "2020"), claim("b", "helm", "2021"))
    assert space.get("a")["superseded_by"] == "b"
    space.put_entity("helm", aliases=["The chart tool"]), space.add(claim("c", "the chart tool", "2022"))
    assert {state[0] for state in space.timeline().values()} == {"active"} and space.ids() == ["a"]
    assert set(space.memories(value="HELM")) == {"a", "b", "c"}


def test_turning_folding_on_and_off_regroups_the_present_and_not_the_past(tenant):
    space = tenant.new_space(**UNFOLDED)
    before = space.add(owner("old", "billing", "2020"), owner("new", "Billing", "2024", predicate="Deploys With"))
    apart = space.timeline()
    space.call("branch", {"id": "earlier"}), space.configure(config={"max_attempts": 2})
    assert space.timeline() == apart
    space.configure(config={"features": {"fold_names": True}})
    for api in (space, restored(space)):
        assert api.ids(subject="BILLING") == ["new"] and api.get("old")["superseded_by"] == "new"
        assert (
            api.ids(subject="billing", as_of=before["revision"])
            == api.but(branch="earlier").ids(subject="billing")
            == ["old"]
        )
    space.but(branch="earlier").add(owner("newest", "BILLING", "2025")), space.merge("earlier", strategy="reconcile")
    assert space.ids(subject="billing") == ["newest"]
    space.configure(config={"features": {"fold_names": False}})
    assert space.timeline() == apart | {"newest": ("active", None, None)}


def test_an_alias_with_claims_is_a_merge_and_taking_it_away_an_unmerge(space):
    space.add(owner("old", "payments", "2020"), owner("new", "billing", "2024"))
    apart = space.timeline()
    revision = space.alias(subject="billing", aliases=["payments"])["revision"]
    space.alias(subject="Payments", aliases=["invoicing"]), space.put_entity("billing", name="Billing Service")
    assert {tuple(space.ids(subject=name)) for name in ("payments", "invoicing", "billing service")} == {("new",)}
    assert space.ids(subject="payments", as_of=revision - 1) == ["old"]
    space.put_entity("billing", aliases=["invoicing"])
    assert space.timeline() == apart and space.ids(subject="payments", as_of=revision) == ["new"]


def test_an_alias_that_two_entities_share_means_neither_until_they_are_one(space):
    space.add(owner("lee", "lee", "2020"), owner("ng", "ng", "2021"), owner("ann", "Ann", "2022"))
    assert space.put_entity("lee", aliases=["Ann"])["warnings"] == [] and space.ids(subject="lee") == ["ann"]
    assert "means neither" in space.put_entity("ng", aliases=["Ann"])["warnings"][0]
    assert [space.ids(subject=name) for name in ("lee", "ng", "Ann")] == [["lee"], ["ng"], ["ann"]]
    merge(space, "ng", "lee")
    assert space.ids() == ["ann"]


def test_merges_that_cannot_be_get_a_clear_error(space):
    space.add(*(owner(name, name, "2020") for name in "abcd"))
    merge(space, "a", "b"), merge(space, "a", "b")
    space.call("correct_entity", {"action": "distinct", "from": "a", "to": "c"})
    for body, code in [
        ({"from": "a", "to": "A"}, "InvalidResolverAliasCycle"),
        ({"from": "b", "to": "a"}, "InvalidResolverAliasCycle"),
        ({"from": "a", "to": "d"}, "ResolverRedirectExists"),
        ({"from": "c", "to": "b"}, "MemoryEntityConflict"),
        ({"from": "a", "to": "b", "action": "distinct"}, "MemoryEntityConflict"),
        ({"from": "a", "to": "nobody"}, "MemoryNotFound"),
        ({"from": "a"}, "InvalidResolverCurationRequest"),
    ]:
        assert space.refused("correct_entity", {"action": "merge", **body})["code"] == code, body
    assert space.refused("alias", {"subject": "b", "aliases": ["c"]})["code"] == "MemoryEntityConflict"
    merge(space, "a", "d", replace=True)
    assert set(space.ids(subject="d")) == {"a", "d"} and space.ids(subject="b") == ["b"]
    unmerge(space, "a", pin_distinct=True)
    assert space.refused("correct_entity", {"action": "merge", "from": "d", "to": "a"})["status"] == 409


def test_explain_says_what_put_two_claims_in_one_slot(space):
    def reasons(id):
        return " ".join(node["record"].get("reason") or "" for node in space.explain(id)["nodes"])

    space.add(owner("a", "payments", "2020"), owner("b", "billing", "2021"), owner("c", "Billing", "2022"))
    space.add(owner("d", "invoicing", "2023"))
    (
        merge(space, "payments", "billing", reason="Ann Lee says so."),
        space.alias(subject="billing", aliases=["invoicing"]),
    )
    assert 'It shares a slot with b, as default merged "payments" into "billing"' in reasons("a")
    assert '"billing" and "Billing" are one name' in reasons("b") and 'made "invoicing" an alias' in reasons("c")
    preview = space.erase(mentions=["Ann Lee"], dry_run=True)
    assert "Ann Lee" in reasons("a") and space.erase(mentions=["Ann Lee"], scrub=False)["counts"] == preview["counts"]
    assert "Ann Lee" not in reasons("a") and space.ids() == ["d"]
    space.cli("import", "-", "-s", "copy", "--one", "deploys_with", input=space.send("export", {"format": "csv"}).text)
    assert space.but(space="copy").ids() == ["d"]


def test_a_merge_on_a_branch_reaches_what_the_parent_has_gained_and_a_revert_undoes_it(space):
    space.add(owner("a1", "a", "2020"), owner("b1", "b", "2021"))
    forked = space.call("branch", {"id": "trial"})["revision"]
    merge(trial := space.but(branch="trial"), "a", "b"), trial.add(owner("a2", "a", "2022"))
    space.add(owner("b2", "b", "2023"), owner("c", "c", "2020"))
    assert trial.ids() == ["a2"] and space.ids(subject="a") == ["a1"]
    space.merge("trial", strategy="reconcile")
    assert space.ids(subject="a") == ["b2"]
    space.revert_lineage(revision=forked)
    assert space.timeline() == dict.fromkeys(["a1", "b1"], ("active", None, None))


def test_branches_that_merge_two_names_into_each_other_give_one_entity(space):
    space.add(owner("a1", "a", "2020"), owner("b1", "b", "2021")), space.call("branch", {"id": "trial"})
    merge(space, "a", "b"), merge(space.but(branch="trial"), "b", "a"), space.merge("trial")
    assert space.ids(subject="a") == space.ids(subject="b") == ["b1"]


def test_a_large_merge_is_a_job_and_no_fork_starts_in_the_middle_of_it(space):
    count = 1300
    space.load(
        observation(claim(f"c{n}", None, n * 1000, subject="ab"[n % 2] if n < 200 else "a")) for n in range(count)
    )
    apart, before = space.timeline(), space.inspect()["state"]["revision"]
    assert merge(space, "a", "b")["progress"]["done"] > 0
    assert space.timeline() == {
        f"c{n}": ("superseded", (n + 1) * 1000, f"c{n + 1}") if n < count - 1 else ("active", None, None)
        for n in range(count)
    }
    assert space.refused("branch", {"id": "x", "revision": before + 1})["code"] == "MemoryConfigurationTransition"
    space.call("branch", {"id": "x"}), unmerge(space, "a")
    assert space.timeline() == apart and len(space.but(branch="x").ids()) == 1


def test_an_end_mark_goes_with_its_slot_and_comes_back(space):
    space.add(owner("a1", "a", "2020"), owner("gone", "a", "2022"), owner("b1", "b", "2019"))
    space.forget(assertion_ids=["gone"])
    apart = space.timeline()
    merge(space, "a", "b")
    for api in (space, restored(space)):
        assert api.ids() == []
        unmerge(api, "a")
        assert api.timeline() == apart


def test_grouping_team_claims_takes_curator_and_a_private_alias_moves_only_its_owners(space):
    ann, bob = space.new_key(principal="ann"), space.new_key(principal="bob")
    for api, prefix, visibility in [(ann, "team", "team"), (ann, "ann", "private"), (bob, "bob", "private")]:
        api.add(
            *(owner(f"{prefix}-{n}", n, since, visibility=visibility) for n, since in [("a", "2020"), ("b", "2021")])
        )
    seen = bob.timeline()
    assert ann.refused("correct_entity", {"action": "merge", "from": "a", "to": "b"})["status"] == 403
    assert ann.refused("alias", {"subject": "b", "aliases": ["new"], "visibility": "team"})["status"] == 403
    ann.alias(subject="b", aliases=["a", "CANARY"], visibility="private")
    assert ann.get("ann-a")["superseded_by"] == "ann-b"
    assert bob.timeline() == seen and bob.ids(subject="CANARY") == []
    merge(space, "a", "b")
    assert bob.get("bob-a")["superseded_by"] == "bob-b"
    assert bob.refused("correct_entity", {"action": "unmerge", "from": "a"})["status"] == 403


def test_one_users_alias_is_nothing_to_another(space):
    for user in ("ann", "bob"):
        space.observe(**observation(owner(f"{user}-1", "mum", "2020"), owner(f"{user}-2", "Eve", "2021")), user_id=user)
    space.alias(subject="Eve", aliases=["mum"], user_id="ann")
    assert (space.ids(subject="mum", user_id="ann"), space.ids(subject="mum", user_id="bob")) == (["ann-2"], ["bob-1"])
    space.erase(subjects=["Eve"], scrub=False)
    assert list(space.memories(all_users=True)) == ["bob-1"]


def test_an_erasure_follows_every_name_on_every_branch_and_leaves_an_unmerged_one(space):
    names = {"full": "Ann Lee", "lower": "ann lee", "mail": "ann@old.example", "nick": "Annie", "other": "A. Lee"}
    space.add(*(owner(id, name, "2020", predicate="likes") for id, name in names.items()), claim("value", "Annie"))
    space.remember(text="She is away.", data_subjects=["ann@old.example"])
    (
        space.alias(subject="Ann Lee", aliases=["ann@old.example"]),
        merge(space, "A. Lee", "Ann Lee"),
        unmerge(space, "A. Lee"),
    )
    space.call("branch", {"id": "trial"}), merge(space.but(branch="trial"), "Annie", "Ann Lee")
    selectors = {"subjects": ["Ann Lee"], "data_subjects": ["Ann Lee"]}
    preview = space.erase(**selectors, dry_run=True)
    assert {other["name"]: other["relation"] for other in preview["names"]} == {
        **dict.fromkeys(["ann lee", "ann@old.example", "Annie"], "grouped"),
        "A. Lee": "unmerged",
    }
    assert "A. Lee was unmerged from it, and stays" in space.cli("erase", "--subject", "Ann Lee", "--dry-run").stderr
    assert "Annie" in space.send("access_request", selectors).text
    assert space.erase(**selectors, scrub=False)["counts"] == preview["counts"]
    assert list(space.memories()) == ["other"] and "Ann" not in space.send("export").text


def test_without_folding_an_erasure_takes_any_unicode_form_and_lists_other_cases(tenant):
    space = tenant.new_space(**UNFOLDED)
    space.add(owner("nfd", unicodedata.normalize("NFD", "Zoë"), "2020"), owner("lower", "zoë", "2020"))
    [other] = space.erase(subjects=["Zoë"], dry_run=True)["names"]
    assert (other["name"], other["relation"], other["erased"]) == ("zoë", "spelt_alike", False)
    space.erase(subjects=["Zoë"], scrub=False)
    assert list(space.memories()) == ["lower"]


def test_erasing_an_alias_parts_what_it_had_joined(space):
    space.add(owner("a1", "a", "2020"), owner("b1", "b", "2021"))
    revision = space.put_entity("Secret Name", aliases=["a", "b"])["revision"]
    space.erase(mentions=["secret"], scrub=False)
    for api in (space, restored(space)):
        eventually(lambda api=api: len(api.ids()) == 2)
        assert api.ids(subject="a") == ["a1"] and api.ids(as_of=revision) == ["b1"]


@pytest.mark.parametrize("seed", range(20))
def test_any_edges_give_groups_whatever_their_order(seed):
    random = Random(seed)
    edges = [Edge(random.choice(["alias", "merge", "declared"]), *random.choices("abcdefg", k=2)) for _ in range(9)]
    one, other = Grouping(edges), Grouping(random.sample(edges, len(edges)))
    for name in "abcdefg":
        assert one.canonical(name) == other.canonical(name) == one.canonical(one.canonical(name))


@pytest.mark.parametrize("seed", range(6))
def test_merges_and_unmerges_in_any_order_of_arrival_give_the_naive_states(tenant, seed):
    random, folds, subjects = Random(seed), seed % 2 == 0, ("a", "A", "b", "c", "d")
    space = tenant.new_space(**naive.CONFIG, features={"fold_names": folds})
    claims, merges, past, spelt = [], {}, {}, str.lower if folds else str
    for step in range(50):
        source, to = random.sample(subjects, 2)
        if (roll := random.random()) < 0.55 or step < 5:
            claims.append(naive.random_claim(random, f"c{step:02}", claims, subjects=subjects))
            space.add(naive.on_the_wire(claims[-1]))
        elif roll < 0.8:
            if space.send("correct_entity", {"action": "merge", "from": source, "to": to, "replace": True}).is_success:
                merges[spelt(source)] = spelt(to)
        elif roll < 0.93:
            if space.send("correct_entity", {"action": "unmerge", "from": source}).is_success:
                merges.pop(spelt(source), None)
        else:
            (wrong := random.choice(claims)).correction = "retracted"
            space.fix(wrong.id, "retracted")
        expected = past[space.inspect()["state"]["revision"]] = naive.timeline(naive.grouped(claims, merges, folds))
        assert space.timeline() == expected, step
    copy = restored(space)
    for revision in random.sample(sorted(past), 5):
        assert copy.timeline(as_of=revision) == past[revision]
        assert copy.memories(subject="a", as_of=revision) == space.memories(subject="a", as_of=revision)
    for source in merges:
        unmerge(copy, source)
    assert copy.timeline() == naive.timeline(naive.grouped(claims, {}, folds))
