"""This module withdraws the evidence that was computed from a table before it was corrected."""

from collections.abc import Collection

from taskmill_planner.evidence.markers import TO_BE_CHECKED, pointed_to, replace_markers
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.types import Finding, Quote

_WARNING = "(A person has corrected the table since. Query it again for any figure that it gave.)"


def without_table_evidence(finding: Finding, files: Collection[str]) -> Finding:
    """Return a finding that no longer cites these tables, so that an old figure can't pass."""

    def is_outdated(quote: Quote) -> bool:
        passage = quote.passage
        return not passage.document and any(name in files for name in passage.source.split(", "))

    if not any(map(is_outdated, finding.quotes)):
        return finding
    numbering = Numbering()

    def kept(marker: str) -> str:
        quotes = [quote for quote in pointed_to(marker, finding.quotes) if not is_outdated(quote)]
        return numbering.cite(quotes) or TO_BE_CHECKED

    text = f"{replace_markers(finding.text, kept)}\n\n{_WARNING}"
    return finding.model_copy(update={"text": text, "quotes": numbering.quotes})
