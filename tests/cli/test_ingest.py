import json

from hitherto.files.passages import passages
from hitherto.wire.times import parse_time
from tests.support.endpoint import completion, data, managed, replying


def ingest(space, *arguments, **options):
    return space.cli("ingest", *arguments, "--space", space.space, **options)


def statements(space):
    return sorted(memory["assertion"]["statement"] for memory in space.memories().values())


def test_a_document_is_cut_into_paragraphs_and_code_stays_whole():
    code = "```sh\nmake\n\nmake test\n```"
    found = passages(f"---\ntitle: Notes\n---\n\n# Build\n\n{code}\n\n---\n\nTea at four.\n", "notes.md")
    assert [passage.text for passage in found] == [f"---\ntitle: Notes\n---\n# Build\n{code}", "Tea at four."]


def test_a_transcript_keeps_what_was_said_and_what_tools_answered():
    chat = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "name": "Ann", "content": [{"type": "reasoning", "text": "Hm."}, {"text": "Rain? \ud83c"}]},
        {"type": "function_call", "name": "weather", "arguments": "{}"},
        {"type": "function_call_output", "output": "Dry."},
    ]
    for text in (json.dumps(chat), json.dumps({"messages": chat}), "\n".join(map(json.dumps, chat))):
        assert list(passages(text, "chat.json")) == [("Ann", "Rain? \ufffd"), ("tool", "Dry.")]


def test_a_file_ingested_again_adds_only_what_is_new_and_leaves_out_what_is_refused(space, tmp_path):
    (file := tmp_path / "notes.md").write_bytes(b"Lunch is at noon.\r\n\r\nTea at four.")
    assert "Stored 2 new notes" in ingest(space, file).stdout
    file.write_text("Coffee at nine.\n\nLunch is at noon.\n\nTea at four.")
    assert "Stored 1 new notes" in ingest(space, file, "--event-time", "2026-03-02").stdout
    space.erase(mentions=["lunch"], scrub=False)
    file.write_text(f"{file.read_text()}\n\npassword=hunter2\n\nDinner at eight.")
    done = ingest(space, file, check=False)
    assert done.returncode and "passage 2:" in done.stderr and "passage 4:" in done.stderr
    assert statements(space) == ["Coffee at nine.", "Dinner at eight.", "Tea at four."]


def test_no_piece_of_a_long_key_is_stored(space):
    body = "\n".join(["QUJD" * 16] * 40)
    key = f"-----BEGIN RSA PRIVATE KEY-----\nDEK-Info: AES-128-CBC,00\n\n{body}\n-----END RSA PRIVATE KEY-----"
    assert "passage 1:" in ingest(space, "-", input=f"{key}\n\nTea.", check=False).stderr
    assert statements(space) == ["Tea."]


def test_files_of_one_name_are_two_sources(space, tmp_path):
    for name in ("Ann", "Bob"):
        (folder := tmp_path / name).mkdir()
        (folder / "notes.md").write_text(f"{name} likes tea.")
        ingest(space, "notes.md", cwd=folder)
    space.forget(source_ids=[str(tmp_path / "Ann" / "notes.md")])
    assert statements(space) == ["Bob likes tea."]


def test_a_long_paragraph_in_any_script_comes_back_within_the_default_budget(space):
    ingest(space, "-", "--event-time", "2026-03-02", "--timezone", "Asia/Tokyo", input="会議は東京で開かれる。" * 400)
    assert "".join(statements(space)).count("東京") == 400
    [first, *_] = space.recall(query="東京")["items"]
    assert first["memory"]["assertion"]["valid_from"] == parse_time("2026-03-02T00:00+09:00")
    assert "Europe/Berlin" in ingest(space, "-", "--timezone", "Tokio", input="Tea.", check=False).stderr


def test_a_passage_that_the_model_fails_on_holds_up_no_other_and_is_retried(tenant, endpoint):
    failing, asked = {"Tea."}, []

    def script(request):
        asked.append(text := data(request)["text"])
        claim = {"quote": text, "subject": "Ann", "predicate": "likes", "value": text, "statement": text}
        return (500, {}) if text in failing else completion({"claims": [claim]})

    def chat(*turns):
        return json.dumps([{"role": "user", "content": turn} for turn in turns])

    space = managed(tenant, replying(endpoint, script), processing="hybrid", max_attempts=1)
    space.call("branch", {"id": "x"})
    done = ingest(space, "-", "--source", "diary", "-b", "x", input=chat("Tea.", "\0", "Cake."), check=False)
    assert done.returncode and "passage 1: the endpoint scripted answered 500" in done.stderr
    space.merge("x")
    assert statements(space) == ["Cake."]
    failing.clear()
    for added in (2, 0):
        done = ingest(space, "-", "--source", "diary", input=chat("Jam.", "Tea.", "Cake."))
        assert f"Extracted {added} new claims" in done.stdout
    assert asked == ["Tea.", "Cake.", "Jam.", "Tea."] and not space.operations(phase="failed")["items"]
