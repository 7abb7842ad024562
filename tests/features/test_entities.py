"""Reading, declaring, finding and hiding entities, and proposals about them."""

import pytest

from hitherto.text.likeness import likeness
from tests.features.test_grouping import UNFOLDED, merge, restored
from tests.support.api import ONE, claim, json_lines, observation
from tests.support.deployment import eventually
from tests.support.endpoint import managed, replying

TYPED = {"predicates": [{"name": "works_at", "subject_type": "person", "object_type": "company"}]}


def fact(id, subject, predicate, value, since=None, **fields):
    statement = f"{subject} {predicate} {value}."
    return claim(id, value, since, subject=subject, predicate=predicate, statement=statement, **fields)


def declaring(id, visibility="private", **fields):
    entity = {"id": id, "name": id, "evidence": [{"id": f"on-{id}"}], "visibility": visibility, **fields}
    return {"evidence": [{"id": f"on-{id}", "text": "Someone is new.", "visibility": visibility}], "entities": [entity]}


def listed(space, **body):
    found, cursor = [], {}
    while True:
        page = space.entities(**body, **cursor)
        found += [item["entity"]["id"] for item in page["items"]]
        if not (cursor := page["next_cursor"] and {"cursor": page["next_cursor"]}):
            return sorted(found)


def lines(space, name, **body):
    return space.entity_view(name, **body)["description"].splitlines()


def found_for(space, name, **body):
    return {item["entity"]["entity"]["id"]: item for item in space.entity_candidates(name, **body)["items"]}


def correct(space, action, source, **fields):
    return space.attempt("correct_entity", {"action": action, "from": source, **fields}).json()


def test_a_subject_is_an_entity_on_both_clocks_and_on_branches(space):
    space.add(fact("a", "Billing", "deploys_with", "Helm", "2020"), fact("p", "Ann", "owns", "billing"))
    before = space.add(fact("b", "payments", "deploys_with", "Argo", "2024"))["revision"]
    space.remember(text="No subject."), space.put_entity("ledger", aliases=["books", "accounts"])
    space.call("branch", {"id": "x"}), merge(x := space.but(branch="x"), "payments", "Billing")
    assert listed(space) == listed(x) == listed(x, limit=1) == ["Ann", "Billing", "ledger", "payments"]
    assert space.entity("BILLING")["canonical_id"] == x.entity("payments")["canonical_id"] == "Billing"
    assert x.entity("payments", as_of=before)["canonical_id"] == "payments"
    assert x.entity("payments")["names"] == ["Billing", "payments"]
    assert space.entity("books")["entity"]["aliases"] == ["books", "accounts"]
    assert lines(x, "payments") == ["Billing", "payments deploys_with Argo.", "Ann owns billing."]
    assert lines(x, "payments", valid_at="2021")[1] == "Billing deploys_with Helm."
    assert lines(space, "Helm") == ["Helm", "Billing deploys_with Helm."]
    assert [api.consolidate()["stats"]["entities"] for api in (space, x)] == [4, 3]
    stranger = space.new_key(principal="bob")
    assert listed(stranger) == ["ledger"] and stranger.refused("entity", {"id": "Ann"})["status"] == 404


def test_a_hub_has_a_bounded_view_and_a_large_space_lists_the_same(service, space):
    space.load(
        [observation(*(fact(f"{i}-{j}", f"s{j}", "uses", "hub", scope=str(i)) for j in range(30))) for i in range(10)]
    )
    view = space.entity_view("hub", limit=4)
    assert (view["scanned"], view["complete"], len(view["dependencies"])) == (256, False, 4)
    small = listed(space)
    service.sql("""UPDATE space SET usage = usage || '{"items": 50000}' WHERE name = $1""", space.space)
    assert listed(space, limit=7) == small and len(small) == 30 and not found_for(space, "s1")


