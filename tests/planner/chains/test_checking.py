"""Each claim of a deliverable gets a verdict: from code, a judge, and after one repair."""

import threading
from pathlib import Path

import pytest

import taskmill
from support.script import answer, call, cite, claims_in, judging, plan, results_in, text_of
from support.server import Fail

FACTS = "The licensee may not resell the fonts. Gross profit was 180. Sales were 400."


@pytest.fixture
def write(run, script):
    """A report on a finding that quotes each of the three facts, as [1] to [3]."""

    def write(body, bottom_line=None, **options):
        Path("facts.md").write_text(f"# Terms\n\n{FACTS}")
        script.plan = plan("What are the terms?")
        script.task = FACTS.replace(".", " [1].", 1).replace("0. S", "0 [2]. S")[:-1] + " [3]."
        script.finish = f"ANSWER: {bottom_line or 'Sales were 400 [3].'}\n\n{body}"
        return run("What are the terms?", docs="facts.md", **options)

    return write


def verdicts(result):
    return [claim.verdict for claim in result.claims]


def ruling(verdict, reason="", figures=()):
    return {"verdicts": [{"claim": 1, "verdict": verdict, "reason": reason, "figures": figures}]}


def test_a_quote_word_for_word_needs_no_judge(write, model):
    result = write("- Sales were 400 [3].")
    assert (verdicts(result), model.calls("judge")) == (["supported"], [])
    assert result.report.endswith("\n\nClaims: 1 supported.")


def test_the_judge_sees_the_quotes_in_their_place_and_none_of_the_writers_work(write, model):
    write("Profit came to 180 [2]. Turnover, or sales, came to 400 [3].")
    (asked,) = model.calls("judge")
    assert len(claims_in(asked)) == 2
    assert "## Terms (facts.md)\nThe licensee may not resell the fonts.\n[1] Gross" in asked.text
    assert "Result:" not in asked.text


def test_a_claim_that_fails_is_marked_and_keeps_its_quote(write, script):
    script.judge = ruling("contradicted", "The quote says may not.")
    result = write("The licensee may resell the fonts [1].")
    assert text_of(result) == "The licensee may resell the fonts [1] [unverified]."
    (claim,) = result.claims
    assert (claim.verdict, claim.citations) == ("contradicted", [1])
    assert result.report.endswith(
        "(contradicted). The quote says may not.\n\nClaims: 1 contradicted."
    )
    assert result.state == "done"


def test_the_writer_may_mend_cite_or_drop_once(write, script, model):
    script.judge = judging(contradicted="may resell", unsupported="leader")
    mends = ["Reselling the fonts is barred [1].", "", "It is the leader in sales [3]."]
    script.repair = {"claims": [{"claim": n, "text": t} for n, t in enumerate(mends, 1)]}
    result = write(
        "- One may resell the fonts [1].\n- It is the leader.\n- A leader, too.\n"
        "- Sales were 400 [3]."
    )
    assert text_of(result).splitlines() == [
        "- Reselling the fonts is barred [1].",
        "- It is the leader in sales [2] [unverified].",
        "- Sales were 400 [2].",
    ]
    assert [len(claims_in(asked)) for asked in model.calls("judge")] == [3, 2]
    assert "It is contradicted." in model.calls("repair")[0].text
    assert len(model.calls("repair")) == 1


def test_done_does_not_go_with_a_contradicted_answer(write, script):
    script.judge = judging(contradicted="Yes")
    result = write("Sales were 400 [3].", "Yes, they may resell the fonts [1]")
    assert (result.state, result.answer) == (
        "partial",
        "Yes, they may resell the fonts [unverified]",
    )
    assert "contradict" in result.reason


@pytest.mark.parametrize(
    ("figure", "formula", "verdict", "reason"),
    [
        ("45%", "180 / 400 * 100", "computed", "180 / 400"),
        ("45%", "", "unsupported", "45% is not in its quotes"),
        ("47%", "180 / 400 * 100", "contradicted", "is 45, not 47%"),
        ("47%", "188 / 400", "unsupported", "47% is not in its quotes"),
    ],
)
def test_code_does_the_arithmetic_whatever_the_judge_says(
    write, script, figure, formula, verdict, reason
):
    script.judge = ruling("supported", figures=[{"figure": figure, "formula": formula}])
    (found,) = write(f"The margin was {figure} [2][3].").claims
    assert (found.verdict, reason in found.reason, found.citations) == (verdict, True, [1, 2])


def test_a_table_is_judged_cell_by_cell_with_its_headings(write, script):
    script.judge = judging(contradicted="Resale: Yes")
    table = "| Firm | Note | Resale | Sales |\n|---|---|---|---|\n| Orn [1] | | Yes | 400 [3] |"
    result = write(table)
    assert [(claim.text, claim.verdict) for claim in result.claims] == [
        ("Orn, Resale: Yes", "contradicted"),
        ("Orn, Sales: 400", "supported"),
    ]
    assert text_of(result).endswith("| Orn [1] | | Yes [unverified] | 400 [2] |")


