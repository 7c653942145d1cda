"""This module reads web pages.

It keeps all visible text except the menus, because article extractors drop prices and tables.
"""

import re
from collections.abc import Mapping
from contextlib import suppress

import css_inline
import lxml.html
from lxml.html import HtmlElement

from taskmill.documents.extract import Extract, joined
from taskmill.documents.outline import Outline, cell, item_label
from taskmill.documents.readers import page_gaps
from taskmill.documents.readers.gaps import Gaps
from taskmill.documents.readers.visibility import web
from taskmill.documents.tables.embedded import Cell, Grid

_UNSEEN = (
    "//head | //script | //style | //template | //iframe | //rt | //nav | //annotation"
    " | //dialog[not(@open)] | //option[not(@selected)]"
    " | //*[@hidden or @role='navigation' or @role='search']"
    " | //del | //s | //strike"
)
_ON_ITS_OWN = re.compile(
    r"display: *(?:block|flex|grid|table|list-item)|float: *[lr]", re.IGNORECASE
)
_LAYS_OUT = re.compile(r"display: *(?:inline-)?(?:flex|grid)", re.IGNORECASE)
_BETWEEN = {"mfrac": "/", "msup": "^", "msub": "_"}  # the sign between a formula's two parts
_RAISED = re.compile(r"vertical-align: *super|position: *relative; *top: *-", re.IGNORECASE)
_BOLD = re.compile(r"font-weight: *(?:bold|[6-9]00)", re.IGNORECASE)
_AROUND_THE_MAIN_TEXT = "(//header | //footer | //aside)[not(ancestor::main or ancestor::article)]"
_BLOCKS = frozenset(
    re.findall(
        r"\w+",
        """address article aside blockquote body br button caption center dd details div dl dt
        fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr li main ol p pre section
        summary table td th tr ul""",
    )
)
_OF_THE_HEAD = ("title", "meta", "link", "base", "style", "script", "noscript", "template", "xml")
_WIDEST_SPAN = 100
_FEWEST_MENU_LINKS = 8


def read(text: str, pictures: Mapping[str, bytes] | None = None) -> Extract:
    """Return the page's text. `pictures` has those that came with it, by their names."""
    if not text.strip():
        return Extract()
    parser = lxml.html.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    page = lxml.html.document_fromstring(_with_styles_applied(text).encode(), parser)
    outline, published = Outline(page.findtext("head/title") or ""), _published(page, text)
    gaps, has_scripts = Gaps(), page_gaps.has_scripts(page)
    _start_the_body(page)
    _prune(page, text, gaps)
    page_gaps.name_pictures(page, pictures or {}, gaps)
    if has_scripts:
        page_gaps.name_what_scripts_fill(page, gaps)
    _write_out(page)
    pending: list[str] = []
    _walk(page, outline, pending)
    _flush(outline, pending)
    return joined([outline.extract().dated(published), gaps.extract()])


def _start_the_body(page: HtmlElement) -> None:
    """Move out what the parser leaves in the head of a page that has no body tag."""
    strays = [element for element in page.iterfind("head/*") if element.tag not in _OF_THE_HEAD]
    page[1:1] = strays


def _with_styles_applied(text: str) -> str:
    """Return the page with its style sheets inlined into the elements. Nothing is fetched."""
    if re.search("<style", text, re.IGNORECASE):
        with suppress(ValueError):  # a browser also ignores a sheet that it can't make sense of
            return css_inline.inline(text, load_remote_stylesheets=False, keep_link_tags=True)
    return text


def _published(page: HtmlElement, text: str) -> str:
    if not re.search(r"(?:19|20)\d\d", text):
        return ""
    from htmldate import find_date

    # The extensive search would take any date in the text, or a copyright year, for the page's.
    return find_date(page, extensive_search=False, original_date=True, max_date="2100-01-01") or ""


def _prune(page: HtmlElement, source: str, gaps: Gaps) -> None:
    lacks_a_sheet = web.lacks_a_sheet(page, source)
    unwanted = page.xpath(_UNSEEN)
    if page.xpath("//main | //article"):
        unwanted += [part for part in page.xpath(_AROUND_THE_MAIN_TEXT) if not part.xpath(".//h1")]
    for element in [*unwanted, *filter(_is_menu, page.xpath("//ul[not(ancestor::main)]"))]:
        web.remove(element)
    web.remove_unseen(page, source, gaps, lacks_a_sheet=lacks_a_sheet)
    # The missing sheet's rules could hide an element that has a class or an id.
    if lacks_a_sheet and page.xpath("//body//*[@class or @id]"):
        gaps.doubt_a_style_sheet()


def _write_out(page: HtmlElement) -> None:
    """Write into the text what a browser only draws: gaps, item numbers and fraction bars."""
    for styled in page.xpath("//*[@style]"):
        style = styled.get("style")
        apart = list(styled) if _LAYS_OUT.search(style) else []
        for element in [*apart, styled] if _ON_ITS_OWN.search(style) else apart:
            element.text, element.tail = f" {element.text or ''}", f" {element.tail or ''}"
    for formula in page.iter(*_BETWEEN):
        if len(formula) == 2:
            opens, closes = ("(", ")") if formula.tag == "mfrac" else ("", "")
            formula.text, formula[0].tail, formula[1].tail = opens, _BETWEEN[formula.tag], closes
    for items in page.xpath("//ol[not(contains(@style, 'list-style'))]"):
        number = _number(items, "start", 1) - 1
        for item in items.iterfind("li"):
            number = _number(item, "value", number + 1)
            first = item[0] if len(item) and not (item.text or "").strip() else item
            first.text = f"{item_label(number, items.get('type', '1'))} {first.text or ''}"


