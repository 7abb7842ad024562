"""From tokens to a vector: the sum of the last layer's outputs, as only its direction counts."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any, cast

import numpy
from numpy.typing import NDArray

Encoder = Callable[[list[int]], list[float]]
Pair = tuple[list[int], list[int]]  # the tokens of two texts that are read together
_Matrix = NDArray[Any]


def tokenizer_of(path: str) -> Callable[[str], list[int]]:
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_file(path)
    tokenizer.padding = tokenizer.truncation = None  # the file would cut every text at 128 tokens
    compiled = tokenizer.compile()
    return lambda text: list(compiled.encode(text).ids)


def encoder_of(weights: str) -> Encoder:
    return _onnx(weights) if weights.endswith(".onnx") else MiniLM(weights).encode


def _onnx(path: str) -> Encoder:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    # Its threads spin between the steps of a text, but not after it, when the database needs those cores.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.enable_cpu_mem_arena = False
    session = onnxruntime.InferenceSession(path, options)

    def encode(ids: list[int]) -> list[float]:
        tokens = numpy.array([ids], dtype=numpy.int64)
        inputs = {"input_ids": tokens, "attention_mask": numpy.ones_like(tokens), "token_type_ids": tokens * 0}
        return list(session.run(None, inputs)[0][0].sum(axis=0).tolist())

    return encode


class MiniLM:
    """A small BERT, run from its plain weights.

    Most of a multilingual model is its table of words. That stays on disk, where ONNX would load it in each process.
    """

    _HEADS, _EPSILON = 12, 1e-12
    _WORDS = "embeddings.word_embeddings.weight"

    def __init__(self, path: str) -> None:
        from safetensors import safe_open
        from threadpoolctl import threadpool_limits

        threadpool_limits(1)  # numpy's threads spin while they wait for each other: six times slower on a busy machine
        self._file = cast(Any, safe_open(path, "numpy"))  # its methods have no types
        names = {name.removeprefix("bert."): name for name in self._file.keys()}  # noqa: SIM118 (it is no dict)
        self._words = names.pop(self._WORDS)
        self._weights = {name: self._file.get_tensor(stored) for name, stored in names.items()}
        self._layers = sum(name.endswith("query.weight") for name in self._weights)

    def encode(self, ids: list[int]) -> list[float]:
        return list(self._last_layer([(ids, [])]).sum(axis=0).tolist())

    def classify(self, pairs: Sequence[Pair]) -> list[float]:
        """The one number that a model with a classifier gives to each pair of texts."""
        openings = self._last_layer(pairs, only_openings=True)
        return list(self._linear("classifier", numpy.tanh(self._linear("pooler.dense", openings)))[:, 0].tolist())

    def _last_layer(self, pairs: Sequence[Pair], *, only_openings: bool = False) -> _Matrix:
        """A row for each token. The pairs share one matrix, as a few large products are quicker than many small."""
        inputs = [self._embedded(*pair) for pair in pairs]
        ends = list(accumulate(map(len, inputs)))
        spans = asking = [slice(start, end) for start, end in pairwise([0, *ends])]
        state = self._normed("embeddings", numpy.concatenate(inputs))
        for number in range(self._layers):
            layer = f"encoder.layer.{number}"
            keys, values = (self._linear(f"{layer}.attention.self.{part}", state) for part in ("key", "value"))
            if only_openings and number == self._layers - 1:
                state, asking = state[[span.start for span in spans]], [slice(n, n + 1) for n in range(len(spans))]
            queries = self._linear(f"{layer}.attention.self.query", state)
            heard = [self._attend(queries[a], keys[s], values[s]) for a, s in zip(asking, spans, strict=True)]
            state = self._added(f"{layer}.attention.output", state, numpy.concatenate(heard))
            state = self._added(f"{layer}.output", state, _gelu(self._linear(f"{layer}.intermediate.dense", state)))
        return state

    def _embedded(self, first: list[int], second: list[int]) -> _Matrix:
        words, texts = self._file.get_slice(self._words), [0] * len(first) + [1] * len(second)
        state = numpy.concatenate([words[id : id + 1] for id in first + second])
        state += self._weights["embeddings.position_embeddings.weight"][: len(state)]
        state += self._weights["embeddings.token_type_embeddings.weight"][texts]
        return state

    def _attend(self, *parts: _Matrix) -> _Matrix:
        query, key, value = (part.reshape(len(part), self._HEADS, -1).swapaxes(0, 1) for part in parts)
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        shares = numpy.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed: _Matrix = shares @ value / shares.sum(axis=-1, keepdims=True)
        return mixed.swapaxes(0, 1).reshape(parts[0].shape)

    def _added(self, name: str, state: _Matrix, update: _Matrix) -> _Matrix:
        return self._normed(name, state + self._linear(f"{name}.dense", update))

    def _linear(self, name: str, state: _Matrix) -> _Matrix:
        return numpy.asarray(state @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"])

    def _normed(self, name: str, state: _Matrix) -> _Matrix:
        spread = numpy.sqrt(state.var(axis=-1, keepdims=True) + self._EPSILON)
        scaled = (state - state.mean(axis=-1, keepdims=True)) / spread * self._weights[f"{name}.LayerNorm.weight"]
        return numpy.asarray(scaled + self._weights[f"{name}.LayerNorm.bias"])


def _gelu(x: _Matrix) -> _Matrix:
    """Its usual approximation, as numpy has no error function."""
    return numpy.asarray(x * (1 + numpy.tanh(0.7978846 * (x + 0.044715 * x * x * x))) / 2)
