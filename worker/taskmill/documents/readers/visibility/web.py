"""This module removes the invisible text of a web page whose style sheets have been inlined."""

import re
from collections import defaultdict
from typing import NamedTuple

from lxml.html import HtmlElement

from taskmill.documents.readers.gaps import Gaps, points
from taskmill.documents.readers.visibility.colours import (
    BLACK,
    TINY_POINTS,
    WHITE,
    Colour,
    alike,
    blanked,
    colour,
)

Style = dict[str, str]

_FAR_POINTS = 700
_CLEAR = re.compile(r"transparent|(?:rgb|hsl)a?\((?:[^,]*,){3} *0*\.?0*\)|#(?:\w{3}0|\w{6}00)")
_OF_A_PAGE = ("color", "background", "font", "text-shadow")
_NO_GROUND = ("", "none", "initial", "inherit", "unset", "0 0")
_PLACING = re.compile(r"\b(?:none|(?:no-)?repeat|scroll)\b")
_SHRUNK = re.compile(r"scale[xy]?\(0(?:, *0)?\)|inset\((?:50|100)%\)|circle\(0\w*\)")
_CLIPPED = re.compile(r"rect\((?:[01](?:px)?[, ]*){4}\)")
# Rules of these kinds aren't inlined, and they may change the colours.
_NOT_INLINED = re.compile(
    r"@(?:media(?! +print)|layer|supports)[^@<]{0,5000}?(?:background|color)"
    r"|:(?:before|after)[^}]{0,500}background|color-scheme",
    re.IGNORECASE,
)
_HIDING_CLASS = re.compile(
    r"(?:^|\s|--|is-|visually-?|d-)(?:hidden|hide|invisible|none|sr-only|off-?screen|strike\w*"
    r"|struck|line-through|old|was|(?:old|was)[-_]?price|price[-_]*(?:old|was))(?:\s|$)"
)


class _Look(NamedTuple):
    """The colours, size and visibility that an element's children inherit."""

    ink: Colour | None = BLACK
    ground: Colour | None = WHITE
    size: float = 12
    is_clear: bool = False
    is_hidden: bool = False
    is_sure: bool = True  # whether no unread rule or other element may change the colours


def style_of(element: HtmlElement) -> Style:
    written = element.get("style", "").lower().replace("!important", "")
    pairs = (declaration.partition(":") for declaration in written.split(";") if declaration)
    return {name.strip(): value.strip() for name, _, value in pairs}


def lacks_a_sheet(page: HtmlElement, source: str) -> bool:
    """Return whether the page links to a style sheet, other than for fonts, that isn't at hand."""
    links = [
        a.get("href", "") for a in page.iter("link") if "stylesheet" in a.get("rel", "").lower()
    ]
    return any("font" not in link for link in links + re.findall("@import[^;]*", source))


def remove_unseen(page: HtmlElement, source: str, gaps: Gaps, *, lacks_a_sheet: bool) -> None:
    """Remove what the page's styles hide. `source` is the page as it was written."""
    has_scripts = "<script" in source.lower()
    is_whole = not (lacks_a_sheet or _NOT_INLINED.search(source))
    _resolve_variables(page)
    pending = [(page, _Look() if is_whole else _Look(ink=None, is_sure=False))]
    while pending:
        element, inherited = pending.pop()
        style = _style_in_effect(element)
        # A styled tick box is commonly drawn beside an unseen one that holds its state.
        is_a_box = element.get("type") in ("checkbox", "radio") and style.get("display") != "none"
        if not is_a_box and _is_gone(style):
            if not _comes_into_view(style, has_scripts=has_scripts):
                remove(element)
                continue
            if "animation" not in "".join(style):
                gaps.doubt(element.text_content())
        may_be_hidden = lacks_a_sheet and _HIDING_CLASS.search(element.get("class", ""))
        if may_be_hidden and re.search(r"\d", element.text_content()):
            gaps.doubt(element.text_content())
        if not is_whole and element.get("class"):
            inherited = inherited._replace(ink=None, size=12, is_clear=False, is_sure=False)
        look = _look(element, style, inherited)
        blends_in = alike(look.ink, look.ground)
        if (
            look.is_hidden
            or look.is_clear
            or look.size <= TINY_POINTS
            or (blends_in and look.is_sure)
        ):
            element.text = blanked(element.text)
            element.attrib.pop("value", None)
            for child in element:
                child.tail = blanked(child.tail)
        elif blends_in and not element.xpath("ancestor-or-self::*[self::a or self::button]"):
            gaps.doubt(" ".join(element.xpath("text()")))
        pending += [(child, look) for child in reversed(element)]


def _style_in_effect(element: HtmlElement) -> Style:
    """Return the element's style without the rules that only seem to hide what is in it."""
    style = style_of(element)
    if element.tag in ("html", "body"):  # a page that is hidden whole is shown once it has loaded
        return {name: value for name, value in style.items() if name.startswith(_OF_A_PAGE)}
    clipping = [name for name in style if name.startswith("overflow")]
    if clipping and element.xpath("*[contains(@style, 'fixed')]"):  # such a child isn't clipped
        return {name: value for name, value in style.items() if name not in clipping}
    return style


