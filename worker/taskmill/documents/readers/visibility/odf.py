"""This module removes the text of an ODF file that is off the slide, tiny, or has the colour of
its ground."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from taskmill.documents.readers.gaps import Gaps, is_sizeable, may_cover_text, points
from taskmill.documents.readers.visibility.colours import (
    TINY_POINTS,
    WHITE,
    alike,
    blanked,
    colour,
    local_name,
)
from taskmill.documents.readers.visibility.slides import Box

Look = dict[str, str]  # a style's properties by their local names

_BACKGROUND = "{*}background-image[@{http://www.w3.org/1999/xlink}href]"
_STYLE_KEYS = ("default-cell-style-name", "style-name", "text-style-name")
_SHAPES = ("frame", "custom-shape", "rect", "ellipse", "circle", "polygon", "path")


def attributes(element: Any) -> dict[str, str]:
    """Return an element's attributes by their local names."""
    return {name.rpartition("}")[2]: value for name, value in element.items()}


def picture_note(frame: Any, gaps: Gaps) -> str:
    """Return the words that stand for a frame if it holds a large picture or chart, or else ""."""
    given, held = attributes(frame), set(map(local_name, frame))
    is_large = is_sizeable(points(given.get("width")), points(given.get("height")))
    if not is_large or "table" in held or held.isdisjoint({"image", "object", "object-ole"}):
        return ""
    return gaps.picture(
        frame.findtext("{*}title") or "", "Chart" if "object" in held else "Picture"
    )


