"""This module computes a table's profile and puts it into sentences, in an isolated process."""

import re
from itertools import combinations
from math import isfinite
from typing import Any, NamedTuple

from taskmill.documents.table import Column, Table
from taskmill.tools.data.database import Database, Files, Row, quoted
from taskmill.tools.data.formatting import cell, number
from taskmill_planner.text.strings import counted

_MOST_COLUMNS = 60
_MOST_COMPARED = 24
_MOST_PATTERNS = 4
_MOST_GROUPS = 8
_MOST_VALUES = 6
_MOST_POINTS = 10_000
_LEAST_ROWS_A_GROUP = 3
# Groups differ notably if they explain at least this share of a number's variance.
_LEAST_SHARE_EXPLAINED = 0.06
_STRENGTHS = ((0.7, "strong"), (0.3, "moderate"), (0.1, "weak"))
_NUMBERS, _TIMES = ("BIGINT", "DOUBLE"), ("DATE", "TIMESTAMP")
_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|key|code|no|nr|number|zip|postcode|phone|index|sku)\.?$|^id[\W_])"
    r"|[a-z](?:ID|Id|Key|Code|No|Number)$|(?:ID|番号|コード|编号)$"
)


class Profile(NamedTuple):
    sections: dict[str, list[str]]
    charts: list[dict[str, str]]  # arguments for the Chart tool, the most telling first


class _Facts(NamedTuple):
    name: str
    type: str
    filled: int
    distinct: int
    low: Any
    high: Any

    @property
    def sql(self) -> str:
        name = quoted(self.name)
        return f"CASE WHEN isfinite({name}) THEN {name} END" if self.type == "DOUBLE" else name

    @property
    def label(self) -> str:
        return cell(self.name, 80)

    @property
    def identifies(self) -> bool:
        """Return whether the column is an identifier, by its name or because it numbers the
        rows."""
        counts_off = self.type == "BIGINT" and self.low in (0, 1) and self.filled >= 10
        serial = counts_off and self.distinct == self.filled == self.high - self.low + 1
        return serial or bool(_ID_NAME.search(self.name))


class _Pattern(NamedTuple):
    strength: float
    sentence: str
    chart: dict[str, str]


def profile(files: Files, name: str, table: Table, totals: bool = False) -> Profile:
    return _Profiler(Database(files), name, table).profile(totals)


