"""LangGraph's PostgresStore on one open connection. It searches by vector alone."""

from contextlib import contextmanager

from langgraph.store.base import PutOp
from langgraph.store.postgres import PostgresStore
from peer_common import MiniLM, serve


@contextmanager
def prepare(url, turns, questions):
    model = MiniLM()
    index = {"dims": 384, "embed": model.embed_batch, "fields": ["text"]}
    with PostgresStore.from_conn_string(url, index=index) as store:
        store.setup()
        store.batch([PutOp(("bench",), id, {"text": text}) for id, text in turns.items()])
        store.conn.execute("VACUUM ANALYZE")

        def search(question):
            return [item.key for item in store.search(("bench",), query=question, limit=10)]

        model.tune(search, questions)
        yield {"search": search, "embed": lambda question: len(model.embed(question))}


if __name__ == "__main__":
    serve(prepare)
