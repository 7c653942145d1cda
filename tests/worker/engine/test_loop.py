"""The loop from objective to deliverable: rounds, order, and every way to end."""

import threading

import pytest

from support.script import answer, call, cite, plan, results_in, task, text_of, title_of, unmet
from support.server import Say

QUESTION = "In which city was the designer of the Orn Bridge born?"


def titles(result):
    return [task.title for task in result.tasks]


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("context", [4096, 128_000])
def test_the_whole_loop_with_parallel_tool_calls(run, script, model, docs, api, context):
    def agent(asked):
        if title_of(asked) == "Who designed the Orn Bridge?":
            return f"Ida Holm designed it {cite(asked, 'designed by')}."
        if not results_in(asked):
            return Say(calls=(("Search", {"query": "Vell toll"}), ("Search", {"query": "oboe"})))
        return f"She was born in Leeds {cite(asked, 'born in Leeds')}."

    model.context_tokens = context
    script.plan = plan("Who designed the Orn Bridge?", task("Where was she born?", after=[1]))
    script.task = agent
    script.finish = lambda asked: (
        f"ANSWER: Leeds\n\nIda Holm designed the bridge {cite(asked, 'designed by')}. "
        f"She was born in Leeds {cite(asked, 'born in Leeds')}."
    )

    result = run(QUESTION, docs=[docs], settings={"openai_api": api, "context_tokens": context})

    assert (result.state, result.stop_reason, result.answer) == ("done", "met", "Leeds")
    assert text_of(result) == "Ida Holm designed the bridge [1]. She was born in Leeds [2]."
    assert [(c.n, c.source, c.quote, c.verified) for c in result.citations] == [
        (1, "notes/bridge.md", "The Orn Bridge was designed by Ida Holm.", True),
        (2, "notes/people.md", "Holm was born in Leeds.", True),
    ]
    assert [(c.met, c.tasks) for c in result.criteria] == [(True, ["t1", "t2"])]
    assert len(results_in(model.calls("task")[-1])) == 2
    assert {asked.path for asked in model.asked} == {
        "/v1/responses" if api == "responses" else "/v1/chat/completions"
    }
    usage = result.usage
    assert (usage.iterations, usage.model_calls) == (2, len(model.asked))
    assert (usage.input_tokens + usage.output_tokens, usage.cost_usd) == (model.tokens, None)


@pytest.mark.parametrize("order", [["t1", "t2", "t3"], ["t3", "t2", "t1"]])
def test_the_prioritizer_decides_the_order_of_execution(run, script, model, order):
    by_id = {"t1": "Alpha", "t2": "Bravo", "t3": "Charlie"}
    script.plan, script.order = plan(*by_id.values()), {"order": order}
    run(max_parallel=1)
    assert [title_of(asked) for asked in model.calls("task")] == [by_id[i] for i in order]


@pytest.mark.parametrize(
    ("tasks", "parallel"), [(["Alpha", "Bravo"], 2), (["Alpha", task("Bravo", after=[1])], 1)]
)
def test_prioritization_is_skipped_when_order_cannot_matter(run, script, model, tasks, parallel):
    script.plan = plan(*tasks)
    assert run(max_parallel=parallel).usage.iterations == 2
    assert not model.calls("order")


def test_independent_tasks_run_at_once(run, script):
    meeting = threading.Barrier(3, timeout=30)
    script.plan = plan("Alpha", "Bravo", "Charlie")
    script.task = lambda asked: f"Arrived as number {meeting.wait()}"
    assert [task.state for task in run(max_parallel=3).tasks] == ["done"] * 3


def test_a_finding_leads_to_a_new_task(run, script, docs):
    def agent(asked):
        words = "born in Leeds" if "Ida Holm" in title_of(asked) else "designed by Ida Holm"
        return f"It says {words} {cite(asked, words)}."

    script.plan, script.task = plan("Who designed the Orn Bridge?"), agent
    script.review = (lambda asked: unmet(*["Where was Ida Holm born?"] * ("Holm" in asked.text)),)
    result = run(QUESTION, docs=docs)
    assert titles(result) == ["Who designed the Orn Bridge?", "Where was Ida Holm born?"]
    assert result.state == "done"


def test_a_todo_call_queues_subtasks(run, script):
    script.task = (call("TODO", tasks="1. Price the flour\n2. Price the ovens"), "I split it up.")
    result = run(max_parallel=1)
    assert [(t.title, t.parent, t.state) for t in result.tasks[1:]] == [
        ("Price the flour", "t1", "done"),
        ("Price the ovens", "t1", "done"),
    ]


