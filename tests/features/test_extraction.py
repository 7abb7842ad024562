import json
import re
import threading
import time

import pytest

from hitherto.features.extraction.validity import validity
from hitherto.wire.times import parse_time
from tests.support.api import ONE, claim
from tests.support.deployment import OPERATOR_KEY, eventually
from tests.support.endpoint import completion, data, managed, replying, wait_for_judge

TEXT = "Café news: we moved to Terraform yesterday, since Helm kept drifting."
ASYNC = {"Prefer": "respond-async"}


def said(quote, value, **fields):
    return {
        "quote": quote,
        "subject": "production",
        "predicate": "deploys_with",
        "value": value,
        "statement": f"{value}.",
        **fields,
    }


GOOD = {"claims": [said("moved to Terraform", "Terraform", since="yesterday")]}


def test_claims_quote_their_evidence_and_take_its_time(tenant, endpoint):
    why = said(
        "Helm  kept drifting", "drift", predicate="suffers", kind="rationale", motivates=[1], supersedes=["helm"]
    )
    proposed = [why, *GOOD["claims"], said("not in the text", "Ansible"), said("Café", "password=hunter2"), "junk"]
    requests = []
    space = managed(
        tenant,
        replying(endpoint, lambda r: requests.append(r) or completion({"claims": proposed})),
        processing="hybrid",
    )
    space.add(claim("helm", "Helm", "2020", source={"thread_id": "t", "ordinal": 1}))
    space.new_key(principal="other").add(claim("hidden", source={"thread_id": "t", "ordinal": 0}))
    when = {"event_time": "2024-03-01T02:00:00Z", "timezone": "America/New_York"}
    receipt = space.observe(
        evidence=[{"id": "e", "text": TEXT, "managed": True, "thread_id": "t", "ordinal": 2, **when}]
    )
    assert (receipt["result"], receipt["assertions_ready"]) == ({"claims": 2, "dropped": 3}, True)
    found = {memory["assertion"]["value"]: memory["assertion"] for memory in space.memories().values()}
    span = found["Terraform"]["evidence"][0]["span"]
    assert TEXT.encode()[span["start"] : span["end"]] == b"moved to Terraform"
    assert found["Terraform"]["valid_from"] == found["Helm"]["valid_to"] == parse_time("2024-02-28T00:00-05:00")
    assert (found["drift"]["motivates"], found["drift"]["supersedes"]) == ([found["Terraform"]["id"]], [])
    [seen] = map(data, requests)
    assert (seen["subjects"], [turn["text"] for turn in seen["before"]]) == (
        ["production"],
        ["Production deploys with Helm."],
    )


def test_without_an_event_time_yesterday_is_not_counted_from_today(tenant, endpoint):
    space = managed(tenant, replying(endpoint, GOOD))
    space.observe(evidence=[{"id": "e", "text": TEXT}])
    assert [memory["assertion"]["valid_from"] for memory in space.memories().values()] == [None]


def test_long_text_is_split_further_when_replies_are_cut_off_and_nothing_is_dropped(tenant, endpoint):
    def script(request):
        names = re.findall(r"tool\d+", data(request)["text"])
        return (
            completion("{", "length")
            if len(names) > 20
            else completion({"claims": [said(f"{n} ", n, predicate="uses") for n in names]})
        )

    space = managed(tenant, replying(endpoint, script))
    space.observe(evidence=[{"id": "e", "text": "".join(f"We use tool{n} {'a lot ' * 20}. " for n in range(100))}])
    assert len(space.memories()) == 100


@pytest.mark.parametrize(
    "fault",
    [
        lambda _: time.sleep(0.6) or completion(GOOD),
        lambda _: (500, {}),
        lambda _: completion(None, refusal="I cannot."),
        lambda _: completion('{"claims": [{'),
        lambda _: (200, b"<html>"),
    ],
    ids=["timeout", "500", "refusal", "malformed", "not an API"],
)
def test_a_fault_fails_visibly_keeps_the_evidence_and_can_be_retried(tenant, endpoint, fault):
    model = replying(endpoint, fault, provider="impatient")
    space = managed(tenant, model, max_attempts=2)
    failed = space.attempt("observe", {"evidence": [{"id": "e", "text": TEXT}]}, headers=ASYNC).json()
    assert (failed["phase"], failed["attempts"], failed["error_code"]) == ("failed", 2, "MemoryModelUnavailable")
    assert failed["evidence_accepted"] and not failed["assertions_ready"] and space.evidence("e")
    fenced = completion(f"<think>{{hm}}</think>Sure:\n```json\n{json.dumps(GOOD)}\n```")
    endpoint.scripts[model["model"]] = lambda request: (400, {}) if "response_format" in request else fenced
    assert space.retry(failed["id"])["result"] == {"claims": 1, "dropped": 0}


