"""Task creation with a small model, which can say what kind of request it is, and little more."""

from enum import StrEnum

from langchain_core.runnables import Runnable, RunnableLambda

from taskmill_planner.briefs import PlanningBrief, Proposal, Proposals, TaskBrief
from taskmill_planner.chains.creation import PURPOSE
from taskmill_planner.chains.criteria import judge
from taskmill_planner.llm.replies import as_list, as_title
from taskmill_planner.llm.requests import STRING, ModelError, array_of
from taskmill_planner.runtime import Runtime
from taskmill_planner.small_model.forms import fill_in
from taskmill_planner.small_model.phrases import phrase
from taskmill_planner.text.strings import one_line
from taskmill_planner.text.words import term_set
from taskmill_planner.types import Criterion

_MOST_PARTS = 5


class Kind(StrEnum):
    QUESTION = "question"
    TWO_QUESTIONS = "two"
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
    """Each part of the objective is a criterion, and a task."""
    kind, titles = kind_of(runtime, brief, brief.objective), [one_line(brief.objective)]
    if kind is Kind.TWO_QUESTIONS or brief.feedback:
        parts = _parts(runtime, brief)
        if len(parts) > 1:
            kind, titles = Kind.QUESTION, parts
    needs_evidence = kind is not Kind.COMPOSE
    criteria = [Criterion(text=title, needs_evidence=needs_evidence) for title in titles]
    if kind is Kind.ADVICE:  # which no task serves, so that the report says that it is missing
        criteria.append(Criterion(text=phrase("advice", brief.objective)))
    tasks = [Proposal(title=t, criteria=(at,), approach=kind) for at, t in enumerate(titles)]
    return Proposals(criteria=tuple(criteria), tasks=tuple(tasks))


def _parts(runtime: Runtime, brief: PlanningBrief) -> list[str]:
    """A question that shares no word with the request is from the examples, or made up."""
    request = " ".join([brief.objective, *(f"({said})" for said in brief.feedback)])
    fields = {"questions": array_of(STRING, most=_MOST_PARTS)}
    try:
        reply = fill_in(runtime, brief, "parts", fields, request=request)
    except ModelError:
        return []
    asked = dict.fromkeys(map(as_title, as_list(reply.get("questions"))[:_MOST_PARTS]))
    return [question for question in asked if term_set(question) & term_set(request)]
