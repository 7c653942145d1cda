"""What one running step can reach: its objective's model, tools and memory, all journalled."""

from collections.abc import Callable
from datetime import date
from functools import cached_property
from typing import Any

from langchain_core.tools import BaseTool

from taskmill.engine import budget
from taskmill.engine.calls import ModelCalls, ToolCalls
from taskmill.engine.endpoints import Endpoint
from taskmill.engine.journal import Journal
from taskmill.engine.toolkit import Toolkit
from taskmill.knowledge.memory import in_task_order
from taskmill.store.records import Objective
from taskmill.store.steps import Lease
from taskmill.tools.search import Search
from taskmill.tools.todo import TODO
from taskmill_planner.briefs import Situation
from taskmill_planner.values import Limits, Outcome


class Snapshot(Situation):
    """Everything that can change between two runs of a step, and that decides what it calls."""

    iterations_left: int
    max_parallel: int

    @property
    def situation(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Situation.model_fields}


class StepContext:
    def __init__(self, toolkit: Toolkit, lease: Lease, objective: Objective) -> None:
        self.toolkit, self.objective, self.name = toolkit, objective, lease.step.name
        self.journal = Journal(toolkit, lease, objective)
        self.use_tool = ToolCalls(self.journal, toolkit.settings.call_timeout)
        self.memory = toolkit.memory(objective.id)

    @cached_property
    def endpoint(self) -> Endpoint:
        objective = self.objective
        return self.toolkit.endpoint(objective.model.name, python_llm=objective.python_llm)

    @cached_property
    def model(self) -> ModelCalls:
        return ModelCalls(self.journal, self.endpoint, self.toolkit.settings.call_timeout)

    def snapshot(self, limits: Callable[[], Limits] | None = None) -> Snapshot:
        objective = self.objective

        def take() -> Snapshot:
            return Snapshot(
                objective=objective.text,
                today=date.today().isoformat(),
                limits=limits()
                if limits
                else budget.working_limits(self.endpoint.limits(), objective),
                iterations_left=max(0, objective.budget.max_iterations - objective.iterations),
                max_parallel=objective.budget.max_parallel,
            )

        return self.journal.read("situation", Snapshot, take)

    def outcomes(self) -> list[Outcome]:
        return in_task_order(self.memory.outcomes(self.objective.iterations))

    def tools(self, limits: Limits) -> list[BaseTool]:
        """Search is offered only when there is something to search."""
        objective, toolkit = self.objective, self.toolkit
        tools = [TODO, *toolkit.custom_tools(objective)]
        collection = objective.collection
        if not (collection or objective.settled):
            return tools
        shelf = toolkit.library.open(collection, self.journal.progress) if collection else None
        search = Search(toolkit.embedder, shelf, self.memory, objective.settled, limits)
        return [search.as_tool(), *tools]
