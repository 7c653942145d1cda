"""This module turns proposals into tasks: it drops repeats, gives ids and removes cycles.

Code drops only a proposal that serves no unmet criterion, or repeats a title word for word. One
that merely resembles an earlier task goes to the model.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from taskmill_planner.briefs import PlanningBrief, Proposal, Proposals
from taskmill_planner.evidence.figures import figures
from taskmill_planner.llm.replies import as_numbers
from taskmill_planner.llm.requests import INTEGER, ModelError, array_of, ask_for_json, object_schema
from taskmill_planner.prompts import prompt
from taskmill_planner.runtime import Runtime
from taskmill_planner.text.strings import one_line
from taskmill_planner.text.words import Similarity, names, term_set
from taskmill_planner.types import TablePlan, Task

_LONGEST_TITLE = 1000
_TITLES_KEPT = 4096  # each round compares its proposals with every earlier task
_MAYBE_A_REPEAT = 0.7
_SCHEMA = object_schema(keep=array_of(INTEGER))


def screen(runtime: Runtime, brief: PlanningBrief, proposals: Proposals) -> list[Task]:
    """Return the new tasks, numbered after those that are done or queued."""
    known = [*brief.done, *brief.queued]
    unmet = [at for at, criterion in enumerate(proposals.criteria) if not criterion.met]
    ids = {_wording(task.title): task.id for task in known}
    kept: dict[str, Proposal] = {}
    for proposal in proposals.tasks:
        served = unmet if proposal.criteria is None else proposal.criteria
        wording = _wording(proposal.title)
        if wording and wording not in ids and set(served) & set(unmet):
            kept.setdefault(wording, proposal)
    for wording in _rejected(runtime, brief, kept):
        del kept[wording]
    if not kept and not known:
        return [Task(id="t1", title=one_line(brief.objective), criteria=tuple(unmet))]
    first = max((task.number for task in known), default=0) + 1
    ids |= {wording: f"t{number}" for number, wording in enumerate(kept, start=first)}
    # A task that comes after a repeat comes after the task which that one repeats.
    id_at = {at: ids.get(_wording(p.title)) for at, p in enumerate(proposals.tasks)}
    valid, tasks = set(ids.values()), []
    for wording, proposal in kept.items():
        wanted = dict.fromkeys([*proposal.needs, *map(id_at.get, proposal.after)])
        tasks.append(
            Task(
                id=ids[wording],
                title=proposal.title[:_LONGEST_TITLE],
                criteria=tuple(n for n in unmet if n in (proposal.criteria or unmet)),
                depends_on=tuple(i for i in wanted if i and i in valid),
                parent=proposal.parent,
                approach=proposal.approach,
                query=_query(proposal, brief),
                table=TablePlan() if proposal.is_a_table else None,
            )
        )
    return _without_cycles(tasks)


def _query(proposal: Proposal, brief: PlanningBrief) -> str | None:
    """Return the first search, unless it was written before the results that the task needs."""
    if proposal.parent or not (proposal.after or proposal.needs):
        return proposal.query
    is_informed = not proposal.after and set(proposal.needs) <= {task.id for task in brief.done}
    return proposal.query or "" if is_informed else ""


@lru_cache(_TITLES_KEPT)
def _wording(title: str) -> str:
    return one_line(title[:_LONGEST_TITLE]).casefold().rstrip(".?!。？！")


def _rejected(runtime: Runtime, brief: PlanningBrief, proposals: dict[str, Proposal]) -> set[str]:
    """Return the proposals that the model takes for repeats. If it gives no answer, all stay."""
    by_subjects: dict[tuple[str, ...], list[str]] = {}
    for task in (*brief.done, *brief.queued):
        by_subjects.setdefault(_subjects(task.title), []).append(task.title)
    doubts = {}
    for wording, proposal in proposals.items():
        alike = by_subjects.get(_subjects(proposal.title), [])
        if repeated := _nearest(runtime.similarity, proposal.title, alike):
            doubts[wording] = f"{proposal.title} (already done: {repeated})"
    if not doubts:
        return set()
    listed = "\n".join(f"{n}. {doubt}" for n, doubt in enumerate(doubts.values(), start=1))
    values = {"objective": brief.objective, "tasks": listed}
    try:
        reply = ask_for_json(
            runtime.model, brief.limits, "task_screening", prompt("screening"), _SCHEMA, **values
        )
    except ModelError:
        return set()
    if "keep" not in reply:
        return set()
    keep = as_numbers(reply["keep"])
    return {wording for n, wording in enumerate(doubts, start=1) if n not in keep}


@lru_cache(_TITLES_KEPT)
def _subjects(title: str) -> tuple[str, ...]:
    """Return a title's figures and names. Tasks that differ in these are different tasks."""
    rest = re.sub(r"^[A-Z]\w*", "", title)  # its first capital says nothing
    return (*(figure.text for figure in figures(title)), *names(rest, first_word=True))


def _nearest(similarity: Similarity, title: str, earlier: Sequence[str]) -> str | None:
    """Return the earlier title that this one may repeat.

    Embeddings can only raise a doubt: to them, profit is as near revenue as rival is competitor.
    """
    scores = list(similarity(title, earlier) or (_overlap(title, other) for other in earlier))
    if scores and max(scores) >= _MAYBE_A_REPEAT:
        return earlier[scores.index(max(scores))]
    return None


def _overlap(one: str, other: str) -> float:
    first, second = term_set(one), term_set(other)
    return len(first & second) / max(1, len(first | second))


def _without_cycles(tasks: list[Task]) -> list[Task]:
    """Return the tasks without any dependency that closes a cycle. Later tasks choose first."""
    needs: dict[str, list[str]] = {task.id: [] for task in tasks}
    for task in reversed(tasks):
        for wanted in task.depends_on:
            reached, frontier = {wanted}, [wanted]
            while frontier:
                further = set(needs.get(frontier.pop(), ())) - reached
                reached |= further
                frontier += further
            if task.id not in reached:
                needs[task.id].append(wanted)
    return [task.model_copy(update={"depends_on": tuple(needs[task.id])}) for task in tasks]
