from concurrent.futures import ThreadPoolExecutor

from tests.support.api import ONE, claim, new_tenant, observation
from tests.support.deployment import eventually
from tests.support.endpoint import LETTERS


def fork(space, id="x", **fields):
    space.call("branch", {"id": id, **fields})
    return space.but(branch=id)


def rows(service, space, table):
    return service.sql(f"SELECT count(*) FROM {table} JOIN tenant t USING (tenant_id) WHERE t.name = $1", space.tenant)[
        0
    ][0]


def test_diff_merge_and_explain(space):
    space.add(claim("a", "A", 1))
    space.put_records(records=[{"id": "kept", "text": "1"}, {"id": "gone"}])
    x = fork(space)
    x.add(claim("b", "B", 2))
    x.put_records(records=[{"id": "kept", "text": "2"}], delete=["gone"])
    space.add(claim("c", "C", 3))
    diff = space.diff("x")
    assert [[entry["id"] for entry in diff[name]] for name in ("added", "changed", "removed")] == [
        ["b"],
        ["a", "kept"],
        ["gone"],
    ]
    conflict = {"id": "b", "kind": "slot", "subject": "production", "predicate": "deploys_with", "parent_ids": ["c"]}
    sides = [
        {"id": id, "text": f"Production deploys with {value}.", "value": value, "valid_from": start, "valid_to": None}
        for id, value, start in [("b", "B", 2), ("c", "C", 3)]
    ]
    conflict |= {"on_branch": sides[0], "on_parent": sides[1:]}
    assert diff["conflicts"] == space.refused("merge", {"id": "x"})["conflicts"] == [conflict]
    assert space.diff("x", cursor=space.diff("x", limit=1)["next_cursor"])["changed"][0]["id"] == "kept"
    assert [change["branch"] for change in x.changes(start="beginning")["items"]][-2:] == ["x", "x"]
    receipt = space.call("merge", {"id": "x", "strategy": "reconcile"}, key="k")
    assert space.call("merge", {"id": "x", "strategy": "reconcile"}, key="k") == receipt
    assert ("b" in space.memories(), "b" in space.memories(as_of=receipt["revision"] - 1)) == (True, False)
    assert "It came from the branch x." in str(space.explain("b")) and space.evidence("ev-b")


def test_the_same_thing_said_on_both_sides_is_no_conflict_but_a_shared_id_is(space):
    x, y = fork(space), fork(space, "y")
    for side in (space, x):
        side.add(claim("a", "A", 1))
    y.add(claim("a", "other", 1, predicate="uses"))
    space.merge("x")
    refusal = space.refused("merge", {"id": "y", "strategy": "reconcile"})
    assert {(conflict["kind"], conflict["id"]) for conflict in refusal["conflicts"]} == {("id", "a"), ("id", "ev-a")}
    space.merge("y", strategy="branch_wins")
    assert space.get("a")["assertion"]["value"] == "other" and "other" in space.evidence("ev-a")["evidence"]["text"]


def test_each_mistake_has_its_own_error(space):
    x = fork(space)
    assert space.refused("branch", {"id": "x"})["code"] == "MemoryEntityConflict"
    assert space.refused("branch", {"id": "y", "revision": 99})["code"] == "MemoryRevisionNotFound"
    child = fork(x, "child")
    space.merge("x")
    assert x.refused("observe", observation(claim("a")))["code"] == "MemoryBranchClosed"
    assert space.refused("merge", {"id": "child"})["code"] == "MemoryBranchClosed"
    for depth in range(30):
        child = fork(child, f"d{depth}")
    assert child.refused("branch", {"id": "deeper"})["code"] == "MemoryBranchTooDeep"
    assert (child.lineage()["depth"], child.lineage()["parent"]) == (32, "d28")


def test_branches_and_merges_respect_principals(space):
    ann, bob = space.new_key(principal="ann"), space.new_key(principal="bob")
    ann.add(claim("hers", "A", 1, visibility="team"))
    assert fork(ann, "own").but(key=bob.key).refused("recall")["status"] == 403
    shared = fork(bob, visibility="team")
    shared.but(key=ann.key).add(claim("private"))
    shared.but(key=space.key).fix("hers", "retracted")
    assert [branch["id"] for branch in bob.branches()["items"]] == ["x"] and bob.diff("x")["added"] == []
    assert (
        bob.refused("merge", {"id": "x"})["status"] == bob.refused("revert_lineage", {"revision": 2})["status"] == 403
    )


def test_a_write_that_races_a_merge_is_in_it_or_refused(space):
    x = fork(space)

    def act(number):
        return (
            space.merge("x") if number == 15 else x.send("observe", observation(claim(f"c{number}", predicate="uses")))
        )

    with ThreadPoolExecutor(4) as pool:
        answers = dict(enumerate(pool.map(act, range(60))))
    del answers[15]
    assert {answer.status_code for answer in answers.values()} <= {200, 409}
    assert set(space.memories()) == {f"c{number}" for number, answer in answers.items() if answer.is_success}