def test_evidence_erased_during_the_call_yields_nothing(tenant, endpoint):
    asked, erased = threading.Event(), threading.Event()
    space = managed(tenant, replying(endpoint, lambda _: asked.set() or (erased.wait(60) and completion(GOOD))))
    receipt = space.send("observe", {"evidence": [{"id": "e", "text": TEXT}]}, headers=ASYNC).json()
    assert asked.wait(60) and space.forget(evidence_ids=["e"])
    erased.set()
    eventually(lambda: space.operation(receipt["id"])["phase"] == "succeeded")
    assert space.memories() == {}


def test_tokens_are_counted_and_capped(tenant, endpoint):
    space, operator = managed(tenant, replying(endpoint, GOOD), max_attempts=1), tenant.but(key=OPERATOR_KEY)
    space.observe(evidence=[{"id": "e", "text": TEXT}])
    assert operator.set_limits(limits={"max_model_tokens": 10})["usage"]["model_tokens"] == 10
    assert sum(day["model_tokens"] for day in tenant.own_usage()["items"]) == 10
    assert "max_model_tokens" in space.refused("observe", {"evidence": [{"id": "f", "text": TEXT}]})["error"]


def judged(tenant, endpoint, *claims, **config):
    model = replying(endpoint, {"verdict": "replaces", "reason": "They switched."})
    space = tenant.new_space(**ONE, features={"reconciliation": "model"}, models={"decider": model}, **config)
    space.add(*claims)
    wait_for_judge(space)
    return space, model["model"]


def test_a_proposal_waits_for_a_verdict_which_is_a_correction_that_can_be_undone(tenant, endpoint):
    space, model = judged(tenant, endpoint, claim("a", "A", 1), claim("b", "B", 1))
    [proposal] = space.supersession_proposals(status="open")["items"]
    assert (proposal["memory_id"], proposal["other_id"], proposal["reason"]) == ("b", "a", "They switched.")
    assert space.ids() == ["a", "b"] and space.verdict(proposal["id"]) and space.ids() == ["b"]
    assert f"Proposed by {model}: They switched" in str(space.explain("a"))
    assert space.refused("verdict", {"id": proposal["id"]})["status"] == 409
    assert space.fix("a", "active") and space.ids() == ["a", "b"]
    (copy := space.but(space="copy")).call("restore", content=space.send("export").content)
    assert copy.supersession_proposals() == space.supersession_proposals()
    assert space.forget(assertion_ids=["a"])["result"]["counts"]["proposals"] == 1


def test_an_automatic_verdict_never_overrules_validity(tenant, endpoint):
    later, earlier = (
        claim("later", "Vim", 20, predicate="edits_with"),
        claim("earlier", "Ed", 10, predicate="edits_with"),
    )
    space, _ = judged(tenant, endpoint, earlier, later, apply_verdicts=True)
    assert (space.ids(), space.ids(valid_at=15)) == (["later"], ["earlier"])
    space, _ = judged(tenant, endpoint, later, earlier, apply_verdicts=True)
    [proposal] = space.supersession_proposals(status="open")["items"]
    assert space.refused("verdict", {"id": proposal["id"]})["code"] == "MemoryInvalidSupersession"
    assert space.verdict(proposal["id"], verdict="replaced_by") and space.ids() == ["later"]


def test_an_endpoint_that_knows_only_max_tokens_still_gets_the_schema(tenant, endpoint):
    def script(request):
        return (
            completion(GOOD) if "max_tokens" in request and "json_schema" in request["response_format"] else (400, {})
        )

    space = managed(tenant, replying(endpoint, script), max_attempts=1)
    assert space.observe(evidence=[{"id": "e", "text": TEXT}])["result"]["claims"] == 1


