"""A PDF is read by position, keeps each quote's place, and names the pages worth a look."""

import io
from email.message import EmailMessage

import pypdfium2
import pytest
from fpdf import FPDF
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from support import files
from support.readings import read, read_sample, said
from taskmill.documents import ocr
from taskmill.documents.readers.pdf.faults import is_faulty
from taskmill.service import views
from taskmill_planner.deliverable import Citation
from taskmill_planner.evidence.numbering import quotes_of

PROSE = "The tenant keeps the shop front clean and pays for its lighting."


@pytest.fixture
def no_ocr(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)


def drawn(*steps):
    """Return a PDF. Each step is a text as (x, y, words), or a function that draws."""
    document = FPDF(unit="pt", format=(600, 800))
    document.set_font("Helvetica", size=10)
    document.add_page()
    for step in steps:
        step(document) if callable(step) else document.text(*step)
    return bytes(document.output())


def page(*steps):
    return read(drawn(*steps), ".pdf")


def rows(top, lefts, *lines, step=16):
    return [
        (left, top + step * at, text)
        for at, line in enumerate(lines)
        for left, text in zip(lefts, line.split("|"), strict=True)
        if text
    ]


def rectangle(*box, shade=None):
    def draw(document):
        document.set_fill_color(shade or 0)
        document.rect(*box, style="D" if shade is None else "F")

    return draw


def picture(*box):
    return lambda document: document.image(Image.new("L", (9, 9), 200), *box)


def ink(shade):
    return lambda document: document.set_text_color(shade)


def size(points):
    return lambda document: document.set_font_size(points)


def kinds(extract):
    return [(shown.page, shown.kind) for shown in extract.pictures]


def quotes(extract):
    return [quote for passage in extract.passages for quote in quotes_of(passage)]


INVOICE = [
    *rows(60, (40, 350, 450), "Bill to:|Invoice no:|2207", "Finch Bakery|Customer no:|88"),
    *rows(
        140,
        (40, 250, 350, 450),
        "Item|Hours|Rate|Amount",
        "Boiler service|2|60.00|120.00",
        "Leak search|4|50.00|200.00",
        "||Total|320.00",
    ),
    *rows(
        300,
        (40, 300),
        "Payment is due within thirty days of|Goods remain the property of the",
        "the date that stands at the top of|seller until they have been paid",
        "this invoice.|for in full.",
        step=12,
    ),
]


@settings(max_examples=15, derandomize=True)
@given(st.permutations(INVOICE))
def test_the_order_of_drawing_never_changes_the_reading(texts):
    assert said(page(*texts)) == [
        "| Bill to: | Invoice no: 2207 |",
        "| Finch Bakery | Customer no: 88 |",
        "| Item: Boiler service | Hours: 2 | Rate: 60.00 | Amount: 120.00 |",
        "| Item: Leak search | Hours: 4 | Rate: 50.00 | Amount: 200.00 |",
        "| Total | 320.00 |",
        "Payment is due within thirty days of the date that stands at the top of this invoice.",
        "Goods remain the property of the seller until they have been paid for in full.",
    ]


def test_a_heading_with_no_rule_spans_the_names_that_recur_below_it():
    lines = "|North||South|", "Site|In|Out|In|Out", "Mill|1|2|3|4", "Abbey|5|6|7|8"
    assert said(page(*rows(60, (40, 150, 220, 290, 360), *lines)))[0] == (
        "| Site: Mill | North In: 1 | North Out: 2 | South In: 3 | South Out: 4 |"
    )


def test_a_doubtful_table_keeps_its_gaps_and_gets_no_labels_but_a_picture():
    lines = "Site|In|Out|In", "Mill|1||3", "Abbey|5|6|7"
    extract = page(*rows(60, (40, 150, 220, 290), *lines))
    assert said(extract)[1:] == ["| Mill | 1 | | 3 |", "| Abbey | 5 | 6 | 7 |"]
    assert (kinds(extract), extract.tables) == ([(1, "layout")], ())


def test_a_date_stays_apart_from_the_amount_that_it_nearly_touches():
    assert said(page((40, 92, "04/04/2025"), (91.2, 92, "1,200.00"))) == [
        "| 04/04/2025 | 1,200.00 |"
    ]


