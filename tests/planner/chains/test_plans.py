"""Reading plans and orders out of whatever a model sends."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskmill_planner.agent.protocols import read_move
from taskmill_planner.briefs import PlanningBrief, Proposal, Proposals
from taskmill_planner.chains.creation import creation_chain
from taskmill_planner.chains.new_tasks import screen
from taskmill_planner.chains.prioritization import reorder
from taskmill_planner.llm.replies import without_reasoning
from taskmill_planner.llm.requests import Reply
from taskmill_planner.runtime import Runtime
from taskmill_planner.types import Criterion, Limits, Task

BRIEF = PlanningBrief(
    objective="Open a shop", today="2026-01-01", limits=Limits(window_tokens=8192)
)
TITLES = ["Rent 2.5 rooms", "Learn C++ for $3.50"]
AS_JSON = json.dumps(
    {"tasks": [{"title": title, "criteria": [1], "after": []} for title in TITLES]}
)
TASKS = [Task(id=f"t{n}", title=title) for n, title in enumerate("ABC", start=1)]
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                ["tasks", "title", "criteria", "after", "text", "tool", "input", "order"]
            ),
            inner,
            max_size=3,
        )
    ),
)


def runtime(model):
    return Runtime(model, use_tool=None, similarity=lambda *_: None, in_source=None)


def proposed(text, cut_off=False):
    calls = []

    def model(request):
        calls.append(request)
        return Reply(text=without_reasoning(text), cut_off=cut_off)

    plan = creation_chain(runtime(model)).invoke(BRIEF)
    assert len(calls) == 1
    return [proposal.title for proposal in plan.tasks]


@pytest.mark.parametrize("preamble", ["", "Sure. Here it is:\n\n"])
@pytest.mark.parametrize(
    "form",
    ["{n}) {}", "- {}", "#. {}", "**{n}. {}**", "{n}. {n}. {}", "{n}、{}", "{n}. **{}**", "* {}"],
)
def test_a_list_is_read_without_its_markers(preamble, form):
    lines = [form.format(title, n=n) for n, title in enumerate(TITLES, start=1)]
    assert proposed(preamble + "\n".join(lines) + "\n\nGood luck!") == TITLES


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{AS_JSON}\n```",
        f"Here is my plan [1]: {AS_JSON} I hope {{this}} helps.",
        f'<think>Maybe {{"tasks": ["Wrong"]}}</think>{AS_JSON}',
        f"1. Wrong\n</think>\n{AS_JSON}",
        AS_JSON.replace("}]}", "},]}"),
        AS_JSON.replace('"', "'"),
        json.dumps(TITLES),
        f"Sure. Here it is: 1. {TITLES[0]}\n   - a detail\n2. {TITLES[1]}",
    ],
)
def test_a_wrapped_plan_is_read_without_another_call(text):
    assert proposed(text) == TITLES


@given(st.integers(1, len(AS_JSON) - 1))
def test_a_fragment_of_cut_off_json_is_never_a_task(length):
    found = proposed(AS_JSON[:length], cut_off=True)
    assert found == TITLES[: len(found)]
    assert len(found) >= AS_JSON[:length].count("}")


def test_a_fragment_of_a_cut_off_list_is_never_a_task():
    assert proposed("1. Rent a room\n2. Buy an ov", cut_off=True) == ["Rent a room"]


@pytest.mark.parametrize(
    ("reply", "order"),
    [
        ('{"order": ["t3", "t1"]}', "CAB"),
        ('{"order": ["t9", "t2", "t2"]}', "BAC"),
        ("1. t3: renamed\n2. t1", "CAB"),
        ("I like turtles", "ABC"),
    ],
)
def test_the_prioritizer_can_only_reorder(reply, order):
    assert "".join(task.title for task in reorder(TASKS, reply)) == order


@given(JSON_VALUES.map(json.dumps) | st.text(min_size=1), st.booleans())
def test_any_reply_can_be_read(text, cut_off):
    reply = Reply(text=text, cut_off=cut_off)
    assert sorted(reorder(TASKS, text), key=lambda task: task.id) == TASKS
    assert creation_chain(runtime(lambda _: reply)).invoke(BRIEF).criteria
    move = read_move(reply, {})
    assert not (move.calls and move.answer)


@given(st.lists(st.tuples(st.integers(0, 5), st.lists(st.integers(-1, 8), max_size=4)), max_size=8))
def test_screened_tasks_are_distinct_and_can_all_run(drawn):
    proposals = [Proposal(title=f"Job {n}", criteria=(0,), after=after) for n, after in drawn]
    plan = Proposals(criteria=(Criterion(text="Open"),), tasks=proposals)
    tasks = screen(runtime(None), BRIEF, plan)
    assert len(tasks) == len({task.title for task in tasks}) == max(1, len(dict(drawn)))
    done = set()
    for _ in tasks:
        done |= {task.id for task in tasks if done >= set(task.depends_on)}
    assert len(done) == len(tasks)
