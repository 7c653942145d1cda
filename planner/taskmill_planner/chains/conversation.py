"""The conversation chain: the agent again, replying to a message instead of doing a task."""

from langchain_core.runnables import Runnable, RunnableLambda

from taskmill_planner.agent.loop import Agent
from taskmill_planner.briefs import FinishingBrief, TaskBrief
from taskmill_planner.chains.finishing import finishing_chain
from taskmill_planner.runtime import InSource, Runtime
from taskmill_planner.text.language import phrases_for
from taskmill_planner.types import Deliverable, Finding

PURPOSE = "conversation"


def conversation_chain(runtime: Runtime) -> Runnable[TaskBrief, Finding]:
    def converse(brief: TaskBrief) -> Finding:
        """With no first search: the agent alone decides whether a message needs one."""
        return Agent(runtime, brief).work().finding

    return RunnableLambda(converse, name=PURPOSE)


def as_deliverable(reply: Finding, brief: TaskBrief, in_source: InSource) -> Deliverable:
    text = reply.text
    if not reply.found:
        text = " ".join([text or phrases_for(brief.objective).no_evidence, *reply.obstacles])
    shown = reply.model_copy(update={"text": text, "found": True, "obstacles": ()})
    ending = FinishingBrief(**dict(brief), criteria=(), findings=(shown,))
    return finishing_chain(None, in_source).invoke(ending)
