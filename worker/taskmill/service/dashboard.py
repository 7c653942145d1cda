"""This module extends `Client` with what only the dashboard needs, such as pages of lists."""

from functools import partial
from typing import NamedTuple

from taskmill.engine import transitions
from taskmill.local import redis_server
from taskmill.objectives import estimates
from taskmill.objectives.follow_up import Message, TurnRequest
from taskmill.service import from_records, originals, queue_overview, schedules, table_views
from taskmill.service.control import change, require_portable
from taskmill.service.database import Database
from taskmill.service.front_end import FrontEndClient
from taskmill.service.queue_overview import Day, QueueOverview
from taskmill.service.review_pages import ReviewPages
from taskmill.service.summaries import summaries
from taskmill.service.views import Call, Result, Schedule, Summary
from taskmill.store.faults import Unreachable as Unreachable
from taskmill.store.monitor import Totals
from taskmill.store.records import Objective, PastDecision, State
from taskmill.store.records import Round as Round
from taskmill.store.steps import StepRef
from taskmill_config.settings import Settings
from taskmill_planner.columns import kept_name
from taskmill_planner.text.strings import clean


class ListPage(NamedTuple):
    objectives: list[Summary]
    counts: dict[State, int]  # of all that match the search
    waiting_turns: list[Summary]  # the follow-ups that need a person


class Timeline(NamedTuple):
    calls: dict[int, Call]  # by their position in the journal
    first: int  # the position at which this stretch starts


class PageDetails(NamedTuple):
    """An objective's page shows these details beside its `Result`."""

    past_decisions: list[tuple[str, PastDecision]]  # each with the id of its objective or turn
    schedule: str | None
    kept_columns: dict[str, list[str]]  # by task: those of the list that its table works down
    what_is_left: str | None  # of its tables, without the command that does it
    limits_for_the_rest: dict[str, str]
    rounds: list[Round]
    missing: dict[str, str]  # what each unmet criterion lacks, by its text
    clarification: tuple[str, str]  # the planner's question, and the user's answer
    revision_ids: set[str]  # of the turns that asked for a revision


class _DashboardDatabase(Database):
    def _start_redis(self) -> str:
        """Restart the private Redis only if it died: an open page mustn't undo `taskmill stop`."""
        if self._connected is None:
            return super()._start_redis()
        redis_server.revive(self.settings)
        return self._connected.connection.url


class DashboardClient(FrontEndClient):
    _has_remote_callers = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(_DashboardDatabase(settings))
        self.reviews = ReviewPages(self.database)

    def page(self, state: State | None, search: str, offset: int, limit: int) -> ListPage:
        """Return a page of the objectives, with those that need a person first."""
        with self.database.store() as store:
            ids, counts = store.listing.page(
                state, search, offset, limit, store.monitor.abandoned()
            )
            turns = summaries(store, store.listing.waiting_turns()[:limit])
            return ListPage(summaries(store, ids), counts, turns)

    def newest(self, state: State | None, search: str, offset: int, limit: int) -> list[Summary]:
        """Return a page of the objectives, in the order of `objectives`."""
        with self.database.store() as store:
            abandoned = store.monitor.abandoned()
            found = store.listing.page(state, search, offset, limit, abandoned, by_age_alone=True)
            return summaries(store, found.ids)

    def schedules_page(self, offset: int, limit: int) -> tuple[list[Schedule], int]:
        """Return one page of the schedules, and how many there are in all."""
        with self.database.store() as store:
            stored = store.schedules.all()
            return schedules.views_of(store, stored[offset : offset + limit]), len(stored)

    def counts(self) -> dict[State, int]:
        with self.database.store() as store:
            return store.listing.page(None, "", 0, 0, store.monitor.abandoned()).counts

    def missing_worker(self) -> str | None:
        """Return the kind of worker that is missing, or None if none is needed or one is alive."""
        with self.database.store() as store:
            if store.queues.listeners(store.queues.shared):
                return None
            if not store.monitor.runs_alive():
                return "worker"
            has_work = store.queues.unfinished_steps(store.queues.shared)
            return "background worker" if has_work else None

    def details(self, objective_id: str) -> PageDetails:
        with self.database.store() as store:
            objective, meter, _ = store.objectives.snapshot(objective_id)
            turns = store.objectives.snapshots(store.objectives.turns(objective_id))
        owners = [objective, *(turn.objective for turn in turns[-1:])]
        table, left = (
            table_views.unfinished_table(objective),
            table_views.how_to_go_on(objective, meter),
        )
        return PageDetails(
            past_decisions=[(o.id, decision) for o in owners for decision in o.past_decisions],
            schedule=objective.schedule,
            rounds=objective.rounds,
            missing={c.text: c.missing for c in objective.criteria if not c.met},
            clarification=(objective.question, objective.answer),
            revision_ids={turn.id for turn, _, _ in turns if turn.turn and turn.turn.revises},
            kept_columns={i: list(map(kept_name, t.kept)) for i, t in objective.tables.items()},
            what_is_left=left[0] if left else None,
            limits_for_the_rest=estimates.limits_for_the_rest(objective, table, meter)
            if table
            else {},
        )

    def page_count(self, document: str) -> int:
        with self.database.store() as store:
            return originals.page_count(store, document)

    def today(self) -> Day:
        with self.database.store() as store:
            return queue_overview.today(store, self.settings)

    def totals(self) -> Totals:
        with self.database.store() as store:
            return store.monitor.totals()

    def timeline(self, objective_id: str, before: int | None, entries: int) -> Timeline:
        """Return the calls among some entries of the journal, by default the latest entries."""
        with self.database.store() as store:
            objective = store.objectives.find(objective_id)
            end = before or store.entries.count(objective.id)
            first = max(0, end - entries)
            found = list(map(store.entries.whole, store.entries.each(objective.id, first, end)))
        view = partial(from_records.call, priced=objective.model.price is not None)
        calls = {at: view(entry) for at, entry in enumerate(found, first) if entry.kind != "read"}
        return Timeline(calls, first)

    def queue_question(self, objective_id: str, said: TurnRequest) -> Result:
        """Queue a turn of the conversation for the background workers."""
        with self.database.store() as store:
            message = Message(store, objective_id, said)
            require_portable(message.about)
            return self.status(message.create(store, store.queues.shared))

    def retry(self, objective_id: str, step: str) -> Result:
        with self.database.store() as store:
            objective = store.objectives.find(objective_id)
            kind = objective.steps.get(step) if objective.state is State.RUNNING else None
            was_held = kind is not None and store.pace.release(objective.model_for(kind).name)
            if store.steps.hurry(StepRef(objective.id, clean(step)), objective.queue) or was_held:
                return self.status(objective.id)

        def again(objective: Objective) -> None:
            require_portable(objective)
            transitions.retried(objective, step, self.settings.key_prefix)

        return change(self.database, objective_id, again)

    def overview(self, offset: int = 0) -> QueueOverview:
        with self.database.store() as store:
            return queue_overview.overview(store, self.settings, offset)
