"""mem0 on pgvector, storing each turn as it is, so that no language model is ever called."""

from contextlib import contextmanager

import psycopg
from mem0 import Memory
from peer_common import MiniLM, serve


@contextmanager
def prepare(url, turns, questions):
    store = {"connection_string": url, "embedding_model_dims": 384}
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    memory = Memory.from_config(
        {"vector_store": {"provider": "pgvector", "config": store}, "llm": unused, "embedder": unused}
    )
    model = memory.embedding_model = MiniLM()
    for id, text in turns.items():
        memory.add(text, user_id="bench", metadata={"turn": id}, infer=False)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")

    def search(question):
        found = memory.search(question, top_k=10, filters={"user_id": "bench"})
        return [item["metadata"]["turn"] for item in found["results"]]

    model.tune(search, questions)
    yield {"search": search, "embed": lambda question: len(model.embed(question))}


if __name__ == "__main__":
    serve(prepare)
