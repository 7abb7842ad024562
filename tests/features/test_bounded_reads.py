"""A diff, an explanation and a page of disputes cost what they hold, and say the same as they would unbounded."""

import asyncio
from random import Random

import pytest

from hitherto.features.branches import diff
from tests.support import naive
from tests.support.api import claim, observation
from tests.support.tracing import tracing
from tests.support.world import World

LISTS = ("added", "changed", "removed", "conflicts")


@pytest.fixture
async def trace(service, space):
    async with tracing(service, space) as tracer:
        yield tracer


def rows_of(statements):
    return sum(len(statement.rows) for statement in statements)


async def whole_diff(trace, name, limit):
    pages, cursor = [], None
    while cursor or not pages:
        await trace("diff", {"id": name, "limit": limit, "cursor": cursor})
        pages.append(trace.answer)
        cursor = trace.answer["next_cursor"]
    assert all(len(page[name]) <= limit for page in pages for name in LISTS)
    return {name: sorted((entry for page in pages for entry in page[name]), key=str) for name in LISTS}


@pytest.fixture
def tiny_windows(monkeypatch):
    monkeypatch.setattr(diff, "_LEAST_WINDOW", 1)
    monkeypatch.setattr(diff, "_WINDOW_PAGES", 1)


async def test_a_page_of_a_diff_reads_no_more_of_a_larger_branch(trace, space):
    space.call("branch", {"id": "x"})
    space.add(claim("rival", "R", 0))

    async def cost(numbers):
        space.but(branch="x").load(observation(claim(f"c{n:04d}", None, n)) for n in numbers)
        first = rows_of(await trace("diff", {"id": "x", "limit": 1}))
        assert [entry["id"] for entry in trace.answer["added"]] == ["c0000"]
        return first

    assert await cost(range(200)) * 1.1 > await cost(range(200, 800))
    whole = await whole_diff(trace, "x", 50)
    assert len(whole["added"]) == 800 and [conflict["id"] for conflict in whole["conflicts"]] == ["c0799"]


@pytest.mark.usefixtures("tiny_windows")
async def test_each_conflict_is_on_one_page_wherever_its_items_fall(trace, space):
    space.add(claim("base", "A", 1), claim("doubted", subject="d"), claim("lost", subject="l"))
    early = space.add(claim("kept", subject="k"))["revision"]
    space.add(claim("premise", subject="p"), claim("also", subject="a", depends_on=["premise"]))
    space.put_records(records=[{"id": "r", "text": "0"}])
    space.call("branch", {"id": "x"})
    x = space.but(branch="x")
    x.revert_lineage(revision=early)
    x.add(claim("z", "Z", 2), claim("a", "B", 3), claim("m", "M", 4), claim("twice", "ours", subject="t"))
    x.fix("doubted", "retracted"), x.put_records(records=[{"id": "r", "text": "1"}])
    space.add(claim("theirs", "C", 5), claim("twice", "theirs", subject="u"))
    space.add(claim("resting", subject="r", depends_on=["premise"]))
    space.fix("doubted", "disputed"), space.put_records(records=[{"id": "r", "text": "2"}])
    conflicts = sorted(space.refused("merge", {"id": "x"})["conflicts"], key=str)
    assert {conflict["kind"] for conflict in conflicts} == {"slot", "record", "id", "correction", "reverted"}
    for limit in (1, 2, 3, 256):
        assert (await whole_diff(trace, "x", limit))["conflicts"] == conflicts


@pytest.mark.usefixtures("tiny_windows")
async def test_the_pages_of_any_diff_add_up_to_the_same(service, tenant):
    world, compared = World(service, tenant.new_space(**naive.CONFIG), Random(1)), 0
    async with tracing(service, world.space) as trace:
        for turn in range(90):
            await asyncio.to_thread(world.step)
            for name in filter(None, world.branches) if turn % 6 == 0 else ():
                at_once = await whole_diff(trace, name, 256)
                assert await whole_diff(trace, name, 1) == at_once
                compared += len(at_once["conflicts"])
    assert compared


def test_a_cursor_of_a_diff_does_not_pass_over_an_erased_place(space):
    space.call("branch", {"id": "x"})
    space.but(branch="x").put_records(records=[{"id": f"r{n:03d}"} for n in range(100)])
    first = space.diff("x", limit=16)
    for _ in range(3):
        first = space.diff("x", limit=16, cursor=first["next_cursor"])
    space.erase(record_ids=["r063"], scrub=False)
    assert space.refused("diff", {"id": "x", "cursor": first["next_cursor"]})["code"] == "MemoryCursorStale"


def chain(space, length):
    links = (claim(f"d{n}", predicate="uses", depends_on=[f"d{n - 1}"] if n else []) for n in range(length))
    space.load(map(observation, links), skip_invalid=True)


async def test_explain_stops_in_a_long_chain_and_says_where_but_other_reads_go_to_its_end(trace, space):
    chain(space, 1200)
    space.fix("d0", "retracted")

    async def explained(name):
        ran = await trace("explain", {"id": name})
        assert [statement.name for statement in ran].count("premises") == 1 and rows_of(ran) < 700
        root = trace.answer["nodes"][0]
        cut = [e["target"]["id"] for node in trace.answer["nodes"] for e in node["links"] if e["status"] == "truncated"]
        return root["record"]["stale"], root["premises_truncated"], trace.answer["truncated"], cut

    assert await explained("d1199") == (False, True, True, ["ev-d1191", "d1190"])
    assert await explained("d400") == (True, False, True, ["ev-d392", "d391"])
    assert await explained("d3") == (True, False, False, [])
    assert len(await trace("get", {"id": "d1199"})) <= 5 and trace.answer["stale"]
    for action in ("recall", "list"):
        ran = await trace(action, {})
        assert trace.answer["items"] == [] and rows_of(s for s in ran if s.name == "premises") == 1200
    space.fix("d0", "active")
    assert not space.get("d1199")["stale"] and space.recall()["omitted"] == 1180


async def test_a_page_of_disputes_reads_their_slot_once(trace, space):
    random = Random(0)
    ends = {f"c{n:03d}": random.choice([None, random.randrange(1, 10**6)]) for n in range(300)}
    values = {name: f"v{random.randrange(100)}" for name in ends}
    space.load(observation(claim(name, values[name], None, end)) for name, end in ends.items())
    for action, body in [("consolidate", {}), ("list", {"include_history": True, "limit": 256})]:
        [rivals] = [statement for statement in await trace(action, body) if statement.name == "rivals"]
        scans = await trace.scans(rivals)
        assert 250 < sum(scan["Actual Rows"] * scan["Actual Loops"] for scan in scans) <= 300
    for memory in trace.answer["items"]:
        others = [name for name, value in values.items() if value != memory["assertion"]["value"]]
        assert (memory["conflicts_with"], memory["conflicts_total"]) == (others[:32], len(others))
