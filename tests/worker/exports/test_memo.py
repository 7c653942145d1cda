"""A deliverable reads like a memo, and its sources read as words."""

import io
import subprocess
from pathlib import Path

import docx
import lxml.html
import pypdfium2
import pytest
from docx.enum.section import WD_ORIENT
from hypothesis import given
from hypothesis import strategies as st

from support.processes import program
from support.views import cell, citation, memo_of, result, row, table
from taskmill.exports import citations, page, word
from taskmill.retrieval.file_names import File, short_names
from taskmill.service.views import Counts, OutdatedReview
from taskmill_planner.text.language import phrases_in


def in_word(*arguments, **options):
    return docx.Document(io.BytesIO(word.as_word(memo_of(*arguments, **options), {})))


def test_a_one_page_briefing_is_one_page_with_its_evidence_after_it():
    quote = "Revenue rose in each segment, as prices and volumes were both higher. " * 3
    cited = [citation(n, quote, "in/10-K.pdf", location=f"page {n}") for n in range(1, 41)]
    said = [f"Revenue in that segment rose over the year to 458 [{n}]." for n in range(1, 41)]
    parts = [f"## Part {n}\n\n{' '.join(said[n::4])}" for n in range(4)]
    checks = "Claims: 40 supported."
    report = "\n\n".join(["# Acme in 2025", *parts, checks])
    found = result(report, cited, short_names={"in/10-K.pdf": "10-K.pdf"})
    Path("a.docx").write_bytes(word.as_word(memo_of(found, checks=checks), {}))
    profile = f"-env:UserInstallation={Path('profile').absolute().as_uri()}"
    command = [program("soffice"), profile, "--headless", "--convert-to", "pdf", "a.docx"]
    subprocess.run(command, check=True, capture_output=True)
    first, second, *_ = (p.get_textpage().get_text_range() for p in pypdfium2.PdfDocument("a.pdf"))
    assert (first.count("458"), first.split()[-1], "segment, as" in first) == (40, "1", False)
    assert second.split()[:6] == [*checks.split(), "Sources", "10-K.pdf", "[1]"]
    assert "(page 1)" in " ".join(second.split())


def test_a_location_leaves_out_the_long_caption_of_a_table():
    caption = "Invoice A-1 Date: 3 November Bill to: Tarn Ltd, 4 Mill Lane, Leeds"
    places = [f"page 2, by OCR, {caption}, table 1, row 3", "page 2, Fees, table 1, row 3"]
    short = [citations.location(citation(1, "| a |", location=place)) for place in places]
    assert short == ["page 2, by OCR, table 1, row 3", places[1]]


def test_marks_stand_on_the_line_and_lead_to_their_quotes():
    cited = [citation(n, "It is so.") for n in range(1, 8)]
    document = in_word(result("It was 458[7][1][2][3][5].", cited))
    assert document.paragraphs[1].text.replace("\u00a0", " ") == "It was 458 [1–3, 5, 7]."
    body = document.element.body
    assert body.xpath("//w:hyperlink/@w:anchor") == ["source1", "source5", "source7"]
    assert "source5" in body.xpath("//w:bookmarkStart/@w:name")
    assert not body.xpath("//w:vertAlign") and not document.styles["Citation Mark"].font.superscript


@pytest.mark.parametrize(
    ("report", "objective", "opening"),
    [
        ("Assumption: EU.\n\n# Choose Elm\n\nIt is.", "Go", ["Choose Elm", "Assumption: EU."]),
        ("It is.", "Who built it?", ["Who built it?", "It is."]),
        ("It is.", "Compare them all. " * 9, ["Report", "It is."]),
        ("# Sales doubled [unverified]", "Go", ["Go", "Sales doubled [unverified]"]),
        ("# One\n\n# Two", "Go", ["Go", "One"]),
    ],
)
def test_the_title_is_short_and_hides_no_doubt(report, objective, opening):
    paragraphs = in_word(result(report, objective=objective)).paragraphs
    assert [paragraph.text for paragraph in paragraphs[:2]] == opening


