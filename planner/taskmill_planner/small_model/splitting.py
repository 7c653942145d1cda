"""Task creation with a small model, which can split an objective into parts and little more."""

import re

from taskmill_planner import prompts
from taskmill_planner.briefs import Plan, PlanningBrief, Proposal
from taskmill_planner.chains.planning import ask_for_a_plan
from taskmill_planner.llm.replies import (
    as_list,
    as_text,
    as_title,
    json_object,
)
from taskmill_planner.llm.requests import (
    STRING,
    Model,
    array_of,
    object_schema,
)
from taskmill_planner.small_model.comparisons import comparison
from taskmill_planner.small_model.requests import asks_for_a_verdict, asks_for_own_work
from taskmill_planner.text.language import phrases_for, same_script
from taskmill_planner.text.words import is_question, names, one_line, term_set
from taskmill_planner.types import Criterion

# No model knows the present, though a small one takes any "Write …" for a creative task.
_NOW = re.compile(
    r"\b(?:today|tonight|tomorrow|yesterday|now|current(?:ly)?|latest|recent(?:ly)?|news"
    r"|this (?:week|month|year))\b|今日|明日|今天|明天|最新|現在|现在",
    re.IGNORECASE,
)
_SECOND_QUESTION = re.compile(
    r"(?:, and|;) (?:which|who)\b|(?:\band|;) (?:what|when|where|why|how)\b|[?？].*[?？]", re.DOTALL
)
_SCHEMA = object_schema(
    needs={"type": "string", "enum": ["facts", "writing", "arithmetic"]},
    questions=array_of(STRING, most=5),
)


def split(model: Model, brief: PlanningBrief) -> Plan:
    """Each part is a criterion, and a task."""
    objective = brief.objective
    splits = not (brief.about_tables or brief.is_report or comparison(objective))
    splits = splits and bool(brief.feedback or _has_parts(objective))
    own_work = not brief.has_sources and asks_for_own_work(objective)
    asks = not own_work and (splits or not brief.has_sources)
    needs, parts = _parts(model, brief) if asks else ("", [])
    own_work |= needs in ("writing", "arithmetic") and not _NOW.search(objective)
    needs_evidence = brief.has_sources or not own_work
    if len(parts) < 2 or not (splits and needs_evidence):
        parts = [one_line(objective)]
    parts = [_in_context(part, objective) for part in parts]
    unreachable = [phrases_for(objective).verdict] * (
        needs_evidence and asks_for_a_verdict(objective)
    )
    return Plan(
        criteria=tuple(
            Criterion(text=text, needs_evidence=needs_evidence) for text in (*parts, *unreachable)
        ),
        proposals=tuple(Proposal(title=part, criteria=(n,)) for n, part in enumerate(parts)),
    )


def _parts(model: Model, brief: PlanningBrief) -> tuple[str, list[str]]:
    """What kind of work the model thinks it is, and its questions that keep to the objective."""
    values = {"objective": brief.objective, "feedback": "".join(f" ({f})" for f in brief.feedback)}
    reply = ask_for_a_plan(
        model, brief, _SCHEMA, lambda room: prompts.fit("compact_creation", room, **values)
    )
    data = json_object(reply.text, "needs", "questions", cut_off=reply.cut_off) or {}
    asked = dict.fromkeys(as_title(item) for item in as_list(data.get("questions")))
    wanted = term_set(brief.objective, *brief.feedback)
    parts = [q for q in asked if same_script(q, brief.objective) and term_set(q) & wanted]
    return as_text(data.get("needs")), parts


def _has_parts(objective: str) -> bool:
    """A single question is best left whole, however long: the executor follows its chain."""
    if _SECOND_QUESTION.search(objective):
        return True
    return not is_question(objective) and bool(re.search(r"\band\b|[,;，]|と、", objective))


def _in_context(part: str, objective: str) -> str:
    """A part such as "When did it open?" is given the names that it left behind."""
    named = names(objective)
    return f"{part} ({', '.join(named)})" if named and not names(part) else part
