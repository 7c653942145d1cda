"""What the table tools do inside their isolated process."""

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskmill.documents.table import Column, Table
from taskmill.tools.data.database import BadQuery, Database
from taskmill.tools.data.drawing import draw
from taskmill.tools.data.formatting import number, row_line, table_cell
from taskmill.tools.data.profiler import profile
from taskmill.tools.data.sandbox import run_program
from taskmill.tools.data.tables import _uniquely_named
from taskmill_planner.text.sentences import sentences

SALES = """
    SELECT range + 500 AS "Order ID", range % 10 AS units,
        100 - 2.5::DOUBLE * (range % 10) AS price,
        CASE WHEN range % 10 < 5 THEN '$5 to $10_^{' ELSE '東京' END AS band,
        CASE WHEN range >= 4 THEN DATE '2026-01-01' + range::INT END AS day,
        NULL::DOUBLE AS blank, 7::BIGINT AS fixed
    FROM range(40)
"""


@pytest.fixture
def files(tmp_path):
    duckdb.sql(SALES).write_parquet(str(tmp_path / "sales.parquet"))
    return {"sales": str(tmp_path / "sales.parquet")}


def table(name="sales", document="d", **fields):
    return Table(
        name=name, source="s.csv", document=document, **{"rows": 0, "columns": ()} | fields
    )


def profiled(files, **fields):
    rows = duckdb.read_parquet(files["sales"])
    columns = [Column(name=n, type=str(t)) for n, t in zip(rows.columns, rows.types, strict=True)]
    return profile(files, "sales", table(rows=len(rows), columns=columns, **fields))


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM read_text('private.csv')",
        "SELECT * FROM 'private.csv'",
        "SELECT * FROM glob('*')",
        "SELECT * FROM query('FROM ''private.csv''')",
        "COPY sales TO 'copy.csv'",
        "ATTACH 'other.db'",
        "LOAD json",
        "SET enable_external_access = true",
        "SELECT current_setting('home_directory')",
        "SELECT * FROM pg_settings",
        "SELECT 1; DROP TABLE sales",
        "DELETE FROM sales",
        "SELEKT",
        "",
    ],
)
def test_a_query_can_only_read_the_tables(files, tmp_path, query):
    (tmp_path / "private.csv").write_text("a\n1\n")
    database = Database(files)
    with pytest.raises(BadQuery):
        database.select(query)
    assert database.select("SELECT count(*) FROM sales;").rows == [(40,)]
    assert {path.name for path in tmp_path.iterdir()} == {"private.csv", "sales.parquet"}


def test_duckdb_itself_is_locked_too(files):
    connection = Database(files)._connection
    for statement in (f"FROM '{files['sales']}'", "SET enable_external_access = true"):
        with pytest.raises(duckdb.Error, match=r"disabled|locked"):
            connection.execute(statement)


@pytest.mark.parametrize(
    ("query", "reads"),
    [
        ("FROM Sales", True),
        ("SUMMARIZE sales", True),
        ("SELECT (SELECT max(units) FROM sales) * 2", True),
        ("WITH sales AS (FROM sales) SELECT count(*) FROM sales", True),
        ("WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 3) FROM n", False),
        ("WITH unused AS (FROM sales) SELECT * FROM range(3)", False),
        ("SELECT 'sales' -- FROM sales", False),
        ("SELECT 6 * 7 FROM sales", False),
    ],
)
def test_it_knows_whether_a_result_comes_from_a_table(files, query, reads):
    assert Database(files).select(query).tables == ["sales"] * reads


def test_a_profile_states_what_was_computed(files):
    found = profiled(files, notes=("T was read as a gap",))
    assert found.sections["Correlations"] == [
        "The correlation between units and price is -1.00, which is strong: "
        "price tends to fall as units rises."
    ]
    text = "\n".join(line for lines in found.sections.values() for line in lines)
    assert sentences(text) == text.split("\n")
    for said in (
        "Order ID is an identifier",
        "The mean of units is 4.5 and its median is 4.5; it runs from 0 to 9",
        "東京 (20 rows, 50%)",
        "the mean of units is 7 for 東京, 2 for $5",
        "day has no value in 4 rows (10%)",
        "fixed is always 7",
        "T was read as a gap",
    ):
        assert said in text


@pytest.mark.parametrize(
    "query",
    [
        f"{SALES} LIMIT 0",
        f"{SALES} LIMIT 1",
        "SELECT range % 7 AS a, range % 14 AS b FROM range(20000)",
        f"SELECT day, price FROM ({SALES})",
        f'SELECT units > 2 AS "it\'s ""big""" FROM ({SALES})',
        "SELECT unnest(['nan', 'inf', '1', '2.5'])::DOUBLE AS x",
    ],
)
def test_odd_tables_are_profiled_and_their_charts_can_be_drawn(files, query):
    duckdb.sql(query).write_parquet(files["sales"])
    found = profiled(files)
    assert " and " in found.sections["Overview"][0]
    for chart in found.charts:
        assert draw(files, **chart, most_rows=10).png.startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("kind", "query"),
    [
        ("bar", "SELECT band, sum(units), avg(price) FROM sales GROUP BY 1"),
        ("line", "SELECT day, band, price FROM sales"),
        ("scatter", "SELECT band, price FROM sales"),
    ],
)
def test_labels_that_look_like_formulas_are_drawn_as_text(files, kind, query):
    assert draw(files, query, kind, r"$\frac{$", 10).png.startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("SELECT 'a', 42", "must come from the tables"),
        ("SELECT band FROM sales", "nothing to draw"),
        ("SELECT band, units FROM sales", "GROUP BY"),
        ("SELECT a.day, b.units FROM sales a, sales b", "over 60 bars"),
    ],
)
def test_a_chart_that_would_mislead_is_refused(files, query, said):
    with pytest.raises(BadQuery, match=said):
        draw(files, query, "bar", "", 10)


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("while True: pass", "TimeoutError"),
        ("'x' * 10**10", "MemoryError"),
        ("open('sales.parquet').read()", "PermissionError"),
        ("import os\nos.environ", "not supported"),
        ("import numpy", "ModuleNotFoundError"),
        ("query('DROP TABLE sales')", "read-only"),
        ("1 +", "SyntaxError"),
    ],
)
def test_the_sandbox_has_limits(files, code, said):
    assert said in run_program(files, code, 0.5).error


def test_a_program_reads_dates_and_decimals(files):
    code = "(row,) = query('SELECT max(day) d, sum(units) * 0.5 h FROM sales')"
    code += "\nrow['d'].month, row['h']"
    assert run_program(files, code, 10) == ("\n(2, 90.0)", "", ["sales"])


def test_names_are_unique_across_collections():
    tables = [table("a", "1"), table("a", "2"), table("a_2", "3"), table("a", "1")]
    named = {name: found.document for name, found in _uniquely_named(tables).items()}
    assert named == {"a": "1", "a_3": "2", "a_2": "3"}


@given(st.lists(st.tuples(st.text(max_size=20), st.text(max_size=20)), min_size=1, max_size=5))
def test_a_row_is_one_sentence_whatever_it_holds(cells):
    line = row_line((table_cell(name), table_cell(value)) for name, value in cells)
    assert sentences(line) == [line] and line.count("|") == len(cells) + 1


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_keeps_its_value(value):
    assert float(number(value)) == pytest.approx(value, rel=1e-3, abs=0)
