"""The space that holds an integration's records."""

import atexit
import copy
import os
import threading
import uuid
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, Self

from hitherto.client import flows
from hitherto.client.connection import THROWAWAY, Client, Where, connect
from hitherto.client.transport import Transport
from hitherto.files.atomic import replacing
from hitherto.wire import actions
from hitherto.wire.actions import Action
from hitherto.wire.base import Json
from hitherto.wire.errors import Code, NotFoundError
from hitherto.wire.spaces import MAX_INPUT_BYTES

# The interfaces that we stand in for store whatever they are given.
_CONFIG = {"intake_screening": {"mode": "off"}, "max_input_bytes": MAX_INPUT_BYTES}
_starting = threading.Lock()


@cache
def _throwaway() -> Client[Transport]:
    """One for the process, since a stack takes seconds to start."""
    client = connect(THROWAWAY)
    atexit.register(client.close)
    return client


class Backing:
    def __init__(self, where: Where, api_key: str | None, space: str | None, default_space: str) -> None:
        if where is None and space:  # whoever names a space means to find it again
            where = os.environ.get("HITHERTO_URL") or None
        self._shared = where in (None, THROWAWAY)
        if self._shared and api_key:
            raise ValueError("api_key: a throwaway store takes none; give the server's URL as `where`")
        if self._shared:
            with _starting:
                self._client = _throwaway()
        else:
            self._client = connect(where, api_key=api_key)
        self.space = space or (f"{default_space}-{uuid.uuid4().hex}" if self._shared else default_space)
        self.branch = ""

    def create(self) -> Self:
        try:
            self._client.space(self.space, **_CONFIG)
        except BaseException:
            self.close()
            raise
        return self

    def on(self, branch: str) -> Self:
        view = copy.copy(self)
        view.branch, view._shared = branch, True
        return view

    def do(self, action: str, /, **body: Any) -> Any:
        given = {name: value for name, value in body.items() if value is not None}
        return self._client.execute(self.space, action, body=given, branch=self.branch)

    def pages(self, action: str, /, **body: Any) -> Iterator[Json]:
        yield (page := self.do(action, limit=256, **body))
        while page["next_cursor"]:
            yield (page := self.do(action, limit=256, cursor=page["next_cursor"], **body))

    def each(self, action: str, /, **body: Any) -> Iterator[Json]:
        return (item for page in self.pages(action, **body) for item in page["items"])

    def record(self, id: str, as_of: int | None = None) -> Json | None:
        try:
            found: Json = self.do("get_record", id=id, as_of=as_of)
        except NotFoundError as missing:
            if missing.code != Code.NOT_FOUND:
                raise
            return None
        return found

    def revision(self) -> int:
        return int(self.do("inspect")["state"]["revision"])

    def export(self, path: Path) -> None:
        with replacing(path, private=True) as file:
            self._stream(actions.EXPORT, sink=file.write)

    def restore(self, path: Path) -> None:
        def chunks() -> Iterator[bytes]:
            with path.open("rb") as file:
                yield from iter(lambda: file.read(2**20), b"")

        self._stream(actions.RESTORE, upload=chunks)

    def _stream(self, action: Action[Any, Any], **stream: Any) -> None:
        flow = flows.call(action, flows.Target(self.space), {}, patience=self._client._patience, **stream)
        self._client._transport.run(flow)

    def close(self) -> None:
        """A throwaway space is left to go with its stack: once deleted, its archives could not be restored."""
        if not self._shared:
            self._client.close()
