"""What an agent gives to a hook on standard input."""

import os
from typing import Any, NamedTuple


class Event(NamedTuple):
    fields: dict[str, Any]

    def text(self, name: str) -> str:
        value = self.fields.get(name)
        return value if isinstance(value, str) else ""

    @property
    def name(self) -> str:
        return self.text("hook_event_name")

    @property
    def conversation(self) -> str:
        return self.text("session_id")

    @property
    def turn(self) -> str:
        return self.text("prompt_id") or self.text("turn_id")

    @property
    def agent(self) -> str:
        """Known only within a turn."""
        return "codex" if "turn_id" in self.fields else "claude"

    @property
    def transcript(self) -> str | None:
        return os.path.expanduser(self.text("transcript_path")) or None  # noqa: PTH111

    @property
    def folder(self) -> str:
        """Where the agent was started. Claude Code's `cwd` follows its shell, also into another project."""
        started_in = os.environ.get("CLAUDE_PROJECT_DIR") if self.agent == "claude" else None
        return started_in or self.text("cwd") or "."
