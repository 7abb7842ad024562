"""LangGraph's PostgresStore on one open connection. It searches by vector alone."""

from langgraph.store.base import PutOp
from langgraph.store.postgres import PostgresStore
from peer_common import MiniLM, answer


def measure(url, turns, questions):
    model = MiniLM()
    index = {"dims": 384, "embed": model.embed_batch, "fields": ["text"]}
    with PostgresStore.from_conn_string(url, index=index) as store:
        store.setup()
        store.batch([PutOp(("bench",), id, {"text": text}) for id, text in turns.items()])
        store.conn.execute("VACUUM ANALYZE")
        return model.best(lambda text: [item.key for item in store.search(("bench",), query=text, limit=10)], questions)


if __name__ == "__main__":
    answer(measure)