@pytest.mark.parametrize("way", ["at once", "deferred", "import"])
def test_an_observation_declares_entities_and_mentions_them(space, way):
    def send(body):
        if way == "import":
            return space.load([body])
        return space.call("observe", body, headers={"Prefer": "respond-async"} if way == "deferred" else {})

    first = declaring("ann", name="Ann Lee", type="person", aliases=["al@acme.io"], distinct_from=["bob"])
    first["evidence"][0] |= {"thread_id": "chat", "ordinal": 1}
    later = {
        "evidence": [
            {"id": "a", "text": "She left.", "thread_id": "chat", "ordinal": 2},
            {"id": "0", "text": "x", "thread_id": "chat"},
        ],
        "mentions": [{"id": "m", "entity_id": "Ann Lee", "evidence": [{"id": "a"}]}],
    }
    send(first), send(later), send(first), send(later), space.add(fact("c", "al@acme.io", "likes", "tea"))
    for api in (space, restored(space)):
        assert api.entity("al@acme.io")["entity"] == first["entities"][0] | {
            "evidence": [{"id": "on-ann", "span": None}]
        }
        page = api.episode("chat", limit=1)
        turns = page["turns"] + api.episode("chat", cursor=page["next_cursor"])["turns"]
        assert [(t["evidence"]["evidence"]["id"], t["entities"]) for t in turns] == [
            ("on-ann", ["ann"]),
            ("a", ["ann"]),
        ]
        assert [(e["thread_id"], e["turns"], e["complete"]) for e in api.episodes()["items"]] == [
            ("chat", turns[:1], False)
        ]
    assert space.ids(subject="ann") == ["c"]
    space.forget(evidence_ids=["on-ann"])
    assert space.ids() == space.ids(subject="al@acme.io") == ["c"] and listed(space) == ["al@acme.io"]


def test_what_a_declaration_is_refused_for(space):
    space.observe(**declaring("ann", distinct_from=["bob"])), space.add(fact("c", "carol", "likes", "tea"))
    evidence = {"evidence": [{"id": "e", "text": "x", "visibility": "team"}]}

    def mention(name, **fields):
        return evidence | {"mentions": [{"id": "m", "entity_id": name, "evidence": [{"id": "e"}], **fields}]}

    for body, code in [
        (declaring("x", evidence=[]), "MemoryEvidenceRequired"),
        (declaring("x", evidence=[{"id": "unknown"}]), "MemoryEvidenceRequired"),
        (declaring("ann", type="person"), "MemoryEntityConflict"),
        (declaring("x", distinct_from=["X"]), "MemoryEntityConflict"),
        (declaring("x", aliases=["y"], distinct_from=["y"]), "MemoryEntityConflict"),
        (declaring("x", "team", evidence=[{"id": "on-ann"}]), "MemoryVisibilityConflict"),
        (mention("nobody"), "MemoryEntityRequired"),
        (mention("ann", visibility="team"), "MemoryVisibilityConflict"),
    ]:
        assert space.refused("observe", body)["code"] == code
    space.observe(**mention("carol")), space.observe(**declaring("bob"))
    assert correct(space, "merge", "bob", to="ann")["code"] == "MemoryEntityConflict"


def test_a_writers_aliases_stay_private_and_move_no_team_claim(space):
    space.add(fact("a", "payments", "uses", "Helm", visibility="team")), space.put_entity("ledger", aliases=["books"])
    writer = space.new_key(principal="bob")
    writer.observe(**declaring("billing", "team", aliases=["payments"]))
    other = space.new_key(principal="eve")
    assert other.entity("billing")["entity"]["aliases"] == [] and other.ids(subject="billing") == []
    assert writer.entity("payments")["canonical_id"] == "billing"
    assert writer.refused("observe", declaring("books", "team"))["status"] == 403


def test_an_import_finds_an_entity_that_an_earlier_batch_declares(tenant):
    space = tenant.new_space(**TYPED)
    filler = [{"evidence": [{"id": f"f{n}", "text": "x"}]} for n in range(1100)]
    start = [declaring("ann", type="person", aliases=["Annie"]), declaring("acme", type="company")]
    space.load([*start, *filler, start[0], observation(fact("w", "Annie", "works_at", "acme"))])
    assert space.ids(subject="ann") == ["w"]
    bad = [declaring("x", type="person"), observation(fact("v", "x", "works_at", "ann"))]
    assert "line 2" in space.refused("import", content=json_lines(bad))["error"] and "x" not in listed(space)


