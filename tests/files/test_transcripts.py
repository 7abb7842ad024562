"""The readers of `ingest`, with no server."""

import io
import json
from pathlib import Path
from random import Random
from zoneinfo import ZoneInfo

import pytest

from hitherto.files import json_stream
from hitherto.files.json_stream import Record, Unreadable, records
from hitherto.files.notes import NoteMaker
from hitherto.files.passages import Passage, paragraphs
from hitherto.files.transcripts.reader import TranscriptReader
from hitherto.wire.codec import encode
from hitherto.wire.spaces import Screening
from hitherto.wire.times import parse_time

SAMPLES = Path(__file__).parents[1] / "data/transcripts"
FORMATS = """claude-code.jsonl codex.jsonl chatgpt-conversations.json claude-conversations.json mcp-memory.jsonl
    mem0-export.json messages-parts.json""".split()


def read(content, **options):
    text = content if isinstance(content, str) else json.dumps(content)
    return list(TranscriptReader(**options).read(io.StringIO(text)))


def said(content):
    return [(passage.author, passage.text) for passage in read(content)]


def notes(passages, **options):
    return list(NoteMaker("source", "thread", Screening(), **options).notes(passages))


@pytest.fixture
def small_buffer(monkeypatch):
    """So that every token of a small file meets the end of the buffer."""
    monkeypatch.setattr(json_stream, "_AHEAD", 7)


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_what_was_said_once_and_nothing_else(name):
    found = read((SAMPLES / name).read_text())
    everything = json.dumps(found)
    assert "SKIPME" not in everything and everything.count("wombat") == (name != "mcp-memory.jsonl")
    assert everything.count("numbat") == (name == "claude-code.jsonl")
    [first] = [passage for passage in found if "quokka" in passage.text]
    assert first.author == (None if name == "mcp-memory.jsonl" else "user")
    timed = name not in ("mcp-memory.jsonl", "messages-parts.json")
    assert first.time == (parse_time("2024-03-05T12:00Z") if timed else None)
    assert bool(first.thread) == (timed and name != "mem0-export.json")


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_that_is_read_in_small_pieces_gives_the_same(name, request):
    def without_lines(text):
        return [passage._replace(line=0) for passage in read(text)]

    whole = without_lines(text := (SAMPLES / name).read_text())
    request.getfixturevalue("small_buffer")
    assert without_lines(text) == without_lines("\ufeff" + text.replace("\n", "\r\n")) == whole


@pytest.mark.parametrize("name", ["nested-turns.jsonl", "timed-turns.json", "chatgpt-export.json"])
def test_turns_with_few_fields_are_read(name):
    first = read((SAMPLES / name).read_text())[0]
    time = None if name.startswith("chatgpt") else parse_time("2025-03-04T10:00Z")
    assert (first.author, first.text, first.time) == ("user", "The job queue is NATS.", time)


def test_messages_are_read_in_any_wrapping():
    chat = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "name": "Ann", "content": [{"type": "reasoning", "text": "Hm."}, {"text": "Rain?"}]},
        {"type": "function_call_output", "output": "Dry."},
        {"role": "assistant", "content": "<think>Hm.</think>No.\n<hitherto-memory>\nOld.\n</hitherto-memory>"},
    ]
    for content in (chat, {"model": "x", "messages": chat}, [chat], "\n".join(map(json.dumps, chat))):
        assert said(content) == [("Ann", "Rain?"), ("assistant", "No.")]
    two = read("\n".join(json.dumps({"messages": chat}) for _ in range(2)))
    assert [note.evidence.thread_id for note in notes(two)] == ["thread"] * 2 + ["thread#2"] * 2


@pytest.mark.parametrize("time", [1741082400, 1741082400.0, 1741082400000, "1741082400", "2025-03-04 11:00:00"])
def test_a_time_is_read_as_programs_write_it(time):
    [turn] = read([{"role": "user", "content": "Hi.", "createdAt": time}], zone=ZoneInfo("Europe/Berlin"))
    assert turn.time == parse_time("2025-03-04T10:00Z")


def test_only_the_last_retry_of_claude_is_taken():
    def message(id, parent, minute):
        time = f"2025-03-04T10:0{minute}:00Z"
        return {"uuid": id, "parent_message_uuid": parent, "sender": "human", "text": id, "created_at": time}

    tree = [message("ask", "root", 0), message("kept", "ask", 3), message("left", "ask", 1), message("on", "left", 2)]
    assert [text for _, text in said([{"chat_messages": tree}])] == ["ask", "kept"]


def test_older_codex_files_are_read_and_those_of_subagents_are_not():
    def lines(source):
        meta = {"type": "session_meta", "payload": {"id": "t", "source": source}}
        turn = {"type": "event_msg", "payload": {"type": "user_message", "message": "Hi."}}
        return f"{json.dumps(meta)}\n{json.dumps(turn)}"

    assert (said(lines("cli")), said(lines({"subagent": "review"}))) == ([("user", "Hi.")], [])


