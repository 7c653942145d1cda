"""What a turn of a conversation is told: the report, the findings and the earlier turns."""

from typing import NamedTuple

from taskmill.engine.context import StepContext
from taskmill.store.records import Objective
from taskmill_planner.briefs import Chat
from taskmill_planner.types import Citation, Finding, Passage, Quote

_FINDINGS_IN_A_TURN = 8  # Search recalls the others


class Background(NamedTuple):
    about: Objective
    chat: Chat
    findings: tuple[Finding, ...]


def background(step: StepContext) -> Background:
    objectives, turn = step.resources.store.objectives, step.objective.turn
    assert turn is not None
    about = objectives.load(turn.about)
    turns = [earlier for earlier in turn.earlier if earlier != turn.report]
    history = [o.finding for earlier in turns for o in objectives.outcomes(earlier, 0, 1)]
    learned = [o.finding for o in step.memory.since(0, step.objective.settled) if o.finding.found]
    report = _report(step, turn.report, learned) if turn.report else None
    chat = Chat(
        topic=about.text,
        history=tuple(history),
        persona=turn.persona,
        report=report,
        revises=turn.revises,
    )
    return Background(about, chat, tuple(learned[-_FINDINGS_IN_A_TURN:]))


def _report(step: StepContext, author: str, learned: list[Finding]) -> Finding | None:
    """The deliverable of the objective or of a revision, with the quotes behind its citations."""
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
