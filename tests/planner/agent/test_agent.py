"""The executor: its protocols, its mistakes, and what counts as evidence."""

import random
from pathlib import Path

import pytest

import taskmill
from support.nonsense import NONSENSE
from support.script import answer, call, cite, judging, plan, results_in, text_of, title_of, unmet
from support.server import Fail, Say

SEARCHES = {
    "tools": call("Search", query="oboe"),
    "json": {"answer": "", "tool": "Search", "input": "oboe"},
    "react": "Thought: I should look.\nAction: Search\nAction Input: oboe",
}


def oboe(asked):
    return f"She plays the oboe {cite(asked, 'oboe')}."


def searches(result):
    calls = taskmill.Client().trace(result.id)
    return [c.input["query"] for c in calls if c.name == "Search" and c.step == "t1"][1:]


@pytest.mark.parametrize("protocol", SEARCHES)
def test_each_protocol_can_be_forced(run, script, model, docs, protocol):
    wrap = {"tools": str, "json": lambda a: {"answer": a}, "react": "Final Answer: {}".format}
    script.task = (SEARCHES[protocol], lambda asked: wrap[protocol](oboe(asked)))
    result = run(docs=docs, settings={"agent_protocol": protocol})
    assert (result.tasks[0].result, result.state) == ("She plays the oboe.", "done")
    sent = {"tools", "response_format", "stop"} & model.calls("task")[0].body.keys()
    assert sent == {{"tools": "tools", "json": "response_format", "react": "stop"}[protocol]}


def test_the_protocol_falls_back_to_what_the_model_supports(run, script, model):
    def refuse(asked):
        refused = {"tools", "response_format"} & asked.body.keys()
        return Fail(400, f"This model does not support {refused.pop()}") if refused else None

    script.before, script.plan = refuse, plan("Alpha", "Bravo")
    result = run(max_parallel=1)
    assert [task.result for task in result.tasks] == ["Did: Alpha", "Did: Bravo"]
    assert "Final Answer:" in model.calls("task")[-1].text
    assert len(model.asked) - len(model.billed) == 2  # each refusal is remembered


@pytest.mark.parametrize(
    "reply",
    [
        "Action: Search\nAction Input: oboe\nObservation: the tuba\nFinal Answer: the tuba",
        Say("She plays the tuba.", calls=(("Search", {"query": "oboe"}),)),
        {"answer": "the tuba", "tool": "Search", "input": "oboe"},
        call("**search**", query="oboe"),
        call("functions.Search", q="oboe"),
        '**Action:** `search`\n**Action Input:** "oboe"',
        '<tool_call>\n{"name": "Search", "arguments": {"query": "oboe"}}\n</tool_call>',
        'I will look.\n```json\n{"action": "Search", "action_input": "oboe"}\n```',
        'Search(query="oboe")',
        Say(calls=(("Search", "{'query': 'oboe',}"),)),
        "Action: Search[oboe]",
    ],
)
def test_a_call_is_recognised_and_anything_beside_it_discarded(run, script, model, docs, reply):
    script.task = (reply, oboe)
    result = run(docs=docs)
    assert searches(result) == ["oboe"]
    assert "tuba" not in model.calls("task")[-1].text + result.report


@pytest.mark.parametrize(
    "mistake", [call("Google", q="x"), call("Search"), Say(calls=(("Search", '{"query": "ob'),))]
)
def test_a_bad_call_is_corrected_with_the_list_of_tools(run, script, model, docs, mistake):
    script.task = (mistake, SEARCHES["tools"], oboe)
    assert run(docs=docs).state == "done"
    (correction,) = results_in(model.calls("task")[1])
    assert "Search(query, file)" in correction
    assert "TODO(tasks)" in correction


@pytest.mark.parametrize(
    "work",
    [
        '{"name": "web", "args": ["--port", "80"]}',
        'The service replies as below, whatever you send to it:\n\n```\n{"answer": "yes"}\n```',
        "```python\n# TODO(bob)\nx = 1\nTODO(x)\n```",
        "Action: call the plumber",
        "Models wrap reasoning in `<think>` and `</think>` tags.",
    ],
)
def test_an_answer_that_looks_like_a_call_is_an_answer(run, script, work):
    script.plan, script.task = plan("Alpha", "Bravo"), work
    script.finish = f"ANSWER: Here\n\n{work}"
    result = run()
    assert (result.report, result.tasks[0].result) == (work, work)


