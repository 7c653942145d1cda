"""This module compares two runs of a table, cell by cell."""

from collections.abc import Iterator
from functools import cached_property

from taskmill.steps.changes.pairing import Pair, content_of, named, paired_records, paired_rows
from taskmill.steps.changes.runs import ComparedRun, JudgeIfAny
from taskmill.store.records import StepKind
from taskmill.store.rows import Cells
from taskmill.tables.rows import TableRow
from taskmill_planner.cell_types import type_of
from taskmill_planner.chains.comparison import without_rewordings
from taskmill_planner.columns import Cell, CellState
from taskmill_planner.deliverable import Change, Changes
from taskmill_planner.types import Column, Quote


def compare(old: ComparedRun, new: ComparedRun, judge: JudgeIfAny) -> Changes:
    comparison = _Comparison(old, new)
    for pair in _of_records(old, new) if new.table.has_records else paired_rows(old.rows, new.rows):
        comparison.add(pair)
    if new.table.has_records:
        comparison.bare_added += _new_without_records(old, new)
    found, doubted = comparison.found, comparison.doubted
    if doubted:
        columns = new.table.plan.columns
        found += without_rewordings(judge(), new.objective.text, doubted, columns)
    return Changes(
        since=old.objective.id,
        added=(*(c for c in found if c.old is None), *comparison.bare_added),
        removed=(*(c for c in found if c.new is None), *comparison.bare_removed),
        changed=tuple(c for c in found if c.old is not None and c.new is not None),
        not_compared=tuple(dict.fromkeys(comparison.not_compared)),
    )


def _of_records(old: ComparedRun, new: ComparedRun) -> Iterator[Pair]:
    """Pair the records of two runs.

    A document that the old run failed on is taken from the last run that read it.
    """
    read_now = {found.source for found in new.rows.parts() if _is_worked(found)}
    run: ComparedRun | None = old
    wanted: set[str] | None = None
    while run:
        failed = {found.source for found in run.rows.parts() if not _is_worked(found)} & read_now
        failed &= failed if wanted is None else wanted
        earlier = run.before() if failed else None
        if not (earlier and earlier.objective.tables and earlier.table.has_records):
            earlier, failed = None, set()
        yield from paired_records(run.rows, new.rows, only=wanted, without=failed)
        run, wanted = earlier, failed


def _new_without_records(old: ComparedRun, new: ComparedRun) -> Iterator[Change]:
    known = {key for found in old.rows.parts() for key in (found.source, content_of(found))}
    for found in new.rows.parts():
        is_empty = found.row and found.row.reading and not found.row.reading.records
        if is_empty and known.isdisjoint([found.source, content_of(found)]):
            yield Change(source=found.source)


class _History:
    """A run's cells for comparing. Those that it failed on are taken from the run before."""

    def __init__(self, run: ComparedRun) -> None:
        self._run = run

    def cells(self, name: str, found: TableRow) -> Cells:
        own = {column: cell for column, cell in found.cells.items() if not cell.is_open}
        is_whole = _is_worked(found) and len(own) == len(found.cells)
        if is_whole or self._earlier is None:
            return own
        return self._earlier.cells_of(name) | own

    def cells_of(self, name: str) -> Cells:
        number = self._numbers.get(name)
        return self.cells(name, next(self._run.rows.at([number]))) if number else {}

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: found.number for name, found in named(self._run.rows)}

    @cached_property
    def _earlier(self) -> "_History | None":
        run = self._run.before()
        return _History(run) if run and run.objective.tables and not run.table.has_records else None


