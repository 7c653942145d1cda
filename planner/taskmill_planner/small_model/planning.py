"""This module creates tasks with a small model, which only says what kind a request is."""

from collections.abc import Sequence
from enum import StrEnum
from itertools import dropwhile

from langchain_core.runnables import Runnable, RunnableLambda

from taskmill_planner.briefs import PlanningBrief, Proposal, Proposals, TaskBrief
from taskmill_planner.chains.creation import PURPOSE
from taskmill_planner.chains.criteria import judge
from taskmill_planner.chains.plans import MOST_TASKS
from taskmill_planner.llm.replies import as_title
from taskmill_planner.llm.requests import STRING, ModelError
from taskmill_planner.runtime import Runtime
from taskmill_planner.small_model.forms import fill_in
from taskmill_planner.small_model.phrases import phrase
from taskmill_planner.text.sentences import is_a_question, sentences
from taskmill_planner.text.strings import one_line
from taskmill_planner.text.words import term_set
from taskmill_planner.types import Criterion


class Kind(StrEnum):
    QUESTION = "question"
    SUMMARY = "summary"
    BRIEFING = "briefing"
    ADVICE = "advice"
    COMPOSE = "compose"


def kind_of(runtime: Runtime, brief: PlanningBrief | TaskBrief, request: str) -> Kind:
    """Return the kind of a request. If the model doesn't say, it is a question.

    With documents it is never free composition, as all work must rest on them.
    """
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
    """Return a task for each request. Feedback on a rejected plan can change their kinds."""
    criteria: list[Criterion] = []
    tasks = []
    for request in _requests(runtime, brief):
        kind = kind_of(runtime, brief, " ".join([request, *brief.feedback]))
        title = one_line(request)
        tasks.append(Proposal(title=title, criteria=(len(criteria),), approach=kind))
        criteria.append(Criterion(text=title, needs_evidence=kind is not Kind.COMPOSE))
    if any(task.approach == Kind.ADVICE for task in tasks):
        # No task serves this one, so that the report says that it is missing.
        criteria.append(Criterion(text=phrase("advice", brief.objective)))
    return Proposals(criteria=tuple(criteria), tasks=tuple(tasks))


def _requests(runtime: Runtime, brief: PlanningBrief) -> list[str]:
    """Return each question of the objective by itself, or else the whole objective.

    A small model answers only one question at a time.
    """
    said = list(dict.fromkeys(sentences(brief.objective)))
    questions = list(dropwhile(lambda sentence: not is_a_question(sentence), said))
    if not (1 < len(questions) <= MOST_TASKS and all(map(is_a_question, questions))):
        return [brief.objective]
    first = len(said) - len(questions)
    opening = " ".join(said[:first])
    requests = [opening] if opening and _asks_for_work(runtime, brief, opening) else []
    for at in range(first, len(said)):
        alone = _standing_alone(runtime, brief, said[:at], said[at])
        requests.append(said[at] if alone in requests else alone)
    return requests


def _asks_for_work(runtime: Runtime, brief: PlanningBrief, text: str) -> bool:
    """Return whether a text is a request. In doubt it is, as a dropped one would go unnoticed."""
    fields = {"kind": STRING | {"enum": ["background", "request"]}}
    try:
        return fill_in(runtime, brief, "opening", fields, text=text).get("kind") != "background"
    except ModelError:
        return True


def _standing_alone(
    runtime: Runtime, brief: PlanningBrief, before: Sequence[str], question: str
) -> str:
    """Return a question with its "they" or "there" spelled out from the sentences before it.

    A rewording that brings in new words is not taken.
    """
    if not before:
        return question
    values = {"before": " ".join(before), "question": question}
    try:
        reply = fill_in(runtime, brief, "alone", {"question": STRING}, **values)
    except ModelError:
        return question
    written = as_title(reply.get("question"))
    is_faithful = term_set(question) <= term_set(written) <= term_set(*before, question)
    # The question word, such as "who" or "when", must stay the same.
    asks_alike = " " not in question or written.split()[:1] == question.split()[:1]
    return written if written and is_faithful and asks_alike else question
