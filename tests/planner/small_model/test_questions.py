"""A question: the model reads a few passages, and code finds and checks what it relied on."""

import re
from pathlib import Path

import pytest

from support.script import ONLY_QUOTES, text_of
from taskmill_planner.small_model.focus import focused
from taskmill_planner.types import Observation, Passage


@pytest.fixture
def ask(run, play, docs):
    def ask(question, answer, found=True, **options):
        play(reading={"answer": answer, "found": found})
        return run(question, **{"docs": docs} | options)

    return ask


def test_code_finds_the_sentences_behind_a_bare_answer(ask):
    result = ask("The Orn Bridge was designed by someone born where?", "Leeds")
    assert (result.state, result.answer) == ("done", "Leeds" + ONLY_QUOTES)
    assert text_of(result) == "Leeds [1][2]"
    assert [citation.quote for citation in result.citations] == [
        "The Orn Bridge was designed by Ida Holm.",
        "Holm was born in Leeds.",
    ]


def test_passages_that_add_nothing_are_not_shown(ask, shown):
    ask("What is the toll of the Vell Tunnel?", "7 EUR")
    assert shown("reading")[0].count("## ") == 1


def test_it_is_not_led_away_from_a_sentence_that_has_it_all(ask, shown):
    hall = "# Dunmore hall\n\nIda Holm is the hall's manager. The hall's lift is by Oak Lifts."
    Path("notes/hall.md").write_text(hall)
    Path("notes/oak.md").write_text("# Terms with Oak Lifts\n\nOur account manager is Jon Reyes.")
    assert ask("Who manages Dunmore hall?", "Ida Holm").state == "done"
    assert "Reyes" not in shown("reading")[0]


@pytest.mark.parametrize(
    ("answer", "found", "stop_reason"),
    [("None.", True, "met"), ("Nein", True, "met"), ("7 EUR", False, "no_evidence")],
)
def test_the_field_says_whether_it_was_found(ask, answer, found, stop_reason):
    Path("notes/tunnel.txt").write_text("The Vell Tunnel's toll of 7 EUR was abolished.")
    assert ask("What toll is there in the Vell Tunnel?", answer, found).stop_reason == stop_reason


@pytest.mark.parametrize(
    ("question", "guess"),
    [
        ("Who designed the Orn Bridge?", "Gustave Eiffel"),  # in no passage
        ("Who designed the Forth Crossing?", "Ida Holm"),  # no document has that name
        ("Who designed the Vell Bridge?", "Ida Holm"),  # nor this one, though it has both words
        ("Are the Vell Tunnel and the Ashby Tunnel both 4 km long?", "yes"),
    ],
)
def test_a_guess_is_no_evidence(ask, question, guess):
    assert ask(question, guess).stop_reason == "no_evidence"


@pytest.mark.parametrize("question", ["What Is The Usual Toll?", "What is the Q3 Toll?"])
def test_capitals_alone_make_no_unknown_name(ask, question):
    assert ask(question, "7 EUR").answer == "7 EUR" + ONLY_QUOTES


def test_among_collections_code_picks_the_one_to_search(ask, client):
    Path("leave.md").write_text("Staff get 28 days of holiday a year.")
    client.add_index("works", "notes", description="Bridges and tunnels")
    client.add_index("handbook", "leave.md", description="Rules for staff: holiday and pay")
    both = {"docs": None, "index": ["works", "handbook"]}
    result = ask("How much vacation do employees get?", "28 days", **both)
    assert [citation.source for citation in result.citations] == ["leave.md"]


@pytest.mark.parametrize(
    ("question", "web", "tool"),
    [
        ("When is the boiler serviced?", False, "Search_misc"),
        ("When is the boiler serviced?", True, "Search_misc"),
        ("How many days of holiday do staff get?", True, "Search_upkeep"),
        ("Who won the chess olympiad?", True, "Search"),
    ],
)
def test_it_picks_by_what_a_collection_holds(ask, client, question, web, tool):
    Path("boiler.md").write_text("The boiler is serviced in May.")
    Path("leave.md").write_text("Staff get 28 days of holiday a year.")
    client.add_index("upkeep", "leave.md", description="Servicing of heating")
    client.add_index("misc", "boiler.md", description="Odds and ends")
    held = ["Search", "Search_upkeep", "Search_misc"]  # so that no search is made
    result = ask(question, "May", docs=None, index=["upkeep", "misc"], web=web, approve=held)
    assert [request.tool for request in result.pending] == [tool]


WEATHER = "What is the weather in San Francisco today?"


@pytest.mark.parametrize(
    ("question", "answer", "path", "unwanted"),
    [
        (WEATHER, "foggy, with a high of 57 F", "/weather/sf", "88 F|73 F"),
        ("What is the price of Alderbox backup?", "9 USD", "/alder/pricing", "4 USD"),
        ("What was the price of Alderbox backup in 2021?", "4 USD", "/alder/old", "14 USD"),
        ("What is the price of Cedarsafe backup?", "11 USD", "/cedar/files/sheet.pdf", "of 4 USD"),
    ],
)
def test_code_reads_the_web_for_it(ask, shown, site, question, answer, path, unwanted):
    result = ask(question, answer, docs=None, web=True)
    assert [citation.source for citation in result.citations] == [site.url + path]
    assert not re.search(unwanted, shown("reading")[0])


def test_code_reads_no_page_when_fetch_needs_approval(ask, site):
    ask(WEATHER, "", docs=None, web=True, approve=["Fetch"])
    assert {target.partition("?")[0] for target in site.targets} == {"/search"}


def test_with_the_web_away_the_report_says_so_and_invents_nothing(ask):
    result = ask(WEATHER, "Sunny", docs=None, web=True)
    assert (result.stop_reason, "Sunny" in result.report) == ("no_evidence", False)
    assert "The web could not be searched" in result.report


def answer_schema(asked):
    return asked.body["response_format"]["json_schema"]["schema"]["properties"]["answer"]


@pytest.mark.parametrize(("found", "stop_reason"), [(True, "met"), (False, "no_evidence")])
def test_a_yes_or_no_question_can_get_no_other_answer(run, play, shown, docs, found, stop_reason):
    allowed = []

    def deciding(asked):
        allowed.extend(answer_schema(asked)["enum"])
        return {"facts": "It is 4 km long.", "answer": "no", "found": found}

    play(form={"asks": "Is", "form": "yes or no"}, deciding=deciding)
    result = run("Is the Vell Tunnel 9 km long?", docs=docs)
    assert (allowed, result.stop_reason) == (["yes", "no"], stop_reason)
    assert text_of(result).startswith("no [1]") == found
    assert shown("form") == ["Is the Vell Tunnel 9 km long?"]


@pytest.mark.parametrize("form", [{"asks": "How long", "form": "number"}, "Nonsense"])
def test_any_other_form_leaves_the_answer_free(run, play, docs, form):
    def reading(asked):
        return {"answer": "4 km", "found": "enum" not in answer_schema(asked)}

    play(form=form, reading=reading)
    assert text_of(run("How long is the Vell Tunnel?", docs=docs)) == "4 km [1]"


def test_the_two_passages_that_a_question_names_are_read_before_a_namesake():
    film, reyes, holm = (
        Passage(source=f"{n}.md", heading=heading, text=f"{heading} is from Turku.")
        for n, heading in enumerate(["Ida Holm (film)", "Jon Reyes", "Ida Holm"])
    )
    seen = Observation(passages=(film, reyes, holm))
    assert focused(seen, "Are Ida Holm and Jon Reyes from one town?").passages == (reyes, holm)
