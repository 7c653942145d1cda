"""This module makes model calls, each through the journal and under a deadline."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import replace
from functools import partial

from langchain_core.messages import convert_to_openai_messages

from taskmill.engine import budget
from taskmill.engine.budget import Share
from taskmill.engine.journal import BudgetSpent, Deferred, Journal, digest_of
from taskmill.engine.pacing import Pacing
from taskmill.internet import rate_limits
from taskmill.local.threads import Overdue, within
from taskmill.models.endpoints import Endpoint
from taskmill.retrieval.drawn_pages import DrawnPages
from taskmill.store.records import Entry, ModelRef, StepKind, StopReason
from taskmill.store.steps import Begun
from taskmill_config.errors import ServiceError, SetupError, Throttled
from taskmill_planner.llm.adapter import Adapted, ChatModel
from taskmill_planner.llm.failures import DiscardedReply, UnreadableReply
from taskmill_planner.llm.requests import (
    ModelError,
    OutOfBudget,
    PicturesRefused,
    PromptTooLong,
    Refused,
    Reply,
    Request,
    ToolsRefused,
)
from taskmill_planner.llm.templates import section
from taskmill_planner.prompts import prompt
from taskmill_planner.types import Tokens

_REPLAYED = {kind.__name__: kind for kind in (PromptTooLong, ToolsRefused, Refused)}
_FAILURES = (Adapted, ModelError, PicturesRefused, Refused, ServiceError, SetupError)
_MOST_UNREADABLE = 3
_FAILURES_BEFORE_ASKING = 2
_WORTH_SPLITTING_TOKENS = 8000
_DOING = {
    "task_creation": "planning",
    "table_design": "designing the table",
    "discovery": "looking for its rows",
    "records": "reading records",
    "task_screening": "checking for repeats",
    "task_prioritization": "prioritizing",
    "finishing": "writing the deliverable",
    "claim_check": "checking claims",
    "absence_check": "reading sources to check that they lack something",
    "claim_repair": "mending claims",
    "comparison": "comparing with the last run",
}
_CHECKS = ("claim_check", "absence_check", "claim_repair", "comparison")


class ModelCalls:
    """The `Model` that the chains see. Retries happen in here, and each is paid for."""

    def __init__(
        self,
        journal: Journal,
        endpoint: Endpoint,
        model: ModelRef,
        pacing: Pacing,
        timeout_s: float,
        kind: StepKind,
        pages: DrawnPages | None,  # if the model is shown any
    ) -> None:
        self._pages = pages
        self._journal, self._endpoint, self._model = journal, endpoint, model
        self._pacing, self._timeout_s, self._kind = pacing, timeout_s, kind
        self._throttled_s = 0.0  # for how long the provider has refused every worker's calls
        self._previous: Request | None = None
        self._unreadable = 0
        # The last request, with its tokens as the server counted them.
        self._last: tuple[Request, Tokens] | None = None

    def __call__(self, request: Request) -> Reply:
        digest = _digest(request)
        entry = self._journal.replay("model", request.purpose, digest)
        self._unreadable = 0
        try:
            while entry is None:
                entry = self._attempt(request, digest)
        except BudgetSpent:
            if self._share(request) is Share.WORKING:
                raise
            raise OutOfBudget("The budget is spent.") from None
        if entry.error_type == Refused.__name__ and request.purpose in _CHECKS:
            raise ModelError(entry.error or "")  # the work is done, and just stays unchecked
        if entry.error_type:
            raise _REPLAYED.get(entry.error_type, ModelError)(entry.error or "")
        self._previous = request
        self._last = None if entry.tokens.estimated else (request, entry.tokens)
        return Reply.model_validate(entry.output)

    def prefetch(self, requests: Sequence[Request]) -> None:
        """Make calls side by side, and keep their replies for when each is asked for.

        A call that fails here, or that the budget has no room for, is simply made again then.
        """
        journal, at_once = self._journal, self._journal.objective.budget.max_parallel
        new = {_digest(r): r for r in requests if not journal.can_replay(r.purpose, _digest(r))}
        waiting = list(new.items())
        with suppress(BudgetSpent, ModelError):
            for start in range(0, len(waiting), at_once):
                if len(group := waiting[start : start + at_once]) > 1:
                    self._side_by_side(group)

    def _side_by_side(self, group: Sequence[tuple[str, Request]]) -> None:
        """Make several calls under one reservation, which the last of them to end gives back."""
        journal = self._journal
        with self._endpoint.open(partial(journal.waiting, "waiting for the model")) as model:
            journal.working()
            journal.checkpoint()
            journal.require_price(self._model)
            calls = [self._prepared(model, request, digest) for digest, request in group]
            bounds = [model.upper_bound(request) for request, _ in calls]
            most = Tokens(
                input=sum(bound.input for bound in bounds),
                output=sum(bound.output for bound in bounds),
                estimated=True,
            )
            demand = self._pacing.demand([model.likely_tokens(request) for request, _ in calls])
            if not self._pacing.is_modest(demand):
                return
            first, intent = calls[0]
            doing = _DOING.get(first.purpose, "thinking")
            intent, share = self._charged(intent, most), self._share(first)
            begun = journal.begin(intent, doing, share, demand=demand)

            def outcome(request: Request, intent: Entry, bound: Tokens) -> Entry:
                try:
                    reply, tokens = self._complete(model, request, begun, is_alone=False)
                except (*_FAILURES, BudgetSpent) as error:
                    is_billed = isinstance(error, BudgetSpent) or _may_be_billed(error)
                    failed = intent.ended(error=str(error) or "The time ran out.")
                    return self._charged(failed, bound if is_billed else Tokens())
                return self._charged(_answered(intent, reply, model.label), tokens)

            with ThreadPoolExecutor(len(calls)) as pool:
                running = [
                    pool.submit(outcome, *call, b) for call, b in zip(calls, bounds, strict=True)
                ]
                for ended, future in enumerate(as_completed(running), 1):
                    journal.record_ahead(future.result(), begun, is_the_last=ended == len(calls))

    def _prepared(self, model: ChatModel, request: Request, digest: str) -> tuple[Request, Entry]:
        """Return a request as it is sent, and the journal's entry for it.

        The entry of an agent's later turn has only the messages that the turn added.
        """
        objective, known = self._journal.objective, 0
        if self._previous and _extends(request, self._previous):
            known = len(self._previous.messages)
        request = replace(_steered(request, objective.notes), effort=self._model.effort)
        request = self._with_its_pictures(request)
        request = model.with_room_to_think(request, budget.thinking_tokens(objective))
        plain = [m.model_copy(update={"content": m.text}) for m in request.messages[known:]]
        sent = convert_to_openai_messages(plain)
        sent += [
            {
                "role": "user",
                "content": p.label,
                "picture": {"document": p.document, "page": p.page},
            }
            for p in request.pictures
            if p.after >= known
        ]
        return request, self._journal.entry("model", request.purpose, digest, input=sent)

    def _with_its_pictures(self, request: Request) -> Request:
        if not request.pictures:
            return request
        if self._pages:
            return replace(request, pictures=self._pages.filled(request.pictures))
        # These come from a tool's result that was journalled before the model refused pictures.
        return _amended(replace(request, pictures=()), prompt("no_pictures").text)

    def _share(self, request: Request) -> Share:
        if self._kind in (StepKind.FINISH, StepKind.REPLY) and request.purpose in _CHECKS:
            return Share.CHECKING
        return Share.WRITING if self._kind is StepKind.FINISH else Share.WORKING

    def _upper_bound(self, model: ChatModel, request: Request) -> Tokens:
        """Return the most tokens that a request can take.

        In an agent's later turns, the earlier messages are reserved at the size that the provider
        reported for them.
        """
        bound = model.upper_bound(request)
        if self._last is None:
            return bound
        earlier, counted = self._last
        length = len(earlier.messages)
        if not _extends(request, earlier):
            return bound
        added = model.upper_bound(replace(request.between(length, len(request.messages)), tools=()))
        return bound.model_copy(update={"input": min(bound.input, counted.input + added.input)})

    def _attempt(self, request: Request, digest: str) -> Entry | None:
        journal = self._journal
        with self._endpoint.open(partial(journal.waiting, "waiting for the model")) as model:
            journal.working()
            journal.checkpoint()
            request, intent = self._prepared(model, request, digest)
            share = self._share(request)
            journal.require_price(self._model)
            if away := self._still_away():
                begun = journal.begin(intent, "waiting for the model", share)
                return self._failed(intent, begun, away)
            most, likely = self._upper_bound(model, request), model.likely_tokens(request)
            likely = likely.model_copy(update={"input": min(likely.input, most.input)})
            intent, doing = self._charged(intent, most), _DOING.get(request.purpose, "thinking")
            try:
                begun = journal.begin(intent, doing, share, demand=self._pacing.demand([likely]))
            except BudgetSpent as spent:
                if not request.can_be_split or most.input < _WORTH_SPLITTING_TOKENS:
                    raise
                return self._too_large_to_reserve(intent, spent, likely, share)
            try:
                reply, tokens = self._complete(model, request, begun)
            except _FAILURES as error:
                failure = error
            except BudgetSpent as spent:  # settled in full, as a later call may have more time
                journal.record_attempt(intent.ended(error="The time ran out."), begun, spent)
                raise
            else:
                answered = _answered(intent, reply, model.label)
                entry = journal.record(self._charged(answered, tokens), begun)
                # A check comes after the writing, so it can't act on the notes.
                if request.purpose not in _CHECKS:
                    journal.mark_notes_used()
                return entry
        return self._failed(intent, begun, failure)

    def _too_large_to_reserve(
        self, intent: Entry, spent: BudgetSpent, likely: Tokens, share: Share
    ) -> Entry:
        """Record a call as too long, so that its chain splits it, or else raise `spent`.

        This is for a request whose likely cost fits the budget, though its worst case doesn't.
        """
        if spent.limit is StopReason.MAX_TIME or not self._journal.can_afford(
            self._charged(intent, likely), share
        ):
            raise spent
        said = "What is left of the budget can't reserve for all of it at once."
        refused = intent.ended(input=[], error=said, error_type=PromptTooLong.__name__)
        return self._journal.record(self._charged(refused, Tokens()), None)

    def _still_away(self) -> ServiceError | None:
        """Return the server's outage, if calls keep failing and a free check finds it away."""
        return (
            self._endpoint.outage() if self._journal.failures >= _FAILURES_BEFORE_ASKING else None
        )

    def _complete(
        self, model: ChatModel, request: Request, begun: Begun, *, is_alone: bool = True
    ) -> tuple[Reply, Tokens]:
        """Make the call, and tell the other workers what it showed of the provider's limits."""
        with rate_limits.listening() as heard:
            try:
                reply, tokens = self._in_time(model, request, begun)
            except Throttled as refusal:
                self._throttled_s = self._pacing.refused(begun, refusal, heard)
                raise
            except Exception as error:
                is_free = is_alone and not _may_be_billed(error)
                self._pacing.answered(begun, Tokens() if is_free else None, heard)
                raise
        self._pacing.answered(begun, tokens if is_alone else None, heard)
        return reply, tokens

    def _in_time(self, model: ChatModel, request: Request, begun: Begun) -> tuple[Reply, Tokens]:
        seconds = min(self._timeout_s, begun.seconds_left)
        try:
            return within(seconds, lambda: model.complete(request, seconds + 1))
        except Overdue:
            if seconds < self._timeout_s:
                raise BudgetSpent(StopReason.MAX_TIME) from None
            said = f"{model.label} did not answer within {seconds:.0f} s."
            raise ServiceError(said, maybe_billed=True) from None

    def _failed(self, intent: Entry, begun: Begun, failure: Exception) -> Entry | None:
        unreadable = isinstance(failure, UnreadableReply)
        if unreadable:
            self._unreadable += 1
        entry = intent.ended(error=str(failure))
        if isinstance(failure, DiscardedReply):
            entry = self._charged(entry, failure.tokens)
        elif not _may_be_billed(failure):
            entry = self._charged(entry, Tokens())
        worth_retrying = unreadable and self._unreadable < _MOST_UNREADABLE
        if isinstance(failure, ModelError | Refused) and not worth_retrying:
            entry = entry.model_copy(update={"error_type": type(failure).__name__})
            return self._journal.record(entry, begun)
        self._journal.record_attempt(entry, begun, failure)
        if isinstance(failure, PicturesRefused):
            self._journal.mark_text_only(self._model)
            raise Deferred
        if isinstance(failure, SetupError):
            raise failure
        if isinstance(failure, Throttled):
            self._journal.pause_if_failing_too_long(self._throttled_s, failure)
        return None

    def _charged(self, entry: Entry, tokens: Tokens) -> Entry:
        price = self._model.price
        cost = price.nanodollars(tokens) if price else 0
        return entry.model_copy(update={"tokens": tokens, "nanodollars": cost})


