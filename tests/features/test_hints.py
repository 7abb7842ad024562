"""Hints mark and rank, wherever both claims are seen and hold. They change nothing else."""

import asyncio
import threading

import pytest

from hitherto.features.hints import at_once
from tests.bench.untidy import WAYS, score_notes
from tests.support.api import ONE, claim, observation
from tests.support.deployment import eventually
from tests.support.endpoint import LETTERS, count_letters
from tests.support.notes import read_notes
from tests.support.tracing import tracing

NPM, PNPM = "We use npm as the package manager.", "We switched from npm to pnpm."
QUESTION = "Which package manager do we use?"
MEANING = WAYS["built-in model"]


def say(space, *texts, **fields):
    return [space.remember(text=text, **fields)["result"]["memory_id"] for text in texts]


def ports(space, *numbers, **fields):
    return say(space, *(f"The dev server listens on port {number}." for number in numbers), **fields)


def marks(space, query="", **body):
    items = space.recall(query=query, **body)["items"]
    return [(item["memory"]["assertion"]["id"], item["likely_outdated_by"]) for item in items]


def engine(id, valid_from=None, **fields):
    return claim(id, id, valid_from, **{"subject": "shop", "predicate": "database", "statement": id, **fields})


def stored_hints(service, space):
    mine = "SELECT space_id FROM space WHERE name = $1"
    return service.sql(f"SELECT count(*) FROM hint WHERE item_id >> 36 = ({mine})", space.space)[0][0]


@pytest.mark.parametrize("way", WAYS)
def test_the_newer_comes_first_though_only_the_older_matches(tenant, way):
    space = tenant.new_space(**WAYS[way])
    old, new = say(space, NPM, PNPM)
    assert marks(space, QUESTION) == marks(space) == [(new, None), (old, new)]
    answer = space.recall(query=QUESTION, debug=True)
    assert f"(likely outdated by {new}; recorded 20" in answer["context"] and answer["unembedded"] == 0
    assert sum(answer["items"][0]["debug"].values()) == pytest.approx(answer["items"][0]["score"], abs=1e-5)
    assert {memory["lifecycle"] for memory in space.memories().values()} == {"active"}


@pytest.mark.parametrize(("name", "first", "shown"), [("agent-notes", 17, 12), ("held-out-personal", 15, 11)])
def test_an_untidy_agent_gets_the_current_fact(tenant, name, first, shown):
    found = score_notes(tenant.new_space(**MEANING), read_notes(name))
    assert found["first"] >= first and found["shown"] >= shown and found["wrong"] <= 3


@pytest.mark.parametrize(
    "texts",
    [
        ("Dana likes tea.", "Dana likes coffee."),
        ("The shop ships to Spain.", "The shop also ships to Peru."),
        ("The head of sales is Ann Lee.", "The head of design is Bo Ek."),
        ("Dana's sister lives in Oslo.", "Dana moved to Rome."),
        (NPM, NPM),
    ],
)
def test_what_is_alike_and_both_true_gets_no_hint(space, texts):
    say(space, *texts)
    assert not space.supersession_proposals()["items"]


def test_dates_decide_which_is_newer_and_the_past_is_left_alone(space):
    first = space.add(engine("PostgreSQL", "2025-06-01"))["revision"]
    space.add(engine("MySQL", "2025-01-01"))
    assert marks(space, subject="shop") == marks(space, "MySQL") == [("PostgreSQL", None), ("MySQL", "PostgreSQL")]
    assert marks(space, "shop", valid_at="2025-03-01") == [("MySQL", None)]
    assert marks(space, "the shop in March 2025")[0] == ("MySQL", None)
    assert marks(space, "shop", as_of=first) == [("PostgreSQL", None)]
    space.fix("PostgreSQL", "retracted")
    assert dict(marks(space, "shop", include_history=True)) == {"MySQL": None, "PostgreSQL": None}


@pytest.mark.parametrize(
    "fields",
    [{"kind": "episodic"}, {"scope": "eu"}, {"environment": "ci"}, {"modality": "planned"}, {"predicate": "had"}],
)
def test_claims_that_cannot_outdate_each_other(tenant, fields):
    space = tenant.new_space(predicates=[{"name": "had"}])
    said = "The main database of the shop is {}.".format
    space.add(engine("a", statement=said("MySQL")))
    space.add(engine("b", statement=said("Oracle"), **fields))
    space.add(engine("c", statement=said("SQLite")))
    assert dict(marks(space)) == {"a": "c", "b": None, "c": None}


