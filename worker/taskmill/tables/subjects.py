"""This module makes the subjects of a table's rows, and gives them the cells that are known."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from taskmill.retrieval.file_names import File
from taskmill.store.rows import Subject
from taskmill.tables.rows import TableRow
from taskmill_planner.columns import NOT_JUDGED, Cell
from taskmill_planner.text.strings import name_key
from taskmill_planner.types import Column, Item, TablePlan


class PreviousTable(NamedTuple):
    """A table whose cells a new one can take over."""

    plan: TablePlan
    rows: list[TableRow]
    is_the_users: bool = True


def file_subjects(files: Sequence[File]) -> list[Subject]:
    """Return a subject for each file, read or not, in the order of their names."""
    return [
        Subject(source=f.name, document=f.digest, retrieved=f.retrieved, problem=f.problem)
        for f in sorted(files)
    ]


def item_subjects(items: Sequence[Item]) -> list[Subject]:
    return [Subject(source=item.name, item=item) for item in items]


def bare(subject: Subject) -> Subject:
    """Return a subject without the cells that it took over."""
    return subject.model_copy(update={"known": {}, "before": {}, "names": ()})


def with_known_cells(
    subjects: Sequence[Subject], columns: Sequence[Column], earlier: PreviousTable
) -> list[Subject]:
    """Give each subject the earlier cells whose document and column are unchanged."""
    same = {column.name for column in columns if column in earlier.plan.columns}
    cells = {identity(found.subject): found.cells or found.subject.known for found in earlier.rows}
    last = {found.subject.source: found.cells or found.subject.before for found in earlier.rows}
    names = {identity(found.subject): found.row.names for found in earlier.rows if found.row}
    given = []
    for subject in subjects:
        known = _usable(cells.get(identity(subject), {}), same, subject)
        before = {} if known or subject.entry else last.get(subject.source, {})
        taken = {"known": known, "before": before, "names": names.get(identity(subject), ())}
        given.append(subject.model_copy(update=taken))
    return given


def identity(subject: Subject) -> str:
    if subject.item:
        return name_key(subject.item.name)
    return subject.document or json.dumps(subject.entry)


def _usable(cells: dict[str, Cell], names: set[str], subject: Subject) -> dict[str, Cell]:
    """Return the cells that the model and the judge both answered, under the file's new name."""
    usable = {}
    for name, cell in cells.items():
        is_answered = cell.quotes or cell.state != "unverified"
        if name in names and is_answered and cell.reason != NOT_JUDGED:
            quotes = [
                quote.model_copy(
                    update={"passage": quote.passage.model_copy(update={"source": subject.source})}
                )
                if subject.document
                else quote
                for quote in cell.quotes
            ]
            usable[name] = cell.model_copy(update={"quotes": tuple(quotes)})
    return usable
