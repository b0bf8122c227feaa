"""Double buffering, which none of the vendor's paths has."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from cost_models.analytic import Work
from cost_models.chip import Chip
from operators.edits import KernelEdit, double_buffering, with_two_buffers
from operators.gather_elements import heuristic as vendor


def kernel_edits(chip: Chip) -> Iterator[KernelEdit]:
    for template in (vendor.SCALAR, vendor.TRANSPOSED, vendor.SCALAR_ROWS, vendor.SCALAR_SPLIT):
        yield double_buffering(template, chip.ub_bytes)
    for path in (vendor.BATCH, vendor.ONE_INDEX, vendor.X_RESIDENT, vendor.X_SLICED):
        yield double_buffering(path, chip.ub_bytes, _with_x_prefetched)


def _with_x_prefetched(work: Work) -> Work:
    """These paths stop to load x. With a second buffer that load joins the index's pipeline."""
    (gathering,) = (phase for phase in work.phases if phase.stores)
    steps = reduce(np.maximum, (phase.steps for phase in work.phases))
    merged = replace(gathering, steps=steps, loads=tuple(work.loads))
    return with_two_buffers(replace(work, phases=(merged,)))
