"""The reply step is one turn of the conversation on what another objective learned."""

from functools import partial

from taskmill.engine import transitions
from taskmill.engine.context import StepContext
from taskmill.engine.handlers import Commit
from taskmill.steps.plan import current_findings
from taskmill.steps.report import ending, with_short_names, written_again
from taskmill.steps.toolbox import Toolbox
from taskmill.store.objectives import StepResult
from taskmill.store.records import Turn
from taskmill.tables.corrected_cells import (
    CorrectedCell,
    after_corrections,
    as_finding,
    corrected_cells,
)
from taskmill.tables.rows import file_stem
from taskmill_planner.briefs import Chat, TaskBrief
from taskmill_planner.deliverable import Deliverable
from taskmill_planner.types import Finding, Outcome, Task

_FINDINGS_IN_A_TURN = 8  # Search recalls the others


def reply(step: StepContext) -> Commit:
    toolbox, turn = Toolbox(step), step.objective.turn
    assert turn is not None
    outcomes = step.memory.since(0, step.objective.settled)
    found = [finding for finding in current_findings(toolbox.owner, outcomes) if finding.found]
    respond = _rewrite if turn.rewrites else _converse
    outcome, deliverable = respond(step, toolbox, turn, toolbox.up_to_date(found))
    seen = {"reviews_seen": _reviews_seen(step, toolbox, turn)}
    deliverable = with_short_names(toolbox, deliverable).model_copy(update=seen)
    change = partial(transitions.replied, found=outcome.finding.found, deliverable=deliverable)
    return Commit(change, StepResult(outcome, deliverable))


def _reviews_seen(step: StepContext, toolbox: Toolbox, turn: Turn) -> int:
    """Return how many entries of the log of reviews a reply has taken into account.

    A revision keeps most of its report word for word, so it stays as out of date as that was.
    """
    if turn.revises and not turn.rewrites and turn.report:
        revised = step.store.objectives.snapshot_if_any(turn.report)
        return revised.deliverable.reviews_seen if revised and revised.deliverable else 0
    return toolbox.log(toolbox.owner).length


def _corrected(toolbox: Toolbox) -> list[CorrectedCell]:
    owner = toolbox.owner
    found: list[CorrectedCell] = []
    for task_id, table in owner.tables.items():
        file = f"{file_stem(owner, table)}.csv"
        found += corrected_cells(toolbox.rows(task_id), toolbox.log(owner), file)
    return found


def _rewrite(
    step: StepContext, toolbox: Toolbox, turn: Turn, learned: list[Finding]
) -> tuple[Outcome, Deliverable]:
    """Write the report afresh, keeping to the changes that the user has asked for so far."""
    earlier = [found.objective for found in step.store.objectives.snapshots(turn.earlier)]
    wishes = [o.text for o in earlier if o.turn and o.turn.revises and not o.turn.rewrites]
    deliverable = written_again(step, toolbox, learned, wishes)
    first = step.store.objectives.snapshot(turn.about).deliverable
    if first and first.changes:
        changes = after_corrections(first.changes, _corrected(toolbox))
        deliverable = deliverable.model_copy(update={"changes": changes})
    task = Task(id=step.name, title=step.objective.text)
    quotes = tuple(citation.as_quote() for citation in deliverable.citations)
    finding = task.finding(deliverable.report[: deliverable.body_end], quotes)
    return Outcome(task=task, finding=finding.model_copy(update={"found": True})), deliverable


def _converse(
    step: StepContext, toolbox: Toolbox, turn: Turn, learned: list[Finding]
) -> tuple[Outcome, Deliverable]:
    now, about, message = step.situation(), toolbox.owner, step.objective.text
    chat = _chat(step, toolbox, turn, learned)
    findings = tuple(learned[-_FINDINGS_IN_A_TURN:])
    corrections = [as_finding(cells)] if (cells := _corrected(toolbox)) else []
    runtime, sources = toolbox.for_a_task(now.limits, message, step.judge(now.limits))
    rests_on_evidence = bool(about.tables) or any(c.needs_evidence for c in about.criteria)
    brief = TaskBrief(
        **dict(now),
        task=Task(id=step.name, title=message),
        sources=sources,
        is_judged_later=runtime.judge is not None,
        needs_evidence=rests_on_evidence or not chat.revises,
        dependencies=(*findings, *corrections),
        chat=chat,
    )
    lists = ending(step, toolbox, tuple(about.criteria), findings)
    lists = lists.model_copy(update={"today": now.today, "limits": now.limits, "files": ()})
    return now.strategy.converse(runtime, brief, lists)


def _chat(step: StepContext, toolbox: Toolbox, turn: Turn, learned: list[Finding]) -> Chat:
    objectives, history = step.store.objectives, []
    for earlier, _, deliverable in objectives.snapshots(turn.earlier):
        if earlier.id != turn.report:
            said = [outcome.finding for outcome in objectives.outcomes(earlier.id, 0, 1)]
            seen = deliverable.reviews_seen if deliverable else 0
            history += toolbox.up_to_date(said, reviews_seen=seen)
    return Chat(
        topic=toolbox.owner.clarified_text,
        history=tuple(history),
        persona=turn.persona,
        report=_report(step, toolbox, turn.report, learned) if turn.report else None,
        revises=turn.revises,
    )


def _report(
    step: StepContext, toolbox: Toolbox, author: str, learned: list[Finding]
) -> Finding | None:
    """Return the report of the objective or of a revision, with the quotes that it cites."""
    objectives = step.resources.store.objectives
    found = objectives.snapshots([author])
    if not found or not (deliverable := found[0].deliverable):
        return None
    own = [o.finding for o in objectives.outcomes(author, 0, 1)]
    known = {(q.passage.source, q.location, q.text): q for f in (*learned, *own) for q in f.quotes}
    quotes = [
        known.get((c.source, c.location, c.quote)) or c.as_quote() for c in deliverable.citations
    ]
    text = f"ANSWER: {deliverable.answer}\n\n{deliverable.report[: deliverable.body_end]}"
    report = Finding(task_id="", title="", text=text, quotes=tuple(quotes))
    return toolbox.up_to_date([report], reviews_seen=deliverable.reviews_seen)[0]
