"""This module sums up a table, and writes the report of an objective that has tables."""

import string
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from taskmill_planner.agent.loop import Agent
from taskmill_planner.briefs import FinishingBrief, TaskBrief
from taskmill_planner.chains.draft import Draft, read_draft
from taskmill_planner.chains.final_report import CitedDraft, deliver, opening
from taskmill_planner.chains.report import assembled
from taskmill_planner.deliverable import Deliverable
from taskmill_planner.evidence.markers import unmarked
from taskmill_planner.evidence.numbering import Numbering, quotes_of
from taskmill_planner.llm.requests import ModelError
from taskmill_planner.llm.templates import section
from taskmill_planner.prompts import prompt
from taskmill_planner.runtime import Runtime
from taskmill_planner.text.strings import escaped
from taskmill_planner.types import Finding, Observation, Task


def summary(task: Task, counts: Sequence[Observation]) -> Finding:
    """Return a finding that lists each column's commonest values, with how many rows have each."""
    numbering, parts = Numbering(), []
    for seen in counts:
        if seen.rows and seen.passages:
            lines = zip(seen.rows.cells, quotes_of(seen.passages[0]), strict=True)
            items = [f"- {escaped(value)}: {n}{numbering.cite([q])}" for (value, n), q in lines]
            parts += [f"## {escaped(seen.rows.columns[0])}", "\n".join(items)]
    return task.finding("\n\n".join(parts), numbering.quotes)


def study(runtime: Runtime, brief: TaskBrief, table: str, gaps: Sequence[str]) -> Finding | None:
    """Return the report that the agent writes with SQL, unless it fails or cites nothing."""
    unmet = section("\n\nNot established, or only in part", "\n".join(gaps)).rstrip()
    title = string.Template(prompt("table_task").text).substitute(table=table, gaps=unmet)
    task = brief.task.model_copy(update={"title": title})
    with suppress(ModelError):
        finding = Agent(runtime, brief.model_copy(update={"task": task})).work().finding
        if finding.quotes:
            return finding
    return None


def table_deliverable(
    runtime: Runtime, brief: FinishingBrief, written: Finding | None, counts: Callable[[], Finding]
) -> Deliverable:
    """Check the written report.

    Without one, the report is what the other tasks found, followed by the table's counts.
    """
    shown = Numbering()
    if written:
        answer, body, _ = read_draft(shown.adopt(written))
        draft = Draft(answer or opening(body), body or answer, written.is_cut)
    else:
        others = [finding for finding in brief.findings if finding.counts(needs_evidence=True)]
        parts = [assembled(others, shown).body if others else "", shown.adopt(counts())]
        draft = Draft("", "\n\n".join(filter(None, parts)) or brief.coverage)
        runtime = replace(runtime, judge=None)
    script = CitedDraft(draft, shown, brief.objective, makes_claims=bool(shown.quotes))
    ending = brief if shown.quotes else brief.model_copy(update={"coverage": ""})
    deliverable = deliver(runtime, runtime.model if written else None, ending, script).deliverable
    if written:
        return deliverable
    return deliverable.model_copy(update={"answer": unmarked(brief.coverage.partition("\n")[0])})
