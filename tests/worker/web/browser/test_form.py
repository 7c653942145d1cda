"""A fault in the form is shown beside its field, and nothing else is lost or widened."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support import files
from support.script import cite, plan
from support.web import HTML, html, paragraphs


@pytest.fixture
def form(visit, http):
    def form():
        page = visit(http)
        page.get_by_label("New objective").fill("How long is the tunnel?")
        return page

    return form


def refused(page, label, words):
    page.get_by_role("button", name="Submit").click()
    field = page.get_by_label(label, exact=True) if isinstance(label, str) else label
    beside = page.locator(
        f"#{field.and_(page.locator('[aria-invalid]')).get_attribute('aria-describedby')}"
    )
    expect(beside).to_contain_text(words)
    expect(beside).to_be_in_viewport()
    expect(beside).not_to_contain_text("--")
    expect(field).to_be_focused()
    expect(page.get_by_label("New objective")).to_have_value("How long is the tunnel?")


def test_a_bad_value_in_a_folded_field(form, client):
    page = form()
    for label, value, words in [
        ("Tasks", "0", "1"),
        ("Time", "soon", "“Time”"),
        ("Dollars", "2", "“Dollars” can't be kept"),
        ("Sample", "3", "Add “Rows” or “Columns”"),
        ("Columns", "no equals sign", "NAME[:TYPE]=QUESTION"),
        ("Notify", "nobody", "no target"),
        ("Public URLs", "/srv/files", "never a path"),
    ]:
        fold = "all => all.forEach(details => details.open = {})"
        page.locator("details").evaluate_all(fold.format("true"))
        page.get_by_label(label, exact=True).fill(value)
        page.locator("details").evaluate_all(fold.format("false"))
        refused(page, label, words)
        page.get_by_label(label, exact=True).fill("")
    assert client.objectives() == []


def test_unreadable_uploads_are_named_before_anything_is_queued(form, client, docs):
    Path("locked.pdf").write_bytes(files.pdf("x", password="x"))
    Path("torn.docx").write_bytes(b"PK nonsense")
    Path("plan.dwg").write_bytes(b"x")
    page = form()
    chosen = ["locked.pdf", "torn.docx", "plan.dwg", "notes/tunnel.txt"]
    page.get_by_label("Documents", exact=True).set_input_files([Path(n).resolve() for n in chosen])
    refused(page, "Documents", "password")
    said = page.locator(".problem").text_content()
    assert [Path(name).name in said for name in chosen] == [True, True, True, False]
    assert client.objectives() == []
    page.get_by_label("Go on without files").check()
    Path("empty.txt").touch()
    page.get_by_label("Documents", exact=True).set_input_files(Path("empty.txt").resolve())
    refused(page, "Documents", "empty.txt: it holds no text")
    page.get_by_label("Documents", exact=True).set_input_files([Path(n).resolve() for n in chosen])
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#unread")).to_contain_text("plan.dwg")


def test_a_file_that_changed_after_it_was_chosen(form, docs):
    page, path = form(), Path("notes/tunnel.txt").resolve()
    page.get_by_label("Documents", exact=True).set_input_files(path)
    # Chromium notes the file's date in the background. Once it has read the file, it has done so.
    page.get_by_label("Documents", exact=True).evaluate("field => field.files[0].text()")
    path.write_text("The Vell Tunnel is 5 km long.")
    os.utime(path, (0, 0))
    refused(page, "Documents", "tunnel.txt has been changed")
    page.get_by_label("Documents", exact=True).set_input_files(path)
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#state")).to_have_text("queued")


def test_an_index_that_was_removed_does_not_turn_the_web_on(form, client, docs):
    client.add_index("notes", docs, description="Our notes")
    page = form()
    page.get_by_text("Sources, approvals and budget").click()
    page.get_by_label("Our notes").check()
    client.remove_index("notes")
    other = client.submit("Something else", web=False)
    expect(page.locator("#objectives")).to_contain_text("Something else")
    refused(page, page.get_by_label("Our notes"), "no index 'notes'")
    assert [found.id for found in client.objectives()] == [other]


@pytest.fixture
def page_on_the_web(server, monkeypatch):
    monkeypatch.setenv("TASKMILL_ALLOW_PRIVATE_URLS", "true")
    body = html("Tunnels", paragraphs("The Vell Tunnel is 4 km long."))
    server.routes["/tunnel"] = (200, body, HTML)
    return f"{server.url}/tunnel"


def test_a_url_is_submitted_and_cited(page_on_the_web, form, script, start_worker):
    script.plan = plan("How long is the Vell Tunnel?", evidence=True)
    script.task = lambda asked: f"It is 4 km long {cite(asked, '4 km')}."
    start_worker()
    page = form()
    page.get_by_text("Sources, approvals and budget").click()
    page.get_by_label("Public URLs").fill(f"{page_on_the_web}-gone")
    refused(page, "Public URLs", "404")
    page.get_by_label("Public URLs").fill(page_on_the_web)
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#sources")).to_contain_text(page_on_the_web)
