"""The HTML export, on a phone, in the dark and by keyboard."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.views import cell, citation, claim, memo_of, result, row, table
from taskmill.exports.page import as_page

QUOTE = "Margins fell to 4%."
FILLER = "The year had many other events. " * 60


@pytest.fixture
def phone(tab):
    cited = [citation(1, QUOTE, passage=f"{FILLER}{QUOTE} {FILLER}")]
    failed = claim("Margins doubled.", [1], "contradicted", "The quote says that they fell.")
    found = result("Margins doubled [1] [unverified].", cited, claims=[failed])
    columns = {f"term_{n}": "text" for n in range(9)}
    shown = table(columns, [row("a.md", dict.fromkeys(columns, cell("Confidentiality")))])
    Path("report.html").write_bytes(as_page(memo_of(found, shown), {}))
    page = tab()
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(Path("report.html").absolute().as_uri())
    return page


def test_a_failed_claim_shows_its_verdict_and_its_quote_and_closes(phone):
    assert phone.evaluate("document.documentElement.scrollWidth") == 360
    phone.get_by_role("button", name="Source 1").click()
    dialog = phone.get_by_role("dialog")
    for words in ("contradicted", "The quote says that they fell.", QUOTE, "Close"):
        expect(dialog.get_by_text(words, exact=True)).to_be_in_viewport(ratio=0.99)
    dialog.get_by_role("button", name="Close").click()
    expect(dialog).to_be_hidden()


def test_it_works_by_keyboard_and_in_the_dark(phone):
    phone.emulate_media(color_scheme="dark")
    phone.keyboard.press("Tab")
    phone.keyboard.press("Enter")
    expect(phone.get_by_role("button", name="Close")).to_be_focused()
    for part in (phone.locator("body"), phone.get_by_role("dialog")):
        expect(part).to_have_css("background-color", "rgb(20, 24, 31)")
        expect(part).to_have_css("color", "rgb(228, 232, 239)")
    phone.keyboard.press("Escape")
    expect(phone.get_by_role("button", name="Source 1")).to_be_focused()
