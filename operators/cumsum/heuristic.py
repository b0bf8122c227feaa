"""The vendor's choice. Floats and integers have separate host code, as they have kernels."""

from typing import Any

from cost_models.chip import Chip
from operators.cumsum.case import CumsumCase
from operators.cumsum.templates.floats import heuristic as floats
from operators.cumsum.templates.integers import heuristic as integers
from operators.tiling import Tiling


def heuristic(case: CumsumCase, chip: Chip) -> Tiling[Any]:
    return floats.heuristic(case, chip) if case.is_float else integers.heuristic(case, chip)


def baseline(case: CumsumCase, chip: Chip) -> Tiling[Any] | None:
    return floats.baseline(case, chip) if case.is_float else integers.baseline(case, chip)
