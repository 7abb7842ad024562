import json
import re
from random import Random

import pytest

from tests.support import naive
from tests.support.api import claim, new_tenant
from tests.support.world import World

PLACE = r'"(table|storage_name|table_id|space|next_cursor|retained_after)":("[^"]*"|\d+)'


def every_read(space):
    answers = [space.send(name, {}).text for name in ("inspect", "branches", "checkpoints")]
    answers[0] = re.sub(r'"generator_available":\w+', "", answers[0])  # a fact about the server
    revision = space.inspect()["state"]["revision"]
    for name in ["", *(branch["id"] for branch in space.branches()["items"])]:
        api = space.but(branch=name)
        for clock in ({}, {"as_of": revision - 9}, {"known_at": api.inspect()["state"]["created_at"] + 900}):
            reads = [
                ("list", {"include_history": True}),
                ("recall", {"query": "deploys with A", "valid_at": 5}),
                ("brief", {}),
            ]
            reads += [("search_records", {"embedding": [1, 2]}), ("outcomes", {}), ("changes", {"start": "beginning"})]
            answers += [api.send(action, body | clock).text for action, body in reads]
        answers += [
            api.send(action, {"id": id}).text for id in api.memories() for action in ("explain", "history", "usage")
        ]
    return [re.sub(PLACE, "", answer) for answer in answers]


def test_a_space_restored_on_another_server_answers_every_read_the_same(service, tenant, deployment, tmp_path):
    world = World(service, space := tenant.new_space(**naive.CONFIG), Random(3))
    for _ in range(60):
        world.step()
    thread = {"thread_id": "t", "author": "Ann"}
    space.configure(config=naive.CONFIG)
    space.add(*(claim(id, id, start, subject="kept", source=thread) for start, id in enumerate("pqr")))
    space.forget(assertion_ids=["q"]), space.pin("r", reason="why"), space.access(memory_ids=["r"])
    space.outcome("o", task_id="t", success=True, used_memory_ids=["r"]), space.put_record("v", embedding=[0.1, 7])
    space.call("branch", {"id": "last"})
    space.cli("export", "--space", space.space, "-o", tmp_path / "archive")
    deployment.start_api(hash_key="the-key-of-another-server")
    copy = new_tenant(deployment.url).but(space="copy")
    assert "another hash key" in copy.cli("restore", tmp_path / "archive", "--space", "copy").stderr
    assert every_read(copy) == every_read(space)
    for each in (space, copy):
        each.add(claim("backfill", "B", -5, subject="kept"), claim("between", "C", 0, subject="kept"))
    assert copy.timeline() == space.timeline() and copy.timeline()["between"][1] == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: text[: text.rindex('{"type":"Manifest"')],
        lambda text: text.replace("Helm", "Helk"),
        lambda text: text.replace('"version":1', '"version":2', 1),
        lambda text: "".join(
            line * (1 + ('"Item"' in line and "Manifest" not in line)) for line in text.splitlines(True)
        ),
        lambda text: text + text,
        lambda text: json.dumps({"subject": "s"}),
        lambda text: "",
    ],
)
def test_a_damaged_archive_is_refused_and_leaves_nothing(service, space, damage):
    space.add(claim("a", "Helm"))
    other = new_tenant(service.url).but(space="copy")
    assert other.refused("restore", content=damage(space.send("export").text))["code"] == "InvalidMemoryArchive"
    for table in ("space", "item", "state", "job"):
        assert not service.sql(f"SELECT FROM {table} JOIN tenant t USING (tenant_id) WHERE t.name = $1", other.tenant)


def test_restoring_applies_the_ledger(space):
    space.add(claim("ann", "Ann", 2), claim("bob", "Bob", 1))
    archive = space.send("export").content
    assert space.refused("restore", content=archive)["code"] == "MemorySpaceExists"
    space.forget(assertion_ids=["ann"])
    (copy := space.but(space="copy")).call("restore", content=archive)
    assert copy.timeline() == {"bob": ("superseded", 2, None)}
    space.delete_space()
    assert space.refused("restore", content=archive)["code"] == "MemoryForgotten"
