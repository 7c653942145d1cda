"""A file holds no figure that the model only typed into its query."""

import duckdb
import pytest

from taskmill.tools.data.csv_writer import as_csv
from taskmill.tools.data.database import BadQuery


@pytest.fixture
def bills():
    duckdb.sql("SELECT * FROM (VALUES ('a', 399.0), ('b', 25.0)) t(name, due)").write_parquet("t")
    return {"bills": "t"}


@pytest.mark.parametrize(
    "query",
    [
        "VALUES (3990.00)",
        "SELECT '3990.00' AS due",
        "SELECT name, 3990 FROM bills",
        "FROM bills UNION ALL SELECT 'c', 3990.00",
        "SELECT CASE WHEN name = 'a' THEN 3990.00 ELSE due END FROM bills",
        "SELECT if(name = 'a', 3990, due) FROM bills",
    ],
)
def test_a_typed_figure_is_refused(bills, query):
    with pytest.raises(BadQuery, match="3990 was typed"):
        as_csv(bills, query, 1)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT name, round(due * 1.2, 2), 'EUR' FROM bills",
        "SELECT count(*) FROM bills WHERE due > 2 LIMIT 2",
        "SELECT name, coalesce(due, 0), CASE WHEN due > 100 THEN 1 ELSE 0 END FROM bills",
        "SELECT due, 399 FROM bills",
    ],
)
def test_constants_that_filter_calculate_or_repeat_the_data_are_not(bills, query):
    assert as_csv(bills, query, 1).rows
