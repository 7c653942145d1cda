"""This module makes the subjects of a table's rows, and gives them the cells that are known."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date
from itertools import islice
from typing import NamedTuple

from taskmill.retrieval.file_names import File
from taskmill.store.records import TableState
from taskmill.store.rows import Cells, Rows, Subject
from taskmill.tables.rows import StoredRows
from taskmill_planner.columns import excludes
from taskmill_planner.text.strings import name_key
from taskmill_planner.types import Column, Item, Quote, RowSource, TablePlan

_AT_ONCE = 200


class PreviousTable(NamedTuple):
    """A table whose cells a new one can take over."""

    plan: TablePlan
    rows: StoredRows
    is_the_users: bool = True
    skipped: Collection[int] = ()  # the numbers of rows that are to be asked again
    notes: int = 0  # a cell that was filled in with fewer steering notes is asked again


def document_subjects(files: Sequence[File], rows: RowSource | None = None) -> list[Subject]:
    """Return a subject for each file or folder, read or not, in the order of their names."""
    subjects, folders = [], defaultdict(list)
    for file in sorted(file for file in files if not file.is_a_reference):
        if rows is RowSource.FOLDERS and (folder := file.folder):
            folders[folder].append(file)
        else:
            subjects.append(
                Subject(
                    source=file.name,
                    document=file.digest,
                    retrieved=file.retrieved,
                    problem=file.problem,
                )
            )
    for folder, own in folders.items():
        unread = "; ".join(f"{file.name}: {file.problem}" for file in own if not file.digest)
        read = tuple((file.name, file.digest) for file in own if file.digest)
        subjects.append(Subject(source=folder, files=read, problem=unread))
    return sorted(subjects, key=lambda subject: subject.source) if folders else subjects


def item_subjects(items: Sequence[Item]) -> list[Subject]:
    return [Subject(source=item.name, item=item) for item in items]


def bare(subject: Subject) -> Subject:
    """Return a subject without the cells that it took over."""
    return subject.model_copy(update={"known": {}, "names": (), "reading": None})


def lay_out(
    rows: Rows,
    objective_id: str,
    table: TableState,
    subjects: Iterable[Subject],
    earlier: PreviousTable | None,
) -> None:
    """Store a table's subjects, each with what it can take over from an earlier table."""
    columns = table.plan.columns
    if earlier and table.has_records:

        def keep(number: int, records: Iterable[Cells]) -> None:
            rows.take_over(objective_id, table.step(number), records)

        subjects = _with_known_records(subjects, columns, earlier, keep)
    elif earlier:
        subjects = _with_known_cells(subjects, columns, earlier)
    rows.lay_out(
        objective_id, table, _noting_the_last_new(subjects, table) if earlier else subjects
    )


def is_known(subject: Subject, plan: TablePlan) -> bool:
    """Return whether a row needs no work, as all of it was taken over."""
    if subject.reading or (
        plan.condition in subject.known and excludes(subject.known[plan.condition])
    ):
        return True
    return bool(plan.columns) and all(column.name in subject.known for column in plan.columns)


def _noting_the_last_new(subjects: Iterable[Subject], table: TableState) -> Iterator[Subject]:
    table.free_after = 0
    for number, subject in enumerate(subjects, 1):
        if not is_known(subject, table.plan):
            table.free_after = number
        yield subject


def _with_known_cells(
    subjects: Iterable[Subject], columns: Sequence[Column], earlier: PreviousTable
) -> Iterator[Subject]:
    """Give each subject the earlier cells whose document and column are unchanged."""
    same = {column.name for column in columns if column in earlier.plan.columns}
    twins = {identity(r.subject): r.number for r in earlier.rows if r.number not in earlier.skipped}
    waiting = iter(subjects)
    while some := list(islice(waiting, _AT_ONCE)):
        numbers = [twins.get(identity(subject), 0) for subject in some]
        rows = {found.number: found for found in earlier.rows.at(sorted(set(numbers) - {0}))}
        for subject, twin in zip(some, map(rows.get, numbers), strict=True):
            known = _usable(twin.cells, same, subject, earlier.notes) if twin else {}
            names = twin.row.names if twin and twin.row else ()
            yield subject.model_copy(update={"known": known, "names": names})


def _with_known_records(
    subjects: Iterable[Subject],
    columns: Sequence[Column],
    earlier: PreviousTable,
    keep: Callable[[int, Iterable[Cells]], None],
) -> Iterator[Subject]:
    """Have `keep` store the earlier records of each document, if it and all columns are unchanged.

    A document that didn't add up, or of which pages weren't read, is read again.
    """
    is_the_same = tuple(columns) == earlier.plan.columns
    read = {identity(found.subject): found for found in earlier.rows.parts() if is_the_same}
    for number, subject in enumerate(subjects, 1):
        twin = read.get(identity(subject)) if subject.document else None
        reading = twin and twin.row and twin.row.reading
        is_whole = reading and reading.pages_read == reading.pages
        if twin and reading and is_whole and all(check.agrees for check in reading.checks):
            names = {column.name for column in columns}
            records = [
                _usable(cells, names, subject, earlier.notes)
                for cells in earlier.rows.records_of(twin)
            ]
            if all(len(cells) == len(names) for cells in records):
                keep(number, records)
                subject = subject.model_copy(update={"reading": reading})
        yield subject


def identity(subject: Subject) -> str:
    if subject.item:
        return name_key(subject.item.name)
    if subject.files:
        return " ".join([*sorted(digest for _, digest in subject.files), subject.problem])
    return subject.document or json.dumps(subject.entry)


def _usable(cells: Cells, names: set[str], subject: Subject, notes: int) -> Cells:
    """Return the cells that were answered and judged and still hold, under their files' names."""
    sources, today = {digest: name for name, digest in subject.documents}, date.today().isoformat()

    def renamed(quote: Quote) -> Quote:
        source = sources.get(quote.passage.document, quote.passage.source)
        if source == quote.passage.source:
            return quote
        return Quote(passage=quote.passage.model_copy(update={"source": source}), text=quote.text)

    return {
        name: cell.model_copy(update={"quotes": tuple(map(renamed, cell.quotes))})
        for name, cell in cells.items()
        if name in names and cell.as_of in ("", today) and cell.notes >= notes
        if not (cell.is_open or cell.lacks_pages)
    }
