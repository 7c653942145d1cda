"""This module has `run` and `Client`, which are the promised Python interface."""

import io
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from taskmill.engine import transitions
from taskmill.objectives.checks import checked_text, raised, reprice
from taskmill.objectives.follow_up import TurnRequest
from taskmill.objectives.spec import BudgetSpec, ObjectiveSpec, Source
from taskmill.objectives.submission import Submission
from taskmill.service import control, index_build, results, schedule_edits, schedules
from taskmill.service.database import Database
from taskmill.service.enqueue import enqueue, enqueue_rerun
from taskmill.service.foreground import Foreground
from taskmill.service.review_items import Address
from taskmill.service.reviewing import Given, Reviewer
from taskmill.service.summaries import summaries
from taskmill.service.table_page import TableBrowser
from taskmill.service.views import Call, Index, Result, ReviewItem, Schedule, Summary
from taskmill.store.records import Decision, Objective
from taskmill_config.errors import UsageError
from taskmill_config.loading import load_settings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.tools import BaseTool

_LONGEST_POLL_S = 0.5
_LONGEST_NOTE = 500  # characters


def run(
    objective: str | None = None,
    *,
    llm: "BaseChatModel | None" = None,
    tools: "Sequence[BaseTool | Callable[..., Any]]" = (),
    resume: str | None = None,
    client: "Client | None" = None,
    **options: Unpack[ObjectiveSpec],
) -> Result:
    """Work on an objective, or carry on with the one named by `resume`, and return the result.

    It returns early if the objective pauses or waits for approval: look at `result.state`.
    Pass a `client` to use other settings than those of the environment.
    """
    client = client or Client()
    database = client._database  # noqa: SLF001 - the two are one interface
    with Foreground(database, llm, tools) as foreground:
        foreground.start(objective, resume, options)
        foreground.wait()
    return client.result(foreground.id)


