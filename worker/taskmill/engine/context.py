"""What one running step can reach: its objective's model, tools and memory, all journalled."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from functools import cached_property, partial

from langchain_core.runnables import RunnableConfig

from taskmill.engine import budget
from taskmill.engine.budget import Share
from taskmill.engine.embedding_calls import EmbeddingCalls
from taskmill.engine.journal import BudgetSpent, Deferred, Journal
from taskmill.engine.model_calls import ModelCalls
from taskmill.engine.resources import Resources
from taskmill.engine.tool_calls import ToolCalls
from taskmill.engine.transitions import Step, is_row
from taskmill.models.endpoints import Endpoint
from taskmill.retrieval import remote_embedding
from taskmill.retrieval.collection import Collection
from taskmill.retrieval.library import Busy
from taskmill.retrieval.memory import in_task_order
from taskmill.store.records import ModelRef, Objective
from taskmill.store.steps import Lease
from taskmill.tools.context import ToolContext
from taskmill.tools.files import MOST_LISTED
from taskmill.tools.filled_table import Results
from taskmill.tools.selection import offer, offer_for_a_report
from taskmill_planner.briefs import Situation, Sources
from taskmill_planner.choice import choose_strategy
from taskmill_planner.runtime import Judge, Runtime
from taskmill_planner.strategy import Strategy
from taskmill_planner.types import FileSize, Limits, Observation, Outcome, Passage

_FEW_FILES = 50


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
        self.resources, self.objective, self.name = resources, objective, lease.step.name
        self.lease, self.journal = lease, Journal(resources, lease, objective)
        self._about = objective.turn.about if objective.turn else objective.id
        self.memory = resources.memory(self._about)
        self._share = Share.WRITING if self.name in (Step.FINISH, Step.ASSEMBLE) else Share.WORKING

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
        return self._endpoint_of(self.objective.model, python_llm=self.objective.python_llm)

    @cached_property
    def model(self) -> ModelCalls:
        return self._calls(self.endpoint, self.objective.model)

    def judge(self, limits: Limits) -> Judge | None:
        objective = self.objective
        if objective.check_claims == "code":
            return None
        named = objective.check_model
        endpoint = self._endpoint_of(named) if named else self.endpoint
        if objective.check_claims == "auto" and not (named or endpoint.strategy.can_judge):
            return None
        if not named:
            return Judge(self.model, limits)
        return Judge(self._calls(endpoint, named), endpoint.limits())

    def _endpoint_of(self, model: ModelRef, *, python_llm: bool = False) -> Endpoint:
        if self.resources.must_prepare(model.name):
            self.journal.waiting("preparing the built-in model")
        endpoint = self.resources.endpoint(model.name, python_llm=python_llm)
        self.journal.working()
        return endpoint

    def _calls(self, endpoint: Endpoint, model: ModelRef) -> ModelCalls:
        timeout_s = self.resources.settings.call_timeout
        return ModelCalls(self.journal, endpoint, model, timeout_s, self.name)

    def situation(self, *, finishing: bool = False) -> StepSituation:
        objective, objectives = self.objective, self.resources.store.objectives

        def now() -> StepSituation:
            limits = self.endpoint.limits()
            if is_row(objective, self.name):
                limits = budget.row_limits(limits, objective)
            else:
                within = budget.finishing_limits if finishing else budget.working_limits
                limits = within(limits, objective, objectives.meter(objective.id))
            return StepSituation(
                objective=objective.text,
                today=date.today().isoformat(),
                limits=limits,
                strategy_name=self.endpoint.strategy.name,
                iterations_left=max(0, objective.budget.max_iterations - objective.iterations),
                max_parallel=objective.budget.max_parallel,
            )

        return self.journal.read("situation", StepSituation, now)

    def outcomes(self) -> list[Outcome]:
        return in_task_order(self.memory.outcomes(self.objective.iterations))

    @cached_property
    def results(self) -> Results | None:
        """The table so far, for the steps that come after its rows."""
        store, objective = self.resources.store, self.objective
        if is_row(objective, self.name):
            return None
        owner = store.objectives.load(self._about) if objective.turn else objective
        return Results(store.rows, owner.id, owner.table) if owner.table else None

    def tool_context(self, limits: Limits, subject: str) -> ToolContext:
        """Beside a table, the files are at hand only for a question, and only if they are few."""
        objective, resources, results = self.objective, self.resources, self.results
        is_large = results and results.state.each == "file" and results.state.rows > _FEW_FILES
        if results and (is_large or not objective.turn):
            objective = objective.model_copy(update={"collection": None, "indexes": []})
        return ToolContext(
            settings=resources.settings,
            store=resources.store,
            embedder=resources.embedder,
            library=resources.library,
            objective=objective,
            limits=limits,
            subject=subject,
            results=results,
        )

    def equip(
        self, limits: Limits, subject: str, judge: Judge | None = None
    ) -> tuple[Runtime, Sources]:
        """The runtime with the tools for a task or an objective, and what they can reach."""
        objective, resources = self.objective, self.resources
        context = self.tool_context(limits, subject)
        offered = (
            offer_for_a_report(context)
            if self.name == Step.FINISH
            else offer(
                context,
                self._open,
                partial(self.memory.recall, objective.settled) if objective.settled else None,
                resources.tool_registry.offered(objective),
                self.memory.gathered(self._returned_passages) if objective.turn else None,
            )
        )
        tools = {tool.name: tool for tool in offered.tools}
        return replace(self.runtime(judge), tools=tools), offered.sources

    def runtime(self, judge: Judge | None = None) -> Runtime:
        """Without tools. The model's endpoint isn't touched until it is called."""
        return Runtime(
            model=lambda request: self.model(request),
            use_tool=ToolCalls(
                self.journal,
                self.resources.store.connection,
                self.resources.settings.tool_timeout,
                self._share,
            ),
            similarity=self._similarity,
            in_source=self.resources.library.holds,
            judge=judge,
            config=RunnableConfig(metadata={"thread_id": self._about, "step": self.name}),
        )

    def files(self) -> Sources:
        """Just their names, for which nothing needs to be opened."""
        manifests = map(self.resources.store.documents.manifest, self.objective.collections)
        names = [name for manifest in manifests for name, _ in manifest.documents]
        listed = tuple(FileSize(name=name) for name in names[:MOST_LISTED])
        return Sources(files=listed, file_count=len(names))

    def _similarity(self, text: str, others: Sequence[str]) -> list[float] | None:
        try:
            return self.resources.embedder.similarity(text, others)
        except BudgetSpent:
            if self._share is Share.WORKING:
                raise
            return None  # a deliverable can do without

    def _open(self, collection: str) -> Collection:
        try:
            return self.resources.library.open(collection, self.journal.progress)
        except Busy:
            raise Deferred(0.5, "waiting for its files to be opened") from None

    def _returned_passages(self) -> list[Passage]:
        """What the objective's tools brought in from outside its documents, cited or not."""
        calls = [e for e in self.resources.store.steps.journal(self._about) if e.kind == "tool"]
        seen = [Observation.model_validate(call.output) for call in calls if call.output]
        return [p for observation in seen for p in observation.passages if not p.document]
