"""This module edits an office file so that anydoc reports what it would otherwise lose.

anydoc reports struck and italic text, through every kind of style. So before it reads a file,
hidden or deleted text is made struck, and raised text is made italic, in place of the real italics.
Slides, headers, footers and pictures get words that mark them.
"""

import io
import re
import zipfile
from collections.abc import Callable
from copy import deepcopy
from functools import cache, partial
from typing import Any

from lxml import etree

from taskmill.documents.readers import charts, doc, rtf
from taskmill.documents.readers.gaps import EMU_A_POINT, Gaps, is_opaque, is_sizeable
from taskmill.documents.readers.package import Parts, edited, links_of, related
from taskmill.documents.readers.visibility import odf, slides, word
from taskmill.documents.readers.visibility.colours import local_name

SLIDE = re.compile(r"\ue000slide (\d+)")
MARGIN = re.compile(r"\ue000(header|footer)")
_ODF = "urn:oasis:names:tc:opendocument:xmlns"

_SYMBOLS = "abcdefghijklmnopqrstuvwxyzDSW£³±´¸°¹»®·", "αβχδεφγηιϕκλμνοπθρστυϖωξψζΔΣΩ≤≥±×÷°≠≈→•"
_SIGNS = {
    "Symbol": dict(zip(map(ord, _SYMBOLS[0]), _SYMBOLS[1], strict=True)),
    "Wingdings": dict(zip(b"o\xa8qx\xfd\xfe\xfb\xfc\xe0", "☐☐☐☒☒☒✗✓→", strict=True)),
}


def marked(data: bytes, kind: str, gaps: Gaps) -> bytes:
    match kind:
        case "docx":
            return edited(
                data, r"word/(theme/|charts/|_rels/)?\w+\.xml(\.rels)?", partial(_docx, gaps=gaps)
            )
        case "pptx":
            wanted = r"ppt/((slide\w+|notesSlides|theme|charts)/)?(_rels/)?\w+\.xml(\.rels)?"
            return edited(data, wanted, partial(_pptx, data=data, gaps=gaps))
        case "odt" | "odp":
            return edited(data, r"(content|styles)\.xml", partial(_odf, gaps=gaps))
        case "rtf":
            return rtf.marked(data, gaps)
        case "doc":
            return doc.marked(data, gaps)
        case _:
            return data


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


def _docx(parts: Parts, gaps: Gaps) -> None:
    _prepare_word_body(parts, gaps)
    for root in parts.values():
        w = root.tag.rpartition("}")[0] + "}"
        _spell_out_signs(root, w)
        etree.strip_elements(root, f"{w}i", f"{w}iCs")
        for element in list(root.iter(f"{w}vanish", f"{w}vertAlign")):
            value, properties = element.get(f"{w}val", "true"), element.getparent()
            if value == "superscript":
                etree.SubElement(properties, f"{w}i")
            elif value == "subscript":
                _set_lowered_figure_apart(properties.getparent())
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


def _set_lowered_figure_apart(run: Any) -> None:
    """Put "_" between a digit and a subscript digit, which would otherwise read as one number."""
    before, text = next(run.itersiblings(run.tag, preceding=True), None), run.find("{*}t")
    ends_in_a_figure = before is not None and before.findtext("{*}t", "")[-1:].isdigit()
    if ends_in_a_figure and run.findtext("{*}t", "")[:1].isdigit():
        text.text = f"_{text.text}"


def _prepare_word_body(parts: Parts, gaps: Gaps) -> None:
    """Remove invisible text, name the pictures, and give paragraphs their styles' numbering."""
    for body in [b for root in parts.values() for b in root.findall("{*}body")]:
        w = body.tag.removesuffix("body")
        document = word.Document(parts, w)
        document.remove_unseen(gaps)
        document.show_what_is_unhidden(body)
        name = next(name for name, root in parts.items() if root is body.getparent())
        _name_word_pictures(body, w, _linked(parts, name), gaps)
        for properties in body.iterfind(f".//{w}pPr[{w}pStyle]"):
            # anydoc takes a style's list, but not its level in that list.
            numbering = document.inherited(document.value(properties, f"{w}pStyle"), "*/{*}numPr")
            if (
                numbering is not None
                and len(numbering) > 1
                and properties.find(f"{w}numPr") is None
            ):
                properties.append(deepcopy(numbering))


def _name_word_pictures(body: Any, w: str, linked: Parts, gaps: Gaps) -> None:
    for drawing in list(body.iter(f"{w}drawing", f"{w}pict", f"{w}object")):
        if next(drawing.iterancestors("{*}Fallback"), None) is not None:
            continue
        sizes = [
            (int(e.get("cx")) / EMU_A_POINT, int(e.get("cy")) / EMU_A_POINT)
            for e in drawing.iterfind("*/{*}extent")
        ]
        sizes += map(word.shape_size, drawing.iterfind("{*}shape"))
        if note := _drawing_note(
            drawing, linked, gaps, is_large=any(is_sizeable(*size) for size in sizes)
        ):
            drawing.addprevious(_nested([f"{w}t"], f" {note} "))
            drawing.getprevious().set("{http://www.w3.org/XML/1998/namespace}space", "preserve")


def _drawing_note(drawing: Any, linked: Parts, gaps: Gaps, *, is_large: bool) -> str:
    """Return the words that stand for a chart or a large picture of Word or PowerPoint, if any."""
    description = next((e.get("descr", "") for e in drawing.iter("{*}docPr", "{*}cNvPr")), "")
    if (link := next(drawing.iter("{*}chart"), None)) is not None:
        chart = next((linked.get(value) for value in link.values()), None)
        if chart is not None and "chartex" not in link.tag and charts.align(chart):
            return "[Chart]"
        link.getparent().remove(link)
        return gaps.picture(description, "Chart")
    shows_a_picture = next(drawing.iter("{*}blip", "{*}imagedata", "{*}oleObj"), None) is not None
    return gaps.picture(description) if is_large and shows_a_picture else ""


