"""This module is the task prioritization chain.

The chain only orders ids, so it can't add, drop or reword a task.
"""

import re
from collections.abc import Sequence
from graphlib import TopologicalSorter

from langchain_core.runnables import Runnable, RunnableLambda

from taskmill_planner.briefs import PriorityBrief
from taskmill_planner.llm.requests import Model, ModelError, Request, array_of, ask, object_schema
from taskmill_planner.prompts import prompt
from taskmill_planner.text.sizes import squeeze
from taskmill_planner.types import Task

_NAME = "task_prioritization"
_MOST_TASKS = 30  # any beyond these keep their order, at the end


def order_matters(tasks: Sequence[Task], max_parallel: int, iterations_left: int) -> bool:
    if not iterations_left or len(tasks) <= min(max_parallel, iterations_left):
        return False
    ids = {task.id for task in tasks}
    sorter = TopologicalSorter({task.id: ids.intersection(task.depends_on) for task in tasks})
    sorter.prepare()
    while len(ready := sorter.get_ready()) == 1:
        sorter.done(*ready)
    return len(ready) > 1


def prioritization_chain(model: Model) -> Runnable[PriorityBrief, list[Task]]:
    def prioritize(brief: PriorityBrief) -> list[Task]:
        shown = brief.tasks[:_MOST_TASKS]
        ids = {"type": "string", "enum": [task.id for task in shown]}
        schema = object_schema(order=array_of(ids, most=len(shown)))

        def request(room: int) -> Request:
            lines = "\n".join(squeeze([f"{task.id}: {task.title}" for task in shown], room // 2))
            messages = prompt("prioritization").fit(room, objective=brief.objective, tasks=lines)
            return Request(_NAME, messages, schema)

        try:
            reply = ask(model, brief.limits, request)
        except ModelError:
            return list(brief.tasks)
        return reorder(brief.tasks, reply.text)

    return RunnableLambda(prioritize, name=_NAME)


def reorder(tasks: Sequence[Task], reply: str) -> list[Task]:
    """Return the tasks that the reply names, in its order, and then the rest as they were."""
    by_id = {task.id: task for task in tasks}
    named = re.findall(r"\bt\d+\b", reply.lower())
    return [by_id[task_id] for task_id in dict.fromkeys([*named, *by_id]) if task_id in by_id]
