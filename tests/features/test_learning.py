from tests.support.api import claim, unique


def fact(id, **fields):
    return claim(id, **{"predicate": "uses", **fields})


def report(space, ids, success, times=1, task="t"):
    for _ in range(times):
        space.outcome(unique(), task_id=task, success=success, used_memory_ids=ids)


def test_outcomes_give_utility_and_can_be_listed(tenant):
    space = tenant.new_space(predicates=[{"name": "uses"}])
    space.add(fact("a"), fact("b"))
    report(space, ["a"], False, task="first")
    report(space, ["b"], True, times=2)
    space.access(memory_ids=["b", "b"])
    usage = space.usage("b")
    assert (usage["recalls"], usage["utility"]) == (1, {"successes": 2, "failures": 0, "score": 0.5, "complete": True})
    assert space.ids() == ["a", "b"]
    assert space.ids(utility_weight=1) == space.ids("production", utility_weight=1) == ["b", "a"]
    assert space.ids(utility_weight=1, min_score=1) == ["b"]
    assert [o["used_memory_ids"] for o in space.outcomes(task_id="first")["items"]] == [["a"]]
    first = space.outcomes(memory_id="b", limit=1)
    assert space.outcomes(memory_id="b", cursor=first["next_cursor"])["items"][0]["id"] != first["items"][0]["id"]
    assert space.new_key(principal="other").outcomes()["items"] == []


def test_the_brief_puts_pins_then_constraints_then_lessons_first(space):
    space.add(fact("fact"), fact("good"), fact("lesson", kind="lesson"), fact("rule", kind="constraint"))
    space.add(
        fact("again", value="rule", kind="constraint"), fact("maybe", stability="provisional"), claim("x"), claim("y")
    )
    report(space, ["good"], True)
    space.pin("x", reason="keep in view")
    brief = space.brief()
    assert [item["id"] for item in brief["items"]] == ["x", "again", "lesson", "good", "fact"]
    assert brief["subjects"] == [{"subject": "production", "memories": 5}]
    space.pin("x", pinned=False)
    assert [item["id"] for item in space.brief(limit=1)["items"]] == ["again"]
    assert len(space.brief(include_provisional=True)["items"]) == 7


def test_pinning_a_team_claim_takes_a_curator(space):
    writer = space.new_key()
    writer.add(fact("a", visibility="team"))
    assert writer.refused("pin", {"id": "a"})["status"] == 403


def test_consolidation_finds_each_kind_of_trouble(space):
    space.add(
        claim("x", valid_from=1), claim("y"), fact("one"), fact("two", value="one"), fact("guess", role="inferred")
    )
    space.add(fact("bad"), fact("good"), fact("gone"), fact("why", motivates=["gone"]))
    space.fix("gone", "retracted")
    report(space, ["bad"], False, times=2)
    report(space, ["good"], True, times=3)
    first = space.consolidate(limit=4)
    findings = first["findings"] + space.consolidate(cursor=first["next_cursor"])["findings"]
    assert sorted((finding["kind"], *finding["memory_ids"]) for finding in findings) == [
        ("dangling_link", "why"),
        ("dispute", "x", "y"),
        ("duplicate", "one", "two"),
        ("harmful", "bad"),
        ("promote", "good"),
        ("unordered", "y"),
        ("unverified", "guess"),
    ]
    assert first["stats"]["memories"] == 9
    space.fix("guess", "active")
    assert space.usage("guess")["last_verified_at"]
    assert "unverified" not in str(space.consolidate())
    assert "stale" in {finding["kind"] for finding in space.consolidate(stale_after_ms=1)["findings"]}
