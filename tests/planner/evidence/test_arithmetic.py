"""The judge names the words or the formula behind a figure, and code confirms them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskmill_planner.briefs import Situation
from taskmill_planner.evidence.arithmetic import Account
from taskmill_planner.evidence.statements import Examiner, Ruling, Table
from taskmill_planner.types import Limits, Passage, Quote

EXAMINER = Examiner(Situation(objective="Tell", today="2026-12-25", limits=Limits(window_tokens=0)))


def verdict(figure, quote, *accounts, tables=()):
    found = EXAMINER.examine(figure, [Quote(passage=Passage(source="a", text=quote), text=quote)])
    settled = (
        found
        if found.is_settled
        else EXAMINER.settle(found, Ruling.SUPPORTED, "", accounts, tables)
    )
    return settled.verdict


@pytest.mark.parametrize(
    ("figure", "words"),
    [
        *[("36", "thirty-six"), ("14", "vierzehn"), ("3500", "三千五百"), ("450000", "4.5 lakh")],
        *[("-64.18", "$64.18 CR"), ("-39%", "down 39%"), ("2400", "2.400 €"), ("15000", "€15k")],
        *[
            ("774", "| Loss: (774) |"),
            ("120000000", "1億2000万"),
            ("96.8", "96,773"),
            ("12%", "0.12"),
        ],
    ],
)
def test_words_that_the_quote_has_state_a_figure(figure, words):
    quote = words if words.startswith("|") else f"It is {words} in all."
    assert verdict(figure, quote) == "unsupported"
    assert verdict(figure, quote, Account(figure, words=words)) == "supported"


@pytest.mark.parametrize(
    ("figure", "words", "quote"),
    [
        ("40", "forty days", "It takes forty-five days."),
        ("40", "45 days", "It takes 45 days."),
        ("90", "90", "It costs 900."),
        ("3", "3", "It costs 554.3."),
        ("90", "900", "It costs 900."),
        ("2,300", "2,340", "It has 2,340 staff."),
        ("2024-04-15", "March", "Signed on 15 March 2024."),
        ("2025-06-05", "05/06/2025", "Signed 05/06/2025."),
    ],
)
def test_words_that_are_not_there_or_hold_other_digits_do_not(figure, words, quote):
    accounts = [Account(part, words=words) for part in (figure, "04")]
    assert verdict(figure, quote, *accounts) == "unsupported"


def test_words_may_run_into_the_next_figure():
    assert verdict("1", "月額18,000円", Account("1", words="月額")) == "supported"


SALES = "Sales were 5,767, 3,718 and 11,715, over thirty-six months."


@pytest.mark.parametrize(
    ("figure", "accounts", "expected"),
    [
        ("81.0%", [Account("81.0%", formula="(5767 + 3718) / 11715 * 100")], "computed"),
        ("81.0%", [Account("81.0", formula="(5,767 + 3,718) / 11,715")], "computed"),
        ("7,067", [Account("7,067", formula="(5767 + 3718 + 11715) / 3")], "computed"),
        ("$21.2 thousand", [Account("21.2", formula="5767 + 3718 + 11715")], "computed"),
        ("about 9,500", [Account("9,500", formula="5767 + 3718", is_rough=True)], "computed"),
        ("9,500", [Account("9,500", formula="5767 + 3718")], "contradicted"),
        ("3", [Account("3", formula="36 / 12"), Account("36", words="thirty-six")], "computed"),
        ("3", [Account("3", formula="36 / 12")], "unsupported"),
        ("77", [Account("77", formula="7 * 11")], "unsupported"),
        ("about 5,800", [Account("5,800", formula="5767", is_rough=True)], "computed"),
        ("7", [Account("7", formula="7")], "unsupported"),
        ("25", [Account("25", formula="25 * 1")], "unsupported"),  # today is the 25th
        ("4", [Account("4", formula="1 + 1 + 1 + 1")], "unsupported"),
        ("77", [Account("77", formula="__import__('os')")], "unsupported"),
        ("77", [Account("77", formula="5767 ^ 11715 ^ 11715")], "unsupported"),
        ("81.0%", [], "unsupported"),
    ],
)
def test_code_does_the_arithmetic_on_the_quotes_own_figures(figure, accounts, expected):
    assert verdict(figure, SALES, *accounts) == expected


@pytest.mark.parametrize(
    ("figure", "formula", "expected"),
    [
        ("25", "rows(1)", "computed"),
        ("24", "rows(1)", "contradicted"),
        ("25", "rows(2)", "unsupported"),
        ("3", "1 + 1 + 1", "computed"),
        ("1003", "501 + 502", "computed"),
    ],
)
def test_a_count_or_a_total_may_rest_on_a_table(figure, formula, expected):
    table = Table("firms", tuple(f"| Fee: {n} |" for n in range(501, 526)))
    assert verdict(figure, "A firm.", Account(figure, formula=formula), tables=[table]) == expected


@given(st.text(alphabet="0123456789+-*/^(). rows,", max_size=30), st.text(max_size=10))
def test_no_account_makes_a_figure_of_a_quote_without_any(formula, words):
    assert (
        verdict("77.7", "Nothing.", Account("77.7", words=f"{words}?", formula=formula))
        != "supported"
    )
