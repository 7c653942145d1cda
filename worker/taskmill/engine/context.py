"""What one running step can reach: its objective's model, tools and memory, all journalled."""

from collections.abc import Callable
from datetime import date
from functools import cached_property, partial
from typing import Any

from langchain_core.runnables import RunnableConfig

from taskmill.engine import budget
from taskmill.engine.journal import Journal
from taskmill.engine.model_calls import ModelCalls
from taskmill.engine.resources import Resources
from taskmill.engine.tool_calls import ToolCalls
from taskmill.models.endpoints import Endpoint
from taskmill.retrieval.memory import in_task_order
from taskmill.store.records import Objective
from taskmill.store.steps import Lease
from taskmill.tools.context import ToolContext
from taskmill.tools.selection import Offer, offer
from taskmill_planner.briefs import Situation
from taskmill_planner.small_model.requests import asks_for_a_report
from taskmill_planner.types import Limits, Observation, Outcome, Passage


class StepSituation(Situation):
    """Everything that can change between two runs of a step, and that decides what it calls."""

    iterations_left: int
    max_parallel: int

    @property
    def situation(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Situation.model_fields}


class StepContext:
    def __init__(self, resources: Resources, lease: Lease, objective: Objective) -> None:
        self.resources, self.objective, self.name = resources, objective, lease.step.name
        self.journal = Journal(resources, lease, objective)
        self.use_tool = ToolCalls(self.journal, resources.settings.tool_timeout)
        self._about = objective.turn.about if objective.turn else objective.id
        self.memory = resources.memory(self._about)
        self.config = RunnableConfig(metadata={"thread_id": self._about, "step": self.name})

    @cached_property
    def endpoint(self) -> Endpoint:
        objective = self.objective
        if self.resources.must_prepare(objective.model.name):
            self.journal.waiting("preparing the built-in model")
        endpoint = self.resources.endpoint(objective.model.name, python_llm=objective.python_llm)
        self.journal.working()
        return endpoint

    @cached_property
    def model(self) -> ModelCalls:
        return ModelCalls(self.journal, self.endpoint, self.resources.settings.call_timeout)

    def snapshot(self, limits: Callable[[], Limits] | None = None) -> StepSituation:
        objective = self.objective

        def take() -> StepSituation:
            return StepSituation(
                objective=objective.text,
                today=date.today().isoformat(),
                limits=limits()
                if limits
                else budget.working_limits(self.endpoint.limits(), objective),
                iterations_left=max(0, objective.budget.max_iterations - objective.iterations),
                max_parallel=objective.budget.max_parallel,
            )

        return self.journal.read("situation", StepSituation, take)

    def outcomes(self) -> list[Outcome]:
        return in_task_order(self.memory.outcomes(self.objective.iterations))

    def offer(self, limits: Limits, subject: str) -> Offer:
        objective, resources = self.objective, self.resources
        shared = resources.settings, resources.store, resources.embedder, resources.library
        can_act = bool(objective.tool_sources or objective.python_tools)
        if limits.compact and asks_for_a_report(subject, can_act=can_act):
            limits = limits.model_copy(update={"gathering": True})
        return offer(
            ToolContext(*shared, objective, limits, subject),
            partial(resources.library.open, report=self.journal.progress),
            partial(self.memory.recall, objective.settled) if objective.settled else None,
            resources.tool_registry.offered(objective),
            self.memory.gathered(self._returned_passages) if objective.turn else None,
        )

    def _returned_passages(self) -> list[Passage]:
        """What the objective's tools brought in from outside its documents, cited or not."""
        calls = [e for e in self.resources.store.steps.journal(self._about) if e.kind == "tool"]
        seen = [Observation.model_validate(call.output) for call in calls if call.output]
        return [p for observation in seen for p in observation.passages if not p.document]
