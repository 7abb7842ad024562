"""`make test-models`. The chat model tests the protocol: what it gets right is printed, and not required."""

import json
from contextlib import contextmanager

import numpy
import pytest
from huggingface_hub import hf_hub_download

from hitherto.core.embedders import builtin
from tests.bench.extraction import measure_extraction, measure_judging
from tests.features.test_search import caught_up, note, semantic
from tests.support.api import new_tenant
from tests.support.deployment import Deployment
from tests.support.llama import MODEL, llama_server

pytestmark = pytest.mark.timeout(1800)

# Model-labelled: a note, and a question in another language that it answers.
PAIRS = [
    ("Unser Welpe zerkaut Schuhe.", "dog"),
    ("Les factures sont payables chaque mois.", "Wann muss ich die Rechnung bezahlen?"),
    ("会議は東京で開かれる。", "¿Dónde es la reunión?"),
    ("У Анны аллергия на арахис.", "Which food is dangerous for her?"),
    ("The violinist tuned her instrument.", "音乐"),
    ("El tren sale a las ocho.", "Когда отправляется поезд?"),
]


@contextmanager
def tenant_of(servers, **settings):
    with Deployment(servers, **settings) as deployment:
        deployment.start_worker(concurrency=1)
        deployment.start_api()
        yield deployment, new_tenant(deployment.url)


def test_plain_weights_give_the_vectors_that_onnx_does():
    source = builtin.SOURCES[builtin.BUILTIN.model]
    tokenizer, onnx = builtin.cached(source) or builtin.fetch(source)
    plain = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    text = "Production deploys with Terraform, since Helm kept drifting. " * 15
    for ours, theirs in zip(
        *(builtin.load(source, [tokenizer, weights])(text) for weights in (plain, onnx)), strict=True
    ):
        assert numpy.dot(ours, theirs) / numpy.linalg.norm(ours) / numpy.linalg.norm(theirs) > 0.9999


def test_the_multilingual_model_finds_across_languages(servers):
    with tenant_of(servers) as (deployment, tenant):
        deployment.run("fetch-model", builtin.MULTILINGUAL.model, check=True)
        space, right = tenant.new_space(**semantic()), []
        space.add(*(note(f"n{number}", text, predicate=f"p{number}") for number, (text, _) in enumerate(PAIRS)))
        for embedder in (None, {"provider": "builtin", "model": builtin.MULTILINGUAL.model}):
            space.configure(config=semantic(embedder))
            right.append(sum(caught_up(space).ids(asked)[:1] == [f"n{n}"] for n, (_, asked) in enumerate(PAIRS)))
        print(f"Of {len(PAIRS)} questions, the default model got {right[0]} right, the multilingual one {right[1]}.")
        assert right[1] == len(PAIRS)


def test_extraction_and_judging_speak_to_llama_cpp(servers, tmp_path):
    with llama_server(tmp_path) as url:
        endpoints = json.dumps({"own": {"url": url, "timeout": 600, "body": {"max_tokens": 300}}})
        with tenant_of(servers, endpoints=endpoints) as (deployment, tenant):
            assert "ok   the endpoint own answers" in deployment.run("doctor").stdout
            model = {"provider": "own", "model": MODEL}
            for failures, tried in (measure_extraction(tenant, model), measure_judging(tenant, model)):
                # A small model may repeat itself until it is cut off. Any other failure is the protocol's.
                assert len(failures) < tried and all("cut off" in failure for failure in failures)
