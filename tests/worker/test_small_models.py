"""With compact prompts, code does what a small model does badly, and checks what it says."""

from pathlib import Path

import pytest


@pytest.fixture
def ask(run, script, docs):
    """Play a small model: its plan, if it is asked for one, and its other replies in turn."""

    def ask(objective, *replies, questions=(), needs="facts", docs=docs):
        plan = {"needs": needs, "questions": list(questions)}
        script.before = lambda asked: plan if asked.text.startswith("Say whether") else None
        script.other = replies
        return run(objective, docs=docs, max_parallel=1, settings={"prompts": "compact"})

    return ask


def test_code_finds_the_sentences_behind_a_bare_answer(ask):
    result = ask("The Orn Bridge was designed by someone born where?", {"answer": "Leeds"})
    assert (result.state, result.answer, result.report) == ("done", "Leeds", "Leeds [1][2]")
    assert [citation.quote for citation in result.citations] == [
        "The Orn Bridge was designed by Ida Holm.",
        "Holm was born in Leeds.",
    ]


def test_an_answer_that_stops_short_is_followed_on_and_the_report_shows_the_chain(ask, model):
    question = "Where was the designer of the Orn Bridge born?"
    result = ask(question, *({"answer": said} for said in ["Ida Holm", "Ida Holm", "Leeds"]))
    assert (result.state, result.answer, len(model.asked)) == ("done", "Leeds", 3)
    assert result.report == (
        "Leeds\n\n- Who is the designer of the Orn Bridge? Ida Holm [1]\n"
        "- Where was Ida Holm born? Leeds [2]"
    )
    assert [c.source for c in result.citations] == ["notes/bridge.md", "notes/people.md"]


@pytest.mark.parametrize("designer", ["Ida Holm", "Gustave Eiffel"])
def test_the_first_answer_stands_if_the_chain_agrees_or_breaks(ask, model, designer):
    question = "Where was the designer of the Orn Bridge born?"
    result = ask(question, {"answer": "Leeds"}, {"answer": designer})
    assert (result.report, len(model.asked)) == ("Leeds [1][2]", 2)


def test_an_answer_of_the_wrong_kind_is_asked_for_again_among_those_that_fit(ask, model):
    result = ask(
        "How many euros did the Orn Bridge cost?", {"answer": "Holm"}, {"answer": "1,240,000"}
    )
    schema = model.asked[-1].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["answer"]["enum"] == ["1,240,000", "not stated"]
    assert result.answer == "1,240,000"


def test_passages_that_add_nothing_are_not_shown(ask, model):
    ask("What is the toll of the Vell Tunnel?", {"answer": "7 EUR"})
    assert model.asked[-1].messages[-1][1].count("## ") == 1


@pytest.mark.parametrize(("asked", "warned"), [("toll", False), ("postcode", True)])
def test_it_is_shown_how_to_decline_if_no_word_of_the_answer_is_there(ask, model, asked, warned):
    Path("notes/tunnel.txt").write_text("The Vell Tunnel's toll is 7 EUR.")
    ask(f"What is the {asked} of the Vell Tunnel?", {"answer": "7 EUR"})
    assert ('{"answer": "not stated"' in model.asked[0].text) == warned


def test_it_can_search_again(ask):
    again = {"answer": "not stated", "tool": "Search", "input": "oboe"}
    replies = {"answer": "not stated"}, again, {"answer": "oboe"}
    assert ask("What is the toll spent on?", *replies).state == "done"


@pytest.mark.parametrize(
    ("question", "guess"),
    [
        ("Who designed the Orn Bridge?", "Gustave Eiffel"),  # in no passage
        ("Who designed the Forth Crossing?", "Ida Holm"),  # no document has that name
        ("Who designed the Vell Bridge?", "Ida Holm"),  # nor this one, though it has both words
        ("What is the toll of the Orn Bridge?", "7 EUR"),  # true of the tunnel
    ],
)
def test_a_guess_is_no_evidence(ask, question, guess):
    assert ask(question, {"answer": guess}).stop_reason == "no_evidence"


@pytest.mark.parametrize("question", ["What Is The Usual Toll?", "What is the Q3 Toll?"])
def test_capitals_alone_make_no_unknown_name(ask, question):
    assert ask(question, {"answer": "7 EUR"}).answer == "7 EUR"


