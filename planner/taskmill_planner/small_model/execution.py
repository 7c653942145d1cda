"""This module executes tasks with a small model.

Each kind of task has its own procedure, in which code leads.
"""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from langchain_core.runnables import Runnable, RunnableLambda
from langchain_core.tools import BaseTool

from taskmill_planner.agent.loop import Agent
from taskmill_planner.agent.transcript import PURPOSE
from taskmill_planner.briefs import TaskBrief
from taskmill_planner.chains.execution import QUERY_TOKENS
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.runtime import Runtime
from taskmill_planner.small_model import tables
from taskmill_planner.small_model.citing import with_citations
from taskmill_planner.small_model.extracts import report_on, summarize
from taskmill_planner.small_model.focus import focused
from taskmill_planner.small_model.forms import write
from taskmill_planner.small_model.lookup import look_up
from taskmill_planner.small_model.planning import Kind, kind_of
from taskmill_planner.text.sizes import clip
from taskmill_planner.text.words import names
from taskmill_planner.types import Finding, Observation, Outcome


def execution_chain(runtime: Runtime) -> Runnable[TaskBrief, Outcome]:
    def execute(brief: TaskBrief) -> Outcome:
        if brief.sources.own_tools:
            return _by_the_agent(runtime, brief)
        brief, task = tables.without_those_in_text(brief), brief.task
        planned = task.approach in list(Kind)  # false if another strategy or release planned it
        kind = Kind(task.approach) if planned else kind_of(runtime, brief, task.title)
        if not brief.needs_evidence:
            tokens = 2 * brief.limits.reply_tokens
            text = write(runtime, brief, "writing", tokens, task=task.title)
            return Outcome(task=task, finding=task.finding(text))
        if not brief.sources.searches:
            has_tables = bool(brief.sources.tables)
            finding = tables.answer(runtime, brief) if has_tables else task.finding("")
            return Outcome(task=task, finding=finding)
        seen = runtime.call(brief.sources.searches[0], query=clip(task.title, QUERY_TOKENS))
        way = {Kind.QUESTION: _answer, Kind.SUMMARY: _summary}.get(kind, _report)
        finding = way(runtime, brief, seen)
        if seen.failed:
            finding = finding.model_copy(update={"obstacles": (*finding.obstacles, seen.error)})
        return Outcome(task=task, finding=finding)

    return RunnableLambda(execute, name=PURPOSE)


def _answer(runtime: Runtime, brief: TaskBrief, seen: Observation) -> Finding:
    if tables.fit_best(runtime, brief, seen):
        return tables.answer(runtime, brief)
    return look_up(runtime, brief, seen)


def _report(runtime: Runtime, brief: TaskBrief, seen: Observation) -> Finding:
    if tables.fit_best(runtime, brief, seen):
        return tables.survey(runtime, brief)
    return report_on(runtime, brief, seen)


def _summary(runtime: Runtime, brief: TaskBrief, seen: Observation) -> Finding:
    """Return a summary of the files that the request names, or else of all files.

    If there are several files and the request names a subject, it gets a report on that subject.
    """
    if not brief.sources.has_documents or tables.fit_best(runtime, brief, seen):
        return _report(runtime, brief, seen)
    files, request = tuple(f.name for f in runtime.call("ListFiles").listed), brief.task.title
    files = tuple(name for name in files if PurePosixPath(name).name in request) or files
    if len(files) > 1 and names(request):
        return report_on(runtime, brief, seen)
    return summarize(runtime, brief, files)


def _by_the_agent(runtime: Runtime, brief: TaskBrief) -> Outcome:
    """Work the task with the agent, as only the model can tell when a user's tool is wanted."""
    title, searches = brief.task.title, brief.sources.searches

    def use_tool(tool: BaseTool, arguments: dict[str, Any]) -> Observation:
        seen = runtime.use_tool(tool, arguments)
        return focused(seen, arguments["query"]) if tool.name in searches else seen

    shown = Numbering()

    class Citing(Agent):
        def cited(self, answer: str) -> str:
            return with_citations(brief, answer, title, shown)

    agent = Citing(replace(runtime, use_tool=use_tool), brief, shown)
    if brief.sources.has_documents:
        agent.call_first(searches[0], query=clip(title, QUERY_TOKENS))
    return agent.work()
