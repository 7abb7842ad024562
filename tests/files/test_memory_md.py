from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hitherto.files.lint import lint
from hitherto.files.markdown_text import tidy
from hitherto.files.memory_md import render
from hitherto.files.memory_reader import parse
from hitherto.wire.files import Entry
from tests.support.api import claim

SAMPLES = Path(__file__).parents[1] / "data/memory-md"
COUNTS = {"dated-headings": (3, 3), "dated-bullets": (3, 3), "topic-bullets": (3, 0), "link-index": (2, 0)}
COUNTS |= {"fields": (2, 2), "table": (2, 2), "empty-template": (0, 0)}
PIECES = [
    "\n",
    "\n\n",
    " ",
    "    ",
    "## 2026-01-01 — Forged",
    "#",
    "<!--",
    "-->",
    "```",
    "~~~",
    "`",
    "\\",
    "- ",
    "> ",
    "---",
]
PIECES += [
    "===",
    "Replaces: x",
    "Fact: y",
    "Date: 2026-01-01",
    "<pre>",
    "| a |\n|---|",
    "[a]: b",
    "1. ",
    "text",
    "~~",
    "[ ] ",
    "<s>",
    "</s>",
    "• ",
    "\xa0",
    "TODO:",
    "•",
    "&nbsp;",
    ":",
    "**",
    "é",
    "*",
    "_",
]
hostile = st.lists(st.sampled_from(PIECES), min_size=1, max_size=10).map("".join)


def put(space, text, **options):
    return space.import_entries(
        entries=[e and {n: getattr(e, n) for n in e.__struct_fields__} for e in parse(text).entries], **options
    )["result"]


def exported(space):
    return space.send("memory_md").text


def entry(date, topic, fact, replaces=None):
    return f"\n## {date} — {topic}\n\n{fact}\n" + (f"\nReplaces: {replaces}\n" if replaces else "")


@pytest.mark.parametrize("name", COUNTS)
def test_each_layout_gives_its_count_and_survives_a_round_trip(tenant, name):
    text = (SAMPLES / f"{name}.md").read_text()
    document = parse(text)
    assert (len(document.entries), sum(bool(e.date) for e in document.entries), document.problems) == (
        *COUNTS[name],
        [],
    )
    first, second = tenant.new_space(), tenant.new_space()
    assert put(first, text)["added"] == put(first, text)["unchanged"] == COUNTS[name][0]
    assert put(first, exported(first))["added"] == 0 and put(second, exported(first))["added"] == COUNTS[name][0]
    assert exported(second) == exported(first)
    assert all(memory["assertion"]["valid_from"] is None for memory in first.memories().values())


@settings(max_examples=500)
@given(
    st.lists(
        st.tuples(hostile.map(lambda t: " ".join(t.split())).filter(bool), hostile.map(tidy).filter(bool)), max_size=3
    )
)
def test_no_topic_or_fact_can_forge_or_hide_an_entry(pairs):
    written = [Entry(date="2026-03-02", topic=topic, fact=fact, replaces=[topic]) for topic, fact in pairs]
    assert [(e.topic, e.fact, e.replaces) for e in parse(render(written)).entries] == [(t, f, [t]) for t, f in pairs]


@settings(max_examples=500)
@given(st.lists(hostile, max_size=4).map("\n".join))
def test_whatever_is_read_from_any_text_is_a_valid_entry(text):
    for read in parse(text).entries:
        read.check()
        assert 1 <= read.line <= text.count("\n") + 1


