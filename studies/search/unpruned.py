"""Small cases whose every legal knob value can be listed, to see what pruning loses."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from autotune.core.limits import Limits
from autotune.core.problem import Problem
from autotune.core.settings import Settings
from autotune.search.space import Table
from cost_models.chip import Chip
from operators.knobs import Knobs, select
from operators.space import AnyTemplate, as_rows, is_legal

MOST_EMULATED = 1000
"""Of a template with more legal tilings than this, only the analytic model's best are emulated."""

# These shape a tile's axes, so a table holds one value of each.
_STRUCTURAL = (
    "in_axes",
    "out_axes",
    "in_cut",
    "out_cut",
    "grid_order",
    "load_order",
    "store_order",
    "cores",
)
# Buffer sizes that only move addresses keep one value. Pads go up in pairs of blocks.
_LISTED: Mapping[str, Sequence[int]] = {
    **dict.fromkeys(["data_bytes", "index_bytes", "core_tiles", "load_order", "store_order"], (0,)),
    **dict.fromkeys(["w_pad", "u_pad", "record_pad", "scratch_pad"], range(0, 65, 16)),
    **dict.fromkeys(["in_axes", "out_axes", "in_cut", "out_cut", "spare_cores"], range(4)),
    "grid_order": (0, 21),
    "fold": (2, 4, 8),
    "min_fold_rows": (8, 16),
    "chunk_bytes": (4096,),
    "spare_workspace": (1,),
}


class Small(NamedTuple):
    problem: Problem
    longest: int
    """Where a knob's range ends, unless `most` says otherwise."""
    most: Mapping[str, int]


def small_cases() -> dict[str, Small]:
    a2, a5 = (Chip.load(name, cores=4) for name in ("Ascend910B2", "Ascend950PR_9589"))

    def gather(shape: str, index_shape: str) -> Problem:
        return Problem(
            "gather_elements", chip=a2, shape=shape, index_shape=index_shape, axis=1, dtype="fp32"
        )

    carries = dict.fromkeys(["carry_width", "x_carry_width", "index_carry_width"], 1)
    return {
        "small_not_equal": Small(Problem("not_equal", shape=(30000,), dtype="int8"), 1, {}),
        "small_gather_columns": Small(
            gather("2x24x8", "2x6x8"), 8, {"transpose_slice": 24, "chunk": 48, "groups": 2}
        ),
        "small_gather_rows": Small(
            gather("60x200", "60x40"),
            200,
            carries | {"groups": 4, "share_align": 8, "index_slice": 64},
        ),
        "small_transpose": Small(
            Problem("transpose", chip=a5, shape="300x200", perm="1 0", dtype="fp32"), 300, {}
        ),
        "small_cumsum_float": Small(
            Problem("cumsum", chip=a5, shape="2x96x4", axis=1, dtype="fp32"),
            4,
            {"block_r": 96, "tile_r": 96, "block_m": 2, "tile_m": 2, "m_fold": 2},
        ),
        "small_cumsum_integer": Small(
            Problem("cumsum", chip=a5, shape="6x300x4", axis=1, dtype="int32"),
            6,
            {"block_r": 300, "tile_r": 300},
        ),
        "small_jacobi": Small(Problem("jacobi_svd", chip=a2, shape="2x12x70", iterations=4), 8, {}),
    }


def optimum_us(small: Small) -> float:
    problem, best_us = small.problem, np.inf
    for template in problem.operator.templates:
        applies = next(Limits(problem, Settings()).tables(template), None)
        if applies and (tables := list(_legal_tables(small, template))):
            rows = [as_rows(template, table) for table in tables]
            priced = [
                np.broadcast_to(problem.price_us(template, t), len(r))
                for t, r in zip(tables, rows, strict=True)
            ]
            table = Table(template, np.concatenate(rows), np.concatenate(priced))
            for row in np.argsort(table.time_us)[:MOST_EMULATED]:
                best_us = min(best_us, problem.emulate(problem.tiling(**table.knobs(row))).time_us)
    return float(best_us)


def _legal_tables(small: Small, template: AnyTemplate) -> Iterator[Knobs]:
    problem, most = small.problem, {"cores": small.problem.chip.cores, **small.most}
    ranges = {
        name: [
            v for v in _LISTED.get(name) or range(most.get(name, small.longest) + 1) if v >= least
        ]
        for name, _, least in template.knobs
    }
    single = {name: ranges.pop(name) for name in _STRUCTURAL if name in ranges}
    grid = dict(zip(ranges, (a.ravel() for a in np.meshgrid(*ranges.values())), strict=True))
    for values in itertools.product(*single.values()):
        table = {**dict(zip(single, values, strict=True)), **grid}
        if (legal := is_legal(problem.case, problem.chip, template, table)).any():
            yield select(table, legal)
