"""Web pages. All visible text is kept but the menus: article extractors drop prices and tables."""

import re
from collections.abc import Iterator
from contextlib import suppress

import lxml.html
from lxml.html import HtmlElement

from taskmill.documents.decoding import Unreadable, decode
from taskmill.documents.readers.extract import Extract
from taskmill.documents.readers.outline import Outline
from taskmill.internet.charsets import as_browsers_read

_UNSEEN = (
    "//head | //script | //style | //template | //svg | //iframe | //select | //rt | //nav"
    " | //*[@hidden or @role='navigation' or @role='search']"
    " | //*[contains(translate(@style, ' ', ''), 'display:none')]"
)
_AROUND_THE_MAIN_TEXT = "(//header | //footer | //aside)[not(ancestor::main or ancestor::article)]"
_BLOCKS = frozenset(
    re.findall(
        r"\w+",
        """address article aside blockquote body br button caption center dd details div dl dt
        fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr li main ol p pre section
        summary table td th tr ul""",
    )
)
_CHARSET = re.compile(rb"<meta[^>]{0,200}charset\s*=\s*[\"']?([\w-]+)", re.IGNORECASE)
_WIDEST_SPAN = 100
_FEWEST_MENU_LINKS = 8


def read(data: bytes) -> Extract:
    text = _decoded(data)
    if not text.strip():
        return Extract()
    parser = lxml.html.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    page = lxml.html.document_fromstring(text.encode(), parser)
    outline, published = Outline(page.findtext("head/title") or ""), _published(page, text)
    _prune(page)
    pending: list[str] = []
    _walk(page, outline, pending)
    _flush(outline, pending)
    extract = outline.extract(published)
    if not extract.passages and "<script" in text.lower():
        raise Unreadable("it shows no text without JavaScript")
    return extract


def _decoded(data: bytes) -> str:
    """Pages saved again as UTF-8 keep their old declaration, so valid UTF-8 overrules it."""
    declared = _CHARSET.search(data[:4096])
    name = as_browsers_read(declared[1].decode()) if declared else ""
    if name and not name.startswith("utf"):
        for encoding in ("utf-8", name):
            with suppress(UnicodeError, LookupError):
                return decode(data.decode(encoding).encode())
    return decode(data)


def _published(page: HtmlElement, text: str) -> str:
    if not re.search(r"(?:19|20)\d\d", text):
        return ""
    from htmldate import find_date

    # The extensive search would take any date in the text, or a copyright year, for the page's.
    return find_date(page, extensive_search=False, original_date=True, max_date="2100-01-01") or ""


def _prune(page: HtmlElement) -> None:
    unwanted = page.xpath(_UNSEEN)
    if page.xpath("//main | //article"):
        unwanted += [part for part in page.xpath(_AROUND_THE_MAIN_TEXT) if not part.xpath(".//h1")]
    for element in [*unwanted, *filter(_is_menu, page.xpath("//ul[not(ancestor::main)]"))]:
        if element.getparent() is not None and element.tag != "body":
            element.drop_tree()


def _is_menu(element: HtmlElement) -> bool:
    beside_links = "".join(element.xpath(".//text()[not(ancestor::a)]"))
    return len(element.xpath(".//a")) >= _FEWEST_MENU_LINKS and not beside_links.strip()


def _walk(element: HtmlElement, outline: Outline, pending: list[str]) -> None:
    """`pending` holds the text of the paragraph that is being read."""
    tag = element.tag
    if tag in _BLOCKS and tag != "dd":
        _flush(outline, pending)
    if re.fullmatch("h[1-6]", str(tag)):
        outline.heading(int(tag[1]), _text(element))
    elif tag == "table" and _holds_data(element):
        _table(element, outline)
    elif tag == "pre":
        for line in element.text_content().splitlines():
            outline.paragraph(line)
    else:
        pending.append(_own_text(element))
        for child in element:
            _walk(child, outline, pending)
            pending.append(child.tail or "")
    if tag == "dt":
        pending[:] = ["".join(pending).rstrip().rstrip(":"), ": "]
    elif tag in _BLOCKS:
        _flush(outline, pending)


def _flush(outline: Outline, pending: list[str]) -> None:
    outline.paragraph("".join(pending))
    pending.clear()


def _own_text(element: HtmlElement) -> str:
    """A raised figure is set apart, or 10² would read as 102."""
    text = element.text or ""
    return f"^{text}" if element.tag == "sup" and text[:1].isdigit() else text


def _text(element: HtmlElement) -> str:
    inner = "".join(_text(child) + (child.tail or "") for child in element)
    gap = " " * (element.tag in _BLOCKS)
    return f"{gap}{_own_text(element)}{inner}{gap}"


def _holds_data(table: HtmlElement) -> bool:
    """Older pages and e-mails use tables for their layout."""
    layout = table.xpath(".//table | .//td//h1 | .//td//h2") or table.get("role") == "presentation"
    return not layout and bool(table.xpath(".//tr[count(td | th) > 1]"))


def _table(table: HtmlElement, outline: Outline) -> None:
    for caption in table.findall("caption"):
        outline.paragraph(_text(caption))
    rows = table.xpath(".//tr")
    marked = [
        row.getparent().tag == "thead" or not any(_text(td).strip() for td in row.findall("td"))
        for row in rows
    ]
    header_rows = marked.index(False) if False in marked else len(rows)
    outline.table(list(_cells(rows)), header_rows if table.xpath(".//th | thead") else None)


def _cells(rows: list[HtmlElement]) -> Iterator[list[str]]:
    """A merged cell is repeated in each place that it covers."""
    covered: dict[int, dict[int, str]] = {}
    for number, row in enumerate(rows):
        column = 0
        for cell in row.xpath("td | th"):
            while column in covered.get(number, {}):
                column += 1
            across = dict.fromkeys(range(column, column + _span(cell, "colspan")), _text(cell))
            for down in range(_span(cell, "rowspan")):
                covered.setdefault(number + down, {}).update(across)
        found = covered.pop(number, {})
        yield [found.get(column, "") for column in range(max(found, default=-1) + 1)]


def _span(cell: HtmlElement, name: str) -> int:
    value = cell.get(name, "").strip()[:4]
    return min(max(int(value), 1), _WIDEST_SPAN) if value.isdecimal() else 1
