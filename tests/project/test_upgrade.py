"""What a release stored opens with today's code, and gives the answers that the release gave.

`tests/support/record_format.py` wrote each folder; format-1 is by commit 55128ca. If this fails, mend the code or add
a migration. To see a request with its recorded answers: `xzcat tests/data/format-1/answers.json.xz | jq`.
"""

import pytest

from tests.support.upgrade import DATA, Recording, differences


@pytest.fixture(params=["format-1"])
def recording(request):
    return Recording(DATA / request.param)


def assert_same(recorded, stages):
    for (stage, expected), (_, answers) in zip(recorded.items(), stages, strict=True):
        found = {name: list(differences(answer, answers[name], "answer")) for name, answer in expected.items()}
        wrong = ["\n    ".join([name, *places[:3]]) for name, places in found.items() if places]
        assert not wrong, "\n".join([f"{stage}, {len(wrong)} of {len(expected)} answers differ:", *wrong[:20]])


def test_a_database_of_a_release_answers_as_it_did_and_finishes_its_jobs(recording, servers, endpoint):
    with recording.database(servers, endpoint) as stages:
        assert_same(recording.script["database"]["answers"], stages)


def test_an_archive_of_a_release_answers_as_it_did(recording, servers, endpoint):
    with recording.restored(servers, endpoint) as stages:
        assert_same(recording.script["archive"]["answers"], stages)


def test_an_answer_may_gain_fields_and_change_in_no_other_way():
    recorded = {"items": [{"id": "a", "score": 0.5, "reason": None}]}
    assert not list(differences(recorded, {"items": [{"id": "a", "score": 0.5, "reason": None, "new": 1}]}))
    assert list(differences(recorded, {"items": [{"id": "b", "score": 0.501}, {}]})) == [
        ".items had 1 entries, and has 2",
        ".items[0].id was 'a', and is 'b'",
        ".items[0].score was 0.5, and is 0.501",
        ".items[0].reason is missing",
    ]
