"""This module adds real footnotes to a Word document, as python-docx has no API for them."""

from typing import Any

from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import XmlPart
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Pt
from docx.text.paragraph import Paragraph

_MARK, _TEXT = "Footnote Reference", "Footnote Text"
_EMPTY = (
    f"<w:footnotes {nsdecls('w')}>"
    '<w:footnote w:type="separator" w:id="-1"><w:p><w:r><w:separator/></w:r></w:p></w:footnote>'
    '<w:footnote w:type="continuationSeparator" w:id="0">'
    "<w:p><w:r><w:continuationSeparator/></w:r></w:p></w:footnote></w:footnotes>"
)


class Footnotes:
    def __init__(self, document: Document) -> None:
        self._document, self._notes = document, parse_xml(_EMPTY)
        self._numbers: dict[int, int] = {}  # the footnote number of each citation
        name, package = PackURI("/word/footnotes.xml"), document.part.package
        part = XmlPart(name, CONTENT_TYPE.WML_FOOTNOTES, self._notes, package)
        document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
        mark: Any = document.styles.add_style(_MARK, WD_STYLE_TYPE.CHARACTER, builtin=True)
        mark.font.superscript = True
        text: Any = document.styles.add_style(_TEXT, WD_STYLE_TYPE.PARAGRAPH, builtin=True)
        text.font.size, text.paragraph_format.space_after = Pt(8), Pt(1)
        text.paragraph_format.line_spacing = 1

    def cite(self, paragraph: Paragraph, citation: int, text: str, *, after_another: bool) -> None:
        """Add a footnote at a citation's first use, and a reference to it at each later use."""
        if after_another:
            paragraph.add_run(",", _MARK)
        run, bookmark = paragraph.add_run(style=_MARK), f"_RefNote{citation}"
        if citation in self._numbers:
            run.text = str(self._numbers[citation])
            field = _element("fldSimple", instr=f"NOTEREF {bookmark} \\f \\h")
            run.element.addprevious(field)
            field.append(run.element)
            return
        number = self._numbers[citation] = len(self._numbers) + 1
        run.element.append(_element("footnoteReference", id=number))
        run.element.addprevious(_element("bookmarkStart", id=number, name=bookmark))
        run.element.addnext(_element("bookmarkEnd", id=number))
        self._notes.append(note := _element("footnote", id=number))
        note.append(element := _element("p"))
        words = Paragraph(element, self._document)
        words.style = _TEXT
        words.add_run(style=_MARK).element.append(_element("footnoteRef"))
        words.add_run(f" {text}")


def _element(tag: str, **attributes: object) -> Any:
    return OxmlElement(f"w:{tag}", {qn(f"w:{key}"): str(v) for key, v in attributes.items()})
