"""This module says which of a program's output is evidence: that from data or from evidence."""

import ast
from collections.abc import Iterator, Sequence

from taskmill_planner.evidence.figures import CONSTANTS, Figure, facts_in, figures
from taskmill_planner.types import Quote


def computed_lines(lines: Sequence[Quote], known_texts: Sequence[str]) -> list[Quote]:
    """Return the lines of a program's output that it computed, and didn't merely print as typed."""
    if not lines:
        return []
    passage = lines[0].passage
    known, in_code = facts_in(*known_texts), _figures_in(passage.code)
    stated = set(map(abs, known.values))
    typed = {abs(f.values[0]) for f in in_code if not any(map(f.rounds, stated | known.values))}

    def was_computed(line: Quote) -> bool:
        if not passage.reads_data:
            return len(typed) < len({abs(f.values[0]) for f in in_code}) and typed <= CONSTANTS
        printed = [abs(figure.values[0]) for figure in figures(line.text)]
        only_repeats_typed = bool(printed) and typed.issuperset(printed)
        return typed <= CONSTANTS or not only_repeats_typed

    return [line for line in lines if line.text not in passage.code and was_computed(line)]


def _figures_in(code: str) -> list[Figure]:
    try:
        return figures(" ; ".join(_literals(ast.parse(code))))
    except (SyntaxError, ValueError, RecursionError):  # it is SQL
        return figures(code.replace(",", " ; "))


def _literals(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Constant(float() as number):
            yield f"{number:.12f}".rstrip("0").rstrip(".")
        case ast.Constant(value):
            yield str(value)
        case ast.FormattedValue(value):  # without its format, as in {share:.1f}
            yield from _literals(value)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _literals(child)
