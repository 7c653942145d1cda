"""This module measures a table's files, so that its cost can be estimated before it is spent."""

import os
import random
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import suppress
from typing import NamedTuple

from taskmill.documents.page_pictures import shown_pages, with_pictures
from taskmill.local.threads import in_a_thread
from taskmill.store import Store
from taskmill.store.records import Objective, StepKind, TableState
from taskmill.tables.rows import StoredRows
from taskmill_config.errors import TaskmillError
from taskmill_planner.passages import tokens_of
from taskmill_planner.types import Passage, RowSource, TablePlan

_TOKENS_A_ROW, _TOKENS_A_CELL = 900, 200  # for instructions, replies and their check
_TIMES_FOR_RECORDS = 2.5  # as they are written out, and each part repeats the instructions
_SHARE_OF_THE_ESTIMATE = 0.8  # as `estimate_tokens` errs on the high side


class Effort(NamedTuple):
    files: int
    seconds: float


AT_A_GLANCE = Effort(files=100, seconds=4)
WITH_CARE = Effort(files=400, seconds=45)


def of_a_row(passages: Sequence[Passage], plan: TablePlan) -> int:
    """Return the tokens that the row of a file with these passages is likely to take."""
    text = sum(map(tokens_of, passages))
    times = _TIMES_FOR_RECORDS if plan.rows is RowSource.RECORDS else 1
    return (
        int(text * _SHARE_OF_THE_ESTIMATE * times)
        + _TOKENS_A_ROW
        + _TOKENS_A_CELL * len(plan.columns)
    )


def of_the_rest(
    store: Store,
    objective: Objective,
    table: TableState,
    references: Sequence[tuple[str, str]],
    effort: Effort,
    report: Callable[[str], None] = lambda _: None,
) -> int:
    """Return the mean size of the rows that are still to do, from a random sample of their files.

    The files are parsed for this, which their rows then needn't do.
    """
    from taskmill.retrieval.parsed_documents import ParsedDocuments

    parsed, names = ParsedDocuments(store.documents), {c.name for c in table.plan.columns}
    asked = [
        found.subject.documents
        for found in StoredRows(store, objective, table).parts()
        if found.row is None and found.subject.documents and not found.subject.reading
        if not names or names - found.subject.known.keys()
    ]
    waiting = random.Random(0).sample(asked, min(len(asked), effort.files))
    page_images = objective.page_images_for(objective.model_for(StepKind.PART))
    deadline, sizes = time.monotonic() + effort.seconds, []

    def measure() -> None:
        with suppress(IndexError, TaskmillError):  # the file's row will meet that fault itself
            while time.monotonic() < deadline:
                files = (digest for _, digest in (*waiting.pop(), *references))
                passages: list[Passage] = []
                for extract in (parsed.extract(digest, lambda _: None) for digest in files):
                    passages += with_pictures(extract.passages, shown_pages(extract, page_images))
                sizes.append(of_a_row(passages, table.plan) if passages else 0)

    running = [in_a_thread(measure) for _ in range(os.cpu_count() or 1)]
    while wait(running, 1).not_done and time.monotonic() < deadline:
        report("measuring the files")
    measured = list(sizes)
    if not measured:
        return 0
    return sum(measured) * len(asked) // len(measured) // (table.count - table.worked)