@pytest.mark.parametrize(
    ("one", "other", "reason"),
    [
        ("Zoë Lee", "Lee, Zoe", "name"),
        ("Ann Lee", "ann.lee@acme.io", "address"),
        ("Ann Lee", "alee@acme.io", "address"),
        ("Ann Marie Lee", "A. Lee", "initials"),
        ("International Business Machines", "IBM", "initials"),
        ("billing", "billing service", "part of the name"),
        ("Kubernetes", "Kuberentes", "spelling"),
        ("server 1", "server 2", None),
        ("Ann Lee", "Bob Lee", None),
        ("C#", "C++", None),
    ],
)
def test_which_names_are_alike(one, other, reason):
    found = likeness(one, other)
    assert found == likeness(other, one) and (found.reason if found.score >= 0.8 else None) == reason


def test_candidates_are_proposed_and_leave_out_what_is_settled(space):
    people = ["Ann Lee", "A. Lee", "ann.lee@acme.io", "Anne Lee", "Bob Ray"]
    space.add(*(fact(f"c{n}", name, "likes", f"tea {n}") for n, name in enumerate(people)))
    space.add(fact("p", "Ann Lee", "phone", "555 0100"), fact("q", "the boss", "phone", "555 0100"))
    assert set(found_for(space, "Ann Lee")) == {"A. Lee", "ann.lee@acme.io", "Anne Lee", "the boss"}
    merge(space, "A. Lee", "Ann Lee"), correct(space, "distinct", "Anne Lee", to="A. Lee")
    found = found_for(space, "Ann Lee")
    assert {id: item["reasons"] for id, item in found.items()} == {
        "ann.lee@acme.io": ["address"],
        "the boss": ["shared facts"],
    }
    page = space.entity_candidates("Ann Lee", limit=1)
    assert page["omitted"] == 1 and list(found_for(space, "Ann Lee", cursor=page["next_cursor"])) == ["the boss"]
    for id, type in (("u1", "person"), ("u2", "person"), ("u3", "company")):
        space.observe(**declaring(id, name="Kim", type=type))
    assert {id: item["match_score"] for id, item in found_for(space, "u1").items()} == {"u2": 2}


def test_candidates_use_the_vectors_that_a_space_has(tenant):
    model = {"provider": "external", "model": "m", "dimensions": 2}
    space = tenant.new_space(features={"semantic_recall": True}, models={"embedder": model})
    vectors = {"car": [1, 0], "automobile": [1, 0.1], "fish": [0, 1]}
    space.add(*(fact(n, n, "is", str(v), embedding=v, embedding_model=model) for n, v in vectors.items()))
    assert {id: item["reasons"] for id, item in found_for(space, "car").items()} == {"automobile": ["meaning"]}


def test_consolidation_reports_the_names_that_folding_would_join(tenant):
    space = tenant.new_space(**UNFOLDED)
    space.add(fact("a", "billing", "uses", "x"), fact("b", "Billing", "uses", "y"), fact("c", "other", "uses", "z"))
    assert [(f["entity_id"], f["target_id"]) for f in space.consolidate()["findings"]] == [("billing", "Billing")]
    assert listed(space) == ["Billing", "billing", "other"]
    merge(space, "billing", "Billing")
    assert space.consolidate()["findings"] == []


def test_suppression_hides_claims_about_an_entity_and_links_to_it(space):
    facts = [("a", "ann", "likes", "tea"), ("b", "bob", "knows", "Ann"), ("c", "annie", "likes", "jam")]
    before = space.add(*(fact(*one, visibility="team") for one in facts))["revision"]
    merge(space, "annie", "ann")
    writer = space.new_key(principal="bob")
    assert correct(writer, "suppress", "bob")["code"] == "Forbidden"
    assert correct(writer, "suppress", "bob", visibility="private")["phase"] == "succeeded" and len(space.ids()) == 3
    assert correct(space, "suppress", "ann")["code"] == "SuppressedResolverRedirectTarget"
    correct(space, "suppress", "ann", absorbed="suppress"), space.add(fact("d", "ANN", "likes", "rye"))
    assert space.ids() == space.ids("likes") == restored(space).ids() == [] and not space.memories()
    assert len(space.ids(as_of=before)) == 3 and "ann" in listed(space)
    assert space.refused("entity_view", {"id": "ann"})["code"] == "MemoryEntitySuppressed"
    correct(space, "unsuppress", "ann"), correct(space, "unsuppress", "ann")
    assert set(space.ids()) == {"a", "b", "d"}


