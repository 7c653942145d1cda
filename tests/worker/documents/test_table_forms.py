"""Tables as people save them give what clean ones give, or say what is unclear."""

import csv
import io
import json
import tempfile
from datetime import date, datetime

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import files
from support.readings import read
from taskmill.documents.table import Table, named
from taskmill.documents.tables import grid
from taskmill_planner.text.dates import moment
from taskmill_planner.text.numbers import number

CLEAN = "name,day,fee\nZoë,2024-01-15,1234.5\nOla,2024-02-03,-7.25\n"
ROWS = [("Zoë", date(2024, 1, 15), 1234.5), ("Ola", date(2024, 2, 3), -7.25)]


def tables(data, suffix=".csv"):
    extract = read(data, suffix)
    assert not extract.problems
    return list(zip(extract.tables, map(rows_of, extract.parquet), strict=True))


def rows_of(parquet):
    with tempfile.NamedTemporaryFile() as file:
        file.write(parquet)
        file.flush()
        return duckdb.read_parquet(file.name).fetchall()


def names(table):
    return [column.name for column in table.columns]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ",").encode("cp1252"),
        "sep=|\n" + CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , ").replace("\n", ",,\n,,,,\n"),
        f"Fees, by person\nExported:,2024-03-01\n\n{CLEAN}Total,,1227.25\n\nSource: made up\n",
        f"{CLEAN},,1227.25\n",
        f"{CLEAN}Total,2 days,1227.25\nAverage,,613.63\n",
        CLEAN.replace("fee\n", "fee\n,,EUR\n"),
        CLEAN.replace("Ola", "name,day,fee\nOla"),
        CLEAN.replace("Ola", "Zoë total,,1234.5\nOla"),
        'name,day,fee\nZoë,1/15/2024,"$1,234.50"\nOla,2/3/2024,($7.25)\n',
        "name;day;fee\nZoë;15.01.2024;1.234,50 €\nOla;03.02.2024;7,25- €\n",
        "name;day;fee\nZoë;15 janv. 2024;1\u202f234,5\nOla;3-Feb-24;−7,25\n",
        'name,day,fee\nZoë,"Jan 15, 2024",1\'234.5\nOla,2024年2月3日,▲７.２５\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved):
    ((table, rows),) = tables(saved)
    assert (names(table), table.rows, rows) == (["name", "day", "fee"], 2, ROWS)


def test_a_japanese_table():
    text = '売上表\n品名,金額\nりんご,"1,200円"\nみかん,300円\n合計,"1,500円"\n'
    ((table, rows),) = tables(text.encode("cp932"))
    assert (names(table), rows) == (["品名", "金額"], [("りんご", 1200), ("みかん", 300)])


@pytest.mark.parametrize(
    ("cells", "values", "note"),
    [
        ("1|-|N/A|T|2|3", [1, None, None, None, 2, 3], '"T" (1)'),
        ("007|12", ["007", "12"], ""),
        ('="007"|12', ["007", "12"], ""),
        ("NA|DE|", ["NA", "DE", None], ""),
        ("TRUE|false", [True, False], ""),
        ("12%|7.5%", [12, 7.5], "in percent"),
        ("$1|€2", ["$1", "€2"], "mixes $ and €"),
        ("1.234|2.500", [1.234, 2.5], '"1.234" was read as 1.234, not as 1234'),
        ("1,234|2", [1234, 2], '"1,234" was read as 1234, not as 1.234'),
        ("1.234|2,5", [1234, 2.5], ""),
        ("1.5|2,5", ["1.5", "2,5"], "different decimal signs"),
        ("1|2|3|<5", ["1", "2", "3", "<5"], '"<5" in row 5 isn\'t a number'),
        ("01/02/2024|03/04/2024", ["01/02/2024", "03/04/2024"], "day or the month first"),
        ("01/02/2024|13/04/2024", [date(2024, 2, 1), date(2024, 4, 13)], ""),
        ("2024-01-02T03:00+02:00", [datetime(2024, 1, 2, 1)], "UTC"),
        ("1/13/2024 12:30 AM", [datetime(2024, 1, 13, 0, 30)], ""),
    ],
)
def test_a_column_is_typed_and_what_was_assumed_is_noted(cells, values, note):
    ((table, rows),) = tables("k\tv\n" + "".join(f"x\t{cell}\n" for cell in cells.split("|")))
    assert [value for _, value in rows] == values
    assert note in " ".join(table.notes) if note else not table.notes


