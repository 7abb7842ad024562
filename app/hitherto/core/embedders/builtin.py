"""The models that run in this process. Each is fetched from Hugging Face at a pinned commit, and loaded once."""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from hitherto.core.embedders import reranker
from hitherto.core.embedders.remote import Parts
from hitherto.infra.endpoints import ModelError
from hitherto.wire.spaces import Model

# Spaces and archives have stored this, so its `revision` is a name. The commit is below.
BUILTIN = Model(provider="builtin", model="Xenova/all-MiniLM-L6-v2", revision="main", dimensions=384)
MULTILINGUAL = Model(
    provider="builtin", model="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", dimensions=384
)
RERANKER = Model(provider="builtin", model="cross-encoder/ms-marco-MiniLM-L6-v2")


class Source(NamedTuple):
    model: Model
    commit: str
    weights: str


SOURCES = {
    BUILTIN.model: Source(BUILTIN, "751bff37182d3f1213fa05d7196b954e230abad9", "onnx/model.onnx"),
    MULTILINGUAL.model: Source(MULTILINGUAL, "e8f8c211226b894fcb81acc59f3b34ba3efd5f42", "model.safetensors"),
}
ALL_SOURCES = SOURCES | {
    RERANKER.model: Source(RERANKER, "233902d25c440f23af6f7d6e94d2946bac0bee0a", "model.safetensors")
}

_WINDOW_TOKENS, _OVERLAP_TOKENS = 126, 24  # both were trained on 128, two of them marks
_REST_SECONDS = 10  # after a failure, before the next try
_GLANCE_SECONDS = 0.01
_TOKENIZER = "tokenizer.json"


def in_full(model: Model) -> Model:
    """A built-in model may be given by its name alone."""
    source = SOURCES.get(model.model) if model.provider == BUILTIN.provider else None
    if source and model.revision in ("", source.model.revision) and model.dimensions in (None, source.model.dimensions):
        return source.model
    return model


def cached(source: Source) -> list[str] | None:
    """The paths of the tokenizer and the weights, if both are on this machine."""
    from huggingface_hub import try_to_load_from_cache

    found = [
        try_to_load_from_cache(source.model.model, name, revision=source.commit)
        for name in (_TOKENIZER, source.weights)
    ]
    return list(map(str, found)) if all(isinstance(path, str) for path in found) else None


def fetch(source: Source) -> list[str]:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    name = source.model.model
    try:
        # A download would retry a refusal for minutes, and then hide its cause.
        get_hf_file_metadata(hf_hub_url(name, source.weights, revision=source.commit))
        return [hf_hub_download(name, file, revision=source.commit) for file in (_TOKENIZER, source.weights)]
    except Exception as failure:  # the hub's client has no one base class
        status = getattr(getattr(failure, "response", None), "status_code", None)
        cause = f"it answered {status}" if status else type(failure).__name__
        message = f"the built-in model {name} could not be fetched from Hugging Face ({cause})"
        raise ModelError(message, "outage", _REST_SECONDS) from failure


def load(source: Source, paths: list[str]) -> Callable[..., Any]:
    try:
        return reranker.load(paths) if source.model == RERANKER else _load_embedder(paths)
    except Exception as failure:  # nor have the tokenizer and the runtime
        raise ModelError(f"the built-in model could not be loaded ({type(failure).__name__})") from failure


def _load_embedder(paths: list[str]) -> Callable[[str], Parts]:
    """A function that gives a vector for each part of a text."""
    from hitherto.core.embedders.encoders import encoder_of, tokenizer_of

    tokenize, encode = tokenizer_of(paths[0]), encoder_of(paths[1])

    def parts(text: str) -> Parts:
        opening, *ids, closing = tokenize(text)
        starts = range(0, max(len(ids) - _OVERLAP_TOKENS, 1), _WINDOW_TOKENS - _OVERLAP_TOKENS)
        return [encode([opening, *ids[start : start + _WINDOW_TOKENS], closing]) for start in starts]

    return parts


class _Loading:
    """One try, on a thread of its own, so that whoever waits for it holds no thread and may stop waiting."""

    def __init__(self, source: Source, earlier: ModelError | None) -> None:
        self.failure, self.fetching = earlier, False
        self.model: Callable[..., Any] | None = None
        self.ended_at: float | None = None
        threading.Thread(target=self._run, args=[source], name="model", daemon=True).start()

    def _run(self, source: Source) -> None:
        try:
            if not (paths := cached(source)):
                self.fetching = True
                paths = fetch(source)
            self.model = load(source, paths)
        except ModelError as failure:
            self.failure = failure
        except OSError as failure:
            self.failure = ModelError(f"the cache of the built-in model cannot be read ({failure.strerror})")
        finally:
            self.ended_at = time.monotonic()


_loadings: dict[str, _Loading] = {}
_starting = threading.Lock()


def _loading_of(name: str) -> _Loading:
    with _starting:
        last = _loadings.get(name)
        if not last or (last.ended_at and not last.model and time.monotonic() > last.ended_at + _REST_SECONDS):
            _loadings[name] = _Loading(ALL_SOURCES[name], last.failure if last else None)
        return _loadings[name]


async def embed(name: str, texts: Sequence[str], *, hurried: bool) -> list[Parts]:
    if name not in SOURCES:
        raise ModelError(f"models.embedder must name one of the built-in models: {', '.join(SOURCES)}", "lasting")
    parts = await loaded(name, hurried=hurried)
    return await asyncio.to_thread(lambda: list(map(parts, texts)))


async def loaded(name: str, *, hurried: bool) -> Callable[..., Any]:
    loading = _loading_of(name)
    while not loading.ended_at and not (hurried and loading.fetching):
        await asyncio.sleep(_GLANCE_SECONDS)
    if loading.model:
        return loading.model
    failure = loading.failure or ModelError(f"the built-in model {name} is still being fetched", "outage", 1)
    raise ModelError(failure.message, failure.fault, failure.retry_after)