def test_a_worker_killed_during_a_merge_leaves_the_parent_untouched(deployment):
    deployment.start_api()
    space = new_tenant(deployment.url).new_space(**ONE)
    space.add(claim("a", "A", 1))
    fork(space).add(claim("b", "B", 2))
    before = space.timeline()
    receipt = space.send("merge", {"id": "x"}, headers={"Prefer": "wait=0"}).json()
    with deployment.locking_rows("branch"):  # the merge has written its states when it comes to wait here
        worker = deployment.start_worker()
        eventually(deployment.waits_for_a_lock)
        deployment.kill(worker)
    assert space.timeline() == before and space.branches()["items"]
    deployment.start_worker()
    eventually(lambda: space.operation(receipt["id"])["phase"] == "succeeded")
    assert [memory["lifecycle"] for memory in space.history("a")["items"]] == ["active", "superseded"]
    assert space.inspect()["state"]["revision"] == receipt["revision"] + 1


def test_closed_and_expired_branches_are_reclaimed_once_their_children_are(service, space):
    space.add(claim("a", "A", 1))
    before = [rows(service, space, table) for table in ("item", "state", "link", "posting")]
    x = fork(space)
    x.add(claim("b", "B", 2))
    x.fix("a", "disputed")
    child = fork(x, "child", ttl_ms=1500)
    space.discard("x")
    assert child.ids() == ["b"]
    eventually(lambda: [rows(service, space, table) for table in ("item", "state", "link", "posting")] == before)
    assert child.refused("recall")["status"] == 404 and fork(space, "child").ids() == ["a"]


def test_purge_keeps_to_its_budget_and_spares_checkpoints(service, space):
    def replace_all(text):
        return space.put_records(records=[{"id": f"r{n}", "text": text, "embedding": [1, n]} for n in range(300)])

    first = replace_all("first")
    space.checkpoint_lineage("kept")
    replace_all("second"), replace_all("third")
    last = replace_all("fourth")
    assert space.purge(before_revision=last["revision"], budget=550)["result"] == {"reclaimed": 550, "remaining": True}
    assert space.purge(before_revision=last["revision"], budget=50)["result"] == {"reclaimed": 50, "remaining": False}
    assert space.refused("list_records", {"known_at": first["created_at"]})["status"] == 410
    assert space.list_records(known_at=last["created_at"])["items"][0]["text"] == "fourth"
    assert fork(space, checkpoint="kept").get_record("r1")["text"] == "first"
    space.discard("x"), space.release_checkpoint("kept"), space.purge(before_revision=last["revision"])
    assert [rows(service, space, table) for table in ("item", "state", "embedding", "posting")] == [300, 300, 300, 600]


def test_history_retention_purges_by_itself(service, tenant):
    space = tenant.new_space(history_retention_ms=1)
    for text in "abc":
        space.put_record("search", text=text)
    eventually(lambda: rows(service, space, "item") == 1)
    assert space.get_record("search")["text"] == "c"


def test_records_are_searched_by_words_vectors_and_filters(tenant):
    space = tenant.new_space(features={"semantic_recall": True}, models={"embedder": LETTERS})
    space.put_records(records=[{"id": id, "text": id * 3, "metadata": {"n": n}} for n, id in enumerate("bxz")])
    assert space.search_records(query="zzz", k=1)["items"][0]["id"] == "z"
    eventually(lambda: not space.search_records(query="z")["unembedded"])
    [found] = fork(space).search_records(query="zzx", k=1, where={"n": {"$lt": 2}})["items"]
    assert (found["id"], round(found["distance"], 1)) == ("x", 0.5)
    space.put_record("bare", embedding=[1.0] * 26)
    refusal = space.refused("configure", {"config": {"models": {"embedder": None}}})
    assert refusal["status"] == 409 and "cannot be embedded again" in refusal["error"]


def test_branches_from_the_shell(space):
    def shell(*arguments, **options):
        return space.cli("branch", *arguments, "--space", space.space, **options)

    shell("create", "x"), shell("create", "y", "--from", "x")
    space.but(branch="x").add(claim("b", "B", 2))
    space.add(claim("a", "A", 1))
    assert "+ b: Production deploys with B." in shell("diff", "x").stdout
    assert "against the parent's a" in shell("merge", "x", check=False).stderr
    shell("merge", "x", "--strategy", "reconcile"), shell("discard", "y")
    assert space.ids() == ["b"] and len(shell("list").stdout.splitlines()) == 1


def test_a_merge_leaves_no_claim_resting_on_what_it_removes(space):
    space.add(claim("a", predicate="uses"))
    fork(space).revert_lineage(revision=2)
    y = fork(space, "y")
    space.add(claim("later", predicate="uses", evidence=[{"id": "ev-a"}, {"id": "ev-later"}]))
    assert space.refused("merge", {"id": "x", "strategy": "branch_wins"})["conflicts"][0]["kind"] == "reverted"
    y.observe(evidence=[{"id": "ev-later", "text": "Another text."}])
    space.merge("y", strategy="branch_wins")
    assert space.ids() == ["a"]
