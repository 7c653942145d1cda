"""The grammar that splits questions for a small model."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskmill_planner.small_model.chronology import first_date
from taskmill_planner.small_model.comparisons import comparison
from taskmill_planner.small_model.questions import better_answers, first_hop
from taskmill_planner.small_model.requests import asks_for_a_report, asks_for_a_verdict, aspects


@pytest.mark.parametrize(
    ("question", "first", "then"),
    [
        (
            "Where was the designer of the Orn Bridge born?",
            "Who is the designer of the Orn Bridge?",
            "Where was X born?",
        ),
        (
            "Who runs the firm that cleans the Leeds office?",
            "What is the firm that cleans the Leeds office?",
            "Who runs X?",
        ),
        (
            "The firm that built the Vell Tunnel has how many staff?",
            "What is the firm that built the Vell Tunnel?",
            "X has how many staff?",
        ),
        ("What does Ida Holm's teacher play?", "Who is Ida Holm's teacher?", "What does X play?"),
        (
            "Who is the mayor of the town where the author of Salt was born?",
            "Who is the author of Salt?",
            "Who is the mayor of the town where X was born?",
        ),
        (
            "Which ferry calls at the port where Ida Holm was born?",
            "What is the port where Ida Holm was born?",
            "Which ferry calls at X?",
        ),
    ],
)
def test_the_innermost_description_is_looked_up_first(question, first, then):
    hop = first_hop(question)
    assert (hop.question, hop.rest("X")) == (first, then)


@pytest.mark.parametrize(
    "question",
    [
        "Who is the designer of the Orn Bridge?",
        "What is the toll of the Vell Tunnel?",
        "How much is the cost of the Leeds lease?",
        "Who signed on the day that the Orn Bridge opened?",
        "We want to replace the firm that cleans Leeds. How much notice do we give?",
        "What happens if I am sick, injured or bereaved?",
        "Who is responsible for loss, theft or damage?",
        "Who is the contact for Leeds, York or Hull?",
        "Which office is largest, Leeds, York or Hull?",
        "Who pays by Visa or Mastercard?",
        "Is Ann or Bob a director?",
        "Does the health and safety policy cover both Leeds and York?",
        "Does Ann need approval before booking travel?",
        "Did Ann sign the contract before Bob?",
        "Does Leeds have 10 more staff than York?",
        "Is Leeds not larger than York?",
        "Can the staff who work in Leeds claim parking?",
        "When does Acme's cover end?",
        "What is the " + "x-" * 150 + "y z",
        "Wo wurde die Architektin der Orn-Brücke geboren?",
        "青葉橋の設計者はどこで生まれましたか？",
    ],
)
def test_other_questions_are_left_whole(question):
    assert first_hop(question) is None
    assert comparison(question) is None


@pytest.mark.parametrize(
    ("question", "part", "answers", "verdict"),
    [
        ("Who is older, Ida or Jon?", "When was Ida born or founded?", ("1961", "1948"), "Jon"),
        ("Who is younger, Ida or Jon?", "When was Ida born or founded?", ("1961", "1948"), "Ida"),
        (
            "Which opened first: Orn or Vell?",
            "When was Orn opened?",
            ("3 May 1931", "April 9, 1931"),
            "Vell",
        ),
        ("Which opened first: Orn or Vell?", "When was Orn opened?", ("May 1931", "1931"), None),
        ("Was Orn or Vell built later?", "When was Orn built?", ("1931", "1990"), "Vell"),
        ("Was Orn built before Vell?", "When was Orn built?", ("1931", "1990"), "yes"),
        (
            "Which office has more desks, York or Hull?",
            "How many desks does York have?",
            ("9", "1,200 desks"),
            "Hull",
        ),
        (
            "Which depot, York or Hull, has fewer vans?",
            "How many vans does York have?",
            ("nine", "12"),
            "York",
        ),
        (
            "Between York and Hull, which has the higher rent?",
            "What is the rent of York?",
            ("£1.2 million", "£900,000"),
            "York",
        ),
        ("Which is cheaper, York or Hull?", "How much is York?", ("£7", "£9.50"), "York"),
        ("Which is cheaper, York or Hull?", "How much is York?", ("$7", "£9.50"), None),
        ("Which is longer, Orn or Vell?", "How long is Orn?", ("900 m", "4 km"), None),
        ("Is Orn longer than Vell?", "How long is Orn?", ("3 km", "4 km"), "no"),
        ("Which firm is from Peru, Orn or Vell?", "Is Orn from Peru?", ("no", "yes"), "Vell"),
        ("Which firm is from Peru, Orn or Vell?", "Is Orn from Peru?", ("yes", "yes"), None),
        ("Which lease ends first, Orn or Vell?", "When does Orn end?", ("2031", "2029"), "Vell"),
        (
            "Who had more claims in 2023, Ida or Jon?",
            "How many claims does Ida have in 2023?",
            ("3", "1"),
            "Ida",
        ),
        (
            "Which has the longer term, Orn or Vell?",
            "What is the term of Orn?",
            ("3 months", "30"),
            None,
        ),
        (
            "Do Orn and Vell have the same fee?",
            "What is the fee of Orn?",
            ("£1,200", "£1,900"),
            "no",
        ),
        ("Do Orn and Vell have the same fee?", "What is the fee of Orn?", ("£500", "$500"), None),
        (
            "Did Ida and Jon join in the same year?",
            "Did Ida join in what year?",
            ("2020", "2020"),
            "yes",
        ),
        ("Are Ida and Jon both from Peru?", "Is Ida from Peru?", ("yes", "no"), "no"),
        ("Do both Ida and Jon play chess?", "Does Ida play chess?", ("yes", "yes"), "yes"),
        (
            "Are Orn and Vell in the same town?",
            "What is the town of Orn?",
            ("Hull, England", "York, England"),
            "no",
        ),
        (
            "Do Orn and Vell have the same owner?",
            "What is the owner of Orn?",
            ("Holm", "Ida Holm"),
            "yes",
        ),
    ],
)
def test_code_settles_a_comparison_or_declines_to(question, part, answers, verdict):
    how = comparison(question)
    assert (how.part.format(how.subjects[0]), how.settle(*answers)) == (part, verdict)


@pytest.mark.parametrize(
    "question",
    [
        "Who is the first aid officer, Ann or Bob?",
        "Who has worked here longer, Ann or Bob?",
        "Which has at least 50 staff, York or Hull?",
        "Which is no longer active, York or Hull?",
        "Which has the higher priority, Orn or Vell?",
        "Are Ann and Bob not in the same team?",
    ],
)
def test_what_code_might_get_wrong_is_left_to_the_model(question):
    assert comparison(question).part == ""


@given(st.integers(1, 10**6), st.integers(1, 10**6))
def test_the_greater_count_wins_in_either_order(york, hull):
    expected = None if york == hull else "York" if york > hull else "Hull"
    one = comparison("Which has more vans, York or Hull?").settle(f"{york:,}", str(hull))
    other = comparison("Which has more vans, Hull or York?").settle(str(hull), f"{york:,} vans")
    assert one == other == expected


TEXT = "Ida Holm built the Orn Bridge in 1931, with 40 workers."


@pytest.mark.parametrize(
    ("question", "answer", "better"),
    [
        ("In what year was it built?", "Ida Holm", ["1931"]),
        ("How many workers built it in 1931?", "Ida Holm", ["40"]),
        ("Who built the Orn Bridge?", "Orn Bridge", ["Ida Holm"]),
        ("How many workers built it?", "forty", []),
        ("Did Ida Holm or Jon build it?", "Ida Holm", []),
        ("Which team runs security?", "IT", []),
        ("How many days of leave?", "unlimited", []),
        ("Is there no toll?", "no", []),
    ],
)
def test_an_answer_of_the_wrong_kind_has_better_ones(question, answer, better):
    assert better_answers(question, answer, TEXT) == better


WORDS = (
    "the The of who which where was is did Are both and or same more than Ida Holm's firm , { } ?"
)


@given(st.lists(st.sampled_from(WORDS.split()), max_size=60).map(" ".join) | st.text())
def test_any_text_is_split_without_loss_or_left_whole(question):
    if hop := first_hop(question):
        assert len(hop.rest("")) < len(question) + 1
    if (how := comparison(question)) and how.part:
        assert how.subjects[0] in how.part.format(how.subjects[0])


@pytest.mark.parametrize(
    ("objective", "report", "verdict"),
    [
        ("Compare the three quotes on price, warranty and delivery.", True, False),
        ("What do I need to know about the merger?", True, False),
        ("Which van should we buy?", True, True),
        ("議事録をまとめてください", True, False),
        ("The trustees meet soon. Get them a page or two on the roof.", True, False),
        ("Find the notice period in the contract with our cleaners", False, False),
        ("Who wrote the summary?", False, False),
        ("Which van did the survey recommend?", False, False),
    ],
)
def test_what_an_objective_asks_for(objective, report, verdict):
    assert (asks_for_a_report(objective), asks_for_a_verdict(objective)) == (report, verdict)


def test_each_listed_aspect_keeps_the_subject():
    assert aspects("Compare the vans on price and range.") == [
        "price: Compare the vans ",
        "range: Compare the vans ",
    ]


@given(st.dates(min_value=date(1000, 1, 1), max_value=date(2199, 12, 31)))
def test_a_date_is_read_in_each_usual_form(day):
    forms = [
        day.isoformat(),
        f"{day.day} {day:%B} {day.year}",
        f"{day:%b} {day.day}, {day.year}",
        f"{day.year}年{day.month}月{day.day}日",
    ]
    read = {first_date(f"Signed on {form} in Hull.")[:3] for form in forms}
    assert read == {(day.year, day.month, day.day)}


@pytest.mark.parametrize(
    ("question", "answer", "asked_again"),
    [
        ("青葉橋を設計したのは誰ですか？", "青葉橋は森田花が設計した", True),
        ("青葉橋を設計したのは誰ですか？", "青葉橋", True),
        ("青葉橋の設計者は？", "no", True),
        ("青葉橋を設計したのは誰ですか？", "森田花", False),
        ("青葉橋を管理しているのはどこですか？", "さくら商事", False),
        ("青葉橋はなぜ閉鎖されたのですか？", "青葉橋は老朽化したため閉鎖された", False),
        ("青葉橋は閉鎖されましたか？", "はい", False),
    ],
)
def test_a_japanese_answer_that_is_no_term_is_asked_for_again(question, answer, asked_again):
    text = "青葉橋は森田花が設計した。管理はさくら商事が行う。老朽化したため閉鎖された。"
    options = better_answers(question, answer, text)
    assert ("森田花" in options, "青葉橋" in options) == (asked_again, False)
