"""This module finds what a web page shows beyond its text: pictures, and what scripts fill in."""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress

from lxml.html import HtmlElement

from taskmill.documents.decoding import Unreadable
from taskmill.documents.readers.gaps import Gaps, is_sizeable, natural_size, points
from taskmill.documents.readers.visibility.web import style_of

_SHELL_CHARACTERS, _PLACEHOLDER_CHARACTERS, _FALLBACK_CHARACTERS = 200, 60, 400
_CHART = re.compile(
    r"chart(?!er)|(?<![a-z])(?:graph|diagram|plot|figure)s?(?![a-z])", re.IGNORECASE
)
_ORNAMENT = re.compile(r"logo|icon|avatar|banner|hero|cover", re.IGNORECASE)
_MOUNTS = "//div[@id] | //main | //section[@id] | //*[contains(name(), '-')] | //body/div"
_FRAME = "ancestor::header or ancestor::footer or ancestor::a[starts-with(@href, '#')]"
_ASIDE = f"{_FRAME} or ancestor::noscript or ancestor::h1"


def has_scripts(page: HtmlElement) -> bool:
    return any("json" not in script.get("type", "") for script in page.iter("script"))


def name_what_scripts_fill(page: HtmlElement, gaps: Gaps) -> None:
    """Name the empty place that a script is to fill, on a page that has little text.

    Raise `Unreadable` if the page has only a title, a notice or a placeholder such as "Loading…".
    """
    text = _words(page, f"//text()[not({_ASIDE})]")
    if (
        len(text) > _SHELL_CHARACTERS
        or len(_words(page, f"//text()[not({_FRAME})]")) > _FALLBACK_CHARACTERS
    ):
        return
    mounts = {_words(m, f".//text()[not({_ASIDE})]") for m in page.xpath(_MOUNTS)}
    is_a_placeholder = len(text) < _PLACEHOLDER_CHARACTERS and not re.search(r"\d|[^.]\.$", text)
    if (text in mounts and is_a_placeholder) or not _words(
        page, "//text()[not(ancestor::noscript)]"
    ):
        raise Unreadable("it shows no text without JavaScript")
    for mount in page.xpath(_MOUNTS):
        if mount.get("id") and not len(mount) and not mount.text_content().strip():
            mount.text = "[Left to JavaScript, not read]"
            gaps.problems.append("it shows little text without JavaScript, so some may be missing")
            return


def name_pictures(page: HtmlElement, pictures: Mapping[str, bytes], gaps: Gaps) -> None:
    """Replace each chart and large picture with words that name it, and remove other drawings."""
    for element in page.xpath("//img | //canvas | //svg[not(ancestor::svg)]"):
        label = element.get("alt") or element.get("aria-label") or element.findtext("title") or ""
        names = " ".join([label, *(element.get(key, "")[-80:] for key in ("class", "id"))])
        names += "" if element.get("src", "").startswith("data:") else element.get("src", "")
        is_a_chart = element.tag == "canvas" or len(element.findall(".//text")) > 2
        is_a_chart = is_a_chart or bool(_CHART.search(names))
        if _shows_content(element, names, pictures, is_a_chart=is_a_chart):
            note = gaps.picture(label, "Chart" if is_a_chart else "Picture")
            element.tail = f" {note} {element.tail or ''}"
        if element.tag == "svg":
            element.drop_tree()


def _shows_content(
    element: HtmlElement, names: str, pictures: Mapping[str, bytes], *, is_a_chart: bool
) -> bool:
    is_ornament = element.get("role") == "presentation" or element.get("aria-hidden") == "true"
    if (
        is_ornament
        or _ORNAMENT.search(names)
        or element.xpath("ancestor::header | ancestor::footer")
    ):
        return False
    style, source = style_of(element), element.get("src", "")
    width, height = (points(style.get(side) or element.get(side)) for side in ("width", "height"))
    data = pictures.get(re.split("^cid:|/", source)[-1])
    if source.startswith("data:"):
        with suppress(ValueError):
            data = base64.b64decode(source.partition(",")[2])
    if data and not (width and height):
        own_width, own_height = natural_size(data)
        scale = width / own_width if width else height / own_height if height else 1
        width, height = own_width * scale, own_height * scale
    is_large = is_sizeable(width or height, height or width)
    # A web page's photographs are seldom its content, unless it sets them as figures.
    is_a_figure = is_a_chart or bool(element.xpath("ancestor::figure"))
    if is_a_figure or data:
        return is_large or (is_a_figure and not (width or height))
    is_a_photograph = re.search(r"\.(?:jpe?g|webp|avif)\b", source) or element.get("alt") == ""
    return (
        is_large and element.tag == "img" and not (is_a_photograph or element.xpath("ancestor::a"))
    )


def _words(element: HtmlElement, path: str) -> str:
    return " ".join(" ".join(element.xpath(path)).split())
