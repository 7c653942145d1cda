"""This module works a task about tables with a small model.

The model writes a query, and code puts the result into words.
"""

from collections.abc import Sequence
from urllib.parse import quote as url_quoted

from taskmill_planner.briefs import Sources, TaskBrief
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.llm.replies import as_flag, as_text
from taskmill_planner.llm.requests import BOOLEAN, STRING
from taskmill_planner.rendering import render_observation, render_tables
from taskmill_planner.runtime import Runtime
from taskmill_planner.small_model.forms import fill_in
from taskmill_planner.text.strings import escaped
from taskmill_planner.text.words import closeness, spaced, term_set
from taskmill_planner.types import Finding, Grid, Observation, Passage, Quote, TableSchema

_MOST_ATTEMPTS = 3
_MOST_TABLES = 4
_MOST_PROFILED = 3
_MOST_RIVALS = 3
_MOST_ROWS_IN_A_SENTENCE = 6
_FOR_BEING_NAMED = 0.25
_NO_ROWS = "\nYour last query matched no row. Use no condition that the question doesn't state."
_CHARTS = ("bar", "line", "scatter", "histogram")
_FILES = {"chart": STRING | {"enum": ["none", *_CHARTS]}, "csv": BOOLEAN}


def without_those_in_text(brief: TaskBrief) -> TaskBrief:
    """Return the brief without the tables that stand within documents.

    Those tables are short, and Search gives their rows among the document's sentences.
    """
    kept = tuple(table for table in brief.sources.tables if not table.in_text)
    return brief.model_copy(update={"sources": brief.sources.model_copy(update={"tables": kept})})


def fit_best(runtime: Runtime, brief: TaskBrief, seen: Observation) -> bool:
    """Return whether the likeliest table fits the task better than any document Search found."""
    tables, subject = brief.sources.tables, brief.task.title
    if not tables:
        return False
    tabular = {table.document for table in tables}
    rivals = [p for p in seen.passages if p.document and p.document not in tabular][:_MOST_RIVALS]
    texts = [spaced(tables[0].description), *(f"{p.heading or p.source} {p.text}" for p in rivals)]
    own, *others = closeness(subject, texts, runtime.similarity)
    if _is_named(tables[0], term_set(subject)):
        own += _FOR_BEING_NAMED
    return all(own > other for other in others)


def survey(runtime: Runtime, brief: TaskBrief) -> Finding:
    """Return a report on the likeliest table, and on any others that the request names."""
    request, (first, *others) = brief.task.title, brief.sources.tables
    unexplained = term_set(request) - term_set(spaced(first.description))
    totals = fill_in(runtime, brief, "totals", {"totals": BOOLEAN}, request=request).get("totals")
    numbering, parts, errors = Numbering(), [], []
    for table in [first, *(t for t in others if _is_named(t, unexplained))][:_MOST_PROFILED]:
        profile = runtime.call("Profile", table=table.name, totals=bool(as_flag(totals)))
        drawn = [(chart, runtime.call("Chart", **chart.model_dump())) for chart in profile.charts]
        errors += [seen.error for seen in (profile, *(seen for _, seen in drawn))]
        if not profile.passages:
            continue
        overview, *rest = profile.passages
        parts.append(f"# {escaped(overview.source)}")
        parts.append(" ".join(_stated(line, numbering) for line in _lines(overview)))
        sections = [_section(passage, numbering) for passage in rest]
        pictures = [
            f"![{escaped(c.title)}]({url_quoted(s.written)})" for c, s in drawn if s.written
        ]
        parts += [*sections[:1], *pictures, *sections[1:]]
    return brief.task.finding("\n\n".join(parts), numbering.quotes, obstacles=errors)


def answer(runtime: Runtime, brief: TaskBrief) -> Finding:
    """Answer the question with an SQL query that the model writes.

    The query runs as it was written. If it fails or finds nothing, the model is told so and tries
    again.
    """
    question, tried, feedback = brief.task.title, set(), ""
    schemas = render_tables(Sources(tables=_relevant(brief.sources.tables, question)), brief.limits)
    finding = brief.task.finding("")
    for _ in range(_MOST_ATTEMPTS):
        values = {"tables": schemas, "question": question, "feedback": feedback}
        query = as_text(fill_in(runtime, brief, "query", {"sql": STRING}, **values).get("sql"))
        if not query or query in tried:
            break
        tried.add(query)
        seen, numbering = runtime.call("SQL", query=query), Numbering()
        numbering.admit(seen, brief.objective)
        if seen.rows and seen.rows.cells and numbering.quotes:
            text, quotes = _worded(seen.rows, _lines(seen.passages[0]), was_cut=bool(seen.cut))
            return brief.task.finding(text, quotes, obstacles=_write_files(runtime, brief, query))
        if numbering.quotes:  # no row matches, which is the answer unless a later query has one
            finding = brief.task.finding(_stated(numbering.quotes[0], numbering), numbering.quotes)
            if feedback == _NO_ROWS:
                break
            feedback = _NO_ROWS
        else:
            problem = render_observation(seen, numbering)
            feedback = f"\nThis query was wrong: {query}\n{problem}\nWrite a different one."
    return finding


