"""The row step fills in the cells that one row of a table lacks, or reads a document's records."""

import json
import time
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from taskmill.blobs.errors import MissingBlob
from taskmill.documents.tables.rows import line_passages
from taskmill.engine import transitions
from taskmill.engine.context import StepContext, StepSituation
from taskmill.engine.handlers import Commit
from taskmill.steps.row_documents import Opened, extract_of, opened
from taskmill.steps.toolbox import Toolbox
from taskmill.store.objectives import StepResult
from taskmill.store.records import Objective
from taskmill.store.rows import Cells, Reading, Row, Subject
from taskmill.tables import sizes
from taskmill.tables.rows import StoredRows
from taskmill.tables.subjects import is_known
from taskmill_config.errors import SetupError
from taskmill_planner.briefs import RowBrief
from taskmill_planner.cell_types import in_words
from taskmill_planner.columns import CellState, excludes
from taskmill_planner.table.cells import UnusableReply
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Passage, RowSource, TablePlan

_MOST_AT_ONCE = 64
_SAMPLE_PASSAGES = 3
_PASSAGES_ON_A_THING = 6  # how many a search gives, as a name has few good hits


class _Worked(NamedTuple):
    row: Row
    size: int = 0  # of its files, if they were read
    records: Sequence[Cells] = ()


def fill(step: StepContext) -> Commit:
    started, notes = time.monotonic(), len(step.objective.notes)
    task_id, number = step.objective.part_of(step.name)
    plan = step.objective.tables[task_id].plan
    try:
        subject = step.store.rows.subject(step.objective.id, step.name)
        if plan.condition and _is_kept_by_a_person(step, task_id, number, subject):
            plan = plan.model_copy(update={"condition": ""})
        row, size, records = _worked(step, plan, subject)
    except UnusableReply as what:
        return fail(step, f"The model {step.model_ref.name} {what}.")
    except MissingBlob as missing:
        return fail(step, str(missing))
    if notes:
        row = row.model_copy(update={"cells": _with_note_count(row.cells, subject, notes)})
        records = [_with_note_count(cells, subject, notes) for cells in records]
    every_cell = (cell for cells in (row.cells, *records) for cell in cells.values())
    is_provisional = any(cell.as_of or cell.is_open for cell in every_cell)
    ending: transitions.PartEnding = "failed" if row.reason else "done"
    if _is_excluded(plan, row.cells):
        cells, ending = {plan.condition: row.cells[plan.condition]}, "excluded"
        row = row.model_copy(update={"cells": cells, "is_excluded": True})
    seconds = time.monotonic() - started
    is_free = is_known(subject, plan)
    most, has_room = _most_at_once(step), step.pacing.has_room
    is_small = bool(size) and not step.endpoint.strategy.reads_whole

    def change(objective: Objective) -> None:
        table = objective.tables[task_id]
        table.size_done += size
        table.records += row.reading.records if row.reading else 0
        table.is_provisional |= is_provisional
        table.was_searched |= is_small
        transitions.widened(objective, step.name, most, has_room=has_room)
        transitions.part_ended(objective, step.name, ending, seconds, is_free=is_free)

    return Commit(change, StepResult(row=_without_reused_cells(row, subject), records=records))


def fail(step: StepContext, reason: str) -> Commit:
    change = partial(transitions.part_ended, step=step.name, ending="failed", error=reason)
    return Commit(change, StepResult(row=Row(reason=reason)))


def sample(step: StepContext, subject: Subject) -> str:
    """Return the start of a row's subject, for designing the table."""
    if subject.entry is not None:
        return _entry(subject).text
    first = [p for file in subject.documents[:1] for p in extract_of(step, *file).passages]
    return "\n".join([subject.source, *(passage.text for passage in first[:_SAMPLE_PASSAGES])])


def _is_kept_by_a_person(step: StepContext, task_id: str, number: int, subject: Subject) -> bool:
    table = step.objective.tables[task_id]
    return StoredRows(step.store, step.objective, table).reviews.keeps(number, subject)


def _most_at_once(step: StepContext) -> int:
    """Return how many rows may run at once. Any more than the workers' slots would only queue."""
    queues = step.store.queues
    is_shared = step.objective.queue == queues.shared
    return min(_MOST_AT_ONCE, queues.slots(queues.shared)) if is_shared else _MOST_AT_ONCE


def _with_note_count(cells: Cells, subject: Subject, notes: int) -> Cells:
    """Return the cells, with the number of steering notes on those that are new."""
    new = {n: cell.model_copy(update={"notes": notes}) for n, cell in cells.items()}
    return new | {name: cell for name, cell in subject.known.items() if name in cells}


