"""Where the strategy for small models departs from the main one."""

from taskmill_planner.briefs import FinishingBrief, PlanningBrief, Proposals, TaskBrief
from taskmill_planner.chains.conversation import as_deliverable
from taskmill_planner.chains.finishing import finishing_chain
from taskmill_planner.runtime import Runtime
from taskmill_planner.small_model.conversation import conversation_chain
from taskmill_planner.small_model.execution import execution_chain
from taskmill_planner.small_model.planning import creation_chain
from taskmill_planner.strategy import Strategy
from taskmill_planner.types import AgentProtocol, Deliverable, Limits, Outcome


class SmallModelStrategy(Strategy):
    name = "compact"

    def limits(self, window_tokens: int, best_protocol: AgentProtocol) -> Limits:
        """Searches return much, as it is code that reads it first."""
        return Limits(
            window_tokens=window_tokens,
            protocol=AgentProtocol.JSON,
            most_reply_tokens=400,
            least_passages=10,
            reads_pages=True,
        )

    def propose(self, runtime: Runtime, brief: PlanningBrief) -> Proposals:
        return creation_chain(runtime).invoke(brief, runtime.config)

    def execute(self, runtime: Runtime, brief: TaskBrief) -> Outcome:
        return execution_chain(runtime).invoke(brief, runtime.config)

    def write(self, runtime: Runtime, brief: FinishingBrief) -> Deliverable:
        """The findings are the deliverable. Retelling them, it drops facts and invents others."""
        return finishing_chain(None, runtime.in_source).invoke(brief, runtime.config)

    def converse(self, runtime: Runtime, brief: TaskBrief) -> tuple[Outcome, Deliverable]:
        finding = conversation_chain(runtime).invoke(brief, runtime.config)
        deliverable = as_deliverable(finding, brief, runtime.in_source)
        return Outcome(task=brief.task, finding=finding), deliverable
