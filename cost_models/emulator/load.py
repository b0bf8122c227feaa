"""How a run's work is spread over the cores, and what it asks of the resources that they share."""

from typing import NamedTuple

import numpy as np

from cost_models.chip import Chip
from cost_models.emulator.timing import Run, Timer


class Load(NamedTuple):
    core_us: tuple[float, ...]
    """Each launched core's own time, without the launch and the waits at barriers."""
    memory_us: float
    l2_us: float
    imbalance_us: float
    """What the run would save if the launched cores had equal shares of every stretch."""


def load_of(run: Run, chip: Chip) -> Load:
    timer = Timer(run, chip)
    cores_of_kind, at_once = np.array([*timer.kinds.values()]), min(len(run.traces), chip.cores)
    own, totals = np.zeros(len(timer.kinds)), np.zeros(3)
    for times, stretch in timer.stretches():
        ends = np.array([timer.end(stretch, segment) for segment in stretch.segments])
        even = max(ends @ cores_of_kind / at_once, stretch.memory, stretch.l2)
        own += times * ends
        totals += times * np.array([stretch.memory, stretch.l2, max(stretch.cycles - even, 0)])
    kind_us = dict(zip(timer.kinds, (own / chip.mhz).tolist(), strict=True))
    return Load(tuple(kind_us[trace] for trace in run.traces), *(totals / chip.mhz).tolist())
