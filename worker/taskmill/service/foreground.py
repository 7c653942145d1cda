"""This module works on one objective in this process, on a queue of its own."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Self, cast

from taskmill.engine import transitions
from taskmill.internet.notifying import require_usable_targets
from taskmill.models import catalog
from taskmill.objectives import rerun
from taskmill.objectives.checks import checked_text, raised, reprice
from taskmill.objectives.follow_up import Message, TurnRequest
from taskmill.objectives.spec import BudgetSpec, ObjectiveSpec, given_options, options_of
from taskmill.objectives.submission import RerunSource, Submission
from taskmill.service import control, results
from taskmill.service.database import Database
from taskmill.service.summaries import is_moving
from taskmill.service.views import Result
from taskmill.store.records import Objective
from taskmill_config.errors import ServiceError, TaskmillError, UsageError

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.tools import BaseTool

    from taskmill.engine.worker import Worker

log = logging.getLogger("taskmill")

_REFRESH_S = 0.25
# Rest this many times as long as a status check took, to leave the steps the processor.
_REST_PER_CHECK = 10
_GRACE_S = 3


class Foreground:
    """This class runs a private worker for the length of a `with` block.

    Leaving the block by an exception, such as Ctrl-C, pauses the objective.
    """

    def __init__(
        self,
        database: Database,
        llm: "BaseChatModel | None" = None,
        tools: "Sequence[BaseTool | Callable[..., Any]]" = (),
    ) -> None:
        self._database, self.id = database, ""
        self._settings, self._llm = database.settings, llm
        self._llm_name = None if llm is None else _name_of(llm)
        self._tools: dict[str, BaseTool] = {}
        self._worker: Worker | None = None
        if tools:
            from taskmill.tools.custom import as_tools

            self._tools = as_tools(tools)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is not None and self.id:
                with suppress(TaskmillError):
                    control.change(self._database, self.id, self._interrupt)
            elif self.id and self._settings.notify:
                from taskmill.schedules.sender import Sender

                with self._database.store() as store:
                    Sender(store, self._settings).attend_to_those_due(self.id)
        finally:
            if self._worker:
                self._worker.stop(_GRACE_S)

    def start(self, objective: str | None, resume: str | None, options: ObjectiveSpec) -> None:
        if resume is None:
            self._begin(checked_text(objective), options)
        elif objective is not None:
            raise UsageError("Give either an objective or --resume ID, not both.")
        else:
            given = given_options(options)
            if fixed := given.keys() - options_of(BudgetSpec).keys():
                raise UsageError(f"Only the budget can change on resuming. Leave {min(fixed)} out.")
            self._take_over(resume, cast(BudgetSpec, given))

    def rerun(self, objective_id: str, changes: ObjectiveSpec, *, reads_paths: bool) -> None:
        with self._database.store() as store:
            earlier, options, again = rerun.prepare(
                store, self._settings, objective_id, changes, reads_paths=reads_paths
            )
        self._require_same_means(earlier)
        self._begin(earlier.text, options, again)

    def ask(self, objective_id: str, said: TurnRequest) -> None:
        """Start the next turn of the conversation. Turns in a row share this process's caches."""
        with self._database.store() as store:
            message = Message(store, objective_id, said)
        about = message.about
        self._require_same_means(about)
        queue = self._worker.queue if self._worker else self._prepare(about.model.name, 1)
        with self._database.store() as store:
            self.id = message.create(store, queue)

    def wait(self) -> None:
        """Wait until the objective finishes or needs a person."""
        for result in self.follow():
            if not is_moving(result):
                return

    def follow(self) -> Iterator[Result]:
        """Yield the objective's status as it changes, until another worker takes it over."""
        assert self._worker is not None
        changed, last_seen = self._worker.runner.changed, time.monotonic()
        while True:
            self._worker.require_threads_alive()
            changed.clear()
            began = time.monotonic()
            try:
                with self._database.store() as store:
                    objective = store.objectives.load(self.id)
                    if objective.queue != self._worker.queue:
                        log.info("%s was handed to other workers.", self.id)
                        return
                    self._worker.grow_to(len(objective.runnable))
                    result = results.status(store, self.id, is_worked_here=True)
                rest_s = min(1, _REST_PER_CHECK * (time.monotonic() - began))
                yield result
                time.sleep(rest_s)
                last_seen = time.monotonic()
            except ServiceError:
                if time.monotonic() - last_seen > self._settings.outage_wait:
                    raise
            changed.wait(_REFRESH_S)

    def _begin(self, text: str, options: ObjectiveSpec, again: RerunSource | None = None) -> None:
        submission = Submission(self._settings, options, self._llm, list(self._tools), again)
        submission.hint(text)
        with self._database.store() as store:
            submission.check_names(store)
        if options.get("notify"):
            require_usable_targets(self._settings)
        slots = submission.budget.max_parallel
        queue = self._prepare(submission.model.name, slots, embeds=submission.needs_the_embedder)
        with self._database.store() as store:
            self.id = submission.create(store, text, queue)

    def _take_over(self, objective_id: str, options: BudgetSpec) -> None:
        def move(objective: Objective, queue: str) -> None:
            transitions.resumed(objective, queue, raised(objective, meter, self._settings, options))
            reprice(objective, self._settings)

        with self._database.store() as store:
            trial, meter, _ = store.objectives.snapshot(store.objectives.resolve(objective_id))
        self._require_same_means(trial)
        move(trial, "")  # on a copy, so that a refusal comes before any download
        queue = self._prepare(trial.model.name, trial.budget.max_parallel)
        self.id = control.change(self._database, trial.id, partial(move, queue=queue)).id

    def _require_same_means(self, objective: Objective) -> None:
        llm = objective.model.name if objective.python_llm else None
        if llm != self._llm_name or not set(objective.python_tools) <= set(self._tools):
            means = f"llm={llm}, tools=[{', '.join(objective.python_tools)}]"
            call = f"taskmill.run(resume={objective.id!r}, {means})"
            raise UsageError(f"{objective.id} works only with what it was given, as in {call}")

    def _prepare(self, model: str, slots: int, *, embeds: bool = False) -> str:
        """Start the private worker and load its models, and return the name of its queue.

        This comes before the objective is created, so that a faulty set-up leaves none behind.
        """
        with self._database.store() as store:
            url = store.connection.url
        if self._llm is None:
            catalog.require_reachable(model, self._settings)
        from taskmill.engine.worker import Worker
        from taskmill.steps.kinds import HANDLERS

        worker = Worker(
            self._settings, url, HANDLERS, private=True, llm=self._llm, tools=self._tools
        )
        endpoint = worker.resources.endpoint(model, python_llm=self._llm is not None)
        log.info("Model: %s", self._llm_name or catalog.describe(model, self._settings))
        with endpoint.open(lambda: None):
            pass  # opening the endpoint starts the built-in model's server
        if embeds:
            worker.resources.embedder.embed([""])
        self._worker = worker
        worker.start(slots)
        return worker.queue

    def _interrupt(self, objective: Objective) -> None:
        if self._worker and objective.queue == self._worker.queue and objective.runnable:
            transitions.paused(objective, "Its `run` was interrupted.")


def _name_of(llm: object) -> str:
    from langchain_core.language_models import BaseChatModel

    if not isinstance(llm, BaseChatModel):
        mend = "To name a model, use model= instead."
        raise UsageError(f"llm= takes a LangChain chat model, not {type(llm).__name__}. {mend}")
    return catalog.name_of(llm)
