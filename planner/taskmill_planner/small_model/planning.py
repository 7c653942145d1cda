"""Task creation with a small model, which can say what kind of request it is, and little more."""

from enum import StrEnum

from langchain_core.runnables import Runnable, RunnableLambda

from taskmill_planner.briefs import PlanningBrief, Proposal, Proposals, TaskBrief
from taskmill_planner.chains.creation import PURPOSE
from taskmill_planner.chains.criteria import judge
from taskmill_planner.llm.requests import STRING, ModelError
from taskmill_planner.runtime import Runtime
from taskmill_planner.small_model.forms import fill_in
from taskmill_planner.small_model.phrases import phrase
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Criterion


class Kind(StrEnum):
    QUESTION = "question"
    SUMMARY = "summary"
    BRIEFING = "briefing"
    ADVICE = "advice"
    COMPOSE = "compose"


def kind_of(runtime: Runtime, brief: PlanningBrief | TaskBrief, request: str) -> Kind:
    """With documents, all work must rest on them. Without the model's word, it is a question."""
    kinds = [kind for kind in Kind if kind is not Kind.COMPOSE or not brief.sources.has_documents]
    try:
        reply = fill_in(runtime, brief, "kind", {"kind": STRING | {"enum": kinds}}, request=request)
    except ModelError:
        return Kind.QUESTION
    return next((kind for kind in kinds if kind == reply.get("kind")), Kind.QUESTION)


def creation_chain(runtime: Runtime) -> Runnable[PlanningBrief, Proposals]:
    def create(brief: PlanningBrief) -> Proposals:
        if not brief.criteria:
            return _first_plan(runtime, brief)
        # Its reviews are no better than a guess, so code alone judges.
        return Proposals(criteria=judge(brief.criteria, brief.done + brief.queued, brief.findings))

    return RunnableLambda(create, name=PURPOSE)


def _first_plan(runtime: Runtime, brief: PlanningBrief) -> Proposals:
    """The objective is the one task. The user's word on a rejected plan can change its kind."""
    title = one_line(brief.objective)
    kind = kind_of(runtime, brief, " ".join([brief.objective, *brief.feedback]))
    criteria = [Criterion(text=title, needs_evidence=kind is not Kind.COMPOSE)]
    if kind is Kind.ADVICE:  # which no task serves, so that the report says that it is missing
        criteria.append(Criterion(text=phrase("advice", brief.objective)))
    task = Proposal(title=title, criteria=(0,), approach=kind)
    return Proposals(criteria=tuple(criteria), tasks=(task,))
