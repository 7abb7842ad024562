"""Models that are down, slow, limited or particular, as their providers document them."""

import json
import subprocess
import sys
import threading
import time
from contextlib import asynccontextmanager
from itertools import count

import pytest

import hitherto
from hitherto.cli.model_checks import examine_models
from hitherto.core.embedders.remote import Embedder
from hitherto.infra.endpoints import Endpoints, ModelError
from hitherto.settings import Endpoint, Settings
from hitherto.wire.spaces import Model
from tests.features.test_extraction import ASYNC, GOOD, TEXT
from tests.features.test_search import caught_up, note, semantic
from tests.support.api import new_tenant, unique
from tests.support.deployment import clean_environment, eventually, free_port
from tests.support.endpoint import LETTERS, completion, count_letters, data, managed, replying

EVIDENCE = {"evidence": [{"id": "e", "text": TEXT}]}


@asynccontextmanager
async def reaching(endpoint, **fields):
    endpoints = Endpoints({"one": Endpoint(**{"url": endpoint.url, "api_key": "endpoint-key"} | fields)})
    yield endpoints
    await endpoints.close()


def recording(script):
    calls = []
    return calls, lambda body: calls.append(body) or script(body)


async def embedded(endpoint, script, *batches):
    """The vectors of the last batch of texts."""
    endpoint.scripts[name := unique()] = script
    async with reaching(endpoint) as endpoints:
        for texts in batches:
            found = await Embedder(endpoints, Model(provider="one", model=name, dimensions=26)).embed(texts)
    return found


@pytest.mark.parametrize(("most", "status"), [(10, 400), (32, 413), (1, 422)])
async def test_batches_shrink_to_what_the_embedder_takes_and_stay_so(endpoint, most, status):
    calls, script = recording(lambda body: (status, {}) if len(body["input"]) > most else count_letters(body))
    texts = ["a" * n for n in range(1, 65)]
    found = await embedded(endpoint, script, texts, texts)
    assert [round(vector[0]) for [vector] in found] == list(range(1, 65))
    assert sum(len(body["input"]) > most for body in calls) <= 6


@pytest.mark.parametrize("status", [400, 413, 500])
async def test_a_text_that_is_too_long_is_cut_finer_and_one_that_is_refused_is_skipped(endpoint, status):
    def script(body):
        return (status, {}) if any(len(t) > 300 or "banned" in t for t in body["input"]) else count_letters(body)

    short, long, banned, last = await embedded(endpoint, script, ["b", "語" * 450 + "z", "banned", "c"])
    assert (len(short), len(long), banned, len(last)) == (1, 2, [], 1) and round(long[1][25]) == 1


async def test_no_text_is_skipped_for_the_embedders_own_fault(endpoint):
    calls, script = recording(lambda _: (400, {}))
    with pytest.raises(ModelError, match="answered 400"):
        await embedded(endpoint, script, ["a", "b"])
    assert len(calls) == 2
    turns = count()
    assert await embedded(endpoint, lambda body: count_letters(body) if next(turns) else (500, {}), ["a"]) != [[]]


def test_a_refused_text_is_counted_and_found_by_words_and_the_rest_go_on(tenant, endpoint):
    endpoint.scripts[name := unique()] = lambda body: (400, {}) if "banned" in body["input"] else count_letters(body)
    space = tenant.new_space(**semantic(LETTERS | {"model": name}))
    space.add(note("a", "banned"), note("b", "zebra"))
    assert caught_up(space).ids("braze") == ["b"] and space.ids("banned") == ["a"]
    assert "refused the question" in space.recall(query="banned")["warnings"][0]
    assert "refused 1 of" in space.inspect()["warnings"][0]
    assert space.new_key(principal="bob", grants=["read"]).inspect()["warnings"] == []