def test_each_part_is_a_criterion_and_keeps_its_subject(ask):
    parts = ["How long is the Vell Tunnel?", "Who dug it?"]
    replies = [{"answer": "4 km"}, {"answer": "not stated"}]
    result = ask("How long is the Vell Tunnel, and who dug it?", *replies, questions=parts)
    assert result.state == "partial"
    assert result.report == "4 km [1]\n\n## Not established\n\n- Who dug it? (Vell Tunnel)"


def test_code_compares_what_the_model_looks_up(ask, model):
    Path("notes/ash.md").write_text("The Ash Tunnel is 9 km long.")
    question = "Which is longer, the Vell Tunnel or the Ash Tunnel?"
    result = ask(question, {"answer": "4 km"}, {"answer": "9 km"})
    assert (result.answer, len(result.citations), len(model.asked)) == ("Ash Tunnel", 2, 2)
    assert "Vell" not in model.asked[1].messages[-1][1]


def test_what_code_cannot_compare_the_model_chooses_with_both_in_view(ask, model):
    Path("notes/ash.md").write_text("The Ash Tunnel is 900 m long.")
    replies = [{"answer": said} for said in ["4 km", "900 m", "Vell Tunnel"]]
    result = ask("Which is longer, the Vell Tunnel or the Ash Tunnel?", *replies)
    schema = model.asked[-1].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["answer"]["enum"] == ["Vell Tunnel", "Ash Tunnel"]
    assert (result.answer, model.asked[-1].messages[-1][1].count("## ")) == ("Vell Tunnel", 2)


def test_a_comparison_with_something_unknown_has_no_evidence(ask):
    result = ask("Are the Vell Tunnel and the Ash Tunnel both 4 km long?", {"answer": "yes"})
    assert result.stop_reason == "no_evidence"


@pytest.fixture
def letters(tmp_path):
    folder = tmp_path / "letters"
    folder.mkdir()
    texts = {
        "a.md": "# Orn Bridge repair\n\nThe Orn Bridge reopened on 9 May 2024, after 12 weeks.",
        "b.md": "# Closure\n\nThe Orn Bridge closed on 2 February 2024 because of [rust].",
        "c.md": "# Canteen\n\nThe soup was nice.",
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    return folder


def test_a_report_is_made_of_the_sources_own_sentences(ask, letters, model):
    result = ask("Write a timeline of the Orn Bridge", docs=letters)
    assert result.report.split("\n")[2:] == [
        r"- **2 February 2024**: The Orn Bridge closed on 2 February 2024 because of \[rust\]. [1]",
        "- **9 May 2024**: The Orn Bridge reopened on 9 May 2024, after 12 weeks. [2]",
    ]
    assert (result.state, model.asked) == ("done", [])
    assert all(citation.verified for citation in result.citations)
    assert result.markdown().count("reopened") == 1


def test_a_recommendation_is_not_pretended(ask, letters):
    result = ask("Should we use the Orn Bridge or the ferry?", docs=letters)
    assert (result.state, bool(result.citations)) == ("partial", True)
    assert result.report.endswith("- A recommendation, which takes a larger model")


def test_a_report_on_something_unknown_has_no_evidence(ask, letters):
    assert ask("Brief me on the Forth Crossing", docs=letters).stop_reason == "no_evidence"


def test_a_plan_in_another_language_is_not_used(ask):
    objective = "青葉橋の長さと、設計者を教えて"
    result = ask(objective, questions=["How long is it?", "Who designed it?"])
    assert [task.title for task in result.tasks] == [objective]


def test_own_work_needs_no_sources(ask):
    result = ask("Rhyme on rain", "Rain on tin", needs="writing", docs=None)
    assert (result.state, result.report) == ("done", "Rain on tin")


def test_a_plan_is_own_work_whatever_the_model_thinks(ask):
    assert ask("Draft a simple plan for a picnic", "Bring bread.", docs=None).state == "done"


def test_the_present_needs_sources_whatever_the_model_thinks(ask):
    result = ask("Write up the latest harbour news", "A ship came in.", needs="writing", docs=None)
    assert (result.stop_reason, "ship" in result.report) == ("no_evidence", False)


def test_an_answer_that_is_wrapped_twice_is_read(ask):
    assert ask("How long is the Vell Tunnel?", {"answer": '{"answer": "4 km"}'}).answer == "4 km"
