"""Compute a figure again from the figures that quotes state."""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import combinations, permutations

from taskmill_planner.evidence.figures import CONSTANTS, Facts, Figure, figures, scales_in
from taskmill_planner.types import Quote

_MOST_OPERANDS = 12  # with more, nearly any figure could be reached by chance
_LONGEST_FORMULA = 300
_OPERATORS: dict[type, Callable[[Decimal, Decimal], Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_SIGNS = str.maketrans("×÷−–", "*/--", "$€£¥%")


class Arithmetic:
    def __init__(self, quotes: Sequence[Quote], facts: Facts) -> None:
        """`facts` has what the quotes and the user state."""
        self._quotes, self._facts = quotes, facts
        texts = (f"{quote.passage.heading}\n{quote.passage.text}" for quote in quotes)
        self._scales = {Decimal(1), *scales_in("\n".join(texts), of_figures_too=True)}

    def find(self, figure: Figure) -> str | None:
        """A short formula that gives the figure, if there is one."""
        for formula, value, is_a_quotient in self._candidates():
            is_exact = any(value == reading.value for reading in figure.readings)
            if is_a_quotient and not (is_exact or figure.is_a_percentage or figure.digits > 1):
                continue
            if self.gives(value, figure):
                return formula
        return self.count(figure.readings[0].value)

    def count(self, number: Decimal) -> str | None:
        sources = {quote.passage.source for quote in self._quotes}
        if number > 1 and number == len(sources):
            return f"{number} sources are quoted"
        return f"{number} passages are quoted" if 2 < number == len(self._quotes) else None

    def gives(self, value: Decimal, figure: Figure) -> bool:
        scales = [Decimal(1)] if figure.is_a_percentage else self._scales
        return Facts(frozenset(value * scale for scale in scales), frozenset()).states(figure)

    def evaluate(self, formula: str) -> Decimal | None:
        """None unless it is plain arithmetic, on figures that are stated."""
        plain = re.sub(r"(?<=\d),(?=\d{3})", "", formula.partition("=")[0].translate(_SIGNS))
        try:
            tree = ast.parse(plain.replace("^", "**").strip()[:_LONGEST_FORMULA], mode="eval")
            return self._value(tree.body) if isinstance(tree.body, ast.BinOp) else None
        except (SyntaxError, ValueError, ArithmeticError, RecursionError):
            return None

    def _value(self, node: ast.expr) -> Decimal:
        match node:
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._value(left), self._value(right))
            case ast.UnaryOp(ast.USub(), operand):
                return -self._value(operand)
            case ast.Constant(int() | float() as number) if self._is_known(Decimal(str(number))):
                return Decimal(str(number))
        raise ValueError(node)

    def _is_known(self, number: Decimal) -> bool:
        forms = {number * scale * sign for scale in self._scales for sign in (1, -1)}
        return number in CONSTANTS or not forms.isdisjoint(self._facts.values)

    def _candidates(self) -> Iterator[tuple[str, Decimal, bool]]:
        """Each formula, its value, and whether it divides."""
        stated = [[f.readings[0].value for f in figures(quote.text)] for quote in self._quotes]
        amounts = [[value for value in values if not _is_a_year(value)] for values in stated]
        years = {value for values in stated for value in values if _is_a_year(value)}
        operands = [value for values in amounts for value in values][:_MOST_OPERANDS]
        for a, b in [*combinations(operands, 2), *combinations(years, 2)]:
            yield f"{max(a, b):f} - {_written(min(a, b))}", abs(a - b), False
        for a, b in combinations(operands, 2):
            yield f"{a:f} + {_written(b)}", a + b, False
            yield f"{a:f} * {_written(b)}", a * b, False
        for a, b in permutations(filter(None, operands), 2):
            yield f"{a:f} / {_written(b)}", a / b, True
            yield f"({max(a, b):f} - {_written(min(a, b))}) / {abs(b):f}", (a - b) / abs(b), True
        for terms in [*zip(*filter(None, amounts), strict=False), *amounts]:
            if len(terms) > 1:
                total, added = sum(terms, Decimal()), " + ".join(map(_written, terms))
                yield added, total, False
                yield f"({added}) / {len(terms)}", total / len(terms), True


def _is_a_year(value: Decimal) -> bool:
    return 1800 <= value <= 2100 and value.as_tuple().exponent == 0


def _written(value: Decimal) -> str:
    return f"({value:f})" if value < 0 else f"{value:f}"