def _related(parts: Parts, name: str) -> dict[str, str]:
    return related(parts.get(links_of(name)), name)


def _linked(parts: Parts, name: str) -> Parts:
    return {link: parts.get(target) for link, target in _related(parts, name).items()}


def _slide_with_its_design(
    parts: Parts, name: str, is_an_opaque_file: Callable[[str], bool]
) -> slides.Slide:
    layers, links = [parts[name]], _related(parts, name)
    for folder in ("slideLayouts", "slideMasters", "theme"):
        name = next((n for n in _related(parts, name).values() if f"/{folder}/" in n), "")
        layers.append(parts.get(name))
    size: Any = next(parts["ppt/presentation.xml"].iter("{*}sldSz"), {})
    area = slides.Box(0, 0, float(size.get("cx", "inf")), float(size.get("cy", "inf")))
    roots = [root for root in layers[:3] if root is not None]
    return slides.Slide(roots, layers[3], area, lambda link: is_an_opaque_file(links.get(link, "")))


def _is_an_opaque_file(data: bytes, name: str) -> bool:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return name in archive.namelist() and is_opaque(archive.read(name))


def _pptx(parts: Parts, data: bytes, gaps: Gaps) -> None:
    is_an_opaque_file = cache(partial(_is_an_opaque_file, data))
    for root in parts.values():
        for run in root.iter("{*}rPr"):
            run.set("i", "1" if run.get("baseline", "0").rstrip("%").lstrip("0").isdigit() else "0")
        for properties in list(root.iterfind(".//{*}cNvPr[@hidden='1']")):
            shape = properties.getparent().getparent()
            shape.getparent().remove(shape)
    targets = _related(parts, "ppt/presentation.xml")
    for number, entry in enumerate(list(parts["ppt/presentation.xml"].iter("{*}sldId")), 1):
        target = next(targets[value] for key, value in entry.items() if key.endswith("}id"))
        slide = parts.get(target)
        if slide is None or slide.get("show") in ("0", "false"):
            entry.getparent().remove(entry)
            continue
        p = slide.tag.removesuffix("sld")
        a = p.replace("presentationml", "drawingml")
        path = [f"{p}sp", f"{p}txBody", f"{a}p", f"{a}r", f"{a}t"]
        designed = _slide_with_its_design(parts, target, is_an_opaque_file)
        designed.remove_unseen(gaps)
        for shape in list(slide.iter(f"{p}pic", f"{p}graphicFrame")):
            box = designed.box(shape)
            is_large = bool(box and is_sizeable(box.width / EMU_A_POINT, box.height / EMU_A_POINT))
            is_nested = next(shape.iterancestors(f"{p}graphicFrame"), None) is not None
            if not is_nested and (
                note := _drawing_note(shape, _linked(parts, target), gaps, is_large=is_large)
            ):
                shape.addprevious(_nested(path, note))
        slide.find(f".//{p}spTree").append(_nested(path, f"\ue000slide {number}"))


def _odf(parts: Parts, gaps: Gaps) -> None:
    style, text, draw, shows = (
        f"{{{_ODF}:{name}:1.0}}" for name in ("style", "text", "drawing", "presentation")
    )
    odf.Document(parts).remove_unseen(gaps)
    _write_out_controls(parts["content.xml"], text)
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
    for frame in list(parts["content.xml"].iter(f"{draw}frame")):
        if note := odf.picture_note(frame, gaps):
            frame[:] = [_nested([f"{draw}text-box", f"{text}p"], note)]
    _append_odf_margins(parts, style, text)


def _append_odf_margins(parts: Parts, style: str, text: str) -> None:
    for body in parts["content.xml"].iterfind("{*}body/{*}text"):
        for margin in ("header", "footer"):
            tags = (f"{style}{margin}{pages}" for pages in ("", "-left", "-first"))
            found = [e for tag in tags for root in parts.values() for e in root.iter(tag)]
            shown = [e for e in found if e.get(f"{style}display") != "false"]
            for element in {"".join(e.itertext()): e for e in shown}.values():
                body.extend([_nested([f"{text}p"], f"\ue000{margin}"), *element])


def _write_out_controls(content: Any, text: str) -> None:
    """Put the value of each field of an ODF form into the text, at the field's place."""
    fields = {odf.attributes(field).get("id"): field for field in content.iterfind(".//{*}form//*")}
    for control in list(content.iter("{*}control")):
        if (field := fields.get(odf.attributes(control).get("control", ""))) is None:
            continue
        given = odf.attributes(field)
        value = given.get("current-value", given.get("value", given.get("label", "")))
        match local_name(field):
            case "checkbox" | "radio":
                keys = ("current-state", "current-selected", "state", "selected")
                state = next((given[key] for key in keys if key in given), "")
                value = f"{'☒' if state in ('checked', 'true') else '☐'} {given.get('label', '')}"
            case "listbox":
                options = map(odf.attributes, field.iterfind("{*}option"))
                chosen = (o for o in options if o.get("current-selected") == "true")
                value = ", ".join(option.get("label", "") for option in chosen)
            case "password" | "button":
                value = ""
        is_inline = local_name(control.getparent()) in ("p", "h", "span")
        control.tag, control.text = f"{text}{'span' if is_inline else 'p'}", f" {value} "


def _nested(tags: list[str], text: str) -> Any:
    outer = inner = etree.Element(tags[0])
    for tag in tags[1:]:
        inner = etree.SubElement(inner, tag)
    inner.text = text
    return outer
