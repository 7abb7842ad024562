"""Recall follows links, and reads the aliases in a question."""

import pytest

from hitherto.features.recall.cues import are_akin
from tests.agents.test_tools import use
from tests.support.api import observation
from tests.support.links import judge, link, read_links, space_of
from tests.support.tracing import tracing

ASK = "Who manages the owner of the ledger?"
CHAIN = [link("ann", "ledger", "owner", "Ann", since="2020"), link("tom", "Ann", "manager", "Tom", since="2020")]
OTHER = [link("bob", "ledger", "owner", "Bob", since="2024"), link("eva", "Bob", "manager", "Eva", since="2020")]


@pytest.fixture
def space(tenant):
    return tenant.new_space(predicates=[{"name": name, "cardinality": "one"} for name in ("owner", "manager")])


def paths(space, query=ASK, **body):
    return [path["memory_ids"] for path in space.recall(query=query, **{"hops": 4, **body})["paths"]]


def alias(space, entity, *aliases, **fields):
    space.call("put_entity", {"id": entity, "aliases": aliases, **fields})


@pytest.mark.parametrize(("name", "misses"), [("workplace", 0), ("museum", 1)])
def test_questions_of_one_to_four_steps_by_words_alone(tenant, name, misses):
    data = read_links(name)
    space = space_of(tenant, data["facts"])
    judged = {one["ask"]: judge(space, one["ask"], one["answers"], hops=4) for one in data["questions"]}
    assert all(among for among, _ in judged.values())
    assert len([ask for ask, (_, first) in judged.items() if not first]) <= misses, judged
    for one in data["questions"]:
        assert judge(space, one["ask"], one["answers"], hops="auto")[0]
        if one["steps"] == 1:
            assert space.ids(one["ask"], hops="auto") == space.ids(one["ask"])


@pytest.mark.parametrize(
    ("one", "other", "akin"),
    [("own", "owner", True), ("citizen", "citizenship", True), ("citi", "citizen", False), ("123", "1234", False)],
)
def test_words_are_akin_by_their_roots(one, other, akin):
    assert are_akin(one, other) is are_akin(other, one) is akin


def test_items_follow_the_paths_and_pages_neither_repeat_nor_skip(space):
    space.add(*CHAIN, link("aside", "wiki", "says", "Nobody manages a ledger alone"))
    found = space.recall(query=ASK, hops=2, debug=True)
    assert [path["memory_ids"] for path in found["paths"]] == [["ann", "tom"], ["ann"]] and found["complete"]
    assert [line.split()[0] for line in found["context"].splitlines()] == ["[ann]", "[tom]", "[aside]"]
    assert all(sum(item["debug"].values()) == pytest.approx(item["score"], abs=1e-4) for item in found["items"])
    first = space.recall(query=ASK, hops=2, limit=1)
    assert [path["memory_ids"] for path in first["paths"]] == [["ann"]]
    assert space.ids(ASK, hops=2, cursor=first["next_cursor"]) == ["tom", "aside"]
    assert paths(space, hops=2, cursor=first["next_cursor"]) == [["ann", "tom"]]
    assert paths(space, min_score=found["paths"][0]["score"]) == [["ann", "tom"]]
    assert paths(space, hops=None) == []


def test_every_step_obeys_both_clocks_and_the_branch(space):
    before = space.add(*CHAIN)["revision"]
    space.call("branch", {"id": "trial"})
    space.add(*OTHER)
    assert paths(space) == paths(space, include_history=True) == [["bob", "eva"], ["bob"]]
    for way in [{"valid_at": "2022"}, {"as_of": before}, {"query": ASK.replace("?", " in 2022?")}]:
        assert paths(space, **way) == [["ann", "tom"], ["ann"]]
    trial = space.but(branch="trial")
    trial.add(link("ida", "Ann", "manager", "Ida", since="2023"))
    assert paths(trial) == [["ann", "ida"], ["ann"]]


def test_every_step_obeys_visibility_the_user_and_the_filters(space):
    space.add(CHAIN[0] | {"visibility": "team", "metadata": {"sure": True}}, CHAIN[1])
    assert paths(space.new_key(principal="bob")) == paths(space, where={"sure": True}) == [["ann"]]
    space.observe(**observation(link("own", "Tom", "manager", "Ida")), user_id="u1")
    further = "Who manages the manager of the owner of the ledger?"
    assert paths(space, further, user_id="u1")[0] == ["ann", "tom", "own"]
    assert paths(space, further, user_id="u2")[0] == paths(space, further)[0] == ["ann", "tom"]
    space.observe(**observation(link("other", "Ida", "manager", "Max")), user_id="u2")
    across = paths(space, "Who manages the manager of Tom?", all_users=True)
    assert ["own"] in across and ["own", "other"] not in across


