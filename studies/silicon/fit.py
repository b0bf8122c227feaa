"""Fit the timing parameters to the shipped runs, and score each group with that group left out."""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from autotune.measure import fitting
from autotune.views.terminal import columns
from cost_models.arith import Amount
from cost_models.chip import Chip, Parameter, Rates
from cost_models.prices import extra_rows
from cost_models.tensors import Array
from studies.silicon.runs import MeasuredRun, read_runs
from studies.silicon.scores import scores


class Prior(NamedTuple):
    """What documents and the vendor's own models suggest, before any run is seen."""

    name: str
    chips: tuple[str, ...]
    """The starts of the names of the chips that share it."""
    value: float
    factor: float
    """One standard deviation."""

    @property
    def parameter(self) -> Parameter:
        low, high = self.value / self.factor, self.value * self.factor
        return Parameter(self.name, self.value, low, high, "", "", "", "")


_A2, _A5, _ALL = ("Ascend910",), ("Ascend950",), ("Ascend",)
_B1_B2 = ("Ascend910B1", "Ascend910B2")
PRIORS = (
    Prior("hbm_rate", _B1_B2, 1.6, 1.2),
    Prior("hbm_rate", ("Ascend910B4",), 0.8, 1.2),
    Prior("hbm_rate", ("Ascend950PR",), 1.6, 1.2),
    Prior("hbm_rate", ("Ascend950DT",), 4.1, 1.2),
    Prior("l2_rate", (*_B1_B2, *_A5), 5.2, 1.1),
    Prior("eviction", _ALL, 1.3, 1.5),
    Prior("absorbed_write", _A2, 0.1, 3),
    Prior("absorbed_write", _A5, 0.1, 3),
    Prior("burst_overhead", _ALL, 16, 2),
    Prior("copy_issue", _A2, 27, 1.5),
    Prior("copy_issue", _A5, 27, 1.5),
    Prior("misalignment", _A2, 1, 2),
    Prior("misalignment", _A5, 1, 2),
    Prior("same_address", _A2, 0.02, 3),
    Prior("copy_latency", _A2, 0.2, 1.5),
    Prior("copy_latency", _A5, 0.3, 1.5),
    Prior("core_rate", _A2, 80, 1.5),
    Prior("core_rate", _A5, 100, 1.5),
    Prior("launch", _B1_B2, 1.2, 1.5),
    Prior("launch", _A5, 1.2, 1.5),
    Prior("launch_per_block", _A2, 0.015, 2),
    Prior("launch_per_block", _A5, 0.015, 1.5),
    Prior("vector_call", _A5, 30, 1.5),
    Prior("vector_slot", _A5, 1.2, 1.3),
    Prior("scalar_ub_element", _ALL, 30, 1.5),
    Prior("nddma_byte", _ALL, 0.13, 2),
    Prior("nddma_element", _ALL, 0.13, 2),
    Prior("nddma_piece", _ALL, 4, 3),
    Prior("simt_divide", _ALL, 0.06, 2),
    Prior("simt_sector", _ALL, 2, 2),
)
_WEIGHTS = {
    "elementwise, benchmark": 0.5,
    "elementwise, in a model": 0.25,
    "elementwise, graph-compiled": 0,
}
"""Their tilings are assumed, and in a model so is the state of L2. A graph-compiled kernel takes
about 9 us longer at any size, which is no matter of its tiling."""
COVERED = 0.85
_WITHIN_GROUP = 2.5
"""A tuner lives on differences, and a group's runs repeat to 2% where sources differ by 5%."""


def overrides(chip: Chip, values: Array) -> dict[str, Amount]:
    """The fitted values that apply to a chip, and those that follow from them."""
    own = {p.name: v for p, v in zip(PRIORS, values, strict=True) if chip.name.startswith(p.chips)}
    if "vector_slot" not in own:
        return own
    # Where a slot is fitted, the table's cycles are documented slots at that length.
    scale = own["vector_slot"] / chip.rates["vector_slot"]
    extras = {row.parameter: chip.rates[row.parameter] for row in extra_rows(chip.arch)}
    return own | {name: cycles * scale for name, cycles in extras.items() if cycles}


def rates_of(chip: Chip, values: Array) -> Rates:
    parameters = {parameter.name: parameter for parameter in chip.parameters}
    moved = overrides(chip, values).items()
    return {**chip.rates, **{name: chip.in_cycles(parameters[name], v) for name, v in moved}}


def log_errors_of(runs: Sequence[MeasuredRun], rates_on: Callable[[Chip], Rates]) -> Array:
    """Weighted, and then those within each group. Each column is one variant of the rates."""
    weights = np.array([[0 if run.repeats else _WEIGHTS.get(run.kind, 1)] for run in runs])
    groups = {r.group: [run.group == r.group for run in runs] for r in runs if r.ranked}
    rates = {chip: rates_on(chip) for chip in {run.chip for run in runs}}
    errors = np.log([run.analytic_us(rates[run.chip]) / run.measured_us for run in runs])
    within = (errors[group] - errors[group].mean(axis=0) for group in groups.values())
    return np.concatenate([errors * weights, *(_WITHIN_GROUP * each for each in within)])


def fit(runs: Sequence[MeasuredRun]) -> fitting.Fit:
    """A value for each of `PRIORS`."""

    def log_errors(values: Array) -> Array:
        return log_errors_of(runs, lambda chip: rates_of(chip, values))

    return fitting.fit([prior.parameter for prior in PRIORS], log_errors)


