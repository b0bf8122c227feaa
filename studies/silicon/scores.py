"""Errors and rankings of predictions, for each kind of run."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from autotune.measure.accuracy import Agreement, agreement
from studies.silicon.runs import MeasuredRun


class Score(NamedTuple):
    runs: int
    median_error: float
    worst_factor: float
    pairs_right: int
    pairs_apart: int

    def __str__(self) -> str:
        pairs = f", {self.pairs_right} of {self.pairs_apart} pairs" if self.pairs_apart else ""
        return f"median {self.median_error:.1%}, worst {self.worst_factor:.2f}x{pairs}"


def scores(runs: Sequence[MeasuredRun], predicted_us: Sequence[float]) -> dict[str, Score]:
    """A run that two groups quote counts once for the error, and is ranked in both."""
    kinds: dict[str, list[tuple[MeasuredRun, float]]] = defaultdict(list)
    for run, time_us in zip(runs, predicted_us, strict=True):
        kinds[run.kind].append((run, time_us))
    return {kind: _score(pairs) for kind, pairs in kinds.items()}


def _score(pairs: Sequence[tuple[MeasuredRun, float]]) -> Score:
    groups = defaultdict(list)
    for run, time_us in pairs:
        groups[run.group if run.ranked else run.name].append((time_us, run.measured_us))
    once = [(time_us, run.measured_us) for run, time_us in pairs if not run.repeats]
    once = once or [pair for group in groups.values() for pair in group]
    ranking: Agreement = agreement(groups.values())
    worst = max(max(pair) / min(pair) for pair in once)
    return Score(len(once), agreement([once]).median_error, worst, *ranking[1:])
