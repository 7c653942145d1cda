"""What stands beside a document's running text is read, or is named as not read."""

import base64
import io
from email.message import EmailMessage
from types import SimpleNamespace

import docx
import oxmsg
import pytest
import xlsxwriter
from docx.shared import Cm
from openpyxl.styles import Font

from support import files
from support.office_files import odf, picture, slides, unzipped, zipped
from support.readings import located, read, said
from taskmill.documents.decoding import Unreadable
from taskmill.documents.readers import read_passages
from taskmill.documents.readers.gaps import UNREAD_PICTURES

SCRIPT = '<script src="app.js"></script>'


def names_a_picture(data, suffix):
    extract = read(data, suffix)
    is_named = ", not read" in " ".join(said(extract))
    assert extract.problems == (UNREAD_PICTURES,) * is_named
    return is_named


@pytest.mark.parametrize(("width", "is_named"), [(14, True), (3, False)])
def test_a_large_picture_is_named_and_a_logo_is_not(width, is_named):
    document = docx.Document()
    document.add_paragraph("Sales rose.")
    document.add_picture(io.BytesIO(picture()), Cm(width))
    assert names_a_picture(files.saved(document), ".docx") == is_named
    size = f'<a:off x="0" y="0"/><a:ext cx="{Cm(width)}" cy="{Cm(width)}"/>'
    shape = (
        f"<p:pic><p:blipFill><a:blip/></p:blipFill><p:spPr><a:xfrm>{size}</a:xfrm></p:spPr></p:pic>"
    )
    assert names_a_picture(slides(shape), ".pptx") == is_named
    frame = f'<draw:frame svg:width="{width}cm" svg:height="{width}cm"><draw:image/></draw:frame>'
    assert names_a_picture(odf("text", f"<text:p>Sales rose.{frame}</text:p>"), ".odt") == is_named
    drawn = rf"{{\pict\pngblip\picwgoal{width * 567}\pichgoal{width * 567} {picture().hex()}}}"
    assert names_a_picture(rf"{{\rtf1 Sales rose.{drawn}\par}}", ".rtf") == is_named
    mail = EmailMessage()
    mail.set_content(f'<p>Sales rose.<img src="cid:a" width={width * 38}>', "html")
    mail.add_related(picture(), "image", "png", cid="<a>")
    assert names_a_picture(mail.as_bytes(), ".eml") == is_named


@pytest.mark.parametrize(
    ("markup", "is_named"),
    [
        ('<img src="sales-chart.png">', True),
        ('<figure><img src="a.png"></figure>', True),
        ('<img src="a.png" width=600 height=400 alt="Sales by month">', True),
        ("<svg><text>1</text><text>2</text><text>3</text></svg>", True),
        (f'<img src="data:image/png;base64,{base64.b64encode(picture()).decode()}">', True),
        ('<img src="logo.png" width=600 height=400>', False),
        ('<img src="team.jpg" width=600 height=400 alt="Our team">', False),
        ('<img src="photograph.png">', False),
        ('<svg width=16 height=16 class="chart"><path/></svg>', False),
    ],
    ids=range(9),
)
def test_a_pages_charts_are_named_and_its_ornaments_are_not(markup, is_named):
    assert names_a_picture(f"<p>Sales rose.</p>{markup}", ".html") == is_named


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        ("line", "=Sheet1!B1:B3", ["| 5 | Sales: 0.1 |", "| 7 | Sales: 0.3 |"]),
        ("scatter", "=Sheet1!B1:B3", ["| 5 | Sales: 0.1 |", "| 7 | Sales: 0.3 |"]),
        ("line", "=[1]Other!B1:B3", ["[Chart, not read]"]),
    ],
)
@pytest.mark.filterwarnings("ignore:Unknown worksheet")
def test_a_charts_stored_values_keep_their_categories(kind, values, expected):
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        sheet, chart = book.add_worksheet(), book.add_chart({"type": kind})
        sheet.write_column("A1", [5, 6, 7])
        sheet.write_column("B1", [0.1, None, 0.3])
        chart.add_series({"name": "Sales", "categories": "=Sheet1!A1:A3", "values": values})
        sheet.insert_chart("D1", chart)
    name = "http://schemas.openxmlformats.org/drawingml/2006/chart"
    frame = f'<a:graphic><a:graphicData uri="{name}"><chart xmlns="{name}" r:id="c"/>'
    members = unzipped(
        slides(f"<p:graphicFrame>{frame}</a:graphicData></a:graphic></p:graphicFrame>")
    )
    members["ppt/charts/chart1.xml"] = unzipped(out.getvalue())["xl/charts/chart1.xml"]
    link = b'<Relationship Id="c" Type="chart" Target="../charts/chart1.xml"/></Rel'
    links = "ppt/slides/_rels/slide1.xml.rels"
    members[links] = members[links].replace(b"</Rel", link)
    assert set(expected) <= set(said(read(zipped(members), ".pptx")))


