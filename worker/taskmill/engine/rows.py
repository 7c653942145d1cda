"""A row's step: one document or one entry of a list, and the cells that it doesn't have yet."""

import json
from functools import cache

import numpy as np

from taskmill.documents.extract import Extract
from taskmill.documents.tables.rows import line_passages
from taskmill.engine.context import StepContext
from taskmill.retrieval.collection import Collection
from taskmill.store.records import row_number
from taskmill.store.rows import Row, Subject
from taskmill_planner.briefs import RowBrief
from taskmill_planner.columns import Cell, CellState
from taskmill_planner.table.rows import Document
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Passage

_SAMPLE_PASSAGES = 3


def work(step: StepContext) -> Row:
    table = step.objective.table
    assert table is not None
    subject = step.resources.store.rows.subject(step.objective.id, row_number(step.name))
    if subject.problem:
        return Row(reason=_sentence(subject.problem), is_unreadable=True)
    wanted = tuple(column for column in table.columns if column.name not in subject.known)
    if not wanted:
        return Row(cells=subject.known)
    now = step.situation()
    brief = RowBrief(**dict(now), task_id=step.name, columns=wanted)
    judge = step.judge(now.limits)
    if subject.entry is not None:
        entry = _entry(subject)
        runtime, sources = step.equip(now.limits, entry.text, judge)
        brief = brief.model_copy(update={"sources": sources})
        return Row(cells=subject.known | now.strategy.research_row(runtime, brief, entry))
    extract = _extract(step, subject)
    (problems,) = step.resources.library.parsed.problems([subject.document])
    if not extract.passages:
        return Row(reason=_sentence(problems or "it holds no text"), is_unreadable=True)
    cells = now.strategy.read_row(step.runtime(judge), brief, _document(step, subject, extract))
    return Row(cells=subject.known | (_in_doubt(cells, problems) if problems else cells))


def sample(step: StepContext) -> str:
    """The start of the first row's subject, for proposing columns."""
    subject = step.resources.store.rows.subject(step.objective.id, 1)
    if subject.entry is not None:
        return _entry(subject).text
    passages = _extract(step, subject).passages[:_SAMPLE_PASSAGES] if subject.document else ()
    return "\n".join([subject.source, *(passage.text for passage in passages)])


def _extract(step: StepContext, subject: Subject) -> Extract:
    readings = step.resources.library.parsed
    readings.parse([subject.document], lambda _: step.journal.progress(f"reading {subject.source}"))
    return next(readings.passages([subject.document]))


def _document(step: StepContext, subject: Subject, extract: Extract) -> Document:
    origin = subject.model_dump(include={"source", "document", "retrieved"})
    passages = [passage.model_copy(update=origin) for passage in extract.passages]
    embedder, readings = step.resources.embedder, step.resources.library.parsed

    @cache
    def searchable() -> Collection:
        def report(done: str) -> None:
            step.journal.progress(f"indexing {subject.source} ({done})")

        collection = Collection(embedder.width)
        collection.add(passages, np.vstack(readings.vectors(subject.document, extract, report)))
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
    """If a part of the file couldn't be read, its silence proves nothing."""
    doubt = {"coverage": "searched", "reason": f"Not all of the file was read: {problems}."}
    return {
        name: cell.model_copy(update=doubt) if cell.state is CellState.NOT_STATED else cell
        for name, cell in cells.items()
    }


def _sentence(problem: str) -> str:
    return f"{problem[:1].upper()}{problem[1:].rstrip('.')}."
