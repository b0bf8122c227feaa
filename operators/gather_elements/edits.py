"""Double buffering, which none of the vendor's paths has."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from cost_models.analytic import Work
from cost_models.chip import Chip
from operators.edits import KernelEdit, double_buffering, with_two_buffers
from operators.gather_elements.templates.last_axis.many_rows import BATCH, ONE_INDEX, SCALAR_ROWS
from operators.gather_elements.templates.last_axis.scalar_split import SCALAR_SPLIT
from operators.gather_elements.templates.last_axis.sliced_rows import X_RESIDENT, X_SLICED
from operators.gather_elements.templates.scalar import SCALAR
from operators.gather_elements.templates.transposed.template import TRANSPOSED


def kernel_edits(chip: Chip) -> Iterator[KernelEdit]:
    for template in (SCALAR, TRANSPOSED, SCALAR_ROWS, SCALAR_SPLIT):
        yield double_buffering(template, chip.ub_bytes)
    for path in (BATCH, ONE_INDEX, X_RESIDENT, X_SLICED):
        yield double_buffering(path, chip.ub_bytes, _with_x_prefetched)


def _with_x_prefetched(work: Work) -> Work:
    """These paths stop to load x. With a second buffer that load joins the index's pipeline."""
    (gathering,) = (phase for phase in work.phases if phase.stores)
    steps = reduce(np.maximum, (phase.steps for phase in work.phases))
    merged = replace(gathering, steps=steps, loads=tuple(work.loads))
    return with_two_buffers(replace(work, phases=(merged,)))
