import subprocess

import pytest
from click.testing import CliRunner

from hitherto.cli import shell
from hitherto.cli.files import memory_md
from hitherto.cli.importing import import_
from hitherto.client.transport import Transport
from hitherto.files.memory_reader import parse


@pytest.fixture
def run(space, tmp_path, monkeypatch):
    transport = Transport(space.url, space.key)
    monkeypatch.setattr(shell, "_transport", lambda _: transport)

    def run(name, text, *options, command=(memory_md, "import")):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        if text is not None:
            path.write_text(text)
        result = CliRunner().invoke(command[0], [*command[1:], str(path), "--space", space.space, *options])
        return result.output + str(result.exception or "")

    return run


EXPORT = (memory_md, "export", "-o")
API = "## Ports\n\n- Use Python.\n- The api service listens on port 8080.\n"
WEB = API.replace("api", "web").replace("8080", "3000")


def current(space):
    return sorted(entry.fact for entry in parse(space.send("memory_md").text).entries)


def git(folder, *arguments):
    subprocess.run(["git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments], check=True)


@pytest.mark.parametrize("heading", ["Ports", "2026-01-05 — Ports"])
@pytest.mark.parametrize("repositories", [[], ["."], ["api", "web"]])
def test_a_file_edits_and_prunes_only_its_own_entries(space, run, tmp_path, heading, repositories):
    for folder in repositories:
        (tmp_path / folder).mkdir(exist_ok=True)
        git(tmp_path / folder, "init", "-q")
    for name, text in (("api", API), ("web", WEB), ("web", WEB.replace("3000", "3001"))):
        run(f"{name}/MEMORY.md", text.replace("Ports", heading), "--prune")
    assert [port in str(current(space)) for port in ("8080", "3000", "3001")] == [True, False, True]


def test_a_second_clone_holds_the_same_file(space, run, tmp_path):
    (tmp_path / "one").mkdir()
    git(tmp_path / "one", "init", "-q")
    run("one/api/MEMORY.md", API)
    git(tmp_path / "one", "add", "."), git(tmp_path / "one", "commit", "-qm", "Notes")
    git(tmp_path, "clone", "-q", "one", "two")
    assert "1 edited, 1 retired" in run(
        "two/api/MEMORY.md", "## Ports\n\n- The api service listens on port 81.", "--prune"
    )
    assert current(space) == ["The api service listens on port 81."]


def test_pruning_by_an_empty_file_takes_force(space, run):
    run("MEMORY.md", API)
    assert "--force" in run("MEMORY.md", "# Memory\n", "--prune") and len(current(space)) == 2
    assert "2 retired" in run("MEMORY.md", "", "--prune", "--force")


def test_striking_an_entry_or_opening_its_task_retires_it(space, run):
    run("MEMORY.md", done := "## Ops\n\nFor prod:\n\n- [x] Encrypted\n- Helm\n- Tabs\n")
    assert "2 retired" in run("MEMORY.md", done.replace("[x]", "[ ]").replace("Helm", "~~Helm~~"))
    assert current(space) == ["For prod: Tabs"] and "2 restored" in run("MEMORY.md", done)


def test_an_edit_of_an_export_keeps_metadata(space, run, tmp_path):
    space.remember(text="Lunch is at noon.", subject="lunch", metadata={"ticket": 7})
    run("notes.md", "## Tea\n\n- It is at four.\n")
    run("out.md", None, command=EXPORT)
    assert "2 edited" in run("out.md", (tmp_path / "out.md").read_text().replace("is at", "is before"))
    [item] = space.recall(subject="lunch")["items"]
    assert (
        item["memory"]["assertion"]["metadata"]["ticket"] == 7 and "before" in item["memory"]["assertion"]["statement"]
    )


@pytest.mark.parametrize("line", ["<!-- ask the owner -->", "- [ ] Encrypt the backups"])
def test_an_export_drops_nothing_hand_written_without_force(run, tmp_path, line):
    run("MEMORY.md", text := f"# Memory\n\n{API}\n{line}\n")
    assert "--force" in run("MEMORY.md", None, command=EXPORT) and (tmp_path / "MEMORY.md").read_text() == text
    run("MEMORY.md", None, "--force", command=EXPORT)
    assert line not in (tmp_path / "MEMORY.md").read_text()


def test_entries_that_were_stored_without_context_are_replaced_and_not_doubled(space, run):
    bare = [("Ops", "Drop it"), ("Ops", "Encrypted"), ("Zone", "Lisbon"), ("Steps", "Tag"), ("Steps", "Build")]
    bare += [("Tools", "- Ruff\n- pytest"), ("Diet", "No walnuts")]
    space.import_entries(entries=[{"topic": topic, "fact": fact} for topic, fact in bare])
    space.erase(subjects=["Diet"], scrub=False)
    text = "# Notes for 2025-04-09\n\n## Ops\n\nNever:\n\n- Drop it\n- [ ] Encrypted\n\n## Orla\n\n- **Zone:** Lisbon\n"
    text += "- **Diet:** No walnuts\n\n## Steps\n\n1. Tag\n2. Build\n\n## Tools\n\n\xa0- Ruff\n\xa0- pytest\n"
    assert "1 added, 4 edited" in run("api/MEMORY.md", text)
    assert current(space) == ["1. Tag\n2. Build", "Never: Drop it", "Ruff", "Zone: Lisbon", "pytest"]
    assert "Orla: Zone: Lisbon" in space.recall(query="Orla")["context"]
    assert run("api/MEMORY.md", None, "--prune").endswith("1 skipped as erased, 5 unchanged.\n")


def test_an_import_says_who_can_read_and_a_line_says_whose_it_is(space, run):
    table, mate = "Service,Owner\nbilling,Orla\n", space.new_key(principal="mate")
    assert "--subject-column Service" in run("t.csv", table, command=[import_])
    assert "private" in run("t.csv", table, "--subject-column", "service", command=[import_])
    assert "team can read" in run(
        "t.csv", table, "--subject-column", "Service", "--visibility", "team", command=[import_]
    )
    [item] = (answer := mate.recall(query="billing"))["items"]
    assert (
        f"by {item['memory']['owner']};" in answer["context"] and "by " not in space.recall(query="billing")["context"]
    )
