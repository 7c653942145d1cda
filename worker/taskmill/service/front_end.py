"""This module extends `Client` for the command line, the dashboard and the MCP server."""

import json
from collections.abc import Collection, Iterator
from typing import IO

from taskmill.service import from_records, results
from taskmill.service.cited_rows import json_items
from taskmill.service.client import Client
from taskmill.service.database import Database
from taskmill.service.review_items import Address
from taskmill.service.reviewing import Reviewer
from taskmill.service.views import Call, Notice, Result, ReviewItem


class FrontEndClient(Client):
    """This client adds what Taskmill's own front ends need. The additions are not promised."""

    def __init__(self, database: Database) -> None:
        self.database = self._database = database
        self.settings = database.settings

    def is_unattended(self, objective_id: str) -> bool:
        """Return whether the objective waits for a background worker, and none is alive."""
        with self.database.store() as store:
            objective = store.objectives.find(objective_id)
            ready = bool(objective.runnable) and objective.queue == store.queues.shared
        return ready and not self.workers()

    def status_at(self, objective_id: str, version: int | None) -> Result:
        """Return what `status` does, with one version of the report, by default the latest."""
        with self.database.store() as store:
            return results.status(store, objective_id, version)

    def wait(self, objective_id: str, timeout: float | None = None) -> None:
        """Wait until an objective finishes or needs a person."""
        self._wait(objective_id, timeout)

    def page_of_rows(
        self, objective_id: str, offset: int, limit: int, states: Collection[str] = ()
    ) -> Result:
        """Return an objective with some rows of its main table."""
        with self.database.store() as store:
            return results.rows(store, objective_id).page(offset, limit, states)

    def review_item(self, objective_id: str, row: str, column: str | None) -> ReviewItem:
        with self.database.store() as store:
            return Reviewer(store, objective_id).item(Address(row, column))

    def result_as_json(
        self, objective_id: str, version: int | None = None, *, in_ascii: bool = False
    ) -> Iterator[str]:
        """Yield what `result` returns as lines of JSON, without holding it in memory."""
        with self.database.store() as store:
            yield from results.rows(store, objective_id, version).as_json(in_ascii=in_ascii)

    def calls(self, objective_id: str) -> Iterator[Call]:
        with self.database.store() as store:
            yield from results.calls(store, objective_id)

    def trace_as_json(self, objective_id: str, *, in_ascii: bool = False) -> Iterator[str]:
        self.status(objective_id)  # so that a wrong id is refused before any line
        calls = (call.model_dump(mode="json") for call in self.calls(objective_id))
        yield "["
        yield from json_items((json.dumps(call, ensure_ascii=in_ascii) for call in calls), "  ")
        yield "]"

    def write_file(
        self, objective_id: str, name: str, file: IO[bytes], version: int | None = None
    ) -> None:
        with self.database.store() as store:
            results.write_file(store, objective_id, name, file, version)

    def undelivered(self) -> list[Notice]:
        """Return the notices whose last attempt at delivery failed."""
        with self.database.store() as store:
            return [from_records.notice(n) for n in store.notices.all() if n.error]