def test_a_sideways_header_names_its_column():
    def sideways(document):
        for left, name in [(156, "Adult tickets"), (226, "Child tickets")]:
            with document.rotation(90, left, 100):
                document.text(left, 100, name)

    boxes = [
        rectangle(left, top, width, height)
        for left, width in [(35, 100), (135, 70), (205, 70)]
        for top, height in [(30, 78), (108, 16), (124, 16)]
    ]
    body = rows(120, (40, 150, 220), "Mill|1|2", "Abbey|5|6")
    assert said(page((40, 300, PROSE), (40, 100, "Site"), sideways, *body, *boxes))[0] == (
        "| Site: Mill | Adult tickets: 1 | Child tickets: 2 |"
    )


def test_two_columns_of_wrapped_cells_are_read_row_by_row():
    names = "roof", "door", "gate"
    texts = [
        text
        for at, name in enumerate(names)
        for text in rows(
            60 + 45 * at,
            (40, 300),
            f"Who pays for mending the {name}|The owner pays for the {name} unless",
            "after a storm?|the tenant broke it.",
            step=12,
        )
    ]
    found = [name for quote in said(page(*texts)) for name in names if name in quote]
    assert found == ["roof", "roof", "door", "door", "gate", "gate"]


@pytest.mark.parametrize(
    "hiding",
    [
        [(40, 100, "100"), rectangle(35, 88, 60, 16, shade=255)],
        [(40, 100, "100"), picture(35, 88, 60, 16)],
        [rectangle(35, 88, 60, 16, shade=120), ink(120), (40, 100, "100"), ink(0)],
        [ink(255), (40, 100, "100"), ink(0)],
        [size(1), (40, 100, "100"), size(10)],
        [(700, 100, "100")],
    ],
    ids=["painted over", "under a picture", "like its ground", "white", "tiny", "off the page"],
)
def test_hidden_text_never_replaces_the_visible(hiding):
    assert said(page(*hiding, (40, 100, "9,000"))) == ["9,000"]


def lines(*ends):
    return lambda document: [document.line(*each) for each in ends]


def four_lines(left, top, side=9):
    right, bottom = left + side, top + side
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    return lines(*((*corners[at - 1], *corners[at]) for at in range(4)))


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([four_lines(40, 92)], "☐"),
        ([four_lines(40, 92), (41.5, 100, "X")], "☒"),
        ([four_lines(40, 92), lines((40, 92, 49, 101), (40, 101, 49, 92))], "☒"),
        ([lines((40, 92, 49, 92), (40, 92, 40, 101), (40, 101, 49, 101))], ""),
        ([four_lines(31, 92), four_lines(40, 92)], ""),
    ],
    ids=["empty", "typed cross", "drawn cross", "three sides", "cells of a grid"],
)
def test_four_lines_that_close_a_small_square_are_a_tick_box(steps, expected):
    (line,) = said(page(*steps, (54, 100, "Pets")))
    assert line.replace("|", "").split() == [*expected, "Pets"]


def test_white_text_on_a_dark_ground_and_highlighted_text_stay():
    def highlight(document):
        with document.local_context(fill_opacity=0.3):
            rectangle(35, 188, 90, 16, shade=150)(document)

    steps = rectangle(35, 88, 90, 16, shade=30), ink(255), (40, 100, "Paid in full."), ink(0)
    assert said(page(*steps, (40, 200, "Sign it."), highlight)) == ["Paid in full.", "Sign it."]


@pytest.mark.parametrize(
    ("rotation", "corner"),
    [(0, (0.1, 0.25)), (90, (0.75, 0.1)), (180, (0.9, 0.75)), (270, (0.25, 0.9))],
)
def test_a_box_is_on_the_page_as_it_is_displayed(rotation, corner):
    document = pypdfium2.PdfDocument(drawn((60, 200, "Rent is due."), (60, 600, "So is tax.")))
    document[0].set_rotation(rotation)
    first, _ = quotes(read(files.saved(document), ".pdf"))
    (box,) = first.boxes
    assert box.left - 0.002 < corner[0] < box.right + 0.002
    assert box.top - 0.002 < corner[1] < box.bottom + 0.002
    assert (box.right - box.left) * (box.bottom - box.top) < 0.003


def test_a_citation_has_a_box_on_each_page_that_its_sentence_touches():
    (extract,) = read_sample("page-break.pdf")
    (quote,) = [quote for quote in quotes(extract) if "sublet" in quote.text]
    citation = views.Citation(**Citation.of(1, quote, True).model_dump())
    assert (citation.page, [box.page for box in citation.boxes]) == (1, [1, 2])


