"""A deliverable as files to send, in which users' and models' text stays text."""

import io
import re
import zipfile
from pathlib import Path

import docx
import lxml.html
import pytest
from markdown_it import MarkdownIt

from support.script import call, cite, plan, results_in

QUOTE = "The code is 2*3*4 <img src=x> [go](x.html) here."
BODY = """# Codes

The **code** is 2*3*4 <img src=x> [go](x.html) ![a](http://127.0.0.1:1/a.png) [1].

| Lot | Count |
|---|--:|
| Oars | 14 [2] |

1. The code is given [1][2].
2. Use `args[0]` [1].
"""


@pytest.fixture
def written(run, script):
    def agent(asked):
        if not results_in(asked):
            return call("Chart", query="SELECT lot, count FROM stock", title="Stock")
        return f"The code is given {cite(asked, 'code')}. Oars: 14 {cite(asked, 'Oars')}."

    Path("d").mkdir()
    Path("d/<b>*a*\x1b.log").write_text(f"{QUOTE}\n")
    Path("d/stock.csv").write_text("lot,count\nOars,14\nNets,3\n")
    script.plan, script.task = plan("What is the code, and how many oars?"), agent
    script.finish = f"ANSWER: Given\n\n{BODY}"
    return run("Codes <script>", docs="d")


def test_report_md_has_no_live_markup_but_its_own(written):
    text = written.markdown()
    page = lxml.html.fromstring(MarkdownIt("commonmark").enable("table").render(text))
    assert [image.get("src") for image in page.iter("img")] == ["stock.png"]
    assert [link.get("href") for link in page.iter("a")] == ["http://127.0.0.1:1/a.png"]
    assert not page.xpath("//b | //em")
    assert page.text_content().count("2*3*4 <img src=x> [go](x.html)") == 3
    assert "\x1b" not in text


def test_the_page_stands_alone_and_a_citation_opens_its_quote(written, client):
    page = lxml.html.fromstring(client.file(written.id, "report.html"))
    assert [source[:22] for source in page.xpath("//@src")] == ["data:image/png;base64,"]
    assert not page.xpath("//script | //link | //b | //em")
    target = page.xpath("//main//button/@popovertarget")[0]
    assert "2*3*4 <img src=x>" in page.get_element_by_id(target).find(".//mark").text


def test_the_word_file_has_real_headings_tables_charts_and_footnotes(written, client):
    data = client.file(written.id, "report.docx")
    document = docx.Document(io.BytesIO(data))
    assert (document.paragraphs[0].style.name, document.paragraphs[0].text) == (
        "Heading 1",
        "Codes",
    )
    assert "2*3*4 <img src=x>" in document.paragraphs[1].text
    assert [cell.text for cell in document.tables[0].rows[1].cells] == ["Oars", "14"]
    assert len(document.inline_shapes) == 1
    archive = zipfile.ZipFile(io.BytesIO(data))
    body, notes = (archive.read(f"word/{part}.xml").decode() for part in ("document", "footnotes"))
    assert re.findall(r'footnoteReference w:id="(\d)"', body) == ["1", "2"]
    assert (body.count("NOTEREF"), "&lt;img src=x&gt;" in notes) == (3, True)


def test_format_says_what_out_writes_and_saving_again_changes_nothing(written, cli):
    for _ in range(2):
        cli("result", written.id, "--out", "out", "--format", "html", "--format", "docx")
    names = sorted(path.name for path in Path("out").iterdir())
    assert names == ["report.docx", "report.html", "report.md", "stock.png"]
    assert "Add --out" in cli("run", "Go", "--format", "html", status=2).stderr


def test_long_quotes_are_left_to_a_file_of_their_own(run, client, script):
    Path("a.md").write_text("".join(f"Kiln {n} is {'very ' * 150}hot. " for n in range(3)))
    script.plan, script.task = plan("How are the kilns?"), "Each kiln is hot [1][2][3]."
    result = run(docs="a.md")
    assert "very" not in result.markdown()
    assert "- a.md: [1] [2] [3]" in result.markdown()
    assert client.file(result.id, "sources.md").decode().count("very") == 450
