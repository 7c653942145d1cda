"""An audit draws cells at random, and only those give the table its accuracy."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import taskmill
from taskmill.tables.audit import interval


def test_the_interval_is_wilsons():
    assert interval(9, 10) == (0.596, 0.982)
    assert (interval(10, 10), interval(0, 1)) == ((0.722, 1), (0, 0.793))


@given(st.integers(1, 2000), st.floats(0, 1))
def test_an_interval_holds_the_share_that_was_seen(checked, share):
    low, high = interval(right := round(checked * share), checked)
    assert 0 <= low <= round(right / checked, 3) <= high <= 1


def test_only_drawn_cells_count_and_the_report_gives_each_column(run, client, many):
    random.seed(3)
    first = run(**many)
    client.correct(first.id, "t1.1", "fee", 99)
    assert client.status(first.id).table.accuracy == {}
    client.undo(first.id, "t1.1", "fee")
    drawn = client.audit(first.id, sample=20)
    assert client.audit(first.id) == drawn
    assert [item.column.name for item in drawn] == ["fee", "law"] * 10
    assert len({(item.row, item.column.name) for item in drawn}) == 20
    assert {item.cell.state for item in drawn[1::2]} == {"found", "not_stated"}
    assert [item.row for item in drawn[::2]] != sorted(item.row for item in drawn[::2])
    for item in drawn[1:]:
        client.confirm(first.id, item.row, item.column.name)
    assert list(client.status(first.id).table.accuracy) == ["law"]  # a skipped cell can't be hidden
    client.correct(first.id, drawn[0].row, "fee", -1)
    result = client.status(first.id)
    assert dict(result.table.accuracy["fee"]) == {
        "checked": 10,
        "right": 9,
        "interval": (0.596, 0.982),
    }
    assert result.report.endswith("| fee | 10 | 9 | 60%–98% |\n| law | 10 | 10 | 72%–100% |")


def test_the_command_asks_of_each_cell_and_goes_on_where_it_stopped(run, client, cli, deals):
    first = run(**deals | {"column": "law=Which law?"})
    said = cli("audit", first.id, stdin="y\nq\n")
    assert '"The law is' in said.stderr and "Drawn cells that are left: 2." in said.stderr
    said = cli("audit", first.id, stdin="n\nManx\n\ny\n")
    assert said.stdout == "law: 2 of 3 right, 95% interval 21% to 94%\n"
    assert client.audit(first.id) == []


def test_an_audit_of_a_sample_says_nothing_of_the_whole(run, client, many):
    first = run(**many, sample=3)
    for item in client.audit(first.id):
        client.confirm(first.id, item.row, item.column.name)
    assert client.status(first.id).table.accuracy["fee"].checked == 3
    assert taskmill.run(resume=first.id).table.accuracy == {}
    with pytest.raises(taskmill.UsageError, match="none to audit"):
        client.audit(client.submit("Later", **many))
