"""The console in a real Chromium. Set SCREENSHOTS to a folder to keep a picture of each page."""

import os
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.api import Api, claim, observation
from tests.support.embedded import serving
from tests.support.endpoint import replying, wait_for_judge
from tests.support.machine import require_program

MARKUP = '<img src=x onerror="forged=1"><b id=forged>é'
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=require_program("chromium", "chromium-browser", "google-chrome"), args=QUIET
        )


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(viewport={"width": 1100, "height": 620}), []
    page.on("pageerror", lambda failure: problems.append(failure))
    page.on("console", lambda message: "Content Security" in message.text and problems.append(message.text))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    page.close()
    assert problems == []


def visit(page, api, view, **fields):
    if page.url == "about:blank" and api.key:
        page.goto(f"{api.url}/console")
        page.get_by_label("API key").fill(api.key)
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    page.goto(f"{api.url}/console#/{view}?{urlencode({'space': api.space, **fields})}")
    page.reload()
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def shows(page, text, picture=None):
    expect(page.locator("body")).to_contain_text(text)
    if picture and (folder := os.environ.get("SCREENSHOTS")):
        page.screenshot(path=f"{folder}/{picture}.png", full_page=True)


def click(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()


@pytest.fixture
def demo(tenant):
    tenant.cli("demo")
    return tenant.but(space="demo")


def test_search_timeline_and_explain(page, demo):
    visit(page, demo, "search")
    page.get_by_label("Question").fill("What did production deploy with in February 2026?")
    page.keyboard.press("Enter")
    shows(page, "Read “February 2026”", "search")
    expect(page.locator("article").first).to_contain_text("Helm")
    expect(page.locator("pre")).to_contain_text("[helm]")
    click(page, "Production deploys with Helm.", "link")
    shows(page, "terraform gives another value from 2026-04-02", "explain")
    expect(page.locator("mark")).to_have_text("we deploy with Helm")
    shows(page, "Succeeded: release-41")
    page.get_by_role("link", name="production", exact=True).first.click()
    expect(page.locator(".bar")).to_have_count(9)
    shows(page, "? Dublin", "timeline")
    page.get_by_role("slider").press("Home")
    expect(page.locator(".bar")).to_have_text(["Helm"])
    page.reload()
    expect(page.locator(".bar")).to_have_text(["Helm"])
    visit(page, demo, "search", query="deploys", valid_at="2026-06-15")
    page.get_by_label("Branch").select_option("try-pulumi")
    shows(page, "Pulumi.")


def test_review_jobs_branches_and_erasure(page, demo):
    visit(page, demo, "review")
    shows(page, "Harmful:", "review")
    dispute = page.locator("article", has_text="Disputed:")
    dispute.get_by_label("Reason").first.fill("The inventory is right")
    dispute.get_by_role("button", name="Keep this one").first.click()
    expect(dispute).to_have_count(0)
    assert (demo.get("paris")["lifecycle"], demo.get("paris")["reason"]) == ("retracted", "The inventory is right")
    visit(page, demo, "branches", id="try-pulumi")
    shows(page, "Conflict (slot): pulumi", "branches")
    visit(page, demo, "jobs")
    shows(page, "conflicts with its parent", "jobs")
    demo.forget(assertion_ids=["tofu"]), demo.call("branch", {"id": "spare"})
    click(page, "Retry")
    shows(page, "Nothing is waiting")
    assert "pulumi" in demo.memories()
    for name, action, said in [("second", "Merge", "Merged."), ("third", "Discard", "Discarded.")]:
        visit(page, demo, "branches")
        page.get_by_label("New branch").fill(name)
        click(page, "Fork"), click(page, action), shows(page, said)
    assert [branch["id"] for branch in demo.branches()["items"]] == ["spare"]
    visit(page, demo, "erasure")
    page.get_by_label("Subject", exact=True).fill("customer-17")
    click(page, "Preview"), shows(page, "This selects claims: 1, evidence: 1.", "erasure")
    click(page, "Erase for good"), shows(page, "wal_cleared", "receipt")
    assert "customer" not in demo.memories() and "customer" not in page.url


def test_markup_stays_text_on_every_page_at_phone_width_in_the_dark(page, tenant, endpoint):
    model = replying(endpoint, {"verdict": "unrelated", "reason": MARKUP})
    config = {"predicates": [{"name": MARKUP, "cardinality": "one"}], "features": {"reconciliation": "model"}}
    (space := tenant.but(space=MARKUP)).create(space=MARKUP, config=config | {"models": {"decider": model}})
    source = dict.fromkeys(("source_id", "author", "source_url"), MARKUP)
    space.add(*(claim(MARKUP + n, MARKUP + n, subject=MARKUP, predicate=MARKUP, source=source) for n in "12"))
    space.outcome(MARKUP, task_id=MARKUP, success=False, used_memory_ids=[MARKUP + "1"], detail=MARKUP)
    wait_for_judge(space)
    space.call("branch", {"id": MARKUP}), space.but(branch=MARKUP).fix(MARKUP + "1", "retracted", reason=MARKUP)
    page.set_viewport_size({"width": 375, "height": 700}), page.emulate_media(color_scheme="dark")
    views = {
        "search": {"query": MARKUP},
        "timeline": {"subject": MARKUP},
        "explain": {"id": MARKUP + "1", "branch": MARKUP},
    }
    for view, fields in (views | {"branches": {"id": MARKUP}, "erasure": {}, "review": {}}).items():
        visit(page, space, view, **fields)
        if view == "erasure":
            page.get_by_label("Subject", exact=True).fill(MARKUP), click(page, "Preview")
        expect(page.locator("main")).to_contain_text(MARKUP)
        shows(page, MARKUP, f"phone-{view}")
        assert page.locator("#forged, img").count() == 0
        assert page.locator("html").evaluate("root => root.scrollWidth <= root.clientWidth"), view
    page.get_by_label("Reason").first.press("Enter")  # which must not choose the first verdict
    expect(page.locator("button.proposed")).to_have_text("Unrelated")
    click(page, "Unrelated"), shows(page, "Settled.")
    assert space.supersession_proposals()["items"][0]["settled_as"] == "unrelated"


def test_a_subject_with_five_thousand_claims_draws_a_few_and_says_so(page, space):
    space.load((observation(claim(f"c{n}", f"v{n}", n * 10**8)) for n in range(5000)), skip_invalid=True)
    visit(page, space, "timeline", subject="production")
    shows(page, "4800 more are not drawn", "long")
    visit(page, space, "timeline", subject="production", to="1970-01-05", **{"from": "1970-01-01"})
    expect(page.locator(".bar")).to_have_count(4)


def test_locally_it_needs_no_key_and_no_other_origin_can_act(page, tmp_path):
    with serving(tmp_path / "data") as server:
        visit(page, local := Api(server.url), "search")
        shows(page, "hitherto demo", "empty")
        assert "frame-ancestors 'none'" in local.request("GET", "/console").headers["content-security-policy"]
        local.cli("demo")
        page.goto(server.url.replace("127.0.0.1", "localhost") + "/docs")
        forged = (
            "url => fetch(url, {method: 'POST', mode: 'no-cors', body: JSON.stringify({subjects: ['production']})})"
        )
        page.evaluate(forged, f"{server.url}/memory/v1/erasures")
        assert local.erasures()["items"] == []
