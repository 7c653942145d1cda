"""This module pairs the rows of two runs of a table, and leaves out those that are equal."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from taskmill.documents import kinds
from taskmill.store.rows import RECORDS_A_DOCUMENT
from taskmill.tables.rows import StoredRows, TableRow

_MOST_RIVALS = 200  # earlier records, among which a changed one's twin is looked for
_AT_ONCE = 200

_Numbers = tuple[str, int, int]  # a name, and its row's number in each run, or 0
_Key = tuple[str, bytes, frozenset[str]]  # a record's document, its values and its headings
_Records = Iterator[tuple[str, TableRow]]  # each with its document's present name


class Pair(NamedTuple):
    name: str
    old: TableRow | None
    new: TableRow | None


def paired_rows(old: StoredRows, new: StoredRows) -> Iterator[Pair]:
    return _loaded(old, new, list(_of_rows(old, new)))


def paired_records(
    old: StoredRows, new: StoredRows, only: set[str] | None, without: set[str]
) -> Iterator[Pair]:
    """Pair the records of all documents. `only` and `without` narrow the documents down."""
    source, kept, edited = _documents(old, new)

    def keyed(rows: StoredRows) -> Iterator[tuple[_Key, TableRow]]:
        for found in rows.with_quotes() if edited else rows:
            if (name := source(found)) not in without and (only is None or name in only):
                quotes = (q for cell in found.cells.values() for q in cell.quotes if name in edited)
                headings = frozenset(quote.passage.heading for quote in quotes)
                yield (name, _values(found), headings), found

    def own(rows: StoredRows, others: StoredRows) -> Iterator[tuple[str, TableRow]]:
        theirs = Counter(key for key, _ in keyed(others))
        for key, found in keyed(rows):
            theirs[key] -= 1
            if theirs[key] < 0 or not key[1]:
                yield key[0], found

    return _loaded(old, new, list(_pair_edited_records(own(old, new), own(new, old), kept)))


def _loaded(old: StoredRows, new: StoredRows, numbered: list[_Numbers]) -> Iterator[Pair]:
    for start in range(0, len(numbered), _AT_ONCE):
        some = numbered[start : start + _AT_ONCE]
        olds, news = old.at([n for _, n, _ in some if n]), new.at([n for _, _, n in some if n])
        for name, was, now in some:
            yield Pair(name, next(olds) if was else None, next(news) if now else None)


def named(rows: StoredRows) -> Iterator[tuple[str, TableRow]]:
    """Yield the rows by name. A list's entry goes by its first value, unless others share it."""

    def first(found: TableRow) -> str:
        entry = found.subject.entry
        return str(next(iter(entry.values()))) if entry else found.source

    counts = Counter(map(first, rows))
    for found in rows:
        is_shared = found.subject.entry and counts[first(found)] > 1
        name = json.dumps(found.subject.entry, ensure_ascii=False) if is_shared else first(found)
        yield name, found


def content_of(found: TableRow) -> str:
    """Return what stands for the bytes of a row's files, or "" if it has none."""
    return " ".join(sorted(kinds.content_of(digest) for _, digest in found.subject.documents))


def _of_rows(old: StoredRows, new: StoredRows) -> Iterator[_Numbers]:
    """Pair rows by name, or else by their files' content, which makes a rename."""
    before, after = (
        {name: (found.number, content_of(found), _values(found)) for name, found in named(rows)}
        for rows in (old, new)
    )
    vanished = {row[1]: name for name, row in before.items() if name not in after and row[1]}
    for name, (number, content, values) in after.items():
        was = before.pop(name if name in before else vanished.pop(content, name), None)
        if not (was and content and values and was[1:] == (content, values)):
            yield name, was[0] if was else 0, number
    for name, (number, _, _) in before.items():
        yield name, number, 0


def _values(found: TableRow) -> bytes:
    """Return a digest of a row's values, which is empty unless it has all of them."""
    cells = found.cells
    if found.state not in ("done", "excluded") or any(cell.is_open for cell in cells.values()):
        return b""
    said = {name: [cell.said, cell.unit] for name, cell in cells.items()}
    return hashlib.sha256(json.dumps(said, sort_keys=True).encode()).digest()


def _pair_edited_records(old: _Records, new: _Records, kept: set[str]) -> Iterator[_Numbers]:
    """Pair the records that only one run has. Two that share half their values are one record."""
    gone: dict[str, list[TableRow]] = defaultdict(list)
    for source, found in old:
        gone[source].append(found)
    for source, found in new:
        rivals = gone[source]
        alike = (r for r in rivals[:_MOST_RIVALS] if 2 * _shared(r, found) >= len(found.cells))
        if twin := next(alike, None):
            rivals.remove(twin)
        yield _record_name(found, source), twin.number if twin else 0, found.number
        if not found.cells:  # its document failed, so none of its records is compared
            rivals.clear()
    for source, rivals in gone.items():
        for found in (found for found in rivals if found.cells or source not in kept):
            yield _record_name(found, source), found.number, 0


def _record_name(found: TableRow, source: str) -> str:
    record = found.number % RECORDS_A_DOCUMENT
    return f"{source}, record {record}" if record else source


def _documents(
    old: StoredRows, new: StoredRows
) -> tuple[Callable[[TableRow], str], set[str], set[str]]:
    """Return a function that names a record's document, and two sets of names.

    The function follows renames. The sets are the new run's documents, and those that were edited.
    """
    before, after = ({d.source: content_of(d) for d in rows.parts()} for rows in (old, new))
    vanished = {content: name for name, content in before.items() if content and name not in after}
    renames = {vanished.get(content): name for name, content in after.items() if name not in before}
    edited = {name for name, content in after.items() if before.get(name, content) != content}
    return lambda found: renames.get(found.source, found.source), set(after), edited


def _shared(one: TableRow, other: TableRow) -> int:
    return sum(n in one.cells and one.cells[n].value == c.value for n, c in other.cells.items())
