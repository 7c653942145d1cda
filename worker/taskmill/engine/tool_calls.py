"""This module makes tool calls, each through the journal and under a deadline."""

from contextlib import nullcontext
from typing import Any

from langchain_core.tools import BaseTool

from taskmill.engine.approvals import decide
from taskmill.engine.budget import Share
from taskmill.engine.journal import BudgetSpent, Deferred, Journal, digest_of
from taskmill.local.threads import Overdue, within
from taskmill.store.connection import Connection
from taskmill.store.records import LOST, UNKNOWN, Entry, StopReason
from taskmill.store.steps import LeaseLost
from taskmill.tools.custom import CustomTool
from taskmill.tools.results import observe
from taskmill.tools.side_effects import may_have_acted
from taskmill_config.errors import ServiceError, SetupError
from taskmill_planner.llm.requests import OutOfBudget
from taskmill_planner.runtime import has_side_effects
from taskmill_planner.text.strings import clean, one_line
from taskmill_planner.types import Charge, Observation

_REJECTED = "Rejected"
_SPENT = "The budget is spent."


class ToolCalls:
    """This class runs tools for the agent, who gets their errors. The user gives any approval."""

    def __init__(
        self, journal: Journal, connection: Connection, timeout_s: float, share: Share
    ) -> None:
        self._connection = connection
        self._journal, self._timeout_s, self._share = journal, timeout_s, share

    def __call__(self, tool: BaseTool, arguments: dict[str, Any]) -> Observation:
        digest = _digest(tool, arguments)
        entry = self._journal.replay("tool", tool.name, digest)
        try:
            while entry is None:
                entry = self._attempt(tool, arguments, digest)
        except BudgetSpent:
            if self._share is Share.WORKING:
                raise
            raise OutOfBudget(_SPENT) from None
        if entry.error:
            return Observation(error=entry.error)
        return Observation.model_validate(entry.output)

    def _attempt(self, tool: BaseTool, arguments: dict[str, Any], digest: str) -> Entry | None:
        journal = self._journal
        journal.checkpoint()
        intent = journal.entry("tool", tool.name, digest, input=arguments)
        if refusal := self._refusal(tool, intent):
            return journal.record(intent.ended(error=refusal, error_type=_REJECTED), None)
        intent = _with_charge(intent, (tool.metadata or {}).get("most_charge"))
        doing, has_effects = f"{tool.name}: {_shown(arguments)}", has_side_effects(tool)
        begun = journal.begin(intent, doing, self._share, has_effects=has_effects)
        seconds = min(self._timeout_s, begun.seconds_left)
        try:
            output = observe(tool, within(seconds, lambda: self._invoke(tool, arguments)))
        except Overdue:
            if seconds < self._timeout_s:  # left unsettled, so that more time can try it again
                raise BudgetSpent(StopReason.MAX_TIME) from None
            said = f"{tool.name} did not finish within {seconds:.0f} s."
            entry = _failed(intent, said, is_in_doubt=has_effects)
        except (BudgetSpent, Deferred, LeaseLost) as stop:  # from paying for an embedding
            journal.record_attempt(_with_charge(intent.ended(error=_SPENT), None), begun, stop)
            raise
        except (ServiceError, SetupError) as failure:  # as from the embedder
            journal.record_attempt(intent.ended(error=str(failure)), begun, failure)
            if isinstance(failure, SetupError):
                raise
            return None
        except Exception as error:  # a tool may raise anything
            said = clean(f"{tool.name} failed: {type(error).__name__}: {error}")[:1000]
            entry = _failed(intent, said, is_in_doubt=has_effects and may_have_acted(error))
        else:
            entry = intent.ended(output=output.model_dump(mode="json", exclude_defaults=True))
            entry = _with_charge(entry, output.charge)
        recorded = journal.record(entry, begun)
        if has_effects and not entry.error:
            journal.clear_doubt(entry)
        return recorded

    def _invoke(self, tool: BaseTool, arguments: dict[str, Any]) -> object:
        """Run a tool. A built-in tool's trouble with Redis is raised as the worker's own."""
        with nullcontext() if isinstance(tool, CustomTool) else self._connection.explained():
            return tool.invoke(arguments)

    def _needs_approval(self, tool: BaseTool) -> bool:
        named = self._journal.objective.asks_before(tool.name)
        return named or bool((tool.metadata or {}).get("needs_approval"))

    def _refusal(self, tool: BaseTool, intent: Entry) -> str | None:
        in_doubt = self._in_doubt(intent) if has_side_effects(tool) else []
        unknown = self._journal.doubts(tool.name) if has_side_effects(tool) else []
        reason = f"Each call to {tool.name} needs approval." if self._needs_approval(tool) else None
        own = in_doubt or (self._before_the_retry(intent) if has_side_effects(tool) else [])
        if own or unknown:
            who = "Before it was started again, this task" if own else "This objective has"
            calls = "; ".join(_shown(entry.input) for entry in (own or unknown)[-3:])
            reason = f"{who} called {tool.name} with {calls}, which may have taken effect. "
            reason += "Make this call?"
        elif not (reason or self._journal.objective.decisions):
            return None
        # An approval from before such a call was given without knowing of it.
        not_before = max((e.position + 1 for e in in_doubt if e.error != LOST), default=0)
        decision = decide(self._journal, intent, reason, not_before=not_before)
        if decision.approved:
            return None
        return f"The user rejected this call. {decision.reason} Try another way."

    def _before_the_retry(self, intent: Entry) -> list[Entry]:
        """Return the calls of a failed attempt at this step that haven't been made again since."""
        made_again = {entry.digest for entry in self._journal.used if not entry.error}
        earlier = self._journal.earlier_attempts(intent.name)
        return [e for e in earlier if e.error_type != _REJECTED and e.digest not in made_again]

    def _in_doubt(self, intent: Entry) -> list[Entry]:
        """Return the calls to this tool that may have acted without the agent knowing.

        They are those that were lost with a worker, and those that this run hasn't replayed. A lost
        one no longer counts once the same call has been made again successfully.
        """
        journal = self._journal
        done = {entry.digest: entry.position for entry in journal.used if not entry.error}
        lost = [e for e in journal.lost(intent.name) if e.position > done.get(e.digest, -1)]
        made = [e for e in journal.unused if e.name == intent.name and e.error_type != _REJECTED]
        return [*lost, *made]


def _failed(intent: Entry, said: str, *, is_in_doubt: bool) -> Entry:
    if not is_in_doubt:
        return intent.ended(error=said)
    return intent.ended(error=f"{said.rstrip('.')}. It may have taken effect.", error_type=UNKNOWN)


def _digest(tool: BaseTool, arguments: dict[str, Any]) -> str:
    """Return a call's digest. Only a tool without side effects runs again once it has changed."""
    return digest_of(arguments if has_side_effects(tool) else [tool.description, arguments])


def _shown(arguments: dict[str, Any]) -> str:
    return one_line(", ".join(map(str, arguments.values())))[:120]


def _with_charge(entry: Entry, charge: Charge | None) -> Entry:
    return entry.model_copy(update=dict(charge or Charge()))
