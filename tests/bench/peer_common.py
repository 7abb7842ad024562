"""Shared by the peers' programs, each of which reads a task from standard input and prints its figures, as JSON."""

import json
import statistics
import sys
import time

MODEL = "Xenova/all-MiniLM-L6-v2"


def answer(measure):
    print(json.dumps(measure(**json.load(sys.stdin))))


def timed(work, inputs):
    """The median milliseconds of `work(input)`, the first tenth being a warm-up, and all that it returned."""
    timings, results = [], []
    for given in inputs:
        started = time.perf_counter()
        results.append(work(given))
        timings.append((time.perf_counter() - started) * 1000)
    return statistics.median(timings[len(timings) // 10 :]), results


def share_found(found, wanted):
    return statistics.mean(len(set(some) & set(all)) / len(all) for some, all in zip(found, wanted, strict=True))


class MiniLM:
    """Hitherto's built-in model, without padding."""

    def __init__(self):
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_file(self.fetch("tokenizer.json"))
        tokenizer.padding = tokenizer.truncation = None
        self.tokenizer = tokenizer.compile()
        self.use(threads=1)

    @staticmethod
    def fetch(name):
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached = try_to_load_from_cache(MODEL, name)
        return cached if isinstance(cached, str) else hf_hub_download(MODEL, name)

    def use(self, threads):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.runtime = onnxruntime.InferenceSession(self.fetch("onnx/model.onnx"), options)

    def embed(self, text, *_):
        import numpy

        tokens = numpy.array([self.tokenizer.encode(text).ids], dtype=numpy.int64)
        inputs = {"input_ids": tokens, "attention_mask": numpy.ones_like(tokens), "token_type_ids": tokens * 0}
        return self.runtime.run(None, inputs)[0][0].mean(axis=0).tolist()

    def embed_batch(self, texts, *_):
        return [self.embed(text) for text in texts]

    def best(self, search, questions):
        """The figures of `search` with the model on one thread or on every core, whichever is faster."""
        runs = []
        for threads in (1, 0):
            self.use(threads)
            runs.append(timed(search, questions))
        ms, found = min(runs)
        assert any(found), "no search found anything"
        return {"ms": ms, "found": found}
