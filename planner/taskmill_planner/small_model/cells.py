"""This module fills in a row with a small model, which copies from sentences that code picks."""

from collections.abc import Callable, Sequence
from typing import Any

from taskmill_planner.briefs import RowBrief
from taskmill_planner.columns import Cell, CellState
from taskmill_planner.evidence.numbering import quotes_of
from taskmill_planner.llm.replies import as_flag, as_text
from taskmill_planner.llm.requests import BOOLEAN, STRING, ModelError
from taskmill_planner.runtime import Runtime
from taskmill_planner.small_model.citing import best_quote
from taskmill_planner.small_model.forms import fill_in
from taskmill_planner.small_model.shortlist import shortlist
from taskmill_planner.table.cells import CellAnswer, RowSubject, checked_cells
from taskmill_planner.table.reading import Document
from taskmill_planner.table.research import ItemRow
from taskmill_planner.text.dates import dates_in
from taskmill_planner.text.sizes import clip
from taskmill_planner.text.strings import one_line
from taskmill_planner.text.words import term_set
from taskmill_planner.types import Column, Item, Passage, Quote

_HITS = 8
_QUOTE_TOKENS = 200
_CANNOT_JUDGE = "A small model can't be trusted with this. Read the quote."


def read_row(runtime: Runtime, brief: RowBrief, document: Document) -> dict[str, Cell]:
    def candidates(column: Column) -> Sequence[Passage]:
        if len(document.passages) <= _HITS:
            return document.passages
        return [*document.passages[:2], *document.search(column.question, _HITS)]

    return _cells(runtime, brief, candidates, "")


def research_row(runtime: Runtime, brief: RowBrief, entry: Passage) -> dict[str, Cell]:
    """Look up the cells of an entry of a list, whose first value is taken for its name."""
    name = entry.text.strip("| ").partition(" | ")[0].partition(": ")[2]
    return _looked_up(runtime, brief, name, [entry])


def research_item(runtime: Runtime, brief: RowBrief, item: Item, thing: str) -> ItemRow:
    return ItemRow(
        _looked_up(runtime, brief, item.name, [item.quote.passage] if item.quote else [])
    )


def _looked_up(
    runtime: Runtime, brief: RowBrief, name: str, given: Sequence[Passage]
) -> dict[str, Cell]:
    """Search for each column, and read only the passages that have the name."""

    def candidates(column: Column) -> Sequence[Passage]:
        if not brief.sources.searches:
            return given
        seen = runtime.call(brief.sources.searches[0], query=f"{name} {column.question}")
        if seen.failed and not seen.passages:
            raise ModelError(seen.error)
        return [p for p in seen.passages if term_set(name) <= term_set(p.source, p.heading, p.text)]

    return _cells(runtime, brief, candidates, f"{name}: ")


def _cells(
    runtime: Runtime, brief: RowBrief, candidates: Callable[[Column], Sequence[Passage]], about: str
) -> dict[str, Cell]:
    said = {}
    for column in brief.columns:
        quotes = [quote for p in dict.fromkeys(candidates(column)) for quote in quotes_of(p)]
        chosen = shortlist(column, quotes, runtime.similarity)
        said[column.name] = (
            _value(runtime, brief, column, chosen, about) if chosen else CellAnswer("", ())
        )
    cells = checked_cells(runtime, brief, said, "searched", RowSubject())
    for column in brief.columns:
        cell, (words, cited, *_) = cells[column.name], said[column.name]
        is_copied = column.type == "date" or term_set(words) <= term_set(*(q.text for q in cited))
        is_a_judgment = column.type == "bool" or bool(column.choices) or not is_copied
        if cell.state is CellState.FOUND and is_a_judgment and not runtime.judge:
            doubt = {"state": CellState.UNVERIFIED, "reason": _CANNOT_JUDGE}
            cells[column.name] = cell.model_copy(update=doubt)
    return cells


def _value(
    runtime: Runtime, brief: RowBrief, column: Column, quotes: list[Quote], about: str
) -> CellAnswer:
    choices = ["yes", "no"] if column.type == "bool" else column.choices
    answer: dict[str, Any] = STRING | {"enum": choices} if choices else STRING
    seen = "\n".join(clip(one_line(quote.text), _QUOTE_TOKENS) for quote in quotes)
    fields = {"answer": answer, "found": BOOLEAN}
    reply = fill_in(runtime, brief, "reading", fields, seen=seen, question=about + column.question)
    words = as_text(reply.get("answer"))
    if not words or (as_flag(reply.get("found")) is False and not choices):
        return CellAnswer("", ())
    quote = best_quote(quotes, term_set(words), term_set(column.question)) if not choices else None
    if column.type == "date":
        words = next(iter(dates_in(words)), words)
    return CellAnswer(words, (quote or quotes[0],))
