"""Fitting a chip's timing parameters to measured tilings, and testing the fit on other cases."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from autotune.core.problem import AnyTiling, Problem
from autotune.core.result import Result
from autotune.core.trial import Basis
from autotune.measure.accuracy import Agreement, agreement
from autotune.measure.fitting import Fit, fit, is_free, prior_spreads
from cost_models import analytic
from cost_models.arith import Amount
from cost_models.chip import CALIBRATED, Chip, Parameter, Rates
from cost_models.errors import AutotuneError
from cost_models.tensors import Array

LEAST_CASES = 3
_FOLDS = 5
_LEAST_MOVE = 0.01
_DEVIATIONS = 2.0
"""A fitted range reaches this many standard deviations to each side."""


class Calibration(NamedTuple):
    shipped: Chip
    chip: Chip
    """The shipped one, if the fit does not predict other cases better."""
    before: Agreement
    after: Agreement
    """Each case is predicted by a fit that never saw it."""
    cases: int
    tilings: int


@dataclass(frozen=True)
class _Observation:
    problem: Problem
    """On the chip as shipped."""
    tiling: AnyTiling
    measured_us: float

    def emulated_us(self, chip: Chip) -> float:
        return self.problem.with_chip(chip).emulate(self.tiling).time_us

    @cached_property
    def work(self) -> analytic.Work:
        return self.problem.work(self.tiling)

    def analytic_cycles(self, rates: Rates | None = None) -> Amount:
        return analytic.breakdown(self.work, self.problem.footprint, self.problem.chip, rates).total


def calibrate(results: Iterable[Result]) -> Calibration:
    shipped, cases = _measured_cases(results)
    priors = [parameter for parameter in shipped.parameters if is_free(parameter)]
    predicted = {run: run.emulated_us(shipped) for case in cases for run in case}
    before = agreement([(predicted[run], run.measured_us) for run in case] for case in cases)

    # On a card that is 20% off overall, any one value may be, however well it was pinned on
    # another. Were it held tight, a looser parameter would take its part, and look certain.
    loose = [_loosened(prior, 1 + before.median_error) for prior in priors]

    def fitted(some: Iterable[Sequence[_Observation]]) -> Fit:
        return _fit({run: predicted[run] for case in some for run in case}, shipped, loose)

    folds, partial_fits, held_out = min(_FOLDS, len(cases)), [], []
    for fold in range(folds):
        partial_fits.append(fitted(case for n, case in enumerate(cases) if n % folds != fold))
        chip = _with(shipped, map(_moved, priors, partial_fits[-1].values))
        for case in cases[fold::folds]:
            held_out.append([(run.emulated_us(chip), run.measured_us) for run in case])
    after, chip = agreement(held_out), shipped
    if after.median_error < before.median_error:
        whole = fitted(cases)
        # The fit's own spreads take errors to be independent, but a case's tilings share theirs.
        # How far a value moves when cases are left out (the jackknife) does not rely on that.
        jackknife = np.log([each.values for each in partial_fits]).std(axis=0) * np.sqrt(folds - 1)
        reaches = _DEVIATIONS * np.maximum(whole.spreads, jackknife)
        chip = _with(shipped, map(_narrowed, priors, whole.values, reaches))
    return Calibration(shipped, chip, before, after, len(cases), len(predicted))


def _measured_cases(results: Iterable[Result]) -> tuple[Chip, list[list[_Observation]]]:
    """A case is one group in whichever studies it is, so that no fold is tested on its own."""
    chips: dict[Chip, None] = {}
    cases: dict[object, dict[object, _Observation]] = {}
    for result in results:
        if result.problem.is_from_source or not any(trial.measured_us for trial in result.trials):
            continue
        old = result.problem
        # From the shipped values, even for a calibrated chip: its data must not count twice.
        chip = Chip.from_record(old.chip.to_record() | {"parameters": {}})
        chips[chip] = None
        problem = old.with_chip(chip)
        for trial in result.trials:
            if time_us := trial.time_us(Basis.MEASURED):
                runs = cases.setdefault((old.op, old.case), {})
                runs.setdefault(
                    (old.l2, trial.tiling), _Observation(problem, trial.tiling, time_us)
                )
    if len(chips) > 1:
        names = " and ".join(f"{chip.name} ({chip.cores} cores)" for chip in chips)
        raise AutotuneError(f"the measurements are of {names}: choose one with --chip")
    if len(cases) < LEAST_CASES:
        raise AutotuneError(
            f"calibrating takes {LEAST_CASES} measured cases or more, and there are {len(cases)}: "
            "see `autotune measure --help`"
        )
    return next(iter(chips)), [list(cases[case].values()) for case in sorted(cases, key=repr)]


def _fit(emulated_us: dict[_Observation, float], chip: Chip, priors: Sequence[Parameter]) -> Fit:
    """The emulator gives each time, and the analytic model how it moves with the parameters."""
    scales = {run: us / run.measured_us / run.analytic_cycles() for run, us in emulated_us.items()}

    def log_errors(values: Array) -> Array:
        moved = {p.name: chip.in_cycles(p, row) for p, row in zip(priors, values, strict=True)}
        rates = {**chip.rates, **moved}
        errors: Array = np.log(
            [scale * run.analytic_cycles(rates) for run, scale in scales.items()]
        )
        return errors

    return fit(priors, log_errors)


def _loosened(prior: Parameter, factor: float) -> Parameter:
    return replace(prior, low=prior.low / factor, high=prior.high * factor)


def _moved(prior: Parameter, value: float) -> Parameter:
    """The value is no surer than it was, so its range follows it and still covers the old one."""
    shift = value / prior.value
    if abs(shift - 1) < _LEAST_MOVE:
        return prior
    low, high = prior.low * min(shift, 1), prior.high * max(shift, 1)
    return replace(prior, value=_rounded(value), low=_rounded(low), high=_rounded(high))


def _narrowed(prior: Parameter, value: float, reach: float) -> Parameter:
    if reach >= prior_spreads([prior])[0]:
        return _moved(prior, value)
    low, value, high = (_rounded(value * np.exp(side * reach)) for side in (-1, 0, 1))
    return replace(prior, value=value, low=low, high=high, evidence=CALIBRATED)


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def _with(chip: Chip, parameters: Iterable[Parameter]) -> Chip:
    changed = {parameter.name: parameter for parameter in parameters}
    return replace(chip, parameters=tuple(changed.get(p.name, p) for p in chip.parameters))