def test_an_entity_proposal_is_applied_only_if_nothing_has_changed(space):
    space.add(*(fact(name, name, "likes", "tea", visibility="team") for name in ("ann", "annie", "bob")))
    change = {"action": "merge", "from": "annie", "to": "ann"}
    id = space.call("propose_entity", change)["proposal_id"]
    reviewer = space.new_key(principal="rev", grants=["read", "write", "curator"])
    space.add(fact("more", "ann", "likes", "jam", visibility="team"))
    assert reviewer.refused("review_entity", {"id": id, "accept": True})["code"] == "MemoryResourceChanged"
    space.configure(config={"max_attempts": 2})
    assert reviewer.refused("review_entity", {"id": id, "accept": True})["code"] == "MemoryConfigurationChanged"
    assert space.call("propose_entity", change)["proposal_id"] == id
    space.add(fact("mine", "ann", "likes", "rye")), reviewer.review_entity(id, reason="later")
    assert space.entity("annie")["canonical_id"] == "annie"
    reviewer.review_entity(id, accept=True, reason="same person")
    assert space.entity("annie")["canonical_id"] == "ann"
    assert reviewer.refused("review_entity", {"id": id, "accept": False})["code"] == "MemoryEntityConflict"
    other = space.call("propose_entity", change | {"from": "bob"})["proposal_id"]
    space.review_entity(other, accept=False, pin_distinct=True)
    assert correct(space, "merge", "bob", to="annie")["code"] == "MemoryEntityConflict"
    for api in (space, restored(space)):
        proposals = {item["proposal"]["id"]: item["proposal"] for item in api.entity_proposals()["items"]}
        assert {id: one["state"] for id, one in proposals.items()} == {id: "accepted", other: "rejected"}
        assert api.entity_proposal(id)["proposal"]["decided"]["actor"] == "rev"


def test_a_typed_predicate_takes_only_entities_of_its_types(tenant):
    space = tenant.new_space(**ONE)
    space.add(fact("old", "ann", "works_at", "acme"))
    assert space.refused("configure", {"config": TYPED})["code"] == "MemoryEntityRequired"
    space.observe(**declaring("ann", type="person")), space.observe(**declaring("acme", "team", type="company"))
    generation = space.configure(config=TYPED | {"ontology_pack": "software_team_v1"})["revision"]
    for wrong, code in [
        (fact("w", "ann", "worksAt", "nowhere"), "MemoryEntityRequired"),
        (fact("w", "acme", "works_at", "acme"), "MemoryOntologyMismatch"),
        (fact("w", "ann", "is_a", "acme"), "MemoryOntologyMismatch"),
        (fact("w", "ann", "works_at", "acme", visibility="team"), "MemoryVisibilityConflict"),
    ]:
        assert space.refused("observe", observation(wrong))["code"] == code
    assert found_for(space, "ann", kind="relationship")["acme"]["predicates"] == ["works_at"]
    proposed = fact("new", "ann", "works_at", "acme", evidence=[{"id": "on-ann"}])
    assert space.propose_relationship("r", assertion=proposed)["proposal_id"] == "r" and "new" not in space.memories()
    plain = {"id": "s", "assertion": proposed | {"predicate": "likes"}}
    assert space.refused("propose_relationship", plain)["code"] == "MemoryOntologyMismatch"
    space.review_relationship("r", accept=True, evidence=[{"id": "on-acme"}])
    assert restored(space).relationship_proposal("r")["state"] == "accepted" and "new" in space.memories()
    assert [space.configuration(str(n))["predicates"][0]["name"] for n in (1, generation)] == [
        "deploys_with",
        "works_at",
    ]
    assert [space.refused("configuration", {"id": id})["status"] for id in ("x", "3", "999")] == [400, 404, 404]