class _Comparison:
    def __init__(self, old: ComparedRun, new: ComparedRun) -> None:
        self.found: list[Change] = []
        self.doubted: list[Change] = []  # for the judge
        self.bare_added: list[Change] = []  # rows that state nothing
        self.bare_removed: list[Change] = []
        self.not_compared: list[str] = []
        self._old, self._new, self._history = old, new, _History(old)
        before, after = old.table.plan.columns, new.table.plan.columns
        self._columns = {column.name: column for column in (*before, *after)}
        bases = {
            (run.objective.model_for(StepKind.PART).name, *run.references) for run in (old, new)
        }
        self._asked_alike = {c.name for c in after if c in before and len(bases) == 1}

    def add(self, pair: Pair) -> None:
        name, was, now = pair
        if now and not _is_worked(now):
            self._add_unworked(name, was, now)
            return
        if was and not now and self._was_merely_missed(was):
            self.not_compared.append(name)
            return
        before, after = self._history.cells(name, was) if was else {}, now.cells if now else {}
        count = len(self.found)
        for column in self._columns.values():
            one, other = before.get(column.name), after.get(column.name)
            if other and other.is_open:
                self.not_compared.append(name)
            elif was and now and one and other:
                self._add_cells(name, column, one, other, _have_the_same_files(was, now))
            elif any(cell and cell.said is not None for cell in (one, other)):
                self.found.append(_change(name, column, one, other))
        if len(self.found) == count and not (was and now) and name not in self.not_compared[-1:]:
            (self.bare_added if now else self.bare_removed).append(Change(source=name))

    def _add_unworked(self, name: str, was: TableRow | None, now: TableRow) -> None:
        """List a row that failed or wasn't reached as not compared.

        A file that stays unreadable and unchanged isn't listed again.
        """
        if now.row is None:
            is_known = len(now.cells) == len(self._new.table.plan.columns)
            is_named = not is_known and (not self._new.table.sample or bool(was and was.cells))
        elif now.row.is_unreadable and was and was.row and was.row.is_unreadable:
            is_named = name in self._old.still_not_compared or content_of(was) != content_of(now)
        else:
            is_named = True
            self.bare_added += [Change(source=name)] * (now.row.is_unreadable and not was)
        self.not_compared += [name] * is_named

    def _add_cells(self, name: str, column: Column, one: Cell, other: Cell, same: bool) -> None:
        """Compare two cells of a row. `same` says that its files are unchanged."""
        kind, change = type_of(column), _change(name, column, one, other)
        has_units = not same or one.unit is not None  # an earlier release kept none
        values = [
            (
                cell.said if cell.value is None else kind.comparable(cell.value),
                has_units and cell.unit,
            )
            for cell in (one, other)
        ]
        is_settled = column.name in self._asked_alike and one.as_of == other.as_of
        if values[0] == values[1]:
            if one.said is not None and not same and not self._have_the_same_quotes(one, other):
                self.doubted.append(change)
        elif one.said is not None and other.said is not None:
            if not kind.can_be_reworded or None in (one.value, other.value):
                self.found.append(change)
            elif not (is_settled and _evidence(one) == _evidence(other)):
                self.doubted.append(change)
        elif any(self._new.did_not_look_at(quote.passage.source) for quote in one.quotes):
            self.not_compared.append(name)
        elif not (is_settled and self._was_merely_overlooked(one, other)):
            self.found.append(change)

    def _have_the_same_quotes(self, one: Cell, other: Cell) -> bool:
        """Return whether each run's sources have the other's quotes, under the same headings."""
        runs = ((one, self._old, self._new), (other, self._new, self._old))
        wording = [{(q.passage.heading, _words(q)) for q in cell.quotes} for cell in (one, other)]
        return wording[0] == wording[1] or all(
            there.holds(quote.passage.source, quote.text, quote.passage.heading, own)
            for cell, own, there in runs
            for quote in cell.quotes
        )

    def _was_merely_overlooked(self, one: Cell, other: Cell) -> bool:
        """Return whether a value that only one run found rests on passages that both runs saw."""
        if self._new.table.plan.reads_documents:
            return False
        runs = ((one, self._old, self._new), (other, self._new, self._old))
        seen = [
            there.has_the_passage(quote.passage, own)
            for cell, own, there in runs
            for quote in cell.quotes
            if cell.said is not None
        ]
        return bool(seen) and all(seen)

    def _was_merely_missed(self, found: TableRow) -> bool:
        """Return whether a vanished row was only missed by the new run's search.

        It was if the source that named its thing still does, or wasn't looked at.
        """
        if not (quote := found.subject.item and found.subject.item.quote):
            return False
        source, heading = quote.passage.source, quote.passage.heading
        return self._new.did_not_look_at(source) or self._new.holds(
            source, found.subject.source, heading, self._old
        )


def _is_worked(found: TableRow) -> bool:
    return found.state in ("done", "excluded")


def _have_the_same_files(one: TableRow, other: TableRow) -> bool:
    return _is_worked(one) and bool(content_of(one)) and content_of(one) == content_of(other)


def _evidence(cell: Cell) -> set[tuple[str, str, str]]:
    return {(quote.passage.heading, quote.passage.text, _words(quote)) for quote in cell.quotes}


def _words(quote: Quote) -> str:
    """Return what a quote says. Only its file tells one picture from another."""
    return quote.passage.document if quote.passage.is_picture else quote.text


def _change(source: str, column: Column, one: Cell | None, other: Cell | None) -> Change:
    def side(name: str, cell: Cell | None) -> Iterator[tuple[str, object]]:
        if cell and cell.said is not None:
            yield from ((name, cell.said), (f"{name}_unit", cell.unit))
            quotes = () if cell.review == "corrected" else cell.quotes  # which are the model's
            yield f"{name}_quotes", tuple(quote.text for quote in quotes)
            yield f"{name}_heading", quotes[0].passage.heading if quotes else ""

    is_unverified = bool(other and (other.state is CellState.UNVERIFIED or other.outdated_review))
    fields = {"source": source, "column": column.name, "unverified": is_unverified}
    return Change.model_validate(fields | dict(side("old", one)) | dict(side("new", other)))
