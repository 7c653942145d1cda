"""This module removes the text of a DOCX file that is tiny, or has the colour of its ground."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import Any

from taskmill.documents.readers.gaps import EMU_A_POINT, Gaps, may_cover_text, points
from taskmill.documents.readers.visibility.colours import (
    BLACK,
    TINY_POINTS,
    WHITE,
    Colour,
    alike,
    blanked,
    colour,
    drawn_colour,
    local_name,
    theme_of,
)

_SLOTS = {"background1": "lt1", "light1": "lt1", "text1": "dk1", "dark1": "dk1"}
_SLOTS |= {"background2": "lt2", "light2": "lt2", "text2": "dk2", "dark2": "dk2"}
_BLOCKS_A_PAGE, _MARGIN_POINTS = 40, 100
_PAINTED = (
    ".//*[local-name()='anchor'][.//*[local-name()='blip'] or .//*[local-name()='spPr']"
    "[not(*[local-name()='noFill'])]] | .//*[local-name()='pict']/*[contains(@style, 'absolute')]"
    "[not(@filled='f') or *[local-name()='imagedata']][not(ancestor::*[local-name()='Fallback'])]"
    "[not(*[local-name()='textpath'])]"
)


class Document:
    def __init__(self, parts: dict[str, Any], w: str) -> None:
        """Set up a document. `parts` has each XML file's root, and `w` is Word's namespace."""
        self._parts, self._w = parts, w
        self._theme = theme_of(parts.get("word/theme/theme1.xml"))
        styles = [style for style in parts.get("word/styles.xml", ()) if style.tag == f"{w}style"]
        self._styles = {style.get(f"{w}styleId"): style for style in styles}
        self._normal = next(
            (
                s.get(f"{w}styleId")
                for s in styles
                if s.get(f"{w}default") in ("1", "true") and s.get(f"{w}type") == "paragraph"
            ),
            None,
        )
        self._inherited: dict[tuple[str | None, str], Any] = {}

    def remove_unseen(self, gaps: Gaps) -> None:
        if any(map(_is_in_front, self._drawings)):
            gaps.doubt_what_is_covered()
        for root in self._parts.values():
            for run in root.iter(f"{self._w}r"):
                texts = run.findall(f"{self._w}t")
                words = "".join(text.text or "" for text in texts)
                if words.strip() and self._is_unseen(run, words, gaps):
                    for text in texts:
                        text.text = blanked(text.text)

    def show_what_is_unhidden(self, body: Any) -> None:
        """Keep the runs that override their style's hiding, which `marking` would strike out."""
        for switch in body.iterfind(".//{*}r/{*}rPr/{*}vanish"):
            own = switch.getparent()
            paragraph = next(own.iterancestors(f"{self._w}p"), None)
            styles = self.value(own, "{*}rStyle"), self.value(paragraph, "{*}pPr/{*}pStyle")
            if (
                self.value(switch) in ("false", "0", "off")
                and own.find("{*}strike") is None
                and any(self.inherited(style, "{*}rPr/{*}vanish") is not None for style in styles)
            ):
                switch.tag = f"{self._w}strike"

    def inherited(self, style: str | None, path: str) -> Any:
        """Return the element at `path` in a style, or in the nearest one that it is based on."""
        if (style, path) not in self._inherited:
            found = (each.find(path) for each in self._lineage(style))
            self._inherited[style, path] = next((e for e in found if e is not None), None)
        return self._inherited[style, path]

    def value(self, element: Any, path: str = ".") -> str | None:
        found = None if element is None else element.find(path)
        return None if found is None else str(found.get(f"{self._w}val"))

    def _lineage(self, name: str | None) -> Iterator[Any]:
        seen = set()
        while name in self._styles and name not in seen:
            seen.add(name)
            yield self._styles[name]
            name = self.value(self._styles[name], "{*}basedOn")

    def _is_unseen(self, run: Any, words: str, gaps: Gaps) -> bool:
        paragraph = next(run.iterancestors(f"{self._w}p"), None)
        style = self.value(paragraph, "{*}pPr/{*}pStyle") or self._normal
        own = {local_name(element): element for element in run.iterfind("{*}rPr/*")}

        def look(name: str) -> Any:
            path = f"{{*}}rPr/{{*}}{name}"
            found = own.get(name)
            for source in (self.value(own.get("rStyle")), style):
                found = self.inherited(source, path) if found is None else found
            return found

        size = self.value(look("sz")) or ""
        if size.isdecimal() and int(size) <= 2 * TINY_POINTS:
            return True
        given, highlight = look("color"), self.value(look("highlight"))
        ink = None if given is None else self._colour(given, "val", "themeColor")
        if highlight not in (None, "none"):
            return alike(ink or BLACK, colour(highlight))
        if ink is None or own.keys() & {"textFill", "outline", "shadow", "glow", "emboss"}:
            return False
        grounds = chain(self._shade(look("shd")), self._grounds(run, style))
        if (first := next(grounds, ())) != ():
            return alike(ink, first)
        if not alike(ink, self._page):
            return False
        if self._may_lie_on_a_drawing(run):
            gaps.doubt(words)
            return False
        return True

    def _colour(self, element: Any, plain: str, themed: str) -> Colour | None:
        slot = element.get(f"{self._w}{themed}")
        is_tinted = any(name.endswith(("Tint", "Shade")) for name in element.attrib)
        found = None if is_tinted else self._theme.get(_SLOTS.get(slot, slot))
        return found or colour(element.get(f"{self._w}{plain}"))

    def _shade(self, shading: Any) -> Iterator[Colour | None]:
        """Yield the colour of a shading, unless it is clear."""
        pattern = self.value(shading)
        if pattern == "solid":
            yield self._colour(shading, "color", "themeColor")
        elif pattern in ("clear", "None"):
            yield from filter(None, [self._colour(shading, "fill", "themeFill")])
        elif pattern not in (None, "nil"):
            yield None

    def _grounds(self, run: Any, style: str | None) -> Iterator[Colour | None]:
        """Yield the colours that are painted behind a run, the nearest first."""
        for holder in run.iterancestors():
            match local_name(holder):
                case "p":
                    yield from self._shade(holder.find("{*}pPr/{*}shd"))
                    yield from self._shade(self.inherited(style, "{*}pPr/{*}shd"))
                case "tc":
                    yield from self._shade(holder.find("{*}tcPr/{*}shd"))
                    yield from self._table_grounds(holder)
                case "wsp" if holder.find("{*}spPr/{*}noFill") is None:
                    yield drawn_colour(holder.find("{*}spPr/{*}solidFill"), self._theme)
                case "shape" | "rect" | "roundrect" | "oval" if holder.get("filled") != "f":
                    yield colour(holder.get("fillcolor", "white").split(" [")[0])

    def _table_grounds(self, cell: Any) -> Iterator[Colour | None]:
        row, table = (next(cell.iterancestors(f"{self._w}{name}")) for name in ("tr", "tbl"))
        places = {
            "firstRow": row is table.find("{*}tr") or row.find("{*}trPr/{*}tblHeader") is not None,
            "lastRow": next(row.itersiblings("{*}tr"), None) is None,
            "firstCol": cell is row.find("{*}tc"),
            "lastCol": cell.getnext() is None,
        }
        found = [*self._shade(row.find("{*}tblPrEx/{*}shd"))]
        found += self._shade(table.find("{*}tblPr/{*}shd"))
        for style in self._lineage(self.value(table, "{*}tblPr/{*}tblStyle")):
            for part in (style, *style.iterfind("{*}tblStylePr")):
                if places.get(part.get(f"{self._w}type"), True):
                    found += (c for shd in part.iterfind("*/{*}shd") for c in self._shade(shd))
        if found:  # which of several applies isn't worked out
            yield found[0] if all(alike(found[0], other) for other in found) else None

    @cached_property
    def _page(self) -> Colour | None:
        for root in self._parts.values():
            for ground in root.iterfind(f"{self._w}background"):
                return None if len(ground) else self._colour(ground, "color", "themeColor") or WHITE
        return WHITE

    @cached_property
    def _drawn_blocks(self) -> set[Any]:
        """The elements that hold a floating picture or a filled shape."""
        return {holder for drawing in self._drawings for holder in drawing.iterancestors()}

    @cached_property
    def _drawings(self) -> list[Any]:
        return [found for root in self._parts.values() for found in root.xpath(_PAINTED)]

    @cached_property
    def _has_a_backdrop(self) -> bool:
        """Whether a header or footer holds a drawing that is tall enough to lie behind the body."""
        return any(
            local_name(drawing.getroottree().getroot()) in ("hdr", "ftr")
            and all(
                int(e.get("cy")) > _MARGIN_POINTS * EMU_A_POINT
                for e in drawing.iterfind("{*}extent")
            )
            for drawing in self._drawings
        )

    def _may_lie_on_a_drawing(self, run: Any) -> bool:
        root = run.getroottree().getroot()
        if self._has_a_backdrop or local_name(root) != "document":
            return self._has_a_backdrop or root in self._drawn_blocks
        block = [run, *run.iterancestors()][-3]
        near = (islice(block.itersiblings(preceding=way), _BLOCKS_A_PAGE) for way in (True, False))
        return not self._drawn_blocks.isdisjoint(chain([block], *near))


def shape_size(shape: Any) -> tuple[float, float]:
    """Return the width and height in points of a shape in Word's older markup, VML."""
    style = dict(re.findall(r"([\w-]+): *([^;]+)", shape.get("style", "")))
    return points(style.get("width")) or 0, points(style.get("height")) or 0


def _is_in_front(drawing: Any) -> bool:
    """Return whether a drawing floats over the body, with no text flowing around it."""
    if local_name(drawing.getroottree().getroot()) != "document":
        return False
    if (extent := drawing.find("{*}extent")) is None:
        is_behind = re.search("z-index: *-", drawing.get("style", ""))
        is_wrapped = any(wrap.get("type", "none") != "none" for wrap in drawing.iterfind("{*}wrap"))
        return not (is_behind or is_wrapped) and may_cover_text(*shape_size(drawing))
    return (
        drawing.get("behindDoc") not in ("1", "true")
        and drawing.find("{*}wrapNone") is not None
        and may_cover_text(*(int(extent.get(side, 0)) / EMU_A_POINT for side in ("cx", "cy")))
    )
