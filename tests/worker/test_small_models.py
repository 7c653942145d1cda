"""With compact prompts, code does what a small model does badly, and checks what it says."""

from pathlib import Path

import pytest


@pytest.fixture
def ask(run, script, docs):
    """Play a small model: its plan, then its other replies in turn."""

    def ask(objective, *replies, questions=(), needs="facts", docs=docs):
        script.other = ({"needs": needs, "questions": list(questions)}, *replies)
        return run(objective, docs=docs, max_parallel=1, settings={"prompts": "compact"})

    return ask


def test_code_finds_the_sentences_behind_a_bare_answer(ask):
    result = ask("Where was the designer of the Orn Bridge born?", {"answer": "Leeds"})
    assert (result.state, result.answer, result.report) == ("done", "Leeds", "Leeds [1][2]")
    assert [citation.quote for citation in result.citations] == [
        "The Orn Bridge was designed by Ida Holm.",
        "Holm was born in Leeds.",
    ]


def test_passages_that_add_nothing_are_not_shown(ask, model):
    ask("What is the toll of the Vell Tunnel?", {"answer": "7 EUR"})
    assert model.asked[-1].messages[-1][1].count("## ") == 1


def test_it_can_search_again(ask):
    again = {"answer": "not stated", "tool": "Search", "input": "oboe"}
    assert ask("What does the bridge's designer do?", again, {"answer": "oboe"}).state == "done"


@pytest.mark.parametrize(
    ("question", "guess"),
    [
        ("Who designed the Orn Bridge?", "Gustave Eiffel"),  # in no passage
        ("Who designed the Forth Crossing?", "Ida Holm"),  # no document has that name
        ("What is the toll of the Orn Bridge?", "7 EUR"),  # true of the tunnel
    ],
)
def test_a_guess_is_no_evidence(ask, question, guess):
    assert ask(question, {"answer": guess}).stop_reason == "no_evidence"


def test_each_part_is_a_criterion_and_keeps_its_subject(ask):
    parts = ["How long is the Vell Tunnel?", "Who dug it?"]
    replies = [{"answer": "4 km"}, {"answer": "not stated"}]
    result = ask("How long is the Vell Tunnel, and who dug it?", *replies, questions=parts)
    assert result.state == "partial"
    assert result.report == "4 km [1]\n\n## Not established\n\n- Who dug it? (Vell Tunnel)"


def test_a_choice_is_settled_from_its_parts(ask):
    Path("notes/ash.md").write_text("The Ash Tunnel is 9 km long.")
    parts = ["How long is the Vell Tunnel?", "How long is the Ash Tunnel?"]
    replies = [*({"answer": said} for said in ["4 km", "9 km", "Ash Tunnel"])]
    result = ask("Which is longer, the Vell or the Ash Tunnel?", *replies, questions=parts)
    assert (result.answer, len(result.citations)) == ("Ash Tunnel", 2)


def test_a_plan_in_another_language_is_not_used(ask):
    objective = "青葉橋の長さと、設計者を教えて"
    result = ask(objective, questions=["How long is it?", "Who designed it?"])
    assert [task.title for task in result.tasks] == [objective]


def test_own_work_needs_no_sources(ask):
    result = ask("Write a haiku", "Rain on tin", needs="writing", docs=None)
    assert (result.state, result.report) == ("done", "Rain on tin")


def test_the_present_needs_sources_whatever_the_model_thinks(ask):
    result = ask("Write up the latest harbour news", "A ship came in.", needs="writing", docs=None)
    assert (result.stop_reason, "ship" in result.report) == ("no_evidence", False)


def test_an_answer_that_is_wrapped_twice_is_read(ask):
    assert ask("How long is the Vell Tunnel?", {"answer": '{"answer": "4 km"}'}).answer == "4 km"
