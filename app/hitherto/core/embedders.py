"""Where the server gets vectors: the built-in model, or an endpoint that the operator has named."""

import asyncio
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from hitherto.core.call import Service
from hitherto.wire.errors import Code
from hitherto.wire.spaces import Model

EXTERNAL = "external"  # the caller's own vectors
BUILTIN = Model(provider="builtin", model="Xenova/all-MiniLM-L6-v2", revision="main", dimensions=384)

Parts = list[list[float]]  # a vector for each part of one text

_WINDOW_TOKENS, _OVERLAP_TOKENS = 126, 24  # the model was trained on 128, two of them marks
_WINDOW_BYTES = 1500  # within the window of any common model
_ENDPOINT_BATCH = 64
_loading = threading.Lock()


async def embed(service: Service, model: Model, texts: Sequence[str]) -> list[Parts]:
    """Raises MemoryModelUnavailable whatever goes wrong, since trying again later is always right."""
    if model.provider == BUILTIN.provider:
        return await asyncio.to_thread(_embed_locally, texts)
    pieces = [list(_split(text)) for text in texts]
    flat = [piece for parts in pieces for piece in parts]
    vectors: Parts = []
    for start in range(0, len(flat), _ENDPOINT_BATCH):
        vectors += await _ask_endpoint(service, model, flat[start : start + _ENDPOINT_BATCH])
    stream = iter(vectors)
    return [[next(stream) for _ in parts] for parts in pieces]


def _split(text: str) -> Iterator[str]:
    """Overlapping pieces, so that a sentence on a cut is whole in one of them."""
    encoded = text.encode()
    for start in range(0, max(len(encoded) - 200, 1), _WINDOW_BYTES - 200):
        yield encoded[start : start + _WINDOW_BYTES].decode(errors="ignore")


_shortened: set[tuple[str, str, int | None]] = set()


async def _ask_endpoint(service: Service, model: Model, texts: list[str]) -> Parts:
    # Many models refuse `dimensions`, so it is sent only to one whose own length has proved to differ.
    key = (model.provider, model.model, model.dimensions)
    body = {"model": model.model, "input": texts} | ({"dimensions": model.dimensions} if key in _shortened else {})
    answer = await service.endpoints.post(model.provider, "embeddings", body)
    try:
        entries = sorted(answer["data"], key=lambda entry: entry.get("index", 0))
        vectors = [[float(number) for number in entry["embedding"]] for entry in entries]
    except (KeyError, TypeError, ValueError, AttributeError):
        vectors = []
    if len(vectors) != len(texts) or not all(map(any, vectors)):
        raise Code.MODEL_UNAVAILABLE.error(f"the endpoint {model.provider} did not answer with a vector for each text")
    if all(len(vector) == model.dimensions for vector in vectors):
        return vectors
    if key in _shortened:
        message = f"the endpoint gives {len(vectors[0])} dimensions, but models.embedder says {model.dimensions}"
        raise Code.MODEL_UNAVAILABLE.error(message)
    _shortened.add(key)
    return await _ask_endpoint(service, model, texts)


@cache
def _load_builtin() -> tuple[Any, Any]:
    import onnxruntime
    import tokenizers
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    def fetch(name: str) -> str:
        cached = try_to_load_from_cache(BUILTIN.model, name)
        return cached if isinstance(cached, str) else hf_hub_download(BUILTIN.model, name)

    tokenizer = tokenizers.Tokenizer.from_file(fetch("tokenizer.json"))
    tokenizer.padding = tokenizer.truncation = None  # the file would cut every text at 128 tokens
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    # Its threads spin between the steps of a text, but not after it, when the database needs those cores.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.enable_cpu_mem_arena = False
    return tokenizer.compile(), onnxruntime.InferenceSession(fetch("onnx/model.onnx"), options)


def _embed_locally(texts: Sequence[str]) -> list[Parts]:
    import numpy

    try:
        with _loading:
            tokenizer, session = _load_builtin()
    except Exception as failure:  # the hub's client, the tokenizer and the runtime share no base class
        message = f"the built-in model could not be fetched from huggingface.co or loaded ({type(failure).__name__})"
        raise Code.MODEL_UNAVAILABLE.error(message) from failure

    def run(ids: list[int]) -> list[float]:
        tokens = numpy.array([ids], dtype=numpy.int64)
        inputs = {"input_ids": tokens, "attention_mask": numpy.ones_like(tokens), "token_type_ids": tokens * 0}
        return list(session.run(None, inputs)[0][0].sum(axis=0).tolist())  # only its direction counts

    def parts(text: str) -> Parts:
        opening, *ids, closing = tokenizer.encode(text).ids
        starts = range(0, max(len(ids) - _OVERLAP_TOKENS, 1), _WINDOW_TOKENS - _OVERLAP_TOKENS)
        return [run([opening, *ids[start : start + _WINDOW_TOKENS], closing]) for start in starts]

    return [parts(text) for text in texts]
