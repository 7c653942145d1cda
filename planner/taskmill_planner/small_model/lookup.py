"""This module answers a question with a small model.

The model names the form of the answer and reads a few passages. Code then finds the sentences that
it relied on.
"""

from taskmill_planner.briefs import TaskBrief
from taskmill_planner.evidence.check import Checked, Checker
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.llm.replies import as_flag, as_text
from taskmill_planner.llm.requests import BOOLEAN, STRING, ModelError
from taskmill_planner.rendering import render_observation
from taskmill_planner.runtime import Runtime
from taskmill_planner.small_model import guesses
from taskmill_planner.small_model.citing import best_quote, with_citations
from taskmill_planner.small_model.focus import focused
from taskmill_planner.small_model.forms import fill_in
from taskmill_planner.text.words import term_set
from taskmill_planner.types import Finding, Observation

_YES_OR_NO = "yes or no"
# Only the first form constrains the reply. The others give the model something to tell it from.
_FORMS = [_YES_OR_NO, "name", "number", "date", "phrase"]
_FORM_FIELDS = {"asks": STRING, "form": STRING | {"enum": _FORMS}}
_READING_FIELDS = {"answer": STRING, "found": BOOLEAN}
_DECIDING_FIELDS = {"facts": STRING, "answer": STRING | {"enum": ["yes", "no"]}, "found": BOOLEAN}
_LONGEST_CONCLUSION = 4  # letters


def look_up(runtime: Runtime, brief: TaskBrief, found: Observation) -> Finding:
    task, question = brief.task, brief.task.title
    seen = focused(found, question)
    if not seen.passages or guesses.lacks_a_name(question, seen.passages):
        return task.finding("")
    text = render_observation(Observation(passages=seen.passages))
    if _wants_yes_or_no(runtime, brief):
        reply = fill_in(runtime, brief, "deciding", _DECIDING_FIELDS, seen=text, question=question)
    else:
        reply = fill_in(runtime, brief, "reading", _READING_FIELDS, seen=text, question=question)
    answer = as_text(reply.get("answer"))
    if as_flag(reply.get("found")) is False or answer in ("", question):
        return task.finding("")
    shown = Numbering()
    shown.admit(seen, brief.objective)
    if _is_a_conclusion(answer, text):
        text, quotes, _ = _with_premises(answer, question, shown)
    else:
        cited = with_citations(brief, answer, question, shown)
        text, quotes, _ = Checker(brief, shown).check(cited)
    return task.finding(text if quotes else "", quotes)


def _wants_yes_or_no(runtime: Runtime, brief: TaskBrief) -> bool:
    """Return whether the model says that the answer must be yes or no.

    It is asked without the passages, whose names and places would tempt it to answer with one.
    """
    try:
        reply = fill_in(runtime, brief, "form", _FORM_FIELDS, question=brief.task.title)
    except ModelError:
        return False
    return reply.get("form") == _YES_OR_NO


def _is_a_conclusion(answer: str, text: str) -> bool:
    """Return whether the answer is a conclusion such as yes, no or none, in any language.

    Such an answer is a short word that wasn't copied from the text.
    """
    word = answer.lower().rstrip(".。")
    is_new = (
        word.isalpha() and len(word) <= _LONGEST_CONCLUSION and not term_set(word) & term_set(text)
    )
    # The prompt asks for "yes" and "no", which count even if the text happens to contain them.
    return is_new or word in ("yes", "no")


def _with_premises(answer: str, question: str, shown: Numbering) -> Checked:
    """Return the answer with citations of the sentences that it follows from.

    These are the one that has most of the question's terms, and the one that has most of the rest.
    """
    asked = term_set(question)
    first = best_quote(shown.quotes, asked, asked)
    second = first and best_quote(shown.quotes, asked - term_set(first.text), asked)
    used = Numbering()
    markers = used.cite(shown.with_links([quote for quote in (first, second) if quote]))
    return Checked(answer + markers, used.quotes)
