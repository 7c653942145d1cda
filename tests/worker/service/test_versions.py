"""After a revision, an objective gives its latest report, and each earlier one on request."""

import io
from pathlib import Path

import docx
import pytest

import taskmill
from support.script import answer, call, cite, plan, text_of, unmet


@pytest.fixture
def tunnel(script, docs):
    script.plan = plan("How long is the Vell Tunnel, and what is its toll?", evidence=True)
    script.task = lambda a: f"It is 4 km {cite(a, '4 km')}. It costs 7 EUR {cite(a, '7 EUR')}."
    script.finish = "ANSWER: 4 km\n\nIt is 4 km long [1]. It costs 7 EUR [2]."
    script.revise = lambda asked: answer(f"ANSWER: 7 EUR\n\nPay 7 EUR {cite(asked, '7 EUR')}.")
    return docs


def test_the_latest_version_is_given_everywhere(run, client, cli, tunnel):
    first = run("Tell me of the tunnel", docs=tunnel)
    revised = client.ask(first.id, revise="Only the toll")
    client.ask(first.id, "Hello")
    latest = client.result(first.id)
    assert (text_of(latest), latest.citations) == ("Pay 7 EUR [1].", revised.citations)
    assert [(v.n, v.id, v.change) for v in latest.versions] == [
        (1, first.id, None),
        (2, revised.id, "Only the toll"),
    ]
    assert client.result(first.id, version=1).report == first.report
    assert client.file(first.id, "report.md", version=1).decode() == first.markdown()
    for owner in (first.id, revised.id):
        document = docx.Document(io.BytesIO(client.file(owner, "report.docx")))
        assert document.core_properties.title == "Tell me of the tunnel"
        assert any("Pay 7 EUR" in paragraph.text for paragraph in document.paragraphs)
    assert "version 2 of 2" in cli("result", first.id, "--out", "new").stderr
    cli("result", first.id, "--version", 1, "--out", "old")
    saved = [Path(folder, "report.md").read_text() for folder in ("old", "new")]
    assert saved == [first.markdown(), latest.markdown()]
    with pytest.raises(taskmill.NotFound, match=r"no version 3 .* 2 versions"):
        client.result(first.id, version=3)
    client.delete(revised.id)
    assert client.result(first.id).report == first.report


def test_a_written_file_keeps_its_own_citations(run, client, script, tunnel):
    finding = script.task
    script.task = (
        lambda asked: call("WriteFile", name="note.md", text=f"It is 4 km {cite(asked, '4 km')}."),
        finding,
    )
    first = run(docs=tunnel)
    note = client.file(first.id, "note.md")
    client.ask(first.id, revise="Only the toll")
    assert b"The Vell Tunnel is 4 km long" in note and client.file(first.id, "note.md") == note


def test_a_report_written_after_more_work_outranks_a_revision(run, client, script, tunnel):
    script.review = (unmet("Look again"),)
    first = run(docs=tunnel, max_iterations=1)
    revised = client.ask(first.id, revise="Only the toll")
    script.task = "Nothing more."
    resumed = taskmill.run(resume=first.id, max_iterations=5)
    assert [version.id for version in resumed.versions] == [revised.id, first.id]
    assert text_of(resumed).startswith("It is 4 km long")
