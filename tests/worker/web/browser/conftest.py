"""The pages, in headless Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from support.dashboard import TOKEN
from support.processes import program

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def tab(browser):
    """Opens one. Any script error or policy violation fails the test."""
    context, faults = browser.new_context(ignore_https_errors=True), []

    def tab():
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("dialog", lambda dialog: dialog.accept())
        return page

    yield tab
    context.close()
    assert not faults


@pytest.fixture
def visit(tab):
    """Signs in by the link."""

    def visit(http, path="/"):
        page = tab()
        page.goto(str(http.base_url.join(f"/?token={TOKEN}")))
        assert TOKEN not in page.url
        page.goto(str(http.base_url.join(path)))
        return page

    return visit
