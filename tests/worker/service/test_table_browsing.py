"""Sorting and filtering a table's rows."""

from hypothesis import given
from hypothesis import strategies as st

from taskmill.service.table_page import RowSummary, Selection, selected


def lines(*values):
    def line(number, value):
        state = "not_stated" if value is None else "found"
        values = {"source": "Noël.pdf", "a": value}
        return RowSummary(number, "done", None, values, {"a": state}, {})

    return [line(number, value) for number, value in enumerate(values, 1)]


def found(rows, **selection):
    return [line.values["a"] for line in selected(rows, Selection(**selection))]


def test_a_number_or_a_truth_is_matched_whole_and_a_text_in_part():
    rows = lines(1200, 12, False, None, "ＳＣＯＴＳ law")
    assert found(rows, column="a", value="12") == [12]
    assert found(rows, column="a", value="1,200") == [1200]
    assert found(rows, column="a", value="No") == [False]
    assert found(rows, value="scots") == ["ＳＣＯＴＳ law"]
    assert (found(rows, state="not_stated"), found(rows, state="failed")) == ([None], [])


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
