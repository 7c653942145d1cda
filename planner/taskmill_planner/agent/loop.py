"""The zero-shot tool agent, which does one task in a bounded loop."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.tools import BaseTool

from taskmill_planner.agent.protocols import BadCall, Move, gives_up, read_move, resolve
from taskmill_planner.agent.transcript import NOT_STATED, Transcript, describe
from taskmill_planner.briefs import TaskBrief
from taskmill_planner.evidence.ledger import Ledger, without_markers
from taskmill_planner.llm.requests import Model, ToolCall, ToolsRefused, ask
from taskmill_planner.small_model.questions import better_answers
from taskmill_planner.text.language import language_of
from taskmill_planner.text.sizes import clip, squeeze
from taskmill_planner.text.words import name_forms, names, sentences, sure_names, term_set, terms
from taskmill_planner.types import AgentProtocol, Finding, Observation, Outcome, Passage, Quote

UseTool = Callable[[BaseTool, dict[str, Any]], Observation]

SEARCH = "Search"
_MOST_CALLS_A_TURN = 8
_MOST_WASTED_TURNS = 2
_MOST_SUBTASKS = 10
_ANSWER_NOW = "No more tool calls are possible. Answer now, from what you have."
_UNREADABLE = "Your last reply could not be read. Reply again, more briefly, in the form asked for."


class Agent:
    def __init__(
        self, model: Model, tools: Sequence[BaseTool], use_tool: UseTool, brief: TaskBrief
    ) -> None:
        self._model, self._use_tool, self._brief = model, use_tool, brief
        self._tools = {tool.name: tool for tool in tools}
        self._ledger = Ledger(brief.objective, brief.today)
        self._transcript = Transcript(
            brief, self._tools, brief.limits.protocol, brief.wanted.options
        )
        self._calls_made: set[str] = set()
        self._passages: set[Passage] = set()
        self._subtasks: list[str] = []
        self._obstacles: list[str] = []
        self._unknown_names: tuple[str, ...] = ()

    def work(self) -> Outcome:
        self._prepare()
        if self._transcript.compact and self._would_guess():
            return self._outcome("")
        if self._transcript.compact and self._only_looks_up and self._touches_on_it():
            self._transcript.reading = True
            if (answer := self._move("").answer) and not gives_up(answer):
                return self._outcome(self._second_thought(answer))
            self._transcript.reading = False
        turns, wasted, reminder = self._brief.limits.agent_turns, 0, ""
        for turn in range(1, turns + 1):
            last = turn == turns or wasted >= _MOST_WASTED_TURNS
            move = self._move(_ANSWER_NOW if last else reminder)
            if move.answer or last:
                return self._outcome(self._second_thought(move.answer))
            reminder = "" if move.calls else _UNREADABLE
            passages = len(self._passages)
            wasted += not self._act(move.calls)
            if self._transcript.compact and len(self._passages) == passages:
                break  # it would read the same text again
        return self._outcome("")

    def _prepare(self) -> None:
        """Show the dependencies' results, and run the obvious first search without being asked."""
        brief, numbered = self._brief, not self._transcript.compact
        earlier = [self._ledger.show_finding(f, numbered=numbered) for f in brief.dependencies]
        earlier += (
            [self._ledger.show_finding(f, chat=True) for f in brief.chat.history]
            if brief.chat
            else []
        )
        self._transcript.earlier = "\n".join(squeeze(earlier, brief.limits.window_tokens // 3))
        if brief.opening and brief.needs_evidence:
            leads = [clip(without_markers(f), 30) for f in brief.dependencies[:3] if f.found]
            query = clip(" ".join([brief.task.title, *leads]), 400)
            search = self._tools[brief.opening]
            found = [self._about(search, subject) for subject in brief.wanted.about]
            found = found or [self._use(search, {"query": query})]
            self._unknown_names = tuple(name for seen in found for name in seen.unknown_names)
            self._transcript.seen = "\n".join(map(self._show, found))

    def _about(self, search: BaseTool, subject: str) -> Observation:
        """The one passage on this subject that fits the task best, with no word of the others."""
        query = self._brief.task.title
        for other in set(self._brief.wanted.about) - {subject}:
            query = query.replace(other, "")
        found = self._use(search, {"query": query})
        wanted = term_set(subject)

        def merit(passage: Passage) -> tuple[bool, int]:
            heading = term_set(passage.heading)
            return wanted == heading, len(
                wanted & (heading | term_set(passage.source, passage.text))
            )

        best = sorted(found.passages, key=merit, reverse=True)[:1]
        return found.model_copy(update={"passages": tuple(best), "links": ()})

    def _second_thought(self, answer: str) -> str:
        """A small model's answer of the wrong kind is asked for again, among those that fit."""
        transcript = self._transcript
        if not (transcript.compact and answer and self._brief.needs_evidence) or gives_up(answer):
            return answer
        options = better_answers(self._brief.task.title, answer, transcript.latest)
        if transcript.options or not options:
            return answer
        transcript.options = (*options, NOT_STATED)
        return self._move("").answer

    @property
    def _only_looks_up(self) -> bool:
        built_in = {self._brief.opening, SEARCH, "TODO", "Fetch", "Python"}
        return self._brief.needs_evidence and set(self._tools) <= built_in

    def _touches_on_it(self) -> bool:
        """Whether the passages have a word of what is asked, beside its subject.

        If not, a small model needs the examples that show it how to say so.
        """
        title, seen = self._brief.task.title, self._transcript.seen
        asked = term_set(title) - term_set(*names(title), *(p.heading for p in self._passages))
        return bool(seen and (self._brief.wanted.about or not asked or asked & term_set(seen)))

    def _would_guess(self) -> bool:
        """Asked about a name that no source has, a small model answers about another one."""
        empty = not (self._passages or self._brief.dependencies)
        lacks = empty or bool(self._unknown_names) or self._misses_a_name()
        return self._only_looks_up and lacks

    def _misses_a_name(self) -> bool:
        """A full name in the task, of which the passages have at most scattered words."""
        title = self._brief.task.title
        if self._brief.dependencies or language_of(title) != "en":
            return False
        said = [term_set(p.source, p.heading, s) for p in self._passages for s in sentences(p.text)]
        return any(
            not any(form <= one for form in name_forms(name, title) for one in said)
            for name in sure_names(title, self._transcript.seen)
            if len(terms(name)) > 1
        )

    def _on_subject(self, quotes: Sequence[Quote]) -> bool:
        """Whether the evidence is about what the task names, directly or through another name."""
        subjects = [term_set(name) for name in names(self._brief.task.title)]

        def mentions(passage: Passage, wanted: list[set[str]]) -> bool:
            present = term_set(passage.source, passage.heading, passage.text)
            return any(len(name & present) * 2 > len(name) for name in wanted)

        direct = [passage for passage in self._passages if mentions(passage, subjects)]
        leads = [term_set(name) for passage in direct for name in names(f"of {passage.text}")]
        return not direct or any(mentions(quote.passage, subjects + leads) for quote in quotes)

    def _move(self, reminder: str) -> Move:
        limits, transcript = self._brief.limits, self._transcript
        writes = not self._brief.needs_evidence
        output_tokens = limits.report_tokens if writes else limits.reply_tokens
        try:
            reply = ask(
                self._model,
                limits.window_tokens,
                min(output_tokens, 2 * limits.reply_tokens),
                lambda room: transcript.request(room, reminder),
                whole=not limits.compact,
            )
        except ToolsRefused:
            if transcript.protocol is not AgentProtocol.TOOLS:
                raise
            transcript.protocol = AgentProtocol.JSON
            return self._move(reminder)
        return read_move(reply, self._tools)

    def _act(self, calls: Sequence[ToolCall]) -> bool:
        """Make the calls and record their results. False if none of them could be made."""
        before = len(self._calls_made)
        if calls:
            self._transcript.turns.append([self._call(call) for call in calls[:_MOST_CALLS_A_TURN]])
        return len(self._calls_made) > before

    def _call(self, call: ToolCall) -> tuple[ToolCall, str]:
        try:
            tool, arguments = resolve(call, self._tools)
        except BadCall as problem:
            name = re.sub(r"[^A-Za-z0-9_-]", "", call.name)[:64] or "unknown"
            correction = f"{problem} The tools are:\n{describe(self._tools)}"
            return ToolCall(name=name, arguments={}, id=call.id), correction
        made = ToolCall(name=tool.name, arguments=arguments, id=call.id)
        if _signature(tool, arguments) in self._calls_made:
            return made, "This call was made already, and its result is above. Try something else."
        return made, self._show(self._use(tool, arguments))

    def _use(self, tool: BaseTool, arguments: dict[str, Any]) -> Observation:
        self._calls_made.add(_signature(tool, arguments))
        observation = self._use_tool(tool, arguments)
        self._subtasks += observation.subtasks
        self._obstacles += [observation.text] * observation.failed
        return observation

    def _show(self, observation: Observation) -> str:
        compact = self._transcript.compact
        fresh = tuple(passage for passage in observation.passages if passage not in self._passages)
        self._passages.update(fresh)
        if not compact:
            observation = observation.model_copy(update={"passages": fresh})
        elif observation.passages:
            observation = observation.model_copy(update={"findings": ()})  # they distract it
        return self._ledger.show(observation, numbered=not compact) or "Nothing new was found."

    def _outcome(self, answer: str) -> Outcome:
        task = self._brief.task
        echoes = answer.strip("\"'「」") == task.title
        found = bool(answer) and not echoes and not gives_up(answer)
        finding = Finding(task_id=task.id, title=task.title, text=answer * found, found=found)
        if found:
            text, quotes = self._ledger.check(answer, task.title)
            if self._transcript.compact and quotes and not self._on_subject(quotes):
                return self._outcome("")
            if quotes or self._brief.needs_evidence:
                finding = finding.model_copy(update={"text": text, "quotes": quotes})
        finding = finding.model_copy(update={"obstacles": tuple(dict.fromkeys(self._obstacles))})
        subtasks = tuple(dict.fromkeys(self._subtasks))[:_MOST_SUBTASKS]
        return Outcome(task=task, finding=finding, subtasks=subtasks)


def _signature(tool: BaseTool, arguments: dict[str, Any]) -> str:
    return tool.name + json.dumps(arguments, sort_keys=True, default=str)
