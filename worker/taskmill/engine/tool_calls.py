"""Tool calls, each made through the journal and under a deadline."""

from typing import Any

from langchain_core.tools import BaseTool

from taskmill.engine.journal import BudgetSpent, Journal
from taskmill.local.threads import Overdue, within
from taskmill.store.records import Entry, StopReason
from taskmill.tools.observing import has_side_effects, observe
from taskmill_config.errors import ServiceError, SetupError
from taskmill_planner.text import clean, one_line
from taskmill_planner.values import Charge, Observation


class ToolCalls:
    """Runs a tool for the agent. Its errors go back to the agent; its approvals, to the user."""

    def __init__(self, journal: Journal, timeout_s: float) -> None:
        self._journal, self._timeout_s = journal, timeout_s

    def __call__(self, tool: BaseTool, arguments: dict[str, Any]) -> Observation:
        entry = self._journal.replay("tool", tool.name)
        while entry is None:
            entry = self._attempt(tool, arguments)
        if entry.error:
            return Observation(text=entry.error)
        return Observation.model_validate(entry.output)

    def _attempt(self, tool: BaseTool, arguments: dict[str, Any]) -> Entry | None:
        journal = self._journal
        journal.checkpoint()
        intent = journal.entry("tool", tool.name, input=arguments)
        if refusal := self._refusal(tool, arguments):
            return journal.record(intent.ended(error=refusal), None)
        intent = _with_charge(intent, (tool.metadata or {}).get("most_charge"))
        shown = one_line(", ".join(map(str, arguments.values())))[:120]
        begun = journal.begin(intent, f"{tool.name}: {shown}")
        seconds = min(self._timeout_s, begun.seconds_left)
        try:
            output = observe(tool, within(seconds, lambda: tool.invoke(arguments)))
        except Overdue:
            if seconds < self._timeout_s:  # left unsettled, so that more time can try it again
                raise BudgetSpent(StopReason.MAX_TIME) from None
            entry = intent.ended(error=f"{tool.name} did not finish within {seconds:.0f} s.")
        except (ServiceError, SetupError) as failure:  # as from the embedder
            journal.record_attempt(intent.ended(error=str(failure)), begun, failure)
            if isinstance(failure, SetupError):
                raise
            return None
        except Exception as error:  # a tool may raise anything
            said = clean(f"{tool.name} failed: {type(error).__name__}: {error}")[:1000]
            entry = intent.ended(error=said)
        else:
            entry = intent.ended(output=output.model_dump(mode="json", exclude_defaults=True))
            entry = _with_charge(entry, output.charge)
        return journal.record(entry, begun)

    def _needs_approval(self, tool: BaseTool) -> bool:
        named = self._journal.objective.asks_before(tool.name)
        return named or bool((tool.metadata or {}).get("needs_approval"))

    def _refusal(self, tool: BaseTool, arguments: dict[str, Any]) -> str | None:
        if self._journal.interrupted and has_side_effects(tool):
            reason = (
                "Its worker stopped during this call, which may have taken effect. Run it again?"
            )
        elif self._needs_approval(tool):
            reason = f"Each call to {tool.name} needs approval."
        else:
            return None
        decision = self._journal.decision(tool.name, arguments, reason)
        if decision.approved:
            return None
        return f"The user rejected this call. {decision.reason} Try another way."


def _with_charge(entry: Entry, charge: Charge | None) -> Entry:
    return entry.model_copy(update=dict(charge or Charge()))