def test_a_sheets_text_box_is_read_and_its_picture_is_named():
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        sheet = book.add_worksheet("Costs")
        sheet.insert_textbox("C1", "Prices exclude tax.")
        sheet.insert_image("C20", "a.png", {"image_data": io.BytesIO(picture())})
    assert ("Costs", "Prices exclude tax.") in located(read(out.getvalue(), ".xlsx").passages)
    assert names_a_picture(out.getvalue(), ".xlsx")


def test_the_headers_and_footers_of_rtf_and_odt_are_read():
    rtf = r"{\rtf1{\header\pard Offer 17.\par}{\footerf\pard Tax 42.\par}\pard Body.\par}"
    master = (
        '<style:master-page style:name="M"><style:header><text:p>Offer 17.</text:p></style:header>'
        "<style:footer><text:p>Tax 42.</text:p></style:footer></style:master-page>"
    )
    odt = odf("text", "<text:p>Body.</text:p>", shared=master)
    expected = [("", "Body."), ("page header", "Offer 17."), ("page footer", "Tax 42.")]
    assert located(read(rtf, ".rtf").passages) == located(read(odt, ".odt").passages) == expected


def test_an_odt_forms_values_are_read():
    form = (
        '<office:forms><form:form><form:text form:id="a" form:current-value="Nora Eklund"/>'
        '<form:checkbox form:id="b" form:label="Resident" form:current-state="checked"/>'
        '</form:form></office:forms><text:p>Applicant:<draw:control draw:control="a"/></text:p>'
        '<text:p><draw:control draw:control="b"/></text:p>'
        "<text:p>Car: <text:text-input>KLM 482</text:text-input></text:p>"
    )
    expected = ["Applicant: Nora Eklund", "☒ Resident", "Car: KLM 482"]
    assert said(read(odf("text", form), ".odt")) == expected


def test_a_lowered_figure_stays_apart_from_the_one_before():
    document = docx.Document()
    document.add_paragraph("It is 101").add_run("2").font.subscript = True
    assert said(read(files.saved(document), ".docx")) == ["It is 101_2"]
    assert said(read("<p>101<sub>2</sub> of CO<sub>2</sub>", ".html")) == ["101_2 of CO2"]


def test_a_paragraph_is_numbered_at_its_styles_level():
    document = docx.Document()
    numbering = document.part.numbering_part.element
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="decimal"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for at, text in enumerate(["%1", "%1.%2"])
    )
    names = docx.oxml.ns.nsdecls("w")
    definition = f'<w:abstractNum {names} w:abstractNumId="77">{levels}</w:abstractNum>'
    numbering.insert(0, docx.oxml.parse_xml(definition))
    number = numbering.add_num(77).numId
    for level, style in enumerate(["Body Text", "Body Text 2"]):
        given = document.styles[style].element.get_or_add_pPr().get_or_add_numPr()
        given.get_or_add_ilvl().val, given.get_or_add_numId().val = level, number
        document.add_paragraph("Rent", style)
    assert said(read(files.saved(document), ".docx"))[-1] == "1.1 Rent"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_a_mail_may_be_saved_as_utf_16(encoding):
    mail = "Subject: Rent\nContent-Type: text/plain; charset=utf-16\n\nThe café pays €900.\n"
    assert said(read(mail.encode(encoding), ".eml")) == ["Subject: Rent", "The café pays €900."]


def test_a_space_after_a_mails_transfer_encoding_changes_nothing():
    assert said(read("Content-Transfer-Encoding: base64 \n\nUmVudC4=\n", ".eml")) == ["Rent."]


