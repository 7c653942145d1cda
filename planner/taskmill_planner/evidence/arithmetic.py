"""This module confirms what a judge says of a figure: the words that state it, or its formula."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple

from taskmill_planner.evidence.figures import CONSTANTS, Facts, Figure, figures, last_place
from taskmill_planner.text.strings import folded, one_line

_LONGEST_FORMULA = 2000
_OPERATORS: dict[type, Callable[[Decimal, Decimal], Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_SIGNS = str.maketrans("×÷−–", "*/--", "$€£¥%")
_UNIT_POWERS = (0, 3, 4, 6, 8, 9)  # between units, such as thousands and billions


class Account(NamedTuple):
    """How a judge says that a figure comes from the quotes."""

    figure: str
    words: str = ""
    formula: str = ""
    is_rough: bool = False  # the claim gives it as "about" or "over"


class Arithmetic:
    def __init__(self, text: str, facts: Facts, row_counts: Sequence[int] = ()) -> None:
        """Set up the evidence: its words, its figures, and the number of rows of each table."""
        self._text, self._row_counts = folded(one_line(text)), row_counts
        self._known = set(map(abs, facts.values))

    def has_the_words(self, figure: Figure, account: Account) -> bool:
        """Return whether the evidence has these words, and any digits in them fit the figure.

        If so, a formula may use the figure from now on.
        """
        words = folded(one_line(account.words))
        before = r"(?<!\d)(?<!\d[.,])" if words[:1].isdigit() else ""
        after = r"(?![.,]?\d)" if words[-1:].isdigit() else ""
        if not words or not re.search(before + re.escape(words) + after, self._text):
            return False
        if written := figures(words):
            whole = Decimal(re.sub(r"\D", "", words)[:50])  # as in 1億2000万
            has_a_unit = any(map(str.isalpha, words))
            powers = range(13) if has_a_unit else _powers(figure, *written)
            values = [whole, *(value for found in written for value in found.values)]
            if not any(gives(value, figure, powers, account.is_rough) for value in values):
                return False
        self._known.update(map(abs, figure.values))
        return True

    def evaluate(self, formula: str) -> Decimal | None:
        """Return a formula's value, if it is a figure of the evidence, or arithmetic on some."""
        plain = re.sub(r"(?<=\d),(?=\d{3})", "", formula.partition("=")[0].translate(_SIGNS))
        try:
            tree = ast.parse(plain.replace("^", "**").strip()[:_LONGEST_FORMULA], mode="eval")
            if self._rests_on_evidence(tree):
                return self._value(tree.body)
        except (SyntaxError, ValueError, ArithmeticError, RecursionError):
            return None
        return None

    def is_the_result(self, value: Decimal, figure: Figure, account: Account) -> bool:
        """Return whether a formula's value is the figure. If so, later formulas may use it."""
        if gives(value, figure, _powers(figure), account.is_rough):
            self._known.update(map(abs, figure.values))
            return True
        return False

    def _rests_on_evidence(self, tree: ast.AST) -> bool:
        """Return whether a formula has more than constants, from which any figure can be made.

        A sum of ones counts rows, and so can't be more than the tables have.
        """
        nodes = list(ast.walk(tree))
        numbers = [
            Decimal(str(n.value))
            for n in nodes
            if isinstance(n, ast.Constant) and _is_a_number(n.value)
        ]
        if set(numbers) == {1} and 1 < len(numbers) <= sum(self._row_counts):
            return True
        return any(isinstance(n, ast.Call) for n in nodes) or any(map(self._is_stated, numbers))

    def _value(self, node: ast.expr) -> Decimal:
        match node:
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._value(left), self._value(right))
            case ast.UnaryOp(ast.USub(), operand):
                return -self._value(operand)
            case ast.Call(ast.Name("rows"), [ast.Constant(int() as table)]):
                if 1 <= table <= len(self._row_counts):
                    return Decimal(self._row_counts[table - 1])
            case ast.Constant(int() | float() as given) if _is_a_number(given):
                if (number := Decimal(str(given))) in CONSTANTS or self._is_stated(number):
                    return number
        raise ValueError(node)

    def _is_stated(self, number: Decimal) -> bool:
        return number in self._known


def gives(value: Decimal, figure: Figure, powers: Sequence[int], is_rough: bool) -> bool:
    """Return whether the value equals the figure in some unit. The judge checks the sign."""
    for stated in map(abs, figure.values):
        is_near_enough = last_place(stated.normalize()) if is_rough else last_place(stated) / 2
        scaled = (abs(value).scaleb(power * way) for power in powers for way in (1, -1))
        if any(abs(other - stated) <= is_near_enough and (stated or not value) for other in scaled):
            return True
    return False


def _powers(*about: Figure) -> tuple[int, ...]:
    return (0, 2) if any(figure.is_a_percentage for figure in about) else _UNIT_POWERS


def _is_a_number(value: object) -> bool:
    return type(value) in (int, float)
