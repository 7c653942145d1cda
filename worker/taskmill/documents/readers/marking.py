"""This module edits an office file so that anydoc reports what it would otherwise lose.

anydoc reports struck and italic text, through every kind of style. So before it reads a file,
hidden or deleted text is made struck, and raised text is made italic, in place of the real italics.
Slides, headers and footers get a paragraph that marks them.
"""

import io
import posixpath
import re
import struct
import zipfile
from collections.abc import Callable, Iterator
from typing import Any

import olefile
from lxml import etree

SLIDE = re.compile(r"\ue000slide (\d+)")
MARGIN = re.compile(r"\ue000(header|footer)")
_ODF = "urn:oasis:names:tc:opendocument:xmlns"

_ANY = re.compile(b"")
_SYMBOLS = "abcdefghijklmnopqrstuvwxyzDSW£³±´¸°¹»®·", "αβχδεφγηιϕκλμνοπθρστυϖωξψζΔΣΩ≤≥±×÷°≠≈→•"
_SIGNS = {
    "Symbol": dict(zip(map(ord, _SYMBOLS[0]), _SYMBOLS[1], strict=True)),
    "Wingdings": dict(zip(b"o\xa8qx\xfd\xfe\xfb\xfc\xe0", "☐☐☐☒☒☒✗✓→", strict=True)),
}

Parts = dict[str, Any]  # the root of each XML file in an archive


def marked(data: bytes, kind: str) -> bytes:
    match kind:
        case "docx":
            return edited(data, r"word/\w+\.xml", _docx)
        case "pptx":
            return edited(
                data, r"ppt/(presentation|(slides|notesSlides)/\w+)\.xml|ppt/_rels/.*", _pptx
            )
        case "odt" | "odp":
            return edited(data, r"(content|styles)\.xml", _odf)
        case "rtf":
            return _rtf(data)
        case "doc":
            return _doc(data)
        case _:
            return data


