"""Nothing is settled, merged, forgotten or erased beyond what its caller was shown."""

import pytest

from hitherto.text.likeness import completion, without_a_slip
from hitherto.wire.times import format_time
from tests.support.api import claim, unique


def periods(space):
    """When each claim that is not retracted holds."""
    claims = {id: m["assertion"] for id, m in space.memories().items() if m["lifecycle"] != "retracted"}
    return {id: tuple(c[f] and format_time(c[f]) for f in ("valid_from", "valid_to")) for id, c in claims.items()}


JAN, FEB, MAR = "2026-01-01", "2026-02-01", "2026-03-01"


@pytest.mark.parametrize(
    ("kept", "others", "after"),
    [
        ((JAN,), [("paris", "Paris", JAN), ("again", "Oslo", JAN)], {"kept": (JAN, None), "again": (JAN, None)}),
        ((JAN, FEB), [("rome", "Rome", JAN)], {"kept": (JAN, FEB), "rome": (FEB, None)}),
        ((JAN,), [("rome", "Rome", JAN, FEB)], {"kept": (JAN, None)}),
        ((FEB,), [("rome", "Rome")], {"kept": (FEB, None), "rome": (None, FEB)}),
        ((FEB, MAR), [("rome", "Rome")], {"kept": (FEB, MAR), "rome": (MAR, None)}),
        ((JAN,), [("rome", "Rome", JAN), ("bern", "Bern", MAR)], {"kept": (JAN, MAR), "bern": (MAR, None)}),
        ((JAN,), [(f"r{n}", f"R{n}", JAN) for n in range(40)], {"kept": (JAN, None)}),
    ],
)
def test_settling_takes_from_rivals_only_the_time_in_dispute_in_one_revision(space, kept, others, after):
    before = space.add(claim("kept", "Oslo", *kept), *(claim(*other) for other in others))["revision"]
    assert space.settle("kept", reason="checked", shown_revision=before)["revision"] == before + 1
    assert periods(space) == after and not space.memories(lifecycle="disputed")
    assert space.refused("settle", {"id": "kept", "reason": "again"})["status"] == 409


def test_a_later_start_is_recalled_exported_kept_and_undone(space):
    space.add(claim("oslo", "Oslo", JAN, FEB), claim("rome", "Rome", JAN))
    assert space.settle("oslo", reason="checked")["result"] == {"retracted": 0, "ended": 0, "postponed": 1}
    assert (space.ids(valid_at="2026-01-15"), space.ids(valid_at=FEB)) == (["oslo"], ["rome"])
    assert f'"{FEB}",""' in space.send("export", {"format": "csv"}).text.splitlines()[2]
    space.add(claim("bern", "Bern", "2026-01-20"))
    assert periods(space)["bern"] == ("2026-01-20", FEB)
    space.fix("bern", "retracted"), space.fix("rome", "superseded", ended_at=MAR)
    assert periods(space) == {"oslo": (JAN, FEB), "rome": (FEB, MAR)}
    space.fix("rome", "active")
    assert set(space.memories(lifecycle="disputed")) == {"oslo", "rome"}


def test_a_settlement_is_refused_whole_for_an_unseen_rival_or_anothers(space):
    team = {"visibility": "team"}
    bob = space.new_key(principal="bob")
    shown = bob.add(claim("a", "A", JAN, **team), claim("b", "B", JAN, **team))["revision"]
    space.add(claim("c", "C", JAN, **team))
    assert space.refused("settle", {"id": "a", "reason": "x", "shown_revision": shown})["field"] == "shown_revision"
    assert bob.refused("settle", {"id": "a", "reason": "x"})["status"] == 403
    assert len(space.memories(lifecycle="disputed")) == 3