@pytest.mark.parametrize(
    ("text", "values", "line", "cause"),
    [
        ('[\n{"a": 1},\n{"a": "cu', 1, 3, "cut short"),
        ('[\n{"a": 1},\n{"a": tr', 1, 3, "cut short"),
        ('[\n{"a": 1}\n', 1, 3, "cut short"),
        ('[\n{"a": 1},\n]', 1, 3, "a comma before the closing ]"),
        ('[\n{"a": 1,\n}]', 0, 3, "a comma before the closing }"),
        ('{"a": 1}\n{"a": "cu\n{"a": 3}\n', 2, 2, "ends inside a string"),
        ('{"a": 1}\nhello, there it is\n{"a": 3}\n', 2, 2, "expecting value"),
        ("[" * 100_000, 0, 1, "nested too deeply"),
    ],
)
def test_broken_json_is_named_by_line_and_cause_and_the_rest_is_read(text, values, line, cause):
    found = list(records(io.StringIO(text)))
    [broken] = [one for one in found if isinstance(one, Unreadable)]
    assert (len(found) - 1, broken.line) == (values, line) and cause in broken.cause


def test_a_record_past_the_limit_is_refused_and_the_next_is_read(monkeypatch, small_buffer):
    monkeypatch.setattr(json_stream, "MAX_RECORD_CHARACTERS", 100)
    broken, after = records(io.StringIO(json.dumps({"a": "x" * 1000}) + '\n{"b": 1}'))
    assert "longer than 100" in broken.cause and after == Record(2, {"b": 1})


def test_damaged_files_give_passages_or_causes_and_never_a_crash(small_buffer):
    random, oddities = Random(19), [None, 0, 1e400, True, "", "\0\ud83c", [], [[]], {}, {"type": []}, "x" * 300]

    def mutated(value):
        if random.random() < 0.04:
            return random.choice(oddities)
        if isinstance(value, dict):
            return {name: mutated(member) for name, member in value.items() if random.random() > 0.02}
        return [mutated(member) for member in value] if isinstance(value, list) else value

    readable = 0
    for name in FORMATS:
        values = [record.value for record in records(io.StringIO((SAMPLES / name).read_text()))]
        for _ in range(40):
            text = "\n".join(json.dumps(mutated(value)) for value in values)
            cut = random.randrange(len(text))
            text = random.choice([text, text, text[:cut], text[:cut] + random.choice('"{]\\,') + text[cut:]])
            made = notes(one for one in read(text) if isinstance(one, Passage))
            readable += sum(bool(encode(note.observation())) and bool(note.evidence.text) for note in made)
    assert readable > 300


def test_a_document_is_cut_into_paragraphs_and_code_stays_whole():
    code = "```sh\nmake\n\nmake test\n```"
    found = paragraphs(f"---\ntitle: Notes\n---\n\n# Build\n\n{code}\n\n---\n\nTea at four.\n")
    expected = [(f"---\ntitle: Notes\n---\n# Build\n{code}", 7), ("Tea at four.", 15)]
    assert [(passage.text, passage.line) for passage in found] == expected


def test_no_piece_of_a_long_key_is_sent():
    body = "\n".join(["QUJD" * 16] * 40)
    key = f"-----BEGIN RSA PRIVATE KEY-----\nDEK-Info: AES-128-CBC,00\n\n{body}\n-----END RSA PRIVATE KEY-----"
    assert [note.evidence.text for note in notes(paragraphs(f"{key}\n\nTea."))] == ["[REDACTED]", "Tea."]


def test_a_passage_keeps_the_id_that_the_first_release_gave_it():
    assert [note.evidence.id for note in notes([Passage("Hi.", "user")] * 2)] == ["f6989140f68577", "665b63ccb429ab"]


def test_only_a_reply_begins_with_reasoning():
    asked = "<thinking> tags leak into the invoice"
    chat = [{"role": "user", "content": asked}, {"role": "assistant", "content": "<think>Hm.</think>\nMended."}]
    assert said(chat) == [("user", asked), ("assistant", "Mended.")]
    assert said({"type": "user", "message": chat[0]}) == [("user", asked)]


def test_a_message_may_lack_its_role_or_its_body_and_a_tool_has_many_names():
    tools = [{"role": role, "content": "3 rows"} for role in ("toolResult", "function_response", "ipython")]
    assert said({"contents": [{"parts": [{"text": "Hello"}]}, {"role": "assistant"}, *tools]}) == [("user", "Hello")]


def test_what_a_program_put_among_the_words_is_left_out():
    text = 'See \ue200entity\ue202["city","Lyon",0]\ue201. \ue200cite\ue202turn0search1\ue201'
    node = {"message": {"author": {"role": "assistant"}, "content": {"parts": [text]}}}
    assert said({"title": "Trip", "mapping": {"a": node}}) == [("assistant", "See Lyon.")]
    payload = {"type": "user_message", "kind": "user_instructions", "message": "Use tabs."}
    assert said({"type": "event_msg", "payload": payload}) == []
