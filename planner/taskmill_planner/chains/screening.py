"""Turn proposals into tasks: drop repeats and drift, give ids, and untangle dependencies."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from taskmill_planner import prompts
from taskmill_planner.briefs import Plan, PlanningBrief, Proposal
from taskmill_planner.evidence.figures import figures
from taskmill_planner.llm.replies import as_numbers, json_object
from taskmill_planner.llm.requests import (
    INTEGER,
    Model,
    ModelError,
    Request,
    array_of,
    ask,
    object_schema,
)
from taskmill_planner.text.language import same_script
from taskmill_planner.text.words import names, one_line, term_set
from taskmill_planner.types import Task

# How close one text is to each of the others, or None where the embedder can't read it.
Similarity = Callable[[str, Sequence[str]], Sequence[float] | None]

_LONGEST_TITLE = 1000
_TITLES_KEPT = 4096  # each round compares its proposals with every earlier task
_MAYBE_A_REPEAT = 0.7
_MAYBE_DRIFT = 0.2
_WAYS_TO_ASK = term_set("find out list identify determine look up search get gather research check")
_SCHEMA = object_schema(keep=array_of(INTEGER))


def screen(model: Model, similarity: Similarity, brief: PlanningBrief, plan: Plan) -> list[Task]:
    """The new tasks, numbered after those that are done or queued."""
    known = [*brief.done, *brief.queued]
    unmet = [position for position, criterion in enumerate(plan.criteria) if not criterion.met]
    seen = {_essence(task.title): task.id for task in known}
    by_marks: dict[frozenset[str], list[str]] = {}
    for task in known:
        by_marks.setdefault(_marks(task.title), []).append(task.title)
    kept: dict[int, Proposal] = {}
    same_as: dict[int, frozenset[str]] = {}
    doubts: dict[int, str] = {}
    for position, proposal in enumerate(plan.proposals):
        served = unmet if proposal.criteria is None else proposal.criteria
        criteria = tuple(n for n in dict.fromkeys(served) if n in unmet)
        essence = _essence(proposal.title)
        repeated = essence in seen or any(same_as[at] == essence for at in kept)
        same_as[position] = essence
        if proposal.title and criteria and not repeated:
            kept[position] = proposal.model_copy(update={"criteria": criteria})
            alike = by_marks.get(_marks(proposal.title), [])
            if doubt := _doubt(similarity, brief, proposal, alike):
                doubts[position] = f"{proposal.title} ({doubt})"
    for position in doubts.keys() - _second_opinion(model, brief, doubts):
        del kept[position]
    ids = {position: f"t{len(known) + n}" for n, position in enumerate(kept, start=1)}
    seen |= {same_as[position]: task_id for position, task_id in ids.items()}
    stands_for = {position: seen[key] for position, key in same_as.items() if key in seen}
    tasks = [_task(ids[at], proposal, stands_for, known) for at, proposal in kept.items()]
    if not tasks and not known:
        return [Task(id="t1", title=one_line(brief.objective), criteria=tuple(unmet))]
    return _without_rings(tasks)


@lru_cache(_TITLES_KEPT)
def _essence(title: str) -> frozenset[str]:
    """What a task asks, however it is put. "When" and "where" ask different things."""
    return frozenset((term_set(title) - _WAYS_TO_ASK or {title}) | _asks(title))


def _asks(title: str) -> set[str]:
    return {"when", "where", "who", "why", "how"} & set(title.lower().split())


def _doubt(
    similarity: Similarity, brief: PlanningBrief, proposal: Proposal, alike: Sequence[str]
) -> str | None:
    """Embeddings only raise a doubt: to them, profit is as near revenue as rival is competitor."""
    title = proposal.title
    if asks := _asks(title):
        alike = [other for other in alike if _asks(other) in (asks, set())]
    scores = similarity(title, alike) or [_overlap(title, t) for t in alike]
    if scores and max(scores) >= _MAYBE_A_REPEAT:
        return f"already done: {alike[list(scores).index(max(scores))]}"
    aims = [brief.objective, *(criterion.text for criterion in brief.criteria)]
    if proposal.criteria is not None or term_set(title) & term_set(*aims):
        return None
    if not same_script(title, brief.objective):
        return None
    scores = similarity(title, aims) or [1.0]
    return "it may be off the objective" if max(scores) < _MAYBE_DRIFT else None


@lru_cache(_TITLES_KEPT)
def _marks(title: str) -> frozenset[str]:
    """Tasks about different figures or names are different, however close their embeddings."""
    rest = title.partition(" ")[2] if title[:1].isupper() else title
    return frozenset({figure.text for figure in figures(title)} | term_set(*names(f"of {rest}")))


def _overlap(one: str, other: str) -> float:
    first, second = _essence(one), _essence(other)
    return len(first & second) / len(first | second)


def _second_opinion(model: Model, brief: PlanningBrief, doubts: dict[int, str]) -> set[int]:
    """The doubtful proposals that the model stands by. A small model can't tell."""
    if not doubts or brief.limits.compact:
        return set()
    listed = "\n".join(f"{n}. {doubt}" for n, doubt in enumerate(doubts.values(), start=1))

    def request(room: int) -> Request:
        messages = prompts.fit("screening", room, objective=brief.objective, tasks=listed)
        return Request("task_screening", messages, _SCHEMA)

    try:
        reply = ask(model, brief.limits.window_tokens, brief.limits.reply_tokens, request)
    except ModelError:
        return set()
    keep = as_numbers((json_object(reply.text, "keep") or {}).get("keep"))
    return {position for n, position in enumerate(doubts, start=1) if n in keep}


def _task(
    task_id: str, proposal: Proposal, stands_for: dict[int, str], known: Sequence[Task]
) -> Task:
    valid = {task.id for task in known} | set(stands_for.values())
    wanted = [*proposal.needs, *(stands_for.get(position) for position in proposal.after)]
    return Task(
        id=task_id,
        title=proposal.title[:_LONGEST_TITLE],
        criteria=proposal.criteria or (),
        depends_on=tuple(i for i in dict.fromkeys(wanted) if i and i in valid and i != task_id),
        parent=proposal.parent,
    )


def _without_rings(tasks: list[Task]) -> list[Task]:
    """Keep each dependency unless it would close a ring; later tasks keep theirs first."""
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
