"""Shared by the peers' programs. Each takes requests on standard input and answers them, in JSON Lines."""

import json
import os
import statistics
import sys
import time

MODEL = "Xenova/all-MiniLM-L6-v2"


def serve(prepare):
    """`prepare(**first line)` is a context that gives functions by name. Each later line has one of them timed."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # libraries print
    with prepare(**json.loads(sys.stdin.readline())) as works:
        for line in sys.stdin:
            name, inputs = json.loads(line)
            print(json.dumps(timings(works[name], inputs)), file=answers, flush=True)


def timings(work, inputs):
    """The milliseconds of each `work(input)`, and what each returned."""
    taken, results = [], []
    for given in inputs:
        started = time.perf_counter()
        results.append(work(given))
        taken.append((time.perf_counter() - started) * 1000)
    return taken, results


def share_found(found, wanted):
    return statistics.mean(len(set(some) & set(all)) / len(all) for some, all in zip(found, wanted, strict=True))


class MiniLM:
    """Hitherto's built-in model, without padding."""

    def __init__(self):
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_file(self.fetch("tokenizer.json"))
        tokenizer.padding = tokenizer.truncation = None
        self.tokenizer = tokenizer.compile()
        self.runtime = self.session(threads=1)

    @staticmethod
    def fetch(name):
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached = try_to_load_from_cache(MODEL, name)
        return cached if isinstance(cached, str) else hf_hub_download(MODEL, name)

    def session(self, threads, spin_between_texts=True):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "0" if spin_between_texts else "1")
        return onnxruntime.InferenceSession(self.fetch("onnx/model.onnx"), options)

    def embed(self, text, *_):
        import numpy

        tokens = numpy.array([self.tokenizer.encode(text).ids], dtype=numpy.int64)
        inputs = {"input_ids": tokens, "attention_mask": numpy.ones_like(tokens), "token_type_ids": tokens * 0}
        return self.runtime.run(None, inputs)[0][0].mean(axis=0).tolist()

    def embed_batch(self, texts, *_):
        return [self.embed(text) for text in texts]

    def tune(self, search, questions):
        """Keep whichever setting makes `search` fastest: one thread, the runtime's defaults, or Hitherto's."""
        taken = {runtime: [] for runtime in (self.runtime, self.session(0), self.session(2, spin_between_texts=False))}
        for start in range(0, len(questions), 15):
            for runtime, own in taken.items():
                self.runtime = runtime
                time.sleep(0.1)  # until the threads of the one before have stopped spinning
                own += timings(search, questions[start : start + 15])[0]
        self.runtime = min(taken, key=lambda runtime: statistics.median(taken[runtime]))
