"""This module gathers what the dashboard shows of a table and of its review."""

from typing import NamedTuple

from taskmill.service.database import Database
from taskmill.service.reviewing import CELLS_A_COLUMN, Reviewer
from taskmill.service.table_page import RowSummary, TableBrowser
from taskmill.service.table_selection import Selection, selected
from taskmill.service.views import ReviewItem
from taskmill.tables.reviews import DOCUMENT


class TableDetails(NamedTuple):
    lines: list[RowSummary]  # those that are selected, in their order
    cells_to_review: int
    documents_to_review: int
    cells_to_audit: int  # that were drawn, and wait
    audit_size: int  # how many cells an audit draws by default
    can_be_audited: bool
    retriable_rows: int  # that failed, and might not fail again


class QueueStop(NamedTuple):
    """The item that a review or an audit shows now."""

    item: ReviewItem | None  # None at the end
    left: int  # how many items wait in all
    skipped: int = 0  # how many of those come before it
    here: str = ""  # the cursor that leads to it
    after: str = ""  # the cursor that leads past it


class ReviewPages:
    def __init__(self, database: Database) -> None:
        self._database, self._browser = database, TableBrowser()

    def table(self, objective_id: str, task: str, selection: Selection) -> TableDetails:
        with self._database.store() as store:
            reviewer = Reviewer(store, objective_id)
            objective, table = reviewer.objective, reviewer.table(task)
            lines = self._browser.lines(store, objective, table)
            queue, drawn = reviewer.queue(table, self._browser), reviewer.audit(table).waiting
        lines.sort(key=lambda line: line.state == "excluded")
        if objective.state.finished:  # or a sample's rows would be lost among the others
            lines.sort(key=lambda line: line.state == "pending")
        documents = sum(column == DOCUMENT for _, column in queue)
        is_at_rest = objective.state.finished or table.worked == table.count
        return TableDetails(
            lines=selected(lines, selection, {c.name: c.choices for c in table.plan.columns}),
            cells_to_review=len(queue) - documents,
            documents_to_review=documents,
            cells_to_audit=len(drawn),
            audit_size=CELLS_A_COLUMN * len(table.plan.columns),
            can_be_audited=is_at_rest and bool(table.done + table.excluded),
            retriable_rows=len(table.retriable),
        )

    def in_the_queue(self, objective_id: str, name: str, cursor: tuple[int, int]) -> QueueStop:
        """Return the first item of the review queue at or after `cursor`, a row and a column."""
        with self._database.store() as store:
            reviewer = Reviewer(store, objective_id)
            table = reviewer.table(name)
            positions = {DOCUMENT: 0} | {c.name: at for at, c in enumerate(table.plan.columns, 1)}
            queue = reviewer.queue(table, self._browser)
            for skipped, (number, column) in enumerate(queue):
                if (number, at := positions[column]) >= cursor:
                    item = reviewer.item_at(table, (number, column))
                    cursors = f"{number}-{at}", f"{number}-{at + 1}"
                    return QueueStop(item, len(queue), skipped, *cursors)
            return QueueStop(None, len(queue), len(queue))

    def in_the_audit(self, objective_id: str, name: str) -> QueueStop:
        with self._database.store() as store:
            reviewer = Reviewer(store, objective_id)
            table = reviewer.table(name)
            waiting = reviewer.audit(table).waiting
            return QueueStop(reviewer.item_at(table, waiting[0]) if waiting else None, len(waiting))