def test_what_claims_nothing_is_neither_marked_nor_counted(write, script):
    script.judge = judging(no_claim="This report", absence="silent")
    body = "# Terms\n\nThis report compares the two offers.\n\nThey are silent on tax.\n\n"
    body += "Sales were 400 [1]."
    result = write(body.replace("[1]", "[3]"))
    assert (text_of(result), verdicts(result)) == (body, ["supported", "supported"])


def test_an_uncited_fact_is_unsupported_whatever_the_judge_says(write):
    result = write("The firm leads its market. Sales were 400 [3].")
    assert (verdicts(result)[0], result.claims[0].citations) == ("unsupported", [])


@pytest.mark.parametrize("reply", ["No idea.", {"verdicts": [{"claim": 9}, 4]}, Fail(400, "No.")])
def test_a_judge_that_fails_twice_makes_nothing_look_better(write, script, model, reply):
    script.judge, said = reply, "Turnover, or sales, came to 400 [3]."
    result = write(f"{said} The margin was 45% [2][3].", said)
    assert verdicts(result) == ["unchecked", "unsupported"]
    assert (result.answer.endswith(" [unchecked]"), len(model.calls("judge"))) == (True, 2)


def test_the_judge_is_asked_again_about_just_the_claims_that_it_skipped(write, script, model):
    script.judge = (ruling("supported"),)
    result = write("Profit came to 180 [2]. It made sales of 400 [3].")
    again = model.calls("judge")[1]
    assert (verdicts(result), claims_in(again)) == (["supported"] * 2, ["It made sales of 400."])
    assert "(Profit came to 180.) It made" in again.text


def test_the_batches_are_judged_side_by_side_and_each_is_billed(write, client, script, model):
    three = threading.Barrier(3, timeout=20)
    script.judge = lambda asked: (three.wait(), judging()(asked))[1]
    body = "\n".join(f"- Sales came to 400, {'so ' * n}they say [3]." for n in range(60))
    result = write(body, settings={"context_tokens": 100_000})
    assert (verdicts(result), len(model.calls("judge"))) == (["supported"] * 60, 3)
    assert result.usage.input_tokens + result.usage.output_tokens == model.tokens
    assert result.usage.model_calls == len(model.asked) and not result.usage.estimated


def test_a_batch_that_fails_beside_others_is_sent_again_alone(write, script, model):
    script.judge = (Fail(503),)
    body = "\n".join(f"- Sales came to 400, {'so ' * n}they say [3]." for n in range(60))
    result = write(body, settings={"context_tokens": 100_000})
    assert (verdicts(result), len(model.calls("judge"))) == (["supported"] * 60, 4)
    assert result.usage.input_tokens + result.usage.output_tokens == model.tokens


def test_a_count_and_a_rank_are_checked_against_the_reports_own_table(write, script, model):
    def judge(asked):
        if "Table 1" not in asked.text:
            return judging(table="lines")(asked)
        return judging([{"figure": "2", "formula": "rows(1)"}])(asked)

    script.judge = judge
    table = "| Line | Sum |\n|---|---|\n| Profit | 180 [2] |\n| Sales | 400 [3] |"
    result = write(f"There are 2 lines. Of the lines, sales is the largest.\n\n{table}")
    assert verdicts(result) == ["computed", "supported", "supported", "supported"]
    assert "2 rows):\n| Line | Sum |\n| Profit | 180 |" in model.calls("judge")[1].text
    assert model.calls("repair") == []


def test_a_count_that_rests_on_no_table_is_unsupported(write, script):
    script.judge = judging(table="largest")
    assert verdicts(write("It is the largest firm.\n\nSales were 400 [3]."))[0] == "unsupported"


def test_code_alone_makes_no_call(write, model):
    body = "Sales came to 400 [3]. The margin was 45% [2][3]. Sales were 77 [3]."
    result = write(body, settings={"check_claims": "code"})
    assert verdicts(result) == ["unchecked", "unsupported", "unsupported"]
    assert result.answer == "Sales were 400. [only its quote was checked]"
    assert "No judge ran: only the quotes and their figures were checked" in result.report
    assert model.calls("judge") + model.calls("repair") == []


def test_another_model_may_judge_and_is_on_the_bill(write, model):
    result = write("Sales came to 400 [3].", settings={"check_model": "strict"})
    assert [asked.body["model"] for asked in model.calls("judge")] == ["strict"]
    assert result.usage.input_tokens + result.usage.output_tokens == model.tokens


def test_a_spent_budget_leaves_claims_unchecked_and_says_so(write, model):
    body = "\n".join(f"- Sales came to 400, {'very ' * 99}{'much ' * n}so [3]." for n in range(25))
    result = write(body, max_tokens=13_000, settings={"context_tokens": 100_000})
    assert "unchecked" in verdicts(result)
    assert result.report.endswith("The budget ran out before all were judged.")
    assert model.tokens <= 13_000