def _relevant(tables: Sequence[TableSchema], question: str) -> tuple[TableSchema, ...]:
    """Return the likeliest table, and the others that the question may need.

    A small model joins whatever it is shown, so a second table needs a reason to be there.
    """
    first, *others = tables
    asked = term_set(question)
    unexplained = asked - term_set(spaced(first.description))
    # A shared date column is no reason to join two tables.
    keys = {column.name.lower() for column in first.columns if not column.span}

    def is_needed(table: TableSchema) -> bool:
        joins = any(column.name.lower() in keys for column in table.columns)
        explains = bool(unexplained & term_set(spaced(table.description)))
        return joins or explains or _is_named(table, asked)

    return tuple(map(_without_spans, [first, *filter(is_needed, others)][:_MOST_TABLES]))


def _without_spans(table: TableSchema) -> TableSchema:
    """Return the table without the spans of its dates.

    Shown a span, a small model filters on the dates without being asked to.
    """
    columns = tuple(column.model_copy(update={"span": None}) for column in table.columns)
    return table.model_copy(update={"columns": columns})


def _is_named(table: TableSchema, terms: set[str]) -> bool:
    return bool(term_set(spaced(table.name)) & terms)


def _write_files(runtime: Runtime, brief: TaskBrief, query: str) -> list[str]:
    """Write the chart or export that the task asks for, and return why any couldn't be made."""
    wanted, made = fill_in(runtime, brief, "files", _FILES, request=brief.task.title), []
    if wanted.get("chart") in _CHARTS:
        made.append(runtime.call("Chart", query=query, kind=wanted["chart"]))
    if as_flag(wanted.get("csv")):
        made.append(runtime.call("ExportCSV", query=query))
    return [seen.error for seen in made]


def _worded(rows: Grid, lines: list[Quote], *, was_cut: bool) -> tuple[str, tuple[Quote, ...]]:
    numbering = Numbering()
    columns, size = list(map(escaped, rows.columns)), ""
    if len(lines) > _MOST_ROWS_IN_A_SENTENCE or was_cut:
        said = f"The result has {'over ' if was_cut else ''}{len(lines)} rows."
        counted = Quote(passage=lines[0].passage.model_copy(update={"text": said}), text=said)
        size = _stated(counted, numbering)
    cited = [
        (list(map(escaped, cells)), numbering.cite([line]))
        for cells, line in zip(rows.cells, lines, strict=True)
    ]
    if not size:
        return "; ".join(_phrase(columns, cells) + mark for cells, mark in cited), numbering.quotes
    table = [f"| {' | '.join(columns)} |", "|" + "---|" * len(columns)]
    table += [f"| {' | '.join(cells)}{mark} |" for cells, mark in cited]
    return f"{size}\n\n" + "\n".join(table), numbering.quotes


def _phrase(columns: Sequence[str], cells: Sequence[str]) -> str:
    """Return a row as a phrase. A lone value, or a name and its number, needs no column names."""
    if len(cells) == 1 or (len(cells) == 2 and any(map(str.isalpha, cells[0]))):
        return ": ".join(cells)
    return ", ".join(f"{column}: {cell}" for column, cell in zip(columns, cells, strict=True))


def _section(passage: Passage, numbering: Numbering) -> str:
    items = [f"- {_stated(line, numbering)}" for line in _lines(passage)]
    return "\n".join([f"## {passage.heading}", "", *items])


def _lines(passage: Passage) -> list[Quote]:
    return [Quote(passage=passage, text=line) for line in passage.text.split("\n")]


def _stated(sentence: Quote, numbering: Numbering) -> str:
    return f"{escaped(sentence.text.removesuffix('.'))}{numbering.cite([sentence])}."