def test_outlooks_recipients_keep_their_kinds(monkeypatch):
    recipients = [
        SimpleNamespace(
            name=name,
            email_address="a@example.com",
            properties=SimpleNamespace(int_prop_value={0x0C15: kind}.get),
        )
        for kind, name in enumerate(["Ida", "Per", "Nora"], 1)
    ]
    empty = dict.fromkeys(["sender", "subject", "sent_date", "body", "html_body"], "")
    message = SimpleNamespace(recipients=recipients, attachments=(), **empty)
    monkeypatch.setattr(oxmsg.Message, "load", lambda _: message)
    found = [line.split(" <")[0] for line in said(read(b"mail", ".msg"))]
    assert found == ["To: Ida", "Cc: Per", "Bcc: Nora"]


@pytest.mark.parametrize(
    "body",
    [
        '<noscript>Bitte aktivieren Sie JavaScript.</noscript><div id="root"></div>',
        '<div id="app"><p>読み込み中…</p></div>',
        "<header>Acme</header><app-root>Loading...</app-root><footer>© 2025 Acme</footer>",
        '<h1>Acme</h1><div id="root"></div>',
    ],
)
def test_a_shell_for_scripts_is_unread(body):
    with pytest.raises(Unreadable, match="without JavaScript"):
        read_passages(f"<title>Acme</title><body>{body}{SCRIPT}".encode(), ".html", "a")


def test_a_short_page_with_a_script_is_read():
    for body in ("<main><p>A crossing costs 12 EUR</p></main>", "<div>We are closed today.</div>"):
        extract = read(body + SCRIPT, ".html")
        assert extract.passages
        assert not extract.problems
    extract = read(f'<p>These are our fares.</p><div id="fares"></div>{SCRIPT}', ".html")
    assert said(extract) == ["These are our fares.", "[Left to JavaScript, not read]"]
    assert "without JavaScript" in extract.problems[0]


def test_a_second_header_labels_the_rows_below_it():
    rows = ["<th>Room<th>Desks<th>Chairs", "<td>Hall<td>4<td>9"]
    rows += ["<th>Van<th>Seats<th>Doors", "<td>Blue<td>3<td>5"]
    found = said(read(f"<table><tr>{'<tr>'.join(rows)}</table>", ".html"))
    assert found == ["| Room: Hall | Desks: 4 | Chairs: 9 |", "| Van: Blue | Seats: 3 | Doors: 5 |"]


def sheet(rows, *merged):
    book = files.workbook(S=rows)
    for row in book["S"]:
        for cell in row:
            cell.font = Font(bold=row[0].value == "Name")
    for cells in merged:
        book["S"].merge_cells(cells)
    return said(read(files.saved(book), ".xlsx"))


def test_a_merged_heading_labels_its_own_columns_only():
    rows = [
        [None, "Weekday", None, "Weekend"],
        ["Site", "Adult", "Child", "Adult", "Child", "Staff"],
    ]
    assert sheet([*rows, ["Castle", 1, 2, 3, 4, 5], ["Mill", 1, 2, 3, 4, 5]], "B1:C1", "D1:E1")[
        0
    ] == (
        "| Site: Castle | Weekday Adult: 1 | Weekday Child: 2 | Weekend Adult: 3 "
        "| Weekend Child: 4 | Staff: 5 |"
    )


@pytest.mark.parametrize(
    ("caption", "merged"),
    [
        (["Key holders", "March"], ()),
        (["Key holders", None, "March"], ()),
        (["Key holders", None, "March"], ("A1:B1",)),
        (["Key holders", "Checked:", "2025-03-01"], ()),
        (["Table 1", "Key holders"], ("B1:C1",)),
    ],
)
@pytest.mark.parametrize("gap", [[], [[]]])
@pytest.mark.parametrize("keys", ["Yes", 4])
def test_a_caption_is_not_a_header(caption, merged, gap, keys):
    rows = [["Name", "Building", "Keys"], ["Ida", "Library", keys], ["Per", "Hall", keys]]
    found = sheet([caption, *gap, *rows], *merged)
    assert f"| Name: Ida | Building: Library | Keys: {keys} |" in found


def test_a_first_row_with_figures_over_words_is_not_a_header():
    assert "column_2: 7" in sheet([["Sum", 7, 3], ["Pet", "cat", "dog"], ["Hue", "red", "tan"]])[0]