def test_with_no_judge_to_come_the_agent_is_told_why_its_answer_failed(run, script, model, docs):
    script.plan = plan("What is the toll of the Vell Tunnel?")
    script.task = tuple(lambda a, n=n: f"The toll is {n} EUR {cite(a, 'toll')}." for n in (12, 7))
    result = run(docs=docs, settings={"check_claims": "code"})
    assert "12 is not in its quotes" in model.calls("task")[1].messages[-1][1]
    assert (result.state, result.tasks[0].result) == ("done", "The toll is 7 EUR.")


def test_a_written_file_is_checked_and_numbered_like_the_report(run, client, script, docs):
    def agent(asked):
        if results_in(asked):
            return f"Holm was born in Leeds {cite(asked, 'Leeds')}."
        memo = f"She plays the tuba {cite(asked, 'oboe')}. "
        memo += f"Holm was born in Leeds {cite(asked, 'Leeds')}."
        return call("WriteFile", name="memo.md", text=memo)

    script.plan, script.task = plan("Write a memo on Holm"), agent
    script.judge = judging(contradicted="tuba")
    result = run(docs=docs)
    memo = client.file(result.id, "memo.md").decode()
    assert memo.startswith("She plays the tuba [2] [unverified]. Holm was born in Leeds [1].")
    assert '2. people.md (Ida Holm): "She plays the oboe."' in memo
    assert [claim.file for claim in result.claims] == [None, "memo.md", "memo.md"]
    assert "oboe" not in result.markdown()


def test_a_review_names_what_is_missing_and_the_rest_is_reported(write, script, model):
    script.review = {"met": [], "unmet": [{"criterion": 1, "missing": "The price"}], "tasks": []}
    result = write("Sales were 400 [3].")
    assert "Sales were 400 [1].\n\n## Not established\n\n- The price" in result.report
    assert "only in part:\nThe price" in model.calls("finish")[0].text


def test_ask_sees_the_report_and_a_revision_is_checked_again(write, cli, client, script, model):
    first = write("## Sales\n\nSales were 400 [3].\n\n## Fonts\n\nResale of fonts is barred [1].")
    script.judge = judging(contradicted="allowed", no_claim="Hello")
    script.revise = lambda asked: answer(
        f"ANSWER: Sales were 400.\n\nResale of fonts is allowed {cite(asked, 'resell')}. "
        f"Sales were 400 {cite(asked, 'Sales')}."
    )
    revised = taskmill.Result(**cli.json("ask", first.id, "--revise", "Drop the headings"))
    assert "## Fonts\n\nResale of fonts is barred [2]." in model.calls("revise")[0].text
    assert text_of(revised) == "Resale of fonts is allowed [1] [unverified]. Sales were 400 [2]."
    assert verdicts(revised) == ["contradicted", "supported"]
    assert client.status(first.id).report == revised.report
    assert client.result(first.id, version=1).report == first.report
    client.ask(first.id, "Hello")
    assert "The report:\nANSWER: Sales were 400.\n\nResale" in model.calls("chat")[0].text


def test_a_revision_needs_a_report_and_no_question(client, docs):
    with pytest.raises(taskmill.UsageError, match="no report to revise"):
        client.ask(queued := client.submit("Go", docs=docs), revise="Shorter")
    with pytest.raises(taskmill.UsageError, match="not both"):
        client.ask(queued, "Why?", revise="Shorter")


def test_a_mark_stays_on_its_claim_after_spare_empty_lines(write):
    result = write("Sales were 400 [3].\n\n\n\nGross profit was 999 [2].\n\n| a |\n|---|\n| b |")
    assert "Gross profit was 999 [2] [unverified].\n\n| a |" in result.report


def test_a_task_is_not_sent_back_for_a_derived_figure(run, script, model, docs):
    script.plan = plan("What is the toll of the Vell Tunnel?")
    script.task = lambda a: f"A km costs 1.75 EUR {cite(a, 'toll')}{cite(a, '4 km')}."
    script.judge = judging([{"figure": "1.75", "formula": "7 / 4"}])
    result = run(docs=docs)
    assert (len(model.calls("task")), result.tasks[0].result) == (1, "A km costs 1.75 EUR [?].")
    assert (text_of(result), verdicts(result)) == ("A km costs 1.75 EUR [1][2].", ["computed"])


@pytest.mark.parametrize(
    ("figure", "files"), [(7, ["report.md", "toll.json"]), (70, ["report.md"])]
)
def test_a_json_file_may_hold_only_figures_that_a_source_has(run, script, docs, figure, files):
    script.plan = plan("Save the toll of the Vell Tunnel")
    script.task = (
        call("WriteFile", name="toll.json", text=f'{{"km_and_toll": [4,{figure}]}}'),
        lambda asked: f"Its toll is 7 EUR {cite(asked, 'toll is')}.",
    )
    assert run(docs=docs).files == files
