"""The task execution chain. The agent does the task; for a small model, code leads the way."""

from collections.abc import Sequence

from langchain_core.runnables import Runnable, RunnableLambda
from langchain_core.tools import BaseTool

from taskmill_planner.agent.loop import Agent, UseTool
from taskmill_planner.agent.transcript import PURPOSE
from taskmill_planner.briefs import TaskBrief
from taskmill_planner.chains.screening import Similarity
from taskmill_planner.llm.requests import Model
from taskmill_planner.small_model.analyst import analyse
from taskmill_planner.small_model.digest import digest
from taskmill_planner.small_model.lookup import look_up
from taskmill_planner.types import Outcome


def execution_chain(
    model: Model, tools: Sequence[BaseTool], use_tool: UseTool, similarity: Similarity
) -> Runnable[TaskBrief, Outcome]:
    by_name = {tool.name: tool for tool in tools}

    def by_agent(brief: TaskBrief) -> Outcome:
        return Agent(model, tools, use_tool, brief).work()

    def execute(brief: TaskBrief) -> Outcome:
        if brief.limits.compact and brief.about_tables:
            return analyse(model, by_name, use_tool, brief)
        if not (brief.limits.compact and brief.needs_evidence and brief.opening):
            return by_agent(brief)
        if brief.is_report:
            search = by_name[brief.opening]
            return digest(lambda query: use_tool(search, {"query": query}), similarity, brief)
        return look_up(by_agent, brief)

    return RunnableLambda(execute, name=PURPOSE)
