"""The execution chain has a zero-shot agent do one task, and code check its answer."""

from langchain_core.runnables import Runnable, RunnableLambda

from taskmill_planner.agent.loop import Agent
from taskmill_planner.agent.transcript import PURPOSE
from taskmill_planner.briefs import TaskBrief
from taskmill_planner.runtime import Runtime
from taskmill_planner.text.sizes import clip
from taskmill_planner.types import Outcome, Task

QUERY_TOKENS = 400


def execution_chain(runtime: Runtime) -> Runnable[TaskBrief, Outcome]:
    def execute(brief: TaskBrief) -> Outcome:
        agent, searches = Agent(runtime, brief), brief.sources.searches
        query = first_query(brief.task)
        # With several search tools, the agent picks one itself.
        if query and brief.needs_evidence and len(searches) == 1:
            agent.call_first(searches[0], query=query)
        return agent.work()

    return RunnableLambda(execute, name=PURPOSE)


def first_query(task: Task) -> str:
    """Return what is searched for before a task starts. If the plan didn't say, it is the title."""
    return clip(task.title if task.query is None else task.query, QUERY_TOKENS)
