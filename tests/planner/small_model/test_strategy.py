"""When the strategy is chosen, and how it plans, hands over to the agent and converses."""

import random

import pytest

from support.nonsense import NONSENSE
from support.script import ONLY_QUOTES, cite, plan, results_in, text_of
from taskmill.models.endpoints import endpoint_for
from taskmill_config.loading import load_settings
from taskmill_planner.small_model.planning import Kind
from taskmill_planner.small_model.strategy import SmallModelStrategy


@pytest.mark.parametrize(
    ("prompts", "small"),
    [("auto", ["m.gguf", "a:3b"]), ("full", []), ("compact", ["big", "m.gguf", "a:3b", "a-70B"])],
)
def test_it_is_chosen_by_the_models_size_or_by_the_setting(model, prompts, small):
    model.models = [{"id": "big"}, {"id": "m.gguf", "meta": {"n_params": 10**9}}]
    settings, names = load_settings(prompts=prompts), ["big", "m.gguf", "a:3b", "a-70B"]
    chosen = {name: endpoint_for(name, settings).strategy for name in names}
    assert [name for name in names if isinstance(chosen[name], SmallModelStrategy)] == small


@pytest.mark.parametrize("objective", ["Rhyme on rain", "Write a rhyme on today's rain"])
def test_own_work_needs_no_sources_whatever_its_words(run, play, objective):
    play("compose", writing="Rain on tin")
    result = run(objective)
    assert (result.state, result.report) == ("done", "Rain on tin")


def test_each_of_several_questions_is_a_task_that_stands_alone(run, play, script, docs):
    alone = ("What is the toll of the Vell Tunnel?", "Who designed the Golden Gate?")
    answers = {"designed": "Ida Holm", "toll": "7 EUR", "long": "4 km"}

    def reading(asked):
        question = asked.text.rpartition("Question:")[2]
        return {"answer": next(answers[w] for w in answers if w in question), "found": True}

    play(alone=tuple({"question": question} for question in alone), reading=reading)
    script.order = {"order": ["t3", "t1", "t2"]}
    objective = "How long is the Vell Tunnel? What is its toll? Who designed the Orn Bridge?"
    result = run(objective, docs=docs, max_parallel=1)
    assert [(task.title, task.result) for task in result.tasks] == [
        ("Who designed the Orn Bridge?", "Ida Holm"),
        ("How long is the Vell Tunnel?", "4 km"),
        (alone[0], "7 EUR"),
    ]
    assert (result.state, result.answer) == ("done", "4 km; 7 EUR; Ida Holm" + ONLY_QUOTES)


@pytest.mark.parametrize(("kind", "tasks"), [("background", 2), ("request", 3)])
def test_nothing_that_is_asked_is_dropped(run, play, kind, tasks):
    play("compose", writing="Rain", opening={"kind": kind}, alone={"question": "Who signed it?"})
    result = run("Think of a lease. Who signed it? When was it signed?")
    asked = ["Think of a lease.", "Who signed it?", "When was it signed?"]
    assert sorted(task.title for task in result.tasks) == sorted(asked[-tasks:])


def test_questions_with_an_instruction_after_them_stay_one_task(run, play):
    play("compose", writing="Rain")
    assert len(run("Why rain? Why now? Make a poem of these.").tasks) == 1


def test_with_the_users_tools_it_works_as_the_agent(run, play, script):
    def stock(item: str) -> str:
        """Count an item."""
        return "There are 14 kettles."

    def agent(asked):
        if results_in(asked):
            return {"answer": f"14 kettles {cite(asked, '14')}", "found": True}
        return {"answer": "", "found": False, "tool": "stock", "input": "kettle"}

    play()
    script.task = agent
    result = run("How many kettles are there?", tools=[stock])
    assert result.answer == "14 kettles" + ONLY_QUOTES
    assert result.citations[0].source == "tool:stock"


def test_it_carries_on_with_tasks_that_another_strategy_planned(run, play, script, docs):
    script.plan = plan("How long is the Vell Tunnel?", "What is the toll of the Vell Tunnel?")
    script.task, script.review = lambda asked: f"4 km {cite(asked, '4 km')}", {"met": []}
    first = run(docs=docs, max_iterations=1, settings={"prompts": "full"})
    play(reading={"answer": "7 EUR", "found": True})
    result = run(None, resume=first.id, max_iterations=2, web=None)
    assert [task.result for task in result.tasks] == ["4 km", "7 EUR"]


def test_a_message_is_written_out_as_a_question_first(run, play, client, shown, docs):
    play(reading={"answer": "4 km", "found": True})
    researched = run("How long is the Vell Tunnel?", docs=docs).id
    question = {"kind": "question", "question": "What is the toll of the Vell Tunnel?"}
    play(
        message=(question, {"kind": "small talk"}),
        reading={"answer": "7 EUR", "found": True},
        voice=("Only 9 EUR, arr!", "Hi."),
    )
    turn = client.ask(researched, "and its toll?", persona="a pirate")
    assert text_of(turn) == "7 EUR [1]\n\nOnly 9 EUR, arr [unverified]!"
    assert "4 km" in shown("message")[0]
    hello = client.ask(researched, "hello")
    assert (hello.report, {call.kind for call in client.trace(hello.id)}) == ("Hi.", {"model"})


@pytest.mark.parametrize("seed", range(len(NONSENSE)))
def test_no_reply_crashes_or_hangs_a_run(run, script, docs, shop, caplog, seed):
    choose = random.Random(seed).choice
    script.other = lambda _: choose([NONSENSE[seed], choose(NONSENSE), {"kind": choose([*Kind])}])
    objective = choose(["What does Holm play?", "How many orders are there?"])
    result = run(objective, docs=[docs, f"{shop}/orders.csv"] if seed % 4 == 0 else docs)
    assert result.state.finished and result.report
    assert not [record for record in caplog.records if record.levelname == "ERROR"]
