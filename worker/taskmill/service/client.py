"""`run` and `Client`: the promised face of the service layer."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from taskmill.objectives.follow_up import TurnRequest
from taskmill.objectives.spec import BudgetSpec, ObjectiveSpec, Source
from taskmill.service.foreground import Foreground
from taskmill.service.schedules import Schedules, When
from taskmill.service.service import Service
from taskmill.service.views import Call, Index, Result, Schedule, Summary
from taskmill_config.loading import load_settings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.tools import BaseTool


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
    service = (client or Client())._service  # noqa: SLF001 - the two are one interface
    with Foreground(service, llm, tools) as foreground:
        foreground.start(objective, resume, options)
        foreground.wait()
    return service.result(foreground.id)


class Client:
    """Keyword arguments are settings, such as `redis_url`, and outrank the environment.

    Wherever an id is asked for, a unique prefix of it will do.
    """

    def __init__(self, **settings: Any) -> None:
        self._service = Service(load_settings(**settings))
        self._schedules = Schedules(self._service)

    def submit(self, objective: str, **options: Unpack[ObjectiveSpec]) -> str:
        """Queue an objective for the background workers, and return its id."""
        return self._service.submit(objective, options)

    def rerun(
        self,
        objective_id: str,
        *,
        submit: bool = False,
        llm: "BaseChatModel | None" = None,
        tools: "Sequence[BaseTool | Callable[..., Any]]" = (),
        **options: Unpack[ObjectiveSpec],
    ) -> Result:
        """A new objective with the same text and options, worked here or, with `submit`, queued.

        Given options replace the old ones, and columns are added. Unchanged cells are reused.
        """
        if submit:
            return self.status(self._service.rerun(objective_id, options))
        with Foreground(self._service, llm, tools) as foreground:
            foreground.rerun(objective_id, options)
            foreground.wait()
        return self.result(foreground.id)

    def status(self, objective_id: str) -> Result:
        return self._service.status(objective_id)

    def objectives(self, *, limit: int = 50) -> list[Summary]:
        """The newest objectives first."""
        return self._service.objectives(limit=limit)

    def result(
        self, objective_id: str, *, wait: bool = False, timeout: float | None = None
    ) -> Result:
        """With `wait`, return when it finishes or needs a person, or at the timeout (seconds)."""
        return self._service.result(objective_id, wait=wait, timeout=timeout)

    def file(self, objective_id: str, name: str) -> bytes:
        """One of the outputs that a result's `files` names, or report.html or report.docx."""
        return self._service.file(objective_id, name)

    def trace(self, objective_id: str) -> list[Call]:
        return self._service.trace(objective_id)

    def pause(self, objective_id: str) -> Result:
        """Calls in flight are finished and kept; no new one starts."""
        return self._service.pause(objective_id)

    def resume(self, objective_id: str, **budget: Unpack[BudgetSpec]) -> Result:
        """Hand a paused or partial objective to background workers. Options are new totals."""
        return self._service.resume(objective_id, budget)

    def cancel(self, objective_id: str) -> Result:
        return self._service.cancel(objective_id)

    def delete(self, objective_id: str) -> None:
        """Remove an objective, its journal, and any documents that nothing else uses."""
        self._service.delete(objective_id)

    def steer(self, objective_id: str, note: str) -> Result:
        """Add guidance that holds from the next model call on."""
        return self._service.steer(objective_id, note)

    def approve(self, objective_id: str, *, request: str | None = None) -> Result:
        return self._service.approve(objective_id, request=request)

    def reject(self, objective_id: str, *, reason: str = "", request: str | None = None) -> Result:
        """The reason goes back to the planner or the agent, which tries another way."""
        return self._service.reject(objective_id, reason=reason, request=request)

    def ask(
        self,
        objective_id: str,
        question: str | None = None,
        *,
        persona: str | None = None,
        revise: str | None = None,
        llm: "BaseChatModel | None" = None,
        tools: "Sequence[BaseTool | Callable[..., Any]]" = (),
    ) -> Result:
        """One turn of the conversation on what an objective learned. The reply is its `report`.

        With `revise` in place of a question, that is the whole report, changed as asked.
        """
        with Foreground(self._service, llm, tools) as foreground:
            foreground.ask(objective_id, TurnRequest(question, persona, revise))
            foreground.wait()
        return self.status(foreground.id)

    def conversation(self, objective_id: str) -> list[Result]:
        """The turns so far. The `objective` of each is what was asked."""
        return self._service.conversation(objective_id)

    def add_index(
        self,
        name: str,
        sources: Source | Sequence[Source],
        *,
        description: str | None = None,
        encoding: str | None = None,
    ) -> Index:
        """Build a collection, or make it match the sources, embedding only what changed."""
        return self._service.add_index(name, sources, description=description, encoding=encoding)

    def indexes(self) -> list[Index]:
        return self._service.indexes()

    def remove_index(self, name: str) -> None:
        """Objectives that were submitted with it keep their copy."""
        self._service.remove_index(name)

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
        return self._schedules.add(name, objective, When(every, cron, timezone), options)

    def schedules(self) -> list[Schedule]:
        return self._schedules.all()

    def schedule(self, name: str) -> Schedule:
        return self._schedules.show(name)

    def pause_schedule(self, name: str) -> Schedule:
        return self._schedules.pause(name)

    def resume_schedule(self, name: str) -> Schedule:
        return self._schedules.resume(name)

    def run_schedule(self, name: str) -> Schedule:
        """Have a worker fire it now, even if it is paused."""
        return self._schedules.run(name)

    def remove_schedule(self, name: str) -> None:
        """Its runs' objectives stay."""
        self._schedules.remove(name)

    def workers(self) -> int:
        """How many background worker processes are alive."""
        return self._service.workers()
