"""The passages of a document or a chat transcript: its paragraphs, or its turns."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from hitherto.files.markdown_text import FRONT_MATTER, fenced
from hitherto.wire.errors import setup_error

_HEADINGS = re.compile(r"(?:#{1,6} .*+\n?|.++\n(?:=++|--++)(?:\n|$))++")
_REASONING = re.compile(r"\A<think>.*?</think>", re.DOTALL)
_RULE = re.compile(r"[-*_= ]{3,}")
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")  # JSON can spell one, where a text was cut inside an emoji


class Passage(NamedTuple):
    author: str | None
    text: str


def passages(text: str, name: str) -> Iterator[Passage]:
    messages = _messages(text, name)
    return _paragraphs(text) if messages is None else _turns(messages, name)


def _messages(text: str, name: str) -> list[Any] | None:
    with suppress(ValueError, RecursionError):
        whole = json.loads(text)
        if isinstance(found := whole.get("messages") if isinstance(whole, dict) else whole, list):
            return found
    with suppress(ValueError, RecursionError, AttributeError, TypeError):
        lines = [json.loads(line) for line in text.split("\n") if line.strip()]
        return [message for line in lines for message in line.get("messages", [line])]
    if name.lower().endswith((".json", ".jsonl")):
        raise setup_error(f"{name} is not valid JSON in the form of a list of messages")
    return None


def _paragraphs(text: str) -> Iterator[Passage]:
    """Front matter and headings join the paragraph below them, and a block of code or a key stays whole."""
    front = FRONT_MATTER.match(text)
    above = [front[0].strip()] if front else []
    lines = text[front.end() if front else 0 :].split("\n")
    marked = zip(lines, fenced(lines), _in_private_key(lines), strict=True)
    for filled, run in groupby(marked, lambda line: bool(line[0].strip()) or any(line[1:])):
        paragraph = "\n".join(line[0] for line in run).strip()
        if filled and not _RULE.fullmatch(paragraph):
            above.append(paragraph)
            if not _HEADINGS.fullmatch(paragraph):
                yield Passage(None, "\n".join(above))
                above = []
    if above:
        yield Passage(None, "\n".join(above))


def _in_private_key(lines: list[str]) -> Iterator[bool]:
    """An encrypted key has a blank line, and screening would not know the part below it."""
    inside = False
    for line in lines:
        inside = "-----END " not in line and (inside or ("-----BEGIN " in line and "PRIVATE KEY" in line))
        yield inside


def _turns(messages: list[Any], name: str) -> Iterator[Passage]:
    """What was said, and what tools answered. Instructions, calls of tools and reasoning are left out."""
    for number, message in enumerate(messages, 1):
        if not isinstance(message, dict) or not ("role" in message or _is_step(message)):
            raise setup_error(f"{name}, message {number}: needs a role and content")
        role = message.get("role", "tool")
        content = message.get("content" if "role" in message else "output") or ""
        parts = content if isinstance(content, list) else [str(content)]
        said = (part.get("text") if isinstance(part, dict) else part for part in parts if not _is_reasoning(part))
        text = _REASONING.sub("", "\n".join(map(str, filter(None, said))).strip()).strip()
        if text and role not in ("system", "developer"):
            author = str(message.get("name") or role).strip()
            yield Passage(_HALF_A_CHARACTER.sub("\ufffd", author), _HALF_A_CHARACTER.sub("\ufffd", text))


def _is_reasoning(part: object) -> bool:
    return isinstance(part, dict) and str(part.get("type")).startswith(("reasoning", "thinking"))


def _is_step(message: dict[str, Any]) -> bool:
    """Whether it is one of the items that the Responses API lists between messages."""
    return str(message.get("type")).endswith(("_call", "_call_output", "reasoning"))
