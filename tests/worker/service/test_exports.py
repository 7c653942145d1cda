"""A deliverable as files to send, in which users' and models' text stays text."""

import io
import re
import subprocess
import sys
from pathlib import Path

import docx
import lxml.html
import pytest
from markdown_it import MarkdownIt

from support.script import call, cite, plan, results_in
from support.table import copying, reporting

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
    assert "2*3*4 <img src=x>" in page.get_element_by_id(target).find(".//blockquote/mark").text


def test_the_word_file_has_real_headings_tables_and_charts(written, client):
    document = docx.Document(io.BytesIO(client.file(written.id, "report.docx")))
    assert (document.paragraphs[0].style.name, document.paragraphs[0].text) == ("Title", "Codes")
    assert "2*3*4 <img src=x>" in document.paragraphs[1].text
    assert [cell.text for cell in document.tables[0].rows[1].cells] == ["Oars", "14\u00a0[2]"]
    assert len(document.inline_shapes) == 1
    said = [paragraph.text for paragraph in document.paragraphs]
    assert said[said.index("Sources") - 1].startswith("Claims: ")
    assert any(line.startswith(f"[1]\t“{QUOTE}” (") for line in said)


def test_the_files_are_written_though_nobody_reads_the_output(written):
    command = [sys.executable, "-m", "taskmill", "result", written.id, "--out", "out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()
    assert Path("out/report.md").read_text() == written.markdown()


def test_a_computed_figure_is_cited_in_words_and_its_long_row_is_one_quote(run, client, script):
    wide = ", ".join(f"max(lot) || repeat(' net', 40) AS c{n}" for n in range(12))
    query = f"SELECT sum(count) AS in_stock, {wide} FROM stock"

    def agent(asked):
        if not results_in(asked):
            return call("SQL", query=query)
        return f"There are 17 {cite(asked, 'in_stock: 17')}."

    Path("d").mkdir()
    Path("d/stock.csv").write_text("lot,count\nOars,14\nNets,3\n")
    script.plan, script.task = plan("How many are in stock?"), agent
    result = run(docs="d")
    (cited,) = result.citations
    assert (cited.query, cited.quote.count("Oars")) == (query, 12)
    listed = client.file(result.id, "sources.md").decode()
    assert "1. Computed from stock.csv: in stock: 17; c0: Oars net" in listed
    word = docx.Document(io.BytesIO(client.file(result.id, "report.docx")))
    page = lxml.html.fromstring(client.file(result.id, "report.html"))
    assert page.xpath("//details[not(@open)]/pre/text()") == [query]
    for text in (listed, result.markdown(), *(paragraph.text for paragraph in word.paragraphs)):
        assert not re.search(r"SELECT|\||d/stock", text)


def test_a_short_name_differs_from_those_of_files_that_are_not_cited(run, script):
    for year in ("2024", "2025"):
        Path(f"d/{year}").mkdir(parents=True)
        Path(f"d/{year}/fees.md").write_text(f"The fee of {year} is due.")
    script.plan = plan("Which fee is due?")
    script.task = lambda asked: f"One is due {cite(asked, 'fee of 2025')}."
    assert '\n1. 2025/fees.md: "The fee of 2025 is due."' in run(docs="d").markdown()


def test_a_revision_keeps_its_objective_as_its_title_and_its_table(run, client, script):
    Path("d").mkdir()
    Path("d/a.md").write_text("The law is Scots.")
    script.row, script.task = copying, reporting
    result = run("Review the contracts.", docs="d", column=["law=Which law?"])
    script.revise = "ANSWER: One\n\nThere is 1 row [1]."
    revised = client.ask(result.id, revise="Make it shorter")
    word = docx.Document(io.BytesIO(client.file(revised.id, "report.docx")))
    assert [paragraph.text[:20] for paragraph in word.paragraphs[:2]] == [
        "Review the contracts",
        "There is 1 row\u00a0[1].",
    ]
    assert [cell.text for cell in word.tables[0].rows[1].cells] == ["a.md", "Scots"]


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
