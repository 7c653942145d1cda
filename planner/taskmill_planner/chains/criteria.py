"""This module decides when a criterion is met. The model proposes, and code has the last word."""

from collections.abc import Mapping, Sequence

from taskmill_planner.briefs import PlanningBrief
from taskmill_planner.types import Criterion, Finding, Task


def judge(
    criteria: Sequence[Criterion],
    tasks: Sequence[Task],
    findings: Sequence[Finding],
    verdict: Mapping[int, Sequence[str]] | None = None,
) -> tuple[Criterion, ...]:
    """Link each criterion to the findings that meet it. What was met stays met.

    `tasks` are those done and those still queued, in that order. `verdict` holds the task ids
    that the model named for each criterion that it thinks met. Without one, a criterion is met if
    the last task that serves it has found something.
    """
    by_task = {finding.task_id: finding for finding in findings}
    judged = []
    for position, criterion in enumerate(criteria):
        serving = [task.id for task in tasks if position in task.criteria]
        counting = {
            i for i, f in by_task.items() if f.counts(needs_evidence=criterion.needs_evidence)
        }
        if verdict is None:
            named = serving if serving and serving[-1] in counting else []
        else:
            named = list(verdict[position] or serving) if position in verdict else []
        links = tuple(task_id for task_id in dict.fromkeys(named) if task_id in counting)
        met = criterion.model_copy(update={"met": True, "tasks": links})
        judged.append(met if links and not criterion.met else criterion)
    return tuple(judged)


def progressed(
    brief: PlanningBrief, judged: Sequence[Criterion], latest: Sequence[Finding]
) -> bool:
    """Return whether a round met a criterion, or found something that no earlier round had."""
    if sum(c.met for c in judged) > sum(c.met for c in brief.criteria):
        return True
    recent = {finding.task_id for finding in latest}
    earlier = [finding for finding in brief.findings if finding.task_id not in recent]
    if any(criterion.needs_evidence for criterion in judged):
        return bool({q for f in latest for q in f.quotes} - {q for f in earlier for q in f.quotes})
    return bool({f.text for f in latest if f.found} - {f.text for f in earlier})


def lacks_evidence(criteria: Sequence[Criterion], findings: Sequence[Finding]) -> bool:
    """Return whether evidence was needed, and none at all was found."""
    needed = any(criterion.needs_evidence for criterion in criteria)
    return needed and not any(c.met for c in criteria) and not any(f.quotes for f in findings)