async def test_a_url_keeps_its_query_and_an_endpoint_has_headers_and_fields_of_its_own(endpoint):
    calls, endpoint.scripts["azure"] = recording(lambda _: completion("{}"))
    own = {"headers": {"api-key": "k"}, "body": {"reasoning_effort": "low", "max_tokens": None}}
    async with reaching(endpoint, url=f"{endpoint.url}/?api-version=2024-10-21", **own) as endpoints:
        await endpoints.ask("one", "chat/completions", {"model": "azure", "max_tokens": 1})
    path, headers = endpoint.sent["azure"]
    assert (path, headers["api-key"]) == ("/v1/chat/completions?api-version=2024-10-21", "k")
    assert calls == [{"model": "azure", "reasoning_effort": "low"}]
    with pytest.raises(hitherto.HithertoError, match="cannot set stream"):
        Settings(endpoints=json.dumps({"one": {"url": endpoint.url, "body": {"stream": True}}})).load_endpoints()


async def test_the_timeout_is_for_the_whole_call(endpoint):
    endpoint.scripts["trickle"] = lambda _: (200, (time.sleep(0.02) or b"\n" for _ in count()))
    async with reaching(endpoint, timeout=0.2) as endpoints:
        with pytest.raises(ModelError, match=r"did not answer within 0\.2 s"):
            await endpoints.ask("one", "chat/completions", {"model": "trickle"})


@pytest.mark.parametrize(
    ("answer", "pause"),
    [
        ((429, [{"error": {"details": [{"retryDelay": "37s"}]}}]), 37),
        ((429, {}, {"Retry-After": "7"}), 7),
        ((503, {}), 1),
        (None, 1),
    ],
)
async def test_an_outage_says_how_long_to_wait(endpoint, answer, pause):
    endpoint.scripts["out"] = lambda _: answer
    async with reaching(endpoint, url=endpoint.url if answer else f"http://127.0.0.1:{free_port()}") as endpoints:
        with pytest.raises(ModelError) as raised:
            await endpoints.ask("one", "chat/completions", {"model": "out"})
    assert (raised.value.fault, raised.value.retry_after) == ("outage", pause)


def test_an_outage_uses_no_attempt_and_a_client_that_waits_is_told_its_cause(tenant, endpoint):
    space = managed(tenant, model := replying(endpoint, lambda _: (429, {})), max_attempts=1)
    with (
        hitherto.connect(tenant.url, api_key=tenant.key, retry_seconds=0) as client,
        pytest.raises(hitherto.UnavailableError, match="answered 429; the request is stored") as raised,
    ):
        client.execute(space.space, "observe", body=EVIDENCE)
    assert space.operation(id := raised.value.details["operation_id"])["attempts"] == 0
    endpoint.scripts[model["model"]] = lambda _: completion(GOOD)
    assert eventually(lambda: space.operation(id)["result"]) == {"claims": 1, "dropped": 0}


@pytest.mark.parametrize(
    ("answer", "provider", "most", "cause"),
    [
        ((401, {}), "scripted", 1, "check its api_key"),
        ((400, {}), "scripted", 4, "answered 400"),
        (completion(None, "length", reasoning_content="Hm."), "scripted", 2, "limit its reasoning"),
        (completion("<think>{Hm", "length"), "limited", 1, "limit its reasoning"),
    ],
)
def test_a_lasting_fault_costs_few_calls(tenant, endpoint, answer, provider, most, cause):
    calls, script = recording(lambda _: answer)
    space = managed(tenant, replying(endpoint, script, provider))
    assert cause in space.refused("observe", {"evidence": [{"id": "e", "text": TEXT * 80}]})["error"]
    assert len(calls) == most and space.evidence("e")


def test_a_model_gets_room_to_reason_and_may_answer_in_parts(tenant, endpoint):
    def script(request):
        if request["max_completion_tokens"] < 10_000:
            return completion("", "length")
        status, answer = completion("")
        text = json.dumps(GOOD)
        parts = [{"type": "thinking", "thinking": "{}"}, *({"type": "text", "text": t} for t in (text[:9], text[9:]))]
        answer["choices"][0]["message"]["content"] = parts
        return status, answer

    assert managed(tenant, replying(endpoint, script)).observe(**EVIDENCE)["result"]["claims"] == 1