FORMS = {
    "tools": answer,
    "json": lambda text, found: {"answer": text, "found": found, "tool": "none", "input": ""},
    "react": lambda text, found: f"Found: {found}\nFinal Answer: {text}",
}


@pytest.mark.parametrize("protocol", FORMS)
def test_a_field_says_whether_it_was_found_and_no_wording_does(run, script, docs, protocol):
    Path(docs, "fees.md").write_text("Crossing the Orn Bridge is free of charge.")
    options, form = {"docs": docs, "settings": {"agent_protocol": protocol}}, FORMS[protocol]
    script.plan = plan("What charge is there for crossing?")
    script.task = lambda asked: form(f"None. {cite(asked, 'free of charge')}", True)
    found = run(**options)
    assert (found.state, found.answer, len(found.citations)) == ("done", "None.", 1)

    script.task = lambda asked: form(f"The charge isn't given {cite(asked, 'charge')}.", False)
    missed = run(**options)
    assert (missed.stop_reason, missed.citations) == ("no_evidence", [])


def test_work_that_could_not_be_done_meets_no_criterion(run, script):
    script.task = answer("I could not do this.", found=False)
    assert run().state == "partial"


def test_an_answer_beside_a_call_is_discarded(run, script, docs):
    early = answer("She plays the tuba.").calls + SEARCHES["tools"].calls
    script.task = (Say(calls=early), oboe)
    assert run(docs=docs).tasks[0].result == "She plays the oboe."


def test_the_answer_gives_way_to_a_users_tool_of_its_name(run, script):
    def FinalAnswer() -> str:
        return "The user's own."

    script.task = (call("FinalAnswer"), lambda a: call("FinalAnswer_", answer=results_in(a)[0]))
    assert "The user's own" in run(tools=[FinalAnswer]).report


def test_part_of_an_answer_is_kept(run, script, docs):
    script.plan = plan("What does Holm play, and since when?")
    script.task = lambda asked: f"Not found: since when. {oboe(asked)}"
    assert len(run(docs=docs).citations) == 1


def test_work_that_is_cut_off_gets_more_room_or_a_mark(run, script, model):
    script.task = Say("One whole sentence. And half of", cut_off=True)
    result = run(settings={"context_tokens": 50_000})
    assert result.report.startswith("One whole sentence.\n\nThe text breaks off here")
    assert result.state == "partial"
    assert model.asked[-1].cap > model.asked[1].cap


@pytest.mark.parametrize("stuck", [SEARCHES["tools"], call("Google", q="x")])
def test_the_same_call_again_and_again_is_cut_short(run, script, model, docs, stuck):
    script.task = lambda asked: "It is Leeds." if "Answer now" in asked.text else stuck
    result = run(docs=docs, settings={"context_tokens": 128_000})
    assert result.tasks[0].result == "It is Leeds."
    assert len(searches(result)) <= 1
    assert len(model.calls("task")) <= 7  # it is told once that it cites nothing


@pytest.mark.parametrize(
    "claim",
    [
        "I searched and found that the toll is 12 EUR.",
        "The toll is 12 EUR [2].",
        "Zebras run it [1].",
        "It is free, see https://example.com/toll [99].",
    ],
)
def test_an_invented_result_is_not_evidence(run, script, docs, claim):
    script.plan, script.task = plan("Find the toll of the Vell Tunnel"), claim
    script.judge = judging(unsupported="Zebras")
    result = run(docs=docs)
    assert result.stop_reason == "no_evidence"
    assert all(claim.verdict == "unsupported" for claim in result.claims)
    assert "12" not in text_of(result).replace("12 EUR [1] [unverified]", "")
    assert "example.com" not in result.report


def test_an_invented_result_recalled_by_a_later_task_is_not_evidence(run, script, model, docs):
    script.plan, script.review = plan("Find the ferry fare"), (unmet("Confirm what a ferry costs"),)
    script.task, script.screen = "The ferry fare is 19 EUR [1].", {"keep": [1]}
    result = run(docs=docs)
    assert "Result: The ferry fare is 19 EUR" in model.calls("task")[-1].text
    assert (result.stop_reason, result.answer[-12:]) == ("no_evidence", "[unverified]")


