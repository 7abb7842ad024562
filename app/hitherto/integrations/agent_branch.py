"""A branch of an AgentMemory."""

from collections.abc import Callable, Iterable
from typing import Any

from hitherto.integrations.agent_records import Hit, Id, Record, floats, from_wire, id_of, name_of, to_wire
from hitherto.integrations.backing import Backing
from hitherto.wire.errors import Code, ConflictError

_STRATEGIES = {"fail_on_conflict": "fail_on_conflict", "last_writer_wins": "branch_wins"}


class BranchError(RuntimeError):
    """The branch does not exist, exists already, or is closed."""


class BranchConflictError(BranchError):
    """The branch and main have both changed a record since the fork."""


def server_strategy(strategy: str) -> str:
    if strategy not in _STRATEGIES:
        raise ValueError(f"strategy: must be {' or '.join(_STRATEGIES)}")
    return _STRATEGIES[strategy]


class AgentBranch:
    """Made by `AgentMemory.branch`: main as of `base_snapshot`, plus its own writes."""

    def __init__(
        self, main: Backing, name: str, base_snapshot: int, dimensions: int, strategy: str, written: Callable[[], None]
    ) -> None:
        self.name = name
        self.base_snapshot = base_snapshot
        self.closed = False
        self._main = main
        self._dimensions = dimensions
        self._strategy = strategy
        self._written = written

    def add(self, item_id: Id, vector: Iterable[float], **payload: Any) -> int:
        return self._write(records=[to_wire(item_id, floats(vector, self._dimensions), payload)])

    def delete(self, item_id: Id) -> int:
        return self._write(delete=[name_of(item_id)])

    def search(
        self, vector: Iterable[float], k: int = 10, *, nprobe: int | None = None, as_of: int | None = None
    ) -> list[tuple[Hit, Record]]:
        own, embedding = self._own(), floats(vector, self._dimensions)
        if as_of not in (None, self.base_snapshot):
            raise ValueError("as_of: a branch is read as it is now, or at its base_snapshot")
        source = own if as_of is None else self._main
        found = source.do("search_records", embedding=embedding, k=k, as_of=as_of)["items"] if k else []
        return [from_wire(item, self.name if item["revision"] > self.base_snapshot else "main") for item in found]

    def as_of_fork(
        self, vector: Iterable[float], k: int = 10, *, nprobe: int | None = None
    ) -> list[tuple[Hit, Record]]:
        return self.search(vector, k, as_of=self.base_snapshot)

    def diff(self) -> dict[str, tuple[Id, ...]]:
        return {"upserts": self._listed("added", "changed"), "deletes": self._listed("removed")}

    def conflicts(self) -> tuple[Id, ...]:
        return self._listed("conflicts")

    def merge(self, *, strategy: str | None = None) -> int:
        """Apply the branch to main as one revision, and close it. Returns the number of upserts."""
        upserts = self._listed("added", "changed")
        try:
            self._main.do("merge", id=self.name, strategy=server_strategy(strategy or self._strategy))
        except ConflictError as refusal:
            if refusal.code != Code.MERGE_CONFLICT:
                raise
            contested = ", ".join(map(repr, self.conflicts()))
            raise BranchConflictError(f"main and branch {self.name!r} have both changed {contested}") from refusal
        self._close()
        return len(upserts)

    def discard(self) -> int:
        self._own()
        self._main.do("discard", id=self.name)
        self._close()
        return 0

    def _own(self) -> Backing:
        if self.closed:  # its name may be another branch's by now
            raise BranchError(f"branch {self.name!r} is closed: it was merged or discarded")
        return self._main.on(self.name)

    def _write(self, **changes: Any) -> int:
        receipt = self._own().do("put_records", **changes)
        self._written()
        return int(receipt["revision"])

    def _listed(self, *lists: str) -> tuple[Id, ...]:
        self._own()
        pages = self._main.pages("diff", id=self.name)
        ids = {id_of(entry["id"]) for page in pages for name in lists for entry in page[name]}
        return tuple(sorted(ids, key=lambda item_id: (isinstance(item_id, str), item_id)))

    def _close(self) -> None:
        self.closed = True
        self._written()

    def __repr__(self) -> str:
        return f"AgentBranch({self.name!r}, base_snapshot={self.base_snapshot})"
