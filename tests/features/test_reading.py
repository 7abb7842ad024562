import time

import pytest

from tests.support.api import claim


def decisions(explanation, name):
    made = (node["record"] for node in explanation["nodes"] if node["resource"]["kind"] == "decision")
    return [decision for decision in made if decision["memory_id"] == name]


def test_explain_names_each_rule_and_links_to_the_successor(space):
    space.add(claim("helm", "Helm", "2026-01-05"))
    space.add(claim("terraform", "Terraform", "2026-03-02"))
    space.fix("helm", "disputed", reason="The runbook was a draft")
    explanation = space.explain("helm")
    made = decisions(explanation, "helm")
    assert [decision["rule"] for decision in made] == ["uncontested", "later_value", "correction"]
    assert "terraform gives another value from 2026-03-02" in made[1]["reason"]
    assert "The runbook was a draft" in made[2]["reason"]
    links = {link["relation"]: link["target"]["id"] for link in explanation["nodes"][0]["links"]}
    assert (links["superseded_by"], links["supported_by"]) == ("terraform", "ev-helm")
    assert [decision["rule"] for decision in decisions(space.explain("helm", as_of=3), "helm")] == ["uncontested"]


@pytest.mark.parametrize("limit", [{"max_nodes": 2}, {"max_depth": 0}, {"max_bytes": 1024}])
def test_explain_says_when_a_limit_cut_it_short(space, limit):
    space.add(claim("a"))
    explanation = space.explain("a", **limit)
    assert explanation["truncated"] and not explanation["complete"]
    assert explanation["nodes"][0]["resource"]["id"] == "a"


def test_pages_stay_at_the_revision_of_the_first(tenant):
    space = tenant.new_space(predicates=[{"name": "uses"}])
    space.add(*(claim(f"c{n}", predicate="uses") for n in range(5)))
    first = space.recall(limit=2)
    space.fix("c3", "retracted")
    assert space.ids(limit=9, cursor=first["next_cursor"]) == ["c2", "c3", "c4"]
    assert (
        space.refused("recall", {"subject": "other", "cursor": first["next_cursor"]})["code"] == "InvalidMemoryCursor"
    )


def test_filters(space):
    space.add(
        claim("plain", predicate="uses"),
        claim("prod", predicate="uses", environment="prod", kind="lesson", motivates=["plain"]),
        claim("plan", predicate="uses", environment="test", modality="planned", role="inferred"),
    )
    assert space.ids(environment="prod") == ["plain", "prod"]
    assert space.ids(kind="semantic") == ["plain", "plan"]
    assert space.ids(modality="planned") == space.ids(role="inferred") == ["plan"]
    assert space.ids(relationship="motivates") == space.ids(target_id="plain") == ["prod"]
    assert space.ids(missing_relationship="motivates") == ["plain", "plan"]


def test_a_value_restated_often_is_one_item_with_a_total(space):
    space.add(*(claim(f"c{n:02d}", "Helm", 100 - n) for n in range(40)))
    [item] = space.recall()["items"]
    assert (item["memory"]["assertion"]["id"], len(item["citations"]), item["citations_total"]) == ("c39", 32, 40)


def test_the_feed_pages_within_a_write_and_expires(space):
    cursor = space.changes()["next_cursor"]
    space.add(claim("a", "A", 1), claim("b", "B", 2))
    seen, page = [], {"caught_up": False, "next_cursor": cursor}
    while not page["caught_up"]:
        page = space.changes(cursor=page["next_cursor"], limit=3)
        seen += [(change["kind"], change["target"]["id"]) for change in page["items"]]
    assert seen[1:] == [("evidence_observed", "ev-b"), ("assertion_superseded", "a"), ("assertion_changed", "b")]
    assert space.changes(cursor=page["next_cursor"])["items"] == []
    space.configure(config={"change_retention_ms": 1})
    time.sleep(0.01)
    assert space.refused("changes", {"cursor": cursor})["code"] == "MemoryCursorStale"


def test_the_shell_prints_for_people_and_programs(space):
    space.add(claim("helm", "Helm\x1b[2J [bold]", "2026-01-05"), claim("terraform", "Terraform", "2026-03-02"))
    printed = space.cli("recall", "--space", space.space, "--valid-at", "2026-02").stdout
    assert "[bold]" in printed and "2026-03-02" in printed and "\x1b" not in printed and "Terraform" not in printed
    assert '"superseded_by": null' in space.cli("recall", "--space", space.space, "--json").stdout
    assert "terraform gives another value" in space.cli("explain", "helm", "--space", space.space).stdout