def _may_be_billed(failure: Exception) -> bool:
    is_lost = isinstance(failure, ServiceError) and failure.maybe_billed
    return is_lost or isinstance(failure, UnreadableReply)


def _answered(intent: Entry, reply: Reply, label: str) -> Entry:
    if reply.refusal:
        return intent.ended(
            error=str(Refused.by(label, reply.refusal)), error_type=Refused.__name__
        )
    unused = {"refusal"} if reply.parts else {"refusal", "parts"}
    return intent.ended(output=reply.model_dump(mode="json", exclude=unused))


def _digest(request: Request) -> str:
    """Return a request's digest. It leaves out the user's notes, which undo no earlier call."""
    messages = [(m.type, m.content, getattr(m, "tool_calls", None)) for m in request.messages]
    pictures = [(picture.document, picture.page, picture.after) for picture in request.pictures]
    return digest_of([messages, request.schema, request.tools, request.stop, *pictures])


def _extends(request: Request, earlier: Request) -> bool:
    """Return whether a request is an earlier one with more messages."""
    length = len(earlier.messages)
    start = request.between(0, length)
    return len(request.messages) > length and _digest(start) == _digest(earlier)


def _steered(request: Request, notes: list[str]) -> Request:
    if not notes:
        return request
    return _amended(request, section(prompt("steering").text, "\n".join(notes)).strip())


def _amended(request: Request, text: str) -> Request:
    *earlier, last = request.messages
    amended = last.model_copy(update={"content": f"{last.text}\n\n{text}"})
    return replace(request, messages=[*earlier, amended])