def test_a_row_has_its_own_box():
    (row,) = [quote for quote in quotes(page(*INVOICE)) if "Leak" in quote.text]
    (box,) = row.boxes
    assert 160 < box.top * 800 < 172 < box.bottom * 800 < 178


def test_a_quote_by_ocr_has_its_box_though_the_picture_lies_on_its_side():
    image = Image.new("L", (600, 300), 255)
    ImageDraw.Draw(image).text((20, 20), "The lift was inspected.", font=ImageFont.load_default(28))
    image.rotate(-90, expand=True).save(file := io.BytesIO(), "png")
    extract = read(file.getvalue(), ".png")
    ((box,),) = [quote.boxes for quote in quotes(extract)]
    assert (box.page, box.left > 0.75, box.bottom < 0.6) == (1, True, True)
    assert kinds(extract) == [(1, "scan")]


BARS = [
    rectangle(60 + 40 * at, 400 - tall, 20, tall, shade=90) for at, tall in enumerate((30, 90, 60))
]
CONTENTS = rows(200, (40, 80, 500), "1|Rent|2", "2|Repairs|5", "3|Notice|9")
SIGNATURES = rows(500, (40, 300), "By: Ida Holm|By: Per Lund", "Title: Owner|Title: Tenant")


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (BARS, ["chart"]),
        ([picture(60, 200, 300, 200)], ["chart"]),
        ([rectangle(40, 192, 9, 9), (54, 200, "Pets")], ["form"]),
        (INVOICE, ["layout"]),
        ([picture(450, 50, 100, 50), *CONTENTS, *SIGNATURES], []),
        ([picture(0, 50, 600, 750), *rows(100, (40,), *[PROSE] * 4)], []),
    ],
    ids=["bars", "photo", "tick box", "invoice", "logo, contents, signatures", "background"],
)
def test_only_a_page_that_shows_more_than_prose_gets_a_picture(steps, expected):
    assert [kind for _, kind in kinds(page((40, 30, PROSE), *steps))] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The balance was ^12.5 in May.", True),
        ("The balance was \ue02312.5 in May.", True),
        ("7KH ODQGORUG UHSDLUV RXWHU ZDOOV ZLWKLQ WZHQWB PRQWKV", True),
        ("Àðåíäàòîð îáÿçàí ñîäåðæàòü ïîìåùåíèå", True),
        ("It holds 10^6 litres, or x ^ 2.", False),
        ("\uf0b7 12 chairs\n\uf0b7 4 tables", False),
        ("Þórður á sæti í stjórn félagsins og er ábyrgur fyrir því.", False),
    ],
)
def test_a_faulty_text_layer_is_told_from_an_unusual_one(text, expected):
    assert is_faulty(text) is expected


def test_a_page_with_a_faulty_text_layer_is_a_scan(no_ocr):
    extract = read(files.pdf(PROSE, "The balance was ^12.5 in May."), ".pdf")
    assert (said(extract), kinds(extract)) == ([PROSE], [(2, "scan")])
    assert extract.problems == (extract.pictures[0].problem,)


def test_each_frame_of_an_unread_tiff_is_a_scan_with_its_problem(no_ocr):
    frame = Image.new("L", (9, 9))
    frame.save(file := io.BytesIO(), "tiff", save_all=True, append_images=[frame])
    extract = read(file.getvalue(), ".tiff")
    assert kinds(extract) == [(1, "scan"), (2, "scan")]
    assert {shown.problem for shown in extract.pictures} == set(extract.problems)


def test_a_chart_with_no_text_keeps_its_picture():
    extract = page(*BARS)
    assert (kinds(extract), extract.problems) == ([(1, "chart")], (extract.pictures[0].problem,))


def test_an_attachment_has_no_places_and_says_that_its_chart_was_not_read():
    mail = EmailMessage()
    mail.add_attachment(drawn((40, 30, PROSE), *BARS), "application", "pdf", filename="a.pdf")
    extract = read(mail.as_bytes(), ".eml")
    assert {(quote.page, quote.boxes) for quote in quotes(extract)} == {(None, ())}
    assert extract.pictures == ()
    assert extract.problems == ("attachment a.pdf: a chart or picture on page 1 wasn't read",)
