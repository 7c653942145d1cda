"""This module removes the text of a PPTX slide that is off the slide, covered, tiny, or has the
colour of its ground."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from taskmill.documents.readers.gaps import Gaps
from taskmill.documents.readers.visibility.colours import (
    TINY_POINTS,
    WHITE,
    Colour,
    alike,
    blanked,
    drawn_colour,
    local_name,
    theme_of,
)

_SHAPES = ("{*}sp", "{*}pic", "{*}graphicFrame")
_FILLS = ("noFill", "solidFill", "gradFill", "blipFill", "pattFill", "grpFill")


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    def share_in(self, other: "Box") -> float:
        """Return how much of this box lies within the other, from 0 to 1."""
        share = 1.0
        for start, size, low, extent in zip(self[:2], self[2:], other[:2], other[2:], strict=True):
            size = max(size, 1)
            share *= max(0, min(start + size, low + extent) - max(start, low)) / size
        return share


class Slide:
    def __init__(
        self, layers: list[Any], theme: Any, area: Box, is_opaque: Callable[[str], bool]
    ) -> None:
        """Set up a slide. `layers` has the roots of the slide, its layout and its master.

        `is_opaque` says whether the picture that a link's id leads to has no transparent part.
        """
        self._layers, self._area, self._is_opaque = layers, area, is_opaque
        self.box, self._fill = cache(self._box_of), cache(self._fill_of)
        self._shapes = [  # from the back to the front
            shape
            for root in reversed(layers)
            for shape in root.iter(*_SHAPES)
            if root is layers[0] or shape.find("*/{*}nvPr/{*}ph") is None
        ]
        self._is_animated = layers[0].find(".//{*}spTgt") is not None
        colours = theme_of(theme)
        maps = (m for root in layers for m in root.iter("{*}overrideClrMapping", "{*}clrMap"))
        self._theme = colours | {name: colours.get(to) for name, to in next(maps, {}).items()}

    def remove_unseen(self, gaps: Gaps) -> None:
        for shape in list(self._layers[0].iter(*_SHAPES)):
            box = self.box(shape)
            if box and self._is_out_of_sight(shape, box):
                shape.getparent().remove(shape)
                continue
            for text in shape.iter("{*}t"):
                if (text.text or "").strip() and self._is_unseen(text, shape, box, gaps):
                    text.text = blanked(text.text)
            if box and self._may_be_under_a_picture(shape, box):
                gaps.doubt(" ".join(text.text or "" for text in shape.iter("{*}t")))

    def _box_of(self, shape: Any) -> Box | None:
        frames = (
            f for s in self._lineage(shape) for f in s.xpath("*/* | *") if local_name(f) == "xfrm"
        )
        box = _box(next(frames, None), "off", "ext")
        for group in shape.iterancestors("{*}grpSp"):
            frame = group.find("{*}grpSpPr/{*}xfrm")
            outer, inner = _box(frame, "off", "ext"), _box(frame, "chOff", "chExt")
            if box and outer and inner and inner.width and inner.height:
                x, y = outer.width / inner.width, outer.height / inner.height
                left, top = (box.left - inner.left) * x, (box.top - inner.top) * y
                box = Box(outer.left + left, outer.top + top, box.width * x, box.height * y)
        return box

    def _is_out_of_sight(self, shape: Any, box: Box) -> bool:
        """Return whether a shape is off the slide, or its text is wholly under an opaque one."""
        if not box.share_in(self._area):
            return not self._may_reach_the_slide(shape, box)
        if shape.find(".//{*}t") is None or self._is_animated:
            return False
        return any(
            share > 0.99
            and other.find("{*}spPr/{*}prstGeom[@prst='rect']") is not None
            and other.find("{*}spPr/{*}xfrm[@rot]") is None
            and (self._colour(self._fill(other)) or self._is_an_opaque_picture(other))
            for other, share in self._covers(shape, box)
        )

    def _may_be_under_a_picture(self, shape: Any, box: Box) -> bool:
        """Return whether pictures lie over most of a shape with text, on a still slide."""
        if shape.find(".//{*}t") is None or self._is_animated:
            return False
        covers = self._covers(shape, box)
        return sum(share for other, share in covers if local_name(other) == "pic") > 0.5

    def _covers(self, shape: Any, box: Box) -> Iterator[tuple[Any, float]]:
        """Yield each shape in front of this one, with the share of this one that it lies over."""
        for other in self._shapes[self._shapes.index(shape) + 1 :]:
            if cover := self.box(other):
                yield other, box.share_in(cover)

    def _is_an_opaque_picture(self, shape: Any) -> bool:
        picture = shape.find("{*}blipFill/{*}blip")
        if picture is None or shape.find("{*}spPr/{*}effectLst/{*}softEdge") is not None:
            return False
        has_effects = any(local_name(child) != "extLst" for child in picture)
        is_inset = any(len(edges.attrib) for edges in shape.iterfind(".//{*}fillRect")) or any(
            side.startswith("-")
            for crop in shape.iterfind(".//{*}srcRect")
            for side in crop.values()
        )
        links = (link for name, link in picture.items() if name.endswith("}embed"))
        return not (has_effects or is_inset) and any(map(self._is_opaque, links))

    def _may_reach_the_slide(self, shape: Any, box: Box) -> bool:
        """Return whether a shape beside the slide is turned or animated onto it."""
        is_turned = shape.find(".//{*}xfrm[@rot]") is not None
        reach = max(box.width, box.height) / 2
        turned = Box(
            box.left - reach, box.top - reach, box.width + 2 * reach, box.height + 2 * reach
        )
        name = shape.find("*/{*}cNvPr")
        moved = {t.get("spid") for t in self._layers[0].iterfind(".//{*}animMotion//{*}spTgt")}
        is_moved = name is not None and name.get("id") in moved
        return is_moved or bool(is_turned and turned.share_in(self._area))

    def _lineage(self, shape: Any) -> Iterator[Any]:
        """Yield the shape, and the placeholders of the layout and the master that it fills."""
        yield shape
        if (own := shape.find("*/{*}nvPr/{*}ph")) is not None:
            for root, key in zip(self._layers[1:], ("idx", "type"), strict=False):
                usual = "0" if key == "idx" else "body"
                for other in root.iter("{*}ph"):
                    if other.get(key, usual) == own.get(key, usual):
                        yield other.getparent().getparent().getparent()
                        break

    def _is_unseen(self, text: Any, shape: Any, box: Box | None, gaps: Gaps) -> bool:
        run = text.getparent()
        paragraph = run.getparent()
        level = next((int(p.get("lvl", 0)) for p in paragraph.iterfind("{*}pPr")), 0) + 1
        path = f"{{*}}txBody/{{*}}lstStyle/{{*}}lvl{level}pPr/{{*}}defRPr"
        looks = run.findall("{*}rPr") + [e for s in self._lineage(shape) for e in s.iterfind(path)]
        if next((int(e.get("sz")) for e in looks if e.get("sz")), 1800) <= TINY_POINTS * 100:
            return True
        effects = ("{*}ln/{*}solidFill", "{*}effectLst/*", "{*}hlinkClick")
        if any(look.find(effect) is not None for look in looks for effect in effects):
            return False
        fill = next((f for look in looks for f in look if local_name(f) in _FILLS), None)
        if fill is not None and _is_clear(fill):
            return True
        ink = self._colour(shape.find("{*}style/{*}fontRef") if fill is None else fill)
        if ink is None:
            return False
        if (highlight := run.find("{*}rPr/{*}highlight")) is not None:
            return alike(ink, self._colour(highlight))
        is_sure = True
        for ground, share in self._grounds(paragraph, shape, box):
            if share > 0.5:
                if alike(ink, ground) and not is_sure:
                    gaps.doubt(text.text)
                return is_sure and alike(ink, ground)
            is_sure &= alike(ink, ground)
        return False

    def _colour(self, fill: Any) -> Colour | None:
        is_mixed = fill is None or local_name(fill) in _FILLS[2:]
        return None if is_mixed else drawn_colour(fill, self._theme)

    def _fill_of(self, shape: Any) -> Any:
        """Return the element that fills a shape, or None if the shape is clear."""
        own = (f for s in self._lineage(shape) for f in (*s, *s.iterfind("{*}spPr/*")))
        fill = next((f for f in own if local_name(f) in _FILLS), None)
        if fill is None:
            return next(
                (f for f in shape.iterfind("{*}style/{*}fillRef") if f.get("idx") != "0"), None
            )
        return None if _is_clear(fill) else fill

    def _grounds(
        self, paragraph: Any, shape: Any, box: Box | None
    ) -> Iterator[tuple[Colour | None, float]]:
        """Yield each colour behind a paragraph, nearest first, with how much of it is covered."""
        for cell in paragraph.iterancestors("{*}tc"):
            fills = [f for f in cell.iterfind("{*}tcPr/*") if local_name(f) in _FILLS]
            if fills and not _is_clear(fills[0]):
                yield self._colour(fills[0]), 1
            elif not fills and shape.find(".//{*}tblPr/*") is not None:
                # A table's style is seldom in the file. Most fill the first row.
                yield None, 1 if cell.getparent() is shape.find(".//{*}tr") else 0
        for other in reversed(self._shapes[: self._shapes.index(shape) + 1]):
            fill, under = self._fill(other), self.box(other)
            share = 1 if other is shape else box.share_in(under) if box and under else 0.1
            is_a_frame = other is not shape and local_name(other) == "graphicFrame"
            if share and (fill is not None or is_a_frame):
                yield self._colour(fill), share
        grounds = (g for root in self._layers for g in root.iterfind("{*}cSld/{*}bg/*"))
        if (ground := next(grounds, None)) is None:
            yield self._theme.get("bg1", WHITE), 1
        elif local_name(ground) == "bgRef":  # only a theme's first background is plain
            yield (self._colour(ground) if ground.get("idx") == "1001" else None), 1
        else:
            yield self._colour(ground[0]), 1


def _is_clear(fill: Any) -> bool:
    is_solid = local_name(fill) == "solidFill"
    return local_name(fill) == "noFill" or (
        is_solid and fill.find("*/{*}alpha[@val='0']") is not None
    )


def _box(frame: Any, offset: str, extent: str) -> Box | None:
    if frame is None:
        return None
    corner, size = frame.find(f"{{*}}{offset}"), frame.find(f"{{*}}{extent}")
    if corner is None or size is None:
        return None
    return Box(*map(float, (corner.get("x"), corner.get("y"), size.get("cx"), size.get("cy"))))
