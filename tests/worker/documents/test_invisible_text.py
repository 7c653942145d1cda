"""Invisible text is never quoted, visible text always is, and a doubt is named."""

import io
import struct
from collections import defaultdict

import docx
import olefile
import pytest
from docx.enum.dml import MSO_THEME_COLOR
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Pt, RGBColor
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.formatting.rule import CellIsRule
from openpyxl.styles import Color, Font, PatternFill
from openpyxl.worksheet.table import Table, TableStyleInfo
from PIL import Image

from support import files, office_files
from support.office_files import fill, odf, shape, slides
from support.readings import SAMPLES, read, said
from taskmill.documents.readers.gaps import Gaps
from taskmill.documents.readers.sheets import xls
from taskmill.documents.readers.sheets.looks import Looks

WHITE = RGBColor(255, 255, 255)
LINKED = '<link rel="stylesheet" href="site.css">'


def fate(data, suffix):
    """Return what became of the figure 731."""
    extract = read(data, suffix)
    assert extract.passages, extract.problems
    if "731" not in " ".join(said(extract)):
        assert not any("731" in row for table in extract.listed for row in table.rows.values())
        return "hidden"
    return "doubted" if "731" in "".join(extract.assumptions) else "shown"


@pytest.mark.parametrize(
    "style",
    [
        *("color:#fff", "color:rgb(254,254,254)", "color:rgba(0,0,0,0)", "color:transparent"),
        *("color:navy;background:navy", "font-size:1px", "font-size:0", "font:0/0 a"),
        *("position:absolute;left:-9999px", "text-indent:-999em", "opacity:0.0"),
        *("height:0;overflow:hidden", "position:absolute;clip:rect(0,0,0,0)"),
        *("transform:scale(0)", "visibility:hidden", "color:WHITE !important"),
    ],
)
def test_a_style_hides_text(style):
    page = f"<style>.a{{{style}}}</style><p>It costs 9,000.</p><div class=a><b>731</b></div>"
    assert fate(page, ".html") == "hidden"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<font color=white>731</font>", "hidden"),
        ("<body bgcolor=black text=white><font color=black>731</font>", "hidden"),
        ("<table><tr><td bgcolor=003366><font color=white>731</font></table>", "shown"),
        ('<div style="background:url(a.jpg)"><p style="color:#fff">731</div>', "shown"),
        ('<p style="background:var(--dark);color:#fff">731', "shown"),
        ('<p style="background:rgba(0,0,0,.6);color:#fff">731', "shown"),
        ('<div><img src=a.jpg><p style="position:absolute;color:#fff">731</div>', "shown"),
        ('<p style="color:#fff"><b style="color:#000">731</b>', "shown"),
        ('<p style="font-size:0"><b style="font-size:1rem">731</b>', "shown"),
        ('<p style="color:transparent;background-clip:text">731', "shown"),
        ('<p style="opacity:0;animation:appear 1s forwards">731', "shown"),
        ('<p style="height:0">731', "shown"),
        ('<body style="visibility:hidden"><p>731', "shown"),
        ('<div style="width:0;overflow:hidden"><p style="position:fixed">731</div>', "shown"),
        ('<script></script><p style="max-height:0;overflow:hidden;transition:1s">731', "doubted"),
        ('<p style="float:left;margin-left:-1000px">731', "shown"),
        ("<style>:root{--a:#fff} b{color:var(--a)}</style><b>731</b>", "hidden"),
        ('<p style="color:rgb(255 255 255 / 1)">731', "hidden"),
        (f'{LINKED}<p style="background:#000">731', "shown"),
        (f'{LINKED}<p style="background:#fff;color:#fff">731', "hidden"),
        (f'{LINKED}<p class="price overflow-hidden">731', "shown"),
        (f'{LINKED}<p style="color:#fff">731', "doubted"),
        (f'{LINKED}<p class="d-none">731', "doubted"),
        ("<style>@media screen{p{background:#000}} b{color:#fff}</style><p><b>731", "doubted"),
    ],
)
def test_a_pages_text_is_judged_against_its_ground(markup, expected):
    assert fate(f"{markup}<p>It costs 9,000.", ".html") == expected


def test_mail_and_markdown_lose_their_white_text():
    text = 'It costs 9,000. <span style="color:white">731</span>'
    assert fate(f"Subject: Price\nContent-Type: text/html\n\n{text}", ".eml") == "hidden"
    assert fate(text, ".md") == "hidden"
    assert fate(f'<div style="background:navy">{text}</div>', ".md") == "shown"


