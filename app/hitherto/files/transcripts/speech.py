"""What the formats share: which parts of a message are speech, and when it was said."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any

from hitherto.wire.times import parse_time

RECALLED = "hitherto-memory"  # the tag around what a hook shows to an agent
# What Claude Code writes under the user's name.
MACHINE_TEXT = (
    "<command-",
    "<local-command-",
    "<system-reminder>",
    "<task-notification>",
    "<user-prompt-submit-hook>",
    "<bash-",
    "<ide_",
    "[Request interrupted",
)
_INSERTED = (RECALLED, "system-reminder")
_SPEECH_PARTS = (None, "text", "Text", "input_text", "output_text")
_TIME_FIELDS = ("timestamp", "created_at", "createdAt", "create_time", "created", "time", "date")
_LATEST_SECONDS = 10**11  # the year 5138, or in milliseconds 1973
_UNIQUE_LENGTH = 32  # of an id such as a UUID


def texts_of(content: Any) -> Iterator[str]:
    """The spoken parts of a message's body, which is a text, a part or a list of those."""
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, dict):
            part = part.get("text") if part.get("type") in _SPEECH_PARTS and not part.get("thought") else None
        if isinstance(part, str) and (text := _without_inserts(part).strip()):
            yield text


def speech(content: Any) -> str:
    return "\n".join(texts_of(content))


def _without_inserts(text: str) -> str:
    for tag in _INSERTED:
        closed, closing, rest = text.rpartition(f"</{tag}>")  # so that no search below runs to the end in vain
        if closing:
            text = re.sub(f"<{tag}>.*?</{tag}>", "", closed + closing, flags=re.DOTALL) + rest
    return text


def key_in(thread: str | None, id: object) -> str:
    """A long id is the same message wherever it turns up, as in a conversation that was forked."""
    return id if isinstance(id, str) and len(id) >= _UNIQUE_LENGTH else f"{thread} {id}"


def name_of(*candidates: object) -> str | None:
    """The first that can serve as a name."""
    names = (" ".join(str(one).split()) for one in candidates if type(one) in (str, int))
    return next(filter(None, names), None)


@dataclass
class Clock:
    """Reads the times of one file. One that has no offset is in `zone`."""

    zone: tzinfo | None = None
    unreadable: Callable[[], None] = lambda: None

    def of(self, record: dict[str, Any]) -> int | None:
        return self.read(next((record[name] for name in _TIME_FIELDS if record.get(name)), None))

    def read(self, written: Any) -> int | None:
        if not written:
            return None
        try:
            if isinstance(written, str) and not re.fullmatch(r"\d{9,}(\.\d*)?", written):
                moment = datetime.fromisoformat(written.strip())
                return round(moment.replace(tzinfo=moment.tzinfo or self.zone or UTC).timestamp() * 1000)
            number = float(written)
            return parse_time(round(number * 1000 if number < _LATEST_SECONDS else number))
        except (ValueError, TypeError, OverflowError):
            self.unreadable()
            return None
