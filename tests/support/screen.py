import re

from playwright.sync_api import expect

STEPS = {
    "Look": ["Findings", "Mismatches", "Parameters", "Nodes"],
    "Change": ["Cast", "Precision", "Cut", "Diff"],
    "Prove and ship": ["Forward", "Export", "Code"],
}


class InspectorOnPage:
    """One Inspector, as a person handles it. `within` is the locator of what holds it."""

    def __init__(self, within):
        self.page, self.root = within.page, within.locator(".mxi-inspector")
        self.root.wait_for()
        self.verdict = self.root.locator(".mxi-verdict-text")
        self.notice = self.root.locator(".mxi-notice")
        self.details = self.root.locator(".mxi-details")
        self.result = self.root.locator(".mxi-result:visible")

    def button(self, label):
        return self.root.get_by_role("button", name=label, exact=True)

    def wait_until_idle(self):
        """The progress line moves what is below it when it goes, and a click could then miss."""
        expect(self.root).to_have_attribute("aria-busy", "false")

    def click(self, label):
        if label != "Cancel":
            self.wait_until_idle()
        self.button(label).click()

    def come_back(self):
        """The pointer leaves and returns, as after work in another window."""
        self.page.mouse.move(0, 0)
        self.verdict.hover()

    def field(self, label):
        return self.root.get_by_label(label, exact=True).filter(visible=True)

    def enter(self, label, text):
        """Key by key, since `fill` would pass even where typing does not work."""
        field = self.field(label)
        field.clear()
        field.press_sequentially(text)
        expect(field).to_have_value(text)
        field.press("Enter")

    def tab(self, name):
        self.wait_until_idle()
        step = next(step for step, tabs in STEPS.items() if name in tabs)
        self.root.locator(f'[data-step="{step}"]').click()
        self.root.locator(f"[data-tab={name}]").click()

    def rows(self, table):
        return self.root.locator(f"[data-table={table}] tr.mxi-entry")

    def row(self, table, name):
        return self.rows(table).filter(has=self.page.get_by_title(name, exact=True)).first

    def card(self, name):
        return self.root.locator(f'.mxg-card[data-name="{name}"]')

    def upload(self, *paths):
        with self.page.expect_file_chooser() as choosing:
            self.click("Upload")
        choosing.value.set_files(paths)

    def download(self, label):
        with self.page.expect_download() as downloading:
            self.click(label)
        return downloading.value

    def cast(self, dtype, prove=False):
        self.tab("Cast")
        self.field("Prove it").set_checked(prove)
        self.field("Target dtype").select_option(dtype)
        self.click("Cast")
        expect(self.result).to_contain_text(re.compile(f"Done.* A cast to {dtype}"))
