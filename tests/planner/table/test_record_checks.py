"""What code makes of a table's rows that it copies for the model."""

import pytest

from taskmill_planner.table.record_replies import ReplyReader, Unfit
from taskmill_planner.table.totals import Ledger
from taskmill_planner.types import Column, Passage, Quote

COLUMNS = [Column(name="fee", type="number", question="What fee?")]


def copied(fees, first, last):
    texts = [f"| No: {n} | Fee: {fee} |" for n, fee in enumerate(fees, 1)]
    lines = [Quote(passage=Passage(source="a", text=text), text=text) for text in texts]
    said = {"copies": [{"first": first, "last": last, "labels": ["Fee", "No"], "units": [""]}]}
    return Ledger(COLUMNS, lines, [ReplyReader(COLUMNS, lines, []).read(said, range(len(lines)))])


def test_a_printed_currency_is_kept_and_two_are_not_copied_as_one():
    assert copied(["£2,400.00"], 1, 1).records[0].values == ("2400.00 £",)
    with pytest.raises(Unfit, match="units"):
        copied(["£2,400.00", "¥300,000.00"], 1, 2)


@pytest.mark.parametrize(("first", "last"), [(1, 4), (2, 4), (1, 3)])
def test_a_dropped_first_or_last_row_is_noticed(first, last):
    ((check, _),) = copied([5, 6, 7, 8], first, last).compared()
    assert (check.printed, check.agrees) == (4, last - first == 3)