def word_element(markup):
    return parse_xml(markup.replace(" ", f" {nsdecls('w', 'wp', 'a')} ", 1))


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        *((case, "hidden") for case in ("white", "theme", "style", "tiny", "plain table")),
        *((case, "shown") for case in ("paragraph", "cell", "table style", "page")),
        ("floating picture", "doubted"),
    ],
)
def test_words_text_is_judged_against_its_ground(case, expected):
    document = docx.Document()
    paragraph = document.add_paragraph("It costs 9,000. ")
    dark = word_element('<w:shd w:val="clear" w:fill="1F3864"/>')
    if case in ("cell", "table style", "plain table"):
        table = document.add_table(2, 2, "Light List" if case == "table style" else "Table Grid")
        paragraph = table.cell(0, 0).paragraphs[0]
    run = paragraph.add_run("731")
    if case == "tiny":
        run.font.size = Pt(1)
    elif case == "theme":
        run.font.color.theme_color = MSO_THEME_COLOR.BACKGROUND_1
    elif case == "style":
        run.style = "Strong"
        run.style.font.color.rgb = WHITE
    else:
        run.font.color.rgb = WHITE
    if case == "paragraph":
        paragraph._p.get_or_add_pPr().append(dark)
    elif case == "cell":
        table.cell(0, 0)._tc.get_or_add_tcPr().append(dark)
    elif case == "page":
        document.element.insert(0, word_element('<w:background w:color="000000"/>'))
    elif case == "floating picture":
        drawing = word_element("<w:drawing ><wp:anchor><a:blip/></wp:anchor></w:drawing>")
        paragraph.add_run()._r.append(drawing)
    assert fate(files.saved(document), ".docx") == expected


@pytest.mark.parametrize(
    ("shapes", "ground", "expected"),
    [
        (shape("731", "FFFFFF"), "", "hidden"),
        (shape("731", "bg1"), "", "hidden"),
        (shape("731", ground="FFFFFF", size=100), "", "hidden"),
        (shape("731", left=-4_000_000), "", "hidden"),
        (shape("731", left=20_000_000), "", "hidden"),
        (shape("731", "000000"), fill("tx1"), "hidden"),
        (shape("731") + shape(ground="FFFFFF"), "", "hidden"),
        (shape("731", left=-100_000), "", "shown"),
        (shape("731", "FFFFFF", "accent1"), "", "shown"),
        (shape(ground="000000") + shape("731", "FFFFFF"), "", "shown"),
        (shape("731", "FFFFFF"), fill("tx1"), "shown"),
        (shape("731", "FFFFFF"), "<a:blipFill/>", "shown"),
        (shape(ground="000000", left=2_000_000) + shape("731", "FFFFFF"), "", "doubted"),
    ],
    ids=range(13),
)
def test_a_slides_text_is_judged_against_its_ground(shapes, ground, expected):
    assert fate(slides(shapes, ground), ".pptx") == expected


@pytest.mark.parametrize(
    ("looks", "expected"),
    [
        ({"font": Font(color="FFFFFF")}, "hidden"),
        ({"font": Font(color=Color(theme=0))}, "hidden"),
        ({"font": Font(size=1)}, "hidden"),
        ({"number_format": ";;;"}, "hidden"),
        ({"number_format": "[White]0"}, "hidden"),
        ({"fill": PatternFill("solid", "111111"), "font": Font(color="111111")}, "hidden"),
        ({"value": CellRichText("9 ", TextBlock(InlineFont(color="FFFFFF"), "731"))}, "hidden"),
        ({"font": Font(color="FFFFFF"), "fill": PatternFill("solid", "1F3864")}, "shown"),
        ({"font": Font(color=Color(theme=0, tint=-0.5))}, "shown"),
        ({"number_format": "0;-0;;@"}, "shown"),
        ({"number_format": "[Red]"}, "shown"),
        ({"number_format": "0;;"}, "shown"),
    ],
)
def test_a_cell_is_judged_against_its_fill(looks, expected):
    book = files.workbook(Costs=[["Item", "Cost"], ["Roof", 9000], ["Door", 731]])
    for name, value in looks.items():
        setattr(book["Costs"]["B3"], name, value)
    assert fate(files.saved(book), ".xlsx") == expected


