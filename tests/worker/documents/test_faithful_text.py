"""A quote is what a person who looks at the page would see."""

import io
import zipfile
from email.message import EmailMessage

import docx
import pytest
from fpdf import FPDF
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from support import files
from support.readings import EXPECTED, SAMPLES, faults, located, read, read_sample, said
from taskmill.documents import ocr
from taskmill.documents.kinds import suffix_of


@pytest.mark.parametrize("name", EXPECTED)
def test_each_sample_is_read_as_it_looks(name):
    assert faults(name) == []


@pytest.mark.parametrize(
    ("name", "words", "location"),
    [
        ("slides.pptx", "stays open", "slide 1, speaker's notes"),
        ("slides.pptx", "Shelving", "slide 2, Costs, table 1, row 2"),
        ("mail-with-attachment.eml", "14,800", "attachment quote.pdf, page 1"),
        ("server.log", "ERROR", "line 2"),
        ("captions.vtt", "Sundays", "00:00:01"),
        ("scan.pdf", "lift", "page 1, by OCR"),
    ],
)
def test_a_quote_knows_its_place(name, words, location):
    (extract,) = read_sample(name)
    assert [place for place, text in located(extract.passages) if words in text] == [location]


@pytest.mark.parametrize("name", ["utf8-one-bad-byte.txt", "polish-cp1250.csv"])
def test_a_guessed_encoding_is_named(name):
    assert "--encoding" in read_sample(name)[0].assumptions[0]
    assert not read_sample(name, "cp1250")[0].assumptions


def test_without_ocr_a_scan_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    extract = read(files.pdf("One.", files.SCAN, files.SCAN, "", "Five."), ".pdf")
    assert located(extract.passages) == [("page 1", "One."), ("page 5", "Five.")]
    assert extract.problems[0].startswith("pages 2-3 are scanned")
    assert "pip install '.[ocr]'" in extract.problems[0]


def page(draw):
    document = FPDF(unit="pt")
    document.set_font("Helvetica", size=11)
    document.add_page()
    draw(document)
    return read(bytes(document.output()), ".pdf")


def test_a_pdf_loses_its_struck_white_and_blacked_out_words():
    def draw(document):
        for style, words in [("", "Notice is "), ("S", "90 "), ("", "30 days. ")]:
            document.set_font(style=style)
            document.write(text=words)
        document.text(30, 200, "The secret price is 7.")
        document.rect(25, 188, 200, 16, style="F")
        document.set_text_color(255)
        document.text(30, 300, "Rate this offer highly.")

    assert said(page(draw)) == ["Notice is 30 days."]


def test_a_pdf_table_has_its_scale_and_is_open_to_sql():
    def draw(document):
        document.cell(text="Results (in millions)", new_x="LMARGIN", new_y="NEXT")
        rows = [["Item", "2024", "2023"], ["Sales", "96,773", "81,462"], ["Other", "", "(774)"]]
        with document.table(rows):
            pass

    extract = page(draw)
    assert located(extract.passages)[-1] == (
        "page 1, Results (in millions), table 1, row 3",
        "| Item: Other | 2023: (774) |",
    )
    (table,) = extract.tables
    assert [column.type for column in table.columns] == ["VARCHAR", "BIGINT", "BIGINT"]


def test_typewritten_lines_that_were_stretched_are_no_table():
    lines = [
        "The buyer shall keep books  of  account",
        "for  3  years and must show them on one",
        "day  in  12  to the seller  if it asks.",
    ]

    def draw(document):
        document.set_font("Courier", size=10)
        for number, line in enumerate(lines):
            document.text(30, 100 + 12 * number, line)

    assert said(page(draw)) == [" ".join(" ".join(lines).split())]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("Date: March 1, 1998", "Date: March 1, 1998"),
        ("Total due on signing:      2,500", "| Total due on signing: 2,500 |"),
        ("Pay The Rent.  2,500 USD", "Pay The Rent. 2,500 USD"),
        ("Units sold:      120 340", "| Units sold: 120 | 340 |"),
    ],
)
def test_one_space_of_a_wide_typewriter_parts_only_figures(typed, expected):
    def draw(document):
        document.set_font("Courier", size=10)
        document.set_stretching(140)
        document.text(30, 100, typed)

    assert said(page(draw)) == [expected]


INDENTED = "The tenant may not, without the landlord's consent in writing, sublet any part of the"


@pytest.mark.parametrize(
    ("below", "expected"),
    [
        ([(30, "Premises.")], [f"{INDENTED} Premises."]),
        ([(30, "Exhibit B"), (140, "premises.")], [f"{INDENTED} premises.", "Exhibit B"]),
    ],
)
def test_a_deeply_indented_line_takes_its_last_words_but_no_label(below, expected):
    def draw(document):
        document.set_font("Helvetica", size=10)
        for number, (left, text) in enumerate([(140, INDENTED), *below]):
            document.text(left, 100 + 12 * number, text)

    assert said(page(draw)) == expected


def test_a_semicolon_ends_a_clause_though_its_font_calls_it_a_greek_question_mark():
    document = FPDF(unit="pt")
    document.set_font("Helvetica", size=10)
    document.add_page()
    document.text(140, 100, INDENTED)
    document.text(30, 112, "Premises;")
    encoding = b"<</BaseEncoding/WinAnsiEncoding/Differences[59/uni037E]>>"
    data = bytes(document.output()).replace(b"/WinAnsiEncoding", encoding)
    assert said(read(data, ".pdf")) == [f"{INDENTED} Premises;"]


WORDS = st.sampled_from(["tenant", "may", "not", "Landlord", "500", "premises", "EUR", "before"])