def test_an_unknown_zone_is_refused(tenant, endpoint):
    evidence = [{"id": "e", "text": TEXT, "timezone": "Europe/Berlinn"}]
    refusal = managed(tenant, replying(endpoint, GOOD)).refused("observe", {"evidence": evidence})
    assert (refusal["status"], refusal["field"]) == (400, "evidence[0].timezone")


def test_a_claim_quoted_after_a_redaction_is_kept_without_a_span(tenant, endpoint):
    reply = {"claims": [said("moved to Terraform", "Terraform", statement="It prints </think>.")]}
    space = managed(tenant, replying(endpoint, reply), intake_screening={"mode": "redact"})
    space.observe(evidence=[{"id": "e", "text": f"password=hunter2 {TEXT}"}])
    assert [memory["assertion"]["evidence"] for memory in space.memories().values()] == [[{"id": "e", "span": None}]]


TOLD = "2026-03-10T12:00Z"  # a Tuesday


@pytest.mark.parametrize(
    ("tense", "since", "until", "valid_from", "valid_to"),
    [
        ("present", "", "", TOLD, None),
        ("present", "since my divorce", "", TOLD, None),
        ("present", "since June", "", "2025-06", None),
        ("present", "on 20 February", "", "2026-02-20", None),
        ("present", "since Feb. 29th", "", "2024-02-29", None),
        ("present", "two years ago", "", "2024-03", None),
        ("present", "for the past 3 weeks", "", "2026-02-17", None),
        ("present", "last Tuesday", "", "2026-03-03", None),
        ("present", "since Monday", "until Monday", "2026-03-09", "2026-03-17"),
        ("present", "the day before yesterday", "", "2026-03-08", None),
        ("present", "", "until June 30", TOLD, "2026-07"),
        ("present", "", "until December", TOLD, "2027"),
        ("present", "", "through 2026", TOLD, "2027"),
        ("present", "", "until the end of the month", TOLD, "2026-04"),
        ("present", "", "for two weeks", TOLD, "2026-03-24"),
        ("present", "", "until 2020", None, "2021"),
        ("future", "starting in April", "", "2026-04", None),
        ("future", "beginning next month", "for a year", "2026-04", "2027-04"),
        ("future", "in 2 weeks", "", "2026-03-24", None),
        ("future", "from November", "to February", "2026-11", "2027-03"),
        ("future", "on Friday, March 13", "", "2026-03-13", None),
        ("past", "", "until June", None, "2025-06"),
        ("past", "", "through June", None, "2025-07"),
        ("past", "from March", "to June 2019", "2019-03", "2019-06"),
        ("past", "in 2019", "for two years", "2019", "2021"),
        ("past", "yesterday", "yesterday", "2026-03-09", "2026-03-10"),
        ("past", "June 2019", "August", "2019-06", "2019-08"),
        ("past", "from 2019 to 2021", "from 2019 to 2021", "2019", "2021"),
        ("past", "the 1990s", "until recently", "1990", TOLD),
        ("past", "", "", None, TOLD),
        ("past", "", "until the end of the year", None, "2026"),
        ("past", "in 0001", "for 999 years", None, TOLD),
        ("present", "for about two years", "", "2024-03-10", None),
        ("present", "February 27", "for a month", "2026-02-27", "2026-03-27"),
        ("present", "since January", "for another week", "2026-01", "2026-03-17"),
        ("present", "after 2019", "before 2027", "2020", "2027"),
        ("present", "two years before 2020", "", TOLD, None),
        ("present", "June last year", "", "2025-06", None),
        ("present", "since the end of March", "", "2025-03-31", None),
        ("future", "from next Monday at 9", "to next Friday", "2026-03-16", "2026-03-21"),
        ("future", "tomorrow morning", "2020", "2026-03-11", None),
    ],
)
def test_words_for_times_are_read_from_when_they_were_written(tense, since, until, valid_from, valid_to):
    expected = tuple(time and parse_time(time) for time in (valid_from, valid_to))
    assert validity(since, until, tense, {"event_time": parse_time(TOLD)}) == expected


def test_a_day_whose_midnight_the_clocks_skip_does_not_start_on_the_day_before():
    start, _ = validity("6 September 2026", "", "present", {"timezone": "America/Santiago"})
    assert start == parse_time("2026-09-06T01:00-03:00")
