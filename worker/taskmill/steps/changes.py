"""Compare a deliverable with that of an earlier run, by their evidence and their typed values.

A fact whose quotes stand in both runs' sources is no change, however the model has worded it, and
whether or not it mentioned it both times.
"""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from taskmill.engine.context import StepContext
from taskmill.engine.resources import Resources
from taskmill.retrieval.file_names import files_of
from taskmill.store.records import Objective, StepKind, TableState
from taskmill.tables.rows import RECORDS_A_DOCUMENT, StoredRows, TableRow
from taskmill_planner.cell_types import CellType, type_of
from taskmill_planner.chains.comparison import compare_claims, without_rewordings
from taskmill_planner.columns import Cell
from taskmill_planner.runtime import Judge
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Change, Changes, Deliverable, Observation, Verdict

_Cells = dict[str, Cell]
_MOST_RIVALS = 200  # earlier records, among which a changed one's twin is looked for
_FAILED = (Verdict.CONTRADICTED, Verdict.UNSUPPORTED)


class _Evidence:
    """What one run could read."""

    def __init__(self, resources: Resources, objective: Objective) -> None:
        self.objective, self._resources = objective, resources
        self.digests: dict[str, set[str]] = defaultdict(set)  # by each name that a quote may give
        for file in files_of(resources.store.documents, objective):
            for name in (file.name, file.own_name) if file.digest else ():
                self.digests[name].add(file.digest)
        self.digests = dict(self.digests)
        self._contents = {digest for digests in self.digests.values() for digest in digests}

    def holds(self, source: str, quote: str, origin: "_Evidence") -> bool:
        """Return whether another run's quote is there for this one too."""
        theirs = origin.digests.get(source)
        if theirs and theirs <= self.digests.get(source, self._contents):
            return True  # it is the very file, perhaps renamed
        texts = [*self._seen.get(source, ()), *self._texts(source)]
        return any(one_line(quote) in one_line(text) for text in texts)

    def did_not_look_at(self, source: str) -> bool:
        """Return whether a source was a damaged file, or a page that no search turned up."""
        if source in self.digests:
            return not self._texts(source)
        return self.objective.web and "://" in source and source not in self._seen

    def _texts(self, source: str) -> list[str]:
        digests, library = sorted(self.digests.get(source, ())), self._resources.library
        return [passage.text for digest in digests for passage in library.passages(digest)]

    @cached_property
    def _seen(self) -> dict[str, set[str]]:
        seen = defaultdict(set)
        entries = self._resources.store.entries
        for entry in map(entries.with_output, entries.tool_calls(self.objective.id)):
            for passage in Observation.model_validate(entry.output or {}).passages:
                seen[passage.source].add(passage.text)
        return dict(seen)


def with_changes(step: StepContext, deliverable: Deliverable) -> Deliverable:
    since = step.objective.since
    earlier = step.resources.store.objectives.snapshot_if_any(since)
    if earlier is None:
        return deliverable
    old, new = (_Evidence(step.resources, o) for o in (earlier.objective, step.objective))
    if _has_the_same_table(old.objective, new.objective):
        changes = _of_cells(step, old, new)
    elif earlier.deliverable:
        changes = _of_claims(step, old, earlier.deliverable, new, deliverable)
    else:
        return deliverable
    return deliverable.model_copy(update={"changes": changes})


def _has_the_same_table(old: Objective, new: Objective) -> bool:
    firsts = [next(iter(run.tables.values()), None) for run in (old, new)]
    kinds = {(table.plan.name, table.plan.rows) if table else None for table in firsts}
    return len(kinds) == 1 and None not in kinds


def _judge(step: StepContext) -> Judge | None:
    return step.judge(step.situation().limits) if step.kind is StepKind.FINISH else None


def _of_claims(
    step: StepContext, old: _Evidence, before: Deliverable, new: _Evidence, after: Deliverable
) -> Changes:
    lacking = list(_claims_lacking(before, old, new))
    unseen = [s for s in dict.fromkeys(s for _, s, _ in lacking) if new.did_not_look_at(s)]
    gone = [
        Change(source=source, old=text, old_quotes=quotes)
        for text, source, quotes in lacking
        if source not in unseen
    ]
    fresh = [
        Change(source=source, new=text, new_quotes=quotes)
        for text, source, quotes in _claims_lacking(after, new, old)
    ]
    judge = _judge(step) if gone and fresh else None
    changes = compare_claims(judge, new.objective.text, old.objective.id, gone, fresh)
    earlier = before.changes.not_compared if before.changes else ()
    files = [source for source in dict.fromkeys([*earlier, *unseen]) if source in new.digests]
    return changes.model_copy(update={"not_compared": tuple(filter(new.did_not_look_at, files))})


