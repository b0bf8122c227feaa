"""How predictions compare with measurements."""

import statistics
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

APART = 1.03
"""Measurements closer than this are a tie, which no ranking gets wrong."""


class Agreement(NamedTuple):
    median_error: float
    pairs_right: int
    pairs_apart: int

    def __str__(self) -> str:
        error, right, apart = self
        return f"median error {error:.1%}, {right} of {apart} pairs ranked right"


def agreement(groups: Iterable[Sequence[tuple[float, float]]]) -> Agreement:
    """Over (predicted, measured) times. Only times within one group are ranked."""
    errors, orders = [], []
    for group in groups:
        errors += [abs(predicted / measured - 1) for predicted, measured in group]
        ranked = sorted(group, key=lambda pair: pair[1])
        orders += [a[0] < b[0] for a, b in combinations(ranked, 2) if b[1] > a[1] * APART]
    return Agreement(statistics.median(errors), sum(orders), len(orders))
