"""Numbers as people type them into a form."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskmill import UsageError
from taskmill.web.numbers import typed_number


@given(st.integers(1, 10**12), st.sampled_from(["", ",", ".", " ", "'", "\u202f"]))
def test_a_count_is_read_however_its_thousands_are_parted(number, mark):
    assert typed_number(f"{number:,}".replace(",", mark), "max_tokens") == number


@given(st.integers(0, 10**6), st.sampled_from(",."), st.sampled_from(["", "$", "$ "]))
def test_dollars_are_read_with_either_decimal_mark(cents, mark, sign):
    assert typed_number(f"{sign}{cents // 100}{mark}{cents % 100:02}", "max_cost") == cents / 100


@pytest.mark.parametrize(("typed", "meant"), [("10k", 10**4), ("1,5 M", 1_500_000), (" 7 ", 7)])
def test_thousands_and_millions_may_be_letters(typed, meant):
    assert typed_number(typed, "max_tokens") == meant


@pytest.mark.parametrize(
    ("typed", "option"),
    [
        *(("1,000", "max_cost"), ("€5", "max_cost"), ("nan", "max_cost"), ("1.2.3", "max_cost")),
        *(("2.5", "max_tokens"), ("1,00,0", "max_tokens"), ("-3", "sample"), ("1,250k", "sample")),
    ],
)
def test_what_is_in_doubt_is_refused(typed, option):
    with pytest.raises(UsageError, match="takes") as refusal:
        typed_number(typed, option)
    assert refusal.value.option == option
