"""A LangGraph store whose items are records."""

import asyncio
import threading
import time
from collections.abc import Iterable

from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    ensure_embeddings,
    get_text_at_path,
)

from hitherto.client.connection import Where
from hitherto.integrations.agent_records import floats
from hitherto.integrations.backing import Backing
from hitherto.integrations.graph_facts import conditions_for
from hitherto.integrations.graph_matching import meets, passes
from hitherto.integrations.graph_records import Entry, Namespace, below, record_id, within
from hitherto.wire.base import Json
from hitherto.wire.records import MAX_BATCH


class HithertoStore(BaseStore):
    """With no `where`, it lasts as long as the process. `index` turns on semantic search."""

    def __init__(
        self,
        *,
        index: IndexConfig | None = None,
        where: Where = None,
        api_key: str | None = None,
        space: str | None = None,
    ) -> None:
        self.index_config: IndexConfig = index or {}
        self.embeddings = ensure_embeddings(index.get("embed")) if index else None
        self._backing = Backing(where, api_key, space, "langgraph").create()
        self._writing = threading.Lock()
        self._time = 0

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Reads see the store as it was before the batch. The writes are one revision."""
        return self._run(list(ops), None)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        # Embedding happens here, on the caller's loop, because an embedder may be async only.
        ops = list(ops)
        if not self.embeddings:
            return await asyncio.to_thread(self._run, ops, None)
        queries, texts = self._to_embed(ops)
        asked = await asyncio.gather(*map(self.embeddings.aembed_query, queries))
        stored = await self.embeddings.aembed_documents(texts) if texts else []
        vectors = dict(zip(queries, asked, strict=True)), dict(zip(texts, stored, strict=True))
        return await asyncio.to_thread(self._run, ops, vectors)

    def close(self) -> None:
        self._backing.close()

    def _run(self, ops: list[Op], vectors: tuple[Json, Json] | None) -> list[Result]:
        of_queries, of_texts = vectors or self._embed(ops)
        results = [self._read(op, of_queries) for op in ops]
        if puts := {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}:
            with self._writing:
                self._write(puts.values(), of_texts)
        return results

    def _texts(self, op: PutOp) -> list[str]:
        if not self.embeddings or op.value is None or op.index is False:
            return []
        paths = self.index_config.get("fields") or ["$"] if op.index is None else op.index
        return list(dict.fromkeys(text for path in paths for text in get_text_at_path(op.value, path)))

    def _to_embed(self, ops: list[Op]) -> tuple[list[str], list[str]]:
        queries = dict.fromkeys(op.query for op in ops if isinstance(op, SearchOp) and op.query)
        texts = dict.fromkeys(text for op in ops if isinstance(op, PutOp) for text in self._texts(op))
        return list(queries), list(texts)

    def _embed(self, ops: list[Op]) -> tuple[Json, Json]:
        if not self.embeddings:
            return {}, {}
        queries, texts = self._to_embed(ops)
        stored = self.embeddings.embed_documents(texts) if texts else []
        return {query: self.embeddings.embed_query(query) for query in queries}, dict(zip(texts, stored, strict=True))

    def _checked(self, vector: list[float]) -> list[float]:
        return floats(vector, self.index_config.get("dims") or len(vector))

    def _read(self, op: Op, of_queries: Json) -> Result:
        if isinstance(op, GetOp):
            entry = self._entry(op.namespace, op.key)
            return Item(**entry.fields()) if entry else None
        if isinstance(op, SearchOp):
            if op.query and op.query in of_queries:
                return self._ranked(op, self._checked(of_queries[op.query]))
            return [SearchItem(**entry.fields()) for entry in self._matching(op)[op.offset : op.offset + op.limit]]
        if isinstance(op, ListNamespacesOp):
            used = {entry.namespace for entry in self._entries(())}
            met = {name[: op.max_depth] for name in used if all(meets(name, c) for c in op.match_conditions or ())}
            return sorted(met)[op.offset : op.offset + op.limit]
        if isinstance(op, PutOp):
            return None
        raise ValueError(f"{type(op).__name__} is not an operation of a store")

    def _entry(self, namespace: Namespace, key: str) -> Entry | None:
        record = self._backing.record(record_id(namespace, key))
        return Entry.of(record) if record else None

    def _entries(self, prefix: Namespace, wanted: Json | None = None) -> Iterable[Entry]:
        where = conditions_for(wanted) or None
        return map(Entry.of, self._backing.each("list_records", prefix=below(prefix), where=where))

    def _matching(self, op: SearchOp) -> list[Entry]:
        found = (entry for entry in self._entries(op.namespace_prefix, op.filter) if _wanted(entry, op))
        return sorted(found, key=lambda entry: (entry.opened, entry.created))

    def _ranked(self, op: SearchOp, vector: list[float]) -> list[SearchItem]:
        end, where = op.offset + op.limit, {"below": below(op.namespace_prefix), **conditions_for(op.filter)}
        k = min(max(2 * end, 32), MAX_BATCH)
        while True:
            nearest = self._backing.do("search_records", embedding=vector, k=k, where=where)["items"]
            best: dict[tuple[Namespace, str], SearchItem] = {}
            for record in nearest:
                if _wanted(entry := Entry.of(record), op):
                    item = SearchItem(**entry.fields(), score=1 - record["distance"])
                    best.setdefault((entry.namespace, entry.key), item)
            if len(best) >= end or len(nearest) < k or k == MAX_BATCH:
                break
            k = min(8 * k, MAX_BATCH)
        page = list(best.values())[op.offset : end]
        if len(page) < op.limit:  # LangGraph fills a short page with what was never embedded
            page += [SearchItem(**entry.fields()) for entry in self._matching(op) if not entry.vectors]
        return page[: op.limit]

    def _write(self, puts: Iterable[PutOp], of_texts: Json) -> None:
        records: list[Json] = []
        stale: list[str] = []
        opened: dict[Namespace, int] = {}
        for op in puts:
            old = self._entry(op.namespace, op.key)
            stale += old.ids() if old else []
            if op.value is None:
                continue
            now = self._time = max(time.time_ns() // 1000, self._time + 1)  # distinct, since items are ordered by it
            if op.namespace not in opened:
                opened[op.namespace] = old.opened if old else self._opened(op.namespace) or now
            vectors = [self._checked(of_texts[text]) for text in self._texts(op)]
            times = opened[op.namespace], old.created if old else now, now
            records.append(Entry(op.namespace, op.key, dict(op.value), len(vectors), *times).record(vectors))
        if records or stale:
            self._backing.do("put_records", records=records, delete=stale)

    def _opened(self, namespace: Namespace) -> int | None:
        siblings = self._backing.do("list_records", prefix=within(namespace), limit=1)["items"]
        return Entry.of(siblings[0]).opened if siblings else None


def _wanted(entry: Entry, op: SearchOp) -> bool:
    prefix = tuple(op.namespace_prefix)
    return entry.namespace[: len(prefix)] == prefix and passes(entry.value, op.filter)
