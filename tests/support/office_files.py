"""Small office files that are written by hand, for the formats that no library here writes."""

import io
import struct
import zipfile

from PIL import Image

from support.readings import SAMPLES

_ODF = {"fo": "xsl-fo-compatible", "svg": "svg-compatible", "draw": "drawing"}
_ODF |= {name: name for name in ("office", "text", "style", "table", "form")}
_ODF_NAMES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in _ODF.items()
)


def zipped(members):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def unzipped(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: archive.read(name) for name in archive.namelist()}


def picture(width=800, height=500):
    Image.new("L", (width, height)).save(out := io.BytesIO(), "png")
    return out.getvalue()


def odf(kind, body, styles="", shared=""):
    """`kind` is "text", "spreadsheet" or "presentation"."""
    content = (
        f"<office:document-content {_ODF_NAMES}><office:automatic-styles>{styles}"
        f"</office:automatic-styles><office:body><office:{kind}>{body}</office:{kind}>"
        "</office:body></office:document-content>"
    )
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "content.xml": content,
            "styles.xml": f"<office:document-styles {_ODF_NAMES}>{shared}</office:document-styles>",
            "META-INF/manifest.xml": "<manifest/>",
        }
    )


def fill(colour):
    kind = "srgbClr" if len(colour) == 6 else "schemeClr"
    return f'<a:solidFill><a:{kind} val="{colour}"/></a:solidFill>'


def shape(text="", ink="", ground="", left=0, size=1800):
    return (
        '<p:sp><p:nvSpPr><p:cNvPr id="90" name=""/><p:cNvSpPr/><p:nvPr/></p:nvSpPr><p:spPr>'
        f'<a:xfrm><a:off x="{left}" y="0"/><a:ext cx="3000000" cy="2000000"/></a:xfrm>'
        '<a:prstGeom prst="rect"/>'
        f"{ground and fill(ground)}</p:spPr><p:txBody><a:bodyPr/><a:p><a:r>"
        f'<a:rPr sz="{size}">{ink and fill(ink)}</a:rPr><a:t>{text}</a:t></a:r></a:p>'
        "</p:txBody></p:sp>"
    )


def slides(shapes, ground=""):
    """Return the sample slides, with more shapes on the first."""
    members = unzipped((SAMPLES / "slides.pptx").read_bytes())
    slide = members["ppt/slides/slide1.xml"].decode()
    slide = slide.replace("</p:spTree>", f"{shapes}</p:spTree>")
    if ground:
        slide = slide.replace("<p:spTree>", f"<p:bg><p:bgPr>{ground}</p:bgPr></p:bg><p:spTree>")
    return zipped(members | {"ppt/slides/slide1.xml": slide})


def record(kind, body=b""):
    """Return a record of XLSB that has under 128 bytes."""
    number = [kind] if kind < 128 else [kind & 127 | 128, kind >> 7]
    return bytes([*number, len(body)]) + body


def wide(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def xlsb(rows, hidden):
    """Each cell is a number and its style: 0 for plain, 1 for white, and 2 for a percentage."""
    fonts = [struct.pack("<H10xB3x3sx", 220, 5, ink) + bytes(5) for ink in (b"\0\0\0", b"\xff" * 3)]
    looks = [struct.pack("<4H8x", 0, code, font, 0) for code, font in ((0, 0), (0, 1), (10, 0))]
    styles = [record(43, font) for font in fonts] + [record(45, bytes(68))]
    styles += [record(617, struct.pack("<I", 3)), *(record(47, look) for look in looks)]
    sheet = [record(129), record(148, struct.pack("<4I", 0, len(rows) - 1, 0, 1)), record(145)]
    for number, row in enumerate(rows):
        sheet.append(record(0, struct.pack("<I7xB5x", number, 0x10 * (number == hidden))))
        for column, (value, style) in enumerate(row):
            sheet.append(record(5, struct.pack("<IId", column, style, value)))
    book = [record(131), record(143), record(156, bytes(8) + wide("a") + wide("Rates"))]
    link = '<Relationship Id="a" Target="worksheets/sheet1.bin"/>'
    return zipped(
        {
            "xl/workbook.bin": b"".join([*book, record(144), record(157, bytes(26)), record(132)]),
            "xl/_rels/workbook.bin.rels": f"<Relationships>{link}</Relationships>",
            "_rels/.rels": '<Relationships><Relationship Id="b" Target="xl/workbook.bin" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"/></Relationships>',
            "xl/styles.bin": b"".join([*styles, record(618)]),
            "xl/worksheets/sheet1.bin": b"".join([*sheet, record(146), record(130)]),
        }
    )


def xls(cells):
    """Each cell of the one column is a number and its style: 0 for plain, and 1 for white."""

    def biff(kind, body=b""):
        return struct.pack("<HH", kind, len(body)) + body

    def start(kind):
        return biff(0x809, struct.pack("<HHHH8x", 0x600, kind, 0, 1997))

    def sheet_at(offset):
        return biff(0x85, struct.pack("<IHBB", offset, 0, 1, 0) + b"S")

    head = start(5) + biff(0x42, struct.pack("<H", 1200))
    for ink in (8, 9):
        head += biff(0x31, struct.pack("<HHHH6xBB", 200, 0, ink, 400, 1, 0) + b"A")
    for font in (0, 1):
        head += biff(0xE0, struct.pack("<HHH3xB10x", font, 0, 1, 0xFC))
    head += sheet_at(len(head) + len(sheet_at(0)) + 4) + biff(0x0A)
    numbers = (
        biff(0x203, struct.pack("<HHHd", row, 0, style, value))
        for row, (value, style) in enumerate(cells)
    )
    return head + start(0x10) + b"".join(numbers) + biff(0x0A)