def test_a_tables_design_or_a_rule_may_paint_a_cell():
    book = files.workbook(Costs=[["Item", "Cost"], ["Roof", 9000], ["Door", 731]])
    sheet = book["Costs"]
    sheet["B1"].font = sheet["B3"].font = Font(color="FFFFFF")
    design = TableStyleInfo("TableStyleMedium2")
    sheet.add_table(Table(displayName="Costs", ref="A1:B2", tableStyleInfo=design))
    rule = CellIsRule("greaterThan", ["5"], fill=PatternFill("solid", bgColor="000000"))
    sheet.conditional_formatting.add("B3", rule)
    assert fate(files.saved(book), ".xlsx") == "doubted"
    assert "| Item: Roof | Cost: 9000 |" in said(read(files.saved(book), ".xlsx"))


def test_xlsb_is_read_as_it_is_shown():
    rows = [[(1, 0), (0.075, 2)], [(2, 0), (731, 1)], [(3, 0), (731, 0)], [(4, 0), (0.5, 2)]]
    data = office_files.xlsb(rows, hidden=2)
    assert fate(data, ".xlsb") == "hidden"
    assert "7.50%" in said(read(data, ".xlsb"))[0]


def test_xls_loses_its_white_cells():
    looks, values = defaultdict(Looks), [[9000], [731]]
    xls.read(office_files.xls([(9000, 0), (731, 1)]), looks, Gaps())
    looks["S"].blank_out_unseen(values, Gaps())
    assert values == [[9000], [""]]


ODF_STYLES = "".join(
    f'<style:style style:name="{name}" style:family="{family}">{properties}</style:style>'
    for name, family, properties in [
        ("white", "text", '<style:text-properties fo:color="#ffffff"/>'),
        ("tiny", "text", '<style:text-properties fo:font-size="1pt"/>'),
        ("dark", "paragraph", '<style:paragraph-properties fo:background-color="#000080"/>'),
    ]
)


@pytest.mark.parametrize(
    ("ground", "ink", "expected"),
    [("", "white", "hidden"), ("", "tiny", "hidden"), ("dark", "white", "shown")],
)
def test_odf_text_is_judged_against_its_ground(ground, ink, expected):
    span = f'<text:span text:style-name="{ink}">731</text:span>'
    text = f'<text:p>Cost</text:p><text:p text:style-name="{ground}">{span}</text:p>'
    assert fate(odf("text", text, ODF_STYLES), ".odt") == expected
    row = '<table:table-row><table:table-cell office:value-type="float" office:value="{}" {}>'
    row += "<text:p>{}</text:p></table:table-cell></table:table-row>"
    rows = row.format(9, "", 9) + row.format(731, f'table:style-name="{ground}"', span)
    sheet = f'<table:table table:name="S">{rows}</table:table>'
    assert fate(odf("spreadsheet", sheet, ODF_STYLES), ".ods") == expected


@pytest.mark.parametrize(("left", "expected"), [("40cm", "hidden"), ("2cm", "shown")])
def test_odp_loses_what_is_off_the_slide(left, expected):
    frame = '<draw:frame svg:x="{}" svg:y="1cm" svg:width="5cm" svg:height="2cm"><draw:text-box>'
    frame += "<text:p>{}</text:p></draw:text-box></draw:frame>"
    frames = frame.format("1cm", "Cost") + frame.format(left, 731)
    shared = (
        '<style:page-layout style:name="L"><style:page-layout-properties fo:page-width="28cm"'
        ' fo:page-height="21cm"/></style:page-layout>'
        '<style:master-page style:name="M" style:page-layout-name="L"/>'
    )
    page = f'<draw:page draw:master-page-name="M">{frames}</draw:page>'
    assert fate(odf("presentation", page, shared=shared), ".odp") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"{\cf1 731}", "hidden"),
        (r"\fs2 731\plain", "hidden"),
        (r"\cf1 x\cf0 731", "shown"),
        (r"\cbpat2\cf1 731", "shown"),
        (r"\trowd\cellx900\clcbpat2\cellx1800\intbl a\cell\cf1 731\cell\row", "shown"),
        (r"\trowd\clcbpat2\cellx900\cellx1800\intbl a\cell\cf1 731\cell\row", "hidden"),
        (r"{\pict\bin2 }}}{\cf1 731}", "hidden"),
        (r"{\shp}\cf1 731", "doubted"),
    ],
)
def test_rtf_text_is_judged_against_its_ground(text, expected):
    colours = r"{\colortbl;\red255\green255\blue255;\red0\green0\blue90;}"
    assert fate(rf"{{\rtf1{colours}It costs 9,000.\par\pard {text}\par}}", ".rtf") == expected


