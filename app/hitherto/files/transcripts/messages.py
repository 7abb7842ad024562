"""Messages as the SDKs of OpenAI, Anthropic, Google and Vercel hold them."""

import re
from collections.abc import Iterator

from hitherto.files.passages import Passage
from hitherto.files.transcripts.speech import Clock, name_of, speech
from hitherto.wire.base import Json

_SILENT_ROLE = re.compile(r"system|developer|ipython|(?:tool|function)[ _-]?(?:call|result|response|output)?", re.I)
_REASONING = re.compile(r"\A<(think|thinking)>.*?(?:</\1>\s*|\Z)", re.DOTALL)  # as open models begin a reply
_BODIES = ("parts", "content", "text", "message")
_CALLS = ("tool_calls", "function_call", "tool_call_id", "refusal", "audio")


def is_message(record: Json) -> bool:
    """A list of people has roles too. Google's SDK may omit the user's role, and OpenAI's an empty reply's body."""
    if record.keys() == {"parts"}:
        return isinstance(parts := record["parts"], list) and any(isinstance(p, dict) and "text" in p for p in parts)
    return record == {"role": "assistant"} or ("role" in record and bool(record.keys() & {*_BODIES, *_CALLS}))


def message(record: Json, clock: Clock) -> Iterator[Passage]:
    """A message has no key, as ids such as `m1` recur from one conversation to the next."""
    role = name_of(record.get("role")) or "user"
    if _SILENT_ROLE.fullmatch(role):
        return
    text = speech(next(filter(None, map(record.get, _BODIES)), None))
    if role.lower() != "user":
        text = _REASONING.sub("", text)
    yield Passage(text, name_of(record.get("name"), "assistant" if role == "model" else role), clock.of(record))
