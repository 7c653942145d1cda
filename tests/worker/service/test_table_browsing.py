"""Sorting and filtering a table's rows."""

from hypothesis import given
from hypothesis import strategies as st

from taskmill.service.table_page import RowSummary
from taskmill.service.table_selection import Selection, selected


def lines(*values):
    def line(number, value):
        state = "not_stated" if value is None else "found"
        values = {"source": "Noël.pdf", "a": value}
        return RowSummary(number, f"t1.{number}", "done", None, values, {"a": state}, {}, {})

    return [line(number, value) for number, value in enumerate(values, 1)]


def found(rows, **selection):
    return [line.values["a"] for line in selected(rows, Selection(**selection))]


def test_a_number_or_a_truth_is_matched_whole_and_a_text_in_part():
    rows = lines(1200, 12, False, None, "ＳＣＯＴＳ law")
    assert found(rows, column="a", value="12") == [12]
    assert found(rows, column="a", value="1,200") == [1200]
    assert found(rows, column="a", value="No") == [False]
    assert found(rows, value="scots") == ["ＳＣＯＴＳ law"]
    assert found(lines("Café Noir", "Tea"), value="cafe") == ["Café Noir"]
    assert (found(rows, state="not_stated"), found(rows, state="failed")) == ([None], [])


def test_a_figure_is_found_as_people_write_it_and_an_empty_cell_by_its_words():
    rows = lines(1234.5, 0.5, None)
    assert found(rows, value="1,234.50") == found(rows, value="1.234,5") == [1234.5]
    assert (found(rows, value="0,50"), found(rows, value="Not stated")) == ([0.5], [None])


def test_figures_in_text_sort_by_value_names_naturally_and_choices_as_given():
    assert found(lines("0.50", "12.25", "3.10"), sort="a") == ["0.50", "3.10", "12.25"]
    assert found(lines("record 10", "record 2"), sort="a") == ["record 2", "record 10"]
    order = {"a": ["low", "medium", "high"]}
    ordered = selected(lines("high", "low", "medium"), Selection(sort="a"), order)
    assert [line.values["a"] for line in ordered] == order["a"]


@given(st.lists(st.none() | st.booleans() | st.integers() | st.text(max_size=3)), st.booleans())
def test_sorting_keeps_every_row_and_puts_empty_cells_last(values, descending):
    rows = lines(*values)
    assert sorted(line.number for line in selected(rows, Selection(sort="a"))) == [
        line.number for line in rows
    ]
    ordered = found(rows, sort="a", descending=descending)
    assert None not in ordered[: len(values) - values.count(None)]
    numbers = [value for value in ordered if isinstance(value, int)]
    assert numbers == sorted(numbers, reverse=descending)


def test_an_amount_is_found_as_the_page_shows_it():
    rows = [line._replace(units={"a": "GBP"}) for line in lines(1880.4, 18)]
    assert found(rows, value="1,880.40 GBP") == found(rows, value="1880.4 gbp") == [1880.4]
