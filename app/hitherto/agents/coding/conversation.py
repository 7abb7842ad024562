"""The events of a conversation: its start, a prompt, and a pause in which what was said is stored."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from hitherto.agents.coding import recalling
from hitherto.agents.coding import state as states
from hitherto.agents.coding.asking import ask
from hitherto.agents.coding.event import Event
from hitherto.agents.coding.log import log, open_log
from hitherto.agents.coding.places import destination
from hitherto.agents.coding.project import project_at
from hitherto.wire.errors import Code, HithertoError

_DELIVERY_SECONDS = 4


def _detach(module: str, *arguments: str) -> "subprocess.Popen[bytes]":
    """It outlives the hook, and holds none of the pipes that the agent waits on."""
    with open_log() as output:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # on Windows, a console of its own
        )


class Conversation:
    def __init__(self, state: states.State, event: Event) -> None:
        self.state, self.event, self.id = state, event, event.conversation
        (project, self.space), self.to = project_at(event.folder), destination()
        self.row = states.note_conversation(state, project, self.space, self.id, event.transcript)
        self.answered = True
        if not self.to.url:
            from hitherto.embedded import lingering

            if not lingering.prolong(self.to.data):
                _detach(lingering.__name__, str(self.to.data))

    def _send_courier(self, *options: str) -> "subprocess.Popen[bytes]":
        return _detach("hitherto.agents.coding.courier", self.space, *options)

    def _asking(self, read: Callable[..., list[recalling.Line]], *arguments: Any) -> list[str]:
        """The lines that the agent has not been shown. With no answer there are none, and nothing more is asked."""
        try:
            lines = read(self.to, self.space, *arguments) if self.answered else []
        except HithertoError as failure:
            self.answered = failure.code == Code.SPACE_NOT_FOUND
            if not self.answered:
                log(failure.message)
            return []
        new = states.mark_shown(self.state, self.id, (id for id, _ in lines)) if lines else ()
        return [line for id, line in lines if id in new]

    def _brief(self) -> list[str]:
        lines = self._asking(recalling.brief)
        statement = "UPDATE conversation SET brief_owed = ? WHERE space = ? AND id = ?"
        self.state.execute(statement, [not self.answered, self.space, self.id])
        return lines

    def begin(self) -> str | None:
        if self.event.text("source") != "resume":  # the context is new, or has been summed up
            self.state.execute("DELETE FROM shown WHERE conversation = ?", [self.id])
        lines = self._brief()
        self._send_courier("--warm-up")
        return recalling.wrapped(lines) if lines else None

    def prompt(self) -> str | None:
        prompt, lines = self.event.text("prompt"), []
        if not self.row["transcript"]:
            from hitherto.agents.coding.capture import capture_told

            capture_told(self.state, self.space, self.id, "user", prompt)
        if not (query := recalling.query_of(prompt)):
            return None
        if self.row["brief_owed"]:
            lines += self._brief()
        lines += self._asking(recalling.bearing_on, query, self.id, states.shown_in(self.state, self.id))
        if self.answered and self.row["transcript"] and states.count_waiting(self.state, self.space):
            self._send_courier()
        return recalling.wrapped(lines) if lines else None

    def pause(self) -> None:
        """At the end of a turn it waits a little for a server that is up, so that the next question finds the turn."""
        if self.event.name != "Stop":
            self._send_courier()
            return
        from hitherto.agents.coding.capture import capture, capture_told

        with suppress(OSError):
            capture(self.state, self.space, self.id)
        capture_told(self.state, self.space, self.id, "assistant", self.event.fields.get("last_assistant_message"))
        if states.count_waiting(self.state, self.space):
            courier = self._send_courier()
            with suppress(HithertoError, subprocess.TimeoutExpired):
                ask(self.to, "/healthz")
                courier.wait(_DELIVERY_SECONDS)
