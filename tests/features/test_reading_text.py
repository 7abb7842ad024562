"""Words, questions and statements as people write them."""

import subprocess

import pytest

from hitherto.wire.times import parse_time
from tests.support.api import claim, observation
from tests.support.deployment import HITHERTO, clean_environment

NOTES = {
    "cpp": "The engine is written in C++.",
    "sharp": "The editor is written in C#.",
    "c": "The kernel is written in C.",
    "agent": "The agent runs version 1.2.3.",
    "relay": "The relay runs version v3.2.1.",
    "plan": "The plan is in notes/2025-04-09.md",
    "budget": "The budget is in notes/2025-09-04.md",
    "near": "The cache is at 10.0.1.2",
    "far": "The queue is at 10.0.2.1",
    "up": "The flag is blue-green.",
    "down": "The flag is green-blue.",
    "call": "Call fetchInvoiceTotal before paying.",
    "will": "Will owns the billing service.",
    "it": "IT approves new laptops.",
    "verb": "Soon it will rain on the billing service.",
    "korean": "차는 지하에 있다.",
    "arabic": "وضعت الكتاب بالمكتبة",
}
FIRST = {"C#": "sharp", "c++": "cpp", "C": "c", "3.2.1": "relay", "1.2.3": "agent", "2025-04-09.md": "plan"}
FIRST |= {"2025-09-04.md": "budget", "10.0.2.1": "far", "10.0.1.2": "near", "What does Will do for billing?": "will"}
FIRST |= {"blue-green": "up", "green-blue": "down"}
ONLY = {"invoice total": "call", "fetchInvoiceTotal": "call", "fetch_invoice_total": "call", "Will": "will"}
ONLY |= {"IT": "it", "차": "korean", "차를": "korean", "كتاب": "arabic", "مكتبة": "arabic"}


@pytest.fixture
def space(tenant):
    return tenant.new_space(features={"outdated_hints": False})


def note(id, text):
    return claim(id, text, subject="note", predicate="note", statement=text)


def test_words_that_cutting_would_lose_are_found(space):
    space.add(*(note(id, text) for id, text in NOTES.items()))
    for query, id in FIRST.items():
        first, second = space.recall(query=query)["items"][:2]
        assert first["memory"]["assertion"]["id"] == id and first["score"] > second["score"], query
    assert {query: space.ids(query) for query in ONLY} == {query: [id] for query, id in ONLY.items()}


def test_a_predicate_is_searched(space):
    space.remember(text="Omar is on Team.", subject="Omar", predicate="billing_plan", value="Team")
    assert len(space.ids("which plan?")) == 1


def test_a_long_question_keeps_the_words_that_match_or_says_that_it_could_not(space):
    logs = " ".join(f"request{n:012x}" for n in range(300))
    space.add(note("code", "The Zephyr rollback code is amber."))
    unknown = " ".join(f"unheard{a}{b}log" for a in "abcdefghijklmnopqrst" for b in "abcdefghijklmnopqrst")
    answer = space.recall(query=f"{logs} {unknown} What is the Zephyr rollback code?")
    assert "amber" in answer["context"] and answer["complete"]
    space.add(note("log", logs))
    answer = space.recall(query=f"{logs} What is the Zephyr rollback code?")
    assert "amber" in answer["context"] and not answer["complete"] and "shorten it" in answer["warnings"][-1]


def test_a_text_that_fits_no_budget_is_shown_by_the_part_that_matches(space):
    filler = "The committee discussed the figures at length. " * 350
    space.add(note("minutes", f"{filler}The Zephyr rollback code is amber. {filler}"))
    for budget in (None, 150):
        answer = space.recall(query="Zephyr rollback code", token_budget=budget)
        assert answer["context"].startswith("[minutes] … ") and "part of a text of 32,935" in answer["context"]
        assert "code is amber" in answer["items"][0]["excerpt"] and answer["token_upper_bound"] <= (budget or 2048)


@pytest.mark.parametrize("cardinality", ["one", "many"])
def test_a_denial_is_shown_and_supports_nothing(tenant, cardinality):
    space = tenant.new_space(predicates=[{"name": "likes", "cardinality": cardinality}])
    slot = {"subject": "Orla", "predicate": "likes", "value": "tea"}
    space.remember(text="Orla likes tea, not coffee.", valid_from="2025", **slot)
    denial = space.remember(text="Orla does not like tea.", valid_from="2026", **slot)["result"]["memory_id"]
    assert [item["citations_total"] for item in space.recall(query="Orla tea")["items"]] == [1, 1]
    assert "duplicate" not in [finding["kind"] for finding in space.consolidate()["findings"]]
    space.fix(denial, "retracted")
    assert "Orla likes tea" in space.recall(subject="Orla")["context"]


def test_blank_text_is_refused(space):
    for text in ("   ", "\n\t", "\u00a0\u3000", "\u200b"):
        assert space.refused("remember", {"text": text})["status"] == 400
    assert space.refused("observe", observation(claim("a", statement=" ")))["field"] == "assertions[0].statement"


def test_epoch_seconds_are_refused_and_iso_8601_can_say_early_1970(space):
    for action, body in [("remember", {"text": "x", "valid_from": 1767225600}), ("recall", {"known_at": 1767225600})]:
        refusal = space.refused(action, body)
        assert refusal["status"] == 400 and "1767225600000 in milliseconds, or 2026-01-01 in ISO" in refusal["error"]
    space.load([observation(claim("early", "A", "1970-01-21T10:00Z"))])
    assert space.get("early")["assertion"]["valid_from"] == parse_time("1970-01-21T10:00Z")


def test_a_terminal_that_has_only_ascii_gets_the_table(space):
    space.add(note("a", "Zoë lives in 東京"))
    environment = clean_environment(url=space.url, api_key=space.key) | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*HITHERTO, "recall", "lives", "-s", space.space], env=environment, capture_output=True)
    assert done.returncode == 0 and rb"Zo\xeb lives in \u6771\u4eac" in done.stdout