def _claims_lacking(
    deliverable: Deliverable, own: _Evidence, other: _Evidence
) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """Yield each claim with quotes that the other run lacks: its text, a source, and those."""
    only_here = {c.n: c for c in deliverable.citations if not other.holds(c.source, c.quote, own)}
    told = set()
    for claim in deliverable.claims:
        cited = [only_here[n] for n in claim.citations if n in only_here]
        if cited and claim.verdict not in _FAILED and tuple(cited) not in told:
            told.add(tuple(cited))
            yield claim.text, cited[0].source, tuple(citation.quote for citation in cited)


def _of_cells(step: StepContext, old: _Evidence, new: _Evidence) -> Changes:
    before, after = _table(old).plan, _table(new).plan
    same_model = len({run.objective.model_for(StepKind.PART).name for run in (old, new)}) == 1
    kinds = {column.name: type_of(column) for column in (*before.columns, *after.columns)}
    settled = {c.name for c in after.columns if c in before.columns and same_model}
    found, failed = [], []
    for source, was, now in _paired_rows(step, old, new):
        if now is None:
            failed += [source] if was else []
            continue
        for name, kind in kinds.items():
            one, other = was.get(name), now.get(name)
            if _value(one, kind) == _value(other, kind):
                continue
            if one and other and name in settled and _rests_on_the_same(one, old, other, new):
                continue
            found.append(_change(source, name, one, other))
    both = [change for change in found if change.old is not None and change.new is not None]
    texts = [change for change in both if kinds[change.column or ""].can_be_reworded]
    real = set(without_rewordings(_judge(step), new.objective.text, texts)) if texts else set()
    return Changes(
        since=old.objective.id,
        added=tuple(change for change in found if change.old is None),
        removed=tuple(change for change in found if change.new is None),
        changed=tuple(c for c in both if c in real or c not in texts),
        not_compared=tuple(failed),
    )


def _table(run: _Evidence) -> TableState:
    """Return a run's first table, which is the one that a rerun takes over."""
    return next(iter(run.objective.tables.values()))


def _last_cells(found: TableRow) -> _Cells:
    """Return a row's cells. One that failed, or wasn't reached, stands as in an earlier run."""
    return found.cells or found.subject.known or found.subject.before


def _paired_rows(
    step: StepContext, old: _Evidence, new: _Evidence
) -> Iterator[tuple[str, _Cells, _Cells | None]]:
    """Yield each row's name, old cells and new ones, which are None if it failed this time."""
    earlier, later = _differing_rows(step, old, new)
    before = {name: _last_cells(found) for name, found in earlier.items()}
    after = {
        name: found.cells if found.state in ("done", "excluded") else None
        for name, found in later.items()
    }
    vanished = {_essence(cells): name for name, cells in before.items() if name not in after}
    for name, cells in after.items():
        renamed = vanished.pop(_essence(cells), name) if cells and name not in before else name
        yield name, before.pop(renamed, {}), cells
    for name, cells in before.items():
        if not _was_merely_missed(earlier[name], old, new):
            yield name, cells, {}
        elif _table(new).lacks_some:
            yield name, cells, None


def _was_merely_missed(found: TableRow, old: _Evidence, new: _Evidence) -> bool:
    """Return whether a thing's row is gone though nothing shows that the thing is."""
    if not (quote := found.subject.item and found.subject.item.quote):
        return False
    source = quote.passage.source
    return new.did_not_look_at(source) or new.holds(source, found.subject.source, old)


def _essence(cells: _Cells) -> frozenset[str]:
    """Return a row's quotes, by which it is recognized under another name."""
    return frozenset(quote.text for cell in cells.values() for quote in cell.quotes)