def _without_reused_cells(row: Row, subject: Subject) -> Row:
    reused = tuple(name for name, cell in row.cells.items() if cell is subject.known.get(name))
    own = {name: cell for name, cell in row.cells.items() if name not in reused}
    return row.model_copy(update={"cells": own, "reused": reused})


def _worked(step: StepContext, plan: TablePlan, subject: Subject) -> _Worked:
    if subject.problem and not subject.files:
        return _Worked(Row(reason=_sentence(subject.problem), is_unreadable=True))
    wanted = tuple(column for column in plan.columns if column.name not in subject.known)
    if is_known(subject, plan):
        return _Worked(Row(cells=subject.known, names=subject.names, reading=subject.reading))
    now = step.situation()
    brief = RowBrief(
        **dict(now),
        task_id=step.name,
        columns=wanted,
        condition="" if plan.condition in subject.known else plan.condition,
        known=tuple(
            f"{column.question} {in_words(cell.value, cell.unit)}"
            for column in plan.columns
            if (cell := subject.known.get(column.name)) and cell.state is CellState.FOUND
        ),
    )
    if subject.documents:
        return _read(step, now, brief, plan, subject)
    return _Worked(_looked_up(step, now, brief, plan, subject))


def _looked_up(
    step: StepContext, now: StepSituation, brief: RowBrief, plan: TablePlan, subject: Subject
) -> Row:
    judge = step.judge(now.limits)
    if subject.item:
        limits = now.limits.model_copy(update={"most_passages": _PASSAGES_ON_A_THING})
        asked = " ".join([subject.source, *(column.question for column in brief.columns)])
        runtime, sources = Toolbox(step).for_lookups(limits, asked, judge)
        brief = brief.model_copy(update={"sources": sources})
        item = subject.item.model_copy(update={"name": subject.source})
        cells, names = now.strategy.research_item(runtime, brief, item, plan.thing)
        return Row(cells=subject.known | cells, names=names or subject.names)
    entry = _entry(subject)
    runtime, sources = Toolbox(step).for_a_task(now.limits, entry.text, judge)
    brief = brief.model_copy(update={"sources": sources})
    return Row(cells=subject.known | now.strategy.research_row(runtime, brief, entry))


def _read(
    step: StepContext, now: StepSituation, brief: RowBrief, plan: TablePlan, subject: Subject
) -> _Worked:
    files, are_records = opened(step, subject, now.limits), plan.rows is RowSource.RECORDS
    document = files.document
    if not document.passages:
        return _Worked(
            Row(reason=_sentence(files.problem or "it holds no text"), is_unreadable=True)
        )
    if not now.strategy.reads_whole and (are_records or subject.files or document.references):
        raise SetupError(
            "Records, folders and references need a model that reads whole documents, and "
            f"{step.model_ref.name} is a small one. Rerun with a larger model."
        )
    runtime = step.runtime(step.judge(now.limits))
    size = sizes.of_a_row([*document.passages, *document.references], plan)
    if not are_records:
        cells = now.strategy.read_row(runtime, brief, document)
        return _Worked(Row(cells=subject.known | _in_doubt(cells, files)), size)
    records, checks = now.strategy.read_records(runtime, brief, document, plan.thing)
    pages = files.pages or None
    reading = Reading(
        records=len(records),
        checks=tuple(checks),
        pages=pages,
        pages_read=pages and pages - files.unread_pages,
    )
    return _Worked(Row(reading=reading), size, records)


def _is_excluded(plan: TablePlan, cells: Cells) -> bool:
    return plan.condition in cells and excludes(cells[plan.condition])


def _entry(subject: Subject) -> Passage:
    values = {name: value for name, value in (subject.entry or {}).items() if value is not None}
    cells = (f"{name}: {v if isinstance(v, str) else json.dumps(v)}" for name, v in values.items())
    (passage,) = line_passages([("", one_line(f"| {' | '.join(cells)} |"))])
    return passage.model_copy(update={"source": subject.source})


def _in_doubt(cells: Cells, files: Opened) -> Cells:
    """Mark the cells that may be wrong because a file, or a part of one, couldn't be read."""
    if not files.problem:
        return cells
    silent = {"coverage": "searched", "reason": f"Not all of the file was read: {files.problem}."}
    overruled = {
        "state": CellState.UNVERIFIED,
        "reason": f"A file that may change it was not read whole: {files.problem}.",
    }
    changes: dict[CellState, dict[str, Any]] = {
        CellState.NOT_STATED: silent,
        CellState.FOUND: overruled if files.lacks_a_file else {},
    }
    lacks = {"lacks_pages": bool(files.unread_pages or files.lacks_a_file)}
    return {
        n: cell.model_copy(update=changes.get(cell.state, {}) | lacks) for n, cell in cells.items()
    }


def _sentence(problem: str) -> str:
    return f"{problem[:1].upper()}{problem[1:].rstrip('.')}."
