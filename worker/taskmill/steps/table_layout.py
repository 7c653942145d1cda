"""A table task's first step designs the table, and lists the subjects of its rows."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import groupby

from taskmill.engine import transitions
from taskmill.engine.context import StepContext, StepSituation
from taskmill.engine.handlers import Commit
from taskmill.internet.urls import urls_in
from taskmill.retrieval.file_names import references_of
from taskmill.steps import row
from taskmill.steps.toolbox import Toolbox
from taskmill.store.records import Objective, TableState
from taskmill.store.rows import MOST_ROWS, Subject
from taskmill.tables import limits, sizes
from taskmill.tables import subjects as stored_subjects
from taskmill.tables.rows import StoredRows
from taskmill.tables.subjects import (
    PreviousTable,
    bare,
    document_subjects,
    identity,
    item_subjects,
)
from taskmill.tools.data.database import BadQuery, select
from taskmill.tools.data.tables import Tables
from taskmill_planner.briefs import TableBrief
from taskmill_planner.columns import fault_of
from taskmill_planner.llm.requests import ModelError
from taskmill_planner.table.discovery import Start, discover
from taskmill_planner.text.strings import unused_name
from taskmill_planner.types import CellValue, Column, RowSource, SearchExtent, TablePlan, Task

_MOST_FOUND = 20_000


class _NoRows(ModelError):
    """The design names rows that can't be had. The message is for the model that made it."""


def lay_out(step: StepContext, task: Task) -> Commit:
    now, toolbox, objective = step.situation(), Toolbox(step), step.objective
    try:
        made = designed(step, toolbox, now, task, ())
        subjects, extent = _subjects(step, toolbox, now, made)
    except _NoRows as problem:
        given = tuple(Column(**column) for column in objective.spec.get("columns", ()))
        blank = TablePlan(columns=given if task.id in objective.tables else ())
        made = designed(
            step, toolbox, now, task.model_copy(update={"table": blank}), [str(problem)]
        )
        subjects, extent = _subjects(step, toolbox, now, made)
    table = objective.tables.get(task.id) or TableState(
        task=made, prefix=f"{task.id}.", is_the_users=False
    )
    table = table.model_copy(update={"task": made, "is_divided": True}, deep=True)
    laid_out, extended = table.count, _table_to_extend(objective, table)
    previous = None
    if laid_out:  # its search was cut short, and now goes further
        subjects = _with_more(
            [found.subject for found in _stored(step, table).with_quotes()], subjects
        )
        table.spread_among = table.spread_among or laid_out
    elif extended:
        rows = _stored(step, extended)
        subjects, extent, previous = _extend(table, extended, rows, subjects, extent)
    if not laid_out:
        table.spent_before = step.store.objectives.meter(objective.id)
        table.sample = table.sample if table.sample and table.sample < len(subjects) else None
        table.spread = table.sample or 0
    table.count, table.extent = len(subjects), extent
    table.lacks_some = bool(extent and not extent.is_complete)
    table.kept = list(subjects[0].entry or ()) if subjects else []
    stored_subjects.lay_out(step.store.rows, objective.id, table, subjects, previous)
    if not step.store.objectives.snapshot_if_any(objective.id):  # it was deleted meanwhile
        step.store.rows.forget(objective.id)
    if table.plan.reads_documents:
        report, references = step.journal.progress, references_of(step.store.documents, objective)
        table.row_size = sizes.of_the_rest(
            step.store, objective, table, references, sizes.AT_A_GLANCE, report
        )
    replaces = extended.task.id if extended and not laid_out else None
    return Commit(partial(_laid_out, table=table, rows=table.count - laid_out, replaces=replaces))


def _stored(step: StepContext, table: TableState) -> StoredRows:
    return StoredRows(step.store, step.objective, table, merges=False).unreviewed()


def _with_more(subjects: list[Subject], more: Sequence[Subject]) -> list[Subject]:
    known = set(map(identity, subjects))
    return [*subjects, *(new for new in more if identity(new) not in known)][:_MOST_FOUND]


def _extend(
    table: TableState,
    earlier: TableState,
    rows: StoredRows,
    subjects: list[Subject],
    extent: SearchExtent | None,
) -> tuple[list[Subject], SearchExtent | None, PreviousTable]:
    """Add an earlier table's columns, condition and subjects to the table that extends it."""
    columns = list(earlier.plan.columns)
    for column in table.plan.columns:
        if column.name != table.plan.condition and not fault_of(column, columns, earlier.kept):
            columns.append(column)
    plan = earlier.plan.model_copy(update={"columns": tuple(columns)})
    table.task = table.task.model_copy(update={"table": plan})
    table.is_the_users = earlier.is_the_users
    skipped = set()
    if extent and (before := earlier.extent):
        linked = {identity(new): new for new in subjects if new.item and new.item.links}
        old = [linked.get(identity(found.subject), bare(found.subject)) for found in rows]
        subjects = _with_more(old, subjects)
        # A thing that nothing was known of is looked up again if it now has a page of its own.
        pairs = zip(rows, old, strict=True)
        skipped = {r.number for r, now in pairs if r.is_silent and r.subject != now}
        extent = SearchExtent(
            searches=before.searches + extent.searches,
            pages=before.pages + extent.pages,
            is_complete=before.is_complete and extent.is_complete,
            obstacles=tuple(dict.fromkeys([*before.obstacles, *extent.obstacles])),
        )
    return subjects, extent, PreviousTable(earlier.plan, rows, skipped=skipped)


