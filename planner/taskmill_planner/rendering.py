"""All that a model reads of tools' results, findings and tables is worded here.

Given a `Numbering`, sentences are shown under their numbers, to be cited. Without one, as prose.
"""

from collections.abc import Iterator, Sequence

from taskmill_planner.briefs import Sources
from taskmill_planner.evidence.markers import TO_BE_CHECKED, without_markers
from taskmill_planner.evidence.numbering import Numbering, neighbours, quotes_of
from taskmill_planner.evidence.statements import Statement
from taskmill_planner.llm.templates import section
from taskmill_planner.passages import MOST_PICTURES, tokens_of
from taskmill_planner.text.sizes import clip, estimate_tokens, squeeze
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import (
    Column,
    ColumnSchema,
    FileSize,
    Finding,
    Limits,
    Observation,
    Page,
    Passage,
    Quote,
    TableSchema,
)

_NEIGHBOUR_TOKENS = 70
_FILES_AS_A_SAMPLE = 10
_MOST_FAILURES = 12
_NOT_EVIDENCE = "Not evidence by itself; state it, and cite the sentences that it follows from:"
_WAYS_TO_GET_LESS = {
    "rows": " Aggregate, filter or select fewer columns.",
    "lines": " Ask for less.",
    "passages": " Ask for less.",
    "files": " Ask for those whose names contain some text.",
}


def render_observation(
    observation: Observation, numbering: Numbering | None = None, repeated: Sequence[int] = ()
) -> str:
    """Word a tool's result. `repeated` has the ranks of the passages that were shown already."""
    parts = [render_finding(finding, numbering) for finding in observation.findings]
    parts += _passages([(p, quotes_of(p)) for p in observation.passages], numbering)
    if repeated and not observation.passages:
        parts.append("Nothing new was found: all of its passages are shown above.")
    elif repeated:
        best = " Its best hit is one of them." if 0 in repeated else ""
        parts.append(f"It also found {len(repeated)} of the passages that are shown above.{best}")
    return "\n".join([*parts, *remarks(observation)]) or "The call succeeded, with no results."


def remarks(seen: Observation) -> Iterator[str]:
    """Yield the lines for all of an observation but its passages and findings."""
    yield from filter(None, [seen.error, seen.text, *map(_file, seen.listed)])
    if counts := seen.files_with_matches:
        yield f"It stands in {counts[0]:,} of the {counts[1]:,} files that were looked through."
    if covered := seen.files_covered:
        yield f"It covered {covered[0]:,} of {covered[1]:,} files. The others may say more."
    if seen.lacks_vectors:
        yield "Some files can be searched only by their exact words so far. Try other wordings too."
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
        yield render_pages(seen.pages)
    for chart in seen.charts:
        yield f"A fitting Chart call: {chart.model_dump_json()}"
    yield from _effects(seen)


def in_pieces(passages: Sequence[Passage], tokens: int) -> list[list[Passage]]:
    """Group passages, in their order, into pieces that a model can be shown one at a time."""
    pieces: list[list[Passage]] = []
    size = pictures = 0
    for passage in passages:
        size, pictures = size + tokens_of(passage), pictures + passage.is_picture
        if not pieces or size > tokens or pictures > MOST_PICTURES:
            pieces.append([])
            size, pictures = tokens_of(passage), passage.is_picture
        pieces[-1].append(passage)
    return pieces


def render_pages(pages: Sequence[Page]) -> str:
    lines = [one_line(f"- {page.label} <{page.url}>") for page in pages]
    return "\n".join(["Pages that Fetch can read:", *lines]) if pages else ""


def render_columns(columns: Sequence[Column]) -> str:
    return "\n".join(f"- {c.name} ({c.type}): {one_line(c.question)}" for c in columns)


def _effects(seen: Observation) -> Iterator[str]:
    if seen.written:
        shown = " The report will show it." if seen.written.endswith(".png") else ""
        yield f"Wrote {seen.written}.{shown}"
    if seen.lacks_glyphs:
        yield "The worker has no font for some of its characters, which show as boxes."
    if seen.subtasks:
        yield "The subtasks will be queued. Don't do them yourself: answer with what you have."


def render_finding(
    finding: Finding, numbering: Numbering | None, *, chat: bool = False, bare: bool = False
) -> str:
    """Word a finding. It can't be cited itself, but the sentences behind it can."""
    text = numbering.adopt(finding) if numbering else without_markers(finding)
    asked, answered = ("User", "You") if chat else (f"Task {finding.task_id}", "Result")
    outcome = text if finding.found else f"(nothing found) {text}".strip()
    lines = [f"{asked}: {finding.title}", f"{answered}: {outcome}"]
    if bare:
        lines = [text, "\nIts sources:"] if finding.quotes else [text]
    return "\n".join([*lines, *_passages(_by_passage(finding.quotes), numbering)])


def render_evidence(quotes: Sequence[Quote], numbering: Numbering, *, bare: bool = False) -> str:
    """Word quotes for a judge: each under its origin, between the sentences around it.

    With `bare`, the sentence after it is left out.
    """
    lines = []
    for passage, cited in _by_passage(quotes):
        shown: dict[str, str] = {}
        for quote in sorted(cited, key=lambda quote: passage.text.find(quote.text)):
            before, after = map(one_line, neighbours(quote))
            shown.setdefault(before, _end_of(before))
            shown[one_line(quote.text)] = f"[{numbering.number(quote)}] {one_line(quote.text)}"
            shown.setdefault(after, "" if bare else clip(after, _NEIGHBOUR_TOKENS))
        if passage.code and passage.location.endswith("…"):
            passage = passage.model_copy(update={"location": clip(one_line(passage.code), 1000)})
        lines += [render_origin(passage), *filter(None, shown.values())]
    return "\n".join(lines)


