"""The conversation chain has the agent reply to a message, instead of doing a task."""

from langchain_core.runnables import Runnable, RunnableLambda

from taskmill_planner.agent.loop import Agent
from taskmill_planner.briefs import FinishingBrief, TaskBrief
from taskmill_planner.chains.draft import Draft, read_draft
from taskmill_planner.chains.final_report import CitedDraft, deliver, opening
from taskmill_planner.chains.report import assembled
from taskmill_planner.deliverable import Deliverable
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.llm.requests import Model
from taskmill_planner.runtime import Runtime
from taskmill_planner.text.language import phrases_for
from taskmill_planner.types import Outcome

PURPOSE = "conversation"


def conversation_chain(runtime: Runtime) -> Runnable[TaskBrief, Outcome]:
    def converse(brief: TaskBrief) -> Outcome:
        """Reply with no first search, as the agent alone decides whether a message needs one."""
        return Agent(runtime, brief).work()

    return RunnableLambda(converse, name=PURPOSE)


def checked_reply(
    runtime: Runtime, writer: Model | None, brief: TaskBrief, ending: FinishingBrief, said: Outcome
) -> tuple[Outcome, Deliverable]:
    """Check a reply. The outcome, which later turns remember, is the reply as it then stands."""
    assert brief.chat is not None
    reply, shown, report = said.finding, Numbering(), brief.chat.report
    question, is_a_report = reply.title, brief.chat.revises and reply.found
    if not reply.found:
        text = " ".join([reply.text or phrases_for(brief.objective).no_evidence, *reply.obstacles])
        draft = Draft(text, text)
    elif is_a_report:
        answer, body, _ = read_draft(shown.adopt(reply))
        draft, question = Draft(answer or opening(body), body, reply.is_cut), brief.chat.topic
    else:
        draft = assembled([reply], shown)
    if not is_a_report:
        ending = FinishingBrief(**dict(brief), criteria=(), findings=())
    is_own_work = is_a_report and not (reply.quotes or (report and report.quotes))
    script = CitedDraft(draft, shown, question, reply.found and not is_own_work, is_a_report)
    ending = ending.model_copy(update={"drafts": said.drafts})
    deliverable, quotes = deliver(runtime, writer, ending, script)
    checked = {"text": deliverable.report[: deliverable.body_end], "quotes": quotes}
    return said.model_copy(update={"finding": reply.model_copy(update=checked)}), deliverable
