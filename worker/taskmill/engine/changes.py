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
from taskmill_planner.chains.comparing import compare_claims, without_rewordings
from taskmill_planner.columns import Cell
from taskmill_planner.runtime import Judge
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Change, Changes, Deliverable, Observation, Verdict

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
        if origin.digests.get(source) in self._contents:  # the very file, perhaps renamed
            return True
        texts = [*self._seen.get(source, ())]
        if digest := self.digests.get(source):
            extract = next(self._resources.library.readings.passages([digest]))
            texts += [passage.text for passage in extract.passages]
        return any(one_line(quote) in one_line(text) for text in texts)

    def did_not_look_at(self, source: str) -> bool:
        """A page that a search didn't turn up this time may well be as it was."""
        return self.objective.web and "://" in source and source not in self._seen | self.digests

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
    earlier = next(iter(step.resources.store.objectives.snapshots([since] if since else [])), None)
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
    gone = [
        Change(source=source, old=text, old_quotes=quotes)
        for text, source, quotes in _claims_lacking(before, old, new)
        if not new.did_not_look_at(source)
    ]
    fresh = [
        Change(source=source, new=text, new_quotes=quotes)
        for text, source, quotes in _claims_lacking(after, new, old)
    ]
    judge = _judge(step) if gone and fresh else None
    return compare_claims(judge, new.objective.text, old.objective.id, gone, fresh)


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
    found = []
    for source, was, now in _paired_rows(step, old, new):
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
    )


def _table(run: _Evidence) -> TableState:
    assert run.objective.table is not None
    return run.objective.table


def _paired_rows(
    step: StepContext, old: _Evidence, new: _Evidence
) -> Iterator[tuple[str, dict[str, Cell], dict[str, Cell]]]:
    """A row that is there now, but failed or wasn't reached, is not known to have changed."""
    before, after = (_by_name(step, run) for run in (old, new))
    missing = {s.document: name for name, (s, _) in before.items() if name not in after}
    for name, (subject, row) in after.items():
        earlier = name if name in before or not subject.document else missing.get(subject.document)
        _, was = before.pop(earlier or name, (None, None))
        if row and not row.reason:
            yield name, was.cells if was else {}, row.cells
    for name, (_, was) in before.items():
        yield name, was.cells if was else {}, {}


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
