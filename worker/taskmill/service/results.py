"""This module reads an objective's status, result and files from the store."""

import json
from collections.abc import Iterator
from typing import IO

from taskmill.exports import files
from taskmill.retrieval.file_names import files_of, short_names
from taskmill.service import from_records
from taskmill.service.cited_rows import CitedRows
from taskmill.service.review_status import with_reviews
from taskmill.service.views import Call, Result
from taskmill.store import Store
from taskmill.store.objectives import Snapshot
from taskmill.store.records import BUILT_IN_TOOLS, Objective, State
from taskmill.store.schedules import notice_prefix
from taskmill_planner.text.strings import shorten

_MOST_CALLS_NAMED = 10


def status(store: Store, objective_id: str, *, is_worked_here: bool = False) -> Result:
    """Return an objective without the rows of its tables.

    A `run` passes `is_worked_here`: it is alive even if an outage let its heartbeat expire.
    """
    snapshot = store.objectives.snapshot(store.objectives.resolve(objective_id))
    return _status(store, snapshot, is_worked_here=is_worked_here)


def _status(store: Store, snapshot: Snapshot, *, is_worked_here: bool = False) -> Result:
    objective = snapshot.objective
    result = from_records.result(
        snapshot,
        store.objectives.outcomes(objective.id, 0, objective.executed),
        store.objectives.activities(objective),
        _outputs(store, objective),
        _interrupted(store, objective),
        abandoned=not is_worked_here and is_abandoned(store, objective.queue),
    )
    result = with_reviews(store, objective, snapshot.deliverable, result)
    prefix = notice_prefix(objective.schedule, objective.id)
    waiting = store.notices.all(prefix) if objective.notify else []
    undelivered = [from_records.notice(n) for n in waiting if n.objective == objective.id]
    return result.model_copy(update={"undelivered": undelivered})


def result(store: Store, objective_id: str) -> Result:
    """Return an objective with every row of its tables."""
    return rows(store, objective_id).whole()


def rows(store: Store, objective_id: str) -> CitedRows:
    snapshot = store.objectives.snapshot(store.objectives.resolve(objective_id))
    return CitedRows(store, snapshot.objective, _status(store, snapshot))


def write_file(store: Store, objective_id: str, name: str, file: IO[bytes]) -> None:
    """Write the content of one of an objective's files."""
    snapshot = store.objectives.snapshot(store.objectives.resolve(objective_id))
    (objective, _, deliverable), found = snapshot, _status(store, snapshot)

    def stored(wanted: str) -> bytes | None:
        copies = (store.outputs.get(owner, wanted) for owner in _owners(objective))
        return next((data for data in copies if data is not None), None)

    if table := files.table_named(found, name):
        from taskmill.exports import sheets, workbook

        cited = CitedRows(store, objective, found)
        if name.endswith("csv"):
            sheets.write_csv(file, table, cited.of(table))
        else:
            names = short_names(files_of(store.documents, objective))
            documents = cited.documents(table)
            workbook.write_workbook(file, found, table, cited.of(table), documents, names)
    elif name in files.OTHER_FORMS and deliverable and found.report is not None:
        from taskmill.exports import memo, page, word

        turn = objective.turn
        subject = store.objectives.load(turn.about) if turn and turn.revises else objective
        first = rows(store, subject.id).page(0, memo.MOST_ROWS, memo.STATES_SHOWN).table
        names = short_names(files_of(store.documents, subject)) if first else {}
        sent = memo.memo_of(found, subject.text, deliverable.checks, first, names)
        pictures = {n: stored(n) or b"" for n in found.files if n.endswith(".png")}
        file.write((page.as_page if name.endswith("html") else word.as_word)(sent, pictures))
    else:
        checked = deliverable.texts if deliverable and objective.state.finished else {}
        file.write(files.content(found, name, checked, stored))


def calls(store: Store, objective_id: str) -> Iterator[Call]:
    objective = store.objectives.find(objective_id)
    for entry in store.entries.each(objective.id):
        if entry.kind != "read":
            whole = store.entries.whole(entry)
            yield from_records.call(whole, priced=objective.model.price is not None)


def is_abandoned(store: Store, queue: str) -> bool:
    """Return whether this is the private queue of a `run` that has ended."""
    return queue != store.queues.shared and not store.queues.listeners(queue)


def _interrupted(store: Store, objective: Objective) -> dict[str, str | None]:
    """Return the tasks that were cut off for good, each with its calls to the user's tools."""
    if objective.state not in (State.CANCELLED, State.FAILED):
        return {}
    tasks = {task_id: task_id for task_id in objective.started}  # by step
    calls: dict[str, list[str]] = {}
    for table in objective.tables.values():
        if table.task in objective.open and (table.worked or table.open):
            calls[table.task.id] = []
            if objective.tool_sources or objective.python_tools:  # or its long journal has none
                tasks |= dict.fromkeys(map(table.step, table.open), table.task.id)
    harmless = {*BUILT_IN_TOOLS, *(index.tool for index in objective.indexes)}
    for entry in store.entries.each(objective.id) if tasks else ():
        if entry.step in tasks and entry.kind != "read":
            made = calls.setdefault(tasks[entry.step], [])
            if entry.kind == "tool" and entry.name not in harmless:
                arguments = shorten(json.dumps(entry.input, ensure_ascii=False), 200)
                failure = f" ({entry.error})" if entry.error else ""
                made.append(f"{entry.name} {arguments}{failure}")
    return {
        task_id: f"It had called: {'; '.join(made[-_MOST_CALLS_NAMED:])}" if made else None
        for task_id, made in calls.items()
    }


def _owners(objective: Objective) -> list[str]:
    """Return the ids whose files it shows. A revised report has its objective's charts."""
    turn = objective.turn
    return [objective.id, turn.about] if turn and turn.revises else [objective.id]


def _outputs(store: Store, objective: Objective) -> list[str]:
    own, *inherited = map(store.outputs.names, _owners(objective))
    charts = [name for names in inherited for name in names if name.endswith(".png")]
    return list(dict.fromkeys([*own, *charts]))
