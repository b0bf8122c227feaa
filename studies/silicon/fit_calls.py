"""Fit the costs of calls to the source runs, and score each kernel with that kernel left out."""

import argparse
from collections import Counter
from collections.abc import Sequence

import numpy as np

from autotune.core.spelling import microseconds
from autotune.measure import fitting
from autotune.views.terminal import columns
from cost_models.arith import Amount
from cost_models.chip import Chip, Rates
from cost_models.instructions import NOTHING, ops
from cost_models.tensors import Array
from studies.silicon.fit import Prior, log_errors_of
from studies.silicon.runs import MeasuredRun, read_runs
from studies.silicon.source_runs import CHIP, SourceRun, read_source_runs, source_scores

_A2 = ("Ascend910",)
PRIORS = (
    Prior("scalar_count_call", _A2, 20, 2),
    Prior("scalar_copy_call", _A2, 20, 2),
    Prior("scalar_queue_call", _A2, 20, 2),
    Prior("scalar_ub_access", _A2, 10, 2),
    Prior("scalar_ub_latency", _A2, 10, 2),
    Prior("scalar_vector_wait", _A2, 20, 2),
    Prior("warm_latency", _A2, 0.5, 2),
    Prior("l2_rate", ("Ascend910B4",), 5.2, 1.5),
    Prior("launch", ("Ascend910B4",), 1.2, 1.5),
    Prior("start_up", (), 1000, 2),
)
"""The last is for reading scalar ratios: a block's start counts in them, and `launch` prices it."""
_RUNS_A_KERNEL = 7
"""Each kernel weighs as much as this many runs, however many it has."""
_SCALAR_ADD = ops(scalar_ub_access=3, scalar_ub_latency=1, scalar_op=1)
"""Two reads in a row, an addition and a write."""


def rates_of(chip: Chip, values: Array) -> Rates:
    parameters = {parameter.name: parameter for parameter in chip.parameters}
    rates = dict(chip.rates)
    for prior, value in zip(PRIORS, values, strict=True):
        if chip.name.startswith(prior.chips):
            rates[prior.name] = chip.in_cycles(parameters[prior.name], value)
    # The one-core scalar add pins the parts of its turn too.
    rates["scalar_ub_element"] = _SCALAR_ADD.cycles(rates)
    return rates


def scalar_cycles(run: SourceRun, values: Array) -> Amount:
    """What the profile's scalar ratio counts, over all blocks."""
    (phase,) = run.work.phases
    own = (phase.scalar + (phase.calls or NOTHING)).cycles(rates_of(CHIP, values))
    return own + run.work.block_dim * values[-1]


def fit(runs: Sequence[SourceRun], others: Sequence[MeasuredRun]) -> Array:
    """A value for each of `PRIORS`. The emulator prices `runs`: order decides their times."""
    counts = Counter(run.kernel for run in runs)
    weights = np.sqrt([[_RUNS_A_KERNEL / counts[run.kernel]] for run in runs])
    others = [run for run in others if run.chip.name.startswith(_A2)]

    def log_errors(values: Array) -> Array:
        variants = [rates_of(CHIP, variant) for variant in values.T.tolist()]
        times = [[run.emulated_us(rates) / run.measured_us for rates in variants] for run in runs]
        busy = [scalar_cycles(run, values) / run.scalar_cycles for run in runs if run.scalar_cycles]
        rest = log_errors_of(others, lambda chip: rates_of(chip, values))
        return np.concatenate([weights * np.log(times), np.log(busy), rest])

    return fitting.fit([prior.parameter for prior in PRIORS], log_errors).values


def left_out(runs: Sequence[SourceRun], others: Sequence[MeasuredRun]) -> list[float]:
    """Each run's prediction, from a fit that saw neither a time nor a ratio of its kernel."""
    rates = {
        kernel: rates_of(CHIP, fit([run for run in runs if run.kernel != kernel], others))
        for kernel in {run.kernel for run in runs}
    }
    return [run.emulated_us(rates[run.kernel]) for run in runs]


def main() -> None:
    parser = argparse.ArgumentParser("python -m studies.silicon.fit_calls", description=__doc__)
    parser.add_argument("--values-only", action="store_true", help="skip the cross-validation")
    arguments = parser.parse_args()
    runs, (others, _) = read_source_runs(), read_runs()
    fitted = ([p.name, p.value, f"{v:.3g}"] for p, v in zip(PRIORS, fit(runs, others), strict=True))
    print(*columns(["parameter", "prior", "fitted"], fitted, "<>>"), sep="\n")
    if arguments.values_only:
        return
    shipped, unseen = [run.emulated_us() for run in runs], left_out(runs, others)
    header = ["kernel", "shape", "tiling", "measured us", "shipped us", "left out us"]
    times = (
        [run.kernel, run.shape, run.attrs, *map(microseconds, (run.measured_us, *predicted))]
        for run, *predicted in zip(runs, shipped, unseen, strict=True)
    )
    print("", *columns(header, times, "<<<>>>"), sep="\n")
    seen = source_scores(runs, shipped)
    table = ([k, score.runs, seen[k], score] for k, score in source_scores(runs, unseen).items())
    print("", *columns(["kernel", "runs", "shipped", "left out"], table, "<><<"), sep="\n")


if __name__ == "__main__":
    main()
