"""This module defines `Figure`, which is a measured number beside its target."""

import math
from typing import NamedTuple


class Figure(NamedTuple):
    name: str
    value: float
    basis: str = ""  # the raw numbers behind a ratio
    least: float = -math.inf
    most: float = math.inf

    @property
    def met(self) -> bool:
        return self.least <= self.value <= self.most

    def row(self) -> str:
        bounds = {"at least": self.least, "at most": self.most}
        target = [f"{word} {bound:g}" for word, bound in bounds.items() if math.isfinite(bound)]
        value = f"{self.value:,.{0 if self.value >= 100 or self.value % 1 == 0 else 2}f}"
        cells = [self.name, value + " (missed)" * (not self.met), "".join(target), self.basis]
        return f"| {' | '.join(cells)} |"