def _differing_rows(
    step: StepContext, old: _Evidence, new: _Evidence
) -> tuple[dict[str, TableRow], dict[str, TableRow]]:
    """Return each run's rows by name, without those that have the same values in both."""
    stored = [StoredRows(step.store.rows, run.objective.id, _table(run)) for run in (old, new)]
    before, after = _records_by_name(*stored) if _table(new).has_records else map(_by_name, stored)
    same = {
        name for name, (_, said) in after.items() if said and before.get(name, (0, b""))[1] == said
    }

    def others(rows: StoredRows, listed: dict[str, tuple[int, bytes]]) -> dict[str, TableRow]:
        numbers = {name: number for name, (number, _) in listed.items() if name not in same}
        return dict(zip(numbers, rows.at(list(numbers.values())), strict=True))

    return others(stored[0], before), others(stored[1], after)


def _by_name(rows: StoredRows) -> dict[str, tuple[int, bytes]]:
    """Return each row's number and a digest of its values, which is empty if it has none.

    A list's entry goes by its first value, unless others share it.
    """

    def first(found: TableRow) -> str:
        entry = found.subject.entry
        return str(next(iter(entry.values()))) if entry else found.source

    counts, named = Counter(map(first, rows)), {}
    for found in rows:
        is_shared = found.subject.entry and counts[first(found)] > 1
        name = json.dumps(found.subject.entry, ensure_ascii=False) if is_shared else first(found)
        named[name] = found.number, _digest(found)
    return named


def _digest(found: TableRow) -> bytes:
    values = json.dumps(
        {name: [c.value, c.unit] for name, c in found.cells.items()}, sort_keys=True
    )
    return hashlib.sha256(values.encode()).digest() if found.cells else b""


def _records_by_name(old: StoredRows, new: StoredRows) -> list[dict[str, tuple[int, bytes]]]:
    """Return the records that only one run has. Two that share half their values get one name."""

    def own(rows: StoredRows, others: StoredRows) -> Iterator[TableRow]:
        theirs = Counter((found.source, _digest(found)) for found in others if found.cells)
        for found in rows:
            theirs[key := (found.source, _digest(found))] -= 1
            if theirs[key] < 0:
                yield found

    def name(found: TableRow) -> str:
        record = found.number % RECORDS_A_DOCUMENT
        return f"{found.source}, record {record}" if record else found.source

    gone: dict[str, list[TableRow]] = defaultdict(list)
    for found in own(old, new):
        gone[found.source].append(found)
    before, after = {}, {}
    for found in own(new, old):
        after[name(found)], rivals = (found.number, _digest(found)), gone[found.source]
        alike = (r for r in rivals[:_MOST_RIVALS] if 2 * _shared(r, found) >= len(found.cells))
        if twin := next(alike, None):
            before[name(found)] = twin.number, _digest(twin)
            rivals.remove(twin)
        if not found.cells:  # its document failed, so none of its records is compared
            rivals.clear()
    before |= {f"{name(r)} before": (r.number, _digest(r)) for some in gone.values() for r in some}
    return [before, after]


def _shared(one: TableRow, other: TableRow) -> int:
    return sum(n in one.cells and one.cells[n].value == c.value for n, c in other.cells.items())


def _value(cell: Cell | None, kind: CellType) -> object:
    return (kind.comparable(cell.value), cell.unit) if cell and cell.value is not None else None


def _rests_on_the_same(one: Cell, old: _Evidence, other: Cell, new: _Evidence) -> bool:
    """Return whether two cells have the same quotes, or one run merely missed the other's."""
    if one.quotes and other.quotes:
        return {quote.text for quote in one.quotes} == {quote.text for quote in other.quotes}
    is_still_there = all(
        new.holds(q.passage.source, q.text, old) or new.did_not_look_at(q.passage.source)
        for q in one.quotes
    )
    return is_still_there and all(old.holds(q.passage.source, q.text, new) for q in other.quotes)


def _change(source: str, column: str, one: Cell | None, other: Cell | None) -> Change:
    return Change(
        source=source,
        column=column,
        old=one.value if one else None,
        new=other.value if other else None,
        old_unit=one.unit if one else None,
        new_unit=other.unit if other else None,
        old_quotes=tuple(quote.text for quote in one.quotes) if one else (),
        new_quotes=tuple(quote.text for quote in other.quotes) if other else (),
    )
