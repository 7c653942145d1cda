"""A table's CSV and workbook are ready to read, and show what a reviewer did."""

import csv
import io

import openpyxl

from support.views import as_csv, as_workbook, cell, citation, row, table
from taskmill.exports import workbook
from taskmill.service.views import Accuracy

CITED = [citation(n, f"Quote {n}.", "d/a.pdf", location="page 2") for n in (1, 2, 3)]
REVIEWED = table(
    {"fee": "number", "audit": "bool", "law": "text"},
    [
        row(
            "d/a.pdf",
            {
                "fee": cell(1200.5, [1], unit="GBP", review="corrected", was=12, note="Amended"),
                "audit": cell(False, [2], review="confirmed"),
                "law": cell("Scots", [3], state="unverified", reason="It names no law."),
            },
        ),
        row("d/b.pdf", {"fee": cell(None), "audit": cell(None, coverage="searched")}),
    ],
    accuracy={"fee": Accuracy(checked=20, right=19, interval=(0.76, 0.99))},
)
REVIEW = "fee: corrected by a reviewer from “12” (Amended). audit: confirmed by a reviewer."


def opened(shown, **options):
    return openpyxl.load_workbook(io.BytesIO(as_workbook(shown, CITED, **options)))


def test_the_csv_has_a_location_or_nothing_and_ends_with_the_review():
    first, second = csv.DictReader(io.StringIO(as_csv(REVIEWED, CITED)))
    assert list(first)[-3:] == ["row_state", "row_reason", "row_review"]
    assert (first["fee_location"], first["row_review"]) == ("d/a.pdf, page 2", REVIEW)
    assert (second["fee_location"], second["audit_location"], second["row_review"]) == ("", "", "")
    assert second["row_reason"] == "Not found by search: audit."


def test_an_older_table_keeps_its_own_column_row_review():
    shown = table(
        {"row_review": "text"}, [row("a", {"row_review": cell("Fine", review="confirmed")})]
    )
    (found,) = csv.DictReader(io.StringIO(as_csv(shown)))
    assert found["row_review"] == "Fine" and "confirmed" in found["row_review_2"]


def test_the_workbook_is_ready_to_read_and_print():
    sheet = opened(REVIEWED)["Table"]
    said = [1200.5, "GBP", "no", "Scots", "done", "law: It names no law.", REVIEW]
    assert [place.value for place in sheet[2]][1:-1] == said
    assert sheet["B2"].number_format == "#,##0.00"
    assert (sheet.page_setup.orientation, sheet.print_title_rows) == ("landscape", "$1:$1")
    assert sheet.sheet_properties.pageSetUpPr.fitToPage and sheet.page_setup.fitToHeight == 0
    lines = sheet.row_dimensions[2].height / 15
    assert lines * sheet.column_dimensions["H"].width >= len(REVIEW) and lines > 1


def test_each_cell_leads_to_its_quote_which_for_a_corrected_one_is_of_the_old_value():
    book = opened(REVIEWED, names={"d/a.pdf": "a.pdf"})
    lines = []
    for place in ("B2", "D2", "E2"):
        name, _, span = book["Table"][place].hyperlink.location.partition("!")
        lines.append([found.value for found in book[name.strip("'")][span][0]][2:])
    assert lines == [
        ["fee", "12", "corrected to 1200.5 GBP", "a.pdf", "page 2", "Quote 1."],
        ["audit", "no", "confirmed", "a.pdf", "page 2", "Quote 2."],
        ["law", "Scots", "unverified", "a.pdf", "page 2", "Quote 3."],
    ]


def test_reviews_have_colours_that_the_key_explains_and_an_audit_has_a_sheet():
    book = opened(REVIEWED)
    key = {place.fill.fgColor.rgb: place.value for place in book["Key"]["A"]}
    shown = [key[book["Table"][place].fill.fgColor.rgb] for place in ("B2", "D2", "E2")]
    assert shown == ["Corrected", "Confirmed", "Needs a look"]
    assert "Amended" in book["Table"]["B2"].comment.text
    assert [place.value for place in book["Accuracy"][2]] == ["fee", 20, 19, 0.95, 0.76, 0.99]
    assert "Accuracy" not in opened(REVIEWED.model_copy(update={"accuracy": {}}))


def test_a_text_too_long_for_a_cell_says_so_and_its_row_has_the_link():
    text = "a😀 " * 10_000
    shown = table({"terms": "text"}, [row("a", {"terms": cell(text, [1])})])
    sheet = opened(shown)["Table"]
    assert sheet["B2"].value.startswith("[Cut to fit a cell.")
    assert len(sheet["B2"].value.encode("utf-16-le")) // 2 in (32_766, 32_767)
    assert (sheet["B2"].hyperlink, sheet["F2"].hyperlink.location) == (None, "'Citations'!A2:H2")
    assert text in as_csv(shown, CITED)


def test_links_end_at_their_limit_and_the_key_says_so(monkeypatch):
    monkeypatch.setattr(workbook, "_MOST_LINKS", 4)
    book = opened(table({"fee": "number"}, [row("a", {"fee": cell(0, [1])})] * 3))
    fees = [(place.value, bool(place.hyperlink)) for place in book["Table"]["B"][1:]]
    assert fees == [(0, True), (0, True), (0, False)]
    assert "Only the first 4 links" in book["Key"]["B2"].value