@pytest.mark.parametrize(
    ("text", "header", "count"),
    [
        (",a,A,\n1,2,3,4\n", ["column_1", "a", "A_2", "column_4"], 1),
        ("x,1\ny,2\n", ["column_1", "column_2"], 2),
        ("land,2019,2020\nx,1,2\n", ["land", "2019", "2020"], 1),
        (
            ",Q1,,Q2,\nshop,in,out,in,out\nx,1,2,3,4",
            ["shop", "Q1 in", "Q1 out", "Q2 in", "Q2 out"],
            1,
        ),
        ("firm,staff\nElm,4\nTotal,9\nOak,2\n", ["firm", "staff"], 3),
        ("rating,votes\nGood,4\nPoor,9\nAverage,2\n", ["rating", "votes"], 3),
        ("land,2019,2020\nx,2001,1999\n", ["land", "2019", "2020"], 1),
        ("name\nIda\nHolm, Ola\nAl\nBo\n", ["name"], 4),
        ("name,a,b\nIda,ill,away\nOla,1,2\nAl,3,5\n", ["name", "a", "b"], 3),
        ("fee\n1,5\n2,25\n", ["fee"], 2),
        ("id,tags\n1,a;b\n2,c;d\n", ["id", "tags"], 2),
        ("name,town\nIda,Leeds\nOla\n", ["name", "town"], 2),
    ],
)
def test_the_header_is_found(text, header, count):
    ((table, _),) = tables(text)
    assert (names(table), table.rows) == (header, count)


def test_tables_below_one_another_are_told_apart():
    found = tables(f"{CLEAN}\nRooms\nroom,seats\nHall,40\n")
    assert [rows for _, rows in found] == [ROWS, [("Hall", 40)]]


def test_every_visible_sheet_is_a_table():
    towns = [["region", "town", "rate"], ["North", "Leeds", 1.234], [None, "York", 2]]
    book = files.workbook(Fees=[["name", "day", "fee"], *ROWS], Empty=[], Towns=towns)
    book["Towns"].merge_cells("A2:A3")
    assert [(t.sheet, t.notes, rows) for t, rows in tables(files.saved(book), ".xlsx")] == [
        ("Fees", (), ROWS),
        ("Towns", (), [("North", "Leeds", 1.234), ("North", "York", 2)]),
    ]
    book["Towns"].sheet_state = "hidden"
    extract = read(files.saved(book), ".xlsx")
    assert len(extract.tables) == 1
    assert extract.problems[0].startswith("sheet Towns: it is hidden")


def test_formulas_without_values_are_named():
    book = files.workbook(Fees=[["fee", "twice"], [1, "=A2*2"]])
    assert "no saved value" in read(files.saved(book), ".xlsx").problems[0]


@pytest.mark.parametrize("form", ["[{},{}]", "{}\n{}\n", '{{"data": [{},{}]}}'])
def test_json_records_are_a_table(form):
    records = [json.dumps({"name": n, "day": str(d), "fee": f}) for n, d, f in ROWS]
    assert tables(form.format(*records), ".json")[0][1] == ROWS


def test_only_the_first_rows_are_searched_and_too_many_are_refused(monkeypatch):
    monkeypatch.setattr(grid, "SEARCHED_ROWS", 1)
    extract = read(CLEAN.encode(), ".csv")
    assert [passage.line_locations for passage in extract.passages] == [("row 2",)]
    assert rows_of(extract.parquet[0]) == ROWS
    assert "after the first 1" in extract.problems[0]
    monkeypatch.setattr(grid, "MOST_ROWS", 2)
    assert read(CLEAN.encode(), ".csv").problems == ("it has over 2 rows; split it",)


def test_names_are_distinct_and_need_no_quotes():
    sources = ["a/Sales Q1.csv", "b/sales-q1.csv", "order.csv", "2024.csv", "売上.csv"]
    found = named(Table(name="", source=s, document="", rows=0, columns=()) for s in sources)
    assert [table.name for table in found] == [
        "sales_q1",
        "sales_q1_2",
        "t_order",
        "t_2024",
        "売上",
    ]


@given(st.decimals(-(10**12), 10**12, places=2), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_survives_its_separators(value, signs):
    written = f"{value:,}".translate(str.maketrans(",.", signs))
    assert number(written).value(signs[1]) == str(value)


@given(st.dates(date(1000, 1, 1)), st.sampled_from(["%Y/%m/%d", "%d.%m.%Y", "%B %d, %Y"]))
def test_a_date_survives_its_form(day, form):
    assert moment(day.strftime(form)).day_first == day.isoformat()


@settings(max_examples=30)
@given(st.lists(st.text("a,;\"\t\n'|", max_size=6), min_size=1), st.sampled_from(",;\t"))
def test_text_survives_any_separator(texts, separator):
    rows = [(index, f"x{text}x") for index, text in enumerate(texts)]
    csv.writer(file := io.StringIO(), delimiter=separator).writerows([("id", 'a "b"'), *rows])
    assert tables(file.getvalue())[0][1] == rows