def test_a_prompt_that_passes_the_models_window_is_halved(tenant, endpoint):
    refusal = 400, {"error": {"message": "the request exceeds the available context size"}}
    model = replying(endpoint, lambda request: refusal if len(data(request)["text"]) > 900 else completion(GOOD))
    assert managed(tenant, model).observe(evidence=[{"id": "e", "text": f"{TEXT} " * 20}])["result"]["claims"]


def test_a_model_that_hangs_holds_up_neither_erasure_nor_another_tenant(service, tenant, endpoint):
    release = threading.Event()
    calls, script = recording(lambda _: release.wait(200) and completion({"claims": []}))
    space = managed(tenant, replying(endpoint, script))
    try:
        for n in range(14):
            space.send("observe", {"evidence": [{"id": f"e{n}", "text": f"Text {n}."}]}, headers=ASYNC)
        eventually(lambda: len(calls) >= 2)
        assert managed(new_tenant(service.url), replying(endpoint, GOOD)).observe(**EVIDENCE)["result"]["claims"]
        assert space.forget(evidence_ids=["e13"])
        assert len(calls) <= 4  # two for each of the worker's processes
    finally:
        release.set()
    eventually(lambda: all(operation["phase"] == "succeeded" for operation in space.operations()["items"]))
    assert sorted(data(call)["text"] for call in calls) == sorted(f"Text {n}." for n in range(13))


ASK_A_REFUSING_HUB = """
import asyncio
from hitherto.core.embedders import builtin
for hurried in (True, False, True):
    try:
        asyncio.run(builtin.embed(builtin.BUILTIN.model, ["a"], hurried=hurried))
    except builtin.ModelError as failure:
        print(failure.fault, failure.message)
"""


def test_a_hub_that_refuses_is_named_as_the_cause(endpoint, tmp_path):
    hub = {"HF_ENDPOINT": endpoint.url, "HF_HUB_CACHE": str(tmp_path), "NO_PROXY": "127.0.0.1", "HF_HUB_OFFLINE": "0"}
    command = [sys.executable, "-c", ASK_A_REFUSING_HUB]
    _, *later = subprocess.check_output(command, env=clean_environment() | hub, text=True, timeout=60).splitlines()
    assert len(later) == 2 and all(line.startswith("outage") and "Face (it answered 429)" in line for line in later)


def test_an_unknown_built_in_model_is_refused_with_the_names(tenant):
    refusal = tenant.refused("create", {"space": "s", "config": semantic({"provider": "builtin", "model": "e5"})})
    assert "paraphrase-multilingual-MiniLM-L12-v2" in refusal["error"]


async def test_doctor_says_what_is_wrong_with_each_endpoint(endpoint):
    good = {"url": endpoint.url, "api_key": "endpoint-key", "models": ["letters"]}
    cases = {
        "good": ({}, "ok", "answers"),
        "key": ({"api_key": "other"}, "FAIL", "check its api_key"),
        "down": ({"url": f"http://127.0.0.1:{free_port()}"}, "FAIL", "could not be reached"),
        "bare": ({"url": endpoint.url.removesuffix("/v1")}, "warn", "should end in /v1"),
        "route": ({"url": f"{endpoint.url}/chat/completions"}, "FAIL", "leave that out"),
        "model": ({"models": ["qwen3"]}, "warn", "does not list qwen3"),
    }
    settings = Settings(endpoints=json.dumps({name: good | fields for name, (fields, *_) in cases.items()}))
    findings = [finding async for finding in examine_models(settings)][-len(cases) :]
    for (severity, message), (_, expected, advice) in zip(findings, cases.values(), strict=True):
        assert severity == expected and advice in message
