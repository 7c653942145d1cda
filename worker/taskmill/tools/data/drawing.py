"""This module draws a query's result with Matplotlib. It runs in an isolated process."""

import io
import re
import textwrap
import warnings
from collections import defaultdict
from datetime import date
from decimal import Decimal
from math import isfinite
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from taskmill.tools.data.database import MOST_ROWS, BadQuery, Database, Files, Rows
from taskmill.tools.data.formatting import cell, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Kind = Literal["bar", "line", "scatter", "histogram"]
_Series = dict[str, list[tuple[Any, float]]]

_MOST_BARS = 60
_MOST_SERIES = 10
_MOST_TICKS = 12
_LONGEST_LABEL = 40
_PERIOD = re.compile(r"^\W?\d|\b(?:19|20)\d\d\b|^\w{1,2} ?\d+$")
_LONGEST_PERIOD = 22  # characters
_OTHER_SCALE = 8  # a measure more than this many times another's size gets a separate axis
_WIDE_FONTS = re.compile(
    "CJK|Source Han|Hiragino|PingFang|Yu Gothic|Meiryo|YaHei|Malgun|WenQuanYi|IPA\\w*Gothic|Nanum"
    "|Noto Sans (?:JP|SC|TC|KR|Thai|Devanagari)$|Arial Unicode|Droid Sans Fallback"
)


class Drawn(NamedTuple):
    png: bytes
    title: str
    result: Rows  # only the first rows
    lacks_glyphs: bool


def draw(files: Files, query: str, kind: Kind, title: str, most_rows: int) -> Drawn:
    database = Database(files)
    result = database.select(query)
    if not result.tables:
        raise BadQuery("A chart must come from the tables, and this query reads none.")
    if figure := database.typed_figure(query, result):
        raise BadQuery(f"A chart must come from the tables, and {figure} is in none of them.")
    if result.more:
        raise BadQuery(f"The result has over {MOST_ROWS:,} rows. Aggregate or sample it.")
    series = _series(result, kind)
    across = result.columns[0]
    title = cell(title) or cell(across if kind == "histogram" else _subject(result, series))
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        png = _render(series, kind, title, across, _measure(result, series))
    first = result._replace(rows=result.rows[:most_rows], more=len(result.rows) > most_rows)
    return Drawn(png, title, first, any("Glyph" in str(warning.message) for warning in warned))


def _subject(result: Rows, series: _Series) -> str:
    return f"{_measure(result, series) or ', '.join(series)} by {result.columns[0]}"


def _measure(result: Rows, series: _Series) -> str:
    if set(series) <= set(result.columns):
        return next(iter(series)) if len(series) == 1 else ""
    return result.columns[-1]


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and isfinite(value)


def _series(result: Rows, kind: Kind) -> _Series:
    columns = result.columns
    grouped = len(columns) == 3 and any(isinstance(row[1], str) for row in result.rows)
    measures = [0] if kind == "histogram" else [2] if grouped else range(1, len(columns))
    series: _Series = defaultdict(list)
    for row in result.rows:
        for at in measures:
            if _is_number(row[at]) and (row[0] is not None or kind == "bar"):
                series[cell(row[1]) if grouped and at else columns[at]].append(
                    (row[0], float(row[at]))
                )
    if not series:
        wanted = "a column of numbers" if kind == "histogram" else "x and then a column of numbers"
        raise BadQuery(f"There is nothing to draw. The query must give rows with {wanted}.")
    if len(series) > _MOST_SERIES:
        raise BadQuery(f"A chart can show {_MOST_SERIES} series at most. Select the main ones.")
    return series


def _render(series: _Series, kind: Kind, title: str, across: str, measure: str) -> bytes:
    from matplotlib import font_manager, rc_context
    from matplotlib.figure import Figure

    installed = {font.name for font in font_manager.fontManager.ttflist}
    style: Any = {
        "font.family": ["DejaVu Sans", *sorted(filter(_WIDE_FONTS.search, installed))[:8]],
        "text.parse_math": False,  # "$5 to $10" is not a formula
        "text.usetex": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-6, 12),
        "date.converter": "concise",
        "agg.path.chunksize": 10_000,
    }
    with rc_context(style):
        figure = Figure(figsize=(8, 5), dpi=120, layout="constrained")
        axes = figure.add_subplot()
        own = _own_axes(axes, series, kind, measure)
        if kind == "bar" and _stand_upright(series, own):
            _columns(own, series)
        elif kind == "bar":
            figure.set_figheight(max(3, 1.5 + 0.28 * _bars(axes, series)))
            across, measure = measure, across
        elif kind == "histogram":
            _histogram(axes, [value for points in series.values() for _, value in points])
            measure = "rows"
        else:
            _points(own, series, joined=kind == "line")
        axes.set(xlabel=cell(across, 70), ylabel=cell(measure, 50))
        if own[-1] is not axes:
            for at, (name, side) in enumerate(zip(series, own, strict=True)):
                side.set_ylabel(cell(name, 50), color=f"C{at}")
        figure.suptitle(textwrap.fill(title, 70))
        if len(series) > 1:
            labels = [cell(name, _LONGEST_LABEL) for name in series]
            marks: list[Any] = [m for side in figure.axes for m in side.containers or side.lines]
            figure.legend(marks, labels, loc="outside lower center", ncols=3, frameon=False)
        picture = io.BytesIO()
        figure.savefig(picture, format="png")
    return picture.getvalue()


