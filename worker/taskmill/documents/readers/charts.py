"""This module puts the data that a Word or PowerPoint chart stores into the form that anydoc reads.

anydoc pairs categories and values by their order, so a missing value would shift the rest.
"""

from contextlib import suppress
from typing import Any

from lxml import etree

from taskmill.documents.readers.sheets.looks import UNFORMATTED, formatted

_MOST_POINTS = 5000


def align(chart: Any) -> bool:
    """Give each series a value for every category, and return whether that could be done."""
    c = chart.tag.rpartition("}")[0] + "}"
    for old, new in (("xVal", "cat"), ("yVal", "val")):
        for element in list(chart.iter(f"{c}{old}")):
            element.tag = f"{c}{new}"
    series = list(chart.iter(f"{c}ser"))
    values = [_points(each.find(f"{c}val")) for each in series]
    named = [found for each in series if (found := _points(each.find(f"{c}cat")))]
    is_simple = chart.find(f".//{c}lvl[2]") is None and chart.find(f".//{c}bubbleSize") is None
    if not (is_simple and any(values) and all(names == named[0] for names in named)):
        return False
    places = sorted({at for found in values for at in found})
    if len(places) > _MOST_POINTS:
        return False
    categories = named[0] if named else {at: str(at + 1) for at in places}
    for each, own in zip(series, values, strict=True):
        etree.strip_elements(each, f"{c}cat", f"{c}val")
        for name, kind, texts in (("cat", "str", categories), ("val", "num", own)):
            cache = each
            for tag in (name, f"{kind}Ref", f"{kind}Cache"):
                cache = etree.SubElement(cache, f"{c}{tag}")
            for number, at in enumerate(places):
                point = etree.SubElement(cache, f"{c}pt", idx=str(number))
                etree.SubElement(point, f"{c}v").text = texts.get(at) or "–"
    return True


def _points(holder: Any) -> dict[int, str]:
    """Return the text of each stored point, as its number format shows it, by its index."""
    found = {}
    for point in () if holder is None else holder.iter("{*}pt"):
        text, code = point.findtext("{*}v", ""), point.getparent().findtext("{*}formatCode", "@")
        with suppress(Exception):  # if the format isn't understood, the raw value is used
            text = text if code in UNFORMATTED else formatted(float(text), code)
        found[int(point.get("idx"))] = text
    return found