def test_a_task_gets_its_dependencys_result_and_never_a_neighbours(run, script, model, docs):
    def agent(asked):
        return f"TOLLRESULT 7 EUR {cite(asked, 'toll')}" if "toll" in title_of(asked) else "No idea"

    script.plan = plan("Find the toll", "Find the tunnel's length", task("Double it", after=[1]))
    script.task = agent
    run(docs=docs, max_parallel=1)
    prompts = {title_of(asked): asked.text for asked in model.calls("task")}
    assert "TOLLRESULT 7 EUR" in prompts["Double it"]
    assert "TOLLRESULT" not in prompts["Find the tunnel's length"]


def test_memory_holds_earlier_rounds_of_this_objective_alone(run, script, model):
    script.task = ("The password for the shed is marzipan.",)
    run("Another objective")
    script.plan, script.review = plan("Name the shed", criteria=["A", "B"]), (unmet("Paint it"),)
    script.task = ("The shed is called Walnut.", call("Search", query="shed password"))
    run()
    (found,) = results_in(model.calls("task")[-1])
    assert "Walnut" in found
    assert "marzipan" not in found


@pytest.mark.parametrize(
    ("done", "proposed", "kept"),
    [
        ("List rival bakeries", "Identify competing bakeries", False),
        ("List rival bakeries", "list the rival bakeries.", False),
        ("Revenue in 2023", "Revenue in 2024", True),
        ("Find the revenue of Acme", "Find the revenue of Bolt", True),
        ("Fare from Leeds to York", "Fare from York to Leeds", True),
        ("Read 2025-03-04.md", "Read 2025-04-03.md", True),
        ("東京の人口を調べる", "大阪の名物を調べる", True),
        ("東京の人口を調べる", "東京の人口を調べる。", False),
    ],
)
def test_repeats_are_dropped(run, script, done, proposed, kept):
    script.plan, script.review = plan(done, evidence=True), unmet(proposed)
    assert titles(run()) == [done, proposed][: 1 + kept]


def test_the_model_may_stand_by_a_task_that_only_looks_like_a_repeat(run, script):
    script.plan = plan("Find the revenue of Acme", evidence=True)
    script.review, script.screen = (unmet("Find the profit of Acme"),), {"keep": [1]}
    assert len(run().tasks) == 2


@pytest.mark.parametrize(
    "pair",
    [
        ("Fare from Leeds to York", "Fare from York to Leeds"),
        ("Read 2025-03-04.md", "Read 2025-04-03.md"),
        ("When was Holm born?", "Where was Holm born?"),
        ("List the debts of the buyer to the seller", "List the debts of the seller to the buyer"),
    ],
)
def test_tasks_with_the_same_words_in_one_plan_both_run(run, script, pair):
    script.plan = plan(*pair)
    assert titles(run(max_parallel=1)) == list(pair)


def test_a_doubtful_task_stays_unless_the_model_gives_it_up(run, script):
    script.plan, script.screen = plan("List rival bakeries", evidence=True), "Hard to say."
    script.review = (unmet("Identify competing bakeries"),)
    assert len(run().tasks) == 2


def test_a_round_with_nothing_new_ends_as_stalled(run, script):
    script.plan, script.review = plan("Alpha", "Bravo"), unmet("Alpha")
    result = run()
    assert (result.state, result.stop_reason, len(result.tasks)) == ("partial", "stalled", 2)
    assert "Did: Alpha" in result.report


def test_new_tasks_that_find_nothing_new_end_as_stalled(run, script, model):
    script.plan, script.task = plan("Alpha", "Bravo"), "The same again."
    script.review = lambda asked: unmet(f"Attempt {len(model.asked)}")
    result = run()
    assert (result.stop_reason, result.usage.iterations) == ("stalled", 5)


def test_max_iterations_ends_with_a_deliverable_and_the_rest_in_order(run, script):
    script.plan = plan("Alpha", "Bravo", "Charlie")
    script.order, script.review = {"order": ["t2", "t3", "t1"]}, unmet()
    result = run(max_iterations=1)
    assert (result.state, result.stop_reason) == ("partial", "max_iterations")
    assert [(t.id, t.state) for t in result.tasks] == [
        ("t2", "done"),
        ("t3", "pending"),
        ("t1", "pending"),
    ]
    assert "Did: Bravo" in result.report


def test_the_last_iteration_can_still_meet_the_objective(run, script):
    script.plan = plan("Alpha", "Bravo")
    assert run(max_iterations=2).state == "done"


