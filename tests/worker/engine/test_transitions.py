"""Whatever happens to an objective, in whatever order, its record stays sound and it can end."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from taskmill.engine import transitions as t
from taskmill.engine.scheduling import schedule
from taskmill.store.records import (
    Approval,
    Budget,
    Decision,
    ModelRef,
    Objective,
    StopReason,
    TableState,
)
from taskmill_config.errors import UsageError
from taskmill_planner.types import Criterion, Task

EVENTS = ["commit"] * 5 + ["park", "spend", "break", "decide", "pause", "resume", "more", "cancel"]
EVENTS += ["obstruct", "retry", "refuse"]


def commit(objective, step, choose):
    if step == "plan":
        first = 10 * objective.round + 1
        ids = [f"t{first + n}" for n in range(choose([0, 1, 3]))]
        new = [
            Task(id=i, title=i, depends_on=ids[:n][-choose([1, 2]) :: 2]) for n, i in enumerate(ids)
        ]
        criteria = [Criterion(text="c", met=choose([False, False, False, True]))]
        tasks, progressed = objective.open + new, choose([True, False])
        t.planned(objective, criteria, tasks, progressed=progressed, dead_end=StopReason.STALLED)
    elif step in ("finish", "assemble"):
        t.finished(objective, step, objective.criteria)
    elif objective.steps[step] == "part":
        ending = choose(["done", "done", "excluded", "failed"])
        t.part_ended(objective, step, ending, error=choose(["", "No."]) * (ending == "failed"))
    elif step not in objective.tables and choose([False, True]):
        task, count = next(x for x in objective.open if x.id == step), choose([0, 1, 3, 6])
        sample = choose([None, None, 2]) if count > 2 else None
        objective.tables[step] = TableState(
            task=task, prefix=f"{step}.", count=count, sample=sample, spread=sample or 0
        )
        t.divided(objective, step)
    elif choose([False, False, True]):
        t.task_failed(objective, next(x for x in objective.open if x.id == step), "refused")
    else:
        t.executed(objective, step)


def happen(objective, event, choose):
    """A step may end after a pause or a cancel, since its call was in flight."""
    step = choose(list(objective.steps)) if objective.steps else None
    working = step not in (None, "finish", "assemble")
    if event == "commit" and step:
        commit(objective, step, choose)
    elif event == "park" and working:
        t.parked(objective, Approval(id=f"{step}-1", step=step, tool=None, arguments={}, reason=""))
    elif event == "spend" and working:
        t.out_of_budget(objective, step, StopReason.MAX_TOKENS, objective.budget)
    elif event == "break" and step in ("plan", "finish", "assemble"):
        t.broke(objective, step, "a bug")
    elif event == "refuse" and step not in (None, "assemble"):
        t.refused(objective, step, "No.")
    elif event == "obstruct" and step:
        t.obstructed(objective, step, "a bad key")
    else:
        intervene(objective, event, choose)


def intervene(objective, event, choose):
    more = {"max_iterations": objective.budget.max_iterations + 1, "max_tokens": 2}
    if event == "retry" and objective.failures:
        t.retried(objective, choose(objective.failures).step, "queue")
    elif event == "decide" and objective.pending:
        t.decided(objective, choose(objective.pending).id, Decision(approved=True))
    elif event == "pause":
        t.paused(objective, "asked to")
    elif event in ("resume", "more"):
        budget = objective.budget.model_copy(update=more if event == "more" else {})
        t.resumed(objective, "queue", budget)
    elif event == "cancel":
        t.cancelled(objective)


def check(objective):
    budget, open_ids = objective.budget, {task.id for task in objective.open}
    parts = {p.step(n): i for i, p in objective.parts.items() for n in p.open}
    assert len(objective.steps) <= budget.max_parallel
    assert 0 <= objective.iterations + len(objective.started) + len(parts) <= budget.max_iterations
    for p in objective.parts.values():
        waiting = [*p.open, *p.again, *p.retriable]
        assert len(set(waiting)) == len(waiting) and set(waiting) <= set(range(1, p.count + 1))
        assert p.failed >= 0 and p.worked + len(p.open) + len(p.again) <= p.count
        assert (objective.state == "done") <= (p.worked == p.count and not p.retriable)
    assert set(objective.started) <= open_ids and len(open_ids) == len(objective.open)
    assert len(objective.steps) == 1 or {parts.get(s, s) for s in objective.steps} <= open_ids
    assert not any(open_ids & set(x.depends_on) for x in objective.open if x.id in objective.steps)
    assert (objective.state == "done") <= (objective.stop_reason == "met")
    assert objective.state.finished <= (objective.stop_reason is not None)
    assert (objective.state == "cancelled") == (objective.stop_reason == "cancelled")
    assert (objective.state in ("queued", "running")) <= bool(objective.steps)
    assert (objective.state == "waiting") <= (bool(objective.pending) and not objective.steps)


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(EVENTS), min_size=8, max_size=40), st.randoms(use_true_random=False)
)
def test_any_order_of_events(events, random):
    limits = {"max_iterations": random.choice([4, 12]), "max_parallel": random.choice([1, 2, 3])}
    budget = Budget(max_tokens=1, max_cost=None, max_time=1, **limits)
    objective = Objective(
        id="o", text="", created_at=0, model=ModelRef(name="m"), budget=budget, queue="queue"
    )
    schedule(objective)
    for event in events:
        changed = objective.model_copy(deep=True)
        with suppress(UsageError):
            happen(changed, event, random.choice)
            objective = changed
        check(objective)
    for _ in range(200):
        if objective.state.finished:
            break
        event = {"paused": "resume", "waiting": "decide"}.get(objective.state, "commit")
        happen(objective, event, random.choice)
        check(objective)
    assert objective.state.finished
