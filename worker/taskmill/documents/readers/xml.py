"""This module reads XML in the same way as JSON.

Repeated elements become a table, and the rest become lines under their paths.
"""

from typing import Any

from lxml import etree

from taskmill.documents.decoding import Unreadable
from taskmill.documents.extract import Extract
from taskmill.documents.readers.records import read_value
from taskmill_planner.text.strings import one_line


def read(text: str) -> Extract:
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities="internal", remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(text.lstrip().encode(), parser)
    except etree.XMLSyntaxError as error:
        raise Unreadable(f"it isn't valid XML ({error.msg})") from None
    return read_value({_name(root.tag): _value(root)})


def _name(tag: str) -> str:
    return tag.rpartition("}")[2]


def _value(element: Any) -> Any:
    fields: dict[str, Any] = {f"@{_name(name)}": value for name, value in element.attrib.items()}
    own_text = "".join(element.xpath("text()")).strip()
    if own_text or not len(element):  # the text includes inner markup, as in "is <b>not</b> for"
        text = one_line("".join(element.itertext()))
        return {"": text, **fields} if fields else text
    children: dict[str, list[Any]] = {}
    for child in element:
        children.setdefault(_name(child.tag), []).append(_value(child))
    return fields | {name: found if found[1:] else found[0] for name, found in children.items()}
