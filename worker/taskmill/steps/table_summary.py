"""A table task's last step sums up its rows as a finding, which the review and later tasks read."""

from itertools import count, islice

from taskmill.engine import transitions
from taskmill.engine.context import StepContext
from taskmill.engine.handlers import Commit
from taskmill.steps.toolbox import Toolbox
from taskmill.store.objectives import StepResult
from taskmill.store.records import Objective, TableState
from taskmill.tables.coverage import coverage_of, doubts_on_records
from taskmill.tables.rows import count_rows, file_stem
from taskmill.tools.data.counts import value_counts
from taskmill.tools.data.tables import Tables
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.table.report import summary
from taskmill_planner.text.language import phrases_in
from taskmill_planner.types import Finding, Limits, Outcome, Passage, Quote, Task

_LISTED_BY_CODE = "Code lists these doubts after the report. Repeat one only beside its figure."
_ADDS_UP = "Its records agree with the totals and numbering that their documents print."
_ROOM_FOR_COUNTS = Limits(window_tokens=32_000)


def sum_up(step: StepContext, table: TableState) -> Commit:
    toolbox, task = Toolbox(step), table.task
    rows = toolbox.rows(task.id)
    counts, finding = count_rows(rows), summed_up(toolbox, table)
    retriable, reason = [], None
    for found in (rows.parts() if table.has_records else rows) if counts.failed else ():
        if found.row and found.row.reason:
            retriable += [] if found.row.is_unreadable else [found.number]
            reason = found.row.reason
    error = (
        f"Every row failed. {reason}"
        if reason and counts.failed == counts.rows and not table.done
        else None
    )
    stale = _built_on(step, task) if table.merged not in (None, counts) else []

    def change(objective: Objective) -> None:
        stored = objective.tables[task.id]
        objective.open += [again for again in stale if again not in objective.open]
        objective.has_retries |= bool(stale)
        stored.merged, stored.retriable = counts, retriable
        if error:
            transitions.task_failed(objective, task, error)
        else:
            transitions.executed(objective, task.id)

    return Commit(change, StepResult(Outcome(task=task, finding=finding, error=error)))


def _built_on(step: StepContext, task: Task) -> list[Task]:
    """Return the tasks to do again, because they came after a table that has since gained rows.

    A table of selected rows is made again as a new task, which takes over its cells.
    """
    done = [outcome.task for outcome in step.outcomes() if not outcome.error]
    numbers = count(
        1
        + max(other.number for other in (*(o.task for o in step.outcomes()), *step.objective.open))
    )
    stale, waits_for = [], [task.id]
    for later in (other for other in done if other.number > task.number):
        changes: dict[str, object] = {
            "depends_on": tuple(dict.fromkeys([*later.depends_on, *waits_for]))
        }
        if later.table and later.table.query and later.id in step.objective.tables:
            waits_for.append(new_id := f"t{next(numbers)}")
            stale.append(later.model_copy(update=changes | {"id": new_id}))
        elif not later.table and not any(other.id == later.id for other in step.objective.open):
            stale.append(later.model_copy(update=changes))
    return stale


def counted(toolbox: Toolbox, table: TableState) -> Finding:
    """Return the commonest values of each of a table's columns."""
    tables = Tables(toolbox.context(_ROOM_FOR_COUNTS, table.task.title))
    return summary(table.task, value_counts(tables, table))


def summed_up(toolbox: Toolbox, table: TableState) -> Finding:
    """Return the counts, with the table's name and how much it covers."""
    finding = counted(toolbox, table)
    coverage = coverage_of(table, toolbox.rows(table.task.id), phrases_in("en"))
    numbering = Numbering()
    counts = numbering.adopt(finding)
    if table.has_records:
        doubts = list(islice(doubts_on_records(toolbox.rows(table.task.id)), 10))
        file = f"{file_stem(toolbox.owner, table)}.csv"
        cited = [doubt + numbering.cite([_as_evidence(doubt, file)]) for doubt in doubts]
        coverage = " ".join([coverage, *cited, _LISTED_BY_CODE if doubts else _ADDS_UP])
    text = f'The table "{table.plan.name}" is filled in. {coverage}\n\n{counts}'.strip()
    obstacles = table.extent.obstacles if table.extent else ()
    return finding.model_copy(
        update={"text": text, "quotes": numbering.quotes, "obstacles": obstacles}
    )


def _as_evidence(doubt: str, file: str) -> Quote:
    """Return what code found in checking a document's totals, as a quote that a report can cite."""
    return Quote(passage=Passage(source=file, text=doubt, location="check of totals"), text=doubt)