def test_a_forgotten_claim_takes_every_version_of_its_proposal_and_leaves_the_evidence(tenant):
    space = tenant.new_space(**TYPED)
    space.observe(**declaring("ann", type="person")), space.observe(**declaring("acme", type="company"))
    space.observe(evidence=[{"id": "mail", "text": "A mail."}])
    proposed = fact("job", "ann", "works_at", "acme", evidence=[{"id": "mail"}]) | {"statement": "Ann moonlights."}
    opened = space.propose_relationship("r", assertion=proposed)["revision"]
    space.review_relationship("r", accept=True, evidence=[{"id": "on-acme"}])
    space.forget(assertion_ids=["job"])
    assert space.refused("relationship_proposal", {"id": "r", "as_of": opened})["status"] == 404
    assert "moonlights" not in space.send("export").text and space.evidence("mail")


def test_a_caller_proposes_that_one_claim_replaces_another(space):
    space.add(fact("old", "ann", "lives_in", "Oslo", "2020"), fact("new", "Ann", "lives_in", "Rome", "2024"))
    space.add(fact("other", "bob", "lives_in", "Rome"))
    found = space.supersession_candidates("new")
    incoming, previous = (
        {
            "id": view["memory"]["assertion"]["id"],
            "revision": view["memory"]["revision"],
            "fingerprint": view["fingerprint"],
        }
        for view in (found["seed"], *(item["view"] for item in found["items"]))
    )
    wrong = {"id": "p", "incoming": incoming, "previous": previous | {"fingerprint": "0"}}
    assert space.refused("propose_supersession", wrong)["code"] == "MemoryResourceChanged"
    space.propose_supersession("p", incoming=incoming, previous=previous)
    for proposal in space.supersession_proposals()["items"]:
        assert space.supersession_proposal(proposal["id"]) == proposal
    space.verdict("p")
    assert space.ids(subject="ann") == ["new"]


def test_a_models_entities_are_declared_and_its_merges_only_proposed(tenant, endpoint):
    ann = {"quote": "Ann Lee", "name": "Ann Lee", "type": "person", "aliases": ["Annie", "the boss", "invented"]}
    model = replying(endpoint, {"claims": [], "entities": [ann, ann | {"quote": "absent", "name": "Bob"}, 7]})
    space = managed(tenant, model, features={"entity_extraction": True}, processing="hybrid")
    space.add(fact("c", "the boss", "likes", "tea"))
    for number in (1, 2):
        turn = {"id": f"t{number}", "text": "Ann Lee, or Annie, is the boss.", "thread_id": "chat", "ordinal": number}
        assert space.observe(evidence=[turn | {"managed": True}])["result"]["entities"] == 1
    assert space.entity("Annie")["entity"]["aliases"] == ["Annie"] and listed(space) == ["Ann Lee", "the boss"]
    assert [turn["entities"] for turn in space.episode("chat")["turns"]] == [["Ann Lee"]] * 2
    [proposal] = (item["proposal"] for item in eventually(lambda: space.entity_proposals()["items"]))
    assert (proposal["key"], proposal["origin"]["origin"], space.ids(subject="Annie")) == ("the boss", "model", [])
    space.review_entity(proposal["id"], accept=True)
    assert space.ids(subject="Annie") == ["c"]
    config = {"features": {"entity_extraction": True}, "processing": "managed"}
    assert tenant.refused("create", {"space": "x", "config": config})["code"] == "MemoryModelRequired"


def test_all_that_is_said_of_entities_goes_with_its_branch_and_is_held_about_the_person(space):
    before = space.call("branch", {"id": "x"})["revision"]
    x, said = space.but(branch="x"), declaring("ann", aliases=["Annie"])
    x.observe(**said, mentions=[{"id": "m", "entity_id": "ann", "evidence": [{"id": "on-ann"}]}])
    x.add(fact("a", "Annie", "likes", "tea"), fact("b", "bob", "likes", "jam")), correct(x, "suppress", "bob")
    x.call("propose_entity", {"action": "merge", "from": "jam", "to": "ann"})
    assert space.diff("x") and listed(space) == []
    space.merge("x")
    assert space.ids() == space.ids(subject="ann") == ["a"] and len(space.entity_proposals()["items"]) == 1
    held = space.send("access_request", {"subjects": ["ann", "bob"], "format": "text"}).text
    assert all(words in held for words in ("speaks of", "is hidden", "A proposal about a name", "That is all"))
    space.revert_lineage(revision=before)
    assert listed(space) == space.entity_proposals()["items"] == []
