"""The `guided` sampler: the analytic model shortlists, and the trials so far correct it."""

from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, TrialState

from autotune.space import Point, Space, Table, octaves, row_hashes
from cost_models.tensors import Array

UNIT = FloatDistribution(0, 1)

_SHORTLIST = 600
"""From each template, this many of the best tilings and as many winners of distinct cells."""
_CONTENDING = 1.5
_MODEL_ERROR = 0.15
"""How much better than predicted a tiling unlike any tried might turn out."""
_UNLIKE_OCTAVES = 3.0
_PER_CHANGE = 5e-4
"""Breaks ties towards the tiling that changes the fewest of the baseline's knobs."""


class GuidedSampler(BaseSampler):
    """Proposes diverse tilings for `diverse_trials`, and then neighbours of the best so far.

    The top of the analytic ranking shares one modelling error, so spreading the first trials finds
    more than going down that ranking does. It draws no random numbers.
    """

    def __init__(self, space: Space, diverse_trials: int) -> None:
        self._space, self._diverse_trials = space, diverse_trials
        self._rows = [_shortlist(table, diverse_trials * 2) for table in space.tables]
        self._places = [
            octaves(t.values[rows]) for t, rows in zip(space.tables, self._rows, strict=True)
        ]

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return dict.fromkeys(self._space.axes, UNIT)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        ended = study.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.FAIL))
        tried = {Point(*t.user_attrs["point"]): t.value or np.inf for t in ended}
        scores = [self._scores(table, tried) for table in range(len(self._rows))]
        table = int(np.argmin([score.min() for score in scores]))
        return self._space.encode(Point(table, int(self._rows[table][scores[table].argmin()])))

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        raise ValueError(f"{param_name} is no axis of the space")

    def _scores(self, number: int, tried: dict[Point, float]) -> Array:
        """The time that each shortlisted tiling of one table can be hoped to take."""
        space, rows, places = self._space, self._rows[number], self._places[number]
        table, exploring = space.tables[number], len(tried) <= self._diverse_trials
        scores: Array = table.time_us[rows].copy()
        if number == space.baseline.table:
            scores *= 1 + _PER_CHANGE * (table.values[rows] != table.values[0]).sum(axis=1)
        known = [point for point in tried if point.table == number]
        timed = [point for point in known if tried[point] < np.inf]
        unlike: Array | float = 1.0
        if timed:
            tried_places = octaves(table.values[[point.row for point in timed]])
            distances = np.abs(places[:, None] - tried_places).sum(axis=2)
            errors = np.array([tried[point] / space.time_us(point) for point in timed])
            scores *= errors[distances.argmin(axis=1)]
            unlike = np.minimum(distances.min(axis=1) / _UNLIKE_OCTAVES, 1)
            if not exploring:
                best = np.argmin([tried[point] for point in timed])
                scores *= 1 + _PER_CHANGE * distances[:, best]
        if len(tried) > 1:  # the first proposal is the best with the fewest changes
            scores *= 1 - _MODEL_ERROR * (1 if exploring else 0.1) * unlike
        scores[np.isin(rows, [point.row for point in known])] = np.inf
        return scores


def _shortlist(table: Table, at_least: int) -> Array:
    """Rows worth a trial. A cell is an octave of every knob."""
    count = max(_SHORTLIST, at_least)
    enough = np.partition(table.time_us, min(count, len(table.time_us)) - 1)[:count].max()
    rows = np.flatnonzero(table.time_us <= max(enough, table.time_us.min() * _CONTENDING))
    rows = rows[np.argsort(table.time_us[rows], kind="stable")]
    cells = row_hashes(octaves(table.values[rows]).astype(np.int64))
    winners = np.sort(np.unique(cells, return_index=True)[1])
    chosen: Array = rows[np.union1d(np.arange(min(count, len(rows))), winners[:count])]
    return chosen
