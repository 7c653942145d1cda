"""This module gives a person's corrections as evidence that a report or a reply can cite."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from taskmill.store.reviews import Log
from taskmill.tables.rows import StoredRows
from taskmill_planner.cell_types import in_words
from taskmill_planner.columns import Cell
from taskmill_planner.deliverable import Changes
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Finding, Passage, Quote

_MOST_SHOWN = 40


class CorrectedCell(NamedTuple):
    file: str  # the table's
    row: str
    column: str
    cell: Cell

    @property
    def quote(self) -> Quote:
        """The evidence for its value, as the cell's own quotes are for the model's value."""
        value = in_words(self.cell.value, self.cell.unit) or "not stated"
        note = f" ({self.cell.note})" if self.cell.note else ""
        text = one_line(f"For {self.row}, a reviewer set {self.column} to {value}{note}")
        passage = Passage(source=self.file, text=text, location="corrected by a reviewer")
        return Quote(passage=passage, text=text)


def corrected_cells(rows: StoredRows, log: Log, file: str) -> Iterator[CorrectedCell]:
    """Yield the corrected cells of the rows that were reviewed in this very run."""
    own = (review for review in log.reviews.values() if rows.reviews.is_own(review))
    numbers = sorted({review.number for review in own if review.is_a_correction and review.column})
    for found in rows.at(numbers, with_quotes=False):
        for column, cell in found.cells.items():
            if cell.review == "corrected":
                yield CorrectedCell(file, found.source, column, cell)


def as_finding(corrected: Sequence[CorrectedCell]) -> Finding:
    """Return the corrections in words, for a model that has seen the values before them."""
    numbering, lines = Numbering(), []
    for one in corrected[:_MOST_SHOWN]:
        was = in_words(one.cell.was, one.cell.was_unit) or "empty"
        lines.append(f"- {one.quote.text}{numbering.cite([one.quote])}. It was {was}.")
    if more := len(corrected[_MOST_SHOWN:]):
        lines.append(f"The table has {more:,} more.")
    title = "Corrections by a person, which overrule the documents and any earlier text"
    text = "\n".join(lines)
    return Finding(task_id="", title=title, text=text, quotes=numbering.quotes, found=True)


def after_corrections(changes: Changes, corrected: Sequence[CorrectedCell]) -> Changes:
    """Return the changes since an earlier run, with each corrected cell as it now stands."""
    cells, changed = {(one.row, one.column): one.cell for one in corrected}, []
    for change in changes.changed:
        if (cell := cells.get((change.source, change.column or ""))) is None:
            changed.append(change)
        elif (cell.value, cell.unit) != (change.old, change.old_unit):
            now = {"new": cell.value, "new_unit": cell.unit, "new_quotes": (), "unverified": False}
            changed.append(change.model_copy(update=now))
    return changes.model_copy(update={"changed": tuple(changed)})