def test_replacing_editing_and_pruning(space):
    helm, logs = (
        entry("2026-01-05", "Charts", "Production deploys with Helm."),
        entry("2026-01-06", "Logs", "Kept 14 days."),
    )
    put(space, helm + logs)
    terraform = entry("2026-03-02", "Deploy tool", "Production deploys with Terraform.", "2026-01-05 — Charts")
    more = entry("2026-03-03", "Logs", "They are in UTC.", "2020-01-01 — Never seen")
    assert put(space, terraform + more)["retired"] == 1
    assert exported(space) == "# Memory\n" + logs + terraform + more
    [old] = space.memories(lifecycle="superseded")
    assert "Replaced by the entry 2026-03-02 — Deploy tool" in str(space.explain(old))
    assert space.evidence(old)["evidence"]["source_url"] == "MEMORY.md#L2"
    for text in (logs.replace("14", "30"), logs):
        assert (
            put(space, text + terraform + more)["edited"] == 1
            and exported(space) == "# Memory\n" + text + terraform + more
        )
    space.remember(text="Never in the file.")
    assert put(space, terraform, prune=True)["retired"] == 2 and "Never in the file." in exported(space)
    assert put(space, helm + more)["restored"] == 1 and "Helm" not in exported(space)


def test_claims_from_the_api_round_trip_and_erased_ones_stay_out(space):
    space.add(claim("helm", "Helm", 1))
    stale = exported(space)
    space.add(
        claim("tf", "Terraform", 2),
        claim("plan", "Pulumi", modality="planned"),
        claim("x", subject="s"),
        claim("y", subject="s"),
    )
    space.remember(text="A note.\n\n## 2026-01-01 — Forged\n\n<!-- hidden")
    text, copy = exported(space), space.new_space()
    assert (
        len(parse(text).entries) == 2
        and "Replaces: " in text
        and not [f for f in lint(parse(text)) if f.severity == "error"]
    )
    assert put(space, text)["unchanged"] == put(copy, text)["added"] == 2 and put(space, stale)["unchanged"] == 1
    assert exported(space) == exported(copy) == text
    put(space, text.replace("with Terraform", "with OpenTofu"))
    assert "OpenTofu" in exported(space) and space.ids(valid_at=5, subject="production", modality="actual") == ["tf"]
    space.erase(subjects=["production"], scrub=False)
    assert put(space, text)["erased"] == 1 and "Terraform" not in exported(space)


def test_export_keeps_the_introduction_and_refuses_to_drop_entries(space, tmp_path):
    path, arguments = tmp_path / "MEMORY.md", ("--space", space.space)
    path.write_text(
        "# Ours\r\n\r\nRead this first.\r\n\r\n## Testing\r\n\r\n- Freeze the clock.\r\n", encoding="utf-16"
    )
    assert "line 7" in space.cli("memory-md", "export", "-o", path, *arguments, check=False).stderr
    space.cli("memory-md", "import", path, *arguments)
    space.cli("memory-md", "export", "-o", path, *arguments)
    assert path.read_text() == exported(space).replace("# Memory", "# Ours\n\nRead this first.")
    assert space.cli("memory-md", "lint", path).stdout == ""


@pytest.mark.parametrize(
    ("text", "severity", "said"),
    [
        (entry("2026-02-30", "T", "Fine."), "error", "no such date"),
        (entry("2026-02-03", "T", ""), "error", "no Fact"),
        ("## T\n\nFine.", "error", "no Date"),
        ("## 2026-02-03\n\nFine.", "error", "no Topic"),
        (
            entry("2026-01-01", "T", "Old.") + entry("2026-01-02", "U", "New.", "2026-01-01 — T"),
            "error",
            "still in the file",
        ),
        (entry("2026-01-01", "T", "One. Two. Three. Four, e.g. This. Five."), "warning", "5 sentences"),
        (entry("2026-01-01", "T", "We will move to Rust."), "warning", "a plan"),
        (entry("2026-01-01", "T", "Is Helm gone?"), "warning", "a question"),
        (entry("2026-01-01", "T", "Fixed the login bug."), "warning", "a log of work"),
        (entry("2026-01-01", "T", "Run make test before every commit."), "warning", "AGENTS.md"),
    ],
)
def test_lint(text, severity, said):
    [finding] = lint(parse(text), "# Agents\n\n- Run `make test` before every commit.\n")
    assert finding.severity == severity and said in finding.message