def _resolve_variables(page: HtmlElement) -> None:
    """Write out the style variables that have one value throughout the page."""
    values = defaultdict(set)
    for element in page.xpath("//*[contains(@style, '--')]"):
        for name, value in style_of(element).items():
            values[name].add(value)
    known = {f"var({name})": found.pop() for name, found in values.items() if len(found) == 1}
    for element in page.xpath("//*[contains(@style, 'var(')]"):
        style = element.get("style").lower()
        element.set("style", re.sub(r"var\([^()]*\)", lambda v: known.get(v[0], v[0]), style))


def remove(element: HtmlElement) -> None:
    """Remove an element. A table's cell is only emptied, so that later cells keep their columns."""
    if element.tag in ("td", "th") and style_of(element).get("display") != "none":
        element.text, element[:] = "", []
    elif element.getparent() is not None and element.tag != "body":
        element.drop_tree()


def _is_gone(style: Style) -> bool:
    """Return whether the style takes an element out of sight, with all that is in it."""
    if not style:
        return False

    def least(*names: str) -> float:
        lengths = (points(style.get(name)) for name in names)
        return min((length for length in lengths if length is not None), default=_FAR_POINTS)

    is_placed = style.get("position", "static") != "static"
    is_cut = any(style.get(f"overflow{axis}") in ("hidden", "clip") for axis in ("", "-x", "-y"))
    is_padded = any(name.startswith("padding") and "%" in value for name, value in style.items())
    moved = re.search(r"translate[xy]?\((-[^,)]+)", style.get("transform", ""))
    return bool(
        style.get("display") == "none"
        or style.get("mso-hide") == "all"
        or any("line-through" in value for value in style.values())
        or re.fullmatch(r"0*\.?0+%?|0?\.0[0-4]\d*", style.get("opacity", ""))
        or least("text-indent") < -_FAR_POINTS
        or (
            least("margin-left", "margin-top") < -_FAR_POINTS
            and not re.search("float|padding", " ".join(style))
        )
        or (is_placed and least("left", "top", "right") < -_FAR_POINTS)
        or (moved and (points(moved[1]) or 0) < -5 * _FAR_POINTS)
        or (is_cut and not is_padded and least("width", "height", "max-width", "max-height") < 1)
        or (is_placed and _CLIPPED.fullmatch(style.get("clip", "")))
        or _SHRUNK.search(style.get("transform", "") + style.get("clip-path", ""))
    )


def _comes_into_view(style: Style, *, has_scripts: bool) -> bool:
    """Return whether the element is only transparent or folded until it is faded in or opened."""
    passing = ("opacity", "max-height", "height") if "transition" in style else ("opacity",)
    if _is_gone({name: value for name, value in style.items() if name not in passing}):
        return False
    causes = ("animation", "transition", "transform") if has_scripts else ("animation",)
    return any(name.startswith(causes) for name in style)


def _look(element: HtmlElement, style: Style, look: _Look) -> _Look:
    if element.tag in ("button", "input", "select", "textarea", "mark") or element.get("href"):
        look = look._replace(ink=None, is_clear=False)  # browsers give these their own colour
    attribute = {"font": "color", "body": "text"}.get(element.tag)
    ink = style.get("color") or (attribute and element.get(attribute))
    if ink and ink not in ("inherit", "currentcolor"):
        look = look._replace(ink=colour(ink), is_clear=bool(_CLEAR.fullmatch(ink)))
    look = _with_ground(element, style, look)
    effects = ("text-shadow", "text-stroke", "background-clip", "blend-mode", "text-fill-color")
    if any(name.endswith(effects) and not re.match("none|.*-box", style[name]) for name in style):
        look = look._replace(ground=None, is_clear=False)
    if "visibility" in style:
        look = look._replace(is_hidden=style["visibility"] in ("hidden", "collapse"))
    shorthand = re.search(r"(?:^| )([\d.]+(?:[a-z]+|%)|0)(?=[/ ])", style.get("font", ""))
    if size := style.get("font-size") or (shorthand and shorthand[1]):
        share = re.fullmatch(r"(\d*\.?\d+)(em|%)", size)
        found = (
            look.size * float(share[1]) / (100 if share[2] == "%" else 1) if share else points(size)
        )
        # A page may set a tiny size on its root as a unit for the rest.
        is_unknown = found is None or element.tag == "html" or (size.endswith("rem") and found)
        look = look._replace(size=12 if is_unknown else found or 0)
    elif element.tag in ("table", "input") or element.get("size"):
        look = look._replace(size=12)
    return look


def _with_ground(element: HtmlElement, style: Style, look: _Look) -> _Look:
    given = (style.get(name, "") for name in ("background-color", "background"))
    paints = {_PLACING.sub("", paint).strip() for paint in given} - {*_NO_GROUND}
    paint = " or ".join(paints) or element.get("bgcolor", "")  # two differing ones aren't a colour
    layers = style.get("background-image", "") + style.get("background", "")
    if "url(" in layers or "gradient(" in layers or element.get("background"):
        return look._replace(ground=None)
    if paint not in _NO_GROUND and not _CLEAR.fullmatch(paint):
        is_sure = look.is_sure or element.tag not in ("html", "body")
        look = look._replace(ground=colour(paint), is_sure=is_sure)
    if "inset" in style.get("box-shadow", ""):
        return look._replace(ground=None)
    if any(re.search("absolute|fixed", child.get("style", "")) for child in element):
        # Its children lie on top of each other.
        has_a_picture = element.xpath("img | picture | video | */img | */video")
        if has_a_picture and element.tag != "body":
            return look._replace(ground=None)
        if has_a_picture or element.xpath("*[contains(@style, 'background')]"):
            return look._replace(is_sure=False)
    return look
