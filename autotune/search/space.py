"""The legal tilings of a problem, as one table for each template, priced by the analytic model."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from optuna.distributions import BaseDistribution, FloatDistribution

from autotune.core.limits import Limits
from autotune.core.problem import UB_KNOB, AnyTiling
from cost_models.errors import TilingError
from cost_models.tensors import Array
from operators.knobs import Knobs, row_hashes, size_of
from operators.space import AnyTemplate, as_rows, knobs_in

_UNIT = FloatDistribution(0, 1)


@dataclass(frozen=True, eq=False)
class Table:
    template: AnyTemplate
    values: Array
    """A row for each tiling, and a column for each knob."""
    time_us: Array

    @cached_property
    def _is_amount(self) -> Array:
        return np.array([knob.kind.is_amount for knob in self.template.knobs])

    def places(self, rows: Array | slice | int) -> Array:
        """Where tilings lie: an amount in octaves, and any other knob as its value."""
        values = self.values[rows]
        return np.where(self._is_amount, np.log2(values + 0.5), values)

    def distances(self, row: int, places: Array | None = None) -> Array:
        """In octaves, from a row to these places or all. Two orders or axes are one apart."""
        gaps = np.abs((self._all_places if places is None else places) - self.places(row))
        total: Array = np.where(self._is_amount, gaps, gaps > 0).sum(axis=1)
        return total

    @cached_property
    def _all_places(self) -> Array:
        return self.places(slice(None))

    def knobs(self, row: int) -> dict[str, Any]:
        return knobs_in(self.template, self.values[row])


class Point(NamedTuple):
    table: int
    row: int


class Space:
    """All tables, and their map onto a unit cube in which Optuna's samplers search.

    One coordinate picks the template. Each knob's coordinate then picks among the values that the
    earlier knobs leave, so every point of the cube is a legal tiling.
    """

    def __init__(self, limits: Limits, baseline: AnyTiling) -> None:
        """The baseline's knobs have a row even if they are outside the limits."""
        self.limits, self.baseline_tiling, problem = limits, baseline, limits.problem
        is_capped = limits.chip.ub_bytes < problem.chip.ub_bytes
        self._room = {UB_KNOB: limits.chip.ub_bytes} if is_capped else {}
        self.tables: list[Table] = []
        first = problem.knobs_of(baseline)
        for template in problem.operator.templates:
            chunks = list(limits.tables(template))
            if template.name == first["template"]:
                chunks.insert(0, {knob.name: first[knob.name] for knob in template.knobs})
                self.baseline = Point(len(self.tables), 0)
            if chunks:
                self.tables.append(self._priced(template, chunks))
        names = (knob.name for table in self.tables for knob in table.template.knobs)
        self.axes: dict[str, BaseDistribution] = dict.fromkeys(["template", *names], _UNIT)
        self._known: dict[tuple[int, tuple[int, ...]], tuple[Array, Array]] = {}

    def __len__(self) -> int:
        return sum(len(table.values) for table in self.tables)

    def knobs(self, point: Point) -> dict[str, Any]:
        return self._room | self.tables[point.table].knobs(point.row)

    def tiling(self, point: Point) -> AnyTiling:
        """Under a cap on UB, the baseline's knobs may give another tiling, or none."""
        problem, knobs = self.limits.problem, self.knobs(point)
        if point != self.baseline and not self._room:  # it is known to keep the rules
            return self.tables[point.table].template.tiling(problem.case, problem.chip, knobs)
        with suppress(*[TilingError] * (point == self.baseline)):
            return problem.tiling(**knobs)
        return self.baseline_tiling

    def time_us(self, point: Point) -> float:
        return float(self.tables[point.table].time_us[point.row])

    def decode(self, position: Mapping[str, float]) -> Point:
        def rank(axis: str, options: int) -> int:
            return min(int(position[axis] * options), options - 1)

        table = rank("template", len(self.tables))
        chosen: tuple[int, ...] = ()
        for knob in self.tables[table].template.knobs:
            _, options = self._narrowed(table, chosen)
            chosen += (int(options[rank(knob.name, len(options))]),)
        return Point(table, int(self._narrowed(table, chosen)[0][0]))

    def encode(self, point: Point) -> dict[str, float]:
        position = dict.fromkeys(self.axes, 0.5)
        position["template"] = (point.table + 0.5) / len(self.tables)
        table = self.tables[point.table]
        values = tuple(table.values[point.row].tolist())
        for column, knob in enumerate(table.template.knobs):
            _, options = self._narrowed(point.table, values[:column])
            position[knob.name] = float(np.searchsorted(options, values[column]) + 0.5) / len(
                options
            )
        return position

    def _narrowed(self, table: int, chosen: tuple[int, ...]) -> tuple[Array, Array]:
        # A dict, since a result holds its space and must pickle, which `cache` would prevent.
        if (table, chosen) not in self._known:
            self._known[table, chosen] = self._narrow(table, chosen)
        return self._known[table, chosen]

    def _narrow(self, table: int, chosen: tuple[int, ...]) -> tuple[Array, Array]:
        """The rows that start with these values, and the values that the next knob has in them."""
        values, depth = self.tables[table].values, len(chosen)
        rows = self._narrowed(table, chosen[:-1])[0] if chosen else np.arange(len(values))
        if chosen:
            rows = rows[values[rows, depth - 1] == chosen[-1]]
        return rows, np.unique(values[rows, depth]) if depth < values.shape[1] else rows

    def _priced(self, template: AnyTemplate, chunks: list[Knobs]) -> Table:
        """The chunks as one table, in their order, with each tiling once."""
        price_us = self.limits.problem.price_us
        rows = np.concatenate([as_rows(template, chunk) for chunk in chunks])
        times = [
            np.broadcast_to(price_us(template, {**self._room, **c}), size_of(c)) for c in chunks
        ]
        first = np.sort(np.unique(row_hashes(rows), return_index=True)[1])
        return Table(template, rows[first], np.concatenate(times)[first])
