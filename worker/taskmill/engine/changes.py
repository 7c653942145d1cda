"""Compare a deliverable with that of an earlier run, by their evidence and their typed values.

A fact whose quotes stand in both runs' sources is no change, however the model has worded it, and
whether or not it mentioned it both times.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from taskmill.engine.context import StepContext
from taskmill.engine.resources import Resources
from taskmill.engine.transitions import Step
from taskmill.store.records import Objective, TableState
from taskmill.store.rows import Row, Subject
from taskmill_planner.chains.comparison import compare_claims, without_rewordings
from taskmill_planner.columns import Cell
from taskmill_planner.runtime import Judge
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Change, Changes, Deliverable, Observation, Verdict

_Cells = dict[str, Cell]
_FAILED = (Verdict.CONTRADICTED, Verdict.UNSUPPORTED)


class _Evidence:
    """What one run could read."""

    def __init__(self, resources: Resources, objective: Objective) -> None:
        self.objective, self._resources = objective, resources
        manifests = map(resources.store.documents.manifest, objective.collections)
        self.digests = {name: digest for m in manifests for name, digest in m.documents}
        self._contents = set(self.digests.values())

    def holds(self, source: str, quote: str, origin: "_Evidence") -> bool:
        """Whether another run's quote is there for this one too."""
        theirs = origin.digests.get(source)
        if theirs in ({self.digests[source]} if source in self.digests else self._contents):
            return True  # it is the very file, perhaps renamed
        texts = [*self._seen.get(source, ())]
        if digest := self.digests.get(source):
            extract = next(self._resources.library.parsed.passages([digest]))
            texts += [passage.text for passage in extract.passages]
        return any(one_line(quote) in one_line(text) for text in texts)

    def did_not_look_at(self, source: str) -> bool:
        """A page that a search didn't turn up, or a damaged file, may well be as it was."""
        if digest := self.digests.get(source):
            return not next(self._resources.library.parsed.passages([digest])).passages
        return self.objective.web and "://" in source and source not in self._seen

    @cached_property
    def _seen(self) -> dict[str, set[str]]:
        seen = defaultdict(set)
        for entry in self._resources.store.steps.journal(self.objective.id):
            if entry.kind == "tool" and entry.output:
                for passage in Observation.model_validate(entry.output).passages:
                    seen[passage.source].add(passage.text)
        return dict(seen)


def with_changes(step: StepContext, deliverable: Deliverable) -> Deliverable:
    since = step.objective.since
    earlier = step.resources.store.objectives.snapshot_if_any(since)
    if earlier is None:
        return deliverable
    old, new = (_Evidence(step.resources, o) for o in (earlier.objective, step.objective))
    if old.objective.table and new.objective.table:
        changes = _of_cells(step, old, new)
    elif earlier.deliverable:
        changes = _of_claims(step, old, earlier.deliverable, new, deliverable)
    else:
        return deliverable
    return deliverable.model_copy(update={"changes": changes})


def _judge(step: StepContext) -> Judge | None:
    return step.judge(step.situation(finishing=True).limits) if step.name == Step.FINISH else None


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
    """Each claim with a quote that the other run lacks: its text, a source, and those quotes."""
    only_here = {c.n: c for c in deliverable.citations if not other.holds(c.source, c.quote, own)}
    told = set()
    for claim in deliverable.claims:
        cited = [only_here[n] for n in claim.citations if n in only_here]
        if cited and claim.verdict not in _FAILED and tuple(cited) not in told:
            told.add(tuple(cited))
            yield claim.text, cited[0].source, tuple(citation.quote for citation in cited)


def _of_cells(step: StepContext, old: _Evidence, new: _Evidence) -> Changes:
    before, after = _table(old), _table(new)
    same_model = old.objective.model.name == new.objective.model.name
    kinds = {column.name: column.type for column in (*before.columns, *after.columns)}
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
    texts = [change for change in both if kinds[change.column or ""] == "text"]
    real = set(without_rewordings(_judge(step), new.objective.text, texts)) if texts else set()
    return Changes(
        since=old.objective.id,
        added=tuple(change for change in found if change.old is None),
        removed=tuple(change for change in found if change.new is None),
        changed=tuple(c for c in both if c in real or kinds[c.column or ""] != "text"),
        not_compared=tuple(failed),
    )


def _table(run: _Evidence) -> TableState:
    assert run.objective.table is not None
    return run.objective.table


def _last_cells(subject: Subject, row: Row | None) -> _Cells:
    """A row that failed, or wasn't reached, stands as it did in an earlier run."""
    if row and row.cells:
        return row.cells
    return subject.known or subject.before


def _paired_rows(
    step: StepContext, old: _Evidence, new: _Evidence
) -> Iterator[tuple[str, _Cells, _Cells | None]]:
    """The new cells are None for a row that is there, but failed or wasn't reached."""
    before = {name: _last_cells(*stored) for name, stored in _by_name(step, old).items()}
    after = {
        name: row.cells if row and not row.reason else None
        for name, (_, row) in _by_name(step, new).items()
    }
    vanished = {_essence(cells): name for name, cells in before.items() if name not in after}
    for name, cells in after.items():
        renamed = vanished.pop(_essence(cells), name) if cells and name not in before else name
        yield name, before.pop(renamed, {}), cells
    for name, cells in before.items():
        yield name, cells, {}


def _essence(cells: _Cells) -> frozenset[str]:
    """By its quotes, a row is known under another name."""
    return frozenset(quote.text for cell in cells.values() for quote in cell.quotes)


def _by_name(step: StepContext, run: _Evidence) -> dict[str, tuple[Subject, Row | None]]:
    """An entry of a list is known by its first value, unless others share that."""
    rows = list(step.resources.store.rows.all(run.objective.id, _table(run).rows))
    firsts = [str(next(iter(s.entry.values()))) if s.entry else s.source for s, _ in rows]
    counts = Counter(firsts)
    return {
        json.dumps(subject.entry, ensure_ascii=False)
        if subject.entry and counts[first] > 1
        else first: (subject, row)
        for first, (subject, row) in zip(firsts, rows, strict=True)
    }


def _value(cell: Cell | None, kind: str) -> object:
    if cell and kind == "text" and isinstance(cell.value, str):
        return one_line(cell.value).casefold().rstrip(".")
    return cell.value if cell else None


def _rests_on_the_same(one: Cell, old: _Evidence, other: Cell, new: _Evidence) -> bool:
    """Two values must come from the same quotes. One that a run merely missed stands in both."""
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
        old_quotes=tuple(quote.text for quote in one.quotes) if one else (),
        new_quotes=tuple(quote.text for quote in other.quotes) if other else (),
    )
