"""This module is the zero-shot tool agent, which does one task in a bounded loop."""

import json
import re
from collections.abc import Collection
from typing import Any

from langchain_core.tools import BaseTool

from taskmill_planner.agent.protocols import BadCall, Move, read_move, resolve
from taskmill_planner.agent.transcript import Exchange, Objection, Transcript, describe
from taskmill_planner.briefs import TaskBrief
from taskmill_planner.evidence.check import Checked, Checker
from taskmill_planner.evidence.markers import markers_in
from taskmill_planner.evidence.numbering import Numbering, quotes_of
from taskmill_planner.llm.requests import Request, ToolCall, ToolsRefused, ask, continued
from taskmill_planner.pictures import pictures_among
from taskmill_planner.prompts import prompt
from taskmill_planner.rendering import (
    render_failures,
    render_finding,
    render_observation,
    render_pages,
)
from taskmill_planner.runtime import Runtime, has_side_effects
from taskmill_planner.text.sizes import clip, squeeze
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import SNIPPET, AgentProtocol, Finding, Outcome, Page, Passage

_MOST_CALLS_A_TURN = 64
_MOST_WASTED_TURNS = 2
_MOST_LINKS_KEPT = 60
_LAST_CALLS = "This is your last turn with tools. After it, you must answer."
_ANSWER_NOW = "No more tool calls are possible. Answer now, from what you have."
_UNREADABLE = "Your last reply could not be read. Reply again, more briefly, in the form asked for."
_IN_THE_FORM = 'Give your answer in the form asked for, with "found".'
_REPEATED = "This call was made already, and its result is above. Try something else."
_CUT_CALL = "Not run: the call was cut off at the output limit. Make it shorter, or in pieces."
_TOO_MANY = f"Not run: a turn takes {_MOST_CALLS_A_TURN} calls. Make it in the next one."


