"""The task execution chain: a zero-shot agent does one task, and code checks its answer."""

from langchain_core.runnables import Runnable, RunnableLambda

from taskmill_planner.agent.loop import Agent
from taskmill_planner.agent.transcript import PURPOSE
from taskmill_planner.briefs import TaskBrief
from taskmill_planner.evidence.markers import without_markers
from taskmill_planner.runtime import Runtime
from taskmill_planner.text.sizes import clip
from taskmill_planner.types import Outcome

QUERY_TOKENS = 400


def execution_chain(runtime: Runtime) -> Runnable[TaskBrief, Outcome]:
    def execute(brief: TaskBrief) -> Outcome:
        agent, searches = Agent(runtime, brief), brief.sources.searches
        if brief.needs_evidence and len(searches) == 1:  # among several, the agent picks
            agent.search_first(searches[0], _first_query(brief))
        return agent.work()

    return RunnableLambda(execute, name=PURPOSE)


def _first_query(brief: TaskBrief) -> str:
    """The task's title, and the start of the results that it builds on."""
    leads = [clip(without_markers(f), 30) for f in brief.dependencies[:3] if f.found]
    return clip(" ".join([brief.task.title, *leads]), QUERY_TOKENS)
