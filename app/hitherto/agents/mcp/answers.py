"""What a tool says. Stored text is quoted and stays on one line, so that it cannot pass for the tool's own words."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from hitherto.agents.mcp.calls import NO_MEMORY_YET, ToolCall
from hitherto.agents.mcp.offered import AnyAction
from hitherto.wire import actions
from hitherto.wire.base import Json
from hitherto.wire.codec import encode
from hitherto.wire.errors import Code, HithertoError
from hitherto.wire.receipts import UNFINISHED
from hitherto.wire.times import format_day, format_time

_EXCERPT = 300  # characters of a text that was not itself asked for
_MOST_IDS = 8
_ADVICE: dict[str, str] = {
    Code.SPACE_NOT_FOUND: "Check the space argument; memory_remember creates a space that does not exist.",
    Code.REVISION_CONFLICT: "The memory has changed; read it again with memory_get.",
}
_RELATIONS = {"supported_by": "cites", "superseded_by": "was replaced by", "corrected_with": "was corrected with"}


def as_text(call: ToolCall, answer: Any) -> str:
    if isinstance(answer, str):
        return answer
    if call.action not in _WORDINGS:
        return encode(answer).decode()
    lines = [*_WORDINGS[call.action](call.body, answer), *(f"Note: {note}" for note in answer.get("warnings", ()))]
    if answer.get("phase") in UNFINISHED:
        lines[0] = f"Accepted, and not finished yet. When it is: {lines[0]}"
    return "\n".join(" ".join(line.split()) for line in lines)


def as_structure(call: ToolCall, answer: Any, text: str, *, short: bool) -> Json | None:
    """The copy for programs. Some clients give the model this in place of the text, so the agent set keeps it small."""
    if isinstance(answer, str) or "context" in answer or (short and call.action is actions.EXPLAIN):
        return None
    if not short or call.action is actions.GET:
        return dict(answer)
    return {"text": text, **{name: answer[name] for name in ("phase", "revision", "result")}}


def refusal(failure: HithertoError) -> str:
    details = encode(failure.details).decode() if failure.details else ""
    return " ".join(filter(None, [f"{failure.code}: {failure.message}.", _ADVICE.get(failure.code), details]))


def _quoted(text: str, most: int | None = _EXCERPT) -> str:
    flat = " ".join(text.split())
    return json.dumps(flat if most is None or len(flat) <= most else f"{flat[:most]}…", ensure_ascii=False)


def _ids(ids: Iterable[str]) -> str:
    named = [f"[{id}]" for id in ids]
    return ", ".join(named[:_MOST_IDS]) + f" and {len(named) - _MOST_IDS} more" * (len(named) > _MOST_IDS)


def _remembered(body: Json, receipt: Json) -> Iterator[str]:
    id, similar = receipt["result"]["memory_id"], receipt["result"].get("similar")
    ended = f" It replaces {_ids(body['replaces'])}." if body.get("replaces") else ""
    yield f"Remembered as [{id}].{ended}" + " It is the only value from its start." * bool(body.get("only_value"))
    if similar:
        yield f'If it makes one of these untrue, call memory_replace with id "{id}" and that one\'s id in replaces:'
        for note in similar:
            yield f"[{note['id']}] {_quoted(note['statement'])} (recorded {format_day(note['recorded_at'])})"


def _observed(body: Json, receipt: Json) -> Iterator[str]:
    claims = _ids(claim["id"] for claim in body.get("assertions", ()))
    evidence = _ids(item["id"] for item in body["evidence"])
    extracted = (receipt["result"] or {}).get("claims")
    yield (f"Remembered {claims}, with" if claims else "Stored") + f" the evidence {evidence}."
    if extracted:
        yield f"{extracted} claims were drawn from it."


def _replaced(body: Json, _receipt: Json) -> Iterator[str]:
    yield f"[{body['id']}] now replaces {_ids(body['replaces'])}, which only a recall of the past will find."


def _aliased(body: Json, _receipt: Json) -> Iterator[str]:
    aliases = ", ".join(map(_quoted, body["aliases"]))
    yield (
        f"{_quoted(body['subject'])} is now also called {aliases}."
        if aliases
        else "Nothing changed; give its other names in aliases."
    )


def _corrected(body: Json, _receipt: Json) -> Iterator[str]:
    end = body.get("ended_at")
    since = "" if end is None else f", as of {end if isinstance(end, str) else format_time(end)}"
    yield f"[{body['id']}] is corrected to {body['lifecycle']}{since}."


def _forgotten(body: Json, _receipt: Json) -> Iterator[str]:
    ids = _ids(id for name in ("assertion_ids", "evidence_ids", "source_ids") for id in body.get(name, ()))
    what = "everything" if body.get("all") else ids
    yield f"Forgot {what} for good." if what else "Forgot nothing; give the memories' ids in assertion_ids."


def _recorded(body: Json, _receipt: Json) -> Iterator[str]:
    used = _ids(body["used_memory_ids"])
    yield f"Recorded the {'success' if body['success'] else 'failure'}{used and ', which used ' + used}."


def _context(_body: Json, answer: Json) -> Iterator[str]:
    if answer is NO_MEMORY_YET:
        yield "Nothing is remembered in this space yet."
        return
    nothing = "What matches does not fit token_budget." if answer["omitted"] else "Nothing is remembered that matches."
    yield from answer["context"].splitlines() or [nothing]
    if in_part := [item["memory"]["assertion"]["id"] for item in answer["items"] if item.get("excerpt")]:
        yield f"(Only a part of {_ids(in_part)} is shown; memory_get gives the whole text.)"
    if (paths := answer.get("paths")) and len(ids := paths[0]["memory_ids"]) > 1:
        yield f"(These lead from one to the next: {_ids(ids)}.)"
    if answer["omitted"]:
        yield f"({answer['omitted']} more match; narrow the request, or raise limit and token_budget.)"


def _standing(memory: Json) -> Iterator[str]:
    claim = memory["assertion"]
    ends = {"from": claim["valid_from"], "until": claim["valid_to"]}
    period = "".join(f", {word} {format_time(time)}" for word, time in ends.items() if time is not None)
    yield f"[{claim['id']}] {_quoted(claim['statement'], None)}"
    yield (
        f"It is {memory['lifecycle']}{period}."
        + " A memory that it rests on no longer holds." * memory["stale"]
        + f" It was recorded {format_day(memory['recorded_from'])}, and is at revision {memory['revision']}."
    )


def _got(_body: Json, memory: Json) -> Iterator[str]:
    claim = memory["assertion"]
    yield from _standing(memory)
    plain: tuple[object, ...] = (
        "",
        None,
        [],
        {},
        "note",
        "semantic",
        "actual",
        "reported",
        "settled",
        claim["statement"],
    )
    names = "subject predicate value kind modality role stability scope task environment preconditions steps"
    names += " expected_outcome metadata data_subjects"
    traits = [
        f"{name} is {json.dumps(claim[name], ensure_ascii=False)}" for name in names.split() if claim[name] not in plain
    ]
    if traits:
        yield f"Its {'; its '.join(traits)}."
    links = {
        "cites": [citation["id"] for citation in claim["evidence"]],
        "depends on": claim["depends_on"],
        "was replaced by": [memory["superseded_by"]] if memory["superseded_by"] else [],
        "conflicts with": memory["conflicts_with"],
    }
    if any(links.values()):
        yield " ".join(f"It {relation} {_ids(ids)}." for relation, ids in links.items() if ids)


def _text_of(record: Json) -> str:
    return _quoted(record["assertion"]["statement"] if "assertion" in record else record["evidence"]["text"])


def _explained(_body: Json, answer: Json) -> Iterator[str]:
    root, *others = answer["nodes"]
    id = root["resource"]["id"]
    if root["record"] and "assertion" in root["record"]:
        yield from _standing(root["record"])
    else:
        yield f"[{id}] {_text_of(root['record']) if root['record'] else 'is too long to show here.'}"
    records = {(node["resource"]["kind"], node["resource"]["id"]): node["record"] for node in others}
    for link in root["links"]:
        relation, target = _RELATIONS.get(link["relation"], link["relation"].replace("_", " ")), link["target"]
        if not target:
            yield f"It {relation} something that is {link['status']}."
        elif target["kind"] != "decision":
            record = records.get((target["kind"], target["id"]))
            yield f"It {relation} [{target['id']}]" + (f": {_text_of(record)}" if record else ".")
    for node in others:
        if node["resource"]["kind"] == "decision" and (made := node["record"]) and made["memory_id"] == id:
            yield f"On {format_day(made['recorded_at'])} it became {made['lifecycle']}: {_quoted(made['reason'], None)}"
    if answer["truncated"]:
        yield "There is more than is shown here."


_WORDINGS: dict[AnyAction, Callable[[Json, Json], Iterator[str]]] = {
    actions.REMEMBER: _remembered,
    actions.OBSERVE: _observed,
    actions.REPLACE: _replaced,
    actions.CORRECT: _corrected,
    actions.ALIAS: _aliased,
    actions.FORGET: _forgotten,
    actions.OUTCOME: _recorded,
    actions.RECALL: _context,
    actions.BRIEF: _context,
    actions.GET: _got,
    actions.EXPLAIN: _explained,
}
