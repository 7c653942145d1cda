"""The zero-shot tool agent, which does one task in a bounded loop."""

import json
import re
from collections.abc import Sequence
from typing import Any

from langchain_core.tools import BaseTool

from taskmill_planner.agent.protocols import BadCall, Move, read_move, resolve
from taskmill_planner.agent.transcript import Transcript, describe
from taskmill_planner.briefs import TaskBrief
from taskmill_planner.evidence.check import Checker
from taskmill_planner.evidence.markers import MARKER
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.llm.requests import ToolCall, ToolsRefused, ask
from taskmill_planner.rendering import render_finding, render_observation
from taskmill_planner.runtime import Runtime
from taskmill_planner.text.sizes import squeeze
from taskmill_planner.types import AgentProtocol, Outcome, Passage

_MOST_CALLS_A_TURN = 8
_MOST_WASTED_TURNS = 2
_MOST_SUBTASKS = 10
_ANSWER_NOW = "No more tool calls are possible. Answer now, from what you have."
_UNREADABLE = "Your last reply could not be read. Reply again, more briefly, in the form asked for."
_IN_THE_FORM = 'Give your answer in the form asked for, with "found".'
_REPEATED = "This call was made already, and its result is above. Try something else."
_NOTHING_NEW = "Nothing new was found."


class Agent:
    def __init__(self, runtime: Runtime, brief: TaskBrief) -> None:
        self._runtime, self._brief = runtime, brief
        self._numbering = Numbering()
        self._transcript = Transcript(brief, runtime.tools, brief.limits.protocol, self._earlier())
        self._calls_made: set[str] = set()
        self._passages_shown: set[Passage] = set()
        self._subtasks: list[str] = []
        self._obstacles: list[str] = []

    def search_first(self, search: str, query: str) -> None:
        """Make the obvious first call without being asked, which saves a turn."""
        self._transcript.seen = self._use(self._runtime.tools[search], {"query": query})

    def work(self) -> Outcome:
        wasted, reminder = 0, ""
        for _ in range(self._brief.limits.agent_turns - 1):
            move = self._move(reminder)
            if move.is_final:
                return self._outcome(self._with_its_field(move))
            reminder = "" if move.calls else _UNREADABLE
            if not self._act(move.calls):
                wasted += 1
            if wasted == _MOST_WASTED_TURNS:
                break
        return self._outcome(self._move(_ANSWER_NOW))

    def _earlier(self) -> str:
        brief, numbering = self._brief, self._numbering
        texts = [render_finding(finding, numbering) for finding in brief.dependencies]
        if brief.chat:
            texts += [render_finding(turn, numbering, chat=True) for turn in brief.chat.history]
        return "\n".join(squeeze(texts, brief.limits.window_tokens // 3))

    def _move(self, reminder: str) -> Move:
        limits, transcript = self._brief.limits, self._transcript
        output_tokens = limits.reply_tokens
        if not self._brief.needs_evidence:  # its answer is the finished work
            output_tokens = min(limits.report_tokens, 2 * limits.reply_tokens)
        try:
            reply = ask(
                self._runtime.model,
                limits,
                lambda room: transcript.request(room, reminder),
                output_tokens=output_tokens,
                whole=True,
            )
        except ToolsRefused:
            if transcript.protocol is not AgentProtocol.TOOLS:
                raise
            transcript.protocol = AgentProtocol.JSON
            return self._move(reminder)
        return read_move(reply, self._runtime.tools)

    def _with_its_field(self, move: Move) -> Move:
        """Of a message's reply that cites nothing, only `found` tells a greeting from a miss."""
        if not self._brief.chat or move.found is not None or MARKER.search(move.answer):
            return move
        again = self._move(_IN_THE_FORM)
        return again if again.is_final and again.found is not None else move

    def _act(self, calls: Sequence[ToolCall]) -> bool:
        """Make the calls and record their results. False if none of them could be made."""
        before = len(self._calls_made)
        if calls:
            self._transcript.turns.append([self._call(call) for call in calls[:_MOST_CALLS_A_TURN]])
        return len(self._calls_made) > before

    def _call(self, call: ToolCall) -> tuple[ToolCall, str]:
        try:
            tool, arguments = resolve(call, self._runtime.tools)
        except BadCall as problem:
            name = re.sub(r"[^A-Za-z0-9_-]", "", call.name)[:64] or "unknown"
            correction = f"{problem} The tools are:\n{describe(self._runtime.tools)}"
            return ToolCall(name=name, arguments={}, id=call.id), correction
        made = ToolCall(name=tool.name, arguments=arguments, id=call.id)
        if _signature(tool, arguments) in self._calls_made:
            return made, _REPEATED
        return made, self._use(tool, arguments)

    def _use(self, tool: BaseTool, arguments: dict[str, Any]) -> str:
        """Run the tool, and word its result without the passages that were shown before."""
        self._calls_made.add(_signature(tool, arguments))
        observation = self._runtime.use_tool(tool, arguments)
        self._subtasks += observation.subtasks
        if observation.failed:
            self._obstacles.append(observation.error)
        fresh = tuple(p for p in observation.passages if p not in self._passages_shown)
        self._passages_shown.update(fresh)
        if observation.passages and not (fresh or observation.findings or observation.error):
            observation = observation.model_copy(update={"error": _NOTHING_NEW})
        observation = observation.model_copy(update={"passages": fresh})
        self._numbering.admit(observation, self._brief.objective)
        return render_observation(observation, self._numbering)

    def _outcome(self, move: Move) -> Outcome:
        brief, task = self._brief, self._brief.task
        checker = Checker(brief, self._numbering)
        if move.found is False:  # its text says what was tried, and cites nothing
            said = checker.mark_unstated(move.answer, ())
            finding = task.finding(said, obstacles=self._obstacles)
            finding = finding.model_copy(update={"found": False})
        else:
            text, quotes = checker.check(move.answer, task.title)
            is_own_work = not quotes and not brief.needs_evidence  # a haiku isn't marked
            said = move.answer if is_own_work else text
            finding = task.finding(said, quotes, obstacles=self._obstacles)
        subtasks = tuple(dict.fromkeys(self._subtasks))[:_MOST_SUBTASKS]
        return Outcome(task=task, finding=finding, subtasks=subtasks)


def _signature(tool: BaseTool, arguments: dict[str, Any]) -> str:
    return tool.name + json.dumps(arguments, sort_keys=True, default=str)
