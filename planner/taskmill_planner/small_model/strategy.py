"""This module lists where the strategy for small models departs from the main one."""

from collections.abc import Sequence

from taskmill_planner.briefs import FinishingBrief, TableBrief, TaskBrief
from taskmill_planner.chains.conversation import checked_reply
from taskmill_planner.chains.report import finishing_chain
from taskmill_planner.deliverable import Deliverable
from taskmill_planner.llm.requests import ModelError
from taskmill_planner.runtime import Runtime
from taskmill_planner.small_model import cells
from taskmill_planner.small_model.conversation import conversation_chain
from taskmill_planner.small_model.execution import execution_chain
from taskmill_planner.small_model.planning import creation_chain
from taskmill_planner.strategy import Strategy
from taskmill_planner.table.design import plain_design
from taskmill_planner.types import AgentProtocol, Limits, Outcome, TablePlan


class SmallModelStrategy(Strategy):
    name = "compact"
    writes_reports = False
    can_judge = False  # its verdicts are no better than chance
    reads_whole = False
    creation = staticmethod(creation_chain)
    execution = staticmethod(execution_chain)
    conversation = staticmethod(conversation_chain)
    read_row = staticmethod(cells.read_row)
    research_row = staticmethod(cells.research_row)
    research_item = staticmethod(cells.research_item)

    def limits(self, window_tokens: int, best_protocol: AgentProtocol) -> Limits:
        """Return limits under which searches give much, as it is code that reads it first."""
        return Limits(
            window_tokens=window_tokens,
            protocol=AgentProtocol.JSON,
            most_reply_tokens=400,
            least_passages=10,
            reads_pages=True,
        )

    def design_table(self, runtime: Runtime, brief: TableBrief) -> TablePlan:
        return plain_design(brief)

    def study_table(
        self, runtime: Runtime, brief: TaskBrief, table: str, gaps: Sequence[str]
    ) -> None:
        """Write nothing, so that the table's counts are the report."""

    def write(self, runtime: Runtime, brief: FinishingBrief) -> Deliverable:
        """Deliver the findings as they are. In retelling, a small model drops and invents facts."""
        return finishing_chain(runtime, None).invoke(brief, runtime.config)

    def converse(
        self, runtime: Runtime, brief: TaskBrief, ending: FinishingBrief
    ) -> tuple[Outcome, Deliverable]:
        if brief.chat and brief.chat.revises:
            raise ModelError("A small model can't revise a report. Run it again with a larger one.")
        said = self.conversation(runtime).invoke(brief, runtime.config)
        return checked_reply(runtime, None, brief, ending, said)