class Document:
    def __init__(self, parts: dict[str, Any]) -> None:
        self._content, self._shared = parts["content.xml"], parts.get("styles.xml")
        roots = [root for root in (self._shared, self._content) if root is not None]
        kinds = ("{*}style", "{*}page-layout", "{*}master-page")
        self._styles = {
            (local_name(style), attributes(style).get("name", "?")): style
            for root in roots
            for style in root.iter(*kinds)
        }
        self._masters = [
            style for (kind, _), style in self._styles.items() if kind == "master-page"
        ]
        self._style, self._look = cache(self._properties), lru_cache(100)(self._own_look)
        looks = [self._style(name) for kind, name in self._styles if kind == "style"]
        self._may_hide = any("color" in look or _is_tiny(look) for look in looks)
        margins = (e for root in roots for e in root.iter("{*}header-footer-properties"))
        self._has_painted_margins = any(_paint(attributes(margin)) for margin in margins)
        self._is_painted = cache(self._holds_paint)

    def remove_unseen(self, gaps: Gaps) -> None:
        self._remove_shapes_off_the_slide()
        self._doubt_what_is_covered(gaps)
        for root in (self._content, *self._masters):
            for paragraph in root.iter("{*}p", "{*}h"):
                self.remove_unseen_text(paragraph, gaps)

    def remove_unseen_text(self, paragraph: Any, gaps: Gaps) -> None:
        for element in paragraph.iter(paragraph.tag, "{*}span", "{*}a"):
            text = "".join([element.text or "", *(child.tail or "" for child in element)])
            if text.strip() and self._is_unseen(element, text, gaps):
                element.text = blanked(element.text)
                for child in element:
                    child.tail = blanked(child.tail)

    def _properties(self, name: str, kind: str = "style") -> Look:
        look: Look = {}
        seen = set()
        while (style := self._styles.get((kind, name))) is not None and name not in seen:
            seen.add(name)
            for properties in style:
                found = attributes(properties)
                if local_name(properties) == "map" or properties.find(_BACKGROUND) is not None:
                    found = {"fill": "bitmap"}  # a picture, or a condition that may paint it
                look = found | look
            name = attributes(style).get("parent-style-name", "")
        return look

    def _own_look(self, element: Any) -> Look:
        given = attributes(element)
        names = (given.get(key, "") for key in _STYLE_KEYS)
        look = {key: value for name in names for key, value in self._style(name).items()}
        if local_name(element) in _SHAPES[1:]:  # a drawn shape is filled unless its style says not
            return {"fill": "solid"} | look
        return look

    def _page_looks(self, element: Any) -> Iterator[Look]:
        for master in self._masters_of(element):
            yield self._look(master)
            yield self._style(attributes(master).get("page-layout-name", ""), "page-layout")

    def _masters_of(self, element: Any) -> list[Any]:
        names = [attributes(p).get("master-page-name") for p in element.iterancestors("{*}page")]
        return [m for m in self._masters if not names or attributes(m).get("name") in names]

    def _is_unseen(self, element: Any, text: str, gaps: Gaps) -> bool:
        if not self._may_hide:
            return False
        holders = [element, *element.iterancestors()]
        looks = list(filter(None, map(self._look, holders)))
        if _is_tiny(next((look for look in looks if "font-size" in look), {})):
            return True
        inked = next(
            (look for look in looks if look.keys() & {"color", "use-window-font-color"}), {}
        )
        ink = colour(inked.get("color"))
        if ink is None or inked.get("use-window-font-color") == "true":
            return False
        if self._has_painted_margins and any(local_name(h) == "master-page" for h in holders):
            return False
        if paint := next(filter(None, map(_paint, looks)), ""):
            is_alike = alike(ink, colour(paint))
            if not any(_paint(self._look(page)) for page in element.iterancestors("{*}page")):
                return is_alike
        else:
            paints = list(filter(None, map(_paint, self._page_looks(element))))
            is_alike = all(alike(ink, colour(p)) for p in paints) if paints else alike(ink, WHITE)
        if not is_alike:
            return False
        sheet = next((h for h in holders if local_name(h) == "page"), self._content)
        if any(map(self._is_painted, [sheet, *self._masters_of(element)])):
            gaps.doubt(text)
            return False
        return True

    def _holds_paint(self, root: Any) -> bool:
        """Return whether a picture, a filled shape or a table's design may be behind text."""
        for element in root.iter(*(f"{{*}}{n}" for n in (*_SHAPES, "table", "conditional-format"))):
            given = attributes(element)
            if "template-name" in given or "target-range-address" in given:
                return True
            floats = local_name(element) in _SHAPES and given.get("anchor-type") != "as-char"
            if floats and (element.find("{*}image") is not None or _paint(self._look(element))):
                return True
        return False

    def _is_painted_shape(self, element: Any) -> bool:
        is_a_shape = local_name(element) in _SHAPES
        is_a_picture = element.find("{*}image") is not None and element.find("{*}table") is None
        return is_a_shape and bool(is_a_picture or _paint(self._look(element)))

    def _doubt_what_is_covered(self, gaps: Gaps) -> None:
        """Note the shapes in front of a document's text, and a slide's text under such shapes."""
        for body in self._content.iterfind("{*}body/{*}text"):
            for shape in filter(self._is_painted_shape, body.iter(*(f"{{*}}{n}" for n in _SHAPES))):
                given, look = attributes(shape), self._look(shape)
                if (
                    given.get("anchor-type") != "as-char"
                    and look.get("wrap") == "run-through"
                    and look.get("run-through") != "background"
                    and may_cover_text(points(given.get("width")), points(given.get("height")))
                ):
                    gaps.doubt_what_is_covered()
        for page in self._content.iterfind("{*}body/*/{*}page"):
            covers: list[Box] = []
            for shape in reversed(page):  # from the front to the back
                if box := _box(shape):
                    if any(box.share_in(cover) > 0.5 for cover in covers):
                        gaps.doubt(" ".join("".join(p.itertext()) for p in shape.iter("{*}p")))
                    covers += [box] * self._is_painted_shape(shape)

    def _remove_shapes_off_the_slide(self) -> None:
        for page in self._content.iterfind("{*}body/*/{*}page"):
            for shape in list(page):
                layout = next((s for s in self._page_looks(shape) if "page-width" in s), {})
                width, height = (points(layout.get(f"page-{side}")) for side in ("width", "height"))
                box = _box(shape)
                if box and width and height and not box.share_in(Box(0, 0, width, height)):
                    page.remove(shape)


def _box(shape: Any) -> Box | None:
    sizes = (points(attributes(shape).get(name)) for name in ("x", "y", "width", "height"))
    known = [size for size in sizes if size is not None]
    return Box(*known) if len(known) == len(Box._fields) else None


def _is_tiny(look: Look) -> bool:
    size = points(look.get("font-size"))
    return size is not None and size <= TINY_POINTS


def _paint(look: Look) -> str:
    """Return the colour that a style paints behind its text, another word for a picture, or ""."""
    fill = look.get("fill", "none")
    if fill != "none":
        return look.get("fill-color", fill) if fill == "solid" else fill
    return look.get("background-color", "").replace("transparent", "")
