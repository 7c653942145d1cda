"""This module queues new objectives for the background workers."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from taskmill.objectives import rerun
from taskmill.objectives.spec import ObjectiveSpec
from taskmill.objectives.submission import Submission
from taskmill.service.control import require_portable
from taskmill.service.database import Database
from taskmill_config.errors import NotFound, TaskmillError

log = logging.getLogger("taskmill")


def enqueue(database: Database, submission: Submission, text: str) -> str:
    """Queue one objective, and return its id."""
    submission.hint(text)
    with database.store() as store:
        return submission.create(store, text, store.queues.shared)


def enqueue_rerun(
    database: Database, objective_id: str, changes: ObjectiveSpec, *, reads_paths: bool
) -> str:
    """Queue a copy of an objective with changed options, and return the copy's id."""
    settings = database.settings
    with database.store() as store:
        earlier, options, again = rerun.prepare(
            store, settings, objective_id, changes, reads_paths=reads_paths
        )
    require_portable(earlier)
    return enqueue(database, Submission(settings, options, again=again), earlier.text)


def enqueue_all(database: Database, submission: Submission, texts: Sequence[str]) -> list[str]:
    """Queue an objective for each text, and return their ids. If one fails, none stays queued."""
    queued: list[str] = []
    try:
        for text in texts:
            queued.append(enqueue(database, submission, text))
    except BaseException:  # Ctrl-C too
        _withdraw(database, queued)
        raise
    return queued


def _withdraw(database: Database, queued: list[str]) -> None:
    with suppress(TaskmillError), database.store() as store:
        while queued:
            with suppress(NotFound):
                store.delete(queued[-1])
            queued.pop()
    if queued:
        log.warning("These were queued, and couldn't be withdrawn: %s", " ".join(queued))
    else:
        log.warning("Nothing was queued.")
