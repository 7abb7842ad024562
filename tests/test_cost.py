"""What keeps requests fast, checked without a clock."""

import json
from random import Random

import pytest

from hitherto.memory.service import Call, Service
from hitherto.operations import perform
from hitherto.settings import Settings
from hitherto.storage.database import Session
from hitherto.tenants.auth import authenticate
from hitherto.wire.actions import ACTIONS
from hitherto.wire.codec import decode
from tests.support.api import claim, new_tenant, observation
from tests.support.deployment import eventually


@pytest.mark.parametrize(
    ("action", "body", "most_statements", "most_rows"),
    [
        ("recall", {"subject": "production"}, 3, 3),
        ("recall", {"query": "deploys"}, 4, 4),
        ("observe", observation(claim("new", "new", 10**6)), 10, 6),
        ("observe", observation(claim("backfill", "new", 1505)), 10, 12),
    ],
)
async def test_statements_and_rows_do_not_grow_with_a_slot(
    service, space, monkeypatch, action, body, most_statements, most_rows
):
    space.load(observation(claim(f"c{n}", f"v{n}", n * 10)) for n in range(300))
    own, fetch, seen = await Service.open(Settings(**service.settings)), Session.fetch, []

    async def counting(session, name, /, **values):
        seen.append(len(rows := await fetch(session, name, **values)))
        return rows

    call = Call(service=own, caller=await authenticate(own, space.key), action=action, space=space.space, key="k")
    monkeypatch.setattr(Session, "fetch", counting)
    await perform(ACTIONS[action], call, decode(json.dumps(body).encode(), ACTIONS[action].request))
    await own.close()
    assert len(seen) <= most_statements and sum(seen) <= most_rows


def test_an_old_item_is_scored_for_its_common_words_too(space):
    texts = ["rare", "rare common", *["common", "other"] * 1100]
    space.load(observation(claim(f"c{n}", str(n), predicate="says", statement=text)) for n, text in enumerate(texts))
    assert space.ids("common rare")[:2] == ["c1", "c0"]


def test_a_large_space_gets_an_index_that_changes_no_answer_and_outlives_a_scrub(deployment):
    deployment.settings |= {"hnsw": "on", "hnsw_items": 500}
    deployment.start_api()
    space, random = new_tenant(deployment.url).new_space(), Random(0)
    records = [
        {"id": f"r{n}", "embedding": [random.gauss(0, 1) for _ in range(8)], "metadata": {"n": n}} for n in range(900)
    ]
    early = space.put_records(records=records[:15])["revision"]
    space.put_records(records=records[15:]), space.call("branch", {"id": "x"})
    space.but(branch="x").put_records(delete=[record["id"] for record in records[20:]])

    def answers():
        ways = [
            (space, {}),
            (space, {"as_of": early}),
            (space, {"where": {"n": {"$gt": 880}}}),
            (space.but(branch="x"), {}),
        ]
        return [api.search_records(embedding=[1] * 8, **way)["items"] for api, way in ways]

    exact = answers()
    deployment.start_worker(maintenance_url=deployment.owner_url)
    index = "SELECT indexrelid, idx_scan FROM pg_stat_user_indexes JOIN pg_index USING (indexrelid)"
    index += " WHERE indexrelname ~ '^hnsw' AND indisvalid"
    [(first, _)] = eventually(lambda: deployment.sql(index))
    eventually(lambda: answers() == exact and deployment.sql(index)[0]["idx_scan"])
    space.erase(record_ids=["none"])
    assert answers() == exact and eventually(lambda: deployment.sql(index))[0]["indexrelid"] != first
