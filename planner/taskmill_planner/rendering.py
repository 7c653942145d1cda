"""All that a model reads of tools' results, findings and tables is worded here.

Given a `Numbering`, sentences are shown under their numbers, to be cited. Without one, as prose.
"""

from collections.abc import Iterator, Sequence

from taskmill_planner.briefs import Sources
from taskmill_planner.evidence.markers import without_markers
from taskmill_planner.evidence.numbering import Numbering, quotes_of
from taskmill_planner.text.sizes import clip, squeeze
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import (
    ColumnSchema,
    Finding,
    Limits,
    Observation,
    Passage,
    Quote,
    TableSchema,
)

_WAYS_TO_GET_LESS = {
    "rows": " Aggregate, filter or select fewer columns.",
    "lines": " Ask for less.",
    "files": " Ask for those whose names contain some text.",
}


def render_observation(observation: Observation, numbering: Numbering | None = None) -> str:
    parts = [render_finding(finding, numbering) for finding in observation.findings]
    parts += [_quotes(passage, quotes_of(passage), numbering) for passage in observation.passages]
    return "\n".join([*parts, *remarks(observation)]) or "The call succeeded, with no results."


def remarks(seen: Observation) -> Iterator[str]:
    """All of an observation but its passages and findings."""
    yield from filter(None, [seen.error, seen.text, *seen.files])
    for name in seen.typed_columns:
        yield f"{name} is left out: it was typed, not read."
    if cut := seen.cut:
        advice = _WAYS_TO_GET_LESS.get(cut.unit, "")
        yield f"The result was cut after {cut.kept:,} {cut.unit}.{advice}"
    if part := seen.part:
        more = f" For more, give part={part.number + 1}." if part.number < part.total else ""
        yield f"That was part {part.number} of {part.total}.{more}"
    if seen.snippets:
        yield "Snippets are partial and may be out of date. Fetch a page to read it."
    if seen.pages:
        yield "Pages that Fetch can read:"
        yield from (one_line(f"- {page.label} <{page.url}>") for page in seen.pages)
    for chart in seen.charts:
        yield f"A fitting Chart call: {chart.model_dump_json()}"
    if seen.written:
        shown = " The report will show it." if seen.written.endswith(".png") else ""
        yield f"Wrote {seen.written}.{shown}"
    if seen.lacks_glyphs:
        yield "The worker has no font for some of its characters, which show as boxes."
    if seen.subtasks:
        yield "The subtasks will be queued. Don't do them yourself: answer with what you have."


def render_finding(finding: Finding, numbering: Numbering | None, *, chat: bool = False) -> str:
    """A finding has no number: it can't be cited, but the sentences behind it can."""
    text = numbering.adopt(finding) if numbering else without_markers(finding)
    asked, answered = ("User", "You") if chat else (f"Task {finding.task_id}", "Result")
    outcome = text if finding.found else f"(nothing found) {text}".strip()
    lines = [f"{asked}: {finding.title}", f"{answered}: {outcome}"]
    for passage in dict.fromkeys(quote.passage for quote in finding.quotes):
        quotes = [quote for quote in finding.quotes if quote.passage == passage]
        lines.append(_quotes(passage, quotes, numbering))
    return "\n".join(lines)


def render_results(findings: Sequence[Finding], tokens: int) -> str:
    """The latest findings in brief, for a review."""
    lines = []
    for finding in findings[-max(10, min(60, tokens // 50)) :]:
        grounds = "with evidence" if finding.quotes else "no evidence"
        result = one_line(without_markers(finding))
        label = grounds if finding.found else "nothing found"
        lines.append(f"{finding.task_id}. {finding.title}\n   Result ({label}): {result}")
    return "\n".join(squeeze(lines, tokens))


def _quotes(passage: Passage, quotes: Sequence[Quote], numbering: Numbering | None) -> str:
    dated = f", published {passage.published}" if passage.published else ""
    if numbering is None:
        prose = " ".join(one_line(quote.text) for quote in quotes)
        return f"## {passage.heading or passage.source}{dated}\n{prose}"
    origin = ", ".join(filter(None, [passage.source, passage.location])) + dated
    lines = [f"## {passage.heading} ({origin})"]
    for quote in quotes:
        number = numbering.numbers.get(quote)
        label = f"[{number}]" if number else "Not evidence, as no source gave its figures:"
        lines.append(f"{label} {one_line(quote.text)}")
    return "\n".join(lines)


def render_tables(sources: Sources, limits: Limits) -> str:
    """A line for each. The first, which is the likeliest, may have half of the room."""
    lines, half = [_table(table) for table in sources.tables], limits.table_tokens // 2
    fitted = [*squeeze(lines[:1], half), *squeeze(lines[1:], half)]
    if others := sources.other_tables:
        fitted.append(clip(f"-- {len(others):,} more tables: {', '.join(others)}", 150))
    return "\n".join(filter(None, fitted))


def _table(table: TableSchema) -> str:
    columns = [f"{column.name} {column.type}{_examples(column)}" for column in table.columns]
    listed = ", ".join([*columns, "…"] if table.has_more_columns else columns)
    origin = f"{table.rows:,} rows, from {table.source} {table.sheet} {table.caption}"
    return one_line(f"{table.name}({listed}) -- {origin}")


def _examples(column: ColumnSchema) -> str:
    if column.span:
        return f" [{column.span[0]} to {column.span[1]}]"
    values = ["'" + value.replace("'", "''") + "'" for value in column.values]
    if column.has_more_values:
        values.append("…")
    return f" [{', '.join(values)}]" if values else ""
