"""The row step fills in the cells that one row of a table doesn't have yet."""

import json
import time
from functools import cache, partial

from taskmill.blobs.errors import MissingBlob
from taskmill.documents.extract import Extract
from taskmill.documents.tables.rows import line_passages
from taskmill.engine import transitions
from taskmill.engine.context import StepContext
from taskmill.engine.handlers import Commit
from taskmill.retrieval.collection import Collection
from taskmill.steps.toolbox import Toolbox
from taskmill.store.objectives import StepResult
from taskmill.store.records import Objective
from taskmill.store.rows import Row, Subject
from taskmill.tables import sizes
from taskmill_planner.briefs import RowBrief
from taskmill_planner.columns import Cell, CellState, excludes
from taskmill_planner.table.cells import UnusableReply
from taskmill_planner.table.reading import Document
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Passage, TablePlan

_MOST_AT_ONCE = 64
_SAMPLE_PASSAGES = 3
_PASSAGES_ON_A_THING = 6  # that a search gives; a name has few good hits


def fill(step: StepContext) -> Commit:
    started = time.monotonic()
    task_id, _ = step.objective.part_of(step.name)
    plan = step.objective.tables[task_id].plan
    try:
        subject = step.store.rows.subject(step.objective.id, step.name)
        row, size = _worked(step, plan, subject)
    except UnusableReply as what:
        return fail(step, f"The model {step.model_ref.name} {what}.")
    except MissingBlob as missing:
        return fail(step, str(missing))
    ending: transitions.PartEnding = "failed" if row.reason else "done"
    if _is_excluded(plan, row.cells):
        cells, ending = {plan.condition: row.cells[plan.condition]}, "excluded"
        row = row.model_copy(update={"cells": cells, "is_excluded": True})
    seconds = time.monotonic() - started
    most, has_room = _most_at_once(step), step.pacing.has_room

    def change(objective: Objective) -> None:
        objective.tables[task_id].size_done += size
        transitions.widened(objective, step.name, most, has_room=has_room)
        transitions.part_ended(objective, step.name, ending, seconds)

    return Commit(change, StepResult(row=_without_reused_cells(row, subject)))


def fail(step: StepContext, reason: str) -> Commit:
    change = partial(transitions.part_ended, step=step.name, ending="failed", error=reason)
    return Commit(change, StepResult(row=Row(reason=reason)))


def sample(step: StepContext, subject: Subject) -> str:
    """Return the start of a row's subject, for designing the table."""
    if subject.entry is not None:
        return _entry(subject).text
    passages = _extract(step, subject).passages[:_SAMPLE_PASSAGES] if subject.document else ()
    return "\n".join([subject.source, *(passage.text for passage in passages)])


def _most_at_once(step: StepContext) -> int:
    """Return how many rows may run at once. Any more than the workers' slots would only queue."""
    queues = step.store.queues
    is_shared = step.objective.queue == queues.shared
    return min(_MOST_AT_ONCE, queues.slots(queues.shared)) if is_shared else _MOST_AT_ONCE


def _without_reused_cells(row: Row, subject: Subject) -> Row:
    reused = tuple(name for name, cell in row.cells.items() if cell is subject.known.get(name))
    own = {name: cell for name, cell in row.cells.items() if name not in reused}
    return row.model_copy(update={"cells": own, "reused": reused})


def _worked(step: StepContext, plan: TablePlan, subject: Subject) -> tuple[Row, int]:
    """Return the row and, if a file was read for it, its size."""
    if subject.problem:
        return Row(reason=_sentence(subject.problem), is_unreadable=True), 0
    wanted = tuple(column for column in plan.columns if column.name not in subject.known)
    if not wanted or _is_excluded(plan, subject.known):
        return Row(cells=subject.known, names=subject.names), 0
    now = step.situation()
    condition = "" if plan.condition in subject.known else plan.condition
    brief = RowBrief(**dict(now), task_id=step.name, columns=wanted, condition=condition)
    judge = step.judge(now.limits)
    if subject.item:
        limits = now.limits.model_copy(update={"most_passages": _PASSAGES_ON_A_THING})
        asked = " ".join([subject.source, *(column.question for column in wanted)])
        runtime, sources = Toolbox(step).for_lookups(limits, asked, judge)
        brief = brief.model_copy(update={"sources": sources})
        item = subject.item.model_copy(update={"name": subject.source})
        cells, names = now.strategy.research_item(runtime, brief, item, plan.thing)
        return Row(cells=subject.known | cells, names=names or subject.names), 0
    if subject.entry is not None:
        entry = _entry(subject)
        runtime, sources = Toolbox(step).for_a_task(now.limits, entry.text, judge)
        brief = brief.model_copy(update={"sources": sources})
        return Row(cells=subject.known | now.strategy.research_row(runtime, brief, entry)), 0
    extract = _extract(step, subject)
    (problems,) = step.resources.library.parsed.problems([subject.document])
    if not extract.passages:
        return Row(reason=_sentence(problems or "it holds no text"), is_unreadable=True), 0
    cells = now.strategy.read_row(step.runtime(judge), brief, _document(step, subject, extract))
    cells = _in_doubt(cells, problems) if problems else cells
    return Row(cells=subject.known | cells), sizes.of_a_row(extract.passages, len(plan.columns))


def _is_excluded(plan: TablePlan, cells: dict[str, Cell]) -> bool:
    return plan.condition in cells and excludes(cells[plan.condition])


def _extract(step: StepContext, subject: Subject) -> Extract:
    def report(_: str) -> None:
        step.journal.progress(f"reading {subject.source}")

    return step.resources.library.parsed.extract(subject.document, report)


def _document(step: StepContext, subject: Subject, extract: Extract) -> Document:
    origin = subject.model_dump(include={"source", "document", "retrieved"})
    passages = [passage.model_copy(update=origin) for passage in extract.passages]
    embedder, vectors = step.resources.embedder, step.resources.library.vectors

    @cache
    def searchable() -> Collection:
        def report(done: str) -> None:
            step.journal.progress(f"indexing {subject.source} ({done})")

        vectors.embed(subject.document, extract, report)
        collection = Collection()
        collection.add(passages)
        for block in vectors.blocks(subject.document, extract):
            collection.add_vectors(block.start, vectors.vectors(block))
        return collection

    def search(query: str, most: int) -> tuple[Passage, ...]:
        vector = embedder.query_vector(query)
        return searchable().search_file(subject.source, query, vector, most).passages

    return Document(passages, search)


def _entry(subject: Subject) -> Passage:
    values = {name: value for name, value in (subject.entry or {}).items() if value is not None}
    cells = (f"{name}: {v if isinstance(v, str) else json.dumps(v)}" for name, v in values.items())
    (passage,) = line_passages([("", one_line(f"| {' | '.join(cells)} |"))])
    return passage.model_copy(update={"source": subject.source})


def _in_doubt(cells: dict[str, Cell], problems: str) -> dict[str, Cell]:
    """Mark the cells that aren't stated, as a part of the file couldn't be read."""
    doubt = {"coverage": "searched", "reason": f"Not all of the file was read: {problems}."}
    return {
        name: cell.model_copy(update=doubt) if cell.state is CellState.NOT_STATED else cell
        for name, cell in cells.items()
    }


def _sentence(problem: str) -> str:
    return f"{problem[:1].upper()}{problem[1:].rstrip('.')}."