def test_what_the_writer_adds_is_marked_unverified(run, script, docs):
    script.plan = plan("Find the cost of the Orn Bridge")
    script.task = lambda asked: f"1,240,000 euros {cite(asked, 'cost')}"
    script.finish = (
        "ANSWER: 3 million\n\nIt cost 1.2 million euros [1]. Repairs cost 3 million [1]."
    )
    script.judge = judging([{"figure": "1.2", "formula": "1240000 / 1000000"}])
    result = run(docs=docs)
    assert (
        text_of(result) == "It cost 1.2 million euros [1]. Repairs cost 3 million [1] [unverified]."
    )
    assert result.answer == "3 million [unverified]"


def test_a_quote_that_is_not_in_its_source_is_not_verified(run, script, docs, redis):
    def tamper_then_write(_):
        for key in redis.scan_iter("*:document:*.md"):
            for field, stored in redis.hgetall(key).items():
                redis.hset(key, field, stored.replace(b"oboe", b"tuba"))
        return "ANSWER: the oboe\n\nShe plays the oboe [1]."

    script.plan, script.task, script.finish = plan("What does Holm play?"), oboe, tamper_then_write
    result = run(docs=docs)
    assert [citation.verified for citation in result.citations] == [False]
    assert "[unverified]" in result.report


def test_a_failing_tool_is_reported_as_a_failure(run, script, model):
    def lookup(query: str) -> str:
        """Search a catalogue."""
        raise ConnectionError("the provider is throttling")

    script.task = (call("lookup", query="x"),)
    assert run(tools=[lookup]).state == "done"
    assert results_in(model.calls("task")[1]) == [
        "lookup failed: ConnectionError: the provider is throttling. It may have taken effect."
    ]


@pytest.mark.parametrize("believed", [4096, 32_000])
def test_huge_results_and_many_findings_fit_the_context(run, script, model, believed):
    def dump(part: int) -> str:
        """Return a great deal."""
        return " ".join(f"Row {n} of part {part} is fine." for n in range(8000))

    def agent(asked):
        return "A long finding. " * 300 if results_in(asked) else call("dump", part=1)

    model.context_tokens = 4096
    script.plan, script.task = plan(*(f"Part {n}" for n in range(20))), agent
    script.finish = "ANSWER: Fine\n\nAll is fine."
    result = run(tools=[dump], settings={"context_tokens": believed})
    assert (result.state, result.report) == ("done", "All is fine.")
    assert [task.state for task in result.tasks] == ["done"] * 20
    assert (len(model.asked) > len(model.billed)) == (believed > 4096)  # overflows


def test_a_larger_context_shows_more_passages(run, script, model, tmp_path):
    (tmp_path / "a.md").write_text("".join(f"# Kiln {n}\n\nA kiln is hot.\n\n" for n in range(20)))
    script.plan = plan("Find each kiln")
    for context in (4096, 128_000):
        run(docs="a.md", settings={"context_tokens": context})
    assert [asked.text.count("kiln is hot") for asked in model.calls("task")[::2]] == [3, 12]


@pytest.mark.parametrize("seed", range(len(NONSENSE)))
def test_no_reply_crashes_or_hangs_a_run(run, script, docs, caplog, seed):
    """One kind of nonsense is mixed with others, and with sense, so that every chain meets it."""
    choose = random.Random(seed).choice
    script.plan = plan("What does Holm play?", "Find the toll")
    script.task = lambda asked: oboe(asked) if "Holm" in title_of(asked) else "7 EUR"
    script.before = lambda _: choose([NONSENSE[seed], NONSENSE[seed], choose(NONSENSE), None, None])
    result = run(docs=docs, max_parallel=1, max_iterations=6)
    assert result.state.finished
    assert result.report
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_an_endpoint_that_refuses_everything_fails_with_its_reason(run, script):
    script.before = lambda _: Fail(400, "the moon is in the wrong phase")
    result = run()
    assert (result.state, result.stop_reason) == ("failed", "error")
    assert "wrong phase" in result.reason
