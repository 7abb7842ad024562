"""Vectors with snapshots and branches, behind the interface of ChronoVec's AgentMemory."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from hitherto.client.connection import Where
from hitherto.integrations.agent_branch import AgentBranch, BranchError, server_strategy
from hitherto.integrations.agent_records import Hit, Id, Record, floats, from_wire, name_of, to_wire
from hitherto.integrations.backing import Backing
from hitherto.wire.base import Json
from hitherto.wire.errors import InvalidError

FilePath = str | os.PathLike[str]
_SPACE = "agent-memory"
_SETTINGS = "settings"  # a record, so that a saved file is an ordinary archive


class AgentMemory:
    """With no `where`, it lasts as long as the process. `branch_engine`, `nprobe` and capacities do nothing."""

    def __init__(
        self,
        dimensions: int,
        *,
        where: Where = None,
        api_key: str | None = None,
        space: str | None = None,
        branch_merge_strategy: str | None = None,
        checkpoint_path: FilePath | None = None,
        metric: str = "cosine",
        branch_engine: str = "delta",
        page_capacity: int | None = None,
        branch_page_capacity: int | None = None,
        nprobe: int | None = None,
    ) -> None:
        if metric != "cosine":
            raise ValueError("metric: only cosine is offered")
        if branch_engine not in ("delta", "labels"):
            raise ValueError("branch_engine: must be delta or labels")
        if dimensions < 1:
            raise ValueError("dimensions: must be at least 1")
        settings = {"dimensions": int(dimensions), "strategy": branch_merge_strategy or "last_writer_wins"}
        server_strategy(str(settings["strategy"]))
        backing = Backing(where, api_key, space, _SPACE).create()
        with ExitStack() as on_failure:
            on_failure.callback(backing.close)
            stored = backing.record(_SETTINGS)
            if stored and stored["metadata"]["dimensions"] != dimensions:
                raise ValueError(f"dimensions: this space holds vectors of {stored['metadata']['dimensions']}")
            first = (stored or backing.do("put_record", id=_SETTINGS, metadata=settings))["revision"]
            on_failure.pop_all()
        self._attach(backing, settings, first, checkpoint_path)

    def _attach(self, backing: Backing, settings: Json, first: int, checkpoint_path: FilePath | None) -> None:
        self.dimensions: int = settings["dimensions"]
        self._strategy: str = settings["strategy"]
        self._first = first  # stands for snapshot 0, as a space does not begin at revision 0
        self._backing = backing
        self._checkpoint_path = checkpoint_path
        self._handles: dict[str, AgentBranch] = {}

    def add(self, item_id: Id, vector: Iterable[float], **payload: Any) -> int:
        """Add or replace a record. Returns the revision."""
        record = to_wire(item_id, floats(vector, self.dimensions), payload)
        receipt = self._backing.do("put_records", records=[record])
        self._written()
        return int(receipt["revision"])

    def delete(self, item_id: Id) -> int:
        """Returns the revision. The record stays readable as of earlier ones."""
        if not self._backing.record(name_of(item_id)):
            raise KeyError(item_id)
        receipt = self._backing.do("put_records", delete=[name_of(item_id)])
        self._written()
        return int(receipt["revision"])

    def search(
        self, vector: Iterable[float], k: int = 10, *, nprobe: int | None = None, as_of: int | None = None
    ) -> list[tuple[Hit, Record]]:
        embedding = floats(vector, self.dimensions)
        as_of = None if as_of is None else min(max(int(as_of), self._first), self.clock)
        found = self._backing.do("search_records", embedding=embedding, k=k, as_of=as_of)["items"] if k else []
        return [from_wire(item, "main") for item in found]

    @property
    def clock(self) -> int:
        return self._backing.revision()

    @property
    def main(self) -> Self:
        return self

    def snapshot(self) -> int:
        """The present revision, for `as_of` or for a branch."""
        return self.clock

    def branch(self, name: str, snapshot: int | None = None) -> AgentBranch:
        if name == "main" or name in self._forks():
            raise BranchError(f"there is a branch {name!r} already")
        if snapshot is not None and not 0 <= snapshot <= self.clock:
            raise ValueError(f"snapshot: must be from 0 to {self.clock}")
        revision = None if snapshot is None else max(int(snapshot), self._first)
        # A private branch would be out of reach once loaded under another key.
        self._backing.do("branch", id=name, revision=revision, visibility="team")
        self._handles.pop(name, None)
        self._written()
        return self.get_branch(name)

    def get_branch(self, name: str) -> AgentBranch:
        base = self._forks().get(name)
        if base is None:
            raise BranchError(f"there is no open branch {name!r}")
        known = self._handles.get(name)
        if not known or known.closed or known.base_snapshot != base:
            self._handles[name] = AgentBranch(self._backing, name, base, self.dimensions, self._strategy, self._written)
        return self._handles[name]

    def branches(self) -> Iterator[str]:
        """The names of the open branches, oldest first."""
        return iter(self._forks())

    def purge(self, oldest_snapshot: int | None = None) -> int:
        """Give up reading before this snapshot, by default the present. Returns the number of versions reclaimed.

        It stops at the fork of the oldest open branch, since `as_of_fork` reads main at that revision.
        """
        asked = [] if oldest_snapshot is None else [int(oldest_snapshot)]
        horizon = min([self.clock, *asked, *self._forks().values()])
        receipt = self._backing.do("purge", before_revision=max(horizon, self._first))
        self._written()
        return int(receipt["result"]["reclaimed"])

    def save(self, path: FilePath) -> None:
        """Write everything, history and open branches included, to one file, which is replaced atomically."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        self._backing.export(Path(path))

    @classmethod
    def load(
        cls,
        path: FilePath,
        *,
        where: Where = None,
        api_key: str | None = None,
        space: str | None = None,
        checkpoint_path: FilePath | None = None,
    ) -> Self:
        """Restore a saved file into a space that does not exist yet."""
        Path(path).open("rb").close()  # fail before a stack is started
        backing = Backing(where, api_key, space, _SPACE)
        with ExitStack() as on_failure:
            on_failure.callback(backing.close)
            try:
                backing.restore(Path(path))
            except InvalidError as refusal:
                raise ValueError(f"cannot load {path}: {refusal.message}") from refusal
            if not (settings := backing.record(_SETTINGS)):
                raise ValueError(f"{path} was restored as the space {backing.space}, but is not an AgentMemory")
            on_failure.pop_all()
        memory = cls.__new__(cls)
        memory._attach(backing, settings["metadata"], settings["revision"], checkpoint_path)
        return memory

    def close(self) -> None:
        self._backing.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _forks(self) -> dict[str, int]:
        listed = sorted(self._backing.each("branches"), key=lambda branch: branch["created_at"])
        return {branch["id"]: branch["inherited_revision"] for branch in listed if not branch["root"]}

    def _written(self) -> None:
        if self._checkpoint_path is not None:
            self.save(self._checkpoint_path)
