"""This module gives a running step its objective's model and memory, through the journal."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from functools import cached_property

from langchain_core.runnables import RunnableConfig

from taskmill.engine import budget
from taskmill.engine.budget import Share
from taskmill.engine.embedding_calls import EmbeddingCalls
from taskmill.engine.journal import BudgetSpent, Journal
from taskmill.engine.model_calls import ModelCalls
from taskmill.engine.pacing import Pacing
from taskmill.engine.resources import Resources
from taskmill.engine.tool_calls import ToolCalls
from taskmill.models.endpoints import Endpoint
from taskmill.retrieval import remote_embedding
from taskmill.retrieval.memory import in_task_order
from taskmill.store.records import ModelRef, Objective, StepKind
from taskmill.store.steps import Lease
from taskmill_config.settings import PageImages
from taskmill_planner.briefs import Situation
from taskmill_planner.choice import choose_strategy
from taskmill_planner.runtime import Judge, Runtime
from taskmill_planner.strategy import Strategy
from taskmill_planner.types import Limits, Outcome


class StepSituation(Situation):
    """Everything that can change between two runs of a step, and that decides what it calls."""

    strategy_name: str
    iterations_left: int
    max_parallel: int

    @property
    def strategy(self) -> Strategy:
        return choose_strategy(self.strategy_name)


class StepContext:
    def __init__(self, resources: Resources, lease: Lease, objective: Objective) -> None:
        self.resources, self.store, self.objective = resources, resources.store, objective
        self.name, self.kind = lease.step.name, objective.steps[lease.step.name]
        self.lease, self.journal = lease, Journal(resources, lease, objective)
        self.model_ref = objective.model_for(self.kind)
        self.pacing = Pacing(resources, self.model_ref)
        self._about = objective.turn.about if objective.turn else objective.id
        self.memory = resources.memory(self._about)
        is_finishing = self.kind in (StepKind.FINISH, StepKind.ASSEMBLE)
        self._share = Share.WRITING if is_finishing else Share.WORKING

    @contextmanager
    def paying_for_embeddings(self) -> Iterator[None]:
        calls = EmbeddingCalls(self.resources, self.lease, self.journal, self._share)
        token = remote_embedding.payer.set(calls)
        try:
            yield
        finally:
            remote_embedding.payer.reset(token)

    @cached_property
    def endpoint(self) -> Endpoint:
        is_given = self.objective.python_llm and self.model_ref is self.objective.model
        return self._endpoint_of(self.model_ref, python_llm=is_given)

    @cached_property
    def model(self) -> ModelCalls:
        return self._calls(self.endpoint, self.model_ref)

    @cached_property
    def page_images(self) -> PageImages:
        """Which pages the step's model is shown."""
        return self._page_images(self.endpoint, self.model_ref)

    def judge(self, limits: Limits) -> Judge | None:
        objective = self.objective
        if objective.check_claims == "code":
            return None
        named = objective.check_model
        endpoint = self._endpoint_of(named) if named else self.endpoint
        if objective.check_claims == "auto" and not (named or endpoint.strategy.can_judge):
            return None
        if not named:
            return Judge(self.model, limits, self.model.prefetch, self.page_images != "never")
        calls = self._calls(endpoint, named)
        limits = Pacing(self.resources, named).within_a_minute(endpoint.limits())
        return Judge(calls, limits, calls.prefetch, self._page_images(endpoint, named) != "never")

    def situation(self) -> StepSituation:
        objective = self.objective

        def now() -> StepSituation:
            limits = self.pacing.within_a_minute(self.endpoint.limits())
            if self.kind is StepKind.PART:
                limits = budget.part_limits(limits, objective)
            else:
                is_working = self._share is Share.WORKING
                within = budget.working_limits if is_working else budget.finishing_limits
                limits = within(limits, objective, self.store.objectives.meter(objective.id))
            return StepSituation(
                objective=objective.clarified_text,
                today=date.today().isoformat(),
                limits=limits,
                strategy_name=self.endpoint.strategy.name,
                iterations_left=max(0, objective.budget.max_iterations - objective.iterations),
                max_parallel=objective.budget.max_parallel,
            )

        return self.journal.read("situation", StepSituation, now)

    def outcomes(self) -> list[Outcome]:
        return in_task_order(self.memory.outcomes(self.objective.executed))

    def runtime(self, judge: Judge | None = None) -> Runtime:
        """Return a runtime without tools. The model's endpoint isn't touched until it is called."""
        return Runtime(
            model=lambda request: self.model(request),
            use_tool=ToolCalls(
                self.journal,
                self.store.connection,
                self.resources.settings.tool_timeout,
                self._share,
            ),
            similarity=self._similarity,
            in_source=self.resources.library.holds,
            judge=judge,
            prefetch=lambda requests: self.model.prefetch(requests),
            config=RunnableConfig(metadata={"thread_id": self._about, "step": self.name}),
        )

    def _endpoint_of(self, model: ModelRef, *, python_llm: bool = False) -> Endpoint:
        if self.resources.must_prepare(model.name):
            self.journal.waiting("preparing the built-in model")
        endpoint = self.resources.endpoint(model.name, python_llm=python_llm)
        self.journal.working()
        return endpoint

    def _calls(self, endpoint: Endpoint, model: ModelRef) -> ModelCalls:
        timeout_s = self.resources.settings.call_timeout
        pacing = Pacing(self.resources, model)
        pages = (
            None if self._page_images(endpoint, model) == "never" else self.resources.library.pages
        )
        return ModelCalls(self.journal, endpoint, model, pacing, timeout_s, self.kind, pages)

    def _page_images(self, endpoint: Endpoint, model: ModelRef) -> PageImages:
        wanted = self.objective.page_images_for(model)
        if wanted != "never" and (endpoint.is_text_only or not endpoint.strategy.reads_whole):
            self.journal.mark_text_only(model)
            return "never"
        return wanted

    def _similarity(self, text: str, others: Sequence[str]) -> list[float] | None:
        try:
            return self.resources.embedder.similarity(text, others)
        except BudgetSpent:
            if self._share is Share.WORKING:
                raise
            return None  # a deliverable can do without this
