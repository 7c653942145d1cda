"""This module holds a conversation with a small model.

The model first rewrites a message as a full question, which is then worked like any other task.
"""

from langchain_core.runnables import Runnable, RunnableLambda

from taskmill_planner.briefs import Chat, TaskBrief
from taskmill_planner.chains.conversation import PURPOSE
from taskmill_planner.evidence.check import Checker
from taskmill_planner.evidence.markers import without_markers
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.llm.replies import as_title
from taskmill_planner.llm.requests import STRING
from taskmill_planner.runtime import Runtime
from taskmill_planner.small_model.execution import execution_chain
from taskmill_planner.small_model.forms import fill_in, write
from taskmill_planner.text.language import is_latin
from taskmill_planner.text.sizes import clip
from taskmill_planner.types import Finding, Outcome, Task

_FIELDS = {"kind": STRING | {"enum": ["small talk", "question"]}, "question": STRING}
_TURNS_SHOWN = 2
_VOICE_TOKENS = 100
_USUAL_PERSONA = "a helpful research assistant"


def conversation_chain(runtime: Runtime) -> Runnable[TaskBrief, Outcome]:
    def converse(brief: TaskBrief) -> Finding:
        assert brief.chat is not None
        persona, checker = brief.chat.persona, Checker(brief, Numbering())

        def voice(facts: str) -> str:
            values = {"persona": persona or _USUAL_PERSONA, "message": brief.task.title}
            return write(runtime, brief, "voice", _VOICE_TOKENS, facts=facts, **values)

        question = _in_full(runtime, brief, brief.chat)
        if question is None:
            return brief.task.finding(checker.check(voice("")).text)
        task = Task(id=brief.task.id, title=question)
        plain = brief.model_copy(update={"chat": None, "dependencies": (), "task": task})
        finding = execution_chain(runtime).invoke(plain).finding
        if not finding.quotes:
            return task.finding("", obstacles=finding.obstacles)
        if not persona:
            return finding
        said = voice(f"Fact: {question} {without_markers(finding)}\n\n")
        text = f"{finding.text}\n\n{checker.mark_unstated(said, finding.quotes)}"
        return finding.model_copy(update={"text": text.strip()})

    def as_outcome(brief: TaskBrief) -> Outcome:
        return Outcome(task=brief.task, finding=converse(brief))

    return RunnableLambda(as_outcome, name=PURPOSE)


def _in_full(runtime: Runtime, brief: TaskBrief, chat: Chat) -> str | None:
    """Return the message as a question that stands alone, or None if it is small talk."""
    message = brief.task.title
    recent = [f for f in (*brief.dependencies, *chat.history) if f.quotes][-_TURNS_SHOWN:]
    history = "\n".join(f"User: {f.title}\nYou: {clip(without_markers(f), 60)}" for f in recent)
    reply = fill_in(runtime, brief, "message", _FIELDS, history=history, message=message)
    if reply.get("kind") == "small talk":
        return None
    question = as_title(reply.get("question"))
    # After English examples the model may translate the question, and then a search of the
    # documents finds nothing.
    return question if question and is_latin(question) == is_latin(message) else message
