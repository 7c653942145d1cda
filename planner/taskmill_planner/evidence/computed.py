"""A program's output is evidence if it comes from data, or from figures that are evidence."""

from collections.abc import Sequence
from decimal import Decimal

from taskmill_planner.evidence.figures import facts_in, figures
from taskmill_planner.types import Quote

_CONSTANTS = frozenset(map(Decimal, (0, 1, 2, 3, 4, 7, 10, 12, 24, 52, 60, 100, 365, 1000)))


def was_computed(line: Quote, known_texts: Sequence[str]) -> bool:
    code = line.passage.code
    if line.text in code:
        return False
    known, in_code = facts_in(*known_texts), figures(code)
    typed = facts_in(*(figure.text for figure in in_code if not known.states(figure))).values
    if not line.passage.reads_data:
        return any(map(known.states, in_code)) and typed <= _CONSTANTS
    printed = [figure.readings[0].value for figure in figures(line.text)]
    only_repeats_typed = bool(printed) and typed.issuperset(printed)
    return typed <= _CONSTANTS or not only_repeats_typed
