"""Check a follow-up message, and turn it into a turn of an objective's conversation."""

import time

from taskmill._api.submission import checked_text
from taskmill.engine import transitions
from taskmill.store import Store
from taskmill.store.objectives import new_id
from taskmill.store.records import Objective, Turn
from taskmill_config.errors import UsageError

_LONGEST_PERSONA = 500
_TURNS_REMEMBERED = 12
_INHERITED = (
    *("model", "budget", "collection", "indexes", "web", "approve"),
    *("tool_sources", "python_llm", "python_tools"),
)


class Message:
    def __init__(self, store: Store, objective_id: str, question: str, persona: str | None) -> None:
        self._question = checked_text(question, "question")
        self._persona = checked_text(persona, "persona", _LONGEST_PERSONA) if persona else ""
        about = store.objectives.load(store.objectives.resolve(objective_id))
        self.about = about = store.objectives.load(about.turn.about) if about.turn else about
        if not (about.iterations or about.collections):
            mend = f"Ask once it has; `taskmill watch {about.id}` follows it."
            raise UsageError(f"{about.id} has gathered nothing yet. {mend}")

    def create(self, store: Store, queue: str) -> str:
        """A turn has its objective's model, sources and approvals, and a budget as large."""
        about = self.about
        earlier = tuple(store.objectives.turns(about.id)[-_TURNS_REMEMBERED:])
        turn = Objective(
            **{name: getattr(about, name) for name in _INHERITED},
            id=new_id(),
            text=self._question,
            created_at=time.time(),
            queue=queue,
            turn=Turn(about=about.id, earlier=earlier, persona=self._persona),
            settled=about.iterations,
        )
        transitions.schedule(turn)
        store.objectives.create(turn)
        return turn.id