def test_an_erasure_shows_every_row_by_whom_it_is_about_and_takes_no_other(space):
    space.add(*(claim(f"ann{n:02}", subject="Ann", predicate="likes") for n in range(15)))
    space.add(claim("zed", "Ann", subject="Zed", predicate="knows"))
    ann = {"subjects": ["Ann"], "dry_run": True}
    first = space.erase(**ann)
    second = space.erase(**ann, cursor=first["next_cursor"])
    assert first["groups"] == [{"about": "Ann", "rows": 30}, {"about": "Zed", "rows": 2}]
    rows = [(row["about"], row["id"]) for row in first["sample"] + second["sample"]]
    assert len(set(rows)) == 32 and rows[-2:] == [("Zed", "zed"), ("Zed", "ev-zed")] and not second["next_cursor"]
    bound = {"subjects": ["Ann"], "fingerprint": first["fingerprint"], "scrub": False}
    assert space.refused("erase", bound | {"subjects": ["Zed"]})["field"] == "fingerprint"
    space.add(claim("yan", "Ann", subject="Yan", predicate="knows"))
    assert space.refused("erase", bound)["field"] == "fingerprint"
    assert space.refused("erase", ann | {"cursor": first["next_cursor"]})["code"] == "MemoryCursorStale"
    bound["fingerprint"], key = space.erase(**ann)["fingerprint"], unique()
    space.add(claim("unrelated"))
    assert space.call("erase", bound, key=key)["id"] == space.call("erase", bound, key=key)["id"]
    assert list(space.memories()) == ["unrelated"] and space.erasures()["total"] == 1


def test_a_forget_shows_what_rests_on_it_and_takes_no_more(space):
    note = space.remember(text="We use Helm.")["result"]
    id, other = note["memory_id"], {"predicate": "needs"}
    grounds = [{"evidence": [{"id": "ev-stays"}]}]
    space.add(claim("rests", depends_on=[id], **other), claim("stays", depends_on=[id], support_sets=grounds, **other))
    preview = space.preview_forget(assertion_ids=[id])
    assert {row["id"] for row in preview["items"]} == {id, note["evidence_id"], "rests"}
    space.add(claim("later", depends_on=["rests"], **other))
    assert space.refused("forget", {"assertion_ids": [id], "fingerprint": preview["fingerprint"]})["status"] == 409
    space.forget(assertion_ids=[id], fingerprint=space.preview_forget(assertion_ids=[id])["fingerprint"])
    assert list(space.memories()) == ["stays"]


def test_a_merge_applies_only_what_its_diff_showed(space):
    space.call("branch", {"id": "trial"}), (trial := space.but(branch="trial")).add(claim("pulumi", "Pulumi", FEB))
    trial.call("branch", {"id": "child"})
    shown = {"id": "trial", "strategy": "branch_wins", "shown_revision": space.diff("trial")["revision"]}
    trial.add(claim("unseen", predicate="uses"))
    assert space.refused("merge", shown)["field"] == "shown_revision"
    shown["shown_revision"] = space.diff("trial")["revision"]
    space.add(claim("tofu", "OpenTofu", MAR))
    assert space.refused("merge", shown)["field"] == "shown_revision"
    [conflict] = (diff := space.diff("trial"))["conflicts"]
    sides = [
        (side["text"], format_time(side["valid_from"])) for side in (conflict["on_branch"], *conflict["on_parent"])
    ]
    assert sides == [("Production deploys with Pulumi.", FEB), ("Production deploys with OpenTofu.", MAR)]
    space.add(claim("elsewhere", predicate="owns"))
    merged = space.call("merge", shown | {"shown_revision": diff["revision"]})
    assert diff["children"] == ["child"] and "no longer be merged" in merged["warnings"][0]
    assert set(space.ids()) == {"pulumi", "unseen", "elsewhere"}


def test_a_failed_job_names_its_cause_and_can_be_dismissed(space):
    space.call("branch", {"id": "trial"}), space.but(branch="trial").add(claim("a", "A", FEB))
    done = space.add(claim("b", "B", MAR))
    failed = space.refused("merge", {"id": "trial"})["operation_id"]
    listed = space.operations(phase="failed")
    assert (listed["total"], listed["items"][0]["cause"]) == (1, {"kind": "branch", "id": "trial", "source_id": None})
    assert space.send("dismiss", {"id": failed}).json()["phase"] == "cancelled"
    assert space.operations(phase="failed")["total"] == 0
    assert (
        space.refused("retry", {"id": failed})["status"]
        == space.refused("dismiss", {"id": done["id"]})["status"]
        == 409
    )