class Agent:
    def __init__(self, runtime: Runtime, brief: TaskBrief, shown: Numbering | None = None) -> None:
        """Set up an agent. `shown` has the sentences that its task itself numbers."""
        self._runtime, self._brief = runtime, brief
        self._numbering = numbering = Numbering() if shown is None else shown
        report = brief.chat.report if brief.chat else None
        self._given: list[Finding] = []  # the earlier results that its first message shows whole
        self._transcript = Transcript(
            brief,
            runtime.tools,
            brief.limits.protocol,
            report=render_finding(report, numbering, bare=True) if report else "",
            earlier=self._earlier(),
        )
        self._checker = Checker(brief, numbering)
        self._with_effects: set[str] = set()  # calls that are never made twice
        self._subtasks: list[str] = []
        self.obstacles: list[str] = []
        self._outputs: list[str] = []
        self._written: dict[str, str] = {}
        self._pages: dict[str, Page] = {}  # the links that it has seen, by URL
        self._tokens_sent = 0

    def call_first(self, tool: str, /, **arguments: str) -> None:
        """Make an obvious first call without being asked, which saves a turn."""
        call = ToolCall(name=tool, arguments=arguments)
        self._transcript.first_calls.append(self._use(self._runtime.tools[tool], call))

    def work(self) -> Outcome:
        """Do the task. If its answer fails the check, the agent may answer once more."""
        move = self.answer(self._brief.limits.agent_turns)
        finding, objection = self._finding(move)
        if objection and not self._brief.chat and self._can_afford(calls=1):
            self._transcript.turns.append(Objection(clip(move.answer, 2000), objection))
            second, _ = self._finding(again := self.answer(turns=3))
            if second.quotes or (again.found is False and not finding.quotes):
                finding = second
        drafts = tuple(self._draft(name, text) for name, text in self._written.items())
        beside = {"files": tuple(dict.fromkeys(self._outputs)), "pages": self._links_to(finding)}
        return Outcome(
            task=self._brief.task,
            finding=finding.model_copy(update=beside),
            subtasks=tuple(dict.fromkeys(self._subtasks)),
            drafts=tuple(d for d in drafts if d.quotes or self._brief.needs_evidence),
        )

    def answer(self, turns: int) -> Move:
        wasted, reminder = 0, ""
        for turns_left in range(turns - 1, 0, -1):
            if wasted == _MOST_WASTED_TURNS or not self._can_afford(calls=2):
                break
            is_the_last = turns_left == 1 or not self._can_afford(calls=3)
            move = self._move(reminder or (_LAST_CALLS if is_the_last else ""))
            if move.is_final:
                return self._with_found_field(self._continued_if_cut(move))
            reminder = "" if move.calls else _UNREADABLE
            if not self._act(move):
                wasted += 1
        return self._continued_if_cut(self._move(_ANSWER_NOW))

    def _continued_if_cut(self, move: Move) -> Move:
        """Return an answer with its rest, if it was cut off at the output limit."""
        turns = self._transcript.turns
        before = len(turns)

        def go_on(so_far: str) -> tuple[str, bool]:
            turns[before:] = [Objection(so_far.strip(), prompt("going_on").text)]
            more = self._move("")
            return more.answer, more.is_cut

        text, is_cut = continued(move.answer, move.is_cut, go_on)
        del turns[before:]
        return move._replace(answer=text, is_cut=is_cut)

    def cited(self, answer: str) -> str:
        """Return an answer with its citations. A model that can cite has given them already."""
        return answer

    def _links_to(self, finding: Finding) -> tuple[Page, ...]:
        """Return the links whose labels a finding mentions, for the tasks that build on it."""
        said = finding.text.casefold()
        named = [p for p in self._pages.values() if p.label and p.label.casefold() in said]
        return tuple(named[:_MOST_LINKS_KEPT])

    def _can_afford(self, calls: int) -> bool:
        """Return whether the task's share of the budget allows this many more calls."""
        share = self._brief.limits.task_tokens
        if share is None or not self._tokens_sent:
            return True
        return self._tokens_sent + calls * self._transcript.size <= share

    def _earlier(self) -> str:
        brief, numbering = self._brief, self._numbering
        texts = [
            f"{render_finding(finding, numbering)}\n{render_pages(finding.pages)}".strip()
            for finding in brief.dependencies
        ]
        if brief.chat:
            texts += [render_finding(turn, numbering, chat=True) for turn in brief.chat.history]
        fitted = squeeze(texts, brief.limits.window_tokens // 3)
        shown = zip(brief.dependencies, texts, fitted, strict=False)
        self._given = [finding for finding, text, kept in shown if text == kept]
        return "\n".join(fitted)

    def _move(self, reminder: str) -> Move:
        brief, limits, transcript = self._brief, self._brief.limits, self._transcript
        output_tokens = limits.reply_tokens
        # This reply is the deliverable itself, so it gets more room.
        if not brief.needs_evidence or (brief.chat and brief.chat.revises):
            output_tokens = min(limits.report_tokens, 2 * limits.reply_tokens)

        def request(room: int) -> Request:
            built = transcript.request(room, reminder)
            self._tokens_sent += transcript.size
            return built

        try:
            reply = ask(
                self._runtime.model, limits, request, output_tokens=output_tokens, whole=True
            )
        except ToolsRefused:
            if transcript.protocol is not AgentProtocol.TOOLS:
                raise
            transcript.protocol = AgentProtocol.JSON
            return self._move(reminder)
        return read_move(reply, self._runtime.tools)

    def _with_found_field(self, move: Move) -> Move:
        """Ask again if a reply in a conversation has neither citations nor the field `found`.

        Only that field tells a greeting from a question to which nothing was found.
        """
        if not self._brief.chat or move.found is not None or markers_in(move.answer):
            return move
        again = self._move(_IN_THE_FORM)
        return again if again.is_final and again.found is not None else move

    def _act(self, move: Move) -> bool:
        """Make the move's tool calls, record the results, and return whether any was made."""
        turn: list[Exchange] = []
        if move.calls:
            self._transcript.turns.append(turn)
        for number, call in enumerate(move.calls):
            if move.is_cut and number == len(move.calls) - 1:
                turn.append(_refused(call, _CUT_CALL))
            else:
                is_allowed = number < _MOST_CALLS_A_TURN
                turn.append(self._call(call) if is_allowed else _refused(call, _TOO_MANY))
        if turn:
            turn[0].parts = move.parts
        return any(exchange.signature for exchange in turn)

    def _call(self, call: ToolCall) -> Exchange:
        try:
            tool, arguments = resolve(call, self._runtime.tools)
        except BadCall as problem:
            return _refused(call, f"{problem} The tools are:\n{describe(self._runtime.tools)}")
        made = ToolCall(name=tool.name, arguments=arguments, id=call.id)
        above = {exchange.signature for exchange in self._transcript.exchanges}
        if _signature(made) in above | self._with_effects:
            return Exchange(made, _REPEATED)
        if figure := self._unsourced_in_json(made):
            return Exchange(made, f"Nothing was written: no source or result shown has {figure}.")
        return self._use(tool, made)

    def _unsourced_in_json(self, call: ToolCall) -> str:
        """Return a figure that the call would write to a JSON file without evidence, or "" if none.

        Such a figure must be caught now, because a JSON file can't carry an "unverified" mark.
        """
        is_json = call.name == "WriteFile" and str(call.arguments["name"]).endswith(".json")
        if not (is_json and self._brief.needs_evidence):
            return ""
        text = re.sub(r"[,\[\]]\s*(?=-?\d)", " ; ", str(call.arguments["text"]))
        unstated = self._checker.examiner.examine(text, self._numbering.quotes).unstated
        return unstated[0].text if unstated else ""

    def _use(self, tool: BaseTool, call: ToolCall) -> Exchange:
        """Run the tool, and word its result without the passages that the model can already see."""
        arguments: dict[str, Any] = call.arguments
        observation = self._runtime.use_tool(tool, arguments)
        if has_side_effects(tool):
            self._with_effects.add(_signature(call))
        self._subtasks += observation.subtasks
        self._pages |= {page.url: page for page in observation.pages}
        if observation.failed:
            self.obstacles.append(observation.error)
        if observation.written:
            self._outputs.append(observation.written)
        if observation.written.endswith((".md", ".txt")):
            self._written[observation.written] = str(arguments.get("text", ""))
        above = {passage for made in self._transcript.exchanges for passage in made.passages}
        repeated = [at for at, p in enumerate(observation.passages) if _is_among(p, above)]
        fresh = tuple(p for at, p in enumerate(observation.passages) if at not in repeated)
        known = [*self._given, *(f for made in self._transcript.exchanges for f in made.findings)]
        findings = tuple(finding for finding in observation.findings if finding not in known)
        observation = observation.model_copy(update={"passages": fresh, "findings": findings})
        self._numbering.admit(observation, self._brief.objective)
        result = render_observation(observation, self._numbering, repeated)
        numbers = self._numbering.numbers
        shown = {q: numbers[q] for p in fresh if p.is_picture for q in quotes_of(p)}
        return Exchange(call, result, _signature(call), fresh, findings, pictures_among(shown))

    def _finding(self, move: Move) -> tuple[Finding, str]:
        """Return the finding of an answer, and what the check objects to, if anything."""
        brief, task = self._brief, self._brief.task
        if move.found is False:  # its text says what was tried, and cites nothing
            said = self._checker.mark_unstated(move.answer, ())
            finding = task.finding(said, obstacles=self.obstacles)
            return finding.model_copy(update={"found": False}), ""
        checked = self._check(self.cited(move.answer), keep_quotes=bool(brief.chat))
        # A creative text, such as a haiku, gets no "unverified" marks.
        is_own_work = not checked.quotes and not brief.needs_evidence
        text = move.answer if is_own_work else checked.text
        finding = task.finding(text, checked.quotes, obstacles=self.obstacles)
        finding = finding.model_copy(update={"is_cut": move.is_cut})
        if is_own_work:
            return finding, ""
        is_in_order = checked.quotes and not checked.failures
        if is_in_order or self._subtasks or not move.answer:
            return finding, ""
        return finding, render_failures(checked.failures)

    def _check(self, text: str, *, keep_quotes: bool) -> Checked:
        is_judged_later = self._brief.is_judged_later
        return self._checker.check(text, keep_quotes=keep_quotes, is_judged_later=is_judged_later)

    def _draft(self, name: str, text: str) -> Finding:
        checked = self._check(text, keep_quotes=True)
        return Finding(
            task_id=self._brief.task.id, title=name, text=checked.text, quotes=checked.quotes
        )


def _is_among(passage: Passage, shown: Collection[Passage]) -> bool:
    """Return whether a passage has been shown. A snippet has been if its page's text holds it."""
    if passage.location != SNIPPET:
        return passage in shown
    words = one_line(passage.text)
    return any(words in one_line(other.text) for other in shown if other.source == passage.source)


def _refused(call: ToolCall, why: str) -> Exchange:
    name = re.sub(r"[^A-Za-z0-9_-]", "", call.name)[:64] or "unknown"
    return Exchange(ToolCall(name=name, arguments={}, id=call.id), why)


def _signature(call: ToolCall) -> str:
    return call.name + json.dumps(call.arguments, sort_keys=True, default=str)
