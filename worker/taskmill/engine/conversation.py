"""The step that answers one turn of a conversation on what an objective learned."""

from collections.abc import Callable
from functools import partial

from taskmill.engine import transitions
from taskmill.engine.context import StepContext
from taskmill.store.objectives import StepResult
from taskmill.store.records import Objective
from taskmill.tools.todo import TODO
from taskmill_planner.briefs import Chat, TaskBrief
from taskmill_planner.chains.conversation import conversation_chain
from taskmill_planner.chains.execution import execution_chain
from taskmill_planner.types import Task

_FINDINGS_IN_VIEW = 8  # Search recalls the others


def reply(step: StepContext) -> tuple[Callable[[Objective], None], StepResult]:
    now, objective, objectives = step.snapshot(), step.objective, step.resources.store.objectives
    assert objective.turn is not None
    history = [
        o.finding for turn in objective.turn.earlier for o in objectives.outcomes(turn, 0, 1)
    ]
    learned = [o.finding for o in step.memory.since(0, objective.settled) if o.finding.found]
    tools, opening, tables, gathering = step.offer(now.limits, objective.text)
    brief = TaskBrief(
        **now.situation,
        task=Task(id=step.name, title=objective.text),
        needs_evidence=True,
        dependencies=tuple(learned[-_FINDINGS_IN_VIEW:]),
        opening=opening,
        tables=tables.lines,
        about_tables=tables.about_tables,
        is_report=gathering,
        chat=Chat(
            topic=objectives.load(objective.turn.about).text,
            history=tuple(history),
            persona=objective.turn.persona,
        ),
    )
    usable = [tool for tool in tools if tool is not TODO]  # no planning step follows
    agent = execution_chain(step.model, usable, step.use_tool, step.resources.embedder.similarity)
    chain = conversation_chain(step.model, agent, step.resources.library.holds)
    outcome, deliverable = chain.invoke(brief, step.config)
    return partial(transitions.replied, found=outcome.finding.found), StepResult(
        outcome, deliverable
    )
