"""This module lists what a step can ask of the model: to plan, execute, write and converse.

This class is the main path, in which the model decides. Another strategy overrides some of it.
"""

from collections.abc import Sequence

from taskmill_planner.briefs import (
    FinishingBrief,
    Plan,
    PlanningBrief,
    PriorityBrief,
    Proposals,
    TableBrief,
    TaskBrief,
)
from taskmill_planner.chains.conversation import checked_reply, conversation_chain
from taskmill_planner.chains.creation import creation_chain
from taskmill_planner.chains.execution import execution_chain
from taskmill_planner.chains.new_tasks import screen
from taskmill_planner.chains.prioritization import order_matters, prioritization_chain
from taskmill_planner.chains.report import finishing_chain
from taskmill_planner.deliverable import Deliverable
from taskmill_planner.runtime import Runtime
from taskmill_planner.table import design, reading, records, report, research
from taskmill_planner.types import AgentProtocol, Finding, Limits, Outcome, TablePlan


class Strategy:
    name = "full"  # its name in the setting `prompts`
    writes_reports = True  # or else code puts them together
    can_judge = True  # whether its model may judge claims
    reads_whole = True  # whether it reads documents whole, as records, folders and references need
    creation = staticmethod(creation_chain)
    execution = staticmethod(execution_chain)
    conversation = staticmethod(conversation_chain)
    read_row = staticmethod(reading.read_row)
    read_records = staticmethod(records.read_records)
    research_row = staticmethod(research.research_row)
    research_item = staticmethod(research.research_item)

    def limits(self, window_tokens: int, best_protocol: AgentProtocol) -> Limits:
        return Limits(window_tokens=window_tokens, protocol=best_protocol)

    def plan(self, runtime: Runtime, brief: PlanningBrief) -> Plan:
        """Create tasks, drop repeats, and prioritize. Subtasks from TODO need no creation call."""
        proposals = Proposals(criteria=brief.criteria, tasks=brief.subtasks)
        tasks = list(brief.queued)
        if brief.subtasks:
            tasks += screen(runtime, brief, proposals)
        if not tasks or not brief.iterations_left:
            brief = brief.model_copy(update={"queued": tuple(tasks)})
            proposals = self.creation(runtime).invoke(brief, runtime.config)
            tasks += screen(runtime, brief, proposals)
        if order_matters(tasks, brief.max_parallel, brief.iterations_left):
            unordered = PriorityBrief(**dict(brief), tasks=tuple(tasks))
            tasks = prioritization_chain(runtime.model).invoke(unordered, runtime.config)
        return Plan(
            criteria=proposals.criteria,
            tasks=tuple(tasks),
            doubt=proposals.doubt,
            main_table=proposals.main_table,
        )

    def design_table(self, runtime: Runtime, brief: TableBrief) -> TablePlan:
        return design.design_table(runtime, brief)

    def study_table(
        self, runtime: Runtime, brief: TaskBrief, table: str, gaps: Sequence[str]
    ) -> Finding | None:
        return report.study(runtime, brief, table, gaps)

    def execute(self, runtime: Runtime, brief: TaskBrief) -> Outcome:
        return self.execution(runtime).invoke(brief, runtime.config)

    def write(self, runtime: Runtime, brief: FinishingBrief) -> Deliverable:
        return finishing_chain(runtime, runtime.model).invoke(brief, runtime.config)

    def converse(
        self, runtime: Runtime, brief: TaskBrief, ending: FinishingBrief
    ) -> tuple[Outcome, Deliverable]:
        """Reply to a message. `ending` has what a revised report lists after its text."""
        said = self.conversation(runtime).invoke(brief, runtime.config)
        return checked_reply(runtime, runtime.model, brief, ending, said)