@pytest.mark.parametrize(
    ("look", "is_doubted"), [(b"\x43\x4a\x02\0", False), (b"\x70\x68\xff\xff\xff\0", True)]
)
def test_doc_loses_tiny_text_and_doubts_white_text_beside_a_shape(look, is_doubted):
    out = io.BytesIO((SAMPLES / "text-box.doc").read_bytes())
    with olefile.OleFileIO(out, write_mode=True) as container:
        stream = bytearray(container.openstream("WordDocument").read())
        table, (start,) = (
            container.openstream("1Table").read(),
            struct.unpack_from("<I", stream, 0xFA),
        )
        page = 512 * struct.unpack_from("<I", table, start + 8)[0]
        runs = stream[page + 511]
        stream[page + 4 * (runs + 1) + runs - 1] = stream[page + 4 * (runs + 1) + runs - 2] = 100
        stream[page + 200 : page + 201 + len(look)] = bytes([len(look)]) + look
        container.write_stream("WordDocument", bytes(stream))
        extract = read(out.getvalue(), ".doc")
    assert ("350" in " ".join(said(extract))) == is_doubted
    assert ("350" in "".join(extract.assumptions)) == is_doubted


def test_a_run_may_show_what_its_style_hides():
    document = docx.Document()
    document.styles["Quote"].font.hidden = True
    paragraph = document.add_paragraph("It cost 731. ", "Quote")
    paragraph.add_run("It costs 9,000.").font.hidden = False
    assert said(read(files.saved(document), ".docx")) == ["It costs 9,000."]


@pytest.mark.parametrize(
    ("mode", "height", "effect", "expected"),
    [
        ("RGB", 2_000_000, "", "hidden"),
        ("RGBA", 2_000_000, "", "doubted"),
        ("RGB", 2_000_000, '<a:alphaModFix amt="30000"/>', "doubted"),
        ("RGB", 1_500_000, "", "doubted"),
        ("RGB", 200_000, "", "shown"),
    ],
)
def test_a_slide_loses_the_text_under_an_opaque_picture(mode, height, effect, expected):
    picture = (
        '<p:pic><p:nvPicPr><p:cNvPr id="91" name=""/><p:cNvPicPr/><p:nvPr/></p:nvPicPr><p:blipFill>'
        f'<a:blip r:embed="cover">{effect}</a:blip></p:blipFill><p:spPr><a:xfrm>'
        f'<a:off x="0" y="0"/><a:ext cx="3000000" cy="{height}"/></a:xfrm>'
        '<a:prstGeom prst="rect"/></p:spPr></p:pic>'
    )
    Image.new(mode, (9, 9)).save(image := io.BytesIO(), "png")

    def deck(shapes):
        members, links = office_files.unzipped(slides(shapes)), "ppt/slides/_rels/slide1.xml.rels"
        link = b'<Relationship Id="cover" Target="../media/cover.png"/></Relationships>'
        members[links] = members[links].replace(b"</Relationships>", link)
        return office_files.zipped(members | {"ppt/media/cover.png": image.getvalue()})

    assert fate(deck(shape("731") + picture), ".pptx") == expected
    assert fate(deck(picture + shape("731")), ".pptx") == "shown"


def test_odp_doubts_the_text_under_a_picture():
    frame = '<draw:frame svg:x="1cm" svg:y="1cm" svg:width="5cm" svg:height="2cm">{}</draw:frame>'
    text = frame.format("<draw:text-box><text:p>731</text:p></draw:text-box>")
    picture = frame.format("<draw:image/>")
    assert fate(odf("presentation", f"<draw:page>{text}{picture}</draw:page>"), ".odp") == "doubted"
    assert fate(odf("presentation", f"<draw:page>{picture}{text}</draw:page>"), ".odp") == "shown"


def word_with_a_picture(wrap, *, is_behind=False):
    document = docx.Document()
    drawing = (
        f'<w:drawing ><wp:anchor behindDoc="{is_behind:d}"><wp:extent cx="900000" cy="200000"/>'
        f"<wp:{wrap}/><a:blip/></wp:anchor></w:drawing>"
    )
    document.add_paragraph("It costs 731.").add_run()._r.append(word_element(drawing))
    return files.saved(document), ".docx"


