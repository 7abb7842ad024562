import json
import shutil
from pathlib import Path
from zipfile import ZipFile

from hitherto.wire.times import parse_time
from tests.support.endpoint import completion, data, managed, replying

SAMPLES = Path(__file__).parents[1] / "data/transcripts"


def ingest(space, *arguments, **options):
    return space.cli("ingest", *arguments, "--space", space.space, **options)


def statements(space, **filters):
    return sorted(memory["assertion"]["statement"] for memory in space.memories(**filters).values())


def current(space, **filters):
    return statements(space, include_history=False, **filters)


def chat(*turns):
    return json.dumps([{"role": "user", "content": turn} for turn in turns])


def test_a_folder_of_every_format_is_stored_once_wherever_it_lies(space, tmp_path):
    shutil.copytree(SAMPLES, folder := tmp_path / "history")
    (folder / "subagents").mkdir(), (folder / "subagents/a.json").write_text(chat("SKIPME"))
    (folder / "package.json").write_text('{"type": "module", "memory": "SKIPME"}')
    assert "Passed over 1 file of" in ingest(space, folder).stdout
    stored = statements(space, all_users=True)
    assert [sum(word in text for text in stored) for word in ("quokka", "wombat", "numbat", "SKIPME")] == [7, 6, 1, 0]
    assert len(statements(space, user_id="dev-1")) - len(statements(space)) == 3
    [first, *_] = space.episode("cccccccc-0000-4000-8000-000000000000")["turns"]
    evidence = first["evidence"]["evidence"]
    assert (evidence["author"], evidence["event_time"]) == ("user", parse_time("2024-03-05T12:00Z"))
    assert "Is named quokka" in space.recall(query="What is the name of what Ledger uses?", hops=2)["context"]
    with ZipFile(tmp_path / "export.zip", "w") as export:
        export.write(SAMPLES / "chatgpt-conversations.json", "conversations-000.json")
        export.writestr("user.json", "{}"), export.writestr("uploads/notes.md", "SKIPME")
    for again in (folder, tmp_path / "export.zip"):
        assert "Stored 0 new notes" in ingest(space, again).stdout


def test_a_transcript_that_was_cut_short_and_grew_adds_only_what_is_new(space, tmp_path):
    lines = chat("Hi.", "password=hunter2 \0", "Hi.", "Bye.").strip("[]").replace("}, ", "}\n")
    (file := tmp_path / "chat.jsonl").write_text(lines[:-4])
    done = ingest(space, file, check=False)
    assert done.returncode and "chat.jsonl, line 4: the file is cut short" in done.stderr
    assert "Stored 3 new notes" in done.stdout and "Redacted secrets in 1 passage" in done.stdout
    file.write_text(lines)
    assert "Stored 1 new notes" in ingest(space, file).stdout
    assert statements(space) == ["user: Bye.", "user: Hi.", "user: Hi.", "user: password=[REDACTED] \ufffd"]


def test_what_is_of_no_known_format_is_refused_with_its_place(space, tmp_path):
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04")
    assert "cut.zip is cut short" in ingest(space, tmp_path / "cut.zip", check=False).stderr
    assert "line 2: this is JSON, but not" in ingest(space, "-", input='[\n{"a": 1}]', check=False).stderr


