"""This module reads an objective's status, result and files from the store."""

import json
from collections.abc import Iterator
from typing import IO

from taskmill.exports import files
from taskmill.retrieval.file_names import files_of, short_names
from taskmill.service import from_records
from taskmill.service.cited_rows import CitedRows
from taskmill.service.review_status import with_reviews
from taskmill.service.shown_version import ShownVersion, shown_version
from taskmill.service.views import Call, Result
from taskmill.store import Store
from taskmill.store.records import BUILT_IN_TOOLS, Objective, State
from taskmill.store.schedules import notice_prefix
from taskmill_planner.text.strings import shorten

_MOST_CALLS_NAMED = 10


def status(
    store: Store, objective_id: str, version: int | None = None, *, is_worked_here: bool = False
) -> Result:
    """Return an objective without the rows of its tables, and by default with its latest report.

    A `run` passes `is_worked_here`: it is alive even if an outage let its heartbeat expire.
    """
    shown = shown_version(store, objective_id, version)
    return _status(store, shown, is_worked_here=is_worked_here)


def _status(store: Store, shown: ShownVersion, *, is_worked_here: bool = False) -> Result:
    objective = shown.snapshot.objective
    is_attended = is_worked_here or bool(store.queues.listeners(objective.queue))
    result = from_records.result(
        shown.snapshot,
        store.objectives.outcomes(objective.id, 0, objective.executed),
        store.objectives.activities(objective) if is_attended else None,
        _outputs(store, shown),
        _interrupted(store, objective),
        abandoned=not is_attended and objective.queue != store.queues.shared,
    )
    result = with_reviews(store, objective, shown.snapshot.deliverable, result)
    prefix = notice_prefix(objective.schedule, objective.id)
    waiting = store.notices.all(prefix) if objective.notify else []
    undelivered = [from_records.notice(n) for n in waiting if n.objective == objective.id]
    return result.model_copy(
        update={"undelivered": undelivered, "version": shown.number, "versions": shown.versions}
    )


def result(store: Store, objective_id: str, version: int | None = None) -> Result:
    """Return an objective with every row of its tables."""
    return rows(store, objective_id, version).whole()


def rows(store: Store, objective_id: str, version: int | None = None) -> CitedRows:
    shown = shown_version(store, objective_id, version)
    return CitedRows(store, shown.snapshot.objective, _status(store, shown))


def write_file(
    store: Store, objective_id: str, name: str, file: IO[bytes], version: int | None = None
) -> None:
    """Write the content of one of an objective's files."""
    shown = _version_that_wrote(shown_version(store, objective_id, version), name)
    (objective, _, deliverable), found = shown.snapshot, _status(store, shown)
    if objective.turn and objective.turn.revises:  # its own text is only the change asked for
        title = store.objectives.load(objective.turn.about).text
        found = found.model_copy(update={"objective": title})

    def stored(wanted: str) -> bytes | None:
        copies = (store.outputs.get(owner, wanted) for owner in _file_owner_ids(shown))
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
            # Without the user's tools, there is nothing to find in the long journal.
            if objective.tool_sources or objective.python_tools:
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


def _version_that_wrote(shown: ShownVersion, name: str) -> ShownVersion:
    """Return the version with the deliverable that wrote this file, whose citations it uses."""
    for author in shown.authors:
        if author.deliverable and name in author.deliverable.texts:
            return shown._replace(snapshot=shown.snapshot._replace(deliverable=author.deliverable))
    return shown


def _file_owner_ids(shown: ShownVersion) -> list[str]:
    """Return the ids of the objectives whose files this version shows.

    A revision also shows the charts of the versions before it.
    """
    turn, ids = shown.snapshot.objective.turn, [author.objective.id for author in shown.authors]
    return [*ids, *filter(None, [turn.report]), turn.about] if turn and turn.revises else ids


def _outputs(store: Store, shown: ShownVersion) -> list[str]:
    names, count = list(map(store.outputs.names, _file_owner_ids(shown))), len(shown.authors)
    own = [name for some in names[:count] for name in some]
    charts = [name for some in names[count:] for name in some if name.endswith(".png")]
    return list(dict.fromkeys([*own, *charts]))
