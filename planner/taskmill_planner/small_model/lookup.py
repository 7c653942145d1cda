"""A hard question as a chain of simple ones, which is all that a small model answers well."""

from collections.abc import Callable, Sequence

from taskmill_planner.briefs import TaskBrief, Wanted
from taskmill_planner.evidence.ledger import Ledger, without_markers
from taskmill_planner.small_model.comparisons import Comparison, comparison
from taskmill_planner.small_model.questions import first_hop
from taskmill_planner.text.words import escaped, names, term_set
from taskmill_planner.types import Finding, Outcome

_MOST_HOPS = 3
_LONGEST_NAME = 80


def look_up(agent: Callable[[TaskBrief], Outcome], brief: TaskBrief) -> Outcome:
    outcomes: list[Outcome] = []

    def ask(question: str, wanted: Wanted) -> Finding:
        task = brief.task.model_copy(update={"title": question})
        outcomes.append(agent(brief.model_copy(update={"task": task, "wanted": wanted})))
        return outcomes[-1].finding

    question = brief.task.title
    compared = comparison(question)
    finding = _compare(ask, question, compared) if compared else _follow(ask, question)
    obstacles = tuple(dict.fromkeys(said for o in outcomes for said in o.finding.obstacles))
    finding = finding.model_copy(update={"title": question, "obstacles": obstacles})
    return Outcome(task=brief.task, finding=finding, subtasks=outcomes[-1].subtasks)


def _compare(ask: Callable[[str, Wanted], Finding], question: str, how: Comparison) -> Finding:
    parts: list[Finding] = []
    for subject in how.subjects if how.part else ():
        part = how.part.format(subject)
        parts.append(ask(part, Wanted(options=how.part_options, about=(subject,))))
        if not parts[-1].quotes:
            break
    else:
        if parts and (answer := how.settle(*map(without_markers, parts))):
            return _concluded(answer, parts)
    return ask(question, Wanted(options=how.options, about=how.subjects))


def _follow(ask: Callable[[str, Wanted], Finding], question: str) -> Finding:
    """The question is asked whole first. Each step of a chain is another chance to go wrong."""
    whole = ask(question, Wanted())
    steps: list[Finding] = []
    left = question
    while len(steps) < _MOST_HOPS and (hop := first_hop(left)):
        step = ask(hop.question, Wanted())
        name = without_markers(step).rstrip(".")
        if not (step.quotes and _is_a_new_name(name, left)):
            break
        steps.append(step)
        left = hop.rest(name)
    if not steps or _goes_through(whole, without_markers(steps[-1])):
        return whole
    last = ask(left, Wanted())
    return _concluded(without_markers(last), [*steps, last]) if last.quotes else whole


def _goes_through(finding: Finding, name: str) -> bool:
    """Whether its evidence is on what the question describes, and it doesn't just stop there."""
    named, answer = term_set(name), term_set(without_markers(finding))
    if not finding.quotes or answer <= named or named <= answer:
        return False
    last = finding.quotes[-1].passage
    return len(named & term_set(last.heading, last.text)) * 2 > len(named)


def _is_a_new_name(answer: str, question: str) -> bool:
    is_name = len(answer) <= _LONGEST_NAME and names(f"of {answer}")
    return bool(is_name and term_set(answer) - term_set(question))


def _concluded(answer: str, steps: Sequence[Finding]) -> Finding:
    ledger = Ledger(answer)
    lines = [f"- {escaped(step.title)} {ledger.adopt(step)}" for step in steps]
    text = "\n".join([answer, "", *lines])
    return steps[-1].model_copy(update={"answer": answer, "text": text, "quotes": ledger.quotes})
