"""The last step of a table: count its values by SQL, and answer the objective from it."""

from dataclasses import replace

from taskmill.engine.context import StepContext
from taskmill.engine.transitions import Step
from taskmill.store.records import StopReason
from taskmill.tools.data.counts import value_counts
from taskmill.tools.data.tables import Tables
from taskmill.tools.filled_table import Results
from taskmill_planner.briefs import FinishingBrief, TaskBrief
from taskmill_planner.table.report import summary, table_deliverable
from taskmill_planner.text.language import phrases_for
from taskmill_planner.types import Deliverable, Limits, Task

_ROOM_FOR_COUNTS = Limits(window_tokens=32_000)


def write(step: StepContext, ending: FinishingBrief) -> Deliverable:
    """A sample is a trial, and gets no more than its counts."""
    objective, results = step.objective, step.results
    assert objective.table is not None
    assert results is not None
    counted = summary(value_counts(Tables(step.tool_context(_ROOM_FOR_COUNTS, objective.text))))
    runtime, written = step.runtime(), None
    if (
        step.name == Step.FINISH
        and counted.found
        and objective.stop_reason is not StopReason.SAMPLE
    ):
        now = step.situation(finishing=True)
        runtime, sources = step.equip(now.limits, objective.text)
        task = Task(id=step.name, title=objective.text)
        brief = TaskBrief(
            **dict(now), task=task, sources=sources, needs_evidence=True, dependencies=(counted,)
        )
        written = now.strategy.study_table(runtime, brief)
        runtime = replace(runtime, judge=step.judge(now.limits))
        ending = ending.model_copy(update={"today": now.today, "limits": now.limits})
    files = tuple(step.resources.store.outputs.names(objective.id))
    ending = covering(ending.model_copy(update={"files": files}), results)
    return table_deliverable(runtime, ending, counted, written)


def covering(ending: FinishingBrief, results: Results) -> FinishingBrief:
    """With how many rows the table covers, and those that failed."""
    counts = {"done": f"{len(results.done):,}", "rows": f"{results.state.rows:,}"}
    changes = {
        "coverage": phrases_for(ending.objective).coverage.format(**counts),
        "failed_rows": tuple(results.failures),
        "unread": ending.unread if results.state.each == "row" else (),
    }
    return ending.model_copy(update=changes)
