"""What keeps requests fast, checked without a clock."""

import asyncio
from random import Random

import pytest

from tests.support.api import claim, new_tenant, observation
from tests.support.deployment import eventually
from tests.support.tracing import tracing


@pytest.fixture
async def trace(service, space):
    async with tracing(service, space) as tracer:
        yield tracer


@pytest.mark.parametrize(
    ("action", "body", "most_statements", "most_rows"),
    [
        ("recall", {"subject": "production"}, 3, 3),
        ("recall", {"query": "deploys"}, 4, 4),
        ("search_records", {"embedding": [1, 0], "k": 3}, 3, 5),
        ("observe", observation(claim("new", "new", 10**6)), 8, 5),
        ("observe", observation(claim("backfill", "new", 1505)), 8, 11),
        ("observe", observation(*(claim(f"n{n}", valid_from=1, subject=f"s{n}") for n in range(60))), 8, 3),
    ],
)
async def test_statements_and_rows_grow_with_neither_slot_nor_batch(
    trace, space, action, body, most_statements, most_rows
):
    space.load(observation(claim(f"c{n}", f"v{n}", n * 10)) for n in range(300))
    space.put_records(records=[{"id": f"r{n}", "embedding": [1, n]} for n in range(20)])
    ran = await trace(action, body)
    assert len(ran) <= most_statements and sum(len(statement.rows) for statement in ran) <= most_rows


async def test_a_common_word_costs_no_more_in_a_larger_space(trace, space):
    async def postings_read(count):
        for start in range(0, count, 2000):
            space.put_records(records=[{"id": f"r{start + n}", "text": f"common w{start + n}"} for n in range(2000)])
        [_, _, search] = await trace("search_records", {"query": "common w7"})
        assert search.rows[0]["name"] == "r7"
        read = [scan for scan in await trace.scans(search) if scan["Relation Name"].startswith("posting")]
        return sum(scan["Actual Rows"] * scan["Actual Loops"] for scan in read)

    assert await postings_read(4000) * 1.1 >= await postings_read(12_000) > 0


def test_a_word_of_recent_items_alone_is_not_taken_for_common(space):
    texts = [*["old"] * 1500, *["filler"] * 7000, *["recent"] * 300]
    for start in range(0, len(texts), 2200):
        space.put_records(records=[{"id": f"r{start + n}", "text": t} for n, t in enumerate(texts[start:][:2200])])
    assert {item["text"] for item in space.search_records(query="old recent")["items"]} == {"recent"}


def test_the_one_item_with_two_common_words_is_found_behind_newer_ones(space):
    texts = [*["alice", "billing"] * 600, "alice billing", *["alice", "billing"] * 800]
    space.put_records(records=[{"id": f"r{n}", "text": text} for n, text in enumerate(texts)])
    assert space.search_records(query="billing alice")["items"][0]["id"] == "r1200"


async def test_a_word_is_weighed_rightly_after_most_ids_have_gone(trace, space, service):
    space.put_records(records=[{"id": "first", "text": "usual"}])
    await asyncio.to_thread(service.sql, "UPDATE space SET last_id = last_id + 1000000 WHERE name = $1", space.space)
    space.put_records(records=[{"id": f"r{n}", "text": "usual"} for n in range(2000)])
    [_, _, search] = await trace("search_records", {"query": "usual"})
    assert search.rows[0]["full_score"] < 0.01


def test_a_filter_finds_the_oldest_items_of_a_common_word(space):
    records = [{"id": f"r{n}", "text": "common", "metadata": {"n": n}} for n in range(2500)]
    space.put_records(records=records)
    for where, count in [({"$lt": 3}, 3), ({"$in": [0, 1, 2, 2499]}, 4)]:
        assert len(space.search_records(query="common", where={"n": where})["items"]) == count


def test_an_old_item_is_scored_for_its_common_words_too(tenant):
    space = tenant.new_space(predicates=[{"name": "says"}])
    texts = ["rare", "rare common", *["common", "other"] * 1100]
    space.load(observation(claim(f"c{n}", str(n), predicate="says", statement=text)) for n, text in enumerate(texts))
    assert space.ids("common rare")[:2] == ["c1", "c0"]


async def indexes_searched(deployment, space, way):
    async with tracing(deployment, space) as trace:
        searches = (await trace("search_records", {"embedding": [1] * 8, **way}))[2:]
        used = [scan for search in searches for scan in await trace.scans(search)]
    return [scan["Index Name"].split("_")[0] for scan in used if scan["Relation Name"].startswith("embedding")]


def test_a_large_space_gets_an_index_that_changes_no_answer_and_outlives_a_scrub(deployment):
    deployment.settings |= {"hnsw": "on", "hnsw_items": 500}
    deployment.start_api()
    space, random = new_tenant(deployment.url).new_space(), Random(0)
    records = [
        {"id": f"r{n}", "embedding": [random.gauss(0, 1) for _ in range(8)], "metadata": {"n": n}} for n in range(900)
    ]
    space.new_space().put_records(records=records[:400])  # in the same shard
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

    def diagnosis(**settings):
        return deployment.run("doctor", maintenance_url=deployment.owner_url, **settings).stdout

    exact = answers()
    assert "0 of 1 spaces with 500 items or more have an HNSW index; the rest are scanned" in diagnosis(hnsw="off")
    deployment.start_worker(maintenance_url=deployment.owner_url)
    index = "SELECT indexrelid, idx_scan FROM pg_stat_user_indexes JOIN pg_index USING (indexrelid)"
    index += " WHERE indexrelname ~ '^hnsw' AND indisvalid"
    [(first, _)] = eventually(lambda: deployment.sql(index))
    eventually(lambda: answers() == exact and deployment.sql(index)[0]["idx_scan"])
    assert asyncio.run(indexes_searched(deployment, space, {})) == ["hnsw"]
    assert asyncio.run(indexes_searched(deployment, space, {"where": {"n": {"$lt": 120}}})) == ["hnsw", "hnsw"]
    assert "1 of 1 spaces" in diagnosis()
    space.erase(record_ids=["none"])
    assert answers() == exact and eventually(lambda: deployment.sql(index))[0]["indexrelid"] != first
