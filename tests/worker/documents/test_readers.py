"""Each kind of file gives sentences that know where they stand."""

import errno
import tempfile
from contextlib import nullcontext

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import files
from support.readings import located, read
from taskmill.documents import readers
from taskmill.documents.decoding import Unreadable
from taskmill.documents.kinds import File
from taskmill.documents.readers import read_files, read_passages
from taskmill.documents.tables.rows import line_passages, row_lines
from taskmill.local.isolation import WarmProcesses
from taskmill_config.errors import SetupError


def test_a_page_keeps_its_text_headings_tables_and_date():
    page = """<title>Oak</title><meta property="article:published_time" content="2021-03-04">
        <nav>Home</nav><script>var x;</script><p hidden>Unseen.</p>
        <main><h1>Plans</h1><div>From <b>£9</b>.</div><h2>Prices</h2><table>
        <tr><th rowspan=2>Plan<th colspan=2>Fee<tr><th>Month<th>Year
        <tr><td>Pro. Best.<td>9<td rowspan=2>90<tr><td>Team<td>12</table>
        <dl><dt>Area<dd>10<sup>2</sup></dl></main><footer>Cookies</footer>"""
    found = read_passages(page.encode(), ".HTML", "oak")
    assert {(passage.source, passage.published) for passage in found} == {("oak", "2021-03-04")}
    assert located(found) == [
        ("Plans", "From £9."),
        ("Plans > Prices, table 1, row 3", "| Plan: Pro. Best. | Fee Month: 9 | Fee Year: 90 |"),
        ("Plans > Prices, table 1, row 4", "| Plan: Team | Fee Month: 12 | Fee Year: 90 |"),
        ("Plans > Prices", "Area: 10^2"),
    ]


def test_a_date_in_the_text_is_not_the_pages_own():
    (passage,) = read("<p>The bridge opened on 3 May 1998. © 2020</p>", ".html").passages
    assert passage.published == ""


@pytest.mark.parametrize("encoding", ["cp932", "utf-8", "utf-16"])
def test_a_page_is_read_whatever_encoding_it_declares(encoding):
    page = '<meta charset="Shift_JIS"><p>青葉橋①</p>'.encode(encoding)
    assert read(page, ".html").passages[0].text == "青葉橋①"


def test_a_table_of_labels_and_values_has_no_header():
    page = "<table><tr><td>Seats<td>40<tr><td>Doors<td>2</table>"
    assert read(page, ".html").passages[0].text == "| Seats | 40 |\n| Doors | 2 |"


def test_a_pdf_is_cited_by_page():
    extract = read(files.pdf("One.", "", "Three.", password=""), ".pdf")
    assert located(extract.passages) == [("page 1", "One."), ("page 3", "Three.")]
    assert extract.passages[0].published == ""  # a file may be made years after its text


def test_a_word_document_is_cited_by_heading_and_row():
    data = files.word("Staff", "Two work here.", [["Name", "Age"], ["Ida", "41"]])
    assert located(read(data, ".docx").passages) == [
        ("Staff", "Two work here."),
        ("Staff, table 1, row 2", "| Name: Ida | Age: 41 |"),
    ]


def test_a_workbook_is_cited_by_sheet_and_the_row_that_it_shows():
    book = files.workbook(Staff=[[], [None, "Team"], [], [None, "Name", "Age"], [None, "Ida", 41]])
    assert located(read(files.saved(book), ".xlsx").passages)[-1] == (
        "Staff, Team, row 5",
        "| Name: Ida | Age: 41 |",
    )


def test_json_is_cited_by_path_or_record():
    text = '{"firm": {"tags": ["a", "b"], "staff": [{"name": "Ida", "home": {"town": "Leeds"}}]}}'
    assert located(read(text, ".json").passages) == [
        ("firm.tags", "| firm.tags: a, b |"),
        ("firm.staff, record 1", "| name: Ida | home.town: Leeds |"),
    ]


@pytest.mark.parametrize(
    ("data", "suffix", "why"),
    [
        (files.pdf(files.SCAN), ".pdf", "it holds no text"),
        (files.pdf("Secret.", password="x"), ".pdf", "it is encrypted"),
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), ".xlsx", "it is encrypted"),
        (b"\xd0\xcf\x11\xe0", ".docx", "damaged"),
        (b"words", ".docx", "damaged, or isn't DOCX"),
        (b"words", ".xlsx", "damaged, or isn't XLSX"),
        (b"<script>draw()</script>", ".html", "without JavaScript"),
        (b'{"a": 1,\n"b"}', ".json", "valid JSON at line 2"),
        (b"[" * 100_000, ".json", "nested too deeply"),
        (b'a,b\n1,"x\n2,y\n', ".csv", "quotation mark in row 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_says_why(data, suffix, why):
    extract = read(data, suffix)
    assert not extract.passages
    assert why in extract.problems[0]


def test_a_reader_that_needs_too_much_is_stopped(monkeypatch):
    monkeypatch.setattr(readers, "MEMORY_MB", 1)
    monkeypatch.setattr(readers, "PARSERS", WarmProcesses())  # a warm one would end unobserved
    table, text = read_files([File(b"a,b\n1,2", ".csv"), File(b"Fine.", ".txt")])
    assert table.problems == ("reading it needed over 1 MB of memory",)
    assert text.passages[0].text == "Fine."
    with pytest.raises(Unreadable, match="memory"):
        read_passages(b"a,b\n1,2", ".csv", "a.csv")


CELLS = st.lists(st.sampled_from(["", "A. B! ", "x\ny", "|", "語。", "w " * 200, "z" * 800]))


@given(st.lists(st.lists(CELLS.map("".join), max_size=4), max_size=4))
def test_each_line_of_a_row_is_one_sentence_that_knows_its_row(rows):
    lines = [line for n, row in enumerate(rows) for line in row_lines(f"row {n}", "abc", row)]
    assert located(line_passages(lines)) == lines
    assert sum(text.count("z") for _, text in lines) == str(rows).count("z")


@pytest.mark.parametrize("suffix", [".html", ".csv"])
@given(
    st.lists(
        st.sampled_from(
            [*'a1,;.\n\t- "', "Total", "\n\n", "<table>", "<tr>", "<td colspan=2>", "<th>", "<h2>"]
        )
    )
)
def test_no_text_breaks_a_reader(suffix, parts):
    assert "damaged" not in str(read("".join(parts), suffix).problems)


def test_a_raised_digit_in_word_stays_apart_from_its_number():
    document = docx.Document()
    document.add_paragraph("It holds 10").add_run("6").font.superscript = True
    assert read(files.saved(document), ".docx").passages[0].text == "It holds 10^6"


def test_a_full_disk_is_not_taken_for_a_damaged_file(monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryDirectory", full)
    with pytest.raises(SetupError, match="TMPDIR"):
        read("a,b\n1,2\n", ".csv")


def test_nor_is_a_folder_that_the_converted_table_cannot_be_written_to(monkeypatch, tmp_path):
    (tmp_path / "rows.parquet").mkdir()
    monkeypatch.setattr(tempfile, "TemporaryDirectory", lambda **_: nullcontext(tmp_path))
    with pytest.raises(SetupError, match="TMPDIR"):
        read("a,b\n1,2\n", ".csv")
