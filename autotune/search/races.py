"""What a search passes over to stay free of races, and so what a fix to the kernel would gain."""

from collections.abc import Iterator, Sequence

import numpy as np

from autotune.core.limits import Limits
from autotune.core.problem import AnyTiling
from autotune.core.spelling import microseconds
from autotune.core.trial import Trial
from autotune.search.judging import LEAST_GAIN
from operators.knobs import size_of
from operators.space import as_rows, knobs_in

_EMULATED = 3


def forgone_gain(limits: Limits, trials: Sequence[Trial]) -> dict[str, str]:
    """A note, if a tiling with a race would clearly win. The emulator times it as if it waited."""
    if limits.allows_races:
        return {}
    problem = limits.problem
    hopes = sorted(_best_of_each_chunk(limits), key=lambda hope: hope[0])[:_EMULATED]
    times_us = {tiling: problem.emulate(tiling).time_us for _, tiling in hopes}
    kept_us = min((trial.emulated_us for trial in trials if not trial.bar), default=np.inf)
    best = min(times_us, key=times_us.__getitem__, default=None)
    if best is None or kept_us / times_us[best] < LEAST_GAIN:
        return {}
    gain = f", a further {kept_us / times_us[best]:.2f}x" if kept_us < np.inf else ""
    return {
        "kernel fix": f"key {best.tiling_key} would take a predicted "
        f"{microseconds(times_us[best])} us{gain}, but {best.race}. "
        "--allow-races takes it without the fix"
    }


def _best_of_each_chunk(limits: Limits) -> Iterator[tuple[float, AnyTiling]]:
    problem = limits.problem
    for template in limits.templates:
        for chunk in limits.racy_tables(template):
            times_us = np.broadcast_to(problem.price_us(template, chunk), size_of(chunk))
            knobs = knobs_in(template, as_rows(template, chunk)[times_us.argmin()])
            yield float(times_us.min()), template.tiling(problem.case, limits.chip, knobs)
