"""This module checks a follow-up message, and makes it a turn of an objective's conversation."""

import time
from typing import NamedTuple

from taskmill.engine.scheduling import schedule
from taskmill.objectives.checks import checked_text
from taskmill.objectives.versions import latest_report_id
from taskmill.store import Store
from taskmill.store.objectives import new_id
from taskmill.store.records import Objective, Turn
from taskmill_config.errors import Command, Flag, UsageError

_LONGEST_PERSONA = 500
_TURNS_REMEMBERED = 12
_REWRITE = "Write the report again, from the table as it now stands."
_INHERITED_OPTIONS = ("web", "approve", "each", "from_")
_INHERITED = (
    *("model", "budget", "collection", "indexes", "question", "answer", "assumption"),
    *("tool_sources", "python_llm", "python_tools", "check_claims", "check_model"),
    *("unread_batches", "page_images", "text_only_models"),
)


class TurnRequest(NamedTuple):
    question: str | None
    persona: str | None = None
    revise: str | None = None  # in place of a question: how the report is to be changed
    rewrite: bool = False  # in place of either: the report is written afresh from the tables


class Message:
    def __init__(self, store: Store, objective_id: str, said: TurnRequest) -> None:
        question, persona, revise, self._rewrites = said
        if self._rewrites and (question, revise) != (None, None):
            raise UsageError(Flag("rewrite"), " takes no question and no change. Give it alone.")
        revise = _REWRITE if self._rewrites else revise
        if question is not None and revise is not None:
            raise UsageError("Give either a question or ", Flag("revise"), ", not both.")
        self._revises = revise is not None
        self._text = (
            checked_text(revise, "change") if self._revises else checked_text(question, "question")
        )
        self._persona = checked_text(persona, "persona", _LONGEST_PERSONA) if persona else ""
        about = store.objectives.find(objective_id)
        self.about = about = store.objectives.load(about.turn.about) if about.turn else about
        if not (about.iterations or about.collections or about.tables or about.earlier):
            follow = Command(f"Follow it with: taskmill watch {about.id}")
            raise UsageError(f"{about.id} has gathered nothing yet. Ask once it has.", follow)
        if self._rewrites and not any(table.worked for table in about.tables.values()):
            mend = "To change its report, use ", Flag("revise"), "."
            raise UsageError(f"{about.id} has no table to write a report from. ", *mend)
        self._report = latest_report_id(store, about.id)
        if self._revises and not self._report:
            raise UsageError(f"{about.id} has no report to revise. Wait until it has finished.")

    def create(self, store: Store, queue: str) -> str:
        """Create the turn, with its objective's model, sources, approvals and budget."""
        about = self.about
        earlier = tuple(store.objectives.turns(about.id)[-_TURNS_REMEMBERED:])
        turn = Objective(
            **{name: getattr(about, name) for name in _INHERITED},
            spec={name: about.spec[name] for name in _INHERITED_OPTIONS if name in about.spec},
            id=new_id(),
            text=self._text,
            created_at=time.time(),
            queue=queue,
            turn=Turn(
                about=about.id,
                earlier=earlier,
                persona=self._persona,
                report=self._report,
                revises=self._revises,
                rewrites=self._rewrites,
            ),
            settled=about.executed,
        )
        schedule(turn)
        store.objectives.create(turn)
        return turn.id
