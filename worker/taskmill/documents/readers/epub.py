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
_PICTURES = (".png", ".jpg", ".jpeg", ".gif")


def read(file: File) -> Extract:
    book = zipfile.ZipFile(io.BytesIO(file.data))
    names = set(book.namelist())
    if "META-INF/rights.xml" in names:
        raise Unreadable("it is protected against copying")
    container = etree.fromstring(book.read("META-INF/container.xml"))
    path = container.find(".//{*}rootfile").get("full-path")
    package = etree.fromstring(book.read(path))
    items = {
        item.get("id"): posixpath.normpath(
            posixpath.join(posixpath.dirname(path), unquote(item.get("href")))
        )
        for item in package.iter("{*}item")
    }
    sheets = [name for name in items.values() if name.endswith(".css") and name in names]
    styles = {posixpath.basename(name): decode(book.read(name)).text for name in sheets}
    images = (name for name in items.values() if name.endswith(_PICTURES) and name in names)
    pictures = {posixpath.basename(name): book.read(name) for name in images}
    parts = []
    for reference in package.iter("{*}itemref"):
        page = decode(book.read(items[reference.get("idref")])).text
        linked = "".join(f"<style>{css}</style>" for name, css in styles.items() if name in page)
        page = _SELF_CLOSED.sub(r"<\1\2></\1>", _LINK.sub("", page))
        parts.append(html.read(page + linked, pictures).dated(""))
    whole = joined(parts)
    problems = tuple(dict.fromkeys(whole.problems))
    return whole.model_copy(update={"problems": problems, "assumptions": whole.assumptions[:1]})