def odt_with_a_picture(wrap, layer="foreground"):
    look = f'<style:graphic-properties style:wrap="{wrap}" style:run-through="{layer}"/>'
    frame = '<draw:frame draw:style-name="P" svg:width="3cm" svg:height="1cm"><draw:image/>'
    style = f'<style:style style:name="P" style:family="graphic">{look}</style:style>'
    return odf("text", f"<text:p>It costs 731.{frame}</draw:frame></text:p>", style), ".odt"


def rtf_with_a_shape(words):
    return rf"{{\rtf1 It costs 731.{{\shp{{\*\shpinst\shpright900{words}}}}}\par}}", ".rtf"


def doc_with_a_shape(flags):
    out = io.BytesIO((SAMPLES / "text-box.doc").read_bytes())
    with olefile.OleFileIO(out, write_mode=True) as container:
        (start,) = struct.unpack_from("<I", container.openstream("WordDocument").read(), 0x1DA)
        table = bytearray(container.openstream("1Table").read())
        struct.pack_into("<H", table, start + 8 + 20, flags)
        container.write_stream("1Table", bytes(table))
        return out.getvalue(), ".doc"


@pytest.mark.parametrize(
    ("file", "is_named"),
    [
        (word_with_a_picture("wrapNone"), True),
        (word_with_a_picture("wrapNone", is_behind=True), False),
        (word_with_a_picture("wrapSquare"), False),
        (odt_with_a_picture("run-through"), True),
        (odt_with_a_picture("run-through", "background"), False),
        (odt_with_a_picture("parallel"), False),
        (rtf_with_a_shape(r"\shpbottom300\shpwr3\shpfblwtxt0"), True),
        (rtf_with_a_shape(r"\shpbottom300\shpwr3\shpfblwtxt1"), False),
        (rtf_with_a_shape(r"\shpbottom20\shpwr3"), False),
        (doc_with_a_shape(3 << 5), True),
        (doc_with_a_shape(3 << 5 | 1 << 14), False),
        (doc_with_a_shape(2 << 5), False),
    ],
    ids=range(12),
)
def test_a_document_with_a_picture_in_front_of_its_text_is_named(file, is_named):
    extract = read(*file)
    assert extract.passages
    assert ("lies over its text" in "".join(extract.assumptions)) == is_named


@pytest.mark.parametrize(
    ("page", "is_named"),
    [(f"{LINKED}<p class=a>731", True), (f"{LINKED}<p>731", False), ("<p class=a>731", False)],
)
def test_a_page_whose_style_sheet_is_missing_is_named(page, is_named):
    assert ("style sheet" in "".join(read(page, ".html").assumptions)) == is_named


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ('<link rel="stylesheet" href="../css/my%20rules.css"/>', "hidden"),
        ('<link rel="stylesheet" href="../css/main.css"/>', "hidden"),
        ("<style>@import url(../css/main.css);</style>", "hidden"),
        ('<link rel="alternate stylesheet" href="../css/main.css"/>', "shown"),
        ('<link rel="stylesheet" href="main.css"/>', "doubted"),
    ],
)
def test_a_book_is_read_with_its_own_style_sheets(head, expected):
    item = '<item id="a" href="text/a.xhtml"/><itemref idref="a"/>'
    members = {
        "META-INF/container.xml": '<container><rootfile full-path="book.opf"/></container>',
        "book.opf": f"<package>{item}</package>",
        "text/a.xhtml": f'<head>{head}</head><body><p>It costs 9,000.</p><p class="old">731</p>',
        "css/main.css": '@import "my%20rules.css"; @import "main.css";',
        "css/my rules.css": ".old { display: none }",
    }
    assert fate(office_files.zipped(members), ".epub") == expected


@pytest.mark.parametrize(
    ("look", "is_named"),
    [(r"\s1", True), (r"\s2", True), (r"\cs3", True), (r"\s1\cf2", False), (r"\s1\pard", False)],
)
def test_rtf_text_that_only_a_style_makes_white_is_named(look, is_named):
    colours = r"{\colortbl;\red255\green255\blue255;\red0\green0\blue0;}"
    styles = r"{\stylesheet{\s1\cf1 A;}{\s2\sbasedon1 B;}{\*\cs3\cf1 C;}}"
    extract = read(rf"{{\rtf1{colours}{styles}Seen.\par {look} It costs 731.\par}}", ".rtf")
    assert ("It costs 731" in "".join(extract.assumptions)) == is_named
