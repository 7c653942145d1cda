"""This package compares a deliverable with that of an earlier run.

Nothing counts as unchanged unless code can show it, or else the judge says so.
"""

from collections.abc import Iterator

from taskmill.engine.context import StepContext
from taskmill.steps.changes import cells, claims
from taskmill.steps.changes.runs import ComparedRun
from taskmill.store.records import Objective, StepKind
from taskmill.tables.rows import file_stem
from taskmill_planner.deliverable import Change, Changes, Deliverable
from taskmill_planner.runtime import Judge


def with_changes(step: StepContext, deliverable: Deliverable) -> Deliverable:
    earlier = step.store.objectives.snapshot_if_any(step.objective.since)
    if earlier is None:
        return deliverable
    old = ComparedRun(step.resources, earlier.objective, earlier.deliverable)
    new = ComparedRun(step.resources, step.objective, deliverable)

    def judge() -> Judge | None:
        return step.judge(step.situation().limits) if step.kind is StepKind.FINISH else None

    if _has_the_same_table(old.objective, new.objective):
        changes = cells.compare(old, new, judge)
        if old.deliverable and any(run.objective.executed > 1 for run in (old, new)):
            changes = _with_other_claims(changes, claims.compare(old, new, judge), old, new)
    elif old.deliverable:
        changes = claims.with_new_files(claims.compare(old, new, judge), old, new)
    else:
        return deliverable
    named = dict.fromkeys([*changes.not_compared, *step.objective.stale_sources])
    partly_read = tuple(name for name in _newly_unreadable(old, new) if name not in named)
    more = {"not_compared": (*named, *partly_read), "partly_read": partly_read}
    changes = changes.model_copy(update=more)
    return deliverable.model_copy(
        update={"changes": _without_reported(changes, step.objective.told)}
    )


def _newly_unreadable(old: ComparedRun, new: ComparedRun) -> Iterator[str]:
    """Yield the files that couldn't be read whole, unless the old run had the same problem."""
    before = {(old.unreadable.get(file.name), file.digest or file.name) for file in old.files}
    for file in new.files:
        reason = new.unreadable.get(file.name)
        if reason and (reason, file.digest or file.name) not in before:
            yield file.name


def _has_the_same_table(old: Objective, new: Objective) -> bool:
    firsts = [next(iter(run.tables.values()), None) for run in (old, new)]
    kinds = {(table.plan.name, table.plan.rows) if table else None for table in firsts}
    return len(kinds) == 1 and None not in kinds


def _with_other_claims(of_cells: Changes, of_claims: Changes, *runs: ComparedRun) -> Changes:
    """Add what changed in the tasks after a table, apart from what only restates the table."""
    files = {f"{file_stem(run.objective, run.table)}.csv" for run in runs}
    files |= set(of_cells.not_compared)
    told = {quote for change in of_cells.all for quote in (*change.old_quotes, *change.new_quotes)}

    def is_news(change: Change) -> bool:
        return change.source not in files and bool({*change.old_quotes, *change.new_quotes} - told)

    return Changes(
        since=of_cells.since,
        added=(*of_cells.added, *filter(is_news, of_claims.added)),
        removed=(*of_cells.removed, *filter(is_news, of_claims.removed)),
        changed=(*of_cells.changed, *filter(is_news, of_claims.changed)),
        not_compared=(*of_cells.not_compared, *of_claims.not_compared),
    )


def _without_reported(changes: Changes, told: dict[str, str]) -> Changes | None:
    """Return the changes without those that deleted runs have already reported.

    Return None if one of the reported changes has since been undone.
    """
    if told.keys() - {change.fingerprint[0] for change in changes.all}:
        return None
    kinds = {"added": changes.added, "removed": changes.removed, "changed": changes.changed}
    return changes.model_copy(
        update={
            kind: tuple(change for change in some if change.fingerprint not in told.items())
            for kind, some in kinds.items()
        }
    )