def test_a_stale_link_is_not_followed(space):
    space.add(link("premise", "hr", "is", "right"), CHAIN[0], CHAIN[1] | {"depends_on": ["premise"]})
    assert paths(space)[0] == ["ann", "tom"]
    space.fix("premise", "retracted")
    assert paths(space) == [["ann"]]


def test_a_disputed_link_is_marked(space):
    space.add(*CHAIN, link("ida", "Ann", "manager", "Ida", since="2020"))
    found = space.recall(query=ASK, hops=2)
    assert [path["disputed"] for path in found["paths"]] == [True, True, False]
    assert found["context"].count("disputed") == 2


def test_a_likely_outdated_link_ranks_below_the_newer(tenant):
    space = tenant.new_space()
    space.add(*CHAIN)
    space.add(OTHER[0])
    assert space.recall(subject="ledger")["items"][-1]["likely_outdated_by"] == "bob"
    assert paths(space)[:2] == [["bob"], ["ann", "tom"]]
    assert "likely outdated by bob" in space.recall(query=ASK, hops=2)["context"]


def test_meaning_chooses_where_words_do_not(tenant):
    model = {"provider": "external", "model": "m", "revision": "1", "dimensions": 2}
    space = tenant.new_space(features={"semantic_recall": True}, models={"embedder": model})
    facts = [(CHAIN[0], [1, 1]), (link("a", "Ann", "born_in", "Oslo"), [1, 0]), (link("b", "Ann", "wed", "Jo"), [0, 1])]
    space.add(*(fact | {"embedding": vector, "embedding_model": model} for fact, vector in facts))
    for vector, last in [([1, 0], "a"), ([0, 1], "b")]:
        asked = {"embedding": vector, "embedding_model": model}
        assert paths(space, "Who is the partner of the owner of the ledger?", **asked)[0] == ["ann", last]


def test_a_cycle_is_passed_once(space):
    space.add(*CHAIN, link("back", "Tom", "manager", "Ann"), link("self", "ledger", "mirror", "Ledger"))
    assert max(map(len, paths(space, "Who manages the manager of the manager of the owner of the ledger?"))) == 2


async def test_a_hub_costs_no_more_as_it_grows_and_still_gives_the_link_that_is_asked_for(service, tenant):
    space = tenant.new_space(predicates=[{"name": name, "cardinality": "many"} for name in ("uses", "stocks")])

    def grow(start, end):
        ends = (
            ("ledger", "stocks", f"part {n}") if n % 2 else (f"app {n}", "uses", "ledger") for n in range(start, end)
        )
        claims = [link(f"c{start + n}", *one, evidence=[{"id": f"ev-c{start}"}]) for n, one in enumerate(ends)]
        space.load([{"evidence": observation(claims[0])["evidence"], "assertions": claims[at : at + 100]}
                    for at in range(0, len(claims), 100)])  # fmt: skip

    async def rows_read():
        walked = [one for one in await trace("recall", {"query": ASK, "hops": 4}) if one.name.startswith("links_")]
        return sum([scan["Actual Rows"] * scan["Actual Loops"] for one in walked for scan in await trace.scans(one)])

    grow(0, 300), space.add(link("ann", "Ann", "owns", "ledger"), CHAIN[1]), grow(300, 600)
    async with tracing(service, space) as trace:
        small = await rows_read()
        grow(600, 1500)
        assert await rows_read() <= small * 1.1
    found = space.recall(query=ASK, hops=4, limit=256, token_budget=8192)
    assert found["paths"][0]["memory_ids"] == ["ann", "tom"] and not found["complete"]
    assert paths(space, "Who manages the owner?", hops=None, graph={"entity_seeds": ["ledger"]})[0] == ["ann", "tom"]


@pytest.mark.parametrize("name", ["Apple Inc.", "C++", "The Who", "#ops", "db-7.eu", "Zoë O'Neil", "東京", "bank of x"])
def test_a_name_is_found_however_it_is_built(space, name):
    space.add(link("ann", name, "owner", "Ann"), CHAIN[1])
    assert paths(space, f"Who manages {name}'s owner?")[0] == ["ann", "tom"]