def test_a_dispute_is_hinted_and_a_filter_still_decides_what_comes(space):
    space.add(claim("helm", metadata={"n": 1})), space.add(claim("argo"))
    assert marks(space, "helm", where={"n": 1}) == marks(space, where={"n": 1}) == [("helm", "argo")]


@pytest.mark.parametrize("query", ["", "port 1", "dev server"])
def test_pages_of_a_long_chain_neither_repeat_nor_skip(space, query):
    ids, seen, cursor = ports(space, *range(1, 13)), [], {}
    while True:
        page = space.recall(query=query, limit=5, **cursor)
        seen += [item["memory"]["assertion"]["id"] for item in page["items"]]
        if not (cursor := {"cursor": page["next_cursor"]})["cursor"]:
            break
    assert seen[0] == ids[-1] and sorted(seen) == sorted(ids)


def test_saying_the_first_again_makes_it_the_newest(space):
    first, second, again = ports(space, 3000, 5173, 3000)
    assert marks(space, "port") == marks(space) == [(min(first, again), None), (second, min(first, again))]


def test_the_brief_brings_in_the_newer(space):
    [old], [new] = say(space, NPM, kind="constraint"), say(space, PNPM)
    say(space, "Money is stored as cents.", kind="lesson")
    assert [(i["id"], i["likely_outdated_by"]) for i in space.brief(limit=2)["items"]] == [(new, None), (old, new)]


def test_nobody_is_shown_a_claim_that_they_cannot_see(space):
    ann, bob = (space.new_key(principal=name, grants=["read", "write"]) for name in ("ann", "bob"))
    [shared], [own] = ports(ann, 1, visibility="team"), ports(bob, 2)
    assert marks(bob, "port") == [(own, None), (shared, own)]
    assert marks(ann, "port") == marks(ann) == [(shared, None)] and not ann.supersession_proposals()["items"]
    [hint] = bob.supersession_proposals()["items"]
    assert ann.refused("verdict", {"id": hint["id"], "verdict": "unrelated"})["status"] == 404
    assert bob.refused("verdict", {"id": hint["id"]})["status"] == 403
    similar = space.remember(text="The dev server listens on port 3.", similar=3)["result"]["similar"]
    assert [one["id"] for one in similar] == [shared]


def test_each_user_has_hints_of_their_own(space):
    [shared], [old], [bobs], [new] = (ports(space, n, user_id=user) for n, user in enumerate([None, "a", "b", "a"]))
    assert dict(marks(space, "port", all_users=True)) == {shared: None, old: new, bobs: None, new: None}
    assert not space.supersession_proposals(user_id="b")["items"]
    [hint] = space.supersession_proposals(user_id="a")["items"]
    assert space.refused("verdict", {"id": hint["id"], "user_id": "b"})["status"] == 404
    space.verdict(hint["id"], user_id="a")
    assert not space.supersession_proposals()["items"] and old not in space.ids(user_id="a")


def test_a_verdict_settles_a_hint_on_its_branch(space):
    old, new = ports(space, 1, 2)
    space.call("branch", {"id": "trial"})
    [hint], trial = space.supersession_proposals()["items"], space.but(branch="trial")
    assert (hint["memory_id"], hint["other_id"], hint["model"], hint["status"]) == (new, old, "built-in", "open")
    trial.verdict(hint["id"], verdict="unrelated")
    assert dict(marks(trial, "port")) == {old: None, new: None} and dict(marks(space))[old] == new
    assert trial.refused("verdict", {"id": hint["id"]})["status"] == 409
    space.verdict(hint["id"])
    assert space.timeline()[old] == ("superseded", space.get(new)["recorded_from"], new)
    assert [(p["id"], p["settled_as"]) for p in space.supersession_proposals()["items"]] == [(hint["id"], "replaces")]


def test_proposals_page_from_the_stored_to_the_open(space):
    ports(space, 1, 2, 3)
    space.verdict(space.supersession_proposals()["items"][1]["id"], verdict="unrelated")
    pages = [space.supersession_proposals(limit=1)]
    while pages[-1]["next_cursor"]:
        pages.append(space.supersession_proposals(limit=1, cursor=pages[-1]["next_cursor"]))
    assert [page["items"][0] for page in pages] == space.supersession_proposals()["items"] and len(pages) == 3