class Client:
    """A client submits, reads and controls objectives, indexes and schedules.

    Its keyword arguments are settings, such as `redis_url`, and outrank the environment.
    Wherever an id is asked for, a unique prefix of it will do.
    """

    # A remote caller's reruns read no path, and its schedules fetch no private URL.
    _has_remote_callers = False

    def __init__(self, **settings: Any) -> None:
        self._database = Database(load_settings(**settings))

    def submit(self, objective: str, **options: Unpack[ObjectiveSpec]) -> str:
        """Queue an objective for the background workers, and return its id."""
        text = checked_text(objective)
        return enqueue(self._database, Submission(self._database.settings, options), text)

    def rerun(
        self,
        objective_id: str,
        *,
        submit: bool = False,
        llm: "BaseChatModel | None" = None,
        tools: "Sequence[BaseTool | Callable[..., Any]]" = (),
        **options: Unpack[ObjectiveSpec],
    ) -> Result:
        """Run a new objective with the same text and options, or with `submit`, only queue it.

        Given options replace the old ones, and columns are added. Unchanged cells are reused.
        """
        reads_paths = not self._has_remote_callers
        if submit:
            if llm is not None or tools:
                raise UsageError(
                    "Background workers can't use llm= or tools=, which exist only in this "
                    "process. Leave them out, or leave out submit=True."
                )
            new_id = enqueue_rerun(self._database, objective_id, options, reads_paths=reads_paths)
            return self.status(new_id)
        with Foreground(self._database, llm, tools) as foreground:
            foreground.rerun(objective_id, options, reads_paths=reads_paths)
            foreground.wait()
        return self.result(foreground.id)

    def status(self, objective_id: str) -> Result:
        """Return an objective as it stands. Its tables have their counts, but no rows."""
        with self._database.store() as store:
            return results.status(store, objective_id)

    def objectives(self, *, limit: int = 50) -> list[Summary]:
        """Return summaries of the objectives, newest first."""
        if limit < 1:
            raise UsageError("The limit must be 1 or more.")
        with self._database.store() as store:
            return summaries(store, store.listing.newest(limit))

    def result(
        self,
        objective_id: str,
        *,
        wait: bool = False,
        timeout: float | None = None,
        version: int | None = None,
    ) -> Result:
        """Return an objective with every row of its tables.

        With `wait`, it first waits until the objective finishes or needs a person, or until
        `timeout` seconds have passed. Its report is the latest version, or the one asked for.
        """
        if timeout is not None and not wait:
            raise UsageError("A timeout goes with wait=True. Add that, or leave the timeout out.")
        if wait:
            self._wait(objective_id, timeout)
        with self._database.store() as store:
            return results.result(store, objective_id, version)

    def _wait(self, objective_id: str, timeout: float | None) -> None:
        started = time.monotonic()
        deadline = started + (float("inf") if timeout is None else timeout)
        while self._is_moving(objective_id) and (now := time.monotonic()) < deadline:
            time.sleep(min(_LONGEST_POLL_S, 0.01 + (now - started) / 200, deadline - now))

    def _is_moving(self, objective_id: str) -> bool:
        """Return whether work goes on. Unlike `status`, this reads none of the finished tasks."""
        with self._database.store() as store:
            objective = store.objectives.find(objective_id)
            return bool(objective.runnable) and not results.is_abandoned(store, objective.queue)

    def file(self, objective_id: str, name: str, *, version: int | None = None) -> bytes:
        """Return a file that the result's `files` names, or report.html or report.docx."""
        with self._database.store() as store:
            results.write_file(store, objective_id, name, content := io.BytesIO(), version)
        return content.getvalue()

    def trace(self, objective_id: str) -> list[Call]:
        """Return every model call and tool call that an objective has made."""
        with self._database.store() as store:
            return list(results.calls(store, objective_id))

    def pause(self, objective_id: str) -> Result:
        """Stop an objective from starting new calls. Calls in flight are finished and kept."""
        pause = partial(transitions.paused, reason="Paused on request.")
        return control.change(self._database, objective_id, pause)

    def resume(self, objective_id: str, **budget: Unpack[BudgetSpec]) -> Result:
        """Hand a paused or partial objective to background workers. Options are new totals."""
        settings = self._database.settings

        def hand_over(objective: Objective) -> None:
            control.require_portable(objective)
            with self._database.store() as store:
                totals = raised(objective, store.objectives.meter(objective.id), settings, budget)
            transitions.resumed(objective, settings.key_prefix, totals)
            reprice(objective, settings)

        return control.change(self._database, objective_id, hand_over)

    def cancel(self, objective_id: str) -> Result:
        """End an objective for good. Its tasks' results and its trace are kept."""
        return control.change(self._database, objective_id, transitions.cancelled)

    def delete(self, objective_id: str) -> None:
        """Remove an objective, its journal, and any documents that nothing else uses."""
        with self._database.store() as store:
            store.delete(store.objectives.resolve(objective_id))
            self._database.forget_on_disk(store)

    def steer(self, objective_id: str, note: str) -> Result:
        """Add guidance that holds from the next model call on."""
        note = checked_text(note, "note", _LONGEST_NOTE)
        return control.change(self._database, objective_id, partial(transitions.steered, note=note))

    def approve(self, objective_id: str, *, request: str | None = None) -> Result:
        """Let a waiting plan or tool call go ahead. If several wait, name the `request`."""
        approve = partial(transitions.decided, request=request, decision=Decision(approved=True))
        return control.decide(self._database, objective_id, approve)

    def reject(self, objective_id: str, *, reason: str = "", request: str | None = None) -> Result:
        """Refuse a waiting plan or tool call. The model reads the reason, and tries another way."""
        reason = reason.strip() and checked_text(reason, "reason", _LONGEST_NOTE)
        decision = Decision(approved=False, reason=reason)
        reject = partial(transitions.decided, request=request, decision=decision)
        return control.decide(self._database, objective_id, reject)

    def answer(self, objective_id: str, text: str) -> Result:
        """Answer the question that an objective waits with. To go on without one, `approve`."""
        answer = partial(transitions.answered, text=checked_text(text, "answer", _LONGEST_NOTE))
        return control.decide(self._database, objective_id, answer)

    def ask(
        self,
        objective_id: str,
        question: str | None = None,
        *,
        persona: str | None = None,
        revise: str | None = None,
        rewrite: bool = False,
        llm: "BaseChatModel | None" = None,
        tools: "Sequence[BaseTool | Callable[..., Any]]" = (),
    ) -> Result:
        """Ask about what an objective learned, and return a result whose `report` is the reply.

        With `revise` in place of a question, the reply is the whole report, changed as asked.
        With `rewrite`, it is a new report from the table as it now stands.
        """
        with Foreground(self._database, llm, tools) as foreground:
            foreground.ask(objective_id, TurnRequest(question, persona, revise, rewrite))
            foreground.wait()
        return self.status(foreground.id)

    def conversation(self, objective_id: str) -> list[Result]:
        """Return the turns of the conversation so far. Each one's `objective` is what was asked."""
        with self._database.store() as store:
            turns = store.objectives.turns(store.objectives.resolve(objective_id))
            return [results.status(store, turn) for turn in turns]

    def confirm(
        self,
        objective_id: str,
        row: str,
        column: str | None = None,
        *,
        note: str = "",
        table: str | None = None,
        version: int | None = None,
    ) -> ReviewItem:
        """Say that a cell is right as it stands. With no column, accept a document's records.

        `row` is a row's task or source. With the `version` of the item that you saw, the call is
        refused if someone else has reviewed the cell since.
        """
        with self._database.store() as store:
            return Reviewer(store, objective_id).confirm(Address(row, column, table), note, version)

    def correct(
        self,
        objective_id: str,
        row: str,
        column: str,
        value: Given,
        *,
        unit: str | None = None,
        note: str = "",
        table: str | None = None,
        version: int | None = None,
    ) -> ReviewItem:
        """Set a cell. None means "not stated". A number keeps its unit, unless one is given."""
        with self._database.store() as store:
            address = Address(row, column, table)
            return Reviewer(store, objective_id).correct(address, value, unit, note, version)

    def undo(
        self,
        objective_id: str,
        row: str,
        column: str | None = None,
        *,
        table: str | None = None,
        version: int | None = None,
    ) -> ReviewItem:
        """Take back the latest confirmation or correction of a cell."""
        with self._database.store() as store:
            return Reviewer(store, objective_id).undo(Address(row, column, table), version)

    def review(
        self, objective_id: str, *, table: str | None = None, limit: int = 100
    ) -> list[ReviewItem]:
        """Return the first items that need a person.

        They are unverified cells, cells whose review is outdated, and documents that don't add up.
        """
        if limit < 1:
            raise UsageError("The limit must be 1 or more.")
        with self._database.store() as store:
            reviewer = Reviewer(store, objective_id)
            found = reviewer.table(table)
            places = reviewer.queue(found, TableBrowser())[:limit]
            return [reviewer.item_at(found, place) for place in places]

    def audit(
        self, objective_id: str, *, sample: int | None = None, table: str | None = None
    ) -> list[ReviewItem]:
        """Return random cells. Confirm or correct them in order, to give the table its accuracy."""
        with self._database.store() as store:
            reviewer = Reviewer(store, objective_id)
            found = reviewer.table(table)
            return [reviewer.item_at(found, place) for place in reviewer.draw(found, sample)]

    def document(self, document: str, *, page: int | None = None) -> bytes:
        """Return the stored file that a citation's `document` names, or a page of it as JPEG."""
        from taskmill.service import originals

        with self._database.store() as store:
            if page is None:
                return originals.original(store, document)
            return originals.page_picture(store, document, page)

    def add_index(
        self,
        name: str,
        sources: Source | Sequence[Source],
        *,
        description: str | None = None,
        encoding: str | None = None,
    ) -> Index:
        """Build a collection, or make it match the sources, embedding only what changed."""
        settings = self._database.settings
        with self._database.store() as store:
            built = index_build.build(store, settings, name, sources, description, encoding)
        return Index(**dict(built))

    def indexes(self) -> list[Index]:
        with self._database.store() as store:
            return [Index(**dict(index)) for index in store.indexes.all().values()]

    def remove_index(self, name: str) -> None:
        """Remove a collection. Objectives that were submitted with it keep their copy."""
        with self._database.store() as store:
            store.indexes.remove(name)
            self._database.forget_on_disk(store)

    def add_schedule(
        self,
        name: str,
        objective: str,
        *,
        every: float | str | None = None,
        cron: str | None = None,
        timezone: str | None = None,
        **options: Unpack[ObjectiveSpec],
    ) -> Schedule:
        """Have background workers run an objective again and again. It takes `submit`'s options."""
        when = schedules.When(every, cron, timezone)
        return schedules.add(
            self._database, name, objective, when, options, public_only=self._has_remote_callers
        )

    def edit_schedule(
        self,
        name: str,
        objective: str | None = None,
        *,
        every: float | str | None = None,
        cron: str | None = None,
        timezone: str | None = None,
        **options: Unpack[ObjectiveSpec],
    ) -> Schedule:
        """Change a schedule, and keep its history, so that its next run is compared with its last.

        A given option replaces the old one, and one that is given as None is unset.
        """
        edit = schedule_edits.Edit(objective, schedules.When(every, cron, timezone), options)
        return schedule_edits.apply(self._database, name, edit, is_remote=self._has_remote_callers)

    def schedules(self) -> list[Schedule]:
        with self._database.store() as store:
            return schedules.views_of(store, store.schedules.all())

    def schedule(self, name: str) -> Schedule:
        """Return a schedule. The `reason` of a run that is under way says what it is doing."""
        with self._database.store() as store:
            return schedules.detailed_view(store, name)

    def pause_schedule(self, name: str) -> Schedule:
        """Stop a schedule from firing until it is resumed. A run that is under way goes on."""
        return schedules.change(self._database, name, schedules.paused)

    def resume_schedule(self, name: str) -> Schedule:
        """Let a schedule fire again from its next time on. The times that it missed are skipped."""
        return schedules.change(self._database, name, schedules.resumed)

    def run_schedule(self, name: str) -> Schedule:
        """Have a worker fire a schedule now, even if it is paused."""
        return schedules.change(self._database, name, schedules.asked_for)

    def remove_schedule(self, name: str) -> None:
        """Remove a schedule and its undelivered notices. Its runs stay, as ordinary objectives."""
        with self._database.store() as store:
            schedules.remove(store, name)
            self._database.forget_on_disk(store)

    def workers(self) -> int:
        """Return how many background worker processes are alive."""
        with self._database.store() as store:
            return store.queues.listeners(store.queues.shared)