def test_a_walk_passes_through_aliases_but_not_through_a_shared_one(space):
    space.add(CHAIN[0], link("tom", "Ann Lee", "manager", "Tom"))
    alias(space, "Ann Lee", "Ann"), alias(space, "ledger", "big book")
    assert paths(space)[0] == paths(space, "Who manages the owner of the Big Book?")[0] == ["ann", "tom"]
    alias(space, "Ann Roe", "Ann")
    space.add(link("ida", "Ann", "manager", "Ida"))
    assert paths(space) == [["ann"]]


def test_an_alias_in_a_question_means_its_entity_unless_it_is_shared(space):
    space.add(link("sam", "Samuel Roe", "drinks", "tea"), link("ann", "Ann", "drinks", "gin"))
    alias(space, "Samuel Roe", "Sam", visibility="private")
    [first, _] = space.recall(query="What does sam drink?", debug=True)["items"]
    assert first["memory"]["assertion"]["id"] == "sam" and first["debug"]["name"] and space.ids("Sam") == ["sam"]
    alias(space, "Samantha Fox", "Sam", visibility="private")
    for field, body in [
        ("query", {"query": "Sam", "hops": 2}),
        ("subject", {"subject": "Sam"}),
        ("subject", {"subject": "Sam", "query": "drinks"}),
        ("graph.entity_seeds", {"graph": {"entity_seeds": ["Sam"]}}),
    ]:
        found = space.recall(**body)
        assert not found["items"] and [warning.split(":")[0] for warning in found["warnings"]] == [field]
        assert not space.new_key(principal="bob").recall(**body)["warnings"]


def test_antflys_graph_runs_the_same_walk(space):
    space.add(CHAIN[0], CHAIN[1] | {"source": {"thread_id": "t", "ordinal": 3}}, link("ida", "Tom", "manager", "Ida"))
    alias(space, "Ann", name="Ann Lee", type="person")
    found = space.recall(query=ASK, graph={"iterations": 8})
    assert found["retrieval"] == "graph" and found["paths"][0]["memory_ids"] == ["ann", "tom"]
    counts = {"nodes": 3, "edges": 2, "iterations": 2, "omitted": 0}
    assert found["graph"] == counts | {"complete": True, "algorithm": "personalized_pagerank"}
    assert [view["canonical_id"] for view in found["entities"]] == ["ledger", "Ann", "Tom"]
    assert found["entities"][1]["description"] == "Ann Lee\nledger owner Ann.\nAnn manager Tom."
    [episode] = found["episodes"]
    assert [(turn["evidence"]["evidence"]["id"], turn["entities"]) for turn in episode["turns"]] == [
        ("ev-tom", ["Ann"])
    ]
    assert not space.recall(query=ASK, graph={"include_episodes": False})["episodes"]
    assert space.ids(graph={"entity_seeds": ["Ledger", "nobody"], "max_hops": 3}) == ["ann", "tom", "ida"]
    for bound in [{"max_nodes": 2}, {"max_edges": 1}]:
        assert not space.recall(query=ASK, graph=bound)["graph"]["complete"]
    assert not space.recall(query=ASK, graph={}, limit=2, token_budget=found["token_upper_bound"] * 2 // 3 + 3)[
        "entities"
    ]
    assert space.recall(graph={})["warnings"]


@pytest.mark.parametrize(
    "body", [{"hops": 1}, {"hops": 5}, {"hops": 2, "query": " "}, {"hops": 2, "graph": {}}, {"graph": {"max_hops": 5}}]
)
def test_a_walk_that_cannot_be_made_is_refused(space, body):
    assert space.refused("recall", {"query": ASK} | body)["status"] == 400


def test_the_agent_and_the_command_line_follow_links(space):
    space.add(*CHAIN, *(link(f"c{n}", f"tool {n}", "note", "x", "The owner manages it.") for n in range(3)))
    first, second, *rest = use(space, "recall", query=ASK).splitlines()
    assert (first[:5], second[:5], rest[-1]) == ("[ann]", "[tom]", "(These lead from one to the next: [ann], [tom].)")
    assert "lead from" not in use(space, "recall", query="Who owns the ledger?")
    done = space.cli("recall", ASK, "--hops", 2, "--space", space.space)
    assert "ann -> tom" in done.stdout + done.stderr
