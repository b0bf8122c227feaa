"""How much a float tiling rounds: that follows from how it cuts R, and from nothing else."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from cost_models.arith import cdiv
from cost_models.chip import Chip
from cost_models.tensors import Array, numpy_dtype
from operators.base import Rounding
from operators.cumsum.case import TOLERANCES, CumsumCase
from operators.cumsum.templates.floats.rounds import MAX_R_CORES
from operators.cumsum.templates.floats.template import whole_r
from operators.cumsum.templates.grid import power_down
from operators.knobs import Knobs

# A probe within these limits runs in a fraction of a second.
_MOST_ROWS = 2**15
_MOST_TILES = 256
_MOST_COLUMNS = 8  # the narrowest row that UB pads to, so every tile still fits


class ScanRounding(Rounding[CumsumCase]):
    def tolerance(self, case: CumsumCase) -> float:
        return TOLERANCES[case.dtype]

    def probe(
        self, case: CumsumCase, chip: Chip, choices: Sequence[Knobs]
    ) -> tuple[CumsumCase, Sequence[Knobs]]:
        """Fewer scans and columns. A long R is shortened too, but keeps its cores and its key."""
        m, r, n = case.lengths
        if m <= _MOST_TILES and math.prod(case.lengths) <= _MOST_ROWS:
            return case, choices
        shortest = min(choice["tile_r"] for choice in choices)
        # From the square of the core count on, even blocks can give every number of cores.
        rows = min(r, _MOST_ROWS, max(_MOST_TILES * shortest, MAX_R_CORES**2))
        team_cores = max(cdiv(r, choice["block_r"]) for choice in choices)
        scans = min(m, chip.cores // team_cores, _MOST_ROWS // rows, _MOST_TILES * shortest // rows)
        small = case.with_lengths(max(scans, 1), rows, min(n, _MOST_COLUMNS))
        return small, [_carried_over(choice, r, small, chip) for choice in choices]

    def inputs(self, case: CumsumCase, rng: np.random.Generator) -> tuple[Array, ...]:
        """Weights from 0 to 1, like probabilities and gates. Their sums grow, and so round."""
        return (np.asarray(rng.random(case.shape)).astype(numpy_dtype(case.dtype)),)

    def errors(
        self, case: CumsumCase, inputs: tuple[Array, ...], outputs: tuple[Array, ...]
    ) -> Mapping[str, float]:
        return {"prefix sums": case.relative_error(*inputs, *outputs)}


def _carried_over(choice: Knobs, real_rows: int, small: CumsumCase, chip: Chip) -> Knobs:
    _, rows, columns = small.lengths
    block, tile = choice["block_r"], choice["tile_r"]
    if rows < real_rows:
        is_tiled, block = tile < block, cdiv(rows, cdiv(real_rows, block))
        tile = min(tile, power_down(block - 1)) if is_tiled else block
    knobs = {
        **whole_r(small, chip),
        **dict.fromkeys(["block_m", "tile_m", "m_fold"], 1),
        **dict.fromkeys(["block_n", "tile_n"], columns),
        "block_r": block,
        "tile_r": tile,
        "min_fold_rows": min(choice.get("min_fold_rows", 0), power_down(tile - 1)),
    }
    return {name: knobs.get(name, value) for name, value in choice.items()}
