"""This module makes the subjects of a table's rows, and gives them the cells that are known."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from taskmill.retrieval.file_names import File
from taskmill.store.rows import Subject
from taskmill.tables.rows import StoredRows, TableRow
from taskmill_planner.columns import NOT_JUDGED, Cell
from taskmill_planner.text.strings import name_key
from taskmill_planner.types import Column, Item, TablePlan

_AT_ONCE = 200


class PreviousTable(NamedTuple):
    """A table whose cells a new one can take over."""

    plan: TablePlan
    rows: StoredRows
    is_the_users: bool = True
    skipped: Collection[int] = ()  # the numbers of rows that are to be asked again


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
    subjects: Iterable[Subject], columns: Sequence[Column], earlier: PreviousTable
) -> Iterator[Subject]:
    """Give each subject the earlier cells whose document and column are unchanged."""
    same = {column.name for column in columns if column in earlier.plan.columns}
    by_identity: dict[str, int] = {}
    by_source: dict[str, int] = {}
    for found in earlier.rows:
        if found.number not in earlier.skipped:
            by_identity[identity(found.subject)] = by_source[found.subject.source] = found.number
    waiting = iter(subjects)
    while some := list(islice(waiting, _AT_ONCE)):
        pairs = [(by_identity.get(identity(s), 0), by_source.get(s.source, 0)) for s in some]
        numbers = sorted({number for pair in pairs for number in pair if number})
        rows = {found.number: found for found in earlier.rows.at(numbers)}
        for subject, (twin, namesake) in zip(some, pairs, strict=True):
            yield _taking_over(subject, same, rows.get(twin), rows.get(namesake))


def _taking_over(
    subject: Subject, columns: set[str], twin: TableRow | None, namesake: TableRow | None
) -> Subject:
    """Give a subject the cells of its `twin`, or else note the last cells under its name."""
    known = _usable(twin.cells or twin.subject.known, columns, subject) if twin else {}
    last = (namesake.cells or namesake.subject.before) if namesake else {}
    names = twin.row.names if twin and twin.row else ()
    before = {} if known or subject.entry else last
    return subject.model_copy(update={"known": known, "before": before, "names": names})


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