def test_two_parts_of_three_is_partial_and_names_the_gap(run, script, docs):
    facts = {"Designer": "designed by Ida Holm", "Birthplace": "born in Leeds"}
    script.plan = plan(
        task("Designer", [1]),
        task("Birthplace", [2]),
        task("Shoe size", [3]),
        criteria=["Names the designer", "Names her birthplace", "Gives her shoe size"],
    )
    script.before = lambda asked: (
        call("Search", query="Holm") if title_of(asked) and not results_in(asked) else None
    )
    script.task = lambda asked: (
        f"{fact} {cite(asked, fact)}"
        if (fact := facts.get(title_of(asked)))
        else answer("I could not find this.", found=False)
    )
    result = run(docs=docs)  # the review claims that all three are met
    assert (result.state, [c.met for c in result.criteria]) == ("partial", [True, True, False])
    assert text_of(result).endswith("## Not established\n\n- Gives her shoe size")


def test_a_question_that_the_documents_do_not_answer(run, script, docs):
    script.task = answer("I could not find this.", found=False)
    result = run("Who painted the Orn Bridge?", docs=docs)
    assert (result.state, result.stop_reason, result.citations) == ("partial", "no_evidence", [])
    assert result.report.startswith("No evidence was found")


@pytest.mark.parametrize("after", [([2], [1]), ([1], [9]), (["t7"], [-3, 0])])
def test_rings_and_unknown_dependencies_do_not_deadlock(run, script, after):
    script.plan = plan(task("Alpha", after=after[0]), task("Bravo", after=after[1]))
    assert [task.state for task in run().tasks] == ["done", "done"]


@pytest.mark.parametrize(
    ("objective", "work"),
    [("What is 6 times 7?", "42"), ("Write a haiku about rain", "Rain on tin\nthe cat\nsleeps")],
)
def test_a_trivial_objective_finishes_at_once_without_sources(run, script, objective, work):
    script.plan, script.task = plan(), work
    result = run(objective)
    assert (result.state, result.answer, result.report) == ("done", work, work)
    assert result.usage.model_calls == 2


@pytest.mark.parametrize(
    "reply",
    [
        plan("Check wind and humidity", task("Plan a picnic", criteria=[])),
        plan("Check wind and humidity", task("Plan a picnic", criteria=[4])),
    ],
)
def test_a_task_that_serves_no_criterion_is_dropped(run, script, reply):
    script.plan = reply
    result = run("Write a weather report for San Francisco today")
    assert titles(result) == ["Check wind and humidity"]


def test_a_japanese_objective_gets_a_japanese_report(run, script, tmp_path):
    (tmp_path / "橋.md").write_text("# 青葉橋\n\n青葉橋は佐藤花子が設計した。全長は120メートルだ。")
    script.plan = plan("青葉橋の設計者を調べる", criteria=["設計者", "工費"])
    script.task = lambda asked: f"設計者は佐藤花子です{cite(asked, '設計した')}。"
    script.finish = "ANSWER: 佐藤花子\n\n設計者は佐藤花子です[1]。"
    result = run("青葉橋を設計したのは誰で、工費はいくらですか？", docs="橋.md")
    assert result.markdown() == (
        "設計者は佐藤花子です [1]。\n\n## 確認できなかった点\n\n- 工費\n\n"
        "記述の検証: 1 裏付けあり.\n\n"
        '## 出典\n\n1. 橋.md (青葉橋): "青葉橋は佐藤花子が設計した。"\n'
    )


def test_a_dutch_objective_gets_dutch_headings(run, script, docs):
    script.plan, script.task = plan("Vell Tunnel"), lambda asked: f"4 km {cite(asked, '4 km')}"
    result = run("Wat is de lengte van de tunnel en wie is de eigenaar?", docs=docs)
    assert (result.language, "## Bronnen" in result.markdown()) == ("nl", True)


def test_a_report_may_be_in_another_script_than_its_objective(run, script, docs):
    script.plan, script.task = plan("Vell Tunnel"), lambda asked: f"4 km {cite(asked, '4 km')}"
    script.finish = "ANSWER: 4 km\n\nこのトンネルの長さは4キロメートルです[1]。"
    assert "トンネル" in run("Say in Japanese how long the tunnel is", docs=docs).report


def test_odd_titles_are_stored_prompted_and_shown_unchanged(run, script, model, cli):
    odd = ["Learn C++", "Pay $3.50 or $task", "Use {braces}", "[bold]x[/bold]", "http://a.b/c?d=1"]
    script.plan = plan(*odd)
    result = run(max_parallel=1)
    assert titles(result) == [title_of(asked) for asked in model.calls("task")] == odd
    shown = cli("status", result.id).stdout
    assert all(title in shown for title in odd)


def test_a_cut_off_review_keeps_whole_tasks_and_the_queue(run, script):
    script.plan = plan("Alpha", "Bravo")
    cut = '{"met": [], "tasks": [{"title": "Charlie", "criteria": [1], "after": []}, {"title": "De'
    script.review = (Say(cut, cut_off=True),)
    assert titles(run(max_parallel=1)) == ["Alpha", "Bravo", "Charlie"]