def render_failures(failures: Sequence[Statement]) -> str:
    """Return what an agent is told when its answer fails the check."""
    lines = [f"- {clip(one_line(f.text), 60)} ({f.reason})" for f in failures[:_MOST_FAILURES]]
    if len(failures) > len(lines):
        lines.append(f"- and {len(failures) - len(lines)} more")
    problem = "These claims failed the check:" if lines else "It cites no numbered sentence."
    mend = (
        "Give your whole answer again. Correct each such claim, cite the sentences that support "
        'it, compute its figure with a tool, or leave it out. If nothing is left, "found" is false.'
    )
    return "\n".join([f"Your answer was not taken. {problem}", *lines, mend])


def render_files(sources: Sources, limits: Limits) -> str:
    """List the user's files: all if there is room, and else a few to show what they are like."""
    lines = list(map(_file, sources.files))
    is_too_long = estimate_tokens("\n".join(lines)) > limits.window_tokens // 25
    if is_too_long or len(lines) < sources.file_count:
        lines = lines[:_FILES_AS_A_SAMPLE]
    if more := sources.file_count - len(lines):
        lines.append(f"… and {more:,} more")
    return section("The user's files", "\n".join(lines))


def _file(file: FileSize) -> str:
    if file.matches is not None:
        return f"{file.name}: {file.matches:,} found"
    sizes = {"pages": file.pages, "tokens": file.tokens}
    said = ", ".join(f"{count:,} {unit}" for unit, count in sizes.items() if count)
    said += f', in the language "{file.language}"' if file.language not in ("", "en") else ""
    said += "; Search and Find can't see its scans, so use ReadFile" * file.has_scans
    return f"{file.name} ({said})" if said else file.name


def render_results(findings: Sequence[Finding], tokens: int) -> str:
    """Word the latest findings in brief, for a review."""
    lines = []
    for finding in findings[-max(10, min(60, tokens // 50)) :]:
        grounds = "with evidence" if finding.quotes else "no evidence"
        result = one_line(without_markers(finding).replace(TO_BE_CHECKED, ""))
        label = grounds if finding.found else "nothing found"
        if finding.files:
            label += f"; wrote {', '.join(finding.files)}"
        label += "".join(f"; {obstacle.rstrip('.')}" for obstacle in finding.obstacles[:2])
        lines.append(f"{finding.task_id}. {finding.title}\n   Result ({label}): {result}")
    return "\n".join(squeeze(lines, tokens))


def _by_passage(quotes: Sequence[Quote]) -> list[tuple[Passage, list[Quote]]]:
    grouped: dict[Passage, list[Quote]] = {}
    for quote in quotes:
        grouped.setdefault(quote.passage, []).append(quote)
    return list(grouped.items())


def _passages(
    passages: list[tuple[Passage, list[Quote]]], numbering: Numbering | None
) -> list[str]:
    """Return the lines of passages. One from the same place as the last gets no heading."""
    if numbering is None:
        return [_prose(passage, quotes) for passage, quotes in passages]
    lines, place = [], ""
    for passage, quotes in passages:
        if render_origin(passage) != place:
            lines.append(place := render_origin(passage))
        else:
            lines.append("")
        for quote in quotes:
            number = numbering.numbers.get(quote)
            label = f"[{number}]" if number else _NOT_EVIDENCE
            lines.append(f"{label} {one_line(quote.text)}")
    return lines


def _prose(passage: Passage, quotes: Sequence[Quote]) -> str:
    prose = " ".join(one_line(quote.text) for quote in quotes)
    return f"## {passage.heading or passage.source}{_dated(passage)}\n{prose}"


def render_origin(passage: Passage) -> str:
    place = ", ".join(filter(None, [passage.source, passage.location]))
    return f"## {passage.heading} ({place}{_dated(passage)})"


def _dated(passage: Passage) -> str:
    return f", published {passage.published}" if passage.published else ""


def render_tables(sources: Sources, limits: Limits) -> str:
    """Describe each table in a line. The first, the likeliest, may take half of the room."""
    lines, half = [_table(table) for table in sources.tables], limits.table_tokens // 2
    fitted = [*squeeze(lines[:1], half), *squeeze(lines[1:], half)]
    if others := sources.other_tables:
        fitted.append(clip(f"-- {len(others):,} more tables: {', '.join(others)}", 150))
    return "\n".join(filter(None, fitted))


def _table(table: TableSchema) -> str:
    columns = [f"{column.name} {column.type}{_examples(column)}" for column in table.columns]
    listed = ", ".join([*columns, "…"] if table.has_more_columns else columns)
    origin = f"{table.rows:,} rows, from {table.source} {table.sheet} {table.caption}"
    assumed = f"-- In reading it: {' '.join(table.notes)}" if table.notes else ""
    return one_line(f"{table.name}({listed}) -- {origin} {assumed}")


def _examples(column: ColumnSchema) -> str:
    if column.span:
        return f" [{column.span[0]} to {column.span[1]}]"
    values = ["'" + value.replace("'", "''") + "'" for value in column.values]
    if column.has_more_values:
        values.append("…")
    return f" [{', '.join(values)}]" if values else ""


def _end_of(sentence: str) -> str:
    end = sentence[-3 * _NEIGHBOUR_TOKENS :]
    return end if end == sentence else f"… {end.split(' ', 1)[-1]}"
