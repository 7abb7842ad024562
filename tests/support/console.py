"""The console in a real Chromium, as a person uses it."""

from urllib.parse import urlencode

from playwright.sync_api import expect

expect.set_options(timeout=30_000)

# The console marks itself as busy in its own listener, which runs before this one.
_GO = """hash => new Promise(moved => {
    addEventListener("hashchange", () => moved(), {once: true});
    location.hash === hash ? dispatchEvent(new Event("hashchange")) : location.hash = hash;
})"""


class Console:
    def __init__(self, page):
        self.page, self.main, self.dialog = page, page.locator("main"), page.get_by_role("dialog")

    def open(self, api, name, /, **fields):
        """Go to a page with the key of `api`. The files are loaded only once, which is most of what a visit costs."""
        if not self.page.url.startswith(f"{api.url}/console"):
            self.page.goto(api.url)
        self.page.evaluate("key => key ? sessionStorage.setItem('key', key) : sessionStorage.clear()", api.key)
        self.page.evaluate(_GO, f"#/{name}?{urlencode({'space': api.space, **fields})}")
        self.idle()

    def idle(self):
        expect(self.main).to_have_attribute("aria-busy", "false")
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)

    def shows(self, *texts):
        for text in texts:
            expect(self.page.locator("body")).to_contain_text(text)
        self.idle()

    def fill(self, within=None, **labels):
        for label, text in labels.items():
            (within or self.main).get_by_label(label.replace("_", " "), exact=True).fill(text)

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).first.click()

    def follow(self, name, within=None):
        (within or self.main).get_by_role("link", name=name, exact=True).first.click()

    def confirm(self, name, **labels):
        """Fill in the dialog that is open, and wait until it has succeeded."""
        self.fill(self.dialog, **labels)
        self.press(name, self.dialog)
        expect(self.dialog).to_have_count(0)

    def card(self, text):
        return self.main.locator("article.card", has_text=text)

    def buttons(self):
        return self.main.get_by_role("button").all_inner_texts()
