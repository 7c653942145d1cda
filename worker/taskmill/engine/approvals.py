"""This module gets the user's decisions. Each holds for one attempt at one exact request."""

from typing import Any

from taskmill.engine.journal import Journal, digest_of
from taskmill.store.records import Approval, Decision, Entry

_QUESTION = "question"


class Parked(Exception):
    """The step can't go on until the user has answered."""

    def __init__(self, approval: Approval) -> None:
        self.approval = approval


def decide(journal: Journal, intent: Entry, reason: str | None, *, not_before: int = 0) -> Decision:
    """Return the user's decision on a request. Until there is one, the step is parked.

    A request is named after the position at which it was made. The step may reach the same call
    later than that, as after an upgrade, so each position since the last attempt at it is tried.

    Without a `reason` nobody is asked, but an answer that was given still holds.
    """
    tool = intent.name if intent.kind == "tool" else None
    lost = [entry.position for entry in journal.lost(intent.name)]
    made = [e.position for e in journal.used if (e.name, e.digest) == (intent.name, intent.digest)]
    first = max([not_before, *lost, *(position + 1 for position in made)])

    def request_at(position: int) -> str:
        return (
            f"{intent.step}-{digest_of([position, lost.count(position), tool, intent.input])[:8]}"
        )

    for position in range(first, intent.position + 1):
        if decision := journal.objective.decisions.get(request_at(position)):
            return decision
    if reason is None:
        return Decision(approved=True)
    request = request_at(intent.position)
    raise Parked(
        Approval(
            id=request,
            step=intent.step,
            tool=tool,
            arguments=intent.input,
            reason=reason,
            is_a_question=(intent.kind, intent.name) == ("read", _QUESTION),
        )
    )


def review_plan(journal: Journal, shown: dict[str, Any]) -> Decision:
    return _recorded(journal, "review", shown, "The plan needs approval.")


def ask_user(journal: Journal, question: str, assumption: str) -> str:
    """Return the user's answer, or nothing if they let the assumption stand."""
    shown = {"question": question, "assumption": assumption}
    return _recorded(journal, _QUESTION, shown, question).reason


def _recorded(journal: Journal, name: str, shown: dict[str, Any], reason: str) -> Decision:
    digest = digest_of(shown)
    entry = journal.replay("read", name, digest)
    if entry is None:
        intent = journal.entry("read", name, digest, input=shown)
        decision = decide(journal, intent, reason)
        entry = journal.record(intent.ended(output=decision.model_dump(mode="json")), None)
    return Decision.model_validate(entry.output)
