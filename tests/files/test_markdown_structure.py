from random import Random

import pytest

from hitherto.files.lint import lint
from hitherto.files.memory_md import render
from hitherto.files.memory_reader import parse


def facts(text):
    return [entry.fact for entry in parse(text).entries]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "Never do any of these:\n\n- Drop it\n- Stop it",
            ["Never do any of these: Drop it", "Never do any of these: Stop it"],
        ),
        ("**Forbidden**\n- Drop it\n* Stop it", ["Forbidden: Drop it", "Forbidden: Stop it"]),
        ("Avoid the following.\n\n- Helm", ["Avoid the following. Helm"]),
        ("絶対にしないこと：\n\n- 削除", ["絶対にしないこと： 削除"]),
        ("**Data**\n\nNever:\n\n- Drop it\n\n**Style**\n\n- Tabs", ["Data: Never: Drop it", "Style: Tabs"]),
        ("Never:\n\n**Prod**\n- Drop\n\n**Test**\n- Stop", ["Never: Prod: Drop", "Never: Test: Stop"]),
        ("> Never:\n\n&nbsp;- Drop it\n- [\xa0] Stop it", ["Never: Drop it"]),
        ("Do not do any of this!\n- Drop it", ["Do not do any of this! Drop it"]),
        ("It runs on Linux.\n\n- Tabs are wide", ["It runs on Linux.", "Tabs are wide"]),
        ("Never run:\n\n```\nrm -r /\n```", ["Never run:\n```\nrm -r /\n```"]),
        ("Do not use:\n\n| Tool |\n|---|\n| Helm |", ["Do not use: Tool: Helm"]),
        ("- Never do these:\n- Drop it", ["Never do these: Drop it"]),
        ("- Never:\n  - In prod:\n    - Drop it\n- Tabs", ["Never:\n  - In prod:\n    - Drop it", "Tabs"]),
        ("- [x] Cached\n- [ ] Encrypted\n  - daily\n- [/] Logged\n- [-] Gone\n- TODO: more", ["Cached"]),
        ("- Rollout\n  - [x] Cached\n  - [ ] Encrypted", ["Rollout\n  - [x] Cached"]),
        ("- ~~Helm~~\n- ~~Chef~~ (replaced)\n- Port ~~80~~ 90\n- `~~a~~` is struck", ["Port 90", "`~~a~~` is struck"]),
        ("### ~~Old way~~\n\n- Helm\n\n## New\n\n- Tofu", ["Tofu"]),
        (
            "### Orla\n\n- **Zone:** Lisbon\n- **Pets:** none\n- **Age:**",
            ["Ops › Orla: Zone: Lisbon", "Ops › Orla: Pets: none"],
        ),
        ("## Don'ts\n\n- Drop it", ["Don'ts: Drop it"]),
        ("1. Tag\n1. Build\n1. Announce", ["1. Tag\n2. Build\n3. Announce"]),
        ("1. Tag\n\n```\ngit tag\n```\n\n2. Build", ["1. Tag\n\n```\ngit tag\n```\n\n2. Build"]),
        ("\xa0\xa0- Ruff\n\xa0\xa0- pytest", ["Ruff", "pytest"]),
        ("-\xa0Ruff\n•\tpytest", ["Ruff", "pytest"]),
        ("    - Ruff\n    - pytest", ["Ruff", "pytest"]),
        (
            "- Launch: 2026-05-01\n- [Board](https://example.com/b)",
            ["Launch: 2026-05-01", "Board (https://example.com/b)"],
        ),
    ],
)
def test_a_fact_keeps_what_its_place_in_the_file_says(body, expected):
    assert facts(f"# Memory\n\n## Ops\n\n{body}\n") == expected


@pytest.mark.parametrize(
    "title",
    [
        "# Memory notes for 2025-04-09 (Wednesday)",
        "# 2025-04-09 Wednesday",
        "# Log, April 9, 2025",
        "# 2025-04-09 — Standup",
        "## Session 2025-04-09 evening",
        "---\ndate: 2025-04-09\n---\n# Memory",
    ],
)
def test_a_date_in_a_title_dates_what_is_under_it(title):
    entries = parse(f"{title}\n\n- Staging moved\n- Logs moved\n").entries
    assert [(entry.date, entry.fact) for entry in entries] == [
        ("2025-04-09", "Staging moved"),
        ("2025-04-09", "Logs moved"),
    ]


def test_a_title_that_names_a_thing_is_context():
    assert facts("# Billing\n\n## Limits\n\n- 40 a second") == ["Billing › Limits: 40 a second"]


def test_what_is_left_out_is_named():
    document = parse("# Memory\n\nIt runs on PostgreSQL.\n\n## Ops\n\n- [ ] Encrypt\n- ~~Helm~~\n\n<!-- ask -->\n")
    assert not document.entries and document.withdrawn[:1] == ["Encrypt"]
    assert [(line, what.split(": ")[-1]) for line, what in document.left_out] == [
        (3, "It runs on PostgreSQL."), (5, "Ops"), (7, "Encrypt"), (8, "Helm"), (10, "ask")
    ]  # fmt: skip


LINES = ["# @", "## @", "### @", "## 2026-01-05 — @", "@", "@.", "@:", "**@**", "- @", "- @:", "  - @", "1. @", "2. @"]
LINES += ["- [ ] @", "- [x] @", "- ~~@~~", "- **@:** @", "\xa0- @", "> @", "    @", "```\n@\n```", "<!-- @ -->", "---"]
LINES += ["| a | b |\n|---|---|\n| @ | @ |", "- 2026-01-05: @", "Never @:", "(@)", *[""] * 12]


@pytest.mark.parametrize("seed", range(3))
def test_no_word_is_dropped_in_silence_and_what_is_read_round_trips(seed):
    random = Random(seed)
    for _ in range(400):
        first, *rest = "\n".join(["# Memory", *random.choices(LINES, k=random.randint(1, 7))]).split("@")
        text = first + "".join(f"w{number}x{piece}" for number, piece in enumerate(rest))
        document = parse(text)
        lint(document)
        if not document.problems:
            told = str([[(entry.topic, entry.fact) for entry in document.entries], document.left_out])
            assert [number for number in range(len(rest)) if f"w{number}x" not in told] == [], text
        for entry in document.entries:
            entry.date, entry.topic = "2026-01-05", "Topic"
        assert facts(render(document.entries)) == [entry.fact for entry in document.entries], text


def test_a_lead_in_ends_where_a_list_of_another_kind_begins():
    never, steps = parse("## Release\n\nNever do this:\n\n- Skip the tests\n\n1. Freeze\n2. Tag\n").entries
    assert "Never" in never.fact and "Never" not in steps.fact
