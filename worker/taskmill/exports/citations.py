"""This module words a citation for a reader: with a short file name, and no query or bars."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from taskmill_planner.text.language import Phrases
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import CALCULATION

if TYPE_CHECKING:
    from taskmill.service.views import Citation

_BAR = re.compile(r"(?<!\S)\|(?!\S)")
_RULE = re.compile(r"\|[ :|-]+")  # under the header of a Markdown table
# The lines above a table in a PDF, between its page (with any note on how it was read) and its row.
_LONG_CAPTION = re.compile(r"^(page \d+(?:, by OCR)?), .{40,}(, table \d+, row \d+)$")
_COUNT = "count_star()"  # DuckDB's name for a count(*) that was given none


def shortened(text: str, names: Mapping[str, str]) -> str:
    """Return the text with each of these paths replaced by its short name."""
    if not (paths := sorted((path for path in names if path in text), key=len, reverse=True)):
        return text
    pattern = rf"(?<![\w/.-])(?:{'|'.join(map(re.escape, paths))})(?![\w/-]|\.\w)"
    return re.sub(pattern, lambda found: names[found[0]], text, flags=re.ASCII)


def origin(
    citation: "Citation", names: Mapping[str, str], phrases: Phrases, *, placed: bool = True
) -> str:
    """Return a citation's source, with its place and dates, or what it was computed from."""
    source = shortened(citation.source, names)
    if citation.query:
        return one_line(phrases.computed[source == CALCULATION].format(source=source))
    dates = {phrases.published: citation.published, phrases.retrieved: citation.retrieved}
    details = [citation.location * placed, *(f"{what} {day}" for what, day in dates.items() if day)]
    said = "; ".join(filter(None, details))
    return one_line(f"{source} ({said})" if said else source)


def location(citation: "Citation") -> str:
    """Return the page, heading or row, without a table's long caption. A query's row has none."""
    return "" if citation.query else _LONG_CAPTION.sub(r"\1\2", citation.location)


def is_verbatim(citation: "Citation") -> bool:
    """Return whether `words` gives a source's own words, which belong in quotation marks."""
    return not (citation.query or _cells(citation.quote))


def words(citation: "Citation", names: Mapping[str, str], phrases: Phrases) -> str:
    """Return the quote on one line. A table's row becomes "label: value; label: value"."""
    if not (cells := _cells(citation.quote)):
        return one_line(citation.quote)
    if citation.query:
        return shortened(_computed(cells, phrases), names)
    header = _header(citation)
    labels = header if len(header) == len(cells) else [""] * len(cells)
    pairs = zip(labels, cells, strict=True)
    return "; ".join(f"{label}: {cell}" if label else cell for label, cell in pairs if cell)


def quoted(citation: "Citation", names: Mapping[str, str], phrases: Phrases) -> str:
    said = words(citation, names, phrases)
    return f"“{said}”" if is_verbatim(citation) else said


def _cells(quote: str) -> list[str]:
    """Return the cells of a table's row, or nothing for any other quote."""
    row = one_line(quote)
    if not (row.startswith("|") and row.endswith("|")):
        return []
    inner = row[1:-1]
    return [cell.strip() for cell in (_BAR.split(inner) if row[1:2] == " " else inner.split("|"))]


def _header(citation: "Citation") -> list[str]:
    """Return the header above a row of a Markdown table. Other rows carry their own labels."""
    above = citation.passage.partition(citation.quote)[0].splitlines()
    for at in range(len(above) - 1, 0, -1):
        if _RULE.fullmatch(above[at].strip()):
            return _cells(above[at - 1])
        if not _cells(above[at]):
            break
    return []


def _computed(cells: list[str], phrases: Phrases) -> str:
    """Return a row of a query's result, with each unit beside its figure."""
    pairs = [cell.partition(": ")[::2] for cell in cells]
    values, said = dict(pairs), []
    plain = {"False": phrases.truths[False], "True": phrases.truths[True], "NULL": "–"}
    for name, value in pairs:
        stem, _, end = name.rpartition("_")
        is_implied = stem in values and (end == "unit" or (end, value) == ("state", "found"))
        if is_implied or (name == "row_id" and len(pairs) > 1):
            continue
        unit = values.get(f"{name}_unit", "NULL")
        label = {_COUNT: "count", "(rows)": "rows"}.get(name, name.replace("_", " "))
        said.append(f"{label}: {plain.get(value, value)}" + f" {unit}" * (unit != "NULL"))
    return "; ".join(said)
