"""The legal tilings of a problem, as one table for each template, priced by the analytic model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from autotune.core import limits
from autotune.core.problem import AnyTiling, Problem
from autotune.core.settings import Settings
from cost_models.tensors import Array
from operators.knobs import Knobs, row_hashes, select, size_of
from operators.space import AnyTemplate, as_rows, knobs_in, legal_rows


@dataclass(frozen=True, eq=False)
class Table:
    template: AnyTemplate
    values: Array
    """A row for each tiling, and a column for each knob."""
    time_us: Array

    @cached_property
    def places(self) -> Array:
        return octaves(self.values).astype(np.float32)

    def knobs(self, row: int) -> dict[str, Any]:
        return knobs_in(self.template, self.values[row])


class Point(NamedTuple):
    table: int
    row: int


def legal_chunks(problem: Problem, template: AnyTemplate, settings: Settings) -> Iterator[Knobs]:
    chip = limits.capped_chip(problem.chip, settings)
    tables = (limits.clamped(table, settings) for table in template.space(problem.case, chip))
    for chunk in legal_rows(problem.case, chip, template, tables):
        if (allowed := limits.within_limits(problem, template, chunk, settings)).any():
            yield chunk if allowed.all() else select(chunk, allowed)


class Space:
    """All tables, and their map onto a unit cube in which Optuna's samplers search.

    One coordinate picks the template. Each knob's coordinate then picks among the values that the
    earlier knobs leave, so every point of the cube is a legal tiling.
    """

    def __init__(
        self, problem: Problem, baseline_knobs: Mapping[str, Any], settings: Settings
    ) -> None:
        self._problem = problem
        self._chip = replace(
            problem.chip, ub_bytes=limits.capped_chip(problem.chip, settings).ub_bytes
        )
        self.tables: list[Table] = []
        allowed = limits.allowed_templates(problem, settings)
        for template in problem.operator.templates:
            chunks = list(legal_chunks(problem, template, settings)) if template in allowed else []
            if template.name == baseline_knobs["template"]:
                chunks.insert(0, {knob.name: baseline_knobs[knob.name] for knob in template.knobs})
                self.baseline = Point(len(self.tables), 0)
            if chunks:
                self.tables.append(_priced(problem, template, chunks))
        names = (knob.name for table in self.tables for knob in table.template.knobs)
        self.axes = ("template", *dict.fromkeys(names))
        self._known: dict[tuple[int, tuple[int, ...]], tuple[Array, Array]] = {}

    def __len__(self) -> int:
        return sum(len(table.values) for table in self.tables)

    def knobs(self, point: Point) -> dict[str, Any]:
        return self.tables[point.table].knobs(point.row)

    def tiling(self, point: Point) -> AnyTiling:
        """Some templates size their buffers by the chip, so they are built for the cap on UB."""
        problem, knobs = self._problem, self.knobs(point)
        if point == self.baseline:
            return problem.tiling(**knobs)
        return self.tables[point.table].template.tiling(problem.case, self._chip, knobs)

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


def _priced(problem: Problem, template: AnyTemplate, chunks: list[Knobs]) -> Table:
    """The chunks as one table, in their order, with each tiling once."""
    rows = np.concatenate([as_rows(template, chunk) for chunk in chunks])
    times = [np.broadcast_to(problem.price_us(template, chunk), size_of(chunk)) for chunk in chunks]
    first = np.sort(np.unique(row_hashes(rows), return_index=True)[1])
    return Table(template, rows[first], np.concatenate(times)[first])


def octaves(values: Array) -> Array:
    """Knob values on the scale in which tilings are near or far."""
    scaled: Array = np.log2(values + 0.5)
    return scaled
