"""What a release stored opens with today's code, and gives the answers that the release gave.

`tests/support/record_format.py` wrote each folder; format-1 is by commit 55128ca. If this fails, mend the code or add
a migration. To see a request with its recorded answers: `xzcat tests/data/format-1/answers.json.xz | jq`.
"""

import re

import pytest

from tests.support.api import Api
from tests.support.upgrade import DATA, Recording, differences


@pytest.fixture(params=["format-1"])
def recording(request):
    return Recording(DATA / request.param)


# Answers that the release got wrong, as patterns of "stage: request: place". CHANGELOG.md has each of them.
MENDED = {
    r'^after more .* recall \{"query": "(how does|café).*(items had 5 entries|asking is missing)': "it is off the page",
    r"operator +tenants .*usage\.bytes was": "vectors count as stored bytes",
    r"(ann|bob) \S+ recall .*\.score was": "words are counted only in what the reader may see",
    r"root team export .*csv.*: answer\.body\[\d+\] was": "a column says when a claim was replaced",
    r"root team export .*jsonl.*valid_to was None": "the end that a forgotten successor left is exported",
    r"after more writes: root team export": "a claim whose premise was retracted is left out",
    r'ann team list \{"cursor"': "a page's cursor no longer depends on fields that were left at their defaults",
    r"\.error_message was": "a message may be reworded",
    r"root team access_request ": "it holds no internals",
    r" (recall|brief) .*body\.(context|token_upper_bound) was": "a line has the date recorded, the subject and a hint",
    r"^after .* root import recall .*items\[[01]\]": "a claim that is likely outdated ranks below the newer",
    r"^after .* supersession_proposals .*items had": "hints are listed as proposals",
    r" consolidate .*body\.(stats\.entities was 0|findings had)": "entities are counted, and their spellings reported",
    r'explain \{"id": "(1296850e622e4ecb|ansible|terraform)"\}: .*\.nodes': "it names what a claim replaced by date",
    r"after more writes: \w+ team (merge|operations) .*warnings had 0": "a merge warns of the forks that it strands",
}


def with_questions_apart(answer):
    """A turn that ends in a question mark now scores less. It is compared but for its score and its place."""
    items = answer["body"].get("items") if isinstance(answer.get("body"), dict) else None
    recalled = [one for one in items or () if {"memory", "score"} <= set(one)]
    asking = [one for one in recalled if one["memory"]["assertion"]["statement"].endswith("?")]
    if not asking:
        return answer
    apart = {"items": [one for one in items if one not in asking], "asking": [one | {"score": 0} for one in asking]}
    return answer | {"body": answer["body"] | apart}


def assert_same(recorded, stages):
    wrong = []
    for (stage, expected), (_, answers) in zip(recorded.items(), stages, strict=True):
        for name, answer in expected.items():
            both = map(with_questions_apart, (answer, answers[name]))
            found = (f"{stage}: {name}: {place}" for place in differences(*both, "answer"))
            wrong += [line for line in found if not any(re.search(known, line) for known in MENDED)]
    assert not wrong, "\n".join([f"{len(wrong)} differences:", *wrong[:60]])


def assert_notes_are_linked(deployment):
    """Erasure follows this link, which the release did not make."""
    rows = deployment.sql("SELECT body ->> 'statement' FROM item JOIN link USING (tenant_id, item_id) WHERE note")
    notes = {row[0] for row in rows}
    assert {"Omar: In Lisbon, by the river.", "Kim moved to Bern.", "Dana lives in Köln."} <= notes
    assert "Production deploys with Terraform." not in notes


def assert_terms_are_new(deployment, key):
    """A predicate is found by its whole name, and each posting is one that erasing its item would delete."""
    assert "rollback" in Api(deployment.url, key, "team").ids("rollsback", include_history=True)
    assert not deployment.sql("SELECT FROM space WHERE name IS NOT NULL AND usage -> 'old_languages' <> '[]'")
    posted, listed = "SELECT item_id, term FROM posting", "SELECT item_id, unnest(terms) FROM item"
    assert not deployment.sql(f"({posted} EXCEPT ALL {listed}) UNION ALL ({listed} EXCEPT {posted})")


def test_a_database_of_a_release_answers_as_it_did_and_finishes_its_jobs(recording, servers, endpoint):
    with recording.database(servers, endpoint) as (deployment, stages):
        assert_notes_are_linked(deployment)
        assert deployment.sql("SELECT usage ->> 'old_languages' FROM space WHERE name = 'team'")[0][0] == '["english"]'
        assert_same(recording.script["database"]["answers"], stages)
        assert_terms_are_new(deployment, recording.script["keys"]["root"])


def test_an_archive_of_a_release_answers_as_it_did(recording, servers, endpoint):
    with recording.restored(servers, endpoint) as (deployment, stages):
        assert_notes_are_linked(deployment)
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
