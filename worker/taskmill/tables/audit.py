"""This module draws a table's cells at random, and measures its accuracy from their reviews.

Each column is sampled by itself, without replacement. Its cells count in the order of the draw, up
to the first one that nobody has reviewed, so that choosing which cells to check can't sway the
figure. A cell is right if the person's value is the model's.
"""

import math
import random
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

from taskmill.store import Store
from taskmill.store.records import Objective, TableState
from taskmill.store.reviews import Draw, Log
from taskmill.tables.rows import StoredRows

Place = tuple[int, str]  # a row's number, and a column
_Z = 1.959964  # for 95%


class Accuracy(NamedTuple):
    checked: int
    right: int
    interval: tuple[float, float]


class Audit:
    def __init__(self, store: Store, objective: Objective, table: TableState, log: Log) -> None:
        self._store, self._objective, self._table, self._log = store, objective, table, log
        # Cells that were drawn before the table gained rows say nothing about those rows.
        self._population = table.done + table.excluded
        own = (d for d in log.draws if (d.task, d.population) == (table.task.id, self._population))
        self._drawn = [place for draw in own for place in draw.cells]
        self._reviews = self._reviews_of_the_drawn() if self._drawn else {}

    @property
    def waiting(self) -> list[Place]:
        """The drawn cells that nobody has reviewed, in the order of the draw."""
        return [place for place, review in self._reviews.items() if review is None]

    def accuracy(self) -> dict[str, Accuracy]:
        found = {}
        for column in self._table.plan.columns:
            own = (review for (_, name), review in self._reviews.items() if name == column.name)
            if checked := list(takewhile(bool, own)):
                right = checked.count("confirmed")
                found[column.name] = Accuracy(len(checked), right, interval(right, len(checked)))
        return found

    def draw(self, count: int) -> Draw | None:
        """Return a draw that brings the waiting cells up to `count`, or None if none is needed.

        The column with the fewest draws so far comes next. A cell that has a review is drawn like
        any other, and needs no second look.
        """
        if (wanted := count - len(self.waiting)) <= 0:
            return None
        left, drawn = self._undrawn(), []
        draws = Counter(column for _, column in self._drawn)
        while wanted and (columns := [name for name, rows in left.items() if rows]):
            column = min(columns, key=draws.__getitem__)
            number, is_reviewed = left[column].pop()
            drawn.append((number, column))
            draws[column] += 1
            wanted -= not is_reviewed
        if not drawn:
            return None
        return Draw(
            objective=self._objective.id,
            generation=self._objective.generation,
            task=self._table.task.id,
            population=self._population,
            cells=tuple(drawn),
        )

    def _undrawn(self) -> dict[str, list[tuple[int, bool]]]:
        """Return each column's rows in a random order, each with whether its cell has a review."""
        left: dict[str, list[tuple[int, bool]]] = {c.name: [] for c in self._table.plan.columns}
        taken = set(self._drawn)
        for found in StoredRows(self._store, self._objective, self._table, log=self._log):
            for name, cell in found.cells.items() if found.state in ("done", "excluded") else ():
                if (found.number, name) not in taken:
                    left[name].append((found.number, cell.review is not None))
        for rows in left.values():
            random.shuffle(rows)
        return left

    def _reviews_of_the_drawn(self) -> dict[Place, str | None]:
        stored = StoredRows(self._store, self._objective, self._table, merges=False, log=self._log)
        rows = stored.at(_rows_of(self._drawn), with_quotes=False)
        cells = {found.number: found.cells for found in rows}
        return {(n, name): cells[n][name].review for n, name in self._drawn if name in cells[n]}


def interval(right: int, checked: int) -> tuple[float, float]:
    """Return Wilson's 95% interval for a share, which is sound for small samples too."""
    middle = right + _Z**2 / 2
    spread = _Z * math.sqrt(right * (checked - right) / checked + _Z**2 / 4)
    low, high = ((middle + side * spread) / (checked + _Z**2) for side in (-1, 1))
    return round(max(0.0, low), 3), round(min(1.0, high), 3)


def _rows_of(places: Iterable[Place]) -> list[int]:
    return sorted({number for number, _ in places})