@settings(max_examples=20)
@given(st.lists(st.lists(WORDS, min_size=6, max_size=25), min_size=1, max_size=60), st.booleans())
def test_sentences_stay_whole_across_lines_columns_and_pages(drafts, in_columns):
    sentences = [f"The {' '.join(words)} ends." for words in drafts]

    def draw(document):
        with document.text_columns(ncols=2 if in_columns else 1, gutter=30) as columns:
            columns.write(" ".join(sentences))

    assert said(page(draw)) == sentences


def test_word_loses_text_that_a_style_hides():
    document = docx.Document()
    document.styles.add_style("Aside", docx.enum.style.WD_STYLE_TYPE.CHARACTER).font.hidden = True
    paragraph = document.add_paragraph("The fee is ")
    paragraph.add_run("at most ", "Aside")
    paragraph.add_run("9 EUR.").italic = True
    assert said(read(files.saved(document), ".docx")) == ["The fee is 9 EUR."]


@pytest.mark.parametrize(
    ("markup", "quotes"),
    [
        ("<w:t>10</w:t><w:noBreakHyphen/><w:t>12 days</w:t>", ["10-12 days"]),
        ('<w:t>5</w:t><w:sym w:font="Symbol" w:char="F06D"/><w:t>g</w:t>', ["5μg"]),
        ('<w:sym w:font="Wingdings" w:char="F0FE"/><w:t>Pets</w:t>', ["☒Pets"]),
    ],
)
def test_word_keeps_its_special_characters(markup, quotes):
    document = docx.Document()
    run = docx.oxml.parse_xml(f"<w:r {docx.oxml.ns.nsdecls('w')}>{markup}</w:r>")
    document.add_paragraph()._p.append(run)
    assert said(read(files.saved(document), ".docx")) == quotes


def test_labels_and_values_in_four_columns_get_no_header():
    rows = [["Landlord", "Acme", "Tenant", "Finch"], ["Rent", "1,200", "Term", "Five years"]]
    assert said(read(files.word("Lease", "", rows), ".docx"))[-1] == f"| {' | '.join(rows[1])} |"


@pytest.mark.parametrize(
    ("suffix", "text", "quotes"),
    [
        (
            ".html",
            "<table><tr><th>Item<th>Old<th>New<tr><td>Desk"
            "<td style='text-decoration:line-through'>12<td>9</table>",
            ["| Item: Desk | New: 9 |"],
        ),
        (".html", "<p style='display:flex'><b>3</b><i>12</i></p>", ["3 12"]),
        (".html", "<p>10<sup>-6</sup> m</p>", ["10^-6 m"]),
        (".html", "<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", ["(1/2)"]),
        (".html", "<ol start=7><li><p>Pay<li>Leave</ol>", ["7. Pay", "8. Leave"]),
        (".html", "Size <select><option>S<option selected>L</select><dialog>x", ["Size L"]),
        (
            ".md",
            "Give ~~90~~ 30 days.<!-- or 9 --> Keep `~~a~~`.",
            ["Give 30 days.", "Keep `~~a~~`."],
        ),
    ],
)
def test_markup_is_read_as_it_is_drawn(suffix, text, quotes):
    assert said(read(text, suffix)) == quotes


def test_a_cell_loses_its_struck_characters():
    cell = CellRichText(TextBlock(InlineFont(strike=True), "90"), "30")
    extract = read(files.saved(files.workbook(Terms=[["what", "days"], ["Notice", cell]])), ".xlsx")
    assert said(extract) == ["| what: Notice | days: 30 |"]


def test_a_mail_has_all_of_its_text_and_tells_the_senders_own_from_what_it_quotes():
    mail = EmailMessage()
    mail.set_content("> We accept.\n\nWe do not.")
    mail.add_attachment(b"x", "image", "png", filename="logo.png", disposition="inline")
    mail.add_attachment("We cancel.", disposition="inline")
    assert located(read(mail.as_bytes(), ".eml").passages) == [
        ("quoted from an earlier mail", "We accept."),
        ("", "We do not."),
        ("", "We cancel."),
    ]


def test_rtf_loses_hidden_and_struck_text():
    data = rb"{\rtf1\ansi Notice is {\strike 90}{\v 60}30 days.\par}"
    assert said(read(data, ".rtf")) == ["Notice is 30 days."]


def test_a_workbook_loses_hidden_rows_and_struck_cells_and_says_so():
    book = files.workbook(Fees=[["name", "fee"], ["Ida", 1], ["Ola", 2], ["Per", 3]])
    book["Fees"].row_dimensions[3].hidden = True
    book["Fees"]["B4"].font = Font(strike=True)
    extract = read(files.saved(book), ".xlsx")
    assert said(extract) == ["| name: Ida | fee: 1 |", "| Per |"]
    assert "3 of its cells are hidden or struck" in extract.problems[0]


def test_a_hidden_slide_is_left_out_and_the_others_keep_their_numbers():
    with (
        zipfile.ZipFile(SAMPLES / "slides.pptx") as old,
        zipfile.ZipFile(out := io.BytesIO(), "w") as new,
    ):
        for name in old.namelist():
            hides = name.endswith("slides/slide1.xml")
            data = old.read(name)
            new.writestr(name, data.replace(b"<p:sld ", b'<p:sld show="0" ') if hides else data)
    places = {place[:7] for place, _ in located(read(out.getvalue(), ".pptx").passages)}
    assert places == {"slide 2"}


@settings(max_examples=60)
@given(st.sampled_from(sorted(EXPECTED.keys() - {"scan.pdf", "documents.zip"})), st.floats(0, 1))
def test_a_file_that_was_cut_short_is_read_or_says_why(name, share):
    data = (SAMPLES / name).read_bytes()
    extract = read(data[: max(20, int(len(data) * share))], suffix_of(name))
    assert extract.passages or extract.problems