def designed(
    step: StepContext, toolbox: Toolbox, now: StepSituation, task: Task, feedback: Sequence[str]
) -> Task:
    """Return a table task with all of its design."""
    assert task.table is not None
    if task.table.is_designed:
        return task
    table = step.objective.tables.get(task.id)
    is_open_ended = task.table.rows is None
    subjects = document_subjects(toolbox.files) if is_open_ended else []
    if table and table.count:
        subjects = [step.store.rows.subject(step.objective.id, table.step(1))]
    first = next((subject for subject in subjects if not subject.problem), None)
    changes: dict[str, object] = {
        "sample": row.sample(step, first) if first else "",
        "kept_columns": tuple(table.kept) if table else (),
        "feedback": tuple(feedback),
        "filled_tables": tuple(t.plan.name for t in step.objective.tables.values() if t.extent),
    }
    if is_open_ended:
        changes["sources"] = toolbox.for_a_task(now.limits, task.title)[1]
    brief = _brief(step, now, task).model_copy(update=changes)
    return task.model_copy(update={"table": now.strategy.design_table(step.runtime(), brief)})


def _brief(step: StepContext, now: StepSituation, task: Task) -> TableBrief:
    assert task.table is not None
    findings = step.memory.findings_of(task.depends_on, step.objective.executed)
    return TableBrief(**dict(now), title=task.title, table=task.table, dependencies=tuple(findings))


def _subjects(
    step: StepContext, toolbox: Toolbox, now: StepSituation, task: Task
) -> tuple[list[Subject], SearchExtent | None]:
    brief = _brief(step, now, task)
    if brief.table.rows is RowSource.FOUND:
        runtime, sources = toolbox.for_discovery(now.limits, brief.table.thing)
        brief = brief.model_copy(update={"sources": sources})
        before = step.objective.tables.get(task.id)
        start = Start(
            urls=urls_in(step.objective.text),
            files=[file.name for file in toolbox.files if file.digest],
            reached=before.extent if before and before.extent else SearchExtent(),
        )
        items, extent = discover(runtime, brief, start, _MOST_FOUND)
        return item_subjects(items), extent
    if brief.table.rows is RowSource.QUERY:
        context = toolbox.context(now.limits, task.title, opens_files=True)
        subjects = _selected(Tables(context), brief.table)
    elif not (subjects := document_subjects(toolbox.files, brief.table.rows)):
        raise _NoRows("The table was to have a row for each file, but the user gave no files.")
    if len(subjects) > MOST_ROWS:
        raise _NoRows(f"The table would have over {MOST_ROWS:,} rows, which is the most.")
    return subjects, None


def _selected(tables: Tables, plan: TablePlan) -> list[Subject]:
    """Return the rows that a query selects: those of an earlier table, or else its own results."""
    try:
        result = tables.compute(select, tables.named_in(plan.query), plan.query, MOST_ROWS + 1)
    except BadQuery as problem:
        raise _NoRows(f"The query for the table's rows failed: {plan.query}: {problem}") from None
    if not result.tables:
        raise _NoRows(f"The query for the table's rows must read a table. {tables.listing}")
    views = [tables.filled[name] for name in result.tables if name in tables.filled]
    earlier = {source: view for view in views if not view.state.has_records for source in view.rows}
    for values in zip(*result.rows, strict=True):
        if all(isinstance(value, str) and value in earlier for value in values):
            found = (
                row
                for view, names in groupby(dict.fromkeys(values), earlier.__getitem__)
                for row in view.stored.at([view.rows[name] for name in names], with_quotes=False)
            )
            subjects = [bare(r.subject).model_copy(update={"source": r.source}) for r in found]
            break
    else:
        origin = tables.by_name[result.tables[0]].source
        subjects = [
            Subject(source=f"{origin}: {values[0]}", entry=_entry(result.columns, values))
            for values in result.rows
        ]
    kept = list(subjects[0].entry or ()) if subjects else []
    if clash := next((column for column in plan.columns if fault_of(column, (), kept)), None):
        raise _NoRows(
            f"The rows have a column {clash.name} already, so a new one can't be named so."
        )
    return subjects


def _entry(names: Sequence[str], values: Sequence[object]) -> dict[str, CellValue]:
    def plain(value: object) -> CellValue:
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, Decimal):
            return float(value)
        return value.isoformat() if isinstance(value, date) else str(value)

    return dict(zip(names, map(plain, values), strict=True))


def _table_to_extend(objective: Objective, table: TableState) -> TableState | None:
    """Return the finished table that a new one extends: one of the same name and kind of rows."""
    open_ids = {task.id for task in objective.open}
    others = (other for task_id, other in objective.tables.items() if task_id not in open_ids)
    wanted = table.plan.name, table.plan.rows, table.plan.query
    return next((o for o in others if (o.plan.name, o.plan.rows, o.plan.query) == wanted), None)


def _laid_out(objective: Objective, table: TableState, rows: int, replaces: str | None) -> None:
    table, task_id = table.model_copy(deep=True), table.task.id
    if replaces in objective.tables:
        tables = (table if i == replaces else other for i, other in objective.tables.items())
        objective.tables = {found.task.id: found for found in tables}
    else:
        taken = [other.plan.name for i, other in objective.tables.items() if i != task_id]
        plan = table.plan.model_copy(update={"name": unused_name(table.plan.name, taken)})
        table.task = table.task.model_copy(update={"table": plan})
        objective.tables[task_id] = table
    objective.budget = limits.grown(objective, table, rows)
    transitions.divided(objective, task_id)
