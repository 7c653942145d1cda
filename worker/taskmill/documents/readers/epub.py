"""This module reads EPUB books, which are web pages in an archive."""

import io
import posixpath
import re
import zipfile
from urllib.parse import unquote

from lxml import etree

from taskmill.documents.decoding import Unreadable, decode
from taskmill.documents.extract import Extract, joined
from taskmill.documents.kinds import File
from taskmill.documents.readers import html

_SELF_CLOSED = re.compile(r"<(?!br\b)(\w+)([^<>]*)/>")  # an HTML parser would leave these open
_LINK = re.compile(r"<link\b[^>]*>")
_STYLE = re.compile(r"<style\b.*?</style>", re.DOTALL)
_HREF = re.compile(r"""\bhref *= *["']([^"']*)""")
_IMPORT = re.compile(r"""@import\s*(?:url\(\s*)?["']?([^"')\s;]+)["']?\s*\)?\s*;""")
_DEEPEST_IMPORT = 3
_PICTURES = (".png", ".jpg", ".jpeg", ".gif")


def read(file: File) -> Extract:
    book = zipfile.ZipFile(io.BytesIO(file.data))
    names = set(book.namelist())
    if "META-INF/rights.xml" in names:
        raise Unreadable("it is protected against copying")
    container = etree.fromstring(book.read("META-INF/container.xml"))
    path = container.find(".//{*}rootfile").get("full-path")
    package = etree.fromstring(book.read(path))
    items = {item.get("id"): _beside(path, item.get("href")) for item in package.iter("{*}item")}
    images = (name for name in items.values() if name.endswith(_PICTURES) and name in names)
    pictures = {posixpath.basename(name): book.read(name) for name in images}
    parts = []
    for reference in package.iter("{*}itemref"):
        name = items[reference.get("idref")]
        page = _with_its_sheets(decode(book.read(name)).text, name, book)
        parts.append(html.read(_SELF_CLOSED.sub(r"<\1\2></\1>", page), pictures).dated(""))
    whole = joined(parts)
    problems, assumptions = (tuple(dict.fromkeys(s)) for s in (whole.problems, whole.assumptions))
    return whole.model_copy(update={"problems": problems, "assumptions": assumptions[:2]})


def _beside(name: str, link: str) -> str:
    """Return the name of the file that a link in the file `name` leads to."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), unquote(link)))


def _with_its_sheets(page: str, name: str, book: zipfile.ZipFile) -> str:
    """Return a page with the book's style sheets in the place of its links to them."""

    def inlined(link: re.Match[str]) -> str:
        target = _HREF.search(link[0])
        if not target or "stylesheet" not in link[0].lower():
            return link[0]
        if re.search(r"""alternate|media *= *["'](?!all|screen)""", link[0].replace(target[0], "")):
            return ""  # it doesn't apply as the book is first shown
        css = _sheet(book, _beside(name, target[1]))
        return link[0] if css is None else f"<style>{css}</style>"

    page = _STYLE.sub(lambda own: _with_imports(own[0], name, book, depth=0), page)
    return _LINK.sub(inlined, page)


def _sheet(book: zipfile.ZipFile, name: str, depth: int = 0) -> str | None:
    """Return a style sheet with those that it imports, or None if the book lacks it."""
    try:
        return _with_imports(decode(book.read(name)).text, name, book, depth)
    except KeyError:
        return None


def _with_imports(text: str, name: str, book: zipfile.ZipFile, depth: int) -> str:
    def imported(rule: re.Match[str]) -> str:
        css = _sheet(book, _beside(name, rule[1]), depth + 1)
        return rule[0] if css is None else css

    return _IMPORT.sub(imported, text) if depth < _DEEPEST_IMPORT else text