def roofline_us(runs: Sequence[MeasuredRun], run: MeasuredRun) -> float:
    """The rival: overhead + bytes / bandwidth, fitted to the runs on the same chip, or to all."""
    from scipy.optimize import nnls

    peers = [peer for peer in runs if peer.chip.name == run.chip.name] or runs
    relative = np.array([(1, peer.moved_bytes / 1e6) for peer in peers]) / [
        [p.measured_us] for p in peers
    ]
    overhead_us, us_per_mb = nnls(relative, np.ones(len(peers)))[0]
    return float(overhead_us + us_per_mb * run.moved_bytes / 1e6)


def folds(runs: Sequence[MeasuredRun]) -> Mapping[str, str]:
    """The fold of each run's own. Groups that quote each other's runs leave together."""
    joined = {run.fold: run.fold for run in runs}
    for run in runs:
        if run.repeats:
            old, new = joined[run.fold], joined[run.repeats.partition("/")[0]]
            joined = {own: new if fold == old else fold for own, fold in joined.items()}
    return joined


def left_out(runs: Sequence[MeasuredRun]) -> tuple[list[float], list[float]]:
    """Each run's prediction by the emulator and by the roofline, both fitted without its fold."""
    joined = folds(runs)
    others = {f: [run for run in runs if joined[run.fold] != f] for f in set(joined.values())}
    values = {fold: fit(rest).values for fold, rest in others.items()}

    def emulated_us(run: MeasuredRun) -> float:
        chosen = overrides(run.chip, values[joined[run.fold]])
        return run.emulate(Chip.load(run.chip, **chosen)).time_us

    return list(map(emulated_us, runs)), [roofline_us(others[joined[r.fold]], r) for r in runs]


def error_factor(pairs: Iterable[tuple[MeasuredRun, float]]) -> float:
    """Within it lie `COVERED` of these predictions."""
    errors = [abs(np.log(time_us / run.measured_us)) for run, time_us in pairs if not run.repeats]
    return float(np.exp(np.quantile(errors, COVERED)))


def coverage(runs: Sequence[MeasuredRun], predicted_us: Sequence[float]) -> list[list[str]]:
    """How often a range holds the measured time. Its factor too comes from the other folds."""
    joined, pairs = folds(runs), list(zip(runs, predicted_us, strict=True))
    kinds: dict[str, list[tuple[bool, float]]] = defaultdict(list)
    for run, time_us in (pair for pair in pairs if not pair[0].repeats):
        factor = error_factor(pair for pair in pairs if joined[pair[0].fold] != joined[run.fold])
        low, high = run.range_us(time_us, factor)
        for kind in (run.kind, "all"):
            kinds[kind].append((low <= run.measured_us <= high, high / low))
    return [
        [kind, str(len(own)), f"{np.mean(own, 0)[0]:.0%}", f"{np.median(own, 0)[1]:.2f}x"]
        for kind, own in sorted(kinds.items(), key=lambda pair: pair[0] == "all")
    ]


def plot(runs: Sequence[MeasuredRun], predicted_us: Sequence[float], path: Path) -> None:
    from matplotlib.figure import Figure

    from autotune.views.figures import style

    measured = np.array([run.measured_us for run in runs])
    with style.drawing():
        figure = Figure((11, 4.8), layout="constrained")
        times, ratios = figure.subplots(1, 2)
        kinds = dict.fromkeys(run.kind for run in runs)
        for kind, colour, marker in zip(kinds, style.PALETTE, style.MARKERS, strict=False):
            own = np.array([run.kind == kind for run in runs])
            x, y = measured[own], np.array(predicted_us)[own]
            times.scatter(x, y, 16, colour, marker=marker, alpha=0.8, linewidths=0, label=kind)
            ratios.scatter(x, y / x, 16, colour, marker=marker, alpha=0.8, linewidths=0)
        ends = measured.min(), measured.max()
        times.plot(ends, ends, color="black", linewidth=0.6)
        ratios.axhline(1, color="black", linewidth=0.6)
        for axes, what in ((times, "predicted (µs)"), (ratios, "predicted / measured")):
            axes.set(xscale="log", yscale="log", xlabel="measured (µs)", ylabel=what)
            style.plain_log_ticks(axes.xaxis, *ends)
            style.plain_log_ticks(axes.yaxis, *axes.get_ylim())
            axes.grid()
        times.legend()
        figure.suptitle("The emulator against published runs, each group left out of its own fit")
        style.save(figure, path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m studies.silicon.fit", description=__doc__)
    parser.add_argument("--values-only", action="store_true", help="skip the cross-validation")
    parser.add_argument("--plot", type=Path, help="draw predicted against measured")
    arguments = parser.parse_args()
    runs, _ = read_runs()
    rows = (
        [p.name, ", ".join(p.chips), p.value, f"{v:.3g}"]
        for p, v in zip(PRIORS, fit(runs).values, strict=True)
    )
    print(*columns(["parameter", "chips", "prior", "fitted"], rows, "<<>>"), sep="\n")
    if arguments.values_only:
        return
    model, roofline = left_out(runs)
    rivals = scores(runs, roofline)
    table = ([k, score.runs, score, rivals[k]] for k, score in scores(runs, model).items())
    print("", *columns(["left out", "runs", "emulator", "roofline"], table, "<><<"), sep="\n")
    header = ["left out", "runs", "in range", "median high / low"]
    print("", *columns(header, coverage(runs, model), "<>>>"), sep="\n")
    print(f"{COVERED:.0%} lie within {error_factor(zip(runs, model, strict=True)):.2f}x.")
    if arguments.plot:
        plot(runs, model, arguments.plot)


if __name__ == "__main__":
    main()
