"""Messages as the SDKs of OpenAI, Anthropic, Google and Vercel hold them."""

from collections.abc import Iterator

from hitherto.files.passages import Passage
from hitherto.files.transcripts.speech import Clock, name_of, speech
from hitherto.wire.base import Json

_SILENT_ROLES = ("system", "developer", "tool", "function")
_BODIES = ("parts", "content", "text", "message")
_CALLS = ("tool_calls", "function_call", "tool_call_id", "refusal", "audio")


def is_message(record: Json) -> bool:
    """A list of people has roles too."""
    return "role" in record and bool(record.keys() & {*_BODIES, *_CALLS})


def message(record: Json, clock: Clock) -> Iterator[Passage]:
    """A message has no key, as ids such as `m1` recur from one conversation to the next."""
    role = name_of(record["role"]) or "user"  # Google's SDK writes null for the user
    if role.lower() in _SILENT_ROLES:
        return
    text = speech(next(filter(None, map(record.get, _BODIES)), None))
    yield Passage(text, name_of(record.get("name"), "assistant" if role == "model" else role), clock.of(record))
