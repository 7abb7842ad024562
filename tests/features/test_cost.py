"""What keeps requests fast, checked without a clock."""

import asyncio
from random import Random

import numpy
import pytest
from msgspec.structs import replace

from hitherto.features.recall import selection
from tests.bench.quality import judged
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
        ("recall", {"query": "deploys"}, 6, 6),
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


async def test_a_common_word_is_read_once_and_again_only_after_an_erasure(trace, space):
    async def search():
        ran = await trace("search_records", {"query": "common", "k": 1})
        read = sum(len(row[1] or b"") // 8 for one in ran if one.name == "postings_after" for row in one.rows)
        return trace.answer["items"][0]["id"], read

    space.put_records(records=[{"id": f"r{n}", "text": f"common w{n}"} for n in range(500)])
    assert [await search(), await search()] == [("r499", 500), ("r499", 0)]
    space.put_record("best", text="common")
    assert await search() == ("best", 1)
    space.erase(record_ids=["best"], scrub=False)
    assert await search() == ("r499", 500)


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
    *_, search = await trace("search_records", {"query": "usual"})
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


async def test_a_large_space_is_briefed_and_recalled_as_a_small_one_is_without_reading_it_all(
    trace, service, space, monkeypatch
):
    kinds = ["semantic"] * 6 + ["episodic", "lesson"]
    made = [
        claim(f"c{n * 37 % 400:03}", f"v{n % 3}", subject=f"s{n % 130}", predicate="p", kind=kinds[n % 8])
        for n in range(400)
    ]
    await asyncio.to_thread(space.load, [observation(one | {"valid_from": n + 1}) for n, one in enumerate(made)])
    space.remember(text="The queue is Redis."), space.remember(text="The queue is now NATS.")
    space.pin("c222"), space.outcome("o", task_id="t", success=True, used_memory_ids=["c000"])
    await asyncio.to_thread(judged, service, space)

    async def answers():
        found, scanned = [], []
        for body in ({}, {"include_history": True, "kind": "lesson"}, {"predicate": "note"}):
            cursor = None
            while cursor is not False:
                await trace("recall", body | {"limit": 40, "token_budget": 8192, "cursor": cursor})
                found.append(trace.answer["context"]), scanned.append(trace.answer["scanned"])
                cursor = trace.answer["next_cursor"] or False
        for body in ({"limit": 64}, {"kind": "semantic"}):
            await trace("brief", body | {"token_budget": 8192})
            found.append(trace.answer["context"])
        return found, scanned[0], trace.answer["scanned"]

    whole, *read = await answers()
    monkeypatch.setattr(selection, "MOST_READ", 100)
    bounded, *read_then = await answers()
    assert bounded == whole and "likely outdated" in whole[-3] and read == [402, 302] and max(read_then) < 250


async def test_a_large_space_with_no_index_is_searched_by_bits_and_never_gives_what_has_gone(trace, space):
    trace.service.settings = replace(trace.service.settings, hnsw_items=500)
    random = numpy.random.default_rng(0)
    vectors = (random.normal(size=(640, 12)) @ random.normal(size=(12, 260)) + 9).round().tolist()  # all on one side
    records = [{"id": f"r{n}", "embedding": vector, "metadata": {"n": n}} for n, vector in enumerate(vectors[:600])]
    for start in range(0, 600, 100):
        space.put_records(records=records[start : start + 100])

    async def search(vector, **way):
        ran = [statement.name for statement in await trace("search_records", {"embedding": vector, "k": 5, **way})]
        return [item["id"] for item in trace.answer["items"]], ran[2:]

    for vector in vectors[600:610]:
        found, ran = await search(vector)
        assert found == [item["id"] for item in space.search_records(embedding=vector, k=5)["items"]]
    assert ran == ["nearest_by_graph", "nearest_of_some"]
    assert sorted((await search(vector, where={"n": {"$lt": 3}}))[0]) == ["r0", "r1", "r2"]
    space.put_record("same", embedding=vector)
    assert (await search(vector))[0] == ["same", *found[:4]]
    space.erase(record_ids=["same"], scrub=False)
    assert await search(vector) == (found, ["nearest_by_graph", "newest_vectors", "vector_bits", "nearest_of_some"])
