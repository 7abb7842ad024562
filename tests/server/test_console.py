"""Each screen's main work, in a real Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect, sync_playwright

from hitherto.wire.times import format_day, format_time
from tests.support.api import ONE, Api, claim, new_tenant, observation
from tests.support.console import Console
from tests.support.deployment import eventually
from tests.support.embedded import serving
from tests.support.machine import require_program

MARKUP = '<img src=x onerror="forged=1"><b id=forged>é'
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DESKTOP, PHONE = {"width": 1200, "height": 700}, {"width": 375, "height": 700}


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        program = require_program("chromium", "chromium-browser", "google-chrome")
        page, problems = playwright.chromium.launch(executable_path=program, args=QUIET).new_page(), []
        page.on("pageerror", lambda failure: problems.append(failure))
        page.on("console", lambda message: "Content Security" in message.text and problems.append(message.text))
        yield page, problems


@pytest.fixture
def console(tab):
    page, problems = tab
    problems.clear(), page.set_viewport_size(DESKTOP)
    yield Console(page)
    page.unroute_all()
    assert problems == []


@pytest.fixture(scope="module")
def demo(service):
    """For tests that only read it."""
    tenant = new_tenant(service.url)
    tenant.cli("demo", "--pause", "0")
    return tenant.but(space="demo")


def test_the_demo_can_be_explored_from_its_first_screen(console, demo):
    console.open(demo, "overview")
    console.shows("10 of 16 claims", "Production deploys with OpenTofu.")
    console.follow("customer-17"), console.shows("prefers short replies")
    console.open(demo, "search", query="Who leads the team that owns production?")
    expect(console.main.locator(".steps li")).to_have_text([re.compile("owned by"), re.compile("led by Ann Lee")])
    console.open(demo, "entities")
    console.fill(Find_a_name="prodcution")
    console.follow("production", console.main.get_by_label("Suggestions"))
    console.shows("Also called prod.")
    expect(console.main.locator(".bar")).to_have_count(9)
    expect(console.main.locator(".nodes.inward")).to_contain_text("checkout")
    console.follow("Terraform"), console.shows("Why this is believed")
    expect(console.main.get_by_label("It replaces")).to_contain_text("Helm")
    expect(console.main.locator("mark")).to_have_text("Terraform deploys prod")
    console.follow("Read the conversation"), console.shows("Shall I bump the chart?", "4 turns")
    console.open(demo, "conversations"), console.shows("Please ship the checkout fix")
    console.open(demo, "review")
    console.shows("We use pnpm", "Same, call it Ann Lee", "2 of the 2 tasks that used it failed")


def test_the_console_and_the_command_line_agree_on_both_clocks(console, demo):
    learnt = demo.get("helm")["recorded_from"]
    for known_at, expected in [(format_day(learnt), []), (format_time(learnt), ["Production deploys with Helm."])]:
        asked = ["deploys", "--space", "demo", "--valid-at", "2026-05-01", "--known-at", known_at, "--json"]
        recalled = json.loads(demo.cli("recall", *asked).stdout)["items"]
        console.open(demo, "search", query="deploys", valid_at="2026-05-01", known_at=known_at)
        shown = console.main.locator(".statement").all_inner_texts()
        assert shown == [item["memory"]["assertion"]["statement"] for item in recalled] == expected
    console.follow("Production deploys with Helm.")
    console.shows("Why this is believed", "True at 2026-05-01 00:00:00 UTC", "holds then")
    assert "Replaced by" not in console.main.inner_text() and console.buttons() == []
    console.open(demo, "entity", name="production")
    console.page.get_by_role("slider").press("Home")
    expect(console.main.locator(".lanes a")).to_have_text(["Helm"])
    expect(console.page.get_by_role("slider")).to_be_focused()


def test_a_fact_is_added_replaced_ended_retracted_restored_and_forgotten(console, space):
    console.open(space, "overview"), console.press("Add a fact")
    console.fill(
        console.dialog, Statement="Ann lives in Oslo.", Subject="Ann", Predicate="home", True_from="2020-02-30"
    )
    console.press("Add", console.dialog)
    expect(console.dialog).to_contain_text("“True from” is not a date")
    console.confirm("Add", True_from="2020", Value="Oslo")
    console.follow("Ann lives in Oslo."), console.press("Replace")
    console.confirm("Replace", New_statement="Ann lives in Rome.", New_value="Rome", True_from="2024")
    console.shows("2020-01-01 to 2024-01-01"), console.press("Undo"), console.shows("Undone.", "holds now")
    console.press("End"), console.confirm("End", True_until="2022", Reason="She left."), console.shows("to 2022-01-01")
    console.press("Retract"), console.confirm("Retract", Reason="A mistake."), console.shows("Retracted.")
    console.press("Undo"), console.shows("Undone.", "2020-01-01 to 2022-01-01")
    console.press("Restore"), console.confirm("Restore", Reason="She stayed."), console.shows("holds now")
    space.add(claim("rests", statement="Ann is near the fjord.", depends_on=space.ids()))
    console.press("Forget")
    expect(console.dialog).to_contain_text("Ann is near the fjord.")
    console.confirm("Forget for good")
    expect(console.page.locator("#notice")).to_contain_text(re.compile("Forgotten|still at it"))
    assert eventually(lambda: [m["assertion"]["value"] for m in space.memories().values()] == ["Rome"])


def test_review_settles_one_card_and_leaves_the_others_as_they_are(console, space):
    space.add(*(claim(f"r{n:02}", f"Tool {n}", "2026") for n in range(40)), claim("twin", "Tool 0", "2026"))
    space.add(*(claim(id, id, "2026", subject="staging") for id in ("Argo", "Flux")))
    space.add(
        claim("k1", "1", subject="Kubernetes", predicate="a"), claim("k2", "2", subject="Kuberentes", predicate="b")
    )
    console.open(space, "review")
    many, other = console.card("production deploys with: which"), console.card("staging deploys with: which")
    console.fill(other, Reason="Half typed"), console.fill(many, Reason="  "), console.press("Keep this one", many)
    expect(many).to_contain_text("“Reason” cannot be blank")
    space.add(claim("unseen", "Late", "2026"))
    console.fill(many, Reason="Checked"), console.page.keyboard.press("Enter"), console.press("Keep this one", many)
    console.shows("has changed since it was shown", "deploys with Late")
    console.fill(many, Reason="Checked"), console.press("Keep this one", many), console.shows("40 rivals retracted")
    expect(many).to_have_count(0)
    expect(other.get_by_label("Reason")).to_have_value("Half typed")
    assert set(space.ids(subject="production", include_history=True, lifecycle="active")) == {"r00", "twin"}
    console.press("Same, call it Kubernetes"), console.shows("Decided.")
    assert space.entity("Kuberentes")["canonical_id"] == "Kubernetes"


def test_a_hint_is_accepted(console, space):
    space.remember(text="We use npm as the package manager.")
    newer = space.remember(text="We use pnpm as the package manager.")["result"]["memory_id"]
    console.open(space, "review"), console.press("The first replaces the second"), console.shows("Decided.")
    assert space.ids() == [newer]


def test_a_branch_is_merged_only_as_shown_and_its_failed_job_is_dismissed(console, space):
    console.open(space, "branches"), console.press("New branch")
    console.fill(console.dialog, Name="main"), console.press("Fork")
    expect(console.dialog).to_contain_text("choose another name")
    console.confirm("Fork", Name="trial"), console.shows("It has changed nothing yet.")
    (trial := space.but(branch="trial")).add(claim("pulumi", "Pulumi", "2026-06")), trial.call("branch", {"id": "kid"})
    space.add(claim("tofu", "OpenTofu", "2026-07")), space.refused("merge", {"id": "trial"})
    console.open(space, "jobs"), console.shows("merge of the branch trial")
    console.press("Dismiss"), console.confirm("Dismiss"), console.shows("Nothing has failed.")
    console.open(space, "branch", id="trial")
    console.shows("Pulumi.from 2026-06-01", "OpenTofu.from 2026-07-01", "can no longer be merged: kid")
    trial.add(claim("unseen", predicate="uses"))
    for outcome in ("deploys with unseen", "forked from trial"):
        assert "pulumi" not in space.memories()
        console.press("Merge"), console.dialog.get_by_label("If there is a conflict").select_option("branch_wins")
        console.confirm("Merge"), console.shows(outcome)
    assert eventually(lambda: set(space.ids()) == {"pulumi", "unseen"})
    console.open(space, "branch", id="kid"), console.press("Discard"), console.confirm("Discard for good")
    console.shows("There is only main.")


def test_an_erasure_shows_everyone_that_it_touches_and_erases_only_that(console, space):
    space.add(*(claim(f"ann{n}", subject="Ann", predicate="likes") for n in range(60)), claim("bob", subject="Bob"))
    space.add(claim("zed", "Ann", subject="Zed", predicate="knows"))
    console.open(space, "erasure"), console.press("Preview"), console.shows("Fill in at least one field.")
    console.fill(Subject="Bob"), console.press("Preview"), console.fill(Subject="Ann")
    expect(console.main.get_by_label("What would go")).to_have_count(0)
    console.press("Preview"), console.shows("100 of 122 rows", "About Zed2 rows")
    console.press("Show more"), console.shows("claim · zed")
    space.add(claim("yan", "Ann", subject="Yan", predicate="knows"))
    console.press("Erase…"), console.confirm("Erase for good"), console.shows("nothing was erased", "About Yan")
    console.press("Erase…")
    expect(console.dialog).to_contain_text("Erase Ann?")
    console.confirm("Erase for good"), console.shows("62 claims, 62 items of evidence", "Verifiedyes")
    assert list(space.memories()) == ["bob"] and "Ann" not in console.page.url


def test_long_lists_page_with_true_counts_and_tags_say_what_holds(console, space):
    space.load(observation(claim(f"c{n}", f"v{n}", f"{1700 + n}", predicate="uses")) for n in range(190))
    space.add(claim("old", "Ulm", "1879", "1880", subject="Einstein", statement="Born there."))
    console.open(space, "search", query="deploys"), console.shows("20 of 190 matches")
    console.press("Show more"), console.shows("40 of 190 matches")
    console.open(space, "entity", name="production", **{"from": format_day(space.get("old")["recorded_at"])})
    console.shows("50 of 190 claims")
    console.open(space, "search", query="einstein"), console.follow("Show 1 match from other times")
    console.shows("value: Ulm")
    expect(console.main.locator(".tag")).to_have_text(["ended"])


def test_only_what_a_key_may_do_is_offered(console, demo):
    def pages():
        return set(console.page.get_by_label("Pages").get_by_role("link").all_inner_texts())

    team = demo.new_space(**ONE)
    (
        team.add(*(claim(id, id, "2026", visibility="team") for id in "ab")),
        team.call("branch", {"id": "x", "visibility": "team"}),
    )
    reader = team.new_key(principal="bob", grants=["read"])
    for name, fields in [("overview", {}), ("explain", {"id": "a"}), ("review", {}), ("branch", {"id": "x"})]:
        console.open(reader, name, **fields)
        assert console.buttons() == [] and "Erasure" not in pages(), name
    console.open(team.new_key(user_id="ann"), "explain", id="a")
    assert console.buttons() == [] and not pages() & {"Jobs", "Branches"}
    console.open(team.new_key(grants=["write"]), "overview"), console.shows("This key cannot read any memory.")


def test_failures_keep_the_form_and_signing_out_leaves_nothing(console, demo, tenant):
    console.open(demo, "search", query="deploys", valid_at="2026-13")
    console.shows("No such date in the calendar")
    expect(console.main.get_by_label("Question")).to_have_value("deploys")
    console.page.route("**/memory/v1/**", lambda route: route.abort())
    console.open(demo, "search", query="deploys"), console.shows("The server cannot be reached.")
    console.page.unroute_all(), console.press("Try again"), console.shows("OpenTofu")
    console.press("Sign out")
    console.fill(API_key="wrong"), console.press("Sign in"), console.shows("does not know this key")
    console.fill(API_key=tenant.key), console.page.keyboard.press("Enter"), console.shows("Nothing is remembered yet")
    assert "#" not in console.page.url
    console.press("New space"), console.confirm("Create", Name="first"), console.shows("No facts yet.")


def test_a_key_is_made_shown_once_and_revoked_before_there_is_any_space(console, tenant):
    console.open(tenant, "overview")
    console.follow("Keys", console.page.get_by_role("navigation")), console.shows("yours", "1 key")
    console.press("New key")
    console.dialog.get_by_label("write").uncheck()
    console.confirm("Create", Principal=MARKUP, Spaces="a, b", End_user="ann", Expires="2900")
    console.shows(MARKUP, "read · a, b · for the user ann", "until 2900-01-01", "2 keys")
    made = tenant.but(key=console.main.get_by_label("The new key").inner_text())
    assert made.whoami()["grants"] == ["read"]
    console.open(tenant, "keys")
    assert made.key not in console.page.content()
    console.press("Revoke", console.main.locator("article", has_text="ann")), console.confirm("Revoke")
    console.shows("revoked 20")
    assert made.refused("whoami")["status"] == 401


def test_usage_is_shown_by_day_and_by_action(console, space):
    space.add(claim("a")), space.recall(), space.recall()
    console.page.set_viewport_size(PHONE)
    console.open(space, "usage")
    expect(console.main.get_by_label("By action").locator("p", has_text="recall")).to_have_text("recall2")
    expect(console.main.locator("tbody tr").first.locator("td").nth(1)).to_have_text("2")
    assert console.page.locator("html").evaluate("root => root.scrollWidth <= root.clientWidth")
    console.fill(From="2020", To="2020-02"), console.press("Show"), console.shows("Nothing was counted")
    console.open(space.new_key(grants=["admin"], spaces=[space.space]), "usage"), console.shows("cannot open this page")


def test_markup_stays_text_on_every_page_at_phone_width(console, tenant):
    (space := tenant.but(space=MARKUP)).create(
        config={"predicates": [{"name": MARKUP, "cardinality": "one"}]}, space=MARKUP
    )
    source = dict.fromkeys(("source_id", "author", "source_url", "thread_id"), MARKUP) | {"ordinal": 1}
    space.add(*(claim(MARKUP + n, MARKUP + n, subject=MARKUP, predicate=MARKUP, source=source) for n in "12"))
    space.outcome(MARKUP, task_id=MARKUP, success=False, used_memory_ids=[MARKUP + "1"], detail=MARKUP)
    space.call("branch", {"id": MARKUP}), space.but(branch=MARKUP).fix(MARKUP + "1", "retracted", reason=MARKUP)
    console.page.set_viewport_size(PHONE)
    pages = {name: {} for name in "overview entities conversations review branches spaces erasure".split()}
    pages |= {"search": {"query": MARKUP}, "entity": {"name": MARKUP}, "evidence": {"id": f"ev-{MARKUP}1"}}
    pages |= {
        "explain": {"id": MARKUP + "1", "branch": MARKUP},
        "branch": {"id": MARKUP},
        "conversation": {"id": MARKUP},
    }
    for name, fields in pages.items():
        console.open(space, name, **fields)
        if name == "erasure":
            console.fill(Subject=MARKUP), console.press("Preview")
        expect(console.main).to_contain_text(MARKUP)
        assert console.page.locator("#forged, img, .failure").count() == 0, name
        assert console.page.locator("html").evaluate("root => root.scrollWidth <= root.clientWidth"), name


def test_locally_it_needs_no_key_and_no_other_origin_can_act(console, tmp_path):
    with serving(tmp_path / "data") as server:
        console.open(local := Api(server.url), "overview"), console.shows("hitherto demo")
        assert "frame-ancestors 'none'" in local.request("GET", "/console").headers["content-security-policy"]
        console.page.goto(server.url.replace("127.0.0.1", "localhost") + "/docs")
        forged = "url => fetch(url, {method: 'POST', mode: 'no-cors', body: JSON.stringify({subjects: ['Ann']})})"
        console.page.evaluate(forged, f"{server.url}/memory/v1/erasures")
        assert local.erasures()["items"] == []
        console.open(local, "keys"), console.press("New key"), console.confirm("Create")
        console.shows("Copy the new key now", "read, write, curator, admin")  # and it has signed in with that key
        assert local.refused("whoami")["status"] == 401
