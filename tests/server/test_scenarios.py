"""Scenarios of the wire contract. The file's `about` gives their format."""

import json
import re
import time
from pathlib import Path

import pytest

CASES = json.loads((Path(__file__).parents[1] / "data/scenarios.json").read_text())["cases"]


def filled_in(value, answers):
    def lookup(reference):
        found = answers[int(reference[1])]
        for name in reference[2].split("."):
            found = found[name]
        return json.dumps(found)

    return json.loads(re.sub(r'"\$steps\[(\d+)]\.([\w.]+)"', lookup, json.dumps(value)))


def trimmed(got, like):
    """`got`, with only the fields that `like` has."""
    if isinstance(like, dict) and isinstance(got, dict):
        return {name: trimmed(got[name], like[name]) for name in like if name in got}
    if isinstance(like, list) and isinstance(got, list) and len(like) == len(got):
        return list(map(trimmed, got, like))
    return got


def check(expect, answer):
    assert trimmed(answer, expect.get("subset", {})) == expect.get("subset", {})
    if "count" in expect:
        assert len(answer["items"]) == expect["count"]
    for name, members in expect.get("contains", {}).items():
        for member in members:
            assert member in [trimmed(candidate, member) for candidate in answer[name]]
    if "items" in expect:
        flat = [item | (memory := item.get("memory", item)) | memory["assertion"] for item in answer["items"]]
        key = (lambda _: 0) if expect["ordered"] else (lambda item: item["id"])
        assert trimmed(sorted(flat, key=key), sorted(expect["items"], key=key)) == sorted(expect["items"], key=key)
        assert answer["complete"] == expect["complete"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_scenario(tenant, case):
    answers = []
    for step in case["steps"]:
        time.sleep(step.get("wait_ms", 0) / 1000)
        step = filled_in(step, answers)
        body = {"space": "s", "config": step["body"]} if step["action"] == "create" else step["body"]
        body |= {"id": step["id"]} if "id" in step else {}
        api = tenant.but(space="s", branch=step.get("branch", ""))
        response = api.attempt(step["action"], body, key=step.get("key"), headers={"Prefer": "wait=60"})
        answers.append(response.json())
        if "error" in step["expect"]:
            assert {"error": answers[-1].get("code"), "status": response.status_code} == step["expect"]
        else:
            assert response.is_success and "error" not in answers[-1], response.text
            check(step["expect"], answers[-1])
