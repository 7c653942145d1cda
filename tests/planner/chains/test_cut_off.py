"""A text that hits the output limit is continued, or else the result says that it is cut."""

import json

import pytest

from support.script import answer, cite, plan, text_of
from support.server import Say

HALF = "ANSWER: 7 EUR [1]\n\nIts toll is 7 EUR [1].\n\nThe toll is paid at the"
WHOLE = "Its toll is 7 EUR [1].\n\nThe toll is paid in euros [1]."


def is_asked_to_go_on(asked):
    return "cut off at the output limit" in asked.messages[-1][1]


@pytest.fixture
def toll(run, script, docs):
    script.plan = plan("What is the toll of the Vell Tunnel?")
    script.task = lambda asked: f"Its toll is 7 EUR {cite(asked, 'toll is')}."
    return lambda: run(docs=docs)


def test_a_report_is_continued_from_its_last_whole_sentence(toll, script):
    rest = "The toll is paid in euros [1]."
    script.finish = lambda asked: rest if is_asked_to_go_on(asked) else Say(HALF, cut_off=True)
    result = toll()
    assert (result.state, text_of(result)) == ("done", WHOLE)


def test_a_report_that_is_cut_at_each_try_is_partial_and_says_so(toll, script):
    script.finish = Say(HALF, cut_off=True)
    result = toll()
    assert (result.state, result.stop_reason) == ("partial", "incomplete")
    assert result.report.startswith("Its toll is 7 EUR [1].\n\nThe text breaks off here")


@pytest.mark.parametrize(("can_go_on", "state"), [(True, "done"), (False, "partial")])
def test_so_is_a_revision(toll, client, script, can_go_on, state):
    def revise(asked):
        if can_go_on and is_asked_to_go_on(asked):
            return answer("The toll is paid in euros [1].")
        return Say(json.dumps({"answer": HALF})[:-2], cut_off=True)

    script.revise = revise
    revised = client.ask(toll().id, revise="Say more")
    assert (revised.state, text_of(revised) == WHOLE) == (state, can_go_on)


def test_a_call_that_is_cut_off_writes_no_half_of_a_file(toll, script):
    half = Say(calls=(("WriteFile", {"name": "a.md", "text": "Its toll"}),), cut_off=True)
    script.before = lambda asked: half if "Your task" in asked.messages[-1][1] else None
    assert toll().files == ["report.md"]