@pytest.mark.parametrize("erased", [0, 1])
def test_forgetting_either_leaves_no_hint_and_no_text_in_a_receipt(service, space, erased):
    [old], body = say(space, NPM), {"text": PNPM, "similar": 3}
    receipt = space.call("remember", body, key="k")
    recorded_at = space.get(old)["recorded_at"]
    assert receipt["result"]["similar"] == [{"id": old, "statement": NPM, "recorded_at": recorded_at}]
    assert space.call("remember", body, key="k") == space.operation(receipt["id"]) == receipt
    space.forget(assertion_ids=[[old, receipt["result"]["memory_id"]][erased]])
    assert stored_hints(service, space) == 0
    assert len(space.operation(receipt["id"])["result"]["similar"]) == erased


def test_an_archive_carries_hints(space):
    ports(space, 1, 2)
    copy = space.but(space=f"{space.space}-copy")
    copy.call("restore", content=space.send("export").content)
    assert copy.supersession_proposals()["items"] == space.supersession_proposals()["items"] != []


def test_turning_hints_off_and_on(tenant):
    space = tenant.new_space(features={"outdated_hints": False})
    old, new = ports(space, 1, 2)
    assert not space.supersession_proposals()["items"]
    space.configure(config={"features": {"outdated_hints": True}})
    eventually(lambda: dict(marks(space))[old] == new)
    space.configure(config={"features": {"outdated_hints": False}})
    assert dict(marks(space))[old] is None


def test_a_worker_judges_a_bulk_write(space):
    space.load(observation(engine(f"{name}{n}", subject=f"shop{n}")) for name in ("old", "new") for n in range(40))
    eventually(lambda: marks(space, subject="shop39") == [("new39", None), ("old39", "new39")])


def test_a_write_does_not_wait_for_an_endpoint(service, tenant, endpoint):
    answer = threading.Event()
    endpoint.scripts["held"] = lambda body: answer.wait(60) and count_letters(body)
    space = tenant.new_space(**MEANING, models={"embedder": LETTERS | {"model": "held"}})
    try:
        old, new = ports(space, 1, 2)
        assert dict(marks(space))[old] == new
    finally:
        answer.set()
    eventually(
        lambda: service.sql("SELECT usage ->> 'judged_to' IS NULL FROM space WHERE name = $1", space.space)[0][0]
    )
    assert dict(marks(space))[old] == new


async def test_a_write_lets_go_of_the_space_while_the_model_loads(service, tenant, monkeypatch):
    space, asked, loaded = tenant.new_space(**MEANING), asyncio.Event(), asyncio.Event()

    async def embed(_service, _model, texts):
        asked.set()
        await loaded.wait()
        return [[[1.0] * 384] for _ in texts]

    monkeypatch.setattr(at_once, "embed", embed)
    async with tracing(service, space) as trace:
        writing = asyncio.create_task(trace("remember", {"text": NPM}))
        await asked.wait()
        await asyncio.to_thread(space.put_record, "meanwhile", text="x", embedding=[1] * 384)
        loaded.set()
        await writing
    answer = space.recall()
    assert (len(answer["items"]), answer["unembedded"]) == (1, 0)


async def test_what_needs_no_judging_runs_no_statement_for_it(service, tenant):
    space = tenant.new_space(predicates=[*ONE["predicates"], {"name": "had"}])
    async with tracing(service, space) as trace:
        sent = [claim("dated", valid_from=1), engine("event", kind="episodic"), engine("many", predicate="had")]
        assert len(await trace("observe", observation(*sent))) <= 8

        async def follows_hints(**body):
            return sum(statement.name == "follow_hints" for statement in await trace("recall", body))

        assert await follows_hints(query="many") == 0
        ports(space, 1, 2)
        assert (await follows_hints(query="port"), await follows_hints(subject="shop")) == (1, 0)


def test_a_line_has_what_its_statement_lacks_and_a_denial_is_no_restatement(space):
    names = {"subject": "Dana", "predicate": "drinks", "value": "tea"}
    say(space, "Dana drinks tea.", "She doesn't drink tea.", "Dana has tea.", **names)
    lines = space.recall(subject="Dana")["context"].splitlines()
    assert len(lines) == 2 and "] Dana: She doesn't drink tea. (" in lines[1] and "] Dana " in lines[0]
    assert "] Dana: Dana" not in lines[0]