def test_the_new_version_of_a_document_replaces_the_old_which_stays_in_history(space, tmp_path):
    def save(*paragraphs):
        (file := tmp_path / "notes.md").write_text("\n\n".join(paragraphs))
        summary = ingest(space, file).stdout
        turns = space.episode(str(file), include_memories=True)["turns"]
        standing = [turn["memories"][0] for turn in turns if turn["memories"][0]["lifecycle"] == "active"]
        return summary, [memory["assertion"]["statement"] for memory in standing]

    port, moved = "Billing listens on port 8080.", "Billing listens on port 9090."
    save("Tea.", port, "Lunch.", "Cake.")
    summary, in_order = save(*(second := ["Coffee.", "Tea.", "Jam.", moved, "Lunch."]))
    assert "Stored 3 new notes" in summary and "Ended 2 claims" in summary and in_order == second
    memories = space.memories()
    [old] = [memory for memory in memories.values() if memory["assertion"]["statement"] == port]
    assert memories[old["superseded_by"]]["assertion"]["statement"] == moved
    assert save(*(third := ["Lunch.", "Coffee.", "Tea.", port]))[1] == third and current(space) == sorted(third)
    space.erase(mentions=["coffee"], scrub=False)
    assert "Left out 1 passage that had been erased" in save(*third)[0]
    assert save()[1] == ["Lunch.", "Tea.", port]


def test_files_of_one_name_or_one_source_do_not_end_each_other(space, tmp_path):
    for name, options in (("Ann", []), ("Bob", ["--source", "wiki"]), ("Cy", ["--source", "wiki"])):
        (folder := tmp_path / name).mkdir()
        (folder / "notes.md").write_text(f"{name} likes tea.")
        ingest(space, "notes.md", *options, cwd=folder)
    space.forget(source_ids=[str(tmp_path / "Ann" / "notes.md")])
    assert current(space) == ["Bob likes tea.", "Cy likes tea."]


def test_an_item_that_mem0_has_updated_replaces_its_earlier_words_for_each_who_ingests_it(space):
    def dump(text, updated=None):
        return json.dumps(
            [{"id": "1", "memory": text, "user_id": "u", "created_at": "2024-01-01", "updated_at": updated}]
        )

    ann, bob = space.new_key(principal="ann"), space.new_key(principal="bob")
    ingest(ann, "-", input=dump("Likes tea")), ingest(bob, "-", input=dump("Likes tea"))
    ingest(bob, "-", input=dump("Likes coffee", "2024-02-01"))
    assert (current(ann, user_id="u"), current(bob, user_id="u")) == (["Likes tea"], ["Likes coffee"])
    assert current(bob, user_id="u", valid_at="2024-01-15") == ["Likes tea"]


def test_a_long_paragraph_in_any_script_comes_back_within_the_default_budget(space):
    ingest(space, "-", "--event-time", "2026-03-02", "--timezone", "Asia/Tokyo", input="会議は東京で開かれる。" * 400)
    assert "".join(statements(space)).count("東京") == 400
    [first, *_] = space.recall(query="東京")["items"]
    assert first["memory"]["assertion"]["valid_from"] == parse_time("2026-03-02T00:00+09:00")
    assert "Europe/Berlin" in ingest(space, "-", "--timezone", "Tokio", input="Tea.", check=False).stderr


def test_a_passage_that_the_model_fails_on_holds_up_no_other_and_is_retried(tenant, endpoint, tmp_path):
    failing, asked = {"Tea."}, []

    def script(request):
        asked.append(text := data(request)["text"])
        claim = {"quote": text, "subject": "Ann", "predicate": "likes", "value": text, "statement": text}
        return (500, {}) if text in failing else completion({"claims": [claim]})

    space = managed(tenant, replying(endpoint, script), processing="hybrid", max_attempts=1)
    space.call("branch", {"id": "x"})
    (file := tmp_path / "diary.md").write_text("Tea.\n\nCake.\n\nPie.")
    done = ingest(space, file, "-b", "x", check=False)
    assert done.returncode and "line 1: the endpoint scripted answered 500" in done.stderr
    space.merge("x")
    assert statements(space) == ["Cake.", "Pie."]
    failing.clear()
    file.write_text("Jam.\n\nTea.\n\nCake.")
    for added in (2, 0):
        assert f"Extracted {added} new claims" in ingest(space, file).stdout
    assert asked == ["Tea.", "Cake.", "Pie.", "Jam.", "Tea."] and not space.operations(phase="failed")["items"]
    assert current(space) == ["Cake.", "Jam.", "Tea."]