class _Profiler:
    def __init__(self, database: Database, name: str, table: Table) -> None:
        self._database, self._from, self._table = database, quoted(name), table
        self._columns = [self._facts(column) for column in table.columns[:_MOST_COLUMNS]]
        filled = [column for column in self._columns if column.filled]
        self._numbers = [c for c in filled if c.type in _NUMBERS and not c.identifies]
        self._times = [c for c in filled if c.type in _TIMES]
        self._ids = [c for c in filled if c.identifies and c not in self._times]
        self._texts = [c for c in filled if c not in self._numbers + self._times + self._ids]

    def profile(self, totals: bool) -> Profile:
        varied = [column for column in self._numbers if column.distinct > 1][:_MOST_COMPARED]
        correlations, differences = self._correlations(varied), self._differences(varied)
        sections = {
            "Overview": self._overview(),
            "Totals": [line for n in varied[:_MOST_VALUES] if totals for line in self._totals(n)],
            "Correlations": [pattern.sentence for pattern in correlations],
            "Differences between groups": [pattern.sentence for pattern in differences],
            "Categories": [self._values(column) for column in self._texts],
            "Numbers": [self._distribution(column) for column in self._numbers],
            "Data quality": self._quality(),
        }
        charts = [p.chart for p in correlations[:1] if p.strength >= _STRENGTHS[1][0]]
        charts += [pattern.chart for pattern in differences[:1]]
        return Profile(sections, [*charts, *self._plain_charts(varied)][:2])

    def _select(self, columns: str, rest: str = "") -> list[Row]:
        return self._database.select(f"SELECT {columns} FROM {self._from} {rest}").rows

    def _facts(self, column: Column) -> _Facts:
        x = _Facts(column.name, column.type, 0, 0, None, None).sql
        (row,) = self._select(f"count({x}), count(DISTINCT {x}), min({x}), max({x})")
        return _Facts(column.name, column.type, *row)

    def _overview(self) -> list[str]:
        table = self._table
        origin = f"sheet {table.sheet} of {table.source}" if table.sheet else f"file {table.source}"
        size = f"{counted(table.rows, 'row')} and {counted(len(table.columns), 'column')}"
        lines = [f"The {origin} has {size}."]
        if len(table.columns) > _MOST_COLUMNS:
            lines.append(f"Only the first {_MOST_COLUMNS} columns are described.")
        lines += [
            f"The column {c.label} is an identifier, with {counted(c.distinct, 'distinct value')}."
            for c in self._ids
        ]
        return lines + [
            f"The dates in {c.label} run from {cell(c.low)} to {cell(c.high)}." for c in self._times
        ]

    def _distribution(self, column: _Facts) -> str:
        x = column.sql
        ((mean, quartiles),) = self._select(f"avg({x}), quantile_cont({x}, [0.25, 0.5, 0.75])")
        values = (mean, column.low, *quartiles, column.high)
        mean, low, first, median, third, high = (number(value, 2) for value in values)
        if column.distinct == 1:
            return f"The column {column.label} is always {low}."
        return (
            f"The mean of {column.label} is {mean} and its median is {median}; it runs from "
            f"{low} to {high}, with the middle half between {first} and {third}."
        )

    def _totals(self, measure: _Facts) -> list[str]:
        """Return sentences on the column's total, overall and by group.

        They are made only on request, as nothing in a column says whether its sum means anything.
        """
        total = f"sum({measure.sql})"
        lines = [f"The total of {measure.label} is {number(self._select(total)[0][0], 2)}."]
        groupings = {c.label: c.sql for c in self._texts if 1 < c.distinct <= c.filled // 2}
        if self._times:
            groupings["month"] = f"strftime({self._times[0].sql}, '%Y-%m')"
        for label, key in list(groupings.items())[-_MOST_PATTERNS:]:
            sums = f"(SELECT {key} AS g, {total} AS s FROM {self._from} GROUP BY 1)"
            ends = "arg_max(g, s), max(s), arg_min(g, s), min(s)"
            ((top, most, bottom, least),) = self._database.select(
                f"SELECT {ends} FROM {sums} WHERE g IS NOT NULL"
            ).rows
            if most != least:
                lines.append(
                    f"By {label}, the total of {measure.label} is highest for {cell(top, 40)} "
                    f"({number(most, 2)}) and lowest for {cell(bottom, 40)} ({number(least, 2)})."
                )
        return lines

    def _values(self, column: _Facts) -> str:
        x = column.sql
        if column.distinct == column.filled > _MOST_VALUES:
            return f"The column {column.label} holds text, and no value in it repeats."
        rest = f"WHERE {x} IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {_MOST_VALUES}"
        listed = ", ".join(
            f"{cell(value, 40)} ({counted(count, 'row')}, {self._share(count)})"
            for value, count in self._select(f"{x}, count(*)", rest)
        )
        if column.distinct <= _MOST_VALUES:
            return f"The values of {column.label} are {listed}."
        return f"The commonest of the {column.distinct:,} values of {column.label} are {listed}."

    def _share(self, count: int) -> str:
        return f"{number(100 * count / self._table.rows, 1)}%"

    def _quality(self) -> list[str]:
        rows = self._table.rows
        lines = [
            f"The column {c.label} has no value in {counted(gaps, 'row')} ({self._share(gaps)})."
            for c in self._columns
            if (gaps := rows - c.filled)
        ] or ["The columns described have no missing values."]
        different = f"SELECT count(*) FROM (SELECT DISTINCT * FROM {self._from})"
        if repeats := rows - self._database.select(different).rows[0][0]:
            lines.insert(0, f"The table has {counted(repeats, 'row')} repeating an earlier one.")
        notes = [f"Note on reading the file: {cell(n).rstrip('.')}." for n in self._table.notes]
        return notes + lines

    def _correlations(self, numbers: list[_Facts]) -> list[_Pattern]:
        pairs = list(combinations(numbers, 2))
        if not pairs:
            return []
        asked = (f"[corr({a.sql}, {b.sql}), regr_count({a.sql}, {b.sql})]" for a, b in pairs)
        (row,) = self._select(", ".join(asked))
        return _strongest(
            [
                self._correlation(a, b, r)
                for (a, b), (r, count) in zip(pairs, row, strict=True)
                if count >= 5 and r is not None and isfinite(r)
            ]
        )

    def _correlation(self, a: _Facts, b: _Facts, r: float) -> _Pattern:
        strength = next((word for least, word in _STRENGTHS if abs(r) >= least), None)
        trend = f"{b.label} tends to {'rise' if r > 0 else 'fall'} as {a.label} rises"
        meaning = f"{strength}: {trend}" if strength else "close to none"
        value = f"{round(r, 2) + 0:.2f}"  # adding 0 takes the sign off -0.0
        sentence = (
            f"The correlation between {a.label} and {b.label} is {value}, which is {meaning}."
        )
        return _Pattern(abs(r), sentence, self._scatter(a, b))

    def _scatter(self, a: _Facts, b: _Facts) -> dict[str, str]:
        columns, title = f"{quoted(a.name)}, {quoted(b.name)}", f"{b.label} by {a.label}"
        if self._table.rows <= _MOST_POINTS:
            return self._chart("scatter", title, columns)
        sample = f"USING SAMPLE {_MOST_POINTS} ROWS (reservoir, 1)"
        return self._chart("scatter", f"{title} (a sample)", columns, sample)

    def _differences(self, numbers: list[_Facts]) -> list[_Pattern]:
        groupings = [column for column in self._texts if 1 < column.distinct <= _MOST_GROUPS]
        found = [
            pattern
            for grouping in groupings[:_MOST_GROUPS]
            for pattern in _strongest([self._difference(grouping, n) for n in numbers])[:2]
        ]
        return _strongest([p for p in found if p.strength >= _LEAST_SHARE_EXPLAINED])

    def _difference(self, grouping: _Facts, measure: _Facts) -> _Pattern:
        """Return how the measure's mean differs between the groups.

        The strength is omega squared, which discounts the chance differences between small groups.
        """
        g, x = grouping.sql, measure.sql
        rest = f"WHERE {g} IS NOT NULL GROUP BY 1 HAVING count({x}) >= {_LEAST_ROWS_A_GROUP}"
        rest += " ORDER BY 2 DESC, 1"
        groups = self._select(f"{g}, avg({x}), count({x}), var_pop({x})", rest)
        if len(groups) < 2:
            return _Pattern(0, "", {})
        count = sum(n for _, _, n, _ in groups)
        overall = sum(mean * n for _, mean, n, _ in groups) / count
        between = sum(n * (mean - overall) ** 2 for _, mean, n, _ in groups)
        within = sum(n * variance for _, _, n, variance in groups)
        noise = within / (count - len(groups))
        strength = (between - (len(groups) - 1) * noise) / (between + within + noise or 1)
        listed = ", ".join(f"{number(mean, 2)} for {cell(name, 40)}" for name, mean, *_ in groups)
        title = f"Mean {measure.label} by {grouping.label}"
        chart = self._chart(
            "bar", title, f"{g}, avg({x}) AS {quoted(f'mean {measure.name}')}", rest
        )
        return _Pattern(
            strength, f"By {grouping.label}, the mean of {measure.label} is {listed}.", chart
        )

    def _plain_charts(self, numbers: list[_Facts]) -> list[dict[str, str]]:
        charts = []
        for measure in numbers[:1]:
            for time in [column for column in self._times if column.distinct > 2][:1]:
                unit = "month" if (time.high - time.low).days > 120 else "day"
                columns = f"date_trunc('{unit}', {time.sql}) AS {unit}, avg({measure.sql})"
                columns += f" AS {quoted(f'mean {measure.name}')}"
                title = f"Mean {measure.label} by {unit}"
                charts.append(self._chart("line", title, columns, "GROUP BY 1 ORDER BY 1"))
            title = f"Distribution of {measure.label}"
            charts.append(self._chart("histogram", title, quoted(measure.name)))
        for text in [column for column in self._texts if column.distinct < column.filled][:1]:
            columns, rest = f'{text.sql}, count(*) AS "rows"', "GROUP BY 1 ORDER BY 2 DESC LIMIT 15"
            charts.append(self._chart("bar", f"Commonest values of {text.label}", columns, rest))
        return charts

    def _chart(self, kind: str, title: str, columns: str, rest: str = "") -> dict[str, str]:
        query = f"SELECT {columns} FROM {self._from} {rest}".strip()
        return {"query": query, "kind": kind, "title": title}


def _strongest(patterns: list[_Pattern]) -> list[_Pattern]:
    return sorted(patterns, key=lambda pattern: -pattern.strength)[:_MOST_PATTERNS]
