"""A number's unit has its currency as an ISO 4217 code, wherever its sign leaves no doubt."""

import pytest

from taskmill_planner.cell_types import unit_of


@pytest.mark.parametrize(
    ("said", "unit"),
    [
        ("£2,400", "GBP"),
        ("2400 £", "GBP"),
        ("£2,400 a month", "GBP a month"),
        ("1 234,50 €", "EUR"),
        ("60 €/h", "EUR/h"),
        ("₹500", "INR"),
        ("US$12", "USD"),
        ("R$ 12", "BRL"),
        ("120 zł", "PLN"),
        ("1200円", "JPY"),
        ("£5 VAT included", "GBP VAT included"),
        ("£2400 GBP", "GBP"),
        ("£2400 EGP", "EGP"),
        ("$12 CAD a day", "CAD a day"),
        ("2400 E£", "E£"),
        *((f"12 {sign}", sign) for sign in ("$", "¥", "kr", "%", "kg", "GBP a month")),
        ("12", None),
    ],
)
def test_only_a_sign_of_one_currency_becomes_a_code(said, unit):
    assert unit_of(said) == unit
