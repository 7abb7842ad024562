import csv
import io
import json
import tempfile
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hitherto.files.dates import DateReader
from hitherto.files.rows import RowReader
from hitherto.files.tables import Table, guard_cell
from hitherto.files.text import text_file
from hitherto.wire.errors import HithertoError
from hitherto.wire.times import EARLIEST, LATEST, format_time
from tests.support.api import claim

HEADER = ["subject", "predicate", "value", "valid_from"]
ROWS = [["Zoë", "worksAt", 'Acme, "Inc"; Ltd', "2026-03-14"], ["Zoë", "worksAt", "Two\nlines", "2025-01-02"]]


def read(content, date_format=None, subject_column=None):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "table")).write_bytes(content if isinstance(content, bytes) else content.encode())
        with text_file(str(path)) as file:
            return list(
                RowReader(Table(file, subject_column), date_format=date_format, zone=None, visibility="private")
            )


def saved(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


@settings(max_examples=200)
@given(
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    order=st.permutations(range(5)),
    spell=st.sampled_from([str, str.upper, lambda name: f" {name.title().replace('_', ' ')} "]),
    title=st.sampled_from([[], [["Staff list"], []]]),
    dates=st.sampled_from(
        [
            ("14/03/2026", "02/01/2025"),
            ("3/14/2026", "1/2/2025"),
            ("March 14, 2026", "2 Jan 2025"),
            ("2026/3/14 00:00", "20250102"),
        ]
    ),
)
def test_a_table_reads_the_same_however_it_was_saved(separator, encoding, ending, order, spell, title, dates):
    rows = [[*map(spell, HEADER), "Notes"], *([*row[:3], date, "x"] for row, date in zip(ROWS, dates, strict=True))]
    rows = [[row[index] for index in order] for row in rows]
    content = saved([*title, *rows[:2], [""] * 5, [], rows[2]], separator).replace("\n", ending).encode(encoding)
    assert [outcome for _, outcome in read(content)] == [outcome for _, outcome in read(saved([HEADER, *ROWS]))]


@pytest.mark.parametrize("form", ["lines", "array", "indented"])
def test_json_reads_like_csv(form):
    rows = ROWS * 2000
    objects = [dict(zip(HEADER, row, strict=True)) for row in rows]
    text = (
        "\n".join(map(json.dumps, objects))
        if form == "lines"
        else json.dumps(objects, indent=2 if form == "indented" else None)
    )
    assert [outcome for _, outcome in read(text)] == [outcome for _, outcome in read(saved([HEADER, *rows]))]


@settings(max_examples=300)
@given(st.text(st.sampled_from("=+-@'\" \t\r\n,;a\xa0"), min_size=1, max_size=6))
def test_a_guarded_cell_is_no_formula_and_reads_back(text):
    assert not guard_cell(text).lstrip().startswith(("=", "+", "-", "@"))
    [(_, body)] = read("subject,predicate,value\n" + saved([["s", "p", guard_cell(text)]], quoting=csv.QUOTE_ALL))
    assert json.loads(body)["assertions"][0]["value"] == text


@given(st.integers(EARLIEST, LATEST))
def test_every_time_reads_back(time):
    assert DateReader().read(format_time(time)) == time


@pytest.mark.parametrize(("date", "option"), [("02/03/2026", "dmy"), ("02/03/26", "%d/%m/%y"), ("46083", "excel")])
def test_an_ambiguous_date_asks_for_its_format(date, option):
    text = saved([HEADER, ["s", "p", "v", date]])
    with pytest.raises(HithertoError, match=r"line 2: .*--date-format"):
        read(text)
    assert read(text, option) == read(text.replace(date, "2026-03-02"))


def test_bad_rows_are_named_and_stop_the_import_unless_skipped(tenant):
    text = "subject,predicate,value,valid_from\ns,p,a,2026\ns,p,,2026\ns,p,b,2026-02-30\ns,p,c,d,e\n"
    text += "s,p,password=abc1,\ns,p,d,2027\n"
    refused = tenant.cli("import", "-", "--space", "s", input=text, check=False)
    assert refused.returncode == 1 and tenant.spaces()["items"] == []
    skipped = tenant.cli("import", "-", "--space", "s", "--one", "p", "--skip-invalid", input=text)
    assert [line.split(":")[0] for line in skipped.stderr.splitlines() if line.startswith("line")] == [
        f"line {n}" for n in (3, 4, 5, 6)
    ]
    assert sorted(state[0] for state in tenant.but(space="s").timeline().values()) == ["active", "superseded"]
    assert "Imported 0 claims" in tenant.cli("import", "-", "--space", "s", "--skip-invalid", input=text).stdout


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_a_flat_export_reads_back_unchanged_in_any_order(space, tmp_path, format):
    values = ["=SUM(A1)", " padded ", "'tis", "a\r\nb", "-1"]
    space.add(*(claim(f"c{n}", value, f"-040{n}-01-02T03:04:05.006Z", scope="eu") for n, value in enumerate(values)))
    space.cli("export", "--space", space.space, "--format", format, "-o", path := tmp_path / "flat")
    content = path.read_bytes()
    if format == "jsonl":
        path.write_bytes(b"".join(Random(0).sample(content.splitlines(keepends=True), len(values))))
    space.cli("import", path, "--space", "copy", "--one", "deploys_with")
    copy = space.but(space="copy")
    assert copy.send("export", {"format": format}).content == content and copy.timeline() == space.timeline()


def claims(content, **options):
    said = [json.loads(body)["assertions"][0] for _, body in read(content, **options)]
    return [(one["subject"], one["predicate"], one["value"], one.get("valid_from")) for one in said]


@pytest.mark.parametrize(
    "content",
    [
        "subject,predicate,object,date\nOrla,lives_in,Porto,1970-01-02",
        "Entity;Relation;Object;Start Date\nOrla;lives_in;Porto;1970-01-02",
        "subject,predicate,object,value,date,valid_from\nOrla,lives_in,x,Porto,2020,1970-01-02",
        '{"subject": "Orla ", "predicate": " lives_in", "object": "Porto", "since": "1970-01-02"}',
    ],
)
def test_a_column_may_have_another_usual_name(content):
    assert claims(content) == [("Orla", "lives_in", "Porto", 86_400_000)]


@pytest.mark.parametrize(
    "content",
    [
        "Services\n\nID;Service;Owner;Tier;As of\n7;billing;Orla;;1970-01-02",
        '{"ID": 7, "service": "billing ", "Owner": ["Orla"], "Tier": null, "date": "1970-01-02"}',
    ],
)
def test_each_cell_of_a_wide_table_is_a_claim(content):
    assert claims(content, subject_column="Service") == [
        ("billing", "ID", "7", 86_400_000),
        ("billing", "Owner", "Orla", 86_400_000),
    ]


def test_a_row_of_totals_is_no_subject():
    assert read("Service,Owner,Cost\nTotal,,1.5", subject_column="Service") == [
        (2, "looks like a row of totals; remove it")
    ]


@pytest.mark.parametrize("subject_column", [None, "subject"])
def test_a_damaged_table_is_read_or_refused_and_never_crashes(subject_column):
    random, outcomes = Random(0), set()
    objects = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    for text in [saved([HEADER, *ROWS]), json.dumps(objects), "\n".join(map(json.dumps, objects))] * 100:
        content = bytearray(text.encode())
        for _ in range(random.randint(1, 4)):
            at = random.randrange(len(content))
            content[at : at + random.randint(0, 2)] = random.choice([b"", *(bytes([b]) for b in b'",;\n\r\0\xff[]{}9')])
        try:
            outcomes |= {type(outcome) for _, outcome in read(bytes(content), subject_column=subject_column)}
        except HithertoError:
            outcomes.add(HithertoError)
    assert outcomes == {bytes, str, HithertoError}
