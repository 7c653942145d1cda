"""The conversation chain: the executor again, replying to a message instead of doing a task."""

from langchain_core.runnables import Runnable, RunnableLambda

from taskmill_planner import prompts
from taskmill_planner.agent.protocols import whole_sentences
from taskmill_planner.briefs import Chat, FinishingBrief, TaskBrief
from taskmill_planner.chains.finishing import InSource, finishing_chain
from taskmill_planner.evidence.ledger import Ledger, without_markers
from taskmill_planner.llm.replies import as_title, json_object
from taskmill_planner.llm.requests import STRING, Model, Request, ask, object_schema
from taskmill_planner.text.language import phrases_for, same_script
from taskmill_planner.text.sizes import clip
from taskmill_planner.types import Deliverable, Finding, Outcome, Task

_NAME = "conversation"
_SCHEMA = object_schema(kind=STRING | {"enum": ["small talk", "question"]}, question=STRING)
_COMPACT_TURNS = 2
_VOICE_TOKENS = 100


def conversation_chain(
    model: Model, agent: Runnable[TaskBrief, Outcome], in_source: InSource
) -> Runnable[TaskBrief, tuple[Outcome, Deliverable]]:
    def converse(brief: TaskBrief) -> tuple[Outcome, Deliverable]:
        if brief.chat and brief.limits.compact:
            finding = _led_by_code(model, agent, brief, brief.chat)
        else:  # the agent alone decides whether a tool is needed
            finding = agent.invoke(brief.model_copy(update={"opening": None})).finding
        said = finding.text or " ".join(
            [phrases_for(brief.objective).no_evidence, *finding.obstacles]
        )
        shown = finding.model_copy(update={"text": said, "found": True, "obstacles": ()})
        ending = FinishingBrief(**dict(brief), criteria=(), findings=(shown,))
        deliverable = finishing_chain(None, in_source).invoke(ending)
        return Outcome(task=brief.task, finding=finding), deliverable

    return RunnableLambda(converse, name=_NAME)


def _led_by_code(
    model: Model, agent: Runnable[TaskBrief, Outcome], brief: TaskBrief, chat: Chat
) -> Finding:
    """A small model first writes the question out in full, then looks it up as any other task."""
    question = _in_full(model, brief, chat)
    if question is None:
        said = _voice(model, brief, chat.persona or "a helpful research assistant", "")
        text, _ = Ledger(brief.objective, brief.today).check(said)
        return Finding(task_id=brief.task.id, title=brief.task.title, text=text, found=bool(text))
    plain = {"chat": None, "dependencies": (), "task": Task(id=brief.task.id, title=question)}
    finding = agent.invoke(brief.model_copy(update=plain)).finding
    if not finding.quotes:
        return finding.model_copy(update={"text": "", "found": False})
    if not chat.persona:
        return finding
    facts = f"Fact: {question} {finding.answer or without_markers(finding)}\n\n"
    comment = Ledger(brief.objective).mark_unstated(
        _voice(model, brief, chat.persona, facts), finding.quotes
    )
    return finding.model_copy(update={"text": f"{finding.text}\n\n{comment}".strip()})


def _in_full(model: Model, brief: TaskBrief, chat: Chat) -> str | None:
    """The message as a question that stands alone; None if it is small talk."""
    recent = [f for f in (*brief.dependencies, *chat.history) if f.quotes][-_COMPACT_TURNS:]
    history = "\n".join(
        f"User: {f.title}\nYou: {clip(f.answer or without_markers(f), 60)}" for f in recent
    )

    def request(room: int) -> Request:
        messages = prompts.fit("compact_message", room, history=history, message=brief.task.title)
        return Request(_NAME, messages, _SCHEMA)

    reply = ask(model, brief.limits.window_tokens, brief.limits.reply_tokens, request)
    data = json_object(reply.text, "kind") or {}
    if data.get("kind") == "small talk":
        return None
    question = as_title(data.get("question"))
    return question if question and same_script(question, brief.task.title) else brief.task.title


def _voice(model: Model, brief: TaskBrief, persona: str, facts: str) -> str:
    def request(room: int) -> Request:
        values = {"persona": persona, "facts": facts, "message": brief.task.title}
        return Request(_NAME, prompts.fit("compact_voice", room, **values))

    reply = ask(model, brief.limits.window_tokens, _VOICE_TOKENS, request)
    return whole_sentences(reply.text) if reply.cut_off else reply.text