def edited(
    data: bytes, wanted: str, edit: Callable[[Parts], None], only_with: re.Pattern[bytes] = _ANY
) -> bytes:
    """Return the archive after `edit` has changed the files whose names and contents match."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        names = old.namelist()
        found = ((name, old.read(name)) for name in names if re.fullmatch(wanted, name))
        parts = {name: etree.fromstring(xml) for name, xml in found if only_with.search(xml)}
        if not parts:
            return data
        edit(parts)
        for name in names:
            new.writestr(name, etree.tostring(parts[name]) if name in parts else old.read(name))
    return out.getvalue()


def _spell_out_signs(root: Any, w: str) -> None:
    """Turn into text the hyphens, symbols and check boxes that Word stores as special elements."""
    for element in list(root.iter(f"{w}noBreakHyphen", f"{w}sym")):
        code = int(element.get(f"{w}char", "0"), 16) & 0xFF
        signs = _SIGNS.get(element.get(f"{w}font", ""), {})
        element.text = "-" if element.tag.endswith("Hyphen") else signs.get(code, "\ufffd")
        element.tag = f"{w}t"
    for box in list(root.iterfind(f".//{w}r/{w}fldChar/{w}ffData/{w}checkBox")):
        states = [box.find(f"{w}{name}") for name in ("checked", "default")]
        value = next((s.get(f"{w}val", "1") for s in states if s is not None), "0")
        tick = "☒" if value in ("1", "true", "on") else "☐"
        next(box.iterancestors(f"{w}r")).addprevious(_nested([f"{w}r", f"{w}t"], tick))


def _docx(parts: Parts) -> None:
    for root in parts.values():
        w = root.tag.rpartition("}")[0] + "}"
        _spell_out_signs(root, w)
        etree.strip_elements(root, f"{w}i", f"{w}iCs")
        for element in list(root.iter(f"{w}vanish", f"{w}vertAlign")):
            value, properties = element.get(f"{w}val", "true"), element.getparent()
            if value == "superscript":
                etree.SubElement(properties, f"{w}i")
            elif value in ("true", "1", "on"):
                etree.strip_elements(properties, f"{w}strike", f"{w}dstrike")
                etree.SubElement(properties, f"{w}strike")
    for body in (b for root in parts.values() for b in root.findall("{*}body")):
        w = body.tag.removesuffix("body")
        for margin in ("header", "footer"):
            roots = [root for name, root in parts.items() if name.startswith(f"word/{margin}")]
            for root in {"".join(root.itertext()): root for root in roots}.values():
                body.append(_nested([f"{w}p", f"{w}r", f"{w}t"], f"\ue000{margin}"))
                body.extend(list(root))


def _pptx(parts: Parts) -> None:
    for root in parts.values():
        for run in root.iter("{*}rPr"):
            run.set("i", "1" if run.get("baseline", "0").rstrip("%").lstrip("0").isdigit() else "0")
        for properties in list(root.iterfind(".//{*}cNvPr[@hidden='1']")):
            shape = properties.getparent().getparent()
            shape.getparent().remove(shape)
    targets = {r.get("Id"): r.get("Target") for r in parts["ppt/_rels/presentation.xml.rels"]}
    for number, entry in enumerate(list(parts["ppt/presentation.xml"].iter("{*}sldId")), 1):
        target = next(targets[value] for key, value in entry.items() if key.endswith("}id"))
        slide = parts.get(posixpath.normpath(posixpath.join("ppt", target)).lstrip("/"))
        if slide is None or slide.get("show") in ("0", "false"):
            entry.getparent().remove(entry)
            continue
        p = slide.tag.removesuffix("sld")
        a = p.replace("presentationml", "drawingml")
        path = [f"{p}sp", f"{p}txBody", f"{a}p", f"{a}r", f"{a}t"]
        slide.find(f".//{p}spTree").append(_nested(path, f"\ue000slide {number}"))


def _odf(parts: Parts) -> None:
    style, text, draw, shows = (
        f"{{{_ODF}:{name}:1.0}}" for name in ("style", "text", "drawing", "presentation")
    )
    hidden_pages = set()
    for root in parts.values():
        for look in root.iter(f"{style}text-properties"):
            is_raised = re.match(r"super|[1-9]", look.get(f"{style}text-position", ""))
            look.set(
                f"{{{_ODF}:xsl-fo-compatible:1.0}}font-style", "italic" if is_raised else "normal"
            )
            if look.get(f"{text}display") == "none":
                look.set(f"{style}text-line-through-style", "solid")
        for look in root.iterfind(f".//*[@{shows}visibility='hidden']"):
            hidden_pages.add(look.getparent().get(f"{style}name"))
        for section in list(root.iterfind(f".//{text}section[@{text}display='none']")):
            section.getparent().remove(section)
        etree.strip_elements(root, f"{text}hidden-text", f"{text}page-number", with_tail=False)
    for number, page in enumerate(list(parts["content.xml"].iter(f"{draw}page")), 1):
        if page.get(f"{draw}style-name") in hidden_pages:
            page.getparent().remove(page)
        else:
            path = [f"{draw}frame", f"{draw}text-box", f"{text}p"]
            page.append(_nested(path, f"\ue000slide {number}"))


def _nested(tags: list[str], text: str) -> Any:
    outer = inner = etree.Element(tags[0])
    for tag in tags[1:]:
        inner = etree.SubElement(inner, tag)
    inner.text = text
    return outer


def _rtf(data: bytes) -> bytes:
    words = {b"v": b"strike", b"deleted": b"strike", b"i": b"outl", b"super": b"i"}
    words[b"nosupersub"] = b"i0"
    control_word = re.compile(rb"\\([a-z]+|\\)")
    return control_word.sub(lambda found: b"\\" + words.get(found[1], found[1]), data)


# The numbers of character properties in Word's binary format, as [MS-DOC] 2.6.1 lists them.
_STRUCK, _ITALIC, _OUTLINED, _SCRIPT = 0x0837, 0x0836, 0x0838, 0x2A48
_UNSEEN = (0x083C, 0x0800, 0x2A53)  # hidden, deleted, and double strikethrough
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, None, 3)  # indexed by a property's top three bits
_PAGE_BYTES = 512


def _doc(data: bytes) -> bytes:
    with olefile.OleFileIO(out := io.BytesIO(data), write_mode=True) as container:
        stream = bytearray(container.openstream("WordDocument").read())
        table = f"{stream[11] >> 1 & 1}Table"
        if not container.exists(table) or stream[11] & 1:  # from before 1997, or encrypted
            return data
        for at in _doc_properties(stream, container.openstream(table).read()):
            number, value = struct.unpack_from("<HB", stream, at)
            if number in _UNSEEN and value not in (0, 0x80):
                struct.pack_into("<HB", stream, at, _STRUCK, 1)
            elif number == _SCRIPT and value == 1:
                struct.pack_into("<H", stream, at, _ITALIC)
            elif number == _ITALIC:
                struct.pack_into("<H", stream, at, _OUTLINED)
        container.write_stream("WordDocument", bytes(stream))
        return out.getvalue()


def _doc_properties(stream: bytearray, table: bytes) -> Iterator[int]:
    """Yield the offset of each character property, in the pages that the file's table lists."""
    start, size = struct.unpack_from("<II", stream, 0xFA)
    count = max(0, size - 4) // 8
    for number in struct.unpack_from(f"<{count}I", table, start + 4 * (count + 1)):
        page = (number & 0x3FFFFF) * _PAGE_BYTES
        runs = stream[page + _PAGE_BYTES - 1]
        offsets = page + 4 * (runs + 1)
        for offset in set(stream[offsets : offsets + runs]) - {0}:
            at = page + 2 * offset + 1
            end = at + stream[at - 1]
            while at + 3 <= end:
                yield at
                at += 2 + (_OPERAND_BYTES[stream[at + 1] >> 5] or 1 + stream[at + 2])
