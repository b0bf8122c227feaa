"""Fitting timing parameters to measured times, staying near the priors where data says little."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cost_models.chip import Parameter
from cost_models.tensors import Array

NOISE = 0.05
"""The error in log time that is expected of a good run. Far larger ones count for less."""
_STEP = 0.02  # the model has corners, so slopes are taken across a visible step


class Fit(NamedTuple):
    values: Array
    spreads: Array
    """One standard deviation of each value's logarithm, prior included."""


def prior_spreads(priors: Sequence[Parameter]) -> Array:
    """A range counts as one standard deviation to each side, in the logarithm."""
    return np.array([np.log(prior.high / prior.low) / 2 for prior in priors])


def is_free(parameter: Parameter) -> bool:
    return 0 < parameter.low < parameter.high


def fit(
    priors: Sequence[Parameter],
    log_errors: Callable[[Array], Array],
    *,
    within_ranges: bool = False,
) -> Fit:
    """Robust least squares. Every prior must be `is_free`.

    `log_errors` takes values of shape (parameters, variants) and returns log(predicted / measured)
    with shape (runs, variants), so that one pass of the analytic model gives every slope.
    """
    from scipy.optimize import least_squares  # slow to import

    centres, spreads = np.log([prior.value for prior in priors]), prior_spreads(priors)

    def residuals(logs: Array) -> Array:
        errors = log_errors(np.exp(logs)) / NOISE
        softened = np.sign(errors) * np.sqrt(2 * (np.hypot(1, errors) - 1))
        return np.concatenate([softened, (logs - centres[:, None]) / spreads[:, None]])

    def slopes(logs: Array) -> Array:
        steps = _STEP * np.eye(len(logs))
        up, down = np.split(residuals(logs[:, None] + np.hstack([steps, -steps])), 2, axis=1)
        per_log: Array = (up - down) / (2 * _STEP)
        return per_log

    ends = np.log([(prior.low, prior.high) for prior in priors]).T
    bounds = (ends[0] - 1e-9, ends[1] + 1e-9) if within_ranges else (-np.inf, np.inf)
    found = least_squares(
        lambda logs: residuals(logs[:, None])[:, 0], centres, slopes, bounds, ftol=1e-4, max_nfev=40
    )
    return Fit(np.exp(found.x), np.sqrt(np.diag(np.linalg.inv(found.jac.T @ found.jac))))