def test_names_that_mislead_blank_reasons_and_empty_selections_are_refused(space):
    revision = space.add(claim("a"))["revision"]
    for name in ("main", "Main", ".", "..", "   ", "\u200b", " padded"):
        assert space.refused("branch", {"id": name})["code"] == "InvalidMemoryId"
    correction = {"id": "a", "expected_revision": revision, "lifecycle": "retracted"}
    for name, body in [("correct", correction), ("settle", {"id": "a"}), ("pin", {"id": "a"})]:
        assert space.refused(name, body | {"reason": " \t"})["field"] == "reason"
    assert space.refused("forget", {"assertion_ids": []})["status"] == 400


def test_explain_names_what_a_claim_replaced_by_date_and_a_value_that_its_statement_lacks(space):
    space.add(claim("helm", "Helm", JAN), claim("new", "tf-1.9", FEB, statement="We changed tools."))
    said = space.cli("explain", "new", "--space", space.space).stdout
    assert "replaces helm: Production deploys with Helm." in said and "deploys_with: tf-1.9" in said


def test_names_are_found_by_prefix_and_likeness_within_what_the_reader_sees(space):
    space.add(claim("a", "Ulm", "1879", "1880", subject="Albert Einstein", visibility="team"))
    space.add(claim("b", subject="Einstein Cafe"), claim("c", subject="Eisenhower", visibility="team"))
    space.alias(subject="Albert Einstein", aliases=["Der Professor"])
    bob = space.new_key(principal="bob")
    for typed in ("einstein", "Einst", "Einstien", "alb ein", "profess"):
        assert [found["id"] for found in bob.names(query=typed)["items"]] == ["Albert Einstein"], typed
    assert len(space.names(query="einst")["items"]) == 2 and bob.names(query="ul")["items"][0]["id"] == "Ulm"


def test_what_is_typed_fits_a_name_in_any_script_and_a_whole_word_best():
    assert completion("zoe", "Zoë Lee") > completion("zoe", "Zoetrope") > completion("zoe", "Joe") == 0
    assert completion("大学", "東京大学") and completion("моск", "Москва") and not completion("1234", "room 1243")
    assert {"einstein", "einstin"} < set(without_a_slip("einstien"))


def test_a_discard_throws_away_only_what_its_diff_showed(space):
    shown = space.call("branch", {"id": "trial"})["revision"]
    space.but(branch="trial").add(claim("unseen"))
    assert space.refused("discard", {"id": "trial", "shown_revision": shown})["field"] == "shown_revision"
    space.discard("trial", shown_revision=space.diff("trial")["revision"])
    assert space.branches()["total"] == 0


def test_totals_are_true_on_every_page(space):
    for half in (range(95), range(95, 190)):
        space.add(*(claim(f"c{n:03}", predicate="uses") for n in half))
    for query in ("deploys", ""):
        first = space.recall(query=query, count=True)
        assert first["total"] == space.recall(query=query, count=True, cursor=first["next_cursor"])["total"] == 190
    space.fix("c007", "retracted"), space.remember(text="Likes tea.", user_id="ann")
    seen = space.overview(limit=2)
    assert (seen["claims"], seen["holding"], seen["subjects_total"], seen["users"]) == (190, 189, 1, [])
    later = space.overview(limit=2, cursor=seen["next_cursor"])
    assert [m["assertion"]["id"] for m in seen["items"] + later["items"]] == ["c007", "c189", "c188", "c187"]
    assert space.overview(all_users=True)["users"] == [{"name": "ann", "memories": 1}]
    space.new_space(), space.call("branch", {"id": "a"}), space.call("branch", {"id": "b"})
    assert space.spaces(limit=1)["total"] == space.branches(limit=1)["total"] == 2
