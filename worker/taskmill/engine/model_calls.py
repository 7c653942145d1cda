"""Model calls and tool calls, each made through the journal and under a deadline."""

import contextvars
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from langchain_core.messages import convert_to_openai_messages
from langchain_core.tools import BaseTool

from taskmill.engine.endpoints import Endpoint
from taskmill.engine.journal import BudgetSpent, Journal
from taskmill.store.records import Entry, StopReason
from taskmill.store.steps import Begun
from taskmill.tools import custom
from taskmill_config.errors import ServiceError, SetupError
from taskmill_planner import prompts
from taskmill_planner.adapter import Adapted, ChatModel
from taskmill_planner.failures import UnreadableReply
from taskmill_planner.model import ModelError, PromptTooLong, Reply, Request, ToolsRefused
from taskmill_planner.text import clean, one_line
from taskmill_planner.values import Charge, Observation, Tokens

T = TypeVar("T")

_REPLAYED = {kind.__name__: kind for kind in (PromptTooLong, ToolsRefused)}
_MOST_UNREADABLE = 3
_FAILURES_BEFORE_ASKING = 2
_DOING = {
    "task_creation": "planning",
    "task_screening": "checking for repeats",
    "task_prioritization": "prioritizing",
    "finishing": "writing the deliverable",
}


class _Overdue(Exception):
    pass


class ModelCalls:
    """The `Model` that the chains see. Retries happen in here, and each is paid for."""

    def __init__(self, journal: Journal, endpoint: Endpoint, timeout_s: float) -> None:
        self._journal, self._endpoint, self._timeout_s = journal, endpoint, timeout_s
        self._unreadable = 0

    def __call__(self, request: Request) -> Reply:
        entry = self._journal.replay("model", request.purpose)
        self._unreadable = 0
        while entry is None:
            entry = self._attempt(request)
        if entry.error_type:
            raise _REPLAYED.get(entry.error_type, ModelError)(entry.error)
        return Reply.model_validate(entry.output)

    def _attempt(self, request: Request) -> Entry | None:
        journal = self._journal
        with self._endpoint.open(partial(journal.waiting, "waiting for the model")) as model:
            journal.working()
            journal.checkpoint()
            request = _steered(request, journal.objective.notes)
            sent = convert_to_openai_messages(list(request.messages))
            intent = journal.entry("model", request.purpose, input=sent)
            if away := self._still_away():
                return self._failed(intent, journal.begin(intent, "waiting for the model"), away)
            intent = self._charged(intent, model.upper_bound(request))
            begun = journal.begin(intent, _DOING.get(request.purpose, "thinking"))
            try:
                reply, tokens = self._complete(model, request, begun)
            except (Adapted, ModelError, ServiceError, SetupError) as error:
                failure = error
            else:
                answered = _ended(intent, output=reply.model_dump(mode="json"))
                return journal.record(self._charged(answered, tokens), begun)
        return self._failed(intent, begun, failure)

    def _still_away(self) -> ServiceError | None:
        """After a few failures, ask for free whether the server is there before paying again."""
        return (
            self._endpoint.outage() if self._journal.failures >= _FAILURES_BEFORE_ASKING else None
        )

    def _complete(self, model: ChatModel, request: Request, begun: Begun) -> tuple[Reply, Tokens]:
        seconds = min(self._timeout_s, begun.seconds_left)
        try:
            return _within(seconds, lambda: model.complete(request, seconds + 1))
        except _Overdue:
            if seconds < self._timeout_s:
                raise BudgetSpent(StopReason.MAX_TIME) from None
            said = f"{model.label} did not answer within {seconds:.0f} s."
            raise ServiceError(said, maybe_billed=True) from None

    def _failed(self, intent: Entry, begun: Begun, failure: Exception) -> Entry | None:
        unreadable = isinstance(failure, UnreadableReply)
        self._unreadable += unreadable
        entry = _ended(intent, error=str(failure))
        if not (unreadable or (isinstance(failure, ServiceError) and failure.maybe_billed)):
            entry = self._charged(entry, Tokens())
        if isinstance(failure, ModelError) and not (
            unreadable and self._unreadable < _MOST_UNREADABLE
        ):
            entry = entry.model_copy(update={"error_type": type(failure).__name__})
            return self._journal.record(entry, begun)
        self._journal.record_attempt(entry, begun, failure)
        if isinstance(failure, SetupError):
            raise failure
        return None

    def _charged(self, entry: Entry, tokens: Tokens) -> Entry:
        price = self._journal.objective.model.price
        cost = price.nanodollars(tokens) if price else 0
        return entry.model_copy(update={"tokens": tokens, "nanodollars": cost})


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
            return journal.record(_ended(intent, error=refusal), None)
        intent = _with_charge(intent, (tool.metadata or {}).get("most_charge"))
        shown = one_line(", ".join(map(str, arguments.values())))[:120]
        begun = journal.begin(intent, f"{tool.name}: {shown}")
        seconds = min(self._timeout_s, begun.seconds_left)
        try:
            output = custom.observe(tool, _within(seconds, lambda: tool.invoke(arguments)))
        except _Overdue:
            if seconds < self._timeout_s:  # left unsettled, so that more time can try it again
                raise BudgetSpent(StopReason.MAX_TIME) from None
            entry = _ended(intent, error=f"{tool.name} did not finish within {seconds:.0f} s.")
        except (ServiceError, SetupError) as failure:  # as from the embedder
            journal.record_attempt(_ended(intent, error=str(failure)), begun, failure)
            if isinstance(failure, SetupError):
                raise
            return None
        except Exception as error:  # a tool may raise anything
            said = clean(f"{tool.name} failed: {type(error).__name__}: {error}")[:1000]
            entry = _ended(intent, error=said)
        else:
            entry = _ended(intent, output=output.model_dump(mode="json", exclude_defaults=True))
            entry = _with_charge(entry, output.charge)
        return journal.record(entry, begun)

    def _needs_approval(self, tool: BaseTool) -> bool:
        named = tool.name.lower() in map(str.lower, self._journal.objective.approve)
        return named or bool((tool.metadata or {}).get("needs_approval"))

    def _refusal(self, tool: BaseTool, arguments: dict[str, Any]) -> str | None:
        if self._journal.interrupted and custom.has_side_effects(tool):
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


def _steered(request: Request, notes: list[str]) -> Request:
    if not notes:
        return request
    *earlier, last = request.messages
    guidance = prompts.section(prompts.fragment("steering"), "\n".join(notes)).strip()
    amended = last.model_copy(update={"content": f"{last.text}\n\n{guidance}"})
    return replace(request, messages=[*earlier, amended])


def _ended(intent: Entry, **outcome: Any) -> Entry:
    return intent.model_copy(update={"seconds": max(0, time.time() - intent.at), **outcome})


def _within(seconds: float, work: Callable[[], T]) -> T:
    """A client's time-out only bounds each read, and a thread can't be killed: leave it behind."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # even sys.exit() in a tool is only that tool's failure
            future.set_exception(
                error if isinstance(error, Exception) else RuntimeError(repr(error))
            )

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    if not wait([future], seconds).done:
        raise _Overdue
    return future.result()
