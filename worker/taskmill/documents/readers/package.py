"""This module edits the XML files within an office file, and follows their links."""

import io
import posixpath
import re
import zipfile
from collections.abc import Callable
from typing import Any

from lxml import etree

Parts = dict[str, Any]  # the root of each XML file in an archive

_ANY = re.compile(b"")


def edited(
    data: bytes, wanted: str, edit: Callable[[Parts], None], only_with: re.Pattern[bytes] = _ANY
) -> bytes:
    """Return the archive after `edit` has changed the files whose names and contents match."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        names = old.namelist()
        found = ((name, old.read(name)) for name in names if re.fullmatch(wanted, name))
        parts = {name: etree.fromstring(xml) for name, xml in found if only_with.search(xml)}
        if not parts:
            return data
        edit(parts)
        for name in names:
            new.writestr(name, etree.tostring(parts[name]) if name in parts else old.read(name))
    return out.getvalue()


def related(links: Any, name: str) -> dict[str, str]:
    """Return the names of the files that the file `name` refers to, by the ids of its `links`."""
    folder = posixpath.dirname(name)
    return {
        link.get("Id"): posixpath.normpath(posixpath.join(folder, link.get("Target"))).lstrip("/")
        for link in (() if links is None else links)
    }


def links_of(name: str) -> str:
    """Return the name of the file that holds the links of the file `name`."""
    return "{}/_rels/{}.rels".format(*posixpath.split(name))