def _number(element: HtmlElement, name: str, otherwise: int) -> int:
    value = element.get(name, "").strip()[:4]
    return int(value) if value.isdecimal() else otherwise


def _is_menu(element: HtmlElement) -> bool:
    beside_links = "".join(element.xpath(".//text()[not(ancestor::a)]"))
    return len(element.xpath(".//a")) >= _FEWEST_MENU_LINKS and not beside_links.strip()


def _walk(element: HtmlElement, outline: Outline, pending: list[str]) -> None:
    """Add the element's content to the outline.

    `pending` holds the text of the paragraph that is being read.
    """
    tag = element.tag
    if tag in _BLOCKS and tag not in ("dd", "br"):
        _flush(outline, pending)
    if re.fullmatch("h[1-6]", str(tag)):
        outline.heading(int(tag[1]), _text(element))
    elif tag == "table" and _holds_data(element):
        _table(element, outline)
    elif tag == "pre":
        outline.lines(element.text_content().split("\n"))
    elif tag == "br":
        pending.append("\r")
    else:
        pending.append(_own_text(element))
        for child in element:
            _walk(child, outline, pending)
            pending.append(child.tail or "")
    if tag == "dt":
        pending[:] = ["".join(pending).rstrip().rstrip(":"), ": "]
    elif tag in _BLOCKS and tag != "br":
        _flush(outline, pending)


def _flush(outline: Outline, pending: list[str]) -> None:
    """Move the pending text into the outline.

    It goes in as lines, because a <br> may either end a sentence or only wrap it.
    """
    outline.lines("".join(pending).split("\r"))
    pending.clear()


def _own_text(element: HtmlElement) -> str:
    """Return the element's text before its first child, or the value of an input.

    A raised figure gets a caret, because 10² would otherwise read as 102.
    """
    text = element.text or ""
    if element.tag == "input" and element.get("type") in ("checkbox", "radio"):
        return "☐ " if element.get("checked") is None else "☒ "
    if element.tag == "input" and element.get("type", "text") in ("text", "number", "date"):
        return f" {element.get('value', '')} "
    if element.tag == "sub" and text[:1].isdigit():
        return f"_{text}" if element.xpath("string(preceding::text()[1])")[-1:].isdigit() else text
    is_raised = element.tag == "sup" or _RAISED.search(element.get("style", ""))
    return f"^{text}" if is_raised and re.match(r"[-−]?\d", element.text_content()) else text


def _text(element: HtmlElement) -> str:
    inner = "".join(_text(child) + (child.tail or "") for child in element)
    gap = " " if element.tag in _BLOCKS else ""
    return f"{gap}{_own_text(element)}{inner}{gap}"


def _holds_data(table: HtmlElement) -> bool:
    """Return whether the table holds data. Older pages and e-mails use tables for layout."""
    if table.get("role") == "presentation" or table.xpath(".//td//h1 | .//td//h2"):
        return False
    if table.xpath(".//table") and not table.xpath("tr/th | */tr/th"):
        return False
    return any(len(row.xpath("td | th")) > 1 for row in table.xpath("tr | */tr"))


def _table(table: HtmlElement, outline: Outline, above: str = "") -> None:
    """Add a table to the outline, followed by any tables nested in its cells.

    A nested table is captioned with the first cell of the row that held it.
    """
    rows, nested = table.xpath("tr | */tr"), []
    for row in rows:
        while (inner := row.find(".//table")) is not None:
            inner.drop_tree()
            nested.append((row, inner))
    outline.table(_grid(rows), " ".join([above, *map(_text, table.findall("caption"))]))
    for row, inner in nested:
        _table(inner, outline, _text(row[0]))


def _grid(rows: list[HtmlElement]) -> Grid:
    covered: dict[int, dict[int, Cell]] = {}
    for number, row in enumerate(rows):
        column = 0
        for element in row.xpath("td | th"):
            while column in covered.get(number, {}):
                column += 1
            found = cell(_text(element), is_header=_is_header(element))
            across = dict.fromkeys(range(column, column + _span(element, "colspan")), found)
            for down in range(_span(element, "rowspan")):
                covered.setdefault(number + down, {}).update(across)
    filled = [covered.get(number, {}) for number in range(len(rows))]
    return [[row.get(at) or Cell() for at in range(max(row, default=-1) + 1)] for row in filled]


def _is_header(element: HtmlElement) -> bool:
    if element.tag == "th" or element.getparent().getparent().tag == "thead":
        return True
    whole = element.text_content().strip()
    return any(
        (part.tag in ("b", "strong") or _BOLD.search(part.get("style", "")))
        and part.text_content().strip() == whole
        for part in element.iter()
    )


def _span(element: HtmlElement, name: str) -> int:
    return min(max(_number(element, name, 1), 1), _WIDEST_SPAN)