def test_a_large_table_is_shown_in_part_on_its_side_under_a_repeated_header():
    columns = {f"term_{n}": "text" for n in range(14)}
    rows = [row(f"d/{n}.md", dict.fromkeys(columns, cell("England and Wales"))) for n in range(40)]
    shown = table(
        columns, rows, counts=Counts(rows=1300, done=1200, failed=0, pending=0, excluded=100)
    )
    document = in_word(result("It is [1].", [citation(1, "So.")]), shown)
    sides = [section.orientation for section in document.sections]
    assert sides == [WD_ORIENT.PORTRAIT, WD_ORIENT.LANDSCAPE, WD_ORIENT.PORTRAIT]
    assert (
        "These are the first 40 of its 1,200 rows. These are the first 12 of its 14 columns. "
        "The whole table, with its quotes, is in table.xlsx."
    ) in [paragraph.text for paragraph in document.paragraphs]
    assert len(document.element.body.xpath("//w:tr[1]//w:tblHeader")) == 1


def test_the_result_table_shows_doubts_and_what_a_reviewer_did():
    outdated = OutdatedReview(review="confirmed", value=1, unit=None, note="")
    fees = [
        cell(1200, unit="GBP", review="corrected", was=120, was_unit="GBP", note="<b>typo"),
        cell(5.5, unit="GBP", review="confirmed"),
        cell(7, unit="GBP", state="unverified"),
        cell(8, unit="GBP", outdated_review=outdated),
        cell(None),
    ]
    shown = table({"fee": "number"}, [row("a.md", {"fee": fee}) for fee in fees])
    expected = [
        "Fee (GBP)",
        "1,200.00 corrected by a reviewer from “120 GBP” (<b>typo)",
        "5.50 confirmed by a reviewer",
        "7.00 unverified",
        "8.00 changed since its review; needs another look",
        "not stated",
    ]
    column = in_word(result("It is."), shown).tables[0].columns[1]
    assert [place.text.replace("\n", " ") for place in column.cells] == expected
    html = lxml.html.fromstring(page.as_page(memo_of(result("It is."), shown), {}).decode())
    assert [place.text_content() for place in html.xpath("//tr/*[2]")] == expected


@pytest.mark.parametrize(
    ("quote", "fields", "said"),
    [
        ("| Year: 2021 | Sales: $4 |", {}, "Year: 2021; Sales: $4"),
        (
            "|Oars|14|",
            {"passage": "|Lot|Count|\n|-|-:|\n|Nets|3|\n|Oars|14|"},
            "Lot: Oars; Count: 14",
        ),
        ("Use a | b here.", {}, "Use a | b here."),
        (
            "| row_id: t1.1 | fee: 3 | fee_unit: GBP | fee_state: found | is_late: True |",
            {"query": "FROM results"},
            "fee: 3 GBP; is late: yes",
        ),
        (
            "| fee: NULL | fee_state: unverified | count_star(): 2 |",
            {"query": "FROM results"},
            "fee: –; fee state: unverified; count: 2",
        ),
    ],
)
def test_a_row_reads_as_labels_and_values(quote, fields, said):
    assert citations.words(citation(1, quote, **fields), {}, phrases_in("en")) == said


def test_extracts_from_one_place_share_a_line_of_the_sources():
    cited = [citation(1, "It is old."), citation(2, "It is red."), citation(3, "It leaks.", "b.md")]
    text = result("- It is old [1].\n- It is red [2].\n\nIt is wet [3].", cited).markdown()
    assert text.endswith('## Sources\n\n- [1] [2] a.pdf\n- [3] b.md: "It leaks."\n')


def test_only_a_whole_path_is_shortened():
    said = "d/a.md. Not d/a.md.bak, old/d/a.md or https://x.org/d/a.md"
    assert citations.shortened(said, {"d/a.md": "a.md"}) == said.removeprefix("d/")


@given(st.sets(st.lists(st.sampled_from("abc"), min_size=1, max_size=4).map("/".join)))
def test_a_short_name_fits_no_other_file(paths):
    names = short_names([File(path, path, "", "") for path in paths])
    for path, name in names.items():
        assert [other for other in paths if f"/{other}".endswith(f"/{name}")] == [path]
    assert len({names.get(path, path) for path in paths}) == len(paths)