def _own_axes(axes: "Axes", series: _Series, kind: Kind, measure: str) -> list["Axes"]:
    """Return the axes for each series.

    If two measures differ greatly in size, the second gets its own axis.
    """
    sizes = [max(abs(value) for _, value in points) for points in series.values()]
    if len(sizes) != 2 or measure or kind == "histogram" or max(sizes) <= _OTHER_SCALE * min(sizes):
        return [axes] * len(series)
    second: Any = axes.twinx()
    second.spines["right"].set_visible(True)
    return [axes, second]


def _stand_upright(series: _Series, own: list["Axes"]) -> bool:
    """Return whether the bars should be vertical, as they are for periods or with two axes.

    Time should run from left to right, but long names are easier to read beside horizontal bars.
    """
    xs = {x for points in series.values() for x, _ in points}
    are_periods = all(isinstance(x, date) or _PERIOD.search(cell(x)) for x in xs)
    are_short = max(len(cell(x)) for x in xs) <= _LONGEST_PERIOD
    return own[-1] is not own[0] or (are_periods and are_short)


def _labels(series: _Series) -> list[str]:
    if sum(map(len, series.values())) > _MOST_BARS:
        raise BadQuery(f"That is over {_MOST_BARS} bars. Aggregate, add a LIMIT or draw a line.")
    if any(len({cell(x) for x, _ in points}) < len(points) for points in series.values()):
        raise BadQuery("Some bars have the same label and would hide each other. Use GROUP BY.")
    return list(dict.fromkeys(cell(x) for points in series.values() for x, _ in points))


def _columns(own: list["Axes"], series: _Series) -> None:
    """Draw vertical bars. A series with an axis of its own is drawn as a line over them."""
    labels = _labels(series)
    count = own.count(own[0])
    for at, (axes, points) in enumerate(zip(own, series.values(), strict=True)):
        places, values = [labels.index(cell(x)) for x, _ in points], [y for _, y in points]
        if axes is not own[0]:
            axes.plot(places, values, marker="o", color=f"C{at}")
            axes.set_ylim(bottom=min(0, *values) * 1.1, top=max(0, *values) * 1.1)
            continue
        shifted = [place - 0.4 + (at + 0.5) * 0.8 / count for place in places]
        bars = axes.bar(shifted, values, 0.8 / count, color=f"C{at}")
        if len(labels) * count <= _MOST_TICKS:
            axes.bar_label(bars, [number(value, 2) for value in values], padding=3)
    slanted: Any = {"rotation": 45, "ha": "right"} if len("".join(labels)) > 60 else {}
    own[0].set_xticks(range(len(labels)), [cell(label, 25) for label in labels], **slanted)
    own[0].margins(y=0.1)


def _bars(axes: "Axes", series: _Series) -> int:
    """Draw horizontal bars, and return how many there are."""
    labels, count = _labels(series), sum(map(len, series.values()))
    height = 0.8 / len(series)
    for at, points in enumerate(series.values()):
        places = [labels.index(cell(x)) - 0.4 + (at + 0.5) * height for x, _ in points]
        bars = axes.barh(places, [value for _, value in points], height)
        axes.bar_label(bars, [number(value, 2) for _, value in points], padding=3)
    axes.set_yticks(range(len(labels)), [cell(label, _LONGEST_LABEL) for label in labels])
    axes.invert_yaxis()
    axes.margins(x=0.12)
    return count


def _histogram(axes: "Axes", values: list[float]) -> None:
    axes.hist(values, bins=max(5, min(40, round(len(values) ** 0.5))), edgecolor="white")


def _points(own: list["Axes"], series: _Series, *, joined: bool) -> None:
    axes = own[0]
    xs = [x for points in series.values() for x, _ in points]
    scaled = all(_is_number(x) or isinstance(x, date) for x in xs)
    places = {} if scaled else {x: at for at, x in enumerate(dict.fromkeys(map(cell, xs)))}
    marker = "o" if len(xs) <= 50 or not joined else ""
    size, alpha = (5, 0.9 if joined else 0.6) if len(xs) < 2000 else (2, 0.9 if joined else 0.2)
    for at, points in enumerate(series.values()):
        placed = sorted(points if scaled else [(places[cell(x)], y) for x, y in points])
        line = "-" if joined else ""
        look: Any = {"marker": marker, "ls": line, "ms": size, "alpha": alpha, "color": f"C{at}"}
        own[at].plot(*zip(*placed, strict=True), mew=0, **look)
    if places:
        ticks = list(places)[:: -(-len(places) // _MOST_TICKS)]
        labels = [cell(tick, 20) for tick in ticks]
        axes.set_xticks([places[tick] for tick in ticks], labels, rotation=30, ha="right")
    elif all(isinstance(x, int) for x in xs):
        axes.locator_params(axis="x", integer=True)  # there is no year 2024.5
    axes.grid(alpha=0.3)
