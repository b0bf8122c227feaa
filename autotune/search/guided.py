"""The `guided` sampler: the analytic model shortlists, and the trials so far correct it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, IntDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, TrialState

from autotune.search.space import Point, Space, Table
from cost_models.tensors import Array
from operators.knobs import row_hashes

_SHORTLIST = 600
"""From each template, this many of the best tilings and as many winners of distinct cells."""
_CONTENDING = 1.5
_MODEL_ERROR = 0.15
"""How much better than predicted a tiling unlike any tried might turn out."""
_UNLIKE_OCTAVES = 3.0
_LEAST_EVIDENCE = 5
_UNSEEN_SPREAD = 4
_PER_CHANGE = 5e-4
"""Breaks ties towards the tiling that changes the fewest of the baseline's knobs."""


class GuidedSampler(BaseSampler):
    """Proposes diverse tilings for `diverse_trials`, and then neighbours of the best so far.

    The top of the analytic ranking shares one modelling error, so spreading the first trials finds
    more than going down that ranking does. It draws no random numbers.
    """

    def __init__(self, space: Space, diverse_trials: int) -> None:
        self._space, self._diverse_trials = space, diverse_trials
        self._lists = [
            _Shortlist(table, diverse_trials * 2, has_baseline=number == space.baseline.table)
            for number, table in enumerate(space.tables)
        ]
        self.axes: dict[str, BaseDistribution] = {
            "table": IntDistribution(0, len(space.tables) - 1),
            "row": IntDistribution(0, len(space)),
        }
        """It knows the space, so it names a point outright and needs no cube."""
        self._learnt = 0
        self._timed_us: list[tuple[float, float]] = []
        """Each trial's analytic time, and its own."""

    def encode(self, point: Point) -> dict[str, int]:
        return {"table": point.table, "row": point.row}

    def decode(self, position: Mapping[str, Any]) -> Point:
        return Point(position["table"], position["row"])

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return self.axes

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        self._learn(study)
        exploring = self._learnt <= self._diverse_trials
        # The first proposal is the model's own best, with the fewest changes.
        optimism = 0 if self._learnt == 1 else _MODEL_ERROR if exploring else _MODEL_ERROR / 10
        hopes = [each.best_hope(optimism, near_best=not exploring) for each in self._lists]
        table = hopes.index(min(hopes))
        return self.encode(Point(table, hopes[table][1]))

    def hope_us(self, study: Study) -> float:
        """The least time that an untried tiling can be hoped to take, by the model's errors so far.

        A model that has been exact is believed. One that has not may be as wrong as it has ever
        been, and more so while the trials are too few to show the whole spread of its errors.
        """
        self._learn(study)
        if len(self._timed_us) < _LEAST_EVIDENCE:
            return 0
        predicted_us, timed_us = np.array(self._timed_us).T
        errors = (timed_us / predicted_us)[predicted_us <= predicted_us.min() * _CONTENDING]
        low, high = errors.min(initial=1), errors.max(initial=1)
        unseen = _UNSEEN_SPREAD * (high - low) / len(errors)
        return float(min(each.untried_us for each in self._lists) * low * (1 - unseen))

    def _learn(self, study: Study) -> None:
        ended = study.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.FAIL))
        for new in ended[self._learnt :]:
            point = self.decode(new.params)
            self._lists[point.table].learn(point.row, new.value)
            if new.value:
                self._timed_us.append((self._space.time_us(point), new.value))
        self._learnt = len(ended)

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        raise ValueError(f"{param_name} is no axis of the space")


class _Shortlist:
    """One template's best tilings, each corrected by the model's error on the nearest one tried."""

    def __init__(self, table: Table, at_least: int, *, has_baseline: bool) -> None:
        self._table, self._rows = table, _worth_a_trial(table, at_least)
        values = table.values[self._rows]
        changes = (values != table.values[0]).sum(axis=1) if has_baseline else 0
        self._predicted_us = table.time_us[self._rows] * (1 + _PER_CHANGE * changes)
        self._places = table.places(self._rows)
        self._error = np.ones(len(values))
        self._from_tried = np.full(len(values), np.inf)
        self._from_best, self._best_us = np.zeros(len(values)), np.inf

    @property
    def untried_us(self) -> float:
        return float(self._predicted_us.min())

    def learn(self, row: int, time_us: float | None) -> None:
        """A trial that failed has no time, and teaches only that it is done."""
        self._predicted_us[self._rows == row] = np.inf
        if time_us is None:
            return
        distances = self._table.distances(row, self._places)
        self._error[distances < self._from_tried] = time_us / self._table.time_us[row]
        self._from_tried = np.minimum(self._from_tried, distances)
        if time_us < self._best_us:
            self._from_best, self._best_us = distances, time_us

    def best_hope(self, optimism: float, *, near_best: bool) -> tuple[float, int]:
        """The least time that an untried tiling can be hoped to take, and its row."""
        unlike = np.minimum(self._from_tried / _UNLIKE_OCTAVES, 1)
        hopes = self._predicted_us * self._error * (1 - optimism * unlike)
        if near_best:
            hopes *= 1 + _PER_CHANGE * self._from_best
        return float(hopes.min()), int(self._rows[hopes.argmin()])


def _worth_a_trial(table: Table, at_least: int) -> Array:
    """The best rows, and the best of each cell. A cell is an octave of every knob."""
    count = max(_SHORTLIST, at_least)
    enough = np.partition(table.time_us, min(count, len(table.time_us)) - 1)[:count].max()
    rows = np.flatnonzero(table.time_us <= max(enough, table.time_us.min() * _CONTENDING))
    rows = rows[np.argsort(table.time_us[rows], kind="stable")]
    cells = row_hashes(table.places(rows).astype(np.int64))
    winners = np.sort(np.unique(cells, return_index=True)[1])
    chosen: Array = rows[np.union1d(np.arange(min(count, len(rows))), winners[:count])]
    return chosen
