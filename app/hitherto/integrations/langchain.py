"""A LangChain vector store whose documents are records."""

import copy
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import VectorStore
from langchain_core.vectorstores.utils import maximal_marginal_relevance

from hitherto.client.connection import Where
from hitherto.integrations.agent_records import floats
from hitherto.integrations.backing import Backing
from hitherto.wire.base import Json, check_id
from hitherto.wire.errors import InvalidError

_BATCH = 200  # so many of the longest texts and vectors still fit in one request


class HithertoVectorStore(VectorStore):
    """With no `where`, it lasts as long as the process. Searches take `filter`, and a score is a cosine distance."""

    def __init__(
        self,
        embedding: Embeddings,
        dimensions: int | None = None,
        *,
        where: Where = None,
        api_key: str | None = None,
        space: str | None = None,
    ) -> None:
        self.embedding = embedding
        self.dimensions = dimensions
        self._backing = Backing(where, api_key, space, "langchain").create()
        self._as_of: int | None = None
        self._kept = False

    @property
    def embeddings(self) -> Embeddings:
        return self.embedding

    @classmethod
    def from_texts(
        cls,
        texts: list[str],
        embedding: Embeddings,
        metadatas: list[Json] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> Self:
        store = cls(embedding, **kwargs)
        store.add_texts(texts, metadatas, ids=ids)
        return store

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[Json] | None = None,
        *,
        ids: Sequence[str | None] | None = None,
        **kwargs: Any,
    ) -> list[str]:
        self._require_present()
        texts = [_storable(text) for text in texts]
        names = [given or str(uuid.uuid4()) for given in ids or [None] * len(texts)]
        metadatas = metadatas or [{} for _ in texts]
        if not len(texts) == len(names) == len(metadatas):
            raise ValueError("ids and metadatas: must have one entry for each text")
        vectors = self.embedding.embed_documents(texts) if texts else []
        records = [
            {"id": name, "text": text, "metadata": _storable(metadata or {}), "embedding": self._checked(vector)}
            for name, text, metadata, vector in zip(names, texts, metadatas, vectors, strict=True)
        ]
        for start in range(0, len(records), _BATCH):
            self._backing.do("put_records", records=records[start : start + _BATCH])
        return names

    def delete(self, ids: list[str] | None = None, **kwargs: Any) -> bool:
        """With no ids, nothing is deleted."""
        self._require_present()
        possible = list(filter(_is_id, ids or ()))
        for start in range(0, len(possible), _BATCH):
            self._backing.do("put_records", delete=possible[start : start + _BATCH])
        return bool(ids)

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        return [_document(found) for id in ids if _is_id(id) and (found := self._backing.record(id, self._as_of))]

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        return self.similarity_search_by_vector(self.embedding.embed_query(query), k, **kwargs)

    def similarity_search_by_vector(self, embedding: list[float], k: int = 4, **kwargs: Any) -> list[Document]:
        return [_document(found) for found in self._nearest(embedding, k, **kwargs)]

    def similarity_search_with_score(self, query: str, k: int = 4, **kwargs: Any) -> list[tuple[Document, float]]:
        nearest = self._nearest(self.embedding.embed_query(query), k, **kwargs)
        return [(_document(found), found["distance"]) for found in nearest]

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        embedding = self.embedding.embed_query(query)
        return self.max_marginal_relevance_search_by_vector(embedding, k, fetch_k, lambda_mult, **kwargs)

    def max_marginal_relevance_search_by_vector(
        self, embedding: list[float], k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        pool = self._nearest(embedding, fetch_k, with_vectors=True, **kwargs)
        chosen = maximal_marginal_relevance(np.array(embedding), [found["embedding"] for found in pool], lambda_mult, k)
        return [_document(pool[index]) for index in chosen]

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        return lambda distance: max(1 - distance, 0.0)

    def snapshot(self) -> int:
        """The revision that this store reads, for `as_of`."""
        return self._backing.revision() if self._as_of is None else self._as_of

    @property
    def clock(self) -> int:
        return self.snapshot()

    def as_of(self, revision: int) -> Self:
        """The store as it was, read-only."""
        return self._view(self._backing.branch, revision)

    @contextmanager
    def branch(self, name: str | None = None) -> Iterator[Self]:
        """A fork that is discarded when the block ends, unless `keep` was called on it and nothing was raised."""
        name = name or f"scratch-{uuid.uuid4().hex[:12]}"
        self._backing.do("branch", id=name, revision=self._as_of)
        scratch, merged = self._view(name, None), False
        try:
            yield scratch
            if scratch._kept:
                self._backing.do("merge", id=name, strategy="branch_wins")
                merged = True
        finally:
            if not merged:
                self._backing.do("discard", id=name)

    def keep(self) -> None:
        """Merge this branch when its block ends. Where both sides wrote a document, the branch wins."""
        self._require_present()
        if not self._backing.branch:
            raise ValueError("only a branch can be kept")
        self._kept = True

    def close(self) -> None:
        self._backing.close()

    def _view(self, branch: str, as_of: int | None) -> Self:
        view = copy.copy(self)
        view._backing, view._as_of, view._kept = self._backing.on(branch), as_of, False
        return view

    def _require_present(self) -> None:
        if self._as_of is not None:
            raise ValueError("the past is read-only; write to the store itself, or to a branch")

    def _checked(self, vector: Sequence[float]) -> list[float]:
        return floats(vector, self.dimensions or len(vector))

    def _nearest(
        self,
        vector: Sequence[float],
        k: int,
        *,
        filter: Json | None = None,
        as_of: int | None = None,
        with_vectors: bool = False,
        **_: Any,  # a retriever passes on the options of every kind of search
    ) -> list[Json]:
        if filter is not None and not isinstance(filter, dict):
            raise TypeError('filter: must be a dict, such as {"lang": "en"}')
        asked = {"embedding": self._checked(vector), "k": k, "include_embedding": with_vectors}
        asked["where"] = _storable(filter) or None
        as_of = self._as_of if as_of is None else as_of
        return self._backing.do("search_records", as_of=as_of, **asked)["items"] if k else []


def _storable(value: Any) -> Any:
    """Without the NULs and half characters that loaders find in PDFs, and that PostgreSQL cannot hold."""
    match value:
        case str():
            return value.replace("\0", "").encode(errors="ignore").decode()
        case dict():
            return {_storable(name): _storable(member) for name, member in value.items()}
        case list() | tuple():
            return list(map(_storable, value))
    return value


def _is_id(text: str) -> bool:
    """No document has an id that cannot be stored, so none is found or deleted by it."""
    try:
        check_id("id", text or "")
    except (InvalidError, UnicodeError):
        return False
    return True


def _document(record: Json) -> Document:
    return Document(id=record["id"], page_content=record["text"], metadata=record["metadata"])
