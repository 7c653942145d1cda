"""Where the strategy for small models departs from the main one."""

from taskmill_planner.briefs import FinishingBrief, Plan, PlanningBrief, TaskBrief
from taskmill_planner.chains.conversation import checked_reply
from taskmill_planner.chains.report import finishing_chain
from taskmill_planner.llm.requests import ModelError
from taskmill_planner.runtime import Runtime
from taskmill_planner.small_model import cells
from taskmill_planner.small_model.conversation import conversation_chain
from taskmill_planner.small_model.execution import execution_chain
from taskmill_planner.small_model.planning import creation_chain
from taskmill_planner.strategy import Strategy
from taskmill_planner.table.report import one_column
from taskmill_planner.types import AgentProtocol, Deliverable, Limits, Outcome


class SmallModelStrategy(Strategy):
    name = "compact"
    can_judge = False  # its verdicts are no better than chance
    creation = staticmethod(creation_chain)
    execution = staticmethod(execution_chain)
    conversation = staticmethod(conversation_chain)
    read_row = staticmethod(cells.read_row)
    research_row = staticmethod(cells.research_row)

    def limits(self, window_tokens: int, best_protocol: AgentProtocol) -> Limits:
        """Searches return much, as it is code that reads it first."""
        return Limits(
            window_tokens=window_tokens,
            protocol=AgentProtocol.JSON,
            most_reply_tokens=400,
            least_passages=10,
            reads_pages=True,
        )

    def plan_columns(self, runtime: Runtime, brief: PlanningBrief) -> Plan:
        return Plan(criteria=(), tasks=(), columns=one_column(brief))

    def study_table(self, runtime: Runtime, brief: TaskBrief) -> None:
        """The counts are its report."""

    def write(self, runtime: Runtime, brief: FinishingBrief) -> Deliverable:
        """The findings are the deliverable. Retelling them, it drops facts and invents others."""
        return finishing_chain(runtime, None).invoke(brief, runtime.config)

    def converse(
        self, runtime: Runtime, brief: TaskBrief, ending: FinishingBrief
    ) -> tuple[Outcome, Deliverable]:
        if brief.chat and brief.chat.revises:
            raise ModelError("A small model can't revise a report. Run it again with a larger one.")
        said = self.conversation(runtime).invoke(brief, runtime.config)
        return checked_reply(runtime, None, brief, ending, said)
