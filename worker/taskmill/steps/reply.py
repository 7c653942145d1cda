"""The reply step is one turn of the conversation on what another objective learned."""

from functools import partial

from taskmill.engine import transitions
from taskmill.engine.context import StepContext
from taskmill.engine.handlers import Commit
from taskmill.steps.plan import current_findings
from taskmill.steps.report import ending
from taskmill.steps.toolbox import Toolbox
from taskmill.store.objectives import StepResult
from taskmill_planner.briefs import Chat, TaskBrief
from taskmill_planner.deliverable import Citation
from taskmill_planner.types import Finding, Passage, Quote, Task

_FINDINGS_IN_A_TURN = 8  # Search recalls the others


def reply(step: StepContext) -> Commit:
    now, toolbox, message = step.situation(), Toolbox(step), step.objective.text
    about, outcomes = toolbox.owner, step.memory.since(0, step.objective.settled)
    learned = [finding for finding in current_findings(about, outcomes) if finding.found]
    chat = _chat(step, about.clarified_text, learned)
    findings = tuple(learned[-_FINDINGS_IN_A_TURN:])
    runtime, sources = toolbox.for_a_task(now.limits, message, step.judge(now.limits))
    rests_on_evidence = bool(about.tables) or any(c.needs_evidence for c in about.criteria)
    brief = TaskBrief(
        **dict(now),
        task=Task(id=step.name, title=message),
        sources=sources,
        is_judged_later=runtime.judge is not None,
        needs_evidence=rests_on_evidence or not chat.revises,
        dependencies=findings,
        chat=chat,
    )
    lists = ending(step, toolbox, tuple(about.criteria), findings)
    lists = lists.model_copy(update={"today": now.today, "limits": now.limits, "files": ()})
    outcome, deliverable = now.strategy.converse(runtime, brief, lists)
    change = partial(transitions.replied, found=outcome.finding.found, deliverable=deliverable)
    return Commit(change, StepResult(outcome, deliverable))


def _chat(step: StepContext, topic: str, learned: list[Finding]) -> Chat:
    objectives, turn = step.store.objectives, step.objective.turn
    assert turn is not None
    turns = [earlier for earlier in turn.earlier if earlier != turn.report]
    return Chat(
        topic=topic,
        history=tuple(o.finding for earlier in turns for o in objectives.outcomes(earlier, 0, 1)),
        persona=turn.persona,
        report=_report(step, turn.report, learned) if turn.report else None,
        revises=turn.revises,
    )


def _report(step: StepContext, author: str, learned: list[Finding]) -> Finding | None:
    """Return the report of the objective or of a revision, with the quotes that it cites."""
    objectives = step.resources.store.objectives
    found = objectives.snapshots([author])
    if not found or not (deliverable := found[0].deliverable):
        return None
    own = [o.finding for o in objectives.outcomes(author, 0, 1)]
    known = {(q.passage.source, q.location, q.text): q for f in (*learned, *own) for q in f.quotes}
    quotes = [
        known.get((c.source, c.location, c.quote)) or _quote(c) for c in deliverable.citations
    ]
    text = f"ANSWER: {deliverable.answer}\n\n{deliverable.report[: deliverable.body_end]}"
    return Finding(task_id="", title="", text=text, quotes=tuple(quotes))


def _quote(citation: Citation) -> Quote:
    passage = Passage(source=citation.source, text=citation.passage, location=citation.location)
    return Quote(passage=passage, text=citation.quote)
